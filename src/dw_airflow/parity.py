"""The task that compares a migration's wave with its copies."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import dw_core
from dw_airflow.compat import AirflowException, AirflowFailException, BaseOperator, Context
from dw_airflow.hook import PROJECT_FIELDS, UsesProject, task_errors


class DwParityOperator(UsesProject, BaseOperator):
    """Runs ``dw migrate check``, and fails unless parity holds for the whole wave.

    A difference fails the task once, whatever ``retries`` says. A lost connection is retried.
    The report is the task's XCom.

    :param migration: An entry under ``migrations`` in dw.yml.
    :param wave: Its number. The default is the first wave that is not closed.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    """

    template_fields: Sequence[str] = ("migration", "wave", *PROJECT_FIELDS)
    ui_color = "#dcefe4"

    def __init__(
        self,
        *,
        migration: str,
        wave: int | str | None = None,
        config: str | os.PathLike[str] | None = None,
        store_conn_id: str | None = None,
        warehouse_conn_id: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.migration = migration
        self.wave = wave
        self.use_project(config, store_conn_id, warehouse_conn_id)

    def execute(self, context: Context) -> dict[str, Any]:
        if self.wave is not None and not str(self.wave).strip().isdecimal():
            raise AirflowFailException(f"wave is {self.wave!r}. Give a wave's number, or leave it out.")
        with task_errors(), self.hook.project() as project:
            report = dw_core.check_wave(
                project, self.migration, None if self.wave is None else int(self.wave)
            )
        self.log.info("%s", report.summary)
        if report.outcome == "same":
            return report.to_json()
        context["ti"].xcom_push(key="return_value", value=report.to_json())
        if report.retryable:
            raise AirflowException(report.summary)
        raise AirflowFailException(report.summary)
