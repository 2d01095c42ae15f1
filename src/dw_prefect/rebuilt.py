"""What a flow asks in order to build what was approved. It comes from the store, not from parameters."""

from __future__ import annotations

import dw_core
from dw_core import extension
from dw_prefect.flow_runs import Caller, ConfigPath


def current_rebuild(*, config: ConfigPath = None) -> dw_core.Rebuild | None:
    """Return the approved rebuild that this flow run, or one that it is a subflow of, carries out.

    Args:
        config: The path of dw.yml. The default is DW_CONFIG, else ./dw.yml.

    Returns:
        What to build: `tables`, `select`, `full_refresh`, `at` and `windows`. None in any other run.
    """
    with dw_core.Project.load(config) as project:
        return Caller(project).rebuild


def dbt_args(*, window: dw_core.Window | None = None, config: ConfigPath = None) -> list[str]:
    """Return the arguments for `dbt build` in a rebuild, and none in any other run.

    Args:
        window: The period for microbatch models to build. The default spans the windows that failed.
        config: The path of dw.yml. The default is DW_CONFIG, else ./dw.yml.
    """
    rebuild = current_rebuild(config=config)
    if rebuild is None:
        return []
    arguments = ["--select", *rebuild.select] if rebuild.select else []
    if rebuild.full_refresh:
        arguments.append("--full-refresh")
    elif rebuild.microbatch:
        arguments += extension.event_time_args([window] if window else rebuild.windows)
    return arguments
