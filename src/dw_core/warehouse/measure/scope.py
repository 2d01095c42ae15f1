"""Which rows of a table are checked. Every query on the table starts here, so none can miss the filter."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from zoneinfo import ZoneInfo

from sqlglot import exp

from dw_core.checks.results import Window
from dw_core.config.tables import TableSettings, TimeWindow
from dw_core.errors import QueryError
from dw_core.warehouse.base import Family, Relation, Warehouse


@dataclass(frozen=True)
class Scope:
    """The rows of one relation that a check reads."""

    warehouse: Warehouse
    relation: Relation
    where: exp.Expr | None = None
    window: Window | None = None

    def select(self, *values: exp.Expr) -> exp.Select:
        """A query for `values` over those rows."""
        query = exp.Select(expressions=list(values)).from_(self.relation.table(), copy=False)
        return query.where(self.where.copy(), copy=False) if self.where else query

    def column(self, name: str) -> exp.Column:
        """The column that a user means by `name`."""
        return stored_column(self.relation.column(name).name)

    def narrowed(self, condition: str | None) -> Scope:
        """The rows that also meet a user's `condition`."""
        if not condition:
            return self
        where = exp.and_(self.where, exp.paren(self.warehouse.parse_expression(condition)))
        return Scope(self.warehouse, self.relation, where, self.window)


def stored_column(name: str) -> exp.Column:
    """A column by the catalogue's own spelling."""
    return exp.Column(this=exp.Identifier(this=name, quoted=True))


def scope_of(
    warehouse: Warehouse, relation: Relation, settings: TableSettings, window: Window | None, timezone: str
) -> Scope:
    """The rows that pass the table's filter, and lie in `window` if the table has a column for it."""
    within = None
    if settings.window and window:
        zone = ZoneInfo(settings.window.timezone or timezone)
        within = _within(warehouse, relation, settings.window, window, zone)
    scope = Scope(warehouse, relation, within, window).narrowed(settings.filter)
    if relation.required_filter and scope.where is None:
        raise QueryError(
            f"{relation.name} can only be read with a filter on its partition column, "
            f"{relation.required_filter}. Give it a `window` or a `filter` on that column in dw.yml."
        )
    return scope


def time_column(warehouse: Warehouse, relation: Relation, name: str) -> tuple[exp.Column, Family]:
    """The column or pseudo-column that a window names, and the family of its type."""
    if family := warehouse.engine.pseudo_columns.get(name.upper()):
        return exp.column(name.upper()), family
    found = relation.column(name)
    return stored_column(found.name), relation.family(found)


def edges_of(window: Window, family: Family, zone: ZoneInfo) -> tuple[str, str]:
    """The window's start and end, as constants for a column of dates or times."""
    if family is Family.INSTANT:
        return str(window.start), str(window.end)
    start = window.start.astimezone(zone).replace(tzinfo=None)
    end = window.end.astimezone(zone).replace(tzinfo=None)
    if family is Family.TIMESTAMP:
        # When clocks go back, a short window can end at or before the wall time at which it began.
        if end <= start:
            end = start + (window.end - window.start)
        return str(start), str(end)
    next_day = start.date() + timedelta(days=1)
    return str(start.date()), str(max(end.date(), next_day))


def _within(
    warehouse: Warehouse, relation: Relation, settings: TimeWindow, window: Window, zone: ZoneInfo
) -> exp.Expr:
    """The condition for a window. It compares the bare column, so that indexes and partitions are used."""
    column, family = time_column(warehouse, relation, settings.column)
    if not family.temporal:
        raise QueryError(
            f"The window's column, {settings.column}, holds neither dates nor timestamps. Name one that does."
        )
    first, last = map(exp.Literal.string, edges_of(window, family, zone))
    return exp.and_(column >= first, column < last)
