"""dw-gate for Apache Airflow 2.11 and 3.

Names are imported on first use, so a DAG file pays only for what it names.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dw_airflow.approval import DwApprovalSensor as DwApprovalSensor
    from dw_airflow.check import DwCheckOperator as DwCheckOperator
    from dw_airflow.cosmos import protect_models as protect_models
    from dw_airflow.dbt import DwDbtOperator as DwDbtOperator
    from dw_airflow.gate import DwGateSensor as DwGateSensor
    from dw_airflow.guards import guard as guard
    from dw_airflow.hook import DwHook as DwHook
    from dw_airflow.metric import dw_metric as dw_metric
    from dw_airflow.parity import DwParityOperator as DwParityOperator
    from dw_airflow.publish import DwPublishOperator as DwPublishOperator
    from dw_airflow.repair.dags import build_repair_dag as build_repair_dag
    from dw_airflow.run_conf import dbt_args as dbt_args

_MODULES = {
    "DwApprovalSensor": "approval",
    "DwCheckOperator": "check",
    "DwDbtOperator": "dbt",
    "DwGateSensor": "gate",
    "DwHook": "hook",
    "DwParityOperator": "parity",
    "DwPublishOperator": "publish",
    "build_repair_dag": "repair.dags",
    "dbt_args": "run_conf",
    "dw_metric": "metric",
    "guard": "guards",
    "protect_models": "cosmos",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
