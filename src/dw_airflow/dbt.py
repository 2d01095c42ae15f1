"""The task that follows ``dbt build``."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dw_core
from dw_airflow.check import conclude_all
from dw_airflow.compat import AirflowFailException, AirflowSkipException, BaseOperator, Context
from dw_airflow.compat.runs import task_states
from dw_airflow.hook import PROJECT_FIELDS, UsesProject, task_errors
from dw_airflow.links import IncidentLink
from dw_airflow.openlineage import ReportsLineage, note_lineage
from dw_airflow.run_conf import time_and_window


class DwDbtOperator(UsesProject, ReportsLineage, BaseOperator):
    """Takes in dbt's results and checks the tables that it built, whether or not dbt failed.

    Put it directly after the task that runs dbt. It fails if that task did, and skips if that was skipped.
    If dbt left no results of this run, the readers of the selected tables wait until they are built.
    The XCom lists the reports under ``tables``. Its ``outlets`` are emitted once no selected table is held.

    :param select: The tables to check when dbt has built them: a dbt selector, a pattern or a name.
    :param exclude: The same, for tables to leave out.
    :param results: dbt's run_results.json, from the DAG's file. The default is beside ``dbt.manifest``.
    :param checks: The keys of a ``tables`` entry in dw.yml, laid over each table's entry.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    """

    template_fields: Sequence[str] = ("select", "exclude", "results", "checks", *PROJECT_FIELDS)
    template_fields_renderers = {"checks": "json"}
    operator_extra_links = (IncidentLink(),)
    ui_color = "#dcefe4"

    def __init__(
        self,
        *,
        select: str,
        exclude: str | None = None,
        results: str | os.PathLike[str] | None = None,
        checks: Mapping[str, Any] | None = None,
        config: str | os.PathLike[str] | None = None,
        store_conn_id: str | None = None,
        warehouse_conn_id: str | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(select, str) and not hasattr(select, "resolve"):
            raise dw_core.DwError(
                f'select is {select!r}. Give one text, such as "path:models/marts tag:daily".'
            )
        # Passing it also overrules a DAG's default_args.
        kwargs.setdefault("trigger_rule", "all_done")
        super().__init__(**kwargs)
        self.select = select
        self.exclude = exclude
        self.results = os.fspath(results) if isinstance(results, os.PathLike) else results
        self.checks = checks
        self.use_project(config, store_conn_id, warehouse_conn_id)

    def execute(self, context: Context) -> dict[str, Any]:
        dag_run = context["dag_run"]
        builders = [task.task_id for task in self.upstream_list if not task.is_setup]
        dbt_failed = _failed(task_states(dag_run, builders)) if builders else False
        at, window = time_and_window(dag_run)
        with task_errors(), self.hook.project() as project:
            reports = dw_core.check_dbt_run(
                project,
                self.select,
                exclude=self.exclude,
                results=Path(self.dag.fileloc).parent / Path(self.results).expanduser()
                if self.results
                else None,
                dbt_failed=dbt_failed,
                # With no task before it, dbt ran elsewhere and before this run.
                since=dag_run.start_date if builders else None,
                run_id=dag_run.run_id,
                at=at,
                window=window,
                declared=self.checks,
            )
            note_lineage(self, project, reports)
            if not reports:
                self.log.warning("dbt built none of %s, so nothing was checked.", self.select)
                self.outlets = []
            # Airflow judges a run by its last tasks, so passing here would hide dbt's failure.
            failure = "dbt failed, so this task does too. See dbt's log." if dbt_failed else None
            return conclude_all(self, context, project, reports, self.select, self.exclude, failure)


def _failed(states: set[str | None]) -> bool:
    """Tell from the states of dbt's tasks whether it failed. If it never ran, end this task as they ended."""
    if states.isdisjoint({"success", "failed"}):
        if states <= {"skipped", "removed"}:
            raise AirflowSkipException("dbt was skipped, so there is nothing to check.")
        raise AirflowFailException("dbt did not run, so nothing was checked. See the tasks before it.")
    return not states <= {"success", "skipped", "removed"}
