"""The cluster policy's entry point. Airflow loads it while it is itself half imported, so it stays bare."""

from __future__ import annotations

from typing import Any

from airflow.policies import hookimpl


@hookimpl
def dag_policy(dag: Any) -> None:
    """Add dw.yml's gates and checks to a DAG as it is parsed, if `[dw] cluster_policy` is on."""
    from airflow.configuration import conf

    if conf.getboolean("dw", "cluster_policy", fallback=False):
        from dw_airflow.retrofit import retrofit

        retrofit(dag)
