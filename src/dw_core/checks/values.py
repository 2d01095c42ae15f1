"""Rules on a column's values: accepted values, ranges and references. They count rows and name no value."""

from __future__ import annotations

import math
from collections.abc import Iterator

from dw_core.checks.inputs import CheckInput, NotMeasured
from dw_core.checks.results import Outcome, Result
from dw_core.checks.series import softened
from dw_core.config.tables import ColumnSettings, split_margin


def breaches(facts: CheckInput) -> Iterator[Result]:
    profile = facts.profile
    for (check, column), count in profile.breaches.items():
        rule = profile.rules[column]
        if isinstance(count, NotMeasured):
            yield Result(check, Outcome.ERROR, column=column, detail=count.message)
        elif not profile.rows:
            yield Result(check, Outcome.SKIPPED, column=column, detail="no rows")
        else:
            amount, share = split_margin(rule.tolerance)
            allowed = math.floor(round(amount + share * profile.rows, 6))
            outcome = Outcome.FAIL if count > allowed else Outcome.PASS
            result = Result(check, outcome, count, column, high=allowed, detail=_counted(check, rule))
            yield softened(result, rule.severity, facts.settings.severity)


def _counted(check: str, rule: ColumnSettings) -> str:
    if check == "references" and rule.references:
        return f"rows with no match in {rule.references.table}.{rule.references.column}"
    if check == "range":
        sides = (
            f"{side} {edge}" for side, edge in (("below", rule.min), ("above", rule.max)) if edge is not None
        )
        return f"rows {' or '.join(sides)}"
    return "rows with a value that is not listed"
