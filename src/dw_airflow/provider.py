"""What Airflow lists under Providers. Every Airflow process loads this, so it imports nothing."""

from __future__ import annotations

from typing import Any


def _option(description: str, default: str | None = None, *, kind: str = "string") -> dict[str, Any]:
    return {
        "description": description,
        "version_added": "0.1.0",
        "type": kind,
        "example": None,
        "default": default,
    }


OPTIONS = {
    "config": _option(
        "Path of dw.yml, from the DAG's bundle or the DAGs folder. Default: DW_CONFIG, then dw.yml there."
    ),
    "store_conn_id": _option("A Postgres connection for holds and history, in place of `store` in dw.yml."),
    "warehouse_conn_id": _option("The connection to check tables with, in place of `warehouse` in dw.yml."),
    "writer_conn_id": _option("The connection to publish tables with, in place of `writer` in dw.yml."),
    "poll_interval": _option("Seconds between looks at the store while a task waits.", "15", kind="float"),
    "cluster_policy": _option(
        "Add the gates and checks that `airflow` in dw.yml lists to the DAGs it names.",
        "False",
        kind="boolean",
    ),
    "deferrable": _option(
        "Wait in the triggerer. Turn off where there is none: tasks are then rescheduled.",
        "True",
        kind="boolean",
    ),
}


def get_provider_info() -> dict[str, Any]:
    """Describe the provider to Airflow: its settings, its decorator and its link."""
    return {
        "package-name": "dw-gate",
        "name": "dw-gate",
        "description": "Check warehouse tables, hold their readers, and approve the repair.",
        "config": {"dw": {"description": "dw-gate's checks, gates and repairs.", "options": OPTIONS}},
        "task-decorators": [{"name": "dw_metric", "class-name": "dw_airflow.metric.dw_metric"}],
        "extra-links": ["dw_airflow.links.IncidentLink"],
    }
