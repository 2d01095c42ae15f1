"""The job that publishes the builds that were kept back, and the sensor's request for a run of it."""

from datetime import datetime, timedelta, timezone

import dagster as dg

import dw_core
from dw_core import extension
from dw_dagster import names
from dw_dagster.guard import Guard
from dw_dagster.partitions import keys_in
from dw_dagster.publishing.results import evaluation_of, metadata_of, states_by_key
from dw_dagster.resource import BoundDwResource
from dw_dagster.runs import is_of_location

PAUSE_AFTER_FAILURE = timedelta(minutes=5)
_RECENT_RUNS = 20


@dg.op
def publish_kept_back(context: dg.OpExecutionContext, dw: BoundDwResource) -> None:
    with dw.guard(context) as guard:
        publications = extension.publish_kept_back(guard.project)
        for publication in publications:
            _show(guard, publication)
    if not publications:
        context.log.info("Nothing is left to publish.")
    if errors := [each.summary for each in publications if each.status == "error"]:
        raise dg.Failure("\n".join(errors), allow_retries=False)


def build_publish_job() -> dg.JobDefinition:
    """Build the job `dw_publish`. It needs no published asset, but keeps those that there are current."""
    return dg.GraphDefinition(names.PUBLISH_JOB, node_defs=[publish_kept_back]).to_job(
        description="Publishes what was kept back, once nothing holds it. The sensor dw_repairs launches it.",
        executor_def=dg.in_process_executor,
        run_tags={"dagster/max_retries": "0"},  # The sensor asks again.
    )


def publish_requests(context: dg.SensorEvaluationContext, project: dw_core.Project) -> list[dg.RunRequest]:
    """Ask for a run if something can be published, unless one is under way or has just failed."""
    runs = _recent_runs(context)  # First, so that a run that ends in between is not repeated.
    tables = extension.tables_to_publish(project)
    if not tables or any(map(_is_under_way, runs)):
        return []
    last = next((record for record in runs if record.dagster_run.is_finished), None)
    if last and not last.dagster_run.is_success:
        ended = datetime.fromtimestamp(last.end_time or last.update_timestamp.timestamp(), timezone.utc)
        if datetime.now(timezone.utc) - ended < PAUSE_AFTER_FAILURE:
            return []
    # The same key until a run ends, so a daemon that died while launching takes up the run that it made.
    run_key = f"{names.PUBLISH_JOB} after {last.dagster_run.run_id if last else 'none'}"
    tags = {names.PUBLISHES: ", ".join(dict.fromkeys(tables))[:200]}
    return [dg.RunRequest(run_key=run_key, job_name=names.PUBLISH_JOB, tags=tags)]


def is_publishing(context: dg.SensorEvaluationContext) -> bool:
    """Tell whether a run of the job is queued or running."""
    return any(map(_is_under_way, _recent_runs(context)))


def _recent_runs(context: dg.SensorEvaluationContext) -> list[dg.RunRecord]:
    """Return this code location's runs of the job, newest first."""
    records = context.instance.get_run_records(dg.RunsFilter(job_name=names.PUBLISH_JOB), limit=_RECENT_RUNS)
    return [record for record in records if is_of_location(record.dagster_run, context)]


def _is_under_way(record: dg.RunRecord) -> bool:
    run = record.dagster_run
    return not run.is_finished and run.status is not dg.DagsterRunStatus.NOT_STARTED


def _show(guard: Guard, publication: dw_core.Publication) -> None:
    """Log a publication, and record it on its assets as their own step would have."""
    for report in publication.reports:
        guard.note(report)
    guard.context.log.info(publication.summary)
    for key, state in states_by_key(guard, publication, guard.assets.published.values()).items():
        if publication.status == "published":
            for partition in _partitions_published(guard.assets[key].partitions, state.window):
                guard.context.log_event(dg.AssetMaterialization(key, None, metadata_of(state), partition))
        guard.show(evaluation_of(guard, key, state, publication))


def _partitions_published(
    partitions: "dg.PartitionsDefinition[str] | None", window: dw_core.Window | None
) -> list[str | None]:
    """Return the partitions that lie wholly in a window. Catching up materializes any other kind."""
    if partitions is None:
        return [None]
    if window is None or not isinstance(partitions, dg.TimeWindowPartitionsDefinition):
        return []
    whole: list[str | None] = []
    for key in keys_in(partitions, window):
        span = partitions.time_window_for_partition_key(key)
        if window.start <= span.start and span.end <= window.end:
            whole.append(key)
    return whole
