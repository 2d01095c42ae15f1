"""Lays out the lineage from origin to consumers, top to bottom, on the width of a page.

However large the graph, the drawing keeps its type size: what does not fit is folded into counted boxes.
A list beside it has every node.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dw_core.views.receipts import document as doc
from dw_core.views.receipts import wording
from dw_core.views.receipts.lineage_rows import Nodes, Parents, arrange_rows, group_into_boxes
from dw_core.words import count

MOST_EDGES = 20
WIDTH, BOX_WIDTH, BOX_HEIGHT = 820, 184, 40
_GAP, _ROW = 20, 76
_LONGEST_NAME = 25
_ARROWHEAD = "v6m-3 -5l3 5l3 -5"


@dataclass(frozen=True, eq=False)
class Box:
    """One node, or several that were folded together, and where it is drawn."""

    x: float
    y: float
    name: str
    caption: str
    role: str
    """origin, failed, held, clear or folded."""
    consumer: bool
    members: tuple[str, ...]


@dataclass(frozen=True)
class Drawing:
    """What the template needs to write the SVG."""

    height: int
    boxes: tuple[Box, ...]
    edges: tuple[str, ...]
    """SVG paths."""


def draw(receipt: doc.Receipt) -> Drawing:
    """Place a box for all that the fault reaches, and an arrow from each to its readers."""
    notable = (*_origins(receipt), *receipt.tables)
    nodes = _nodes(receipt, notable)
    parents = {name: _parents_among(nodes, node) for name, node in nodes.items()}

    rows: list[list[Box]] = []
    boxes: list[Box] = []
    box_of: dict[str, Box] = {}
    for names in arrange_rows(nodes, parents, notable):
        groups = group_into_boxes(names, nodes, notable)
        # Each box goes under its parents, so that few arrows cross. The folded one goes last.
        groups.sort(key=lambda group: (len(group) > 1, _mean_x_of_parents(group, parents, box_of)))
        row = _centred_row(receipt, nodes, groups, y=2 + len(rows) * _ROW)
        for box in row:
            for member in box.members:
                box_of[member] = box
        rows.append(row)
        boxes += row

    links = _downward_links(parents, box_of)
    if len(links) > MOST_EDGES:
        links = _without_shortcuts(links)
    edges = tuple(_edge(start, end, rows) for start, end in links)
    return Drawing((len(rows) - 1) * _ROW + BOX_HEIGHT + 4, tuple(boxes), edges)


def _origins(receipt: doc.Receipt) -> tuple[str, ...]:
    return receipt.cause.origins if receipt.cause else ()


def _nodes(receipt: doc.Receipt, notable: Sequence[str]) -> Nodes:
    """The impact by id, and any origin or failed table that lies outside it."""
    nodes = {node.id: node for node in receipt.impact}
    for name in notable:
        if name not in nodes:
            nodes[name] = doc.Reached(
                id=name, kind="table", consumer=False, held=False, owners=(), parents=(), url=None, note=None
            )
    return nodes


def _parents_among(nodes: Nodes, node: doc.Reached) -> list[str]:
    return [parent for parent in node.parents if parent in nodes and parent != node.id]


def _mean_x_of_parents(group: Sequence[str], parents: Parents, box_of: Mapping[str, Box]) -> float:
    """Infinite if no parent has been placed, which sorts the group to the right."""
    positions = []
    for name in group:
        positions += [box_of[parent].x for parent in parents[name] if parent in box_of]
    if not positions:
        return math.inf
    return sum(positions) / len(positions)


def _centred_row(receipt: doc.Receipt, nodes: Nodes, groups: Sequence[Sequence[str]], y: float) -> list[Box]:
    left = (WIDTH - len(groups) * (BOX_WIDTH + _GAP) + _GAP) / 2
    row = []
    for index, group in enumerate(groups):
        x = left + index * (BOX_WIDTH + _GAP)
        if len(group) == 1:
            row.append(_single_box(receipt, nodes[group[0]], x, y))
        else:
            row.append(_folded_box(receipt, nodes, group, x, y))
    return row


def _single_box(receipt: doc.Receipt, node: doc.Reached, x: float, y: float) -> Box:
    roles = []
    if node.id in _origins(receipt):
        roles.append("origin")
    if node.id in receipt.tables:
        roles.append("failed")
    if roles:
        role, words = roles[0], roles
    elif node.held and receipt.holding:
        role, words = "held", ["was held" if receipt.closed_at else "held"]
    else:
        role, words = "clear", []
    caption = " · ".join((wording.kind(node.kind)[:16], *words))
    return Box(x, y, _shorten(node.id), caption, role, node.consumer, (node.id,))


def _folded_box(receipt: doc.Receipt, nodes: Nodes, members: Sequence[str], x: float, y: float) -> Box:
    all_consumers = all(nodes[name].consumer for name in members)
    noun = "more consumer" if all_consumers else "more table"
    failed = len(set(members).intersection(receipt.tables))
    caption = f"{failed} failed" if failed else "see the list"
    return Box(x, y, count(len(members), noun), caption, "folded", all_consumers, tuple(members))


def _shorten(name: str) -> str:
    """Fit a name in its box. The schema goes first, then the middle: names tend to differ at their ends."""
    if len(name) > _LONGEST_NAME:
        name = name.rpartition(".")[2] or name
    if len(name) <= _LONGEST_NAME:
        return name
    half = _LONGEST_NAME // 2
    return f"{name[:half]}…{name[-half:]}"


def _downward_links(parents: Parents, box_of: Mapping[str, Box]) -> list[tuple[Box, Box]]:
    """Each pair of boxes, once, of which the lower reads the upper."""
    links = []
    for name, own_parents in parents.items():
        for parent in own_parents:
            start, end = box_of[parent], box_of[name]
            if start.y < end.y and (start, end) not in links:
                links.append((start, end))
    return links


def _without_shortcuts(links: Sequence[tuple[Box, Box]]) -> list[tuple[Box, Box]]:
    """Drop each link that a longer path implies. Every box still reaches all that it did."""
    reachable: dict[Box, set[Box]] = defaultdict(set)
    needed = []
    for start, end in sorted(links, key=lambda link: (-link[0].y, link[1].y)):
        if end not in reachable[start]:
            needed.append((start, end))
            reachable[start] |= {end, *reachable[end]}
    return needed


def _edge(start: Box, end: Box, rows: Sequence[Sequence[Box]]) -> str:
    """The SVG path of an arrow. One that skips rows passes between their boxes, never behind one."""
    x, y = start.x + BOX_WIDTH / 2, start.y + BOX_HEIGHT
    end_x = end.x + BOX_WIDTH / 2
    path = f"M{x:g} {y:g}"
    for row in rows:
        top = row[0].y
        if start.y < top < end.y:
            gap = _nearest_gap(row, x, end_x)
            path += _curve(x, y, gap, top) + f"v{BOX_HEIGHT}"
            x, y = gap, top + BOX_HEIGHT
    return path + _curve(x, y, end_x, end.y - 6) + _ARROWHEAD


def _nearest_gap(row: Sequence[Box], from_x: float, to_x: float) -> float:
    """The place beside a row's boxes that makes the shortest detour. Of equals, the leftmost."""
    gaps = [box.x - _GAP / 2 for box in row]
    gaps.append(row[-1].x + BOX_WIDTH + _GAP / 2)
    return min(gaps, key=lambda gap: abs(gap - from_x) + abs(gap - to_x))


def _curve(x: float, y: float, to_x: float, to_y: float) -> str:
    middle = (y + to_y) / 2
    return f"C{x:g} {middle:g} {to_x:g} {middle:g} {to_x:g} {to_y:g}"
