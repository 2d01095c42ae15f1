"""The walk upstream that the searches for NULLs and for duplicates share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from dw_core.diagnosis.rules.suspects import MATERIAL_SHARE, Suspect
from dw_core.diagnosis.search.position import Position, is_view_of, upstream_of_table
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import log_handled
from dw_core.sql.query_node import Untraceable

Destinations = Iterator[Position | Suspect]
"""Where the wrong rows of one position go next: to positions further upstream, or to suspects."""


class Tracer(ABC):
    """Divides a table's wrong rows among the nodes upstream, until each is put down to a suspect.

    A subclass says how they pass through each kind of node. It raises Untraceable where it cannot tell.
    """

    def __init__(self, probe: Probe) -> None:
        self.probe = probe

    def suspects(self, first: Iterable[Position | Suspect], excess: float) -> list[Suspect]:
        """Walk upstream from `first`, breadth first. `excess` is how many of the wrong rows are new."""
        by_label: dict[str, Suspect] = {}
        queue = deque(first)
        while queue:
            reached = queue.popleft()
            if isinstance(reached, Position):
                queue.extend(self._advance(reached, excess))
            elif known := by_label.get(reached.label):
                by_label[reached.label] = replace(known, rows=known.rows + reached.rows)
            else:
                by_label[reached.label] = reached
        return list(by_label.values())

    def _advance(self, at: Position, excess: float) -> list[Position | Suspect]:
        """Pass through one node. Rows that are followed no further become a suspect with no explanation."""
        if at.wrong_rows < MATERIAL_SHARE * excess / 2:
            label = f"too few to be the cause, and followed to {at.model}.{at.names[0]}"
            return [Suspect(at.wrong_rows, label)]
        try:
            if at.node.is_stored:
                upstream = upstream_of_table(self.probe, at)
                if upstream and is_view_of(at, upstream):
                    return [upstream]
                return list(self.through_table(at, upstream))
            if at.node.branches:
                return list(self.through_union(at))
            return list(self.through_select(at))
        except Untraceable as reason:
            log_handled()
            self.probe.ruled_out.append(str(reason))
            return [Suspect(at.wrong_rows, f"followed as far as {at.model}")]

    @abstractmethod
    def through_table(self, at: Position, upstream: Position | None) -> Destinations:
        """Where the wrong rows in a stored table come from. `upstream` is what makes the table, if known."""

    @abstractmethod
    def through_union(self, at: Position) -> Destinations:
        """Where the wrong rows of a union come from."""

    @abstractmethod
    def through_select(self, at: Position) -> Destinations:
        """Where the wrong rows of a SELECT come from."""
