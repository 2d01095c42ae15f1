"""Telling an incident's readers that its NULLs make Lightdash hide rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from dw_core.checks.results import OWN_CHECKS, Outcome, Result
from dw_core.diagnosis.rules.cases import FailureToExplain
from dw_core.diagnosis.search.probe import OverBudget, Probe
from dw_core.errors import DwError, logged_and_ignored
from dw_core.lightdash.model import Model
from dw_core.lightdash.row_filter import HidingColumn, hiding_columns
from dw_core.lineage.columns import ColumnLineage, ColumnRef
from dw_core.sql.expressions import count_star, count_where, is_null
from dw_core.sql.query_node import Untraceable
from dw_core.warehouse.measure.scope import Scope, scope_of
from dw_core.words import some

MOST_NAMED = 3


def hidden_rows(probe: Probe, models: Mapping[str, str], cases: Sequence[FailureToExplain]) -> list[str]:
    """A sentence on one row filter that the failed NULLs reach, a failed table's if any. Then others."""
    reached: dict[tuple[str, HidingColumn], FailureToExplain] = {}
    for case in cases:
        for table, column in _filters_reached(probe, models, case):
            if table == case.failure.table or (table, column) not in reached:
                reached[table, column] = case
    own_first = sorted(reached.items(), key=lambda pair: pair[0][0] != pair[1].failure.table)
    sentences = [_sentence(probe, *place, case) for place, case in own_first[:1]]
    if others := [f"{table}.{column.name}" for (table, column), _ in own_first[1:]]:
        sentences.append(f"Lightdash also filters on {some(others, MOST_NAMED)}.")
    return sentences


def _filters_reached(
    probe: Probe, models: Mapping[str, str], case: FailureToExplain
) -> Iterator[tuple[str, HidingColumn]]:
    failed = case.failure.table
    with_nulls = {
        (failed, (each.column or "").lower()) for each in case.failure.results if _is_of_nulls(each)
    }
    if not with_nulls:
        return
    for table in (failed, *probe.graph.downstream(failed)):
        if table not in models:
            continue
        with logged_and_ignored(DwError, Untraceable, OverBudget):
            for column in hiding_columns(Model.unpack(models[table]), probe.warehouse.parse_expression):
                sources = [ColumnRef(table, column.name)]
                if table != failed:
                    lineage = ColumnLineage(probe.graph, probe.query_graph, values_only=True)
                    sources = list(lineage.upstream(sources[0]))
                if any((source.table, source.column.lower()) in with_nulls for source in sources):
                    yield table, column


def _is_of_nulls(failed: Result) -> bool:
    if failed.check == "null_rate":
        return failed.high is not None and (failed.value or 0) > failed.high
    return failed.test == "not_null" or (failed.check, failed.name) == ("values", "nulls")


def _sentence(probe: Probe, table: str, column: HidingColumn, case: FailureToExplain) -> str:
    users = "its users, except those whom it exempts" if column.has_exemptions else "all of its users"
    nulls = rows = 0
    with logged_and_ignored(DwError, Untraceable, OverBudget):
        nulls, rows = _counted_by_check(table, column.name, case) or _count(probe, table, column.name, case)
    if not nulls:  # The table may not have been built since, or may fill them in.
        return f"Lightdash's `sql_filter` on {table} would hide any row with no {column.name} from {users}."
    hidden = f"rows with no {column.name} ({nulls:,} of {rows:,})"
    return f"Lightdash's `sql_filter` on {table} hides {hidden} from {users}."


def _counted_by_check(table: str, column: str, case: FailureToExplain) -> tuple[int, int] | None:
    """The NULLs and the rows, if the run that failed has both."""
    values = {each.key.lower(): each.value for each in case.results if each.outcome is not Outcome.ERROR}
    rate, rows = values.get(f"null_rate {column}"), values.get("row_count")
    if table != case.failure.table or rate is None or rows is None:
        return None
    return round(rate * rows), round(rows)


def _count(probe: Probe, table: str, column: str, case: FailureToExplain) -> tuple[int, int]:
    failure = case.failure
    scope = Scope(probe.warehouse, probe.relation(table))
    if table == failure.table and failure.source == OWN_CHECKS:
        scope = scope_of(
            probe.warehouse, scope.relation, case.settings, failure.window, case.history.timezone
        )
    nulls = exp.alias_(count_where(is_null(scope.column(column))), "nulls")
    ((found, rows),) = probe.run(scope.select(nulls, exp.alias_(count_star(), "n")), table)
    return int(found or 0), int(rows)
