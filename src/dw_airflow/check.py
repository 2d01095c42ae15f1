"""The task that checks a table, or a selection of them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import dw_core
from dw_airflow.assets import withhold_if_held
from dw_airflow.compat import AirflowException, AirflowFailException, BaseOperator, Context
from dw_airflow.hook import PROJECT_FIELDS, UsesProject, task_errors
from dw_airflow.links import IncidentLink, link_to
from dw_airflow.openlineage import ReportsLineage, note_lineage
from dw_airflow.run_conf import time_and_window
from dw_core import extension

MOST_PROBLEMS = 10


class DwCheckOperator(UsesProject, ReportsLineage, BaseOperator):
    """Checks a table, and opens an incident that holds its readers if the data is bad.

    Bad data fails the task once, whatever ``retries`` says. A lost connection is retried.
    The report is the task's XCom. Its ``outlets`` are emitted once the table is no longer held.

    :param table: A relation, a dbt name or a dbt unique id. With a dbt selector or a pattern, each
        table is checked, and the XCom lists their reports under ``tables``.
    :param exclude: The same, for tables to leave out.
    :param checks: The keys of a ``tables`` entry in dw.yml, laid over the table's entry if it has one.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    """

    template_fields: Sequence[str] = ("table", "exclude", "checks", *PROJECT_FIELDS)
    template_fields_renderers = {"checks": "json"}
    operator_extra_links = (IncidentLink(),)
    ui_color = "#dcefe4"

    def __init__(
        self,
        *,
        table: str,
        exclude: str | None = None,
        checks: Mapping[str, Any] | None = None,
        config: str | os.PathLike[str] | None = None,
        store_conn_id: str | None = None,
        warehouse_conn_id: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.table = table
        self.exclude = exclude
        self.checks = checks
        self.use_project(config, store_conn_id, warehouse_conn_id)

    def execute(self, context: Context) -> dict[str, Any]:
        at, window = time_and_window(context["dag_run"])
        with task_errors(), self.hook.project() as project:
            if self.exclude or extension.is_selection(project, self.table):
                reports = dw_core.check_all(
                    project, self.table, exclude=self.exclude, at=at, window=window, declared=self.checks
                )
                note_lineage(self, project, reports)
                return conclude_all(self, context, project, reports, self.table, self.exclude)
            report = dw_core.check(project, self.table, at=at, window=window, declared=self.checks)
            note_lineage(self, project, [report])
            return conclude(self, context, project, report)


def conclude(
    task: BaseOperator, context: Context, project: dw_core.Project, report: dw_core.Report
) -> dict[str, Any]:
    """Turn a report into the task's result, or into its failure."""
    task.log.info("%s", report.summary)
    link_to(context, report.incident)
    withhold_if_held(task, project, report.table)
    if not stops(report):
        return report.to_json()
    context["ti"].xcom_push(key="return_value", value=report.to_json())
    if report.retryable:
        raise AirflowException(report.summary)
    raise AirflowFailException(report.summary)


def conclude_all(
    task: BaseOperator,
    context: Context,
    project: dw_core.Project,
    reports: Sequence[dw_core.Report],
    select: str,
    exclude: str | None,
    failure: str | None = None,
) -> dict[str, Any]:
    """As `conclude`, for the reports on a selection. `failure` fails the task even if they all pass."""
    for report in reports:
        task.log.info("%s", report.summary)
    stopping = [report for report in reports if stops(report)]
    incidents = [report.incident for report in (*stopping, *reports) if report.incident]
    link_to(context, incidents[0] if incidents else None)
    withhold_if_held(task, project, select, exclude)
    result = {"tables": [report.to_json() for report in reports]}
    if not stopping and not failure:
        return result

    context["ti"].xcom_push(key="return_value", value=result)
    lines = [failure] if failure else []
    lines += [report.summary for report in stopping[:MOST_PROBLEMS]]
    if len(stopping) > MOST_PROBLEMS:
        lines.append(f"The log has {len(stopping) - MOST_PROBLEMS} more.")
    # A table that could not be checked is worth a retry, whatever the others found.
    if any(report.retryable for report in stopping):
        raise AirflowException("\n".join(lines))
    raise AirflowFailException("\n".join(lines))


def stops(report: dw_core.Report) -> bool:
    """At L0 and L1 bad data must stop nothing. A check that could not run is never a pass."""
    if report.outcome is dw_core.Outcome.FAIL and report.enforced:
        return True
    return report.outcome is dw_core.Outcome.ERROR
