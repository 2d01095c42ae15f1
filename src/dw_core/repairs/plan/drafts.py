"""A plan's steps while they are being drawn up, and what the remedies have to go on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Signal, Step
from dw_core.lineage.dbt_project import DbtNode
from dw_core.lineage.graph import Graph
from dw_core.repairs.edits.diffs import write_diff
from dw_core.repairs.edits.duplicate_rows import DuplicateRows
from dw_core.repairs.edits.project_files import ProjectFiles
from dw_core.repairs.edits.text import UnsafeEdit

REVERT = "Revert the commit, or pipe the same diff to `git apply -R`, and rebuild."


class Measures(Protocol):
    """What a plan asks of the warehouse. Each answer is None if it cannot be had."""

    def copies(self, table: str, key: tuple[str, ...]) -> DuplicateRows | None: ...

    def nulls(self, table: str, column: str) -> tuple[int, int] | None:
        """The table's rows, and how many of them have a NULL in the column."""

    def stored(self, table: str, column: str) -> str:
        """The column as the catalogue spells it, or as given."""


@dataclass
class PlanDraft:
    incident: Incident
    graph: Graph
    bench: ProjectFiles
    measures: Measures
    _steps: list[Step] = field(default_factory=list)
    _changes: list[str] = field(default_factory=list)
    _owners: list[str] = field(default_factory=list)
    _signals: list[Signal] = field(default_factory=list)
    _fixed: set[str] = field(default_factory=set)
    _left_out: list[str] = field(default_factory=list)

    def node(self, table: str | None) -> DbtNode | None:
        return self.bench.dbt.nodes.get(table or "")

    def name(self, table: str) -> str:
        node = self.node(table)
        return node.name if node and not node.source_name else table

    def owners(self, table: str) -> tuple[str, ...]:
        return self.graph.nodes[table].owners if table in self.graph.nodes else ()

    def add(self, step: Step) -> None:
        if step not in self._steps:
            self._steps.append(step)

    def fix(self, table: str, what: str, change: Callable[[str], str], *, also: str = "") -> None:
        """An edit that the rebuild must wait for. If it cannot be made, its owner is asked to make it.

        `also` is another model whose change would show that the fault was mended some other way.
        """
        if what in self._changes:  # One join can explain several columns.
            return
        try:
            if not self.bench.edit(self._editable(table), change):
                if table in self._fixed:
                    return
                self.advise(table, f"{what} The file has this change already, so only the rebuild is left.")
                return
        except UnsafeEdit as why:
            self.ask(table, f"{what} The diff cannot do this, as {why}.", also=also)
            return
        self._fixed.add(table)
        self._changed(table, what)
        fault = len({signal.fault for signal in self._signals})
        self._signals += (replace(signal, fault=fault) for signal in self._watch(table, also))

    def suggest(self, table: str, what: str, edit: Callable[[DbtNode], object]) -> bool:
        """An edit that guards against a repeat. `edit` returns something false if it is not needed."""
        if (node := self.node(table)) is None:
            return False
        try:
            if needed := bool(edit(node)):
                self._changed(table, what)
        except UnsafeEdit as why:
            self._left_out.append(f"{what} The diff cannot do this, as {why}.")
            return False
        return needed

    def ask(self, table: str, text: str, *, also: str = "", query: str = "") -> None:
        """A fix for the owner to write. The rebuild waits if there is a file in which to see it arrive."""
        signals = self._watch(table, also)
        self.add(
            Step(
                "fix",
                "advice",
                text,
                self.owners(table),
                blocking=bool(signals),
                signals=signals,
                query=query,
            )
        )

    def advise(self, table: str, text: str, query: str = "") -> None:
        self.add(Step("advice", "advice", text, self.owners(table), query=query))

    def tell_upstream(self, table: str, finding: Finding, request: str) -> None:
        node = self.node(table)
        loader = f" It is loaded by {node.loader}." if node and node.loader else ""
        text = " ".join([f"For whoever loads {table}: {request}{loader}", finding.summary, *finding.evidence])
        self.add(Step("upstream", "upstream", text, self.owners(table), query=finding.query))

    def steps(self, folder: str | None) -> tuple[Step, ...]:
        """What the rebuild waits for comes first. `folder` is the dbt project's place in its repository."""
        steps = list(self._steps)
        if self._changes:
            text = " ".join(dict.fromkeys(self._changes))
            step = Step("diff", "diff", text, tuple(dict.fromkeys(self._owners)), undo=REVERT)
            body, signals = write_diff(self.bench.edits, folder), tuple(self._signals)
            steps.insert(0, replace(step, body=body, blocking=bool(signals), signals=signals))
        if self._left_out:
            steps.append(Step("tests", "advice", " ".join(dict.fromkeys(self._left_out))))
        return numbered(sorted(steps, key=lambda step: not step.blocking))

    def _editable(self, table: str) -> DbtNode:
        if node := self.node(table):
            return node
        raise UnsafeEdit("dbt does not build it")

    def _changed(self, table: str, what: str) -> None:
        self._changes.append(what)
        self._owners += self.owners(table)

    def _watch(self, *tables: str) -> tuple[Signal, ...]:
        nodes = filter(None, map(self.node, dict.fromkeys(tables)))
        paths = (node.path for node in nodes if node.path and node.own and not node.source_name)
        return tuple(Signal("file_changed", p, before) for p in paths if (before := self.bench.checksum(p)))


def numbered(steps: list[Step]) -> tuple[Step, ...]:
    """A second `cleanup` becomes `cleanup-2`."""
    seen: Counter[str] = Counter()
    named = []
    for step in steps:
        stem = step.id.partition("-")[0]
        seen[stem] += 1
        named.append(replace(step, id=stem if seen[stem] == 1 else f"{stem}-{seen[stem]}"))
    return tuple(named)
