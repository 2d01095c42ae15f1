"""The task that checks a table."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import dw_core
from dw_airflow.assets import withhold_if_held
from dw_airflow.compat import AirflowException, AirflowFailException, BaseOperator, Context
from dw_airflow.hook import PROJECT_FIELDS, UsesProject, task_errors
from dw_airflow.links import IncidentLink, link_to
from dw_airflow.run_conf import time_and_window


class DwCheckOperator(UsesProject, BaseOperator):
    """Checks a table, and opens an incident that holds its readers if the data is bad.

    Bad data fails the task once, whatever ``retries`` says. A lost connection is retried.
    The report is the task's XCom. Its ``outlets`` are emitted once the table is no longer held.

    :param table: A relation, a dbt name or a dbt unique id.
    :param checks: The keys of a ``tables`` entry in dw.yml, laid over the table's entry if it has one.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    """

    template_fields: Sequence[str] = ("table", "checks", *PROJECT_FIELDS)
    template_fields_renderers = {"checks": "json"}
    operator_extra_links = (IncidentLink(),)
    ui_color = "#dcefe4"

    def __init__(
        self,
        *,
        table: str,
        checks: Mapping[str, Any] | None = None,
        config: str | os.PathLike[str] | None = None,
        store_conn_id: str | None = None,
        warehouse_conn_id: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.table = table
        self.checks = checks
        self.use_project(config, store_conn_id, warehouse_conn_id)

    def execute(self, context: Context) -> dict[str, Any]:
        at, window = time_and_window(context["dag_run"])
        with task_errors(), self.hook.project() as project:
            report = dw_core.check(project, self.table, at=at, window=window, declared=self.checks)
            return conclude(self, context, project, report)


def conclude(
    task: BaseOperator, context: Context, project: dw_core.Project, report: dw_core.Report
) -> dict[str, Any]:
    """Turn a report into the task's result, or into its failure."""
    task.log.info("%s", report.summary)
    link_to(context, report.incident)
    withhold_if_held(task, project, report.table)
    # At L0 and L1 bad data must stop nothing. A check that could not run is never a pass.
    enforced_failure = report.outcome is dw_core.Outcome.FAIL and report.enforced
    if not enforced_failure and report.outcome is not dw_core.Outcome.ERROR:
        return report.to_json()
    context["ti"].xcom_push(key="return_value", value=report.to_json())
    if report.retryable:
        raise AirflowException(report.summary)
    raise AirflowFailException(report.summary)
