"""A plan's steps while they are being drawn up, and what the remedies have to go on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from dw_core.config.tables import TableSettings
from dw_core.errors import log_handled
from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Signal, Step
from dw_core.incidents.records import Failure
from dw_core.lineage.dbt_project import DbtNode
from dw_core.lineage.graph import Graph
from dw_core.repairs.edits.diffs import write_diff
from dw_core.repairs.edits.duplicate_rows import DuplicateRows
from dw_core.repairs.edits.project_files import ProjectFiles
from dw_core.repairs.edits.text import UnsafeEdit

REVERT = "Revert the commit, or pipe the same diff to `git apply -R`, and rebuild."
_ALREADY_DONE = "The file has this change already, so only the rebuild is left."


class Measures(Protocol):
    """What a plan asks of the warehouse. Each answer is None if it cannot be had."""

    def duplicates(self, table: str, key: tuple[str, ...]) -> DuplicateRows | None:
        """The rows that repeat the key. Their `surplus` is zero if none does."""

    def nulls(self, table: str, column: str) -> tuple[int, int] | None:
        """The table's rows, and how many of them have a NULL in the column."""

    def stored_name(self, table: str, column: str) -> str:
        """The column as the catalogue spells it, or as given."""

    def table_named(self, name: str) -> str | None:
        """The id of the table that dw.yml means by a name."""

    def settings(self, failure: Failure) -> TableSettings:
        """The settings by which the failed table was checked."""

    def day_column(self, failure: Failure) -> str | None:
        """The date or timestamp by which the failed table grows."""

    def constants(self, table: str, column: str, values: Sequence[str]) -> list[str] | None:
        """Values from dw.yml as SQL of the column's type."""

    def number(self, query: str, tables: Sequence[str]) -> float | None:
        """The one number that a test's query gives. It may use `ref` or `source` for `tables` alone."""


@dataclass(frozen=True)
class FileFix:
    """A change to one file of the dbt project, and the sentence that tells of it."""

    path: str
    text: str
    change: Callable[[str], str]


@dataclass
class PlanDraft:
    """Collects what the remedies propose. Their edits become one diff, and the rest a step each."""

    incident: Incident
    graph: Graph
    files: ProjectFiles
    measures: Measures
    _steps: list[Step] = field(default_factory=list)
    _diff_sentences: list[str] = field(default_factory=list)
    _diff_owners: list[str] = field(default_factory=list)
    _diff_signals: list[Signal] = field(default_factory=list)
    _fixed_tables: set[str] = field(default_factory=set)
    _failed_suggestions: list[str] = field(default_factory=list)

    def node(self, table: str | None) -> DbtNode | None:
        """The table's dbt node, or None if dbt does not know it."""
        return self.files.dbt.nodes.get(table or "")

    def name(self, table: str) -> str:
        """What a step calls the table: a model or seed by its dbt name, and any other in full."""
        node = self.node(table)
        if node and not node.source_name:
            return node.name
        return table

    def owners(self, table: str) -> tuple[str, ...]:
        if table in self.graph.nodes:
            return self.graph.nodes[table].owners
        return ()

    def add(self, step: Step) -> None:
        """Add a step, unless another finding led to the very same."""
        if step not in self._steps:
            self._steps.append(step)

    def fix(self, table: str, text: str, change: Callable[[str], str], *, also_watch: str = "") -> None:
        """Make an edit that the rebuild must wait for. If it cannot be made, ask its owner to make it.

        `also_watch` is another model whose change would show that the fault was mended some other way.
        """
        if text in self._diff_sentences:  # One join can explain several columns.
            return
        try:
            changed = self.files.edit(self._require_node(table), change)
        except UnsafeEdit as reason:
            log_handled()
            self.ask(table, f"{text} The diff cannot do this, as {reason}.", also_watch=also_watch)
            return
        if not changed:
            if table not in self._fixed_tables:
                self.advise(table, f"{text} {_ALREADY_DONE}")
            return
        self._fixed_tables.add(table)
        self._record_edit(table, text)
        self._wait_for_one_of(self._file_signals(table, also_watch))

    def fix_files(self, table: str, fixes: Sequence[FileFix], ending: str) -> None:
        """Like `fix`, for one fault of `table` that may lie in several files, such as its macros'.

        `ending` is a sentence that follows what the fixes say.
        """
        changed_paths = []
        for fix in fixes:
            if fix.text in self._diff_sentences:  # One macro can break several models.
                continue
            try:
                changed = self.files.edit_file(fix.path, fix.change)
            except UnsafeEdit as reason:
                log_handled()
                self.ask(table, f"{fix.text} The diff cannot do this, as {reason}. {ending}", path=fix.path)
                continue
            if changed:
                self._record_edit(table, fix.text)
                changed_paths.append(fix.path)
            else:
                self.advise(table, f"{fix.text} {_ALREADY_DONE}")
        if changed_paths:
            self._record_edit(table, ending)
            self._wait_for_one_of(self._file_signals(table, "", changed_paths))

    def suggest(self, table: str, text: str, edit: Callable[[DbtNode], bool]) -> bool:
        """Make an edit that guards against a repeat, and say whether it was made.

        The rebuild does not wait for it. `edit` returns False if it is not needed.
        """
        node = self.node(table)
        if node is None:
            return False
        try:
            changed = edit(node)
        except UnsafeEdit as reason:
            log_handled()
            _add_once(self._failed_suggestions, f"{text} The diff cannot do this, as {reason}.")
            return False
        if changed:
            self._record_edit(table, text)
        return changed

    def ask(self, table: str, text: str, *, also_watch: str = "", path: str = "", query: str = "") -> None:
        """Ask the owner to write a fix. The rebuild waits if there is a file in which to see it arrive.

        `path` is a further file in which it may arrive.
        """
        signals = self._file_signals(table, also_watch, [path] if path else [])
        owners = self.owners(table)
        self.add(Step("fix", "advice", text, owners, blocking=bool(signals), signals=signals, query=query))

    def advise(self, table: str, text: str, query: str = "") -> None:
        """Give the owner advice that the rebuild does not wait for."""
        self.add(Step("advice", "advice", text, self.owners(table), query=query))

    def tell_upstream(self, table: str, finding: Finding, action: str) -> None:
        """Tell whoever loads the table what to do, with the finding's evidence."""
        sentences = [f"For whoever loads {table}: {action}"]
        node = self.node(table)
        if node and node.loader:
            sentences.append(f"It is loaded by {node.loader}.")
        text = " ".join([*sentences, finding.summary, *finding.evidence])
        self.add(Step("upstream", "upstream", text, self.owners(table), query=finding.query))

    def steps(self, folder: str | None) -> tuple[Step, ...]:
        """The finished steps, with those that the rebuild waits for first.

        `folder` is the dbt project's place in its repository.
        """
        steps = list(self._steps)
        if self._diff_sentences:
            steps.insert(0, self._diff_step(folder))
        if self._failed_suggestions:
            steps.append(Step("tests", "advice", " ".join(self._failed_suggestions)))
        return numbered(sorted(steps, key=lambda step: not step.blocking))

    def _diff_step(self, folder: str | None) -> Step:
        return Step(
            id="diff",
            kind="diff",
            text=" ".join(self._diff_sentences),
            owners=tuple(self._diff_owners),
            body=write_diff(self.files.edits, folder),
            undo=REVERT,
            blocking=bool(self._diff_signals),
            signals=tuple(self._diff_signals),
        )

    def _require_node(self, table: str) -> DbtNode:
        node = self.node(table)
        if node is None:
            raise UnsafeEdit("dbt does not build it")
        return node

    def _record_edit(self, table: str, text: str) -> None:
        _add_once(self._diff_sentences, text)
        for owner in self.owners(table):
            _add_once(self._diff_owners, owner)

    def _wait_for_one_of(self, signals: Sequence[Signal]) -> None:
        fault = len({signal.fault for signal in self._diff_signals})
        for signal in signals:
            self._diff_signals.append(replace(signal, fault=fault))

    def _file_signals(self, table: str, other_table: str, paths: Sequence[str] = ()) -> tuple[Signal, ...]:
        """A signal for each readable file of the project, among `paths` and those of the two tables."""
        watched = list(paths)
        for node in (self.node(table), self.node(other_table)):
            if node and node.path and node.own and not node.source_name:
                watched.append(node.path)
        signals = []
        for path in dict.fromkeys(watched):
            if before := self.files.checksum(path):
                signals.append(Signal("file_changed", path, before))
        return tuple(signals)


def numbered(steps: list[Step]) -> tuple[Step, ...]:
    """The steps with ids that differ: a second `cleanup` becomes `cleanup-2`."""
    seen: Counter[str] = Counter()
    renamed = []
    for step in steps:
        stem = step.id.partition("-")[0]
        seen[stem] += 1
        step_id = stem
        if seen[stem] > 1:
            step_id += f"-{seen[stem]}"
        renamed.append(replace(step, id=step_id))
    return tuple(renamed)


def seed_delimiter(seed: DbtNode) -> str:
    """The character between the values of the seed's file."""
    return str(seed.config.get("delimiter") or ",")


def _add_once(items: list[str], item: str) -> None:
    if item not in items:
        items.append(item)
