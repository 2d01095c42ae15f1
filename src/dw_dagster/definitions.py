"""Everything that dw-gate adds to a code location."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import dagster as dg

import dw_core
from dw_dagster import names
from dw_dagster.assets import Assets, Selection
from dw_dagster.checks import build_dw_checks
from dw_dagster.decisions import build_decision_jobs, build_incident_list
from dw_dagster.holds import build_hold_checks
from dw_dagster.resource import BoundDwResource, DwResource
from dw_dagster.sensors.catch_up import build_catch_up_sensor
from dw_dagster.sensors.repairs import build_repair_sensor
from dw_dagster.sensors.requests import AssetJob


def build_dw_definitions(
    defs: dg.Definitions,
    dw: DwResource | None = None,
    *,
    checks: Selection | None = None,
    sensor_interval_seconds: int = 30,
) -> dg.Definitions:
    """Add the `dw` resource, the checks, the jobs that decide and publish, and the two sensors.

    Args:
        defs: All of the code location's assets and jobs, since lineage and rebuilds come from them.
        dw: Where dw.yml, the store and the warehouse are. The default is `DwResource()`.
        checks: The assets to check, as for `build_dw_checks`.
        sensor_interval_seconds: The least time between two ticks of each sensor.

    Returns:
        Your definitions merged with dw-gate's.

    Raises:
        DwError: `defs` has a resource named `dw`, the interval is below 1, or `checks` cannot be used.
    """
    return dg.Definitions.merge(
        defs, additions(defs, dw or DwResource(), checks, asset_jobs(defs), sensor_interval_seconds)
    )


def additions(
    defs: dg.Definitions,
    dw: DwResource,
    checks: Selection | None,
    jobs: Mapping[str, AssetJob],
    interval: int,
) -> dg.Definitions:
    """Build only what dw-gate adds.

    `jobs` gives, for the name of each of the user's jobs, the job that the sensors launch for it.
    """
    if names.RESOURCE in (defs.resources or {}):
        raise dw_core.DwError(
            f'The definitions have a resource "{names.RESOURCE}" already. If it is the DwResource, '
            "pass it as the second argument of build_dw_definitions instead; if not, rename it."
        )
    if interval < 1:
        raise dw_core.DwError(f"sensor_interval_seconds is {interval}. Give it as 1 or more.")
    table_checks = [] if checks is None else build_dw_checks(defs, checks)
    assets = Assets(dg.Definitions.merge(defs, dg.Definitions(asset_checks=table_checks)))
    incidents, awaiting = build_incident_list()
    return dg.Definitions(
        assets=[incidents, *build_hold_checks(assets)],
        asset_checks=[*table_checks, awaiting],
        jobs=build_decision_jobs(),
        sensors=[build_repair_sensor(jobs, interval), *build_catch_up_sensor(assets, jobs, interval)],
        resources={names.RESOURCE: BoundDwResource.of(dw, assets)},
    )


def asset_jobs(defs: dg.Definitions) -> dict[str, AssetJob]:
    """Return the jobs from `define_asset_job` by name, with any that only a schedule or a sensor names."""
    jobs: list[Any] = list(defs.jobs or ())
    for schedule in defs.schedules or ():
        jobs.append(getattr(schedule, "job", None))
    for sensor in defs.sensors or ():
        if sensor.has_jobs:
            jobs += sensor.jobs
    return {job.name: job for job in jobs if hasattr(job, "selection")}
