"""Which nodes of a lineage drawing share a row, and which share a box."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from dw_core.lineage.graph import CHART
from dw_core.views.receipts import document as doc

MOST_ACROSS, MOST_DOWN = 4, 8

Nodes = Mapping[str, doc.Reached]
Parents = Mapping[str, Sequence[str]]


def arrange_rows(nodes: Nodes, parents: Parents, notable: Collection[str]) -> list[list[str]]:
    """Put each node below all that it reads, and the consumers that nothing reads on the last row.

    `notable` names the origins and the failed tables, whose rows are the last to be merged.
    """
    rows = rows_by_depth(parents, [name for name, node in nodes.items() if node.consumer])
    while len(rows) > MOST_DOWN:
        _merge_two_rows(rows, set(notable))
    return rows


def rows_by_depth(parents: Parents, consumers: Sequence[str]) -> list[list[str]]:
    """`arrange_rows`, with as many rows as that takes."""
    children = defaultdict(list)
    for name in parents:
        for parent in parents[name]:
            children[parent].append(name)
    last_row = [name for name in consumers if not children[name]]
    parents_to_place = {name: len(parents[name]) for name in parents}
    for name in last_row:
        del parents_to_place[name]

    rows = []
    while parents_to_place:
        unplaced = list(parents_to_place)
        ready = [name for name in unplaced if parents_to_place[name] <= 0]
        # Declared lineage can have a cycle. It is broken at whichever node comes first.
        row = ready or unplaced[:1]
        for name in row:
            del parents_to_place[name]
            for child in children[name]:
                if child in parents_to_place:
                    parents_to_place[child] -= 1
        rows.append(row)
    if last_row:
        rows.append(last_row)
    return rows


def group_into_boxes(row: Sequence[str], nodes: Nodes, notable: Collection[str]) -> list[list[str]]:
    """Give each node of a row its own box while there is room, notable ones first, and fold the rest."""
    in_row = set(row)
    # In a merged row, nodes that read one another must not stand side by side.
    chained = any(in_row.intersection(nodes[name].parents) for name in row)
    if len(row) <= MOST_ACROSS and not chained:
        return [[name] for name in row]
    alone = MOST_ACROSS - 1
    if chained:
        alone = min(alone, len(in_row.intersection(notable)))
    ranked = sorted(row, key=lambda name: (name not in notable, nodes[name].kind == CHART))
    groups = [[name] for name in ranked[:alone]]
    if ranked[alone:]:
        groups.append(ranked[alone:])
    return groups


def _merge_two_rows(rows: list[list[str]], notable: set[str]) -> None:
    """Merge the lowest two neighbours that hold the least of note. The first and last rows stay."""
    of_note = [not notable.isdisjoint(row) for row in rows]
    bottom_up = range(len(rows) - 3, 0, -1)
    upper = min(bottom_up, key=lambda index: of_note[index] + of_note[index + 1])
    rows[upper : upper + 2] = [rows[upper] + rows[upper + 1]]
