"""The sensor that builds what runs left out, once its hold has ended. Dagster would wait for the next run."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import dagster as dg

import dw_core
from dw_dagster import names
from dw_dagster.assets import Asset, Assets
from dw_dagster.gates import Gates
from dw_dagster.partitions import KEY, Partitions, keys_in, partition_tags, window_of
from dw_dagster.publishing.kept_back import is_publishing
from dw_dagster.resource import BoundDwResource
from dw_dagster.runs import RunLog, is_of_location, tagged
from dw_dagster.sensors.requests import AssetJob, assets_of, checked_request


@dataclass
class _Work:
    """Assets that one run can catch up on."""

    job: str
    partition: dict[str, str]
    run: dg.DagsterRun
    """The latest run that left some of them out. Its config and tags are used again."""
    keys: set[dg.AssetKey] = field(default_factory=set)
    held: set[dg.AssetKey] = field(default_factory=set)
    """Those of `keys` that must wait still."""


def build_catch_up_sensor(
    assets: Assets, jobs: Mapping[str, AssetJob], interval: int
) -> list[dg.SensorDefinition]:
    """Build the sensor `dw_catch_up`, or none if no asset can be held."""
    own_jobs = _own_jobs(assets)
    if not own_jobs:
        return []
    # A run may be of the user's job, or of the one that the sensors launch for it.
    launched_as = {}
    for name, job in jobs.items():
        launched_as[name] = launched_as[job.name] = job.name

    @dg.sensor(
        name=names.CATCH_UP,
        jobs=[*jobs.values(), *own_jobs.values()],
        minimum_interval_seconds=interval,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def catch_up(context: dg.SensorEvaluationContext, dw: BoundDwResource) -> dg.SensorResult:
        """Builds the assets that runs left out for a hold, once it has ended. Stop it to do that yourself."""
        due = _runs_with_work_left(context)
        if not due:
            return dg.SensorResult(skip_reason="No run has left work out.")
        since = min(record.create_timestamp for record in due)
        earlier = context.instance.get_run_records(
            dg.RunsFilter(tags={names.CATCHES_UP: "true"}, created_after=since)
        )
        # Asked first: a run of that job lifts its holds a moment before it materializes the assets.
        left_to_publisher = set(assets.published.values()) if is_publishing(context) else set()
        work = _gather(context, assets, due, earlier, launched_as, own_jobs)
        with dw.project() as project:
            gates = Gates(project, assets)
            for batch in work:
                windows = {key: window_of(assets[key].partitions, batch.partition) for key in batch.keys}
                batch.held = set(gates.held(batch.keys, windows)) | (batch.keys & left_to_publisher)
        requests = list(_requests(context, assets, work, _being_built(earlier)))
        if not requests:
            held = {key for batch in work for key in batch.held}
            return dg.SensorResult([], f"Assets still held: {len(held)}.")
        return dg.SensorResult(requests)

    return [catch_up]


def _own_jobs(assets: Assets) -> dict[Partitions, AssetJob]:
    """Define jobs for runs that were launched from none of the user's: one for each way of partitioning."""
    gated = assets.gated_keys()
    may_be_held = gated | assets.downstream({*gated, *assets.checks})
    groups: dict[Partitions, list[dg.AssetKey]] = {}
    for key in sorted(assets.with_siblings(assets.materializable(may_be_held))):
        groups.setdefault(assets[key].partitions, []).append(key)
    jobs = {}
    for number, (partitions, keys) in enumerate(groups.items()):
        name = f"{names.CATCH_UP}_{number}" if number else names.CATCH_UP
        description = "Held work, launched by the sensor of this name."
        jobs[partitions] = dg.define_asset_job(name, keys, description=description)
    return jobs


def _runs_with_work_left(context: dg.SensorEvaluationContext) -> list[dg.RunRecord]:
    """Return this code location's finished runs that left assets out, oldest first."""
    due = []
    for record in tagged(context.instance, {names.CATCH_UP_STATE: "due"}):
        run = record.dagster_run
        if run.is_finished and is_of_location(run, context):
            due.append(record)
    return due


def _being_built(catch_ups: Sequence[dg.RunRecord]) -> set[dg.AssetKey]:
    keys: set[dg.AssetKey] = set()
    for record in catch_ups:
        if not record.dagster_run.is_finished:
            keys.update(record.dagster_run.asset_selection or ())
    return keys


def _keys_in(work: Sequence[_Work]) -> set[dg.AssetKey]:
    keys: set[dg.AssetKey] = set()
    for batch in work:
        keys |= batch.keys
    return keys


def _gather(
    context: dg.SensorEvaluationContext,
    assets: Assets,
    due: Sequence[dg.RunRecord],
    catch_ups: Sequence[dg.RunRecord],
    launched_as: Mapping[str, str],
    own_jobs: Mapping[Partitions, AssetJob],
) -> list[_Work]:
    """Group what the runs left out by job and partition, each asset once. Tag runs with none left as done."""
    work: dict[object, _Work] = {}
    seen: set[tuple[dg.AssetKey | None, object]] = set()
    being_built = _being_built(catch_ups)
    for record in reversed(due):
        run = record.dagster_run
        log = RunLog(context.instance, run.run_id)
        same_job = launched_as.get(run.job_name)
        in_job = assets_of(context, same_job) if same_job else set()
        waits = False
        left_out = [key for key in log.left_out() if key in assets]  # Some may have been removed since.
        for key in sorted(left_out, key=lambda key: (assets[key].candidate is not None, key)):
            partition = partition_tags(run.tags) if assets[key].partitions else {}
            place = frozenset(partition.items())
            if (key, place) in seen or _was_tried(key, partition, record, catch_ups):
                continue
            candidate = assets[key].candidate
            awaits_candidate = (candidate, place) in seen or candidate in being_built
            if not awaits_candidate and _was_built(context.instance, assets[key], partition, record):
                continue
            seen.add((key, place))
            job = same_job if key in in_job else _own_job_name(own_jobs, assets[key].partitions)
            if job:
                work.setdefault((job, place), _Work(job, partition, run)).keys.add(key)
                waits = True
        if not waits:
            log.tag({names.CATCH_UP_STATE: "done"})
    return list(work.values())


def _own_job_name(own_jobs: Mapping[Partitions, AssetJob], partitions: Partitions) -> str | None:
    for definition, job in own_jobs.items():
        if definition == partitions:
            return str(job.name)
    return None


def _was_tried(
    key: dg.AssetKey, partition: dict[str, str], held: dg.RunRecord, catch_ups: Sequence[dg.RunRecord]
) -> bool:
    """Tell whether a catch-up has had the asset since the held run. One that fails is not repeated."""
    for record in catch_ups:
        run = record.dagster_run
        if (
            record.storage_id > held.storage_id
            and key in (run.asset_selection or ())
            and partition_tags(run.tags) == partition
        ):
            return True
    return False


def _was_built(
    instance: dg.DagsterInstance, asset: Asset, partition: dict[str, str], held: dg.RunRecord
) -> bool:
    """Tell whether the asset has been built since the held run, and a published one since its candidate."""
    keys: Sequence[str | None] = [partition.get(KEY)]
    if partition and KEY not in partition:
        window = window_of(asset.partitions, partition)
        if window is None or not isinstance(asset.partitions, dg.TimeWindowPartitionsDefinition):
            return False
        keys = keys_in(asset.partitions, window)
    held_at = held.start_time or held.create_timestamp.timestamp()
    for key in keys:
        since = held_at
        if asset.candidate:
            since = _last_built(instance, asset.candidate, key, held_at) or held_at
        if _last_built(instance, asset.key, key, since) is None:
            return False
    return True


def _last_built(
    instance: dg.DagsterInstance, key: dg.AssetKey, partition: str | None, since: float
) -> float | None:
    built = dg.AssetRecordsFilter(key, [partition] if partition else None, after_timestamp=since)
    records = instance.fetch_materializations(built, limit=1).records
    return records[0].timestamp if records else None


def _requests(
    context: dg.SensorEvaluationContext,
    assets: Assets,
    work: Sequence[_Work],
    being_built: set[dg.AssetKey],
) -> Iterator[dg.RunRequest]:
    """Yield a request for each batch of work that has assets ready to be built."""
    outstanding = being_built | _keys_in(work)
    for batch in work:
        # Parents first, where they are in another run.
        elsewhere = outstanding - batch.keys
        ready = batch.keys - assets.with_siblings(batch.held) - assets.downstream(elsewhere)
        keys = assets.with_siblings(ready - assets.downstream(batch.keys - ready))
        if not keys:
            continue
        tags = {name: value for name, value in batch.run.tags.items() if _is_inherited(name)}
        run_key = hashlib.sha256(repr((batch.run.run_id, batch.job, sorted(keys))).encode()).hexdigest()[:24]
        try:
            yield checked_request(
                context,
                batch.job,
                keys,
                run_key=run_key,
                partition=batch.partition,
                tags=tags | {names.CATCHES_UP: "true"},
                run_config=batch.run.run_config,
            )
        except dw_core.DwError as error:
            context.log.error(
                f"Cannot catch up on the run {batch.run.run_id}. Launch its assets by hand. {error}"
            )


def _is_inherited(tag: str) -> bool:
    """Tell whether a catch-up takes this tag over from the held run: its logical time, and the team's own."""
    if tag == names.AT:
        return True
    return tag != "user" and not tag.startswith(("dagster/", ".dagster/", "dw/"))
