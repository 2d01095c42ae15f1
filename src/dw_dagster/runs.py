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
        """The latest for each asset."""
        found = self._events(_Event.ASSET_CHECK_EVALUATION)
        return {data.asset_key: data for step, data in found if data.check_name == check and by_step(step)}

    def left_out(self) -> set[dg.AssetKey]:
        observed = (data.asset_observation for _, data in self._events(_Event.ASSET_OBSERVATION))
        return {observation.asset_key for observation in observed if names.HELD in observation.metadata}

    def failed_steps(self) -> list[str]:
        return [step for step, _ in self._events(_Event.STEP_FAILURE)]

    def tag(self, tags: Mapping[str, str]) -> None:
        self.instance.add_run_tags(self.run_id, tags)

    def _events(self, kind: dg.DagsterEventType) -> Iterator[tuple[str, Any]]:
        for entry in self.instance.all_logs(self.run_id, of_type=kind):
            if entry.dagster_event:
                yield entry.step_key or "", entry.dagster_event.event_specific_data


def tagged(
    instance: dg.DagsterInstance,
    tags: Mapping[str, str | Sequence[str]],
    *,
    updated_after: datetime | None = None,
) -> list[dg.RunRecord]:
    """Oldest first."""
    return list(
        instance.get_run_records(dg.RunsFilter(tags=tags, updated_after=updated_after), ascending=True)
    )


def rebuild_tags(rebuild: dw_core.Rebuild) -> dict[str, str]:
    """With the time of the claim, since a new store counts its incidents from one again."""
    claim = rebuild.claimed_at.isoformat(timespec="milliseconds")
    return {names.REBUILD: rebuild.run_id, names.INCIDENT: rebuild.incident, names.CLAIM: claim}


def runs_of(instance: dg.DagsterInstance, rebuild: dw_core.Rebuild) -> list[dg.DagsterRun]:
    """The runs that the sensor launched for a rebuild: one, or one for each partition.

    Re-executing a run, or opening it in the Launchpad, copies its tags. Those copies have no approval.
    """
    first: dict[object, dg.DagsterRun] = {}
    for record in tagged(instance, rebuild_tags(rebuild)):
        if (run := record.dagster_run).parent_run_id is None:
            first.setdefault(frozenset(partition_tags(run.tags).items()), run)
    runs = list(first.values())
    return runs and runs[: runs_expected(runs[0])]


def runs_expected(run: dg.DagsterRun) -> int:
    return int(run.tags.get(names.RUNS, 1))
