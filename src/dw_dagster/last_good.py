"""A reader that goes on with what was last published: its argument, and the record of the data's age."""

from __future__ import annotations

from collections.abc import Collection
from datetime import timedelta
from typing import Any

import dagster as dg

import dw_core
from dw_dagster import names
from dw_dagster.gates import Held, LastGood
from dw_dagster.guard import Guard


def held_for_reader(guard: Guard, keys: Collection[dg.AssetKey], last_good: LastGood) -> Held:
    """Return those of the step's assets that are held. For the others, record how old their data is."""
    if not isinstance(last_good, bool | timedelta):
        raise dw_core.DwError(
            f"last_good is {last_good!r}. Pass True, or the oldest data to take as a timedelta."
        )
    if last_good is False:
        return guard.held(keys)
    gates, windows = guard.gates(), guard.windows(keys)
    held = gates.held(keys, windows, guard.log.planned_assets, last_good)
    for key in sorted(keys):
        asset = guard.assets[key]
        for candidate in gates.candidates_read(asset):
            guard.context.log.warning(
                f"{asset.label} reads the candidate {candidate.to_user_string()}, so last_good does not "
                f"apply. Depend on {guard.assets.published[candidate].to_user_string()} instead."
            )
        if key not in held:
            _record_age(guard, key, gates.clearance(asset, windows.get(key), last_good))
    return held


def _record_age(guard: Guard, key: dg.AssetKey, clearance: dw_core.Clearance) -> None:
    if not clearance.stale:
        return
    guard.context.log.warning(clearance.message)
    metadata: dict[str, Any] = {names.LAST_GOOD: " ".join(state.text for state in clearance.stale)}
    for state in clearance.stale:
        if state.age is not None:
            metadata[f"age of {state.table} in hours"] = round(state.age / timedelta(hours=1), 2)
    guard.context.log_event(dg.AssetObservation(key, "Goes on with the last good data.", metadata))
