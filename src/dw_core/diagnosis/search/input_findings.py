"""The finding that a fault begins in a source or a seed, from how that has changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from dw_core.diagnosis.rules.gauges import Effect
from dw_core.diagnosis.rules.input_changes import InputChange, telling_signs
from dw_core.diagnosis.rules.signs import Sign
from dw_core.diagnosis.search.duplicates import find_duplicates
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.errors import logged_and_ignored
from dw_core.incidents.diagnosis import Finding, Kind
from dw_core.lineage.influence import ANY
from dw_core.sql.expressions import count_star, is_blank, is_null, output_column
from dw_core.sql.fragments import from_output
from dw_core.sql.query_node import QueryNode, Untraceable
from dw_core.words import count, listed

_MOST_OTHER_SIGNS = 2


class Located(NamedTuple):
    """A finding, and for one about a source the condition that picks its wrong rows, if there is one."""

    finding: Finding
    wrong_rows: exp.Expr | None = None


def cause_and_effect(cause: Finding, effect: Finding) -> list[Located]:
    """Both, with the second marked as only telling how the first got further."""
    return [Located(cause), Located(replace(effect, effect_of=cause.table))]


def input_finding(inquiry: Inquiry, change: InputChange, unchanged: Sequence[str]) -> Located:
    """`unchanged` are the other inputs that have a say, and are as they were."""
    signs = telling_signs(change, inquiry.question)
    finding, wrong_rows = (
        _by_signs(inquiry, change.table, signs) if signs else _by_elimination(inquiry, change)
    )
    finding = replace(finding, edit=change.edit)
    if unchanged:
        others = f"What the check takes from {listed(unchanged)} is as it was at the last good build."
        finding = replace(finding, evidence=(*finding.evidence, others))
    return Located(finding, wrong_rows)


def _by_signs(inquiry: Inquiry, table: str, signs: Sequence[Sign]) -> Located:
    probe = inquiry.probe
    sign, *others = signs
    if sign.key:  # That search tells more, and enough for a cleanup to be planned.
        with logged_and_ignored(Untraceable):
            for finding in find_duplicates(probe, table, [sign.key], (), inquiry.case.history):
                return Located(finding)

    evidence = [f"Also, {other.clause}." for other in others if other.column != sign.column]
    del evidence[_MOST_OTHER_SIGNS:]
    if sign.column:
        verb = "is made from" if inquiry.influence.carries(table, sign.column) else "depends on"
        evidence.append(f"What failed in {inquiry.table} {verb} {sign.column}.")
    node = probe.query_graph.stored(table)
    wrong_rows = _wrong_rows(node, sign)
    summary = f"The fault begins in {probe.title(table)}: {sign.clause}."
    query = probe.owner_query(_owner_query(node, sign, wrong_rows))
    finding = Finding(sign.kind, table, summary, tuple(evidence), query, sign.column, sign.rows)
    return Located(replace(finding, wrong_values=sign.wrong_values), wrong_rows)


def _by_elimination(inquiry: Inquiry, change: InputChange) -> Located:
    kind: Kind = "source_values"
    how = "It is the only input that can have changed"
    evidence = []
    if change.rows is not None and change.earlier_rows not in (None, change.rows):
        added = change.rows - (change.earlier_rows or 0)
        how = f"It went from {change.earlier_rows:,} to {count(change.rows, 'row')}"
        if inquiry.question.more_rows is not None or added < 0:
            kind = "rows_added" if added > 0 else "rows_lost"
        effect = inquiry.trial_without_new_rows(change)
        if effect is Effect.NONE and inquiry.lacks_growth:
            evidence.append(f"Its {count(added, 'new row')} add next to nothing to {inquiry.result.label}.")
        elif effect is Effect.MENDS:
            evidence.append(f"Without its {count(added, 'new row')}, the check would not fail.")
    elif change.columns:
        how = f"It has other values in {listed(sorted(change.columns))}"
    elif inquiry.question.more_rows is not None:
        kind = "rows_added" if inquiry.question.more_rows else "rows_lost"

    title = inquiry.probe.title(change.table)
    summary = f"The fault begins in {title}. {how}, and nothing else accounts for the failure."
    carried = inquiry.influence.carried.get(change.table, set()) - {ANY}
    column = min(carried) if len(carried) == 1 and kind == "source_values" else None
    return Located(Finding(kind, change.table, summary, tuple(evidence), column=column))


def _wrong_rows(node: QueryNode, sign: Sign) -> exp.Expr | None:
    if sign.column is None:
        return None
    value = output_column(node.find(sign.column) or sign.column)
    if sign.kind == "source_nulls":
        return is_null(value)
    conditions: dict[str | None, exp.Expr] = {
        "zeros": value.eq(0),
        "negatives": value < 0,
        "blanks": is_blank(value),
    }
    return conditions.get(sign.wrong_values)


def _owner_query(node: QueryNode, sign: Sign, wrong_rows: exp.Expr | None) -> exp.Select:
    """The wrong rows where they can be told, or else each of the column's values with its count."""
    if wrong_rows:
        return from_output(node, [wrong_rows]).select(exp.Star())
    row_count = exp.alias_(count_star(), "row_count")
    if sign.column is None:
        return from_output(node).select(row_count)
    value = output_column(node.find(sign.column) or sign.column)
    return from_output(node).select(value, row_count).group_by("1").order_by("1 DESC")
