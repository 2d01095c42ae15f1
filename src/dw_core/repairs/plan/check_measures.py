"""What each kind of check measures, in the SQL of a dbt test."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from dw_core.checks.results import Result
from dw_core.config.tables import ColumnSettings, TableSettings
from dw_core.incidents.records import Failure
from dw_core.repairs.edits.singular_tests import ALIAS, Measure
from dw_core.repairs.plan.drafts import PlanDraft

_SHARE = "avg(case when {} then 1.0 else 0.0 end)"
_LOG_SIZE = "ln(abs(nullif({column}, 0)))"
# By the kind of a wrong value: what it is called, its SQL, and the rows that count.
_OF_VALUES = {
    "blanks": ("the share of blank {}", _SHARE.format("trim({column}) = ''"), "{column} is not null"),
    "zeros": ("the share of zero {}", _SHARE.format("{column} = 0"), "{column} is not null"),
    "sign": ("the share of negative {}", _SHARE.format("{column} < 0"), "{column} <> 0"),
    "level": ("the typical size of {}", f"exp(avg({_LOG_SIZE}))", ""),
    "spread": ("the spread of {}", f"exp(stddev_pop({_LOG_SIZE}))", ""),
    "variety": ("the number of different {}", "count(distinct {column})", ""),
}
_PLAIN_TEXT = re.compile(r"'[^'\\{}\r\n]*'")


@dataclass(frozen=True)
class CheckMeasure:
    """The number that a check judged."""

    words: str
    measure: Measure
    is_share: bool = False
    column: str = ""
    generic: str | None = None
    """The test of dbt's own that demands that the number is zero, if there is one."""
    arguments: dict[str, Any] | None = None
    other_tables: tuple[str, ...] = ()
    """What its SQL reads besides the failed table."""


def measure_of(draft: PlanDraft, failure: Failure, result: Result) -> CheckMeasure | None:
    """None for a check that a test cannot repeat, or only by naming a value from a row."""
    settings = draft.measures.settings(failure)
    if result.check in ("row_count", "new_rows") or (result.check, result.name) == ("old_rows", "lost"):
        return CheckMeasure("the number of rows", Measure("count(*)"))
    if result.check == "metric":
        return _of_metric(settings, result)
    if not result.column:
        return None
    column = draft.measures.stored_name(failure.table, result.column)
    spelt = draft.files.spelt(column)
    if result.check == "null_rate" or (result.check, result.name) == ("values", "nulls"):
        measure = Measure(_SHARE.format(f"{spelt} is null"))
        return CheckMeasure(f"the share of NULL {column}", measure, True, column, "not_null")
    if result.check == "values" and result.name in _OF_VALUES:
        words, value, condition = _OF_VALUES[result.name]
        measure = Measure(value.format(column=spelt), condition.format(column=spelt))
        return CheckMeasure(words.format(column), measure, is_share=value.startswith("avg"))
    for name, rule in settings.columns.items():
        if draft.measures.stored_name(failure.table, name) == column:
            return _of_rule(draft, failure.table, result.check, column, rule)
    return None


def _of_metric(settings: TableSettings, result: Result) -> CheckMeasure | None:
    """A whole query names its tables without `ref`, and a segment's label is a value from a row."""
    metric = settings.metrics.get(result.name or "")
    if metric is None or not metric.expr or metric.by:
        return None
    return CheckMeasure(f"the metric {result.name}", Measure(metric.expr, metric.filter or ""))


def _of_rule(
    draft: PlanDraft, table: str, check: str, column: str, rule: ColumnSettings
) -> CheckMeasure | None:
    if check == "accepted_values" and rule.accepted_values:
        return _of_accepted_values(draft, table, column, rule.accepted_values)
    if check == "range":
        return _of_range(draft, table, column, rule)
    if check == "references":
        return _of_reference(draft, column, rule)
    return None


def _of_accepted_values(
    draft: PlanDraft, table: str, column: str, values: tuple[str, ...]
) -> CheckMeasure | None:
    constants = draft.measures.constants(table, column, values)
    if constants is None:
        return None
    measure = Measure("count(*)", f"{draft.files.spelt(column)} not in ({', '.join(constants)})")
    words = f"the number of rows whose {column} is not an accepted value"
    arguments: dict[str, Any] = {"values": list(values)}
    if not any("'" in constant for constant in constants):
        arguments["quote"] = False
    elif not all(_PLAIN_TEXT.fullmatch(constant) for constant in constants):
        # dbt's own test renders each value as Jinja, and escapes none.
        return CheckMeasure(words, measure)
    return CheckMeasure(words, measure, column=column, generic="accepted_values", arguments=arguments)


def _of_range(draft: PlanDraft, table: str, column: str, rule: ColumnSettings) -> CheckMeasure | None:
    breaches = []
    for operator, limit in (("<", rule.min), (">", rule.max)):
        if limit is None:
            continue
        constants = draft.measures.constants(table, column, (limit,))
        if constants is None:
            return None
        breaches.append(f"{draft.files.spelt(column)} {operator} {constants[0]}")
    words = f"the number of rows whose {column} is out of range"
    return CheckMeasure(words, Measure("count(*)", " or ".join(breaches)))


def _of_reference(draft: PlanDraft, column: str, rule: ColumnSettings) -> CheckMeasure | None:
    reference = rule.references
    other = draft.measures.table_named(reference.table) if reference else None
    node = draft.node(other)
    if reference is None or other is None or node is None:
        return None
    key = f"{ALIAS}.{draft.files.spelt(column)}"
    field = draft.files.spelt(draft.measures.stored_name(other, reference.column))
    match = f"dw_other.{field} = {key}"
    if reference.filter:
        match += f" and ({reference.filter})"
    matches = f"select 1 from {{{{ {node.reference} }}}} as dw_other where {match}"
    return CheckMeasure(
        f"the number of rows whose {column} is not in {draft.name(other)}",
        Measure("count(*)", f"{key} is not null and not exists ({matches})"),
        column=column,
        generic=None if reference.filter else "relationships",
        arguments={"to": node.reference, "field": field},
        other_tables=(other,),
    )
