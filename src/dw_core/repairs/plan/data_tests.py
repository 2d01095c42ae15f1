"""The dbt tests that would have caught a fault. Each is meant to fail now, and to pass once it is mended."""

from __future__ import annotations

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dw_core.checks.results import Outcome
from dw_core.incidents.diagnosis import Finding, Join
from dw_core.lineage.dbt_project import DbtNode
from dw_core.repairs.plan.drafts import PlanDraft


def suggest_null_test(draft: PlanDraft, finding: Finding, *, cured: int | None = None) -> None:
    """`not_null`, or a ceiling where some NULLs are normal. `cured` is how many the plan's fix removes."""
    usual = _usual_null_rate(draft, finding)
    table, column = finding.table, finding.column
    counts = draft.measures.nulls(table, column) if column else None
    if counts is None or (cured is None and usual):
        # The usual rate is known only where the check failed.
        table, column, cured = finding.failed_table or "", finding.failed_column, None
        counts = draft.measures.nulls(table, column) if column else None
    if not (column and counts and counts[1]) or (cured is None and usual is None):
        return
    rows, nulls = counts
    left = (usual or 0) if cured is None else max(0, nulls - cured) / rows
    stored, name = draft.measures.stored(table, column), draft.name(table)
    if not left:
        what = f"Add a not_null test on {name}.{column}."
        draft.suggest(table, what, lambda node: draft.bench.add_test(node, stored, "not_null"))
    elif left < (limit := float(f"{(left + nulls / rows) / 2:.2g}")) < nulls / rows:
        what = (
            f"Add a test that at most {limit * 100:g}% of {name}.{column} is NULL: "
            f"halfway from the {left:.1%} that is normal to the {nulls / rows:.1%} now."
        )
        draft.suggest(table, what, lambda node: _add_ceiling(draft, node, stored, limit))


def suggest_relationship(draft: PlanDraft, finding: Finding, join: Join) -> None:
    """An inner join drops the unmatched rows, so there the test goes on the table that has the keys."""
    table, keys = (
        (finding.table, join.output_keys) if join.outer and join.output_keys else (join.keys_from, join.keys)
    )
    lookup = draft.node(join.lookup)
    if not (table and lookup and len(keys) == len(join.lookup_keys) == 1 and _compares_plainly(draft, join)):
        return
    column = draft.measures.stored(table, keys[0])
    field = draft.bench.spelt(draft.measures.stored(join.lookup, join.lookup_keys[0]))
    what = f"Add a relationships test from {draft.name(table)}.{keys[0]} to {draft.name(join.lookup)}."
    draft.suggest(
        table,
        what,
        lambda node: draft.bench.add_test(node, column, "relationships", to=lookup.reference, field=field),
    )


def suggest_unique(draft: PlanDraft, table: str, key: tuple[str, ...], *, warn: bool = False) -> None:
    stored = [draft.measures.stored(table, column) for column in key]
    what = f"Add a unique test on {draft.name(table)} ({', '.join(key)})"
    what += ", which only warns, since the guard keeps repeats out." if warn else "."

    def add(node: DbtNode) -> object:
        if len(stored) == 1:
            return draft.bench.add_test(
                node, stored[0], "unique", **({"config": {"severity": "warn"}} if warn else {})
            )
        # dbt has no test of its own for a key of several columns.
        columns = [draft.bench.spelt(column) for column in stored]
        lines = [
            *["{{ config(severity='warn') }}", ""] * warn,
            f"select {', '.join(columns)}, count(*) as copies",
            f"from {{{{ {node.reference} }}}}",
            f"where {' and '.join(f'{column} is not null' for column in columns)}",
            f"group by {', '.join(columns)}",
            "having count(*) > 1",
        ]
        return draft.bench.add_singular_test(f"assert_{node.name}_key_is_unique", "\n".join([*lines, ""]))

    if stored:
        draft.suggest(table, what, add)


def _add_ceiling(draft: PlanDraft, node: DbtNode, column: str, limit: float) -> str | None:
    lines = [
        f"-- Some NULLs are normal in this column, so this fails only above {limit * 100:g}%.",
        "select all_rows, null_rows",
        "from (",
        f"    select count(*) as all_rows, count(*) - count({draft.bench.spelt(column)}) as null_rows",
        f"    from {{{{ {node.reference} }}}}",
        ") as counted",
        f"where null_rows > {limit:g} * all_rows",
    ]
    return draft.bench.add_singular_test(
        f"assert_{node.name}_{column}_is_mostly_filled", "\n".join([*lines, ""])
    )


def _usual_null_rate(draft: PlanDraft, finding: Finding) -> float | None:
    """The highest on a recent healthy day."""
    for failure in draft.incident.failures:
        for result in failure.results:
            here = failure.table == finding.failed_table and result.check == "null_rate"
            if here and (result.column or "").lower() == (finding.failed_column or "").lower():
                points = (p for trail in failure.trails if trail.label == result.label for p in trail.points)
                healthy = (p.value for p in points if p.outcome in (Outcome.PASS, Outcome.LEARNING))
                return max(healthy, default=result.expected)
    return None


def _compares_plainly(draft: PlanDraft, join: Join) -> bool:
    """dbt's test compares the bare columns, which a join on `lower(code)` does not."""
    if not join.condition:
        return True
    try:
        condition = sqlglot.parse_one(join.condition, dialect=draft.bench.dbt.adapter)
    except (SqlglotError, ValueError):
        return False
    across = (
        eq for eq in condition.find_all(exp.EQ) if eq.left.find(exp.Column) and eq.right.find(exp.Column)
    )
    return all(isinstance(side.unnest(), exp.Column) for eq in across for side in (eq.left, eq.right))
