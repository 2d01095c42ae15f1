"""Measuring how each source and seed differs from what it was at the last good build."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from sqlglot import exp

from dw_core.checks.contents import Contents
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.input_changes import InputChange, State
from dw_core.diagnosis.rules.signs import FEWEST_STEPS, content_signs, volume_sign
from dw_core.diagnosis.search.edits import EditFinder
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import log_handled
from dw_core.sql.query_node import Untraceable
from dw_core.warehouse.measure.contents import ContentsReader, row_number_by
from dw_core.warehouse.measure.scope import Scope, stored_column

_FOR_THE_FINDING = 0.1
"""The share of the budget that is left however many inputs there are."""


class Inputs:
    """The tables that dbt does not compute. Each is measured once, on first use."""

    def __init__(self, probe: Probe, history: BuildHistory, edits: EditFinder) -> None:
        self._probe, self._history, self._edits = probe, history, edits
        self._changes: dict[str, InputChange] = {}

    def is_input(self, table: str) -> bool:
        """Whether it is a source, a seed, or any other table that nothing is known to make."""
        node = self._probe.graph.nodes.get(table)
        if node is None:
            return True
        return node.kind not in ("model", "snapshot", "ephemeral") and not self._probe.graph.parents(table)

    def change(self, table: str) -> InputChange:
        """How a table has changed. Its state is unknown if it has no records, or cannot be read."""
        if table not in self._changes:
            try:
                with self._probe.holding_back(_FOR_THE_FINDING):
                    change = self._measure(table)
            except Untraceable:
                log_handled()
                change = InputChange(table, State.UNKNOWN)
            self._changes[table] = self._with_seed_edit(change)
        return self._changes[table]

    def as_it_was(self, change: InputChange) -> exp.Query | None:
        """A query for a table's rows at the last good build, if it has only gained rows since."""
        if change.order is None or change.earlier_rows is None:
            return None
        relation = self._probe.relation(change.table)
        columns = [stored_column(column.name) for column in relation.columns]
        place = exp.alias_(row_number_by(change.order), "dw_place")
        numbered = Scope(self._probe.warehouse, relation).select(*columns, place).subquery("dw_rows")
        return exp.select(*columns).from_(numbered).where(exp.column("dw_place") <= change.earlier_rows)

    def _measure(self, table: str) -> InputChange:
        past = self._history.contents(table)
        source_log = self._history.logs.get(table)
        counts = source_log.counts if source_log else ()
        now = self._contents_now(table, past[-1]) if past else None
        if now:
            self._probe.table_sizes[table] = now.rows
            change, earlier_rows = self._compare(table, now, len(counts)), past[-1].rows
        elif counts:
            earlier_rows = counts[-1][1]
            rows = self._probe.row_count(self._probe.query_graph.stored(table))
            change = InputChange(table, State.UNKNOWN if rows == earlier_rows else State.LOADED, rows=rows)
        else:
            return InputChange(table, State.UNKNOWN)

        signs = list(change.signs)
        if sign := volume_sign(counts, earlier_rows, change.rows or 0, self._history.at):
            repeats = sum(each.kind == "source_duplicates" for each in signs)
            signs.insert(repeats, sign)
        return replace(change, signs=tuple(signs), earlier_rows=earlier_rows)

    def _contents_now(self, table: str, before: Contents) -> Contents | None:
        probe = self._probe
        run = partial(probe.run, about=table)
        return ContentsReader(probe.warehouse, probe.relation(table), self._history.checksum_key, run).read(
            before
        )

    def _compare(self, table: str, now: Contents, times_counted: int) -> InputChange:
        past = self._history.contents(table)
        if now.checksum == past[-1].checksum and now.rows == past[-1].rows:
            return InputChange(table, State.SAME, rows=now.rows)
        keys = [key[0].strip('"').lower() for key in self._history.keys(table) if len(key) == 1]
        signs = tuple(content_signs(past, now, keys))
        is_seed = self._probe.graph.nodes[table].kind == "seed"
        seldom_changes = len(past) <= 2 and (
            times_counted >= FEWEST_STEPS * len(past) or (is_seed and len(past) == 1)
        )
        change = InputChange(table, State.TOUCHED if seldom_changes else State.LOADED, signs, now.rows)
        if now.rewritten and now.rows == past[-1].rows:
            unmeasured = {column.name for column in self._probe.relation(table).columns} - {*past[-1].columns}
            return replace(change, columns=frozenset(now.rewritten) | unmeasured)
        return replace(change, order=now.order if now.rewritten == () else None)

    def _with_seed_edit(self, change: InputChange) -> InputChange:
        """A seed's checksum tells whether it has changed, where its contents were not recorded."""
        node = self._probe.graph.nodes.get(change.table)
        if node is None or node.kind != "seed" or self._history.good is None or change.state is State.SAME:
            return change
        edit = self._edits.seed_edit(change.table)
        if change.state is State.UNKNOWN and node.unique_id in self._history.good.versions:
            return replace(change, state=State.TOUCHED if edit else State.SAME, edit=edit)
        return replace(change, edit=edit)
