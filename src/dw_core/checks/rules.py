"""Every rule, in the order in which results are shown.

A rule is a function that takes a `CheckInput` and yields `Result`s. To add one, list it in `RULES`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from dw_core.checks.column_rules import column_rules
from dw_core.checks.freshness import freshness
from dw_core.checks.inputs import CheckInput
from dw_core.checks.levels import null_rates, row_count
from dw_core.checks.metrics import metrics
from dw_core.checks.reconciliation import reconciliations
from dw_core.checks.results import Result
from dw_core.checks.shape import schema, unique

RULES: tuple[Callable[[CheckInput], Iterable[Result]], ...] = (
    row_count,
    schema,
    unique,
    freshness,
    null_rates,
    column_rules,
    metrics,
    reconciliations,
)


def judge(inputs: CheckInput) -> tuple[Result, ...]:
    """Apply every rule to one table's measurements."""
    results: list[Result] = []
    for rule in RULES:
        results.extend(rule(inputs))
    return tuple(results)
