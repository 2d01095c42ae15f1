"""Lays out the lineage from origin to consumers, top to bottom, on the width of a page.

However large the graph, the drawing keeps its type size: what does not fit is folded into counted boxes.
A list beside it has every node.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from dw_core.views.receipts import document as doc
from dw_core.views.receipts import wording
from dw_core.words import count

MOST_ACROSS, MOST_DOWN, MOST_EDGES = 4, 8, 20
WIDTH, BOX_WIDTH, BOX_HEIGHT = 820, 184, 40
_GAP, _ROW = 20, 76
_LONGEST_NAME = 25


@dataclass(frozen=True, eq=False)
class Box:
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
    height: int
    boxes: tuple[Box, ...]
    edges: tuple[str, ...]
    """SVG paths."""


def draw(receipt: doc.Receipt) -> Drawing:
    origins = receipt.cause.origins if receipt.cause else ()
    nodes = {node.id: node for node in receipt.impact}
    for name in (*origins, *receipt.tables):
        if name not in nodes:
            nodes[name] = doc.Reached(
                id=name, kind="table", consumer=False, held=False, owners=(), parents=(), url=None, note=None
            )
    parents = {name: [p for p in node.parents if p in nodes and p != name] for name, node in nodes.items()}
    key = {*origins, *receipt.tables}

    boxes: list[Box] = []
    rows: list[list[Box]] = []
    place: dict[str, Box] = {}
    for level in _levels(nodes, parents, key):
        groups = _fold(level, nodes, key)
        groups.sort(key=lambda group: (len(group) > 1, _below(group, parents, place)))
        left = (WIDTH - len(groups) * (BOX_WIDTH + _GAP) + _GAP) / 2
        row = [
            _box(
                left + n * (BOX_WIDTH + _GAP),
                2 + len(rows) * _ROW,
                [nodes[m] for m in group],
                origins,
                receipt,
            )
            for n, group in enumerate(groups)
        ]
        place |= {member: box for box in row for member in box.members}
        rows.append(row)
        boxes += row
    links = ((place[parent], place[name]) for name in nodes for parent in parents[name])
    pairs = list(dict.fromkeys((start, end) for start, end in links if start.y < end.y))
    if len(pairs) > MOST_EDGES:
        pairs = _without_shortcuts(pairs)
    edges = tuple(_edge(start, end, rows) for start, end in pairs)
    return Drawing((len(rows) - 1) * _ROW + BOX_HEIGHT + 4, tuple(boxes), edges)


def _without_shortcuts(pairs: Sequence[tuple[Box, Box]]) -> list[tuple[Box, Box]]:
    """Drop each edge that a longer path implies. Every box still reaches all that it did."""
    reach: dict[Box, set[Box]] = defaultdict(set)
    kept = []
    for start, end in sorted(pairs, key=lambda pair: (-pair[0].y, pair[1].y)):
        if end not in reach[start]:
            kept.append((start, end))
            reach[start] |= {end, *reach[end]}
    return kept


def _levels(
    nodes: Mapping[str, doc.Reached], parents: Mapping[str, Sequence[str]], key: Collection[str]
) -> list[list[str]]:
    """Each node below all that it reads, and the consumers that nothing reads on the last row."""
    children = defaultdict(list)
    for name in nodes:
        for parent in parents[name]:
            children[parent].append(name)
    final = [name for name, node in nodes.items() if node.consumer and not children[name]]
    waiting = {name: len(parents[name]) for name in nodes.keys() - final}
    levels = []
    while waiting:
        # Declared lineage can have a cycle. It is broken at whichever node comes first.
        listed = [name for name in nodes if name in waiting]
        levels.append([name for name in listed if waiting[name] <= 0] or listed[:1])
        for name in levels[-1]:
            del waiting[name]
        for child in (child for name in levels[-1] for child in children[name] if child in waiting):
            waiting[child] -= 1
    if final:
        levels.append(final)
    while len(levels) > MOST_DOWN:
        # Merge the lowest two rows that hold nothing of note, leaving the last for the consumers.
        noted = [any(name in key for name in level) for level in levels]
        n = min(range(len(levels) - 3, 0, -1), key=lambda n: noted[n] + noted[n + 1])
        levels[n : n + 2] = [levels[n] + levels[n + 1]]
    return levels


def _fold(level: Sequence[str], nodes: Mapping[str, doc.Reached], key: Collection[str]) -> list[list[str]]:
    """The row's boxes. In a merged row, nodes that read one another must not stand side by side."""
    inside = set(level)
    chained = any(parent in inside for name in level for parent in nodes[name].parents)
    if len(level) <= MOST_ACROSS and not chained:
        return [[name] for name in level]
    ranked = sorted(level, key=lambda name: name not in key)
    shown = min(MOST_ACROSS - 1, sum(name in key for name in level)) if chained else MOST_ACROSS - 1
    return [group for group in (*([name] for name in ranked[:shown]), ranked[shown:]) if group]


def _below(group: Sequence[str], parents: Mapping[str, Sequence[str]], place: Mapping[str, Box]) -> float:
    above = [place[parent].x for name in group for parent in parents[name] if parent in place]
    return sum(above) / len(above) if above else math.inf


def _box(
    x: float, y: float, group: Sequence[doc.Reached], origins: Collection[str], receipt: doc.Receipt
) -> Box:
    members, consumer = tuple(node.id for node in group), all(node.consumer for node in group)
    if len(group) > 1:
        failed = sum(name in receipt.tables for name in members)
        name = count(len(group), "more consumer" if consumer else "more table")
        return Box(x, y, name, f"{failed} failed" if failed else "see the list", "folded", consumer, members)
    (node,) = group
    facts = {
        "origin": node.id in origins,
        "failed": node.id in receipt.tables,
        "held": node.held and receipt.holding,
    }
    roles = [role for role, true in facts.items() if true]
    words = [role for role in roles if role != "held"] or [
        "was held" if receipt.closed_at else r for r in roles
    ]
    caption = " · ".join((wording.kind(node.kind)[:16], *words))
    return Box(x, y, _shorten(node.id), caption, roles[0] if roles else "clear", consumer, members)


def _shorten(name: str) -> str:
    """The schema goes first, then the middle: names tend to differ at their ends."""
    if len(name) > _LONGEST_NAME:
        name = name.rpartition(".")[2] or name
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def _edge(start: Box, end: Box, rows: Sequence[Sequence[Box]]) -> str:
    """An edge that skips rows passes between their boxes, never behind one."""
    x, y, goal = start.x + BOX_WIDTH / 2, start.y + BOX_HEIGHT, end.x + BOX_WIDTH / 2
    path = f"M{x:g} {y:g}"
    for row in (row for row in rows if start.y < row[0].y < end.y):
        gaps = [box.x - _GAP / 2 for box in row] + [row[-1].x + BOX_WIDTH + _GAP / 2]
        gap = min((abs(gap - x) + abs(gap - goal), gap) for gap in gaps)[1]
        path += _curve(x, y, gap, row[0].y) + f"v{BOX_HEIGHT}"
        x, y = gap, row[0].y + BOX_HEIGHT
    return path + _curve(x, y, goal, end.y - 6) + "v6m-3 -5l3 5l3 -5"


def _curve(x: float, y: float, to_x: float, to_y: float) -> str:
    middle = (y + to_y) / 2
    return f"C{x:g} {middle:g} {to_x:g} {middle:g} {to_x:g} {to_y:g}"
