"""Sorting tables into waves, upstream first, and saying how a plan differs from today's lineage. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from dw_core.errors import ConfigError
from dw_core.lineage.graph import Graph, Node
from dw_core.migration.records import Migration, Reader, Wave
from dw_core.words import listed


def plan_waves(
    name: str,
    lineage: Graph,
    selected: Collection[str],
    pinned: Mapping[str, int],
    earlier: Migration | None = None,
) -> Migration:
    """Put each table in the wave after all that it reads. The tables of a cycle share one.

    With an `earlier` plan, closed waves stay as they are, and another table moves only if it must.

    Raises:
        ConfigError: A table is pinned to a closed wave, or to one before a table that it reads.
    """
    earlier = earlier or Migration(name, ())
    closed = {wave.number: wave for wave in earlier.waves if wave.closure}
    before = earlier.wave_numbers
    numbers = {table: number for table, number in before.items() if number in closed}
    moving = {*selected, *numbers}
    above = {table: moving.intersection(lineage.upstream(table)) for table in moving}

    for table in sorted(moving, key=lambda table: (len(above[table]), table)):
        cycle = {table, *(other for other in above[table] if table in above[other])}
        unplaced = cycle.difference(numbers)
        if not unplaced:
            continue
        inputs = {other: numbers[other] for other in above[table] - cycle}
        if pins := [pinned[member] for member in unplaced if member in pinned]:
            number = max(pins)
            _require_possible(table, number, inputs, closed)
        else:
            number = max(1 + max(inputs.values(), default=0), *(before.get(member, 1) for member in unplaced))
            while number in closed:
                number += 1
        numbers.update(dict.fromkeys(unplaced, number))

    waves = {wave.number: wave for wave in _waves(lineage, numbers)}
    for wave in earlier.waves:
        if wave.closure:
            waves[wave.number] = wave
        elif wave.number in waves:
            waves[wave.number] = replace(waves[wave.number], request=wave.request)
    return Migration(
        name,
        tuple(waves[number] for number in sorted(waves)),
        {table: _nearest_inputs(lineage, table, moving) for table in sorted(moving)},
        {table: found for table, found in earlier.comparisons.items() if table in moving},
    )


def differences(stored: Migration, fresh: Migration) -> Iterator[str]:
    """A sentence for each thing that updating the plan would change."""
    before, after = stored.wave_numbers, fresh.wave_numbers
    for table in sorted({*before, *after}):
        if table not in before:
            yield f"{table} is new, and would join wave {after[table]}."
        elif table not in after:
            yield f"{table} is no longer selected, and would leave wave {before[table]}."
        else:
            if stored.reads.get(table) != fresh.reads[table]:
                yield f"{table} now reads {listed(fresh.reads[table]) or 'none of the other tables'}."
            if before[table] != after[table]:
                yield f"{table} would move from wave {before[table]} to wave {after[table]}."
    fresh_waves = {wave.number: wave for wave in fresh.waves}
    for wave in stored.waves:
        now = fresh_waves.get(wave.number, wave)
        if (wave.consumers, wave.owners) != (now.consumers, now.owners):
            consumers = listed(reader.id for reader in now.consumers) or "none"
            yield f"The consumers or owners of wave {wave.number} have changed. Its consumers: {consumers}."


def _require_possible(table: str, number: int, inputs: Mapping[str, int], closed: Collection[int]) -> None:
    if number in closed:
        raise ConfigError(f"{table} cannot join wave {number}, which is closed. Give it another `wave`.")
    for other, its_number in sorted(inputs.items()):
        if its_number > number:
            raise ConfigError(
                f"{table} cannot be in wave {number}: it reads {other}, which is in wave {its_number}. "
                "Change the `wave` of one of them."
            )


def _waves(lineage: Graph, numbers: Mapping[str, int]) -> Iterator[Wave]:
    tables: dict[int, list[str]] = defaultdict(list)
    for table in sorted(numbers):
        tables[numbers[table]].append(table)
    consumers: dict[int, list[Node]] = {}
    last_wave = {}
    for number in sorted(tables):
        below = (lineage.nodes[node_id] for node_id in sorted(lineage.downstream(*tables[number])))
        consumers[number] = [node for node in below if node.consumer]
        last_wave.update({node.id: number for node in consumers[number]})
    for number, nodes in consumers.items():
        readers = tuple(Reader(node.id, node.kind, node.owners, last_wave[node.id]) for node in nodes)
        own = [lineage.nodes[table] for table in tables[number] if table in lineage.nodes]
        owners = {owner for node in (*own, *nodes) for owner in node.owners}
        yield Wave(number, tuple(tables[number]), readers, tuple(sorted(owners)))


def _nearest_inputs(lineage: Graph, table: str, moving: Collection[str]) -> tuple[str, ...]:
    """The moving tables that this one reads, directly or through nodes that stay."""
    seen, waiting = {table}, [table]
    while waiting:
        for parent in lineage.parents(waiting.pop()):
            if parent not in seen and parent not in moving:
                waiting.append(parent)
            seen.add(parent)
    return tuple(sorted(other for other in seen if other in moving and other != table))
