"""The lineage around an incident or a table, drawn for a wide screen and for a phone.

Each row shows what matters most, and folds the rest into one box, which leads to a list of the whole row.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from dw_core.incidents.records import ImpactedNode
from dw_core.lineage.graph import CHART, Graph, Node
from dw_core.views.receipts import wording
from dw_core.views.receipts.document import Reached, Receipt
from dw_core.views.receipts.lineage import Box, Drawing, Sheet, lay_out, shorten
from dw_core.views.receipts.lineage_rows import rows_by_depth
from dw_core.words import count

WIDE = Sheet(width=820, box_width=184, box_height=46, gap=20, row=80, most_edges=16)
NARROW = Sheet(width=360, box_width=164, box_height=50, gap=14, row=78, most_edges=8)
MOST_LISTED = 500
"""Of one row."""
_MOST_IN_EXACT_ORDER, _MOST_ROWS = 30, 9
_FAR = 3
"""All that is this many steps away, or more, shares a row."""
_LETTER_WIDTH = 7.3
_ROLES = ("origin", "failed", "held", "clear")
_TITLES = {
    -_FAR - 1: "Where it began",
    -_FAR: "Further upstream",
    -2: "Two steps upstream",
    -1: "One step upstream",
    0: "Where it failed",
    1: "One step downstream",
    2: "Two steps downstream",
    _FAR: "Further downstream",
    _FAR + 1: "Consumers",
}


@dataclass(frozen=True)
class Row:
    """Nodes that are drawn side by side, those that matter most first."""

    title: str
    names: Sequence[str]
    is_far: bool = False
    """Whether they lie at many distances, so that naming a few would mislead."""


@dataclass(frozen=True)
class LineageMap:
    """The nodes `names` of a graph, around those in `centre`, and what is wrong with them."""

    graph: Graph
    names: Sequence[str]
    centre: Collection[str]
    origins: Collection[str]
    failed: Collection[str]
    held: Collection[str]
    held_word: str = "held"

    def role(self, name: str) -> str:
        """origin, failed, held or clear."""
        if name in self.origins:
            return "origin"
        if name in self.failed:
            return "failed"
        return "held" if name in self.held else "clear"

    def state(self, name: str) -> str:
        """Its role in words. Empty if nothing is wrong."""
        if name in self.origins and name in self.failed:
            return "origin · failed"
        role = self.role(name)
        return {"held": self.held_word, "clear": ""}.get(role, role)

    def census(self, names: Sequence[str]) -> str:
        """How many of them have failed or are held, as in `2 failed, 40 held`."""
        failed = sum(name in self.failed for name in names)
        held = sum(name in self.held and name not in self.failed for name in names)
        counts = (failed, "failed"), (held, self.held_word)
        return ", ".join(f"{number:,} {word}" for number, word in counts if number)

    @cached_property
    def rows(self) -> list[Row]:
        """From the origin down. A small graph has each node below all that it reads."""
        rows = self._rows_by_depth() or self._rows_by_distance()
        return [Row(row.title, sorted(row.names, key=self._rank), row.is_far) for row in rows]

    def row_of(self, box: Box, sheet: Sheet) -> int:
        """The index of the row in which a box is drawn."""
        return int(box.y // sheet.row)

    def draw(self, sheet: Sheet) -> Drawing:
        """Boxes and arrows for one width."""
        boxes = []
        for row in self.rows:
            alone = self._shown_alone(row, sheet)
            boxes.append([self._single_box(name, sheet) for name in row.names[:alone]])
            if folded := row.names[alone:]:
                boxes[-1].append(self._folded_box(folded, beside_others=alone > 0))
        return lay_out(boxes, self._parents, sheet)

    def is_folded(self, row: Row, sheet: Sheet) -> bool:
        """Whether some of a row has no box of its own."""
        return self._shown_alone(row, sheet) < len(row.names)

    @cached_property
    def _parents(self) -> dict[str, list[str]]:
        drawn = set(self.names)
        return {name: [each for each in self.graph.parents(name) if each in drawn] for name in self.names}

    def _is_notable(self, name: str) -> bool:
        return name in self.centre or name in self.origins or name in self.failed

    def _rank(self, name: str) -> tuple[bool, int, bool, int, str]:
        readers = len(self.graph.children(name))
        is_chart = self.graph.nodes[name].kind == CHART
        return name not in self.centre, _ROLES.index(self.role(name)), is_chart, -readers, name

    def _rows_by_depth(self) -> list[Row] | None:
        if len(self.names) > _MOST_IN_EXACT_ORDER:
            return None
        nodes = self.graph.nodes
        rows = rows_by_depth(self._parents, [name for name in self.names if nodes[name].consumer])
        if len(rows) > _MOST_ROWS:
            return None
        return [
            Row("Consumers" if all(nodes[name].consumer for name in names) else f"Row {number}", names)
            for number, names in enumerate(rows, 1)
        ]

    def _rows_by_distance(self) -> list[Row]:
        # A table that failed below another is drawn below it.
        below = set(self.graph.downstream(*self.centre)).union(*map(self.graph.children, self.centre))
        levels = dict.fromkeys([name for name in self.centre if name not in below] or self.centre, 0)
        top = list(levels)
        for name in self.graph.downstream(*top):
            nearest = min(levels[parent] for parent in self.graph.parents(name) if parent in levels)
            levels[name] = min(nearest + 1, _FAR)
        for name in self.graph.upstream(*top):
            if name not in levels:
                on_the_way = [levels[each] for each in self.graph.children(name) if levels.get(each, 1) <= 0]
                levels[name] = max(max(on_the_way, default=0) - 1, -_FAR)
        for name in self.origins:
            if levels.get(name, -_FAR) == -_FAR:
                levels[name] = -_FAR - 1

        # What has no level yet reads the origin, and is no relative of the table that failed.
        rows: dict[int, list[str]] = {}
        for name in self.names:
            is_last = self.graph.nodes[name].consumer and not self.graph.children(name)
            level = _FAR + 1 if is_last and name not in self.centre else levels.get(name, _FAR)
            rows.setdefault(level, []).append(name)
        return [Row(_TITLES[level], rows[level], abs(level) == _FAR) for level in sorted(rows)]

    def _shown_alone(self, row: Row, sheet: Sheet) -> int:
        across = (sheet.width + sheet.gap) // (sheet.box_width + sheet.gap)
        fits = len(row.names) <= across
        if not row.is_far:
            return len(row.names) if fits else across - 1
        if fits and not any(parent in row.names for name in row.names for parent in self._parents[name]):
            return len(row.names)
        notable = sum(map(self._is_notable, row.names))
        return len(row.names) if fits and notable >= len(row.names) - 1 else min(notable, across - 1)

    def _single_box(self, name: str, sheet: Sheet) -> Box:
        node = self.graph.nodes[name]
        caption = " · ".join(filter(None, (wording.kind(node.kind)[:16], self.state(name))))
        label = shorten(name, int(sheet.box_width / _LETTER_WIDTH))
        return Box(label, caption, self.role(name), node.consumer, (name,))

    def _folded_box(self, names: Sequence[str], *, beside_others: bool) -> Box:
        consumers = all(self.graph.nodes[name].consumer for name in names)
        noun = "consumer" if consumers else "table"
        label = count(len(names), f"more {noun}" if beside_others else noun)
        return Box(label, self.census(names) or "open the list", "folded", consumers, tuple(names))


def map_of_incident(receipt: Receipt) -> LineageMap:
    """From the origin to the consumers, as the incident recorded them."""
    origins = receipt.cause.origins if receipt.cause else ()
    graph = recorded_graph(receipt.impact, (*origins, *receipt.tables))
    held = {node.id for node in receipt.impact if node.held}
    word = "was held" if receipt.closed_at else "held"
    failed = dict.fromkeys(receipt.tables)
    return LineageMap(
        graph, list(graph.nodes), failed, origins, failed, held, word if receipt.holding else "would hold"
    )


def recorded_graph(
    impact: Iterable[Reached | ImpactedNode], also: Iterable[str] = (), *, with_inputs: bool = False
) -> Graph:
    """What incidents have recorded of the lineage. `with_inputs` adds what those nodes read."""
    graph, parents = Graph(), {}
    for node in impact:
        graph.nodes[node.id] = Node(node.id, node.kind, consumer=node.consumer, owners=node.owners)
        parents[node.id] = node.parents
    inputs = [parent for each in parents.values() for parent in each] if with_inputs else []
    for name in (*also, *inputs):
        if name not in graph.nodes:
            graph.nodes[name] = Node(name)
    for name, its_parents in parents.items():
        for parent in its_parents:
            if parent in graph.nodes:
                graph.link(parent, name)
    return graph
