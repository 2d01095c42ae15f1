"""The runs that materialized a table's asset, for a diagnosis to name."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timezone
from functools import partial

import dagster as dg

import dw_core
from dw_core import extension
from dw_dagster.assets import Assets
from dw_dagster.lineage import keys_by_table
from dw_dagster.links import Links

MOST_RUNS = 10


def offer_runs(project: dw_core.Project, assets: Assets, instance: dg.DagsterInstance, links: Links) -> None:
    """Let the project's diagnoses ask this instance. Nothing is read until one does."""
    extension.set_run_finder(project, partial(_runs, project, assets, instance, links))


def _runs(
    project: dw_core.Project,
    assets: Assets,
    instance: dg.DagsterInstance,
    links: Links,
    table: str,
    since: datetime,
) -> Iterator[extension.WritingRun]:
    key = keys_by_table(assets, project, [table]).get(table)
    if key is None:
        return
    after = dg.AssetRecordsFilter(key, after_timestamp=since.timestamp())
    for record in instance.fetch_materializations(after, limit=MOST_RUNS, ascending=True).records:
        if not record.run_id:  # A sensor or a person reported it.
            continue
        yield extension.WritingRun(
            orchestrator="Dagster",
            name=f"the asset {key.to_user_string()}",
            run_id=record.run_id,
            started_at=_step_start(instance, record),
            ended_at=datetime.fromtimestamp(record.timestamp, timezone.utc),
            url=links.run(record.run_id),
        )


def _step_start(instance: dg.DagsterInstance, record: dg.EventLogRecord) -> datetime | None:
    """Return when the step that materialized the asset began, with its first try."""
    for event in instance.all_logs(record.run_id, of_type=dg.DagsterEventType.STEP_START):
        if event.step_key == record.event_log_entry.step_key:
            return datetime.fromtimestamp(event.timestamp, timezone.utc)
    return None
