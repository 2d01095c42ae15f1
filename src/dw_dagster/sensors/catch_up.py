"""The sensor that builds what runs left out, once its hold has ended. Dagster would wait for the next run."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import dagster as dg

import dw_core
from dw_dagster import names
from dw_dagster.assets import Assets
from dw_dagster.guard import held_among
from dw_dagster.partitions import KEY, Partitions, partition_tags
from dw_dagster.resource import BoundDwResource
from dw_dagster.runs import RunLog, tagged
from dw_dagster.sensors.requests import AssetJob, assets_of, checked_request


@dataclass
class _Work:
    """Assets that one run can catch up on."""

    job: str
    partition: dict[str, str]
    run: dg.DagsterRun
    """The latest run that left some of them out. Its config and tags are used again."""
    keys: set[dg.AssetKey] = field(default_factory=set)


def build_catch_up_sensor(
    assets: Assets, jobs: Mapping[str, AssetJob], interval: int
) -> list[dg.SensorDefinition]:
    own = _own_jobs(assets)
    if not own:
        return []
    launched_as = {each: job.name for name, job in jobs.items() for each in (name, job.name)}

    @dg.sensor(
        name=names.CATCH_UP,
        jobs=[*jobs.values(), *(job for _, job in own)],
        minimum_interval_seconds=interval,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def catch_up(context: dg.SensorEvaluationContext, dw: BoundDwResource) -> dg.SensorResult:
        """Builds the assets that runs left out for a hold, once it has ended. Stop it to do that yourself."""
        location = context.code_location_origin and context.code_location_origin.location_name
        due = tagged(context.instance, {names.CATCH_UP_STATE: "due"})
        due = [
            r
            for r in due
            if r.dagster_run.is_finished
            and r.dagster_run.tags.get("dagster/code_location", location) == location
        ]
        if not due:
            return dg.SensorResult(skip_reason="No run has left work out.")
        since = min(record.create_timestamp for record in due)
        earlier = context.instance.get_run_records(
            dg.RunsFilter(tags={names.CATCHES_UP: "true"}, created_after=since)
        )
        work = _gather(context, assets, due, earlier, launched_as, own)
        with dw.project() as project:
            held = held_among(project, assets, {key for each in work for key in each.keys})
        running = [record.dagster_run for record in earlier if not record.dagster_run.is_finished]
        requests = list(_requests(context, assets, work, set(held), running))
        return dg.SensorResult(requests, None if requests else f"Assets still held: {len(held)}.")

    return [catch_up]


def _own_jobs(assets: Assets) -> list[tuple[Partitions, AssetJob]]:
    """For runs that were launched from no job of the user's. A job takes one partitions definition."""
    gated = {asset.key for asset in assets if asset.gated}
    reach = gated | assets.downstream({*gated, *assets.checks})
    groups: dict[Partitions, list[dg.AssetKey]] = {}
    for key in sorted(assets.with_siblings(key for key in reach if assets[key].definition)):
        groups.setdefault(assets[key].partitions, []).append(key)
    return [
        (
            partitions,
            dg.define_asset_job(
                f"{names.CATCH_UP}_{n}" if n else names.CATCH_UP,
                keys,
                description="Held work, launched by the sensor of this name.",
            ),
        )
        for n, (partitions, keys) in enumerate(groups.items())
    ]


def _gather(
    context: dg.SensorEvaluationContext,
    assets: Assets,
    due: Sequence[dg.RunRecord],
    catch_ups: Sequence[dg.RunRecord],
    launched_as: Mapping[str, str],
    own: Sequence[tuple[Partitions, AssetJob]],
) -> list[_Work]:
    """Each asset and partition once, however many runs left it out."""
    work: dict[object, _Work] = {}
    seen = set()
    for record in reversed(due):
        run, log = record.dagster_run, RunLog(context.instance, record.dagster_run.run_id)
        same_job = launched_as.get(run.job_name)
        in_job = assets_of(context, same_job) if same_job else set()
        waits = False
        for key in sorted(key for key in log.left_out() if key in assets):
            partition = partition_tags(run.tags) if assets[key].partitions else {}
            place = frozenset(partition.items())
            if (key, place) in seen or _made_up_for(context.instance, key, partition, record, catch_ups):
                continue
            seen.add((key, place))
            fallback = next((job.name for each, job in own if each == assets[key].partitions), None)
            if job := same_job if key in in_job else fallback:
                work.setdefault((job, place), _Work(job, partition, run)).keys.add(key)
                waits = True
        if not waits:
            log.tag({names.CATCH_UP_STATE: "done"})
    return list(work.values())


def _made_up_for(
    instance: dg.DagsterInstance,
    key: dg.AssetKey,
    partition: dict[str, str],
    held: dg.RunRecord,
    catch_ups: Sequence[dg.RunRecord],
) -> bool:
    """Built since, or tried once: a catch-up that fails is a failed run like any other."""
    for record in catch_ups:
        run = record.dagster_run
        if (
            record.storage_id > held.storage_id
            and key in (run.asset_selection or ())
            and partition_tags(run.tags) == partition
        ):
            return True
    if partition and KEY not in partition:
        return False
    since = held.start_time or held.create_timestamp.timestamp()
    built = dg.AssetRecordsFilter(key, [partition[KEY]] if partition else None, after_timestamp=since)
    return bool(instance.fetch_materializations(built, limit=1).records)


def _requests(
    context: dg.SensorEvaluationContext,
    assets: Assets,
    work: Sequence[_Work],
    held: set[dg.AssetKey],
    running: Sequence[dg.DagsterRun],
) -> Iterator[dg.RunRequest]:
    under_way = {key for run in running for key in run.asset_selection or ()}
    for each in work:
        # Parents first, where they are in another run.
        elsewhere = under_way.union(*(other.keys for other in work)) - each.keys
        keys = each.keys - assets.with_siblings(held) - assets.downstream(elsewhere)
        if not (keys := assets.with_siblings(keys - assets.downstream(each.keys - keys))):
            continue
        tags = {
            k: v
            for k, v in each.run.tags.items()
            if k == names.AT or (not k.startswith(("dagster/", ".dagster/", "dw/")) and k != "user")
        }
        run_key = hashlib.sha256(repr((each.run.run_id, each.job, sorted(keys))).encode()).hexdigest()[:24]
        try:
            yield checked_request(
                context,
                each.job,
                keys,
                run_key=run_key,
                partition=each.partition,
                tags=tags | {names.CATCHES_UP: "true"},
                run_config=each.run.run_config,
            )
        except dw_core.DwError as error:
            context.log.error(
                f"Cannot catch up on the run {each.run.run_id}. Launch its assets by hand. {error}"
            )
