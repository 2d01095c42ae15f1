"""The findings about a key that begins to repeat in a table or a model. For joins, see `fan_out`."""

from __future__ import annotations

from dataclasses import replace

from dw_core.diagnosis.search.duplicate_counts import (
    differing_columns,
    measure_duplicates,
    repeated_keys_at,
    surplus_at,
)
from dw_core.diagnosis.search.incrementals import incrementals_with_duplicates
from dw_core.diagnosis.search.position import Position, not_rebuilt_finding
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import logged_and_ignored
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.bounds import readable_bound
from dw_core.sql.query_node import Untraceable
from dw_core.words import count, listed


def source_duplicates_finding(probe: Probe, at: Position) -> Finding:
    """The duplicates begin in this stored table."""
    duplicates = measure_duplicates(probe, at)
    duplicates = replace(duplicates, in_scope=surplus_at(probe, at))
    evidence = []
    if bound := probe.reading.bound_of(at.model):
        evidence.append(f"Only the rows where {readable_bound(bound, probe.warehouse.dialect)} were read.")
    with logged_and_ignored(Untraceable):
        differing = differing_columns(probe, at)
        duplicates = replace(duplicates, differing=differing)
        comparison = f"differ only in {listed(differing)}" if differing else "are identical"
        evidence.append(f"The copies of a key {comparison}.")
    if duplicates.path:
        readers = " -> ".join(model for model, _ in duplicates.path)
        evidence.append(f"They are passed on to {readers}.")

    summary = (
        f"The duplicates begin in {probe.title(at.model)}: {duplicates.surplus:,} of "
        f"{count(duplicates.rows, 'row')} repeat another's {listed(duplicates.key)}."
    )
    if duplicates.in_scope != duplicates.surplus:
        summary += f" Among the rows that pass the filters on the way, {duplicates.in_scope:,} do."
    query = probe.owner_query(repeated_keys_at(at))
    finding = Finding(
        "source_duplicates",
        at.model,
        summary,
        tuple(evidence),
        query,
        rows=duplicates.surplus,
        duplicates=duplicates,
    )
    return with_incrementals(probe, finding, at.names)


def model_duplicates_finding(probe: Probe, at: Position, reason: str) -> Finding:
    """This model's SQL repeats a key that its inputs do not. `reason` says how, as a clause."""
    duplicates = measure_duplicates(probe, at)
    summary = f"{at.model} repeats {listed(at.names)} in {count(duplicates.surplus, 'row')}: {reason}."
    query = probe.owner_query(repeated_keys_at(at))
    finding = Finding(
        "model_duplicates", at.model, summary, query=query, rows=duplicates.surplus, duplicates=duplicates
    )
    return with_incrementals(probe, finding, at.names)


def leftover_duplicates_finding(probe: Probe, at: Position) -> Finding:
    """This stored table has duplicates from an earlier build, which its SQL no longer gives."""
    duplicates = measure_duplicates(probe, at)
    fault = f"{count(duplicates.surplus, 'duplicate')} of {listed(at.names)}"
    finding = not_rebuilt_finding(probe, at, fault, repeated_keys_at(at))
    return with_incrementals(
        probe, replace(finding, rows=duplicates.surplus, duplicates=duplicates), at.names
    )


def snapshot_reader_finding(probe: Probe, snapshot: Position, surplus: int) -> Finding:
    """The model that reads this snapshot takes old versions too. Incremental models are not looked at yet."""
    reader, key = snapshot.path_downstream[0]
    summary = (
        f"{reader} repeats {listed(key)} in {count(surplus, 'row')}: "
        f"it reads old versions from the snapshot {snapshot.model} as well as the current one."
    )
    duplicates = replace(measure_duplicates(probe, snapshot), key=key, path=snapshot.path_downstream[1:])
    query = probe.owner_query(repeated_keys_at(snapshot))
    return Finding("model_duplicates", reader, summary, query=query, rows=surplus, duplicates=duplicates)


def with_incrementals(probe: Probe, finding: Finding, key: tuple[str, ...]) -> Finding:
    """Add the incremental models and snapshots that have taken in the duplicates. `key` is the origin's."""
    return replace(finding, absorbed=incrementals_with_duplicates(probe, finding.table, key))
