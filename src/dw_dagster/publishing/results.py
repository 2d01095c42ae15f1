"""A publication as Dagster shows it on the published assets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import dagster as dg

import dw_core
from dw_dagster import evidence, names
from dw_dagster.guard import Guard


def states_by_key(
    guard: Guard, publication: dw_core.Publication, keys: Iterable[dg.AssetKey]
) -> dict[dg.AssetKey, dw_core.PublishedState]:
    """Return what readers see of those published assets that the publication was about."""
    by_table = {state.table: state for state in publication.tables}
    states = {}
    for key in keys:
        table = dw_core.trace(guard.project, guard.assets[key].name).node.id
        if table in by_table:
            states[key] = by_table[table]
    return states


def metadata_of(state: dw_core.PublishedState) -> dict[str, Any]:
    """Describe a materialization."""
    metadata: dict[str, Any] = {"table": state.table}
    if state.window:
        metadata |= {"window": str(state.window), "rows in the window": state.rows}
    else:
        metadata["dagster/row_count"] = state.rows
    return metadata


def evaluation_of(
    guard: Guard, key: dg.AssetKey, state: dw_core.PublishedState, publication: dw_core.Publication
) -> dg.AssetCheckEvaluation:
    """Evaluate a published asset's check, from the publisher's own report or else this run's."""
    for report in reversed(publication.reports):
        if report.table == state.table:
            return guard.evaluate(key, report)
    candidate = guard.assets[key].candidate
    if candidate and (checked := guard.log.evaluations(names.TABLE_CHECK).get(candidate)):
        return evidence.for_other_asset(key, checked)
    return evidence.of_earlier_verdict(key, publication)
