"""Which rows of a table are checked. Every query on the table starts here, so none can miss the filter."""

from __future__ import annotations

from dataclasses import dataclass
from zoneinfo import ZoneInfo

from sqlglot import exp

from dw_core.checks.results import Window
from dw_core.config.tables import TableSettings, TimeWindow
from dw_core.errors import QueryError
from dw_core.warehouse.base import Relation, Warehouse
from dw_core.warehouse.measure.times import TimeColumn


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
        within = window_column(warehouse, relation, settings.window, timezone).within(window)
    scope = Scope(warehouse, relation, within, window).narrowed(settings.filter)
    if relation.required_filter and scope.where is None:
        raise QueryError(
            f"{relation.name} can only be read with a filter on its partition column, "
            f"{relation.required_filter}. Give it a `window` or a `filter` on that column in dw.yml."
        )
    return scope


def window_column(
    warehouse: Warehouse, relation: Relation, settings: TimeWindow, timezone: str
) -> TimeColumn:
    """The column that a table's `window` names. `timezone` is the project's."""
    zone = ZoneInfo(settings.timezone or timezone)
    return TimeColumn.of(warehouse, relation, settings.column, settings.format, zone)
