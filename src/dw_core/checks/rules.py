"""Every rule, in the order in which results are shown."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from dw_core.checks.freshness import freshness
from dw_core.checks.inputs import CheckInput
from dw_core.checks.levels import null_rates, row_count
from dw_core.checks.metrics import metrics, reconciliations
from dw_core.checks.results import Result
from dw_core.checks.shape import schema, unique
from dw_core.checks.values import breaches

RULES: tuple[Callable[[CheckInput], Iterable[Result]], ...] = (
    row_count,
    schema,
    unique,
    freshness,
    null_rates,
    breaches,
    metrics,
    reconciliations,
)


def judge(facts: CheckInput) -> tuple[Result, ...]:
    return tuple(result for rule in RULES for result in rule(facts))
