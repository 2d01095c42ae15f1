"""The task that checks candidates, and publishes them if they pass."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import Any

import dw_core
from dw_airflow import assets
from dw_airflow.check import DwCheckOperator, stops
from dw_airflow.compat import (
    AirflowException,
    AirflowFailException,
    AirflowSkipException,
    BaseOperator,
    Context,
)
from dw_airflow.compat.runs import task_states
from dw_airflow.dbt import DwDbtOperator
from dw_airflow.hook import PROJECT_FIELDS, UsesProject, task_errors
from dw_airflow.links import IncidentLink, link_to
from dw_airflow.openlineage import ReportsLineage, note_lineage
from dw_airflow.run_conf import run_id_for_holds, time_and_window


class DwPublishOperator(UsesProject, ReportsLineage, BaseOperator):
    """Checks the tables' candidates, and replaces the published rows of all of them or of none.

    It succeeds, and emits its ``outlets``, only if they are published. Bad data fails it once, and an earlier
    hold skips it. The repair DAG's watcher then publishes when the hold ends. A lost connection is retried.
    The publication is the task's XCom.

    :param table: A name, a dbt selector or a pattern, or a list of those. Of a selection, the tables that
        have ``publish`` in dw.yml count.
    :param exclude: A name, a selector or a pattern, for tables to leave out.
    :param checks: The keys of a ``tables`` entry in dw.yml, laid over each table's entry.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    :param writer_conn_id: A connection, in place of ``writer`` in that file.
    """

    template_fields: Sequence[str] = ("table", "exclude", "checks", "writer_conn_id", *PROJECT_FIELDS)
    template_fields_renderers = {"checks": "json"}
    operator_extra_links = (IncidentLink(),)
    ui_color = "#dcefe4"

    def __init__(
        self,
        *,
        table: str | Sequence[str],
        exclude: str | None = None,
        checks: Mapping[str, Any] | None = None,
        config: str | os.PathLike[str] | None = None,
        store_conn_id: str | None = None,
        warehouse_conn_id: str | None = None,
        writer_conn_id: str | None = None,
        **kwargs: Any,
    ) -> None:
        # It must also run after a check that failed, or nothing would be published when that hold ends.
        kwargs.setdefault("trigger_rule", "all_done")
        super().__init__(**kwargs)
        self.table = table
        self.exclude = exclude
        self.checks = checks
        self.writer_conn_id = writer_conn_id
        self.use_project(config, store_conn_id, warehouse_conn_id)

    def execute(self, context: Context) -> dict[str, Any]:
        dag_run = context["dag_run"]
        check_failed = self._follows_failed_check(dag_run)
        at, window = time_and_window(dag_run)
        run_id = run_id_for_holds(dag_run.run_id)
        started_at = datetime.now(timezone.utc)
        with task_errors(), self.hook.project() as project:
            names = self._names()
            if check_failed and not self._is_held(project, window, run_id):
                raise AirflowFailException("The check before this task failed, so nothing was published.")
            publication = dw_core.publish(
                project,
                *names,
                exclude=self.exclude,
                at=at,
                window=window,
                declared=self.checks,
                run_id=run_id,
            )
            published = publication.tables if publication.status == "published" else ()
            note_lineage(self, project, publication.reports, [state.table for state in published])
            for report in publication.reports:
                self.log.info("%s", report.summary)
            self.log.info("%s", publication.summary)
            incident = _incident_of(publication)
            link_to(context, incident)
            if publication.status == "published":
                assets.note_superseded(self, project)
                return publication.to_json()
            assets.withhold_until_published(self, project, publication, incident, started_at)
        context["ti"].xcom_push(key="return_value", value=publication.to_json())
        raise _ending(publication, check_failed)

    def _names(self) -> list[str]:
        names = [self.table] if isinstance(self.table, str) else self.table
        if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
            raise dw_core.DwError(f"table is {self.table!r}. Give a name, a selector, or a list of those.")
        return list(names)

    def _follows_failed_check(self, dag_run: Any) -> bool:
        """Tell whether a check before this task failed. Otherwise end as the rule `all_success` would."""
        before = [task for task in self.upstream_list if not task.is_setup]
        if self.trigger_rule != "all_done" or not before:
            return False
        checks = [task.task_id for task in before if _is_check(task)]
        builders = [task.task_id for task in before if task.task_id not in checks]
        checked = task_states(dag_run, checks) if checks else set()
        states = checked - {"failed"}
        if builders:
            states |= task_states(dag_run, builders)
        if not states <= {"success", "skipped", "removed"}:
            raise AirflowFailException("A task before this one failed, so nothing was published.")
        if "skipped" in states:
            raise AirflowSkipException("A task before this one was skipped, so nothing was published.")
        return "failed" in checked

    def _is_held(self, project: dw_core.Project, window: dw_core.Window | None, run_id: str) -> bool:
        for name in self._names():
            clearance = dw_core.gate(project, name, window=window, run_id=run_id)
            if not all(hold.awaits_publication for hold in clearance.holds):
                return True
        return False


def _is_check(task: Any) -> bool:
    kind = task.operator_class
    return isinstance(kind, type) and issubclass(kind, DwCheckOperator | DwDbtOperator)


def _incident_of(publication: dw_core.Publication) -> str | None:
    """Return the incident that kept it back, else one that a check opened."""
    incidents = [hold.incident for hold in publication.holds]
    incidents += [report.incident for report in publication.reports]
    return next(filter(None, incidents), None)


def _ending(publication: dw_core.Publication, check_failed: bool) -> Exception:
    """Fail as a check would. Where a check would succeed, skip, since nothing was published."""
    if publication.retryable:
        return AirflowException(publication.summary)
    # Airflow judges a run by its last tasks, so a skip would hide the check's failure.
    if check_failed or publication.status == "error" or any(map(stops, publication.reports)):
        return AirflowFailException(publication.summary)
    return AirflowSkipException(f"{publication.summary}\nIt will be published when the hold ends.")
