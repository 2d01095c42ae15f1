"""The dbt test that repeats a failed check, on the table where it failed.

A test is proposed only if its own query, run now, finds what the check found. It then fails now, and passes
once the check does.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from dw_core.checks.results import Result
from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.records import Failure
from dw_core.lineage.dbt_project import DbtNode
from dw_core.repairs.edits.singular_tests import Measure, Rows, bound_test, measure_query
from dw_core.repairs.plan.check_measures import CheckMeasure, measure_of
from dw_core.repairs.plan.data_tests import failed_result, healthy_values, suggest_unique
from dw_core.repairs.plan.drafts import PlanDraft

MOST_CHECKS_TRIED = 5
_RULE_CHECKS = ("accepted_values", "range", "references")
_LABEL_KINDS = ("new label", "renamed label")
_SAME_WITHIN = 0.25
"""Two measurements count as the same if they differ by less than this share of the fault's size."""


def suggest_check_test(draft: PlanDraft, finding: Finding) -> None:
    """Suggest a test for the first of the finding's failed checks from which one follows."""
    for failure, result in _explained_results(draft, finding):
        node = draft.node(failure.table)
        if node is None:
            continue
        if result.check == "dbt_test":
            name_existing_test(draft, failure.table, result.name or "")
            return
        if result.check == "unique" and result.column and not result.definition:
            suggest_unique(draft, finding, failure.table, tuple(result.column.split(", ")))
            return
        if result.check == "values" and result.name in _LABEL_KINDS:
            text = (
                f"Add an accepted_values test on {node.name}.{result.column}, with the labels that are "
                "right. A plan names no labels."
            )
            draft.advise(failure.table, text)
            return
        checked = measure_of(draft, failure, result)
        if checked and _suggest_bound(draft, node, failure, result, checked):
            return


def name_existing_test(draft: PlanDraft, table: str, test: str) -> None:
    """Say that the project has the test that is needed."""
    draft.advise(table, f"The project's dbt test {test} caught this, so the plan adds no test.")


def _explained_results(draft: PlanDraft, finding: Finding) -> list[tuple[Failure, Result]]:
    """The check that the finding names. An incident's only cause explains the others below it too."""
    named = failed_result(draft, finding)
    explained = [named] if named else []
    findings = draft.incident.diagnosis.findings if draft.incident.diagnosis else ()
    if any(other != finding and not other.effect_of for other in findings):
        return explained
    reached = {finding.table, *draft.graph.downstream(finding.table)}
    for failure in draft.incident.failures:
        if failure.table in reached:
            explained += [(failure, result) for result in failure.results if (failure, result) != named]
    return explained[:MOST_CHECKS_TRIED]


def _suggest_bound(
    draft: PlanDraft, node: DbtNode, failure: Failure, result: Result, checked: CheckMeasure
) -> bool:
    """Suggest a bound on the measure. False if no rows that a test can pick show the fault."""
    if result.check == "null_rate":
        result = replace(result, expected=max(healthy_values(failure, result), default=result.expected))
    for measure, now in _measured(draft, node, failure, checked):
        limit = _limit(result, checked, now)
        if limit is None:
            continue
        is_plain = measure.rows == Rows(node.reference) and limit == 0
        if is_plain and checked.generic and not draft.files.has_test(node, checked.column, checked.generic):
            _suggest_generic(draft, failure.table, checked, checked.generic)
        else:
            _suggest_singular(draft, failure.table, result, checked, measure, limit, is_ceiling=now > limit)
        return True
    return False


def _measured(
    draft: PlanDraft, node: DbtNode, failure: Failure, checked: CheckMeasure
) -> Iterator[tuple[Measure, float]]:
    """The measure and its value now: over all rows, and then over the newest day's."""
    settings = draft.measures.settings(failure)
    choices = [Rows(node.reference, settings.filter)]
    if day_column := draft.measures.day_column(failure):
        choices.append(Rows(node.reference, settings.filter, draft.files.spelt(day_column)))
    for rows in choices:
        measure = replace(checked.measure, rows=rows)
        now = draft.measures.number(measure_query(measure), (failure.table, *checked.other_tables))
        if now is not None:
            yield measure, now


def _limit(result: Result, checked: CheckMeasure, now: float) -> float | None:
    """A bound between the usual value and `now`. None if `now` is not what the check found."""
    if result.check == "old_rows":
        lost = result.value or 0.0
        return _round_between(now / (1 - lost), now) if 0 < lost < 1 else None
    found = result.value
    if found is None:
        return None
    if result.check in _RULE_CHECKS:
        return result.high if now == found else None
    is_high = result.high is not None and found > result.high
    edge = result.high if is_high else result.low
    usual = edge if result.expected is None else result.expected
    if edge is None or usual is None or abs(now - found) > _SAME_WITHIN * abs(found - usual):
        return None
    limit = usual
    if result.expected is not None and not (checked.generic and usual == 0):
        limit = _round_between(usual, now)
    # A test must not be stricter than the check, or it could fail on a build that the check passes.
    is_stricter = limit < edge if is_high else limit > edge
    if is_stricter and not (checked.generic and limit == 0):
        limit = _round_between(edge, now)
    is_breached = now > limit if is_high else now < limit
    return limit if is_breached else None


def _round_between(usual: float, now: float) -> float:
    """The roundest number that is about halfway."""
    halfway = (usual + now) / 2
    for digits in range(2, 16):
        rounded = float(f"{halfway:.{digits}g}")
        if abs(rounded - halfway) <= abs(now - usual) / 10:
            return rounded
    return halfway


def _suggest_generic(draft: PlanDraft, table: str, checked: CheckMeasure, name: str) -> None:
    article = "an" if name == "accepted_values" else "a"
    text = f"Add {article} {name} test on {draft.name(table)}.{checked.column}."
    draft.suggest(
        table, text, lambda node: draft.files.add_test(node, checked.column, name, checked.arguments)
    )


def _suggest_singular(
    draft: PlanDraft,
    table: str,
    result: Result,
    checked: CheckMeasure,
    measure: Measure,
    limit: float,
    *,
    is_ceiling: bool,
) -> None:
    place = draft.name(table)
    if measure.rows.day_column:
        place = f"the newest day of {place}"
    amount = f"{limit * 100:.10g}%" if checked.is_share else f"{limit:,.15g}"
    rule = f"{checked.words} in {place} is at {'most' if is_ceiling else 'least'} {amount}"
    text = f"Add a test that {rule}."
    if result.check not in _RULE_CHECKS and result.expected is not None:
        text = f"Add a test that {rule}: a fixed bound, between what is usual and what it is now."
    subject = "_".join(filter(None, [result.check, result.column, result.name]))
    name = re.sub(r"\W+", "_", f"assert_{draft.name(table)}_{subject}", flags=re.ASCII)
    sql = bound_test(measure, limit, is_ceiling=is_ceiling)
    draft.suggest(table, text, lambda _: draft.files.add_singular_test(name, sql))
