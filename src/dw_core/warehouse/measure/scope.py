"""Which rows of a table are checked. Every query on the table starts here, so none can miss the filter."""

from __future__ import annotations

from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from sqlglot import exp

from dw_core.checks.results import Window
from dw_core.checks.shape import watched
from dw_core.config.tables import TableSettings, TimeWindow
from dw_core.errors import QueryError
from dw_core.sql.expressions import sources_of
from dw_core.warehouse.base import Family, Relation, Warehouse
from dw_core.warehouse.measure.times import TimeColumn

_UTC = ZoneInfo("UTC")


@dataclass(frozen=True)
class Scope:
    """The rows of one relation that a check reads."""

    warehouse: Warehouse
    relation: Relation
    where: exp.Expr | None = None
    window: Window | None = None
    zone: ZoneInfo = _UTC
    """The zone of the window's days, and of times that carry none."""
    ignored: frozenset[str] = frozenset()
    """The columns that the table's settings leave out."""

    def select(self, *values: exp.Expr) -> exp.Select:
        """A query for `values` over those rows."""
        table = self.relation.table()
        query = exp.Select(expressions=list(values)).from_(table, copy=False)
        if self.where:
            query.where(self.where.copy(), copy=False)
        if alias := self.warehouse.engine.alias_for(self.relation.name, self.relation.families):
            table.set("alias", exp.TableAlias(this=exp.to_identifier(alias)))
            return _requalified(query, self.relation, alias)
        return query

    def is_filled(self, name: str) -> exp.Expr:
        """The condition that a column, by the catalogue's spelling, has a value."""
        if self.counts_empty_as_null(name):
            return exp.ArraySize(this=stored_column(name)) > 0
        return stored_column(name).is_(exp.null()).not_()

    def counts_empty_as_null(self, name: str) -> bool:
        """Whether it is an array on an engine where a NULL array cannot be told from an empty one."""
        return (
            self.warehouse.engine.null_arrays_are_empty and self.relation.families.get(name) is Family.ARRAY
        )

    def column(self, name: str) -> exp.Column:
        """The column that a user means by `name`."""
        return stored_column(self.relation.column(name).name)

    def narrowed(self, condition: str | None) -> Scope:
        """The rows that also meet a user's `condition`."""
        if not condition:
            return self
        where = exp.and_(self.where, exp.paren(self.warehouse.parse_expression(condition)))
        return replace(self, where=where)


def _requalified(query: exp.Select, relation: Relation, alias: str) -> exp.Select:
    """Copy a query whose table has got an `alias`, so that `table.column` in a user's SQL still finds it."""
    query = query.copy()
    names = {name.lower() for name in relation.families}
    for column in list(query.find_all(exp.Column)):
        first, *rest = column.parts
        is_table = first.name.lower() == relation.name.lower() and rest and rest[0].name.lower() in names
        if is_table and not _is_rebound(column, first.name.lower(), query):
            first.set("this", alias)
    return query


def _is_rebound(column: exp.Column, name: str, outermost: exp.Select) -> bool:
    """Whether a subquery around `column` reads a table of its own under this name."""
    select = column.parent_select
    while select is not None and select is not outermost:
        if any(source.alias_or_name.lower() == name for source in sources_of(select)):
            return True
        select = select.parent_select
    return False


def stored_column(name: str) -> exp.Column:
    """A column by the catalogue's own spelling."""
    return exp.Column(this=exp.Identifier(this=name, quoted=True))


def scope_of(
    warehouse: Warehouse, relation: Relation, settings: TableSettings, window: Window | None, timezone: str
) -> Scope:
    """The rows that pass the table's filter, and lie in `window` if the table has a column for it."""
    if relation.refusal:
        raise QueryError(relation.refusal)
    within = None
    if settings.window and window:
        within = window_column(warehouse, relation, settings.window, timezone).within(window)
    zone = ZoneInfo((settings.window and settings.window.timezone) or timezone)
    ignored = frozenset(
        column.name for column in {*relation.columns} - {*watched(relation.columns, settings)}
    )
    scope = Scope(warehouse, relation, within, window, zone, ignored).narrowed(settings.filter)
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
