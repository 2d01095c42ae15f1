"""What Dagster has recorded about a run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import dagster as dg

import dw_core
from dw_dagster import names
from dw_dagster.partitions import partition_tags

_Event = dg.DagsterEventType


class RunLog:
    """Reads one run's event log. Only what was planned is cached, since the rest grows as the run goes on."""

    def __init__(self, instance: dg.DagsterInstance, run_id: str) -> None:
        self.instance = instance
        self.run_id = run_id

    @cached_property
    def planned_assets(self) -> set[dg.AssetKey]:
        return {data.asset_key for _, data in self._events(_Event.ASSET_MATERIALIZATION_PLANNED)}

    @cached_property
    def planned_checks(self) -> set[dg.AssetCheckKey]:
        planned = self._events(_Event.ASSET_CHECK_EVALUATION_PLANNED)
        return {dg.AssetCheckKey(data.asset_key, data.check_name) for _, data in planned}

    def materialized(self) -> set[dg.AssetKey]:
        return {data.materialization.asset_key for _, data in self._events(_Event.ASSET_MATERIALIZATION)}

    def evaluations(
        self, check: str, by_step: Callable[[str], bool] = lambda _: True
    ) -> dict[dg.AssetKey, dg.AssetCheckEvaluation]:
        """Return each asset's latest evaluation of a check, from the steps that `by_step` accepts."""
        latest = {}
        for step, evaluation in self._events(_Event.ASSET_CHECK_EVALUATION):
            if evaluation.check_name == check and by_step(step):
                latest[evaluation.asset_key] = evaluation
        return latest

    def left_out(self, mark: str = names.HELD) -> set[dg.AssetKey]:
        """Return the assets that the run did not build because of a hold, or only those with another mark."""
        keys = set()
        for _, data in self._events(_Event.ASSET_OBSERVATION):
            if mark in data.asset_observation.metadata:
                keys.add(data.asset_observation.asset_key)
        return keys

    def failed_steps(self) -> list[str]:
        return [step for step, _ in self._events(_Event.STEP_FAILURE)]

    def tag(self, tags: Mapping[str, str]) -> None:
        self.instance.add_run_tags(self.run_id, tags)

    def _events(self, kind: dg.DagsterEventType) -> Iterator[tuple[str, Any]]:
        """Yield the step and the data of each event of a kind."""
        for entry in self.instance.all_logs(self.run_id, of_type=kind):
            if entry.dagster_event:
                yield entry.step_key or "", entry.dagster_event.event_specific_data


def tagged(
    instance: dg.DagsterInstance,
    tags: Mapping[str, str | Sequence[str]],
    *,
    updated_after: datetime | None = None,
) -> list[dg.RunRecord]:
    """Return the runs that have these tags, oldest first."""
    return list(
        instance.get_run_records(dg.RunsFilter(tags=tags, updated_after=updated_after), ascending=True)
    )


def is_of_location(run: dg.DagsterRun, context: dg.SensorEvaluationContext) -> bool:
    """Tell whether a run belongs to the sensor's own code location."""
    location = context.code_location_origin and context.code_location_origin.location_name
    return bool(run.tags.get("dagster/code_location", location) == location)


def rebuild_tags(rebuild: dw_core.Rebuild) -> dict[str, str]:
    """Return the tags that identify a rebuild's runs.

    They include the time of the claim, since a new store counts its incidents from one again.
    """
    claim = rebuild.claimed_at.isoformat(timespec="milliseconds")
    return {names.REBUILD: rebuild.run_id, names.INCIDENT: rebuild.incident, names.CLAIM: claim}


def runs_of(instance: dg.DagsterInstance, rebuild: dw_core.Rebuild) -> list[dg.DagsterRun]:
    """Return the runs that the sensor launched for a rebuild: one, or one for each partition.

    Re-executing a run, or opening it in the Launchpad, copies its tags. Those copies have no approval.
    """
    first: dict[object, dg.DagsterRun] = {}
    for record in tagged(instance, rebuild_tags(rebuild)):
        run = record.dagster_run
        if run.parent_run_id is None:
            first.setdefault(frozenset(partition_tags(run.tags).items()), run)
    runs = list(first.values())
    if not runs:
        return []
    return runs[: runs_expected(runs[0])]


def runs_expected(run: dg.DagsterRun) -> int:
    """Return how many runs the sensor asked for, along with this one."""
    return int(run.tags.get(names.RUNS, 1))
