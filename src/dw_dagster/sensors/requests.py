"""Run requests, checked before they are made: one that Dagster refuses ends the tick for all after it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import dagster as dg

import dw_core
from dw_dagster.partitions import FIRST, KEY, LAST

AssetJob: TypeAlias = Any
"""What `define_asset_job` returns. Dagster does not export its class."""


def resolved(context: dg.SensorEvaluationContext, job: str) -> dg.JobDefinition:
    """Return the job as Dagster has resolved it for this code location."""
    if context.repository_def is None:
        raise dw_core.DwError("The sensor needs its definitions. Pass definitions= to build_sensor_context.")
    return context.repository_def.get_job(job)


def assets_of(context: dg.SensorEvaluationContext, job: str) -> set[dg.AssetKey]:
    """Return the assets that the job can build."""
    return set(resolved(context, job).asset_layer.executable_asset_keys)


def checked_request(
    context: dg.SensorEvaluationContext,
    job: str,
    keys: Collection[dg.AssetKey],
    *,
    run_key: str,
    partition: Mapping[str, str],
    tags: Mapping[str, str],
    run_config: Mapping[str, Any] | None = None,
) -> dg.RunRequest:
    """Build a run request. Raises DwError if Dagster would refuse it, or take it for more than was meant."""
    if not keys:  # Dagster takes an empty selection for the whole job.
        raise dw_core.DwError(f"The job {job} builds none of the assets that are needed.")
    try:
        subset = resolved(context, job).get_subset(asset_selection=set(keys))
        for tag in KEY, FIRST, LAST:
            if tag in partition and not _has_partition(context, subset, partition[tag]):
                raise dw_core.DwError(f'The job {job} has no partition "{partition[tag]}".')
        if not run_config and KEY in partition and subset.partitioned_config:
            run_config = subset.partitioned_config.get_run_config_for_partition_key(partition[KEY])
        dg.validate_run_config(subset, dict(run_config or {}))
    except dg.DagsterInvalidConfigError as error:
        reasons = "; ".join(each.message.partition(" Sample config")[0] for each in error.errors[:3])
        raise dw_core.DwError(
            f"The job {job} cannot start: {reasons} Give the job a default config."
        ) from None
    except dg.DagsterError as error:
        raise dw_core.DwError(f"The job {job} cannot start: {error}") from None
    if KEY not in partition:  # A range has no argument of its own.
        tags = {**partition, **tags}
    return dg.RunRequest(
        run_key=run_key,
        job_name=job,
        asset_selection=sorted(keys),
        partition_key=partition.get(KEY),
        run_config=run_config,
        tags=dict(tags),
    )


def _has_partition(context: dg.SensorEvaluationContext, job: dg.JobDefinition, key: str) -> bool:
    if not job.partitions_def:
        return False
    return key in job.partitions_def.get_partition_keys(dynamic_partitions_store=context.instance)
