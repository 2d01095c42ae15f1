"""The rows that a check read, as conditions, and a source's rows in that window beside an earlier one.

One short load hardly moves the total of a large source, so its recorded counts cannot show it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import timedelta
from zoneinfo import ZoneInfo

from sqlglot import exp

from dw_core.checks.results import OWN_CHECKS, Window
from dw_core.checks.windows import length_of, shifted
from dw_core.config.periods import average
from dw_core.config.tables import TableSettings
from dw_core.diagnosis.rules.history import CountChange
from dw_core.diagnosis.rules.row_flow import RowSource
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.records import Failure
from dw_core.sql.expressions import Conditions, conjuncts, free_columns, output_column
from dw_core.warehouse.measure.scope import scope_of
from dw_core.words import count

_WEEK = timedelta(weeks=1)
_USUAL_CHANGE = 0.25
"""One window is only a rough guide to another, so they may differ by this share."""


@dataclass(frozen=True)
class WindowScopes:
    """A check's filter and window, as conditions on the failed table."""

    failed: Conditions = ()
    earlier: Conditions = ()
    """The same for the `earlier_window`. Empty if the check has no window."""


def check_scope(
    probe: Probe, failure: Failure, settings: TableSettings, window: Window | None, timezone: str
) -> Conditions:
    """The failed check's filter and this window, as conditions on the output of the table's query node."""
    if failure.source != OWN_CHECKS or not (settings.filter or settings.window):
        return ()
    node = probe.query_graph.stored(failure.table)
    where = scope_of(probe.warehouse, probe.relation(failure.table), settings, window, timezone).where
    if where is None:
        return ()
    wrapper = exp.paren(where)  # Gives the root a parent, so that it can be replaced too.
    for column in list(free_columns(wrapper)):
        if name := node.find(column.name):
            column.replace(output_column(name))
    return conjuncts(wrapper)


def earlier_window(window: Window, zone: ZoneInfo) -> Window:
    """The same hours a week before, or for a longer window the one just before it."""
    shift = max(_WEEK, length_of(window, zone), key=average)
    return Window(shifted(window.start, -1 * shift, zone), shifted(window.end, -1 * shift, zone))


def compare_with_earlier_window(
    probe: Probe, source: RowSource, scopes: WindowScopes
) -> tuple[RowSource, CountChange] | None:
    """The source with only its rows in the failed window, and how those differ from the earlier window's.

    None if the window does not reach the source, or it no longer has the earlier rows.
    """
    if not source.scope or not scopes.earlier:
        return None
    node = probe.query_graph.stored(source.table)
    earlier_rows = probe.row_count(node, _in_earlier_window(source.scope, scopes))
    if not earlier_rows:
        return None
    rows = probe.row_count(node, source.scope)
    difference = rows - earlier_rows
    is_unusual = abs(difference) > _USUAL_CHANGE * earlier_rows
    basis = f"It has {count(earlier_rows, 'row')} in the window a week or more before."
    return replace(source, rows=rows), CountChange(earlier_rows, difference, is_unusual, basis)


def _in_earlier_window(conditions: Conditions, scopes: WindowScopes) -> Conditions:
    """Swap the failed window's bounds for the earlier one's. The two scopes differ only in those literals."""
    earlier_literals = dict(zip(_literals(scopes.failed), _literals(scopes.earlier), strict=True))

    def swap(part: exp.Expr) -> exp.Expr:
        if isinstance(part, exp.Literal):
            return earlier_literals.get(part, part).copy()
        return part

    return tuple(condition.transform(swap) for condition in conditions)


def _literals(conditions: Conditions) -> list[exp.Literal]:
    literals: list[exp.Literal] = []
    for condition in conditions:
        literals.extend(condition.find_all(exp.Literal))
    return literals
