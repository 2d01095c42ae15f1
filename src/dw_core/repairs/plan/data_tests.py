"""The dbt tests that would have caught a fault. Each is meant to fail now, and to pass once it is mended."""

from __future__ import annotations

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dw_core.checks.results import Outcome, Result
from dw_core.errors import log_handled
from dw_core.incidents.diagnosis import Finding, Join
from dw_core.incidents.records import Failure
from dw_core.lineage.dbt_project import DbtNode
from dw_core.repairs.edits.singular_tests import null_ceiling_test, unique_key_test
from dw_core.repairs.plan.drafts import PlanDraft


def failed_result(draft: PlanDraft, finding: Finding) -> tuple[Failure, Result] | None:
    """The failed check that a finding explains. One that names no check is matched by its column."""
    column = (finding.failed_column or "").lower()
    for failure in draft.incident.failures:
        if failure.table != finding.failed_table:
            continue
        for result in failure.results:
            if finding.failed_check:
                is_explained = result.key == finding.failed_check
            else:
                is_explained = (result.column or "").lower() == column
            if is_explained:
                return failure, result
    return None


def failed_dbt_test(draft: PlanDraft, finding: Finding) -> str | None:
    """The name of the project's own test that noticed the fault. No other test is needed then."""
    failed = failed_result(draft, finding)
    if failed is None:
        return None
    _, result = failed
    return result.name if result.check == "dbt_test" else None


def suggest_null_test(draft: PlanDraft, finding: Finding, *, cured: int | None = None) -> None:
    """Suggest `not_null`, or a ceiling where some NULLs are normal.

    `cured` is how many NULLs the plan's fix removes, if that is known.
    """
    if failed_dbt_test(draft, finding):
        return
    usual_rate = _usual_null_rate(draft, finding)
    table, column = finding.table, finding.column
    counts = _count_nulls(draft, table, column)
    if counts is None or (cured is None and usual_rate):
        # The usual rate is known only where the check failed.
        table, column, cured = finding.failed_table or "", finding.failed_column, None
        counts = _count_nulls(draft, table, column)
    if not column or counts is None:
        return
    rows, nulls = counts
    if not nulls:
        return
    normal_rate = usual_rate
    if cured is not None:
        normal_rate = max(0, nulls - cured) / rows
    if normal_rate is None:
        return
    stored = draft.measures.stored_name(table, column)
    if normal_rate == 0:
        text = f"Add a not_null test on {draft.name(table)}.{column}."
        draft.suggest(table, text, lambda node: draft.files.add_test(node, stored, "not_null"))
        return
    current_rate = nulls / rows
    limit = float(f"{(normal_rate + current_rate) / 2:.2g}")
    if normal_rate < limit < current_rate:
        text = (
            f"Add a test that at most {limit * 100:g}% of {draft.name(table)}.{column} is NULL: "
            f"halfway from the {normal_rate:.1%} that is normal to the {current_rate:.1%} now."
        )
        draft.suggest(table, text, lambda node: _add_ceiling(draft, node, stored, limit))


def suggest_relationship(draft: PlanDraft, finding: Finding, join: Join) -> None:
    """Suggest a `relationships` test to the join's lookup, if the join is on one plain column."""
    # An inner join drops the unmatched rows, so there the test goes on the table that has the keys.
    table, keys = join.keys_from, join.keys
    if join.outer and join.output_keys:
        table, keys = finding.table, join.output_keys
    lookup = draft.node(join.lookup)
    if not table or lookup is None or failed_dbt_test(draft, finding):
        return
    if len(keys) != 1 or len(join.lookup_keys) != 1 or not _compares_bare_columns(draft, join):
        return
    column = draft.measures.stored_name(table, keys[0])
    lookup_column = draft.measures.stored_name(join.lookup, join.lookup_keys[0])
    arguments = {"to": lookup.reference, "field": draft.files.spelt(lookup_column)}
    text = f"Add a relationships test from {draft.name(table)}.{keys[0]} to {draft.name(join.lookup)}."
    draft.suggest(table, text, lambda node: draft.files.add_test(node, column, "relationships", arguments))


def suggest_unique(
    draft: PlanDraft, finding: Finding, table: str, key: tuple[str, ...], *, warn: bool = False
) -> None:
    """Suggest a test that the key is unique. `warn` is for a table whose readers have a guard."""
    if not key or failed_dbt_test(draft, finding):
        return
    stored = [draft.measures.stored_name(table, column) for column in key]
    ending = ", which only warns, since the guard keeps repeats out." if warn else "."
    text = f"Add a unique test on {draft.name(table)} ({', '.join(key)}){ending}"
    draft.suggest(table, text, lambda node: _add_unique(draft, node, stored, warn))


def _add_unique(draft: PlanDraft, node: DbtNode, key: list[str], warn: bool) -> bool:
    if len(key) == 1:
        return draft.files.add_test(node, key[0], "unique", warn=warn)
    # dbt has no test of its own for a key of several columns.
    columns = [draft.files.spelt(column) for column in key]
    sql = unique_key_test(node.reference, columns, warn=warn)
    return draft.files.add_singular_test(f"assert_{node.name}_key_is_unique", sql)


def _add_ceiling(draft: PlanDraft, node: DbtNode, column: str, limit: float) -> bool:
    sql = null_ceiling_test(node.reference, draft.files.spelt(column), limit)
    return draft.files.add_singular_test(f"assert_{node.name}_{column}_is_mostly_filled", sql)


def _count_nulls(draft: PlanDraft, table: str, column: str | None) -> tuple[int, int] | None:
    if not column:
        return None
    return draft.measures.nulls(table, column)


def _usual_null_rate(draft: PlanDraft, finding: Finding) -> float | None:
    """The failed column's highest null rate on a recent healthy day. None if no null rate failed."""
    column = (finding.failed_column or "").lower()
    for failure in draft.incident.failures:
        if failure.table != finding.failed_table:
            continue
        for result in failure.results:
            if result.check == "null_rate" and (result.column or "").lower() == column:
                return max(healthy_values(failure, result), default=result.expected)
    return None


def healthy_values(failure: Failure, result: Result) -> list[float]:
    """The recent values of the result's series that raised no doubt."""
    values = []
    for history in failure.trails:
        if history.label != result.label:
            continue
        for point in history.points:
            if point.outcome in (Outcome.PASS, Outcome.LEARNING):
                values.append(point.value)
    return values


def _compares_bare_columns(draft: PlanDraft, join: Join) -> bool:
    """Whether the join compares columns as dbt's test does, which one on `lower(code)` does not."""
    if not join.condition:
        return True
    try:
        condition = sqlglot.parse_one(join.condition, dialect=draft.files.dbt.adapter)
    except (SqlglotError, ValueError):
        log_handled()
        return False
    for equality in condition.find_all(exp.EQ):
        left, right = equality.left.unnest(), equality.right.unnest()
        is_between_columns = left.find(exp.Column) and right.find(exp.Column)
        if is_between_columns and not (isinstance(left, exp.Column) and isinstance(right, exp.Column)):
            return False
    return True
