"""Rows that changed segment while the total held."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.segments import NULL_SEGMENT
from dw_core.diagnosis.rules.symptoms import Moved
from dw_core.diagnosis.search.nulls import trace_nulls
from dw_core.diagnosis.search.position import Position, behind, start
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Finding
from dw_core.lineage.columns import ROWS, ColumnLineage, ColumnRef
from dw_core.sql.fragments import inside, is_null, output
from dw_core.sql.query_node import Conditions, Untraceable, own, passage


def find_emptied(probe: Probe, symptom: Moved, keep: Conditions, list_keys: bool) -> list[Finding]:
    """The cause, if the rows went to NULL or to the default in a COALESCE."""
    shift = symptom.shift
    with suppress(Untraceable):
        at: Position | None = start(probe, symptom.table, [symptom.column], keep)
        if at and shift.target != NULL_SEGMENT:
            at = _before_default(probe, at, shift.target)
        if at and shift.target_size:
            _, nulls = probe.counts(output(at.rows, at.keep), at.rows, is_null(own(at.columns[0])))
            excess = nulls * shift.gained / shift.target_size
            found = trace_nulls(probe, at, nulls, excess, list_keys, symptom.column)
            if shift.target == NULL_SEGMENT:
                return found
            default = f"A NULL {symptom.column} is then stored as {shift.target}."
            return [replace(finding, summary=f"{finding.summary} {default}") for finding in found]
    return []


def _before_default(probe: Probe, at: Position, default: str) -> Position | None:
    """The column as it would be if its COALESCE did not end in `default`."""
    while at.rows.stored:
        further = behind(probe, at)
        if further is None:
            return None
        at = further
        for rows, column in passage(further.rows, further.columns[0]):
            at = at.to(rows, [column], (), 0)
    step, formula = at.rows, at.rows.formula(at.columns[0])
    if not isinstance(formula, exp.Coalesce) or not formula.expressions:
        return None
    first, *others, last = (argument.copy() for argument in (formula.this, *formula.expressions))
    if not isinstance(last, exp.Literal) or last.name != default:
        return None
    value = exp.Coalesce(this=first, expressions=others) if others else first
    query = inside(step, step.where).select(exp.alias_(value, at.columns[0], quoted=True))
    bare = probe.steps.derive("without_default", step.owner, query)
    bare.inputs = step.inputs
    return at.to(bare, at.columns, (), 0)


def find_move(probe: Probe, symptom: Moved, past: BuildHistory) -> Finding:
    table, column = symptom.table, symptom.column
    origin, why = _decided_in(probe, ColumnRef(table, column), past)
    rows = probe.steps.stored(table)
    label = own(rows.find(column) or column)
    query = output(rows).select(label, exp.alias_(exp.Count(this=exp.Star()), "row_count")).group_by("1")
    summary = f"Rows of {table} changed {column}, and the total holds: {symptom.shift}.{why}"
    return Finding(
        "segment_moved",
        origin.table,
        summary,
        (),
        probe.text(query),
        origin.column,
        segment=symptom.shift.source,
    )


def _decided_in(probe: Probe, place: ColumnRef, past: BuildHistory) -> tuple[ColumnRef, str]:
    """Where a column gets its values, if only one place can have changed them."""
    lineage = ColumnLineage(probe.steps)
    above = {p: inputs for p, inputs in lineage.upstream(place).items() if p.column != ROWS}
    edited = {p.table: p for p in above if p.table in past.edited}
    seeds = {table for table, node in probe.dbt.nodes.items() if node.resource_type == "seed"}
    sources = {p.table: p for p, inputs in above.items() if not inputs and p.table not in seeds}
    if past.good and not lineage.gaps and len(edited or sources) == 1:
        (found,) = (edited or sources).values()
        if edited:
            return found, f" Of all that it comes from, only {found.table} has been edited."
        if found != place:
            return found, f" It comes from {found}, and no model or seed on the way has changed."
    return place, ""
