"""Finding the one source or seed whose change accounts for a failed check."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from sqlglot import exp

from dw_core.diagnosis.rules.gauges import Effect
from dw_core.diagnosis.rules.input_changes import InputChange, State, likeliest, telling_signs
from dw_core.diagnosis.rules.signs import Sign
from dw_core.diagnosis.search.duplicates import find_duplicates
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.diagnosis.search.newest_load import newest_load_signs
from dw_core.diagnosis.search.wrong_values import Located
from dw_core.errors import DwError, logged_and_ignored
from dw_core.incidents.diagnosis import Finding, Kind
from dw_core.lineage.influence import ANY
from dw_core.sql.expressions import count_star, is_null, output_column
from dw_core.sql.fragments import from_output
from dw_core.sql.query_node import Untraceable
from dw_core.words import count, listed

MOST_INPUTS, MOST_PROFILED, MOST_TRIED = 30, 6, 6


class InputSuspects:
    """The inputs of one failed check."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._probe = inquiry, inquiry.probe
        self._inputs = inquiry.changes.inputs

    @cached_property
    def all(self) -> list[InputChange]:
        """Each input, those with most say first. Those that are too many to measure are unknown."""
        influence = self._inquiry.influence
        tables = dict.fromkeys([*influence.carried, *influence.columns, *self._inquiry.upstream])
        inputs = [table for table in tables if self._inputs.is_input(table)]
        measured = [self._inputs.change(table) for table in inputs[:MOST_INPUTS]]
        return measured + [InputChange(table, State.UNKNOWN) for table in inputs[MOST_INPUTS:]]

    @cached_property
    def changed(self) -> list[InputChange]:
        """Those that have a say, and are not shown to be the same in it."""
        influence = self._inquiry.influence
        return [each for each in self.all if influence.has_say(each.table) and each.may_matter(influence)]

    def unusual(self, above: str | None = None) -> InputChange | None:
        """The one input with a sign that bears on the failure, among all or those upstream of a model."""
        tables = self._probe.graph.upstream(above) if above else [each.table for each in self.all]
        suspects = self._with_signs([each for each in self.all if each.table in tables])
        if not suspects:
            loaded = [each for each in self.changed if each.table in tables][:MOST_PROFILED]
            suspects = self._with_signs([self._with_newest_load(each) for each in loaded])
        if len(suspects) > 1:
            suspects = likeliest(suspects, self._inquiry.question)
        if len(suspects) > 1:
            suspects = [each for each in suspects if self._trial(each) is Effect.MENDS] or suspects
        if len(suspects) > 1:
            for each in suspects:
                self._probe.ruled_out.append(f"One of several causes may be {self._described(each)}.")
            return None
        return suspects[0] if suspects else None

    def only_change(self, above: str | None = None) -> InputChange | None:
        """With no sign anywhere: the one input that can have made a difference, if there is just one."""
        tables = self._probe.graph.upstream(above) if above else [each.table for each in self.all]
        suspects = [each for each in self.changed if each.table in tables]
        if not suspects and not above:
            suspects = [each for each in self.all if each.state is not State.SAME and each.columns is None]
        effects = {each.table: self._trial(each) for each in suspects[:MOST_TRIED]}
        suspects = [each for each in suspects if effects.get(each.table) is not Effect.NONE]
        mending = [each for each in suspects if effects.get(each.table) is Effect.MENDS]
        touched = [each for each in mending if each.state is State.TOUCHED]
        if len(suspects) > 1 and len(touched) == 1:
            return touched[0]
        return suspects[0] if len(suspects) == 1 else None

    def located(self, change: InputChange) -> Located:
        """The finding that the fault begins in this input."""
        signs = telling_signs(change, self._inquiry.question)
        if not signs:
            return Located(self._finding_by_elimination(change))
        sign, *others = signs
        if sign.key and (finding := self._duplicates(change.table, sign.key)):
            return Located(finding)
        summary = f"The fault begins in {self._probe.title(change.table)}: {sign.clause}."
        evidence = [f"Also, {other.clause}." for other in others[:3]]
        if sign.column:
            verb = (
                "is made from" if self._inquiry.influence.carries(change.table, sign.column) else "depends on"
            )
            evidence.append(f"What failed in {self._inquiry.table} {verb} that column.")
        wrong_rows = self._wrong_rows(change.table, sign)
        query = self._query(change.table, sign, wrong_rows)
        finding = Finding(
            sign.kind,
            change.table,
            summary,
            (*evidence, *self._others(change)),
            query,
            sign.column,
            sign.rows,
        )
        return Located(replace(finding, wrong_values=sign.wrong_values), wrong_rows)

    def _with_signs(self, changes: Sequence[InputChange]) -> list[InputChange]:
        suspects = [each for each in changes if telling_signs(each, self._inquiry.question)]
        return [each for each in suspects if self._trial(each) is not Effect.NONE]

    def _with_newest_load(self, change: InputChange) -> InputChange:
        inquiry = self._inquiry
        with logged_and_ignored(Untraceable, DwError):
            signs = newest_load_signs(
                self._probe, change, inquiry.influence, inquiry.case.history, inquiry.case.named(change.table)
            )
            return replace(change, signs=tuple(signs))
        return change

    def _trial(self, change: InputChange) -> Effect:
        """What it does to the failure to leave out the rows that an input has gained."""
        earlier = None if self._probe.warehouse.engine.billed else self._inputs.as_it_was(change)
        return self._inquiry.trial({change.table: earlier}) if earlier else Effect.UNCLEAR

    def _described(self, change: InputChange) -> str:
        return (
            f"in {self._probe.title(change.table)}: {telling_signs(change, self._inquiry.question)[0].clause}"
        )

    def _others(self, change: InputChange) -> list[str]:
        """What the other inputs did."""
        influence = self._inquiry.influence
        others = [each for each in self.all if each.table != change.table and influence.has_say(each.table)]
        same = [each.table for each in others if not each.may_matter(influence)]
        return [f"What it takes from {listed(same)} is as it was at the last good build."] if same else []

    def _finding_by_elimination(self, change: InputChange) -> Finding:
        added = (change.rows or 0) - (change.earlier_rows or 0)
        kind: Kind = "source_values"
        title = self._probe.title(change.table)
        how = "It is the only input that can have changed"
        if change.rows is not None and change.earlier_rows is not None and added:
            how = f"It went from {change.earlier_rows:,} to {count(change.rows, 'row')}"
            if self._inquiry.question.more_rows is not None or added < 0:
                kind = "rows_added" if added > 0 else "rows_lost"
        elif change.columns:
            how = f"It has other values in {listed(sorted(change.columns))}"
        summary = f"The fault begins in {title}. {how}, and nothing else accounts for it."
        evidence = self._others(change)
        if self._trial(change) is Effect.MENDS:
            evidence.insert(0, f"Without its {count(added, 'new row')}, the check's measure is as usual.")
        carried = self._inquiry.influence.carried.get(change.table, set())
        column = next(iter(carried)) if len(carried) == 1 and kind == "source_values" else None
        return Finding(kind, change.table, summary, tuple(evidence), column=column if column != ANY else None)

    def _duplicates(self, table: str, key: str) -> Finding | None:
        """The fuller finding of the search for duplicates, from which a cleanup can be planned."""
        with logged_and_ignored(Untraceable):
            return next(
                iter(find_duplicates(self._probe, table, [key], (), self._inquiry.case.history)), None
            )
        return None

    def _wrong_rows(self, table: str, sign: Sign) -> exp.Expr | None:
        if sign.column is None:
            return None
        value = output_column(self._probe.query_graph.stored(table).find(sign.column) or sign.column)
        if sign.kind == "source_nulls":
            return is_null(value)
        conditions: dict[str | None, exp.Expr] = {
            "zeros": value.eq(0),
            "negatives": value < 0,
            "blanks": exp.Trim(this=exp.cast(value, "text")).eq(exp.Literal.string("")),
        }
        return conditions.get(sign.wrong_values)

    def _query(self, table: str, sign: Sign, wrong_rows: exp.Expr | None) -> str:
        """For the owner: the wrong rows where they can be told, or else the column's values by how common."""
        node = self._probe.query_graph.stored(table)
        rows = from_output(node, [wrong_rows] if wrong_rows else [])
        row_count = exp.alias_(count_star(), "row_count")
        if wrong_rows:
            return self._probe.owner_query(rows.select(exp.Star()))
        if sign.column is None:
            return self._probe.owner_query(rows.select(row_count))
        value = output_column(node.find(sign.column) or sign.column)
        return self._probe.owner_query(rows.select(value, row_count).group_by("1").order_by("1 DESC"))
