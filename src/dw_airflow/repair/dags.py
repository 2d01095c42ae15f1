"""The factory for the repair DAG and its watcher."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any

from dw_airflow.compat import DAG, LATEST_FILES, Param
from dw_airflow.repair.closing import Receipt, Verify
from dw_airflow.repair.rebuild import Rebuild
from dw_airflow.repair.request import Request
from dw_airflow.repair.watch import RELEASED, NoteEmitted, Watch
from dw_airflow.waiting import FOREVER

_REPAIR_DOC = """\
One run for each request to approve a repair. It waits for the decision, starts the rebuild DAG once,
repeats the checks and writes the receipt. `{watcher}` starts the runs. Keep both DAGs unpaused.
"""
_WATCH_DOC = """\
Always has one run, which waits without a worker slot. It starts a run of `{repair}` for each request,
drives expiry, escalation and alerts, and releases the builds and asset events that a hold kept back.
While it is paused, holds stay and nothing is rebuilt.
"""


def build_repair_dag(
    dag_id: str = "dw_repair",
    config: str | os.PathLike[str] | None = None,
    *,
    store_conn_id: str | None = None,
    warehouse_conn_id: str | None = None,
    writer_conn_id: str | None = None,
    default_args: Mapping[str, Any] | None = None,
    tags: Sequence[str] = ("dw-gate",),
) -> DAG:
    """Define the DAGs that repair every incident in the store. Call it once, at a DAG file's top level.

    :param dag_id: The id of the repair DAG, which has a run for each request. A second DAG,
        ``dag_id + "_watch"``, has one waiting run that starts those.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    :param writer_conn_id: A connection, in place of ``writer``, to publish the builds that were kept back.
    :param default_args: The ``default_args`` of both DAGs, laid over ten retries ten seconds apart.
    :param tags: The tags of both DAGs.
    :return: The repair DAG.
    """
    watcher_id = f"{dag_id}_watch"
    dag_arguments: dict[str, Any] = {
        "start_date": datetime(2024, 1, 1, tzinfo=timezone.utc),
        "catchup": False,
        "is_paused_upon_creation": False,
        "tags": list(tags),
        **LATEST_FILES,
        "default_args": {"retries": 10, "retry_delay": timedelta(seconds=10), **(default_args or {})},
    }
    task_arguments: dict[str, Any] = {
        "config": config,
        "store_conn_id": store_conn_id,
        "warehouse_conn_id": warehouse_conn_id,
        # Only the core's expiry ends a request, and it escalates.
        "timeout": FOREVER,
        "execution_timeout": None,
    }

    with DAG(
        dag_id,
        description="Approve, rebuild and verify the repair of an incident",
        doc_md=_REPAIR_DOC.format(watcher=watcher_id),
        schedule=None,
        params={"incident": Param("", type="string", description="An id such as INC-7")},
        # A waiting run counts as active, and must never keep another incident waiting.
        max_active_runs=10_000,
        **dag_arguments,
    ) as repair:
        repair_arguments = {"incident": "{{ (dag_run.conf or {}).get('incident', '') }}", **task_arguments}
        approval = Request(task_id="approval", **repair_arguments)
        rebuild = Rebuild(task_id="rebuild", **repair_arguments)
        verify = Verify(task_id="verify", **repair_arguments)
        receipt = Receipt(task_id="receipt", trigger_rule="none_failed", **repair_arguments)
        approval >> rebuild >> verify >> receipt

    with DAG(
        watcher_id,
        description=f"Starts a run of {dag_id} for each incident",
        doc_md=_WATCH_DOC.format(repair=dag_id),
        schedule="@continuous",
        max_active_runs=1,
        **dag_arguments,
    ) as watcher:
        watch = Watch(
            task_id="watch",
            repair_dag_id=dag_id,
            writer_conn_id=writer_conn_id,
            outlets=[RELEASED],
            retries=360,
            **task_arguments,
        )
        project = config, store_conn_id, warehouse_conn_id
        NoteEmitted(task_id="note_assets_emitted", numbers=watch.output, project=project, retries=360)

    # Airflow takes the caller of DAG() for the DAG's file, and a relative `config` starts there.
    repair.fileloc = watcher.fileloc = sys._getframe(1).f_code.co_filename
    return repair
