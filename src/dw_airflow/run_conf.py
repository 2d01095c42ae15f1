"""What a run says about itself: the ``conf`` of a rebuild, and the time and window to check."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

import dw_core
from dw_airflow.compat.runs import Period, manual_run_time
from dw_core import extension

_SELECTOR = re.compile(r"[\w+@][\w+@.:/,-]*")
_LATER_RUN = re.compile(r"(dw__.+)__run\d+")


def numbered_run_id(rebuild_id: str, number: int) -> str:
    """Return the id of a rebuild's nth run. The first has the rebuild's own."""
    return rebuild_id if number == 1 else f"{rebuild_id}__run{number}"


def run_id_for_holds(run_id: str) -> str:
    """Return the id by which the core knows a run. All the runs of a rebuild go by that of the first."""
    later = _LATER_RUN.fullmatch(run_id)
    return later[1] if later else run_id


def conf_of(rebuild: dw_core.Rebuild, period: Period | None = None) -> dict[str, Any]:
    """Return the conf of a rebuild's run, which is for one `period` if the rebuild is a backfill.

    A key overrides the DAG's param of that name, so ``select`` is left out rather than empty.
    """
    conf = {
        "dw_incident": rebuild.incident,
        "dw_at": rebuild.at.isoformat(),
        "dw_windows": [[window.start.isoformat(), window.end.isoformat()] for window in rebuild.windows],
        "dw_tables": list(rebuild.tables),
        "dw_full_refresh": list(rebuild.full_refresh),
        "full_refresh": bool(rebuild.full_refresh),
        "approver": ", ".join(rebuild.approvers),
    }
    if rebuild.select:
        conf["select"] = " ".join(rebuild.select)
    if period:
        conf["dw_at"] = period.at.isoformat()
        conf["dw_windows"] = [[period.start.isoformat(), period.end.isoformat()]]
        conf["dw_backfill"] = True
        if rebuild.microbatch:
            conf["dw_microbatch"] = True
    return conf


def dbt_args(conf: Mapping[str, Any] | None) -> list[str]:
    """Return the arguments for ``dbt build`` in a rebuild, and none in any other run.

    They are safe to join into a shell command, whoever wrote the conf.

    :param conf: The run's ``dag_run.conf``.
    :raises DwError: If its ``select`` has anything but dbt selectors, or its window is none.
    """
    if not conf or "dw_incident" not in conf:
        return []
    selectors = str(conf.get("select") or "").split()
    for selector in selectors:
        if not _SELECTOR.fullmatch(selector):
            raise dw_core.DwError(f'"{selector}" in the conf is not a dbt selector. Correct `select`.')
    arguments = []
    if selectors:
        arguments += ["--select", *selectors]
    if conf.get("full_refresh") is True:
        arguments.append("--full-refresh")
    elif conf.get("dw_microbatch") is True:  # With both, dbt would drop every other batch.
        arguments += _event_times(conf)
    return arguments


def _event_times(conf: Mapping[str, Any]) -> list[str]:
    """Return dbt's arguments for the run's one window."""
    try:
        ((start, end),) = conf["dw_windows"]
        times = [datetime.fromisoformat(text).astimezone(timezone.utc) for text in (start, end)]
    except (KeyError, TypeError, ValueError):
        raise dw_core.DwError(
            "`dw_windows` in the conf is not one [start, end] of ISO times. Correct it, "
            "or remove `dw_microbatch`."
        ) from None
    return extension.event_time_args([dw_core.Window(*times)])


def rebuilt_incident(dag_run: Any) -> str | None:
    """Return the incident that this run rebuilds. A run started with a copy of the conf rebuilds none."""
    incident = (dag_run.conf or {}).get("dw_incident")
    if incident and f"__{incident}__" in dag_run.run_id:
        return str(incident)
    return None


def window_read(dag_run: Any) -> dw_core.Window | None:
    """Return the one period that a run reads, or None if it may read any."""
    if rebuilt_incident(dag_run) and not dag_run.conf.get("dw_backfill"):
        return None
    return time_and_window(dag_run)[1]


def time_and_window(dag_run: Any) -> tuple[datetime, dw_core.Window | None]:
    """Return the logical time and the window that a run checks.

    Neither depends on when the task runs, so a retry, a rerun or a rebuild replaces its own point.
    """
    if rebuilt_incident(dag_run):
        windows = [dw_core.Window(*map(datetime.fromisoformat, pair)) for pair in dag_run.conf["dw_windows"]]
        latest = max(windows, key=lambda window: window.end, default=None)
        return datetime.fromisoformat(dag_run.conf["dw_at"]), latest
    start, end = dag_run.data_interval_start, dag_run.data_interval_end
    window = dw_core.Window(start, end) if start and end and start < end else None
    # An interval's logical date is its start, which would put today's build before yesterday's manual run.
    if end and dag_run.run_type in ("scheduled", "backfill"):
        return end, window
    return manual_run_time(dag_run), window
