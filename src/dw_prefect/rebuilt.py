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


def dbt_runs(*, config: ConfigPath = None) -> list[list[str]]:
    """Return the arguments for each `dbt build` that this flow run must make, in order.

    An ordinary run makes one, with no arguments. A rebuild makes one too, unless it is of a microbatch's
    windows that lie apart: the batches between them were not approved.

    Args:
        config: The path of dw.yml. The default is DW_CONFIG, else ./dw.yml.
    """
    rebuild = current_rebuild(config=config)
    if rebuild is None:
        return [[]]
    select = ["--select", *rebuild.select] if rebuild.select else []
    if rebuild.full_refresh:
        return [[*select, "--full-refresh"]]
    stretches = extension.joined_windows(rebuild.windows) if rebuild.microbatch else []
    runs = [[*select, *extension.event_time_args([stretch])] for stretch in stretches]
    if not runs or not rebuild.windows_only:
        runs.append(select)
    for run in runs[:-1]:  # A test reads the whole table, so it can pass only after the last.
        run += ["--exclude", "resource_type:test"]
    return runs
