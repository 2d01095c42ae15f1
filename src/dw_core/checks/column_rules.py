"""The rules set on a column: accepted values, ranges and references. They count rows and name no value."""

from __future__ import annotations

import math
from collections.abc import Iterator

from dw_core.checks.inputs import CheckInput, NotMeasured
from dw_core.checks.results import Outcome, Result
from dw_core.checks.series import softened
from dw_core.config.tables import ColumnSettings, split_margin


def column_rules(inputs: CheckInput) -> Iterator[Result]:
    """Judge the number of rows that break each of a column's rules against its `tolerance`."""
    profile = inputs.profile
    for (check, column), count in profile.breaches.items():
        rule = profile.rules[column]
        if isinstance(count, NotMeasured):
            yield Result(check, Outcome.ERROR, column=column, detail=count.message)
        elif not profile.rows:
            yield Result(check, Outcome.SKIPPED, column=column, detail="no rows")
        else:
            allowed = _rows_allowed(rule, profile.rows)
            outcome = Outcome.FAIL if count > allowed else Outcome.PASS
            result = Result(check, outcome, count, column, high=allowed, detail=_describe_rows(check, rule))
            yield softened(result, rule.severity, inputs.settings.severity)


def _rows_allowed(rule: ColumnSettings, rows: int) -> int:
    """How many of a table's rows may break the rule."""
    amount, share = split_margin(rule.tolerance)
    return math.floor(round(amount + share * rows, 6))


def _describe_rows(check: str, rule: ColumnSettings) -> str:
    """Say which rows a check counts, such as `rows below 0 or above 100`."""
    if check == "references" and rule.references:
        return f"rows with no match in {rule.references.table}.{rule.references.column}"
    if check == "range":
        sides = []
        if rule.min is not None:
            sides.append(f"below {rule.min}")
        if rule.max is not None:
            sides.append(f"above {rule.max}")
        return f"rows {' or '.join(sides)}"
    return "rows with a value that is not listed"
