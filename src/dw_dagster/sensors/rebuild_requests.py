"""The run requests that carry out a rebuild: which assets to select, and which partitions."""

from __future__ import annotations

from collections.abc import Iterable

import dagster as dg

import dw_core
from dw_dagster import names, partitions
from dw_dagster.assets import Assets
from dw_dagster.lineage import keys_by_table
from dw_dagster.runs import rebuild_tags, tagged
from dw_dagster.sensors.requests import assets_of, checked_request


def rebuild_requests(
    context: dg.SensorEvaluationContext,
    project: dw_core.Project,
    assets: Assets,
    job: str,
    rebuild: dw_core.Rebuild,
) -> list[dg.RunRequest]:
    """Return one request, or one for each partition. Raises DwError if the job cannot do what was planned."""
    keys = _select_assets(project, assets, rebuild, assets_of(context, job))
    wanted = _select_partitions(context.instance, project, assets, rebuild, keys)
    # Dagster's own retry would be a second rebuild on one approval.
    tags = {**rebuild_tags(rebuild), names.RUNS: str(len(wanted)), "dagster/max_retries": "0"}
    requests = []
    for partition in wanted:
        run_key = " ".join((rebuild.run_id, tags[names.CLAIM], *partition.values()))
        requests.append(checked_request(context, job, keys, run_key=run_key, partition=partition, tags=tags))
    return requests


def _select_assets(
    project: dw_core.Project, assets: Assets, rebuild: dw_core.Rebuild, in_job: set[dg.AssetKey]
) -> set[dg.AssetKey]:
    """Select the job's assets for the plan's tables, their published assets, and what lies between."""
    by_table = keys_by_table(assets, project, rebuild.tables)
    for table in rebuild.tables:
        if dw_core.trace(project, table).node.selector not in rebuild.full_refresh:
            continue
        if by_table.get(table) not in in_job:
            raise dw_core.DwError(
                f"The plan fully refreshes {table}. Add it to the job {rebuild.target.name}."
            )
        if not assets[by_table[table]].gated:
            raise dw_core.DwError(f"The plan fully refreshes {table}. Run its dbt through dw.dbt(...).")
    tables = set(by_table.values())
    tables |= {assets.published[key] for key in tables if key in assets.published}
    between = assets.downstream(tables) & assets.upstream(tables)
    not_tables = {key for key in between if not assets[key].table}
    return assets.with_siblings((tables | not_tables) & in_job)


def _select_partitions(
    instance: dg.DagsterInstance,
    project: dw_core.Project,
    assets: Assets,
    rebuild: dw_core.Rebuild,
    keys: set[dg.AssetKey],
) -> list[dict[str, str]]:
    """Return the partition tags of each run to launch. Assets without partitions take one run, with none."""
    partitioned = [key for key in sorted(keys) if assets[key].partitions]
    if not partitioned:
        return [{}]
    definition = assets[partitioned[0]].partitions
    wanted = _failed_partitions(instance, rebuild.incident)
    if isinstance(definition, dg.TimeWindowPartitionsDefinition):
        if rebuild.windows:
            failed = wanted
            failures = dw_core.get_incident(project, rebuild.incident).failures
            # A failure with no window, as of a dbt test, is known only by the run in which it happened.
            wanted = [] if all(failure.window for failure in failures) else list(failed)
            for window in rebuild.windows:
                tags = partitions.tags_for(definition, window)
                covered = partitions.keys_in(definition, window)
                if tags in failed or _can_share_a_run(assets, partitioned, len(covered)):
                    wanted.append(tags)
                else:
                    wanted += [{partitions.KEY: key} for key in covered]
        elif not wanted:
            wanted = [{partitions.KEY: key} for key in definition.get_partition_keys(rebuild.at)[-1:]]
    if not wanted:
        raise dw_core.DwError(
            f"The job {rebuild.target.name} is partitioned, and no run of a partition failed. "
            "Name a job without partitions as `dagster_job`."
        )
    distinct = sorted({tuple(tags.items()) for tags in wanted})
    if rebuild.full_refresh:  # It builds the whole table, so once is enough.
        distinct = distinct[-1:]
    return [dict(tags) for tags in distinct]


def _can_share_a_run(assets: Assets, keys: Iterable[dg.AssetKey], count: int) -> bool:
    """Tell whether the assets' backfill policies let one run build so many partitions."""
    for key in keys:
        definition = assets[key].definition
        policy = definition.backfill_policy if definition else None
        most = policy.max_partitions_per_run if policy else 1
        if most is not None and most < count:
            return False
    return True


def _failed_partitions(instance: dg.DagsterInstance, incident: str) -> list[dict[str, str]]:
    """Return the partition tags of the runs in which the incident's checks failed."""
    failed = []
    for record in tagged(instance, {names.FAILED + incident: "true"}):
        if tags := partitions.partition_tags(record.dagster_run.tags):
            failed.append(tags)
    return failed
