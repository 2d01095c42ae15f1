"""The `domains` section: who decides, how much runs by itself, and where rebuilds go."""

from __future__ import annotations

import re
from datetime import timedelta
from enum import Enum
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from dw_core.config.values import Duration, Names, Section, Text, listed, lowered

RebuildClass = Annotated[Literal["rerun", "full_refresh"], BeforeValidator(lowered)]
Period = Annotated[Duration, Field(gt=timedelta(0))]


class Autonomy(str, Enum):
    L0 = "L0"
    L1 = "L1"
    L2 = "L2"
    L3 = "L3"
    L4 = "L4"

    @classmethod
    def _missing_(cls, value: object) -> Autonomy | None:
        return cls.__members__.get(str(value).strip().upper())

    @property
    def holds(self) -> bool:
        return self >= Autonomy.L2


class RebuildTarget(Section):
    airflow_dag: Text | None = None
    dagster_job: Text | None = None
    prefect_deployment: Text | None = None
    """As Prefect writes it: FLOW/DEPLOYMENT."""
    orchestrator: Annotated[Text, BeforeValidator(lowered)] | None = None
    """The name under which any other orchestrator claims its rebuilds. It goes with `name`."""
    name: Text | None = None
    """The job, flow or pipeline that `orchestrator` runs."""

    @model_validator(mode="after")
    def _exactly_one(self) -> RebuildTarget:
        if bool(self.orchestrator) != bool(self.name):
            raise ValueError("`orchestrator` and `name` go together. Give both")
        given = [
            job for job in (self.airflow_dag, self.dagster_job, self.prefect_deployment, self.name) if job
        ]
        if len(given) != 1:
            raise ValueError(
                "name either airflow_dag or dagster_job or prefect_deployment, or an orchestrator and a name"
            )
        if self.prefect_deployment and not re.fullmatch("[^/]+/[^/]+", self.prefect_deployment):
            raise ValueError("write prefect_deployment as FLOW/DEPLOYMENT, as `prefect deployment ls` does")
        return self


class Domain(Section):
    autonomy: Autonomy = Autonomy.L2
    approvers: Names = ()
    """People or groups. Empty means that any named person may decide."""
    required_approvals: int = Field(default=1, ge=1)
    remind_every: Period | None = None
    expires_after: Period = timedelta(hours=24)
    escalate_to: Names = ()
    """People or groups who may also decide once a request has expired."""
    allow_self_approval: bool = False
    allow_self_asserted: bool = True
    automatic: Annotated[
        tuple[RebuildClass, ...],
        BeforeValidator(listed, json_schema_input_type=RebuildClass | list[RebuildClass]),
    ] = ()
    """The classes of rebuild that may earn the right to run by themselves at L3."""
    earned_after: int = Field(default=3, ge=1)
    propose_keys: bool = True
    """Whether a proposed seed diff may list the lookup keys that are missing."""
    rebuild: RebuildTarget | None = None
