"""`:window_start` and `:window_end` in a user's SQL, each in the type of what it is compared with."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types

from dw_core.errors import AmbiguousName, QueryError, UnknownName
from dw_core.names import quote
from dw_core.warehouse.base import Family, Relation
from dw_core.warehouse.measure.scope import Scope
from dw_core.warehouse.measure.times import TimeColumn

EDGES = ("window_start", "window_end")
_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.EQ, exp.NEQ)
_TYPES = {
    Family.DATE: exp.DataType.Type.DATE,
    Family.TIMESTAMP: exp.DataType.Type.DATETIME,
    Family.INSTANT: exp.DataType.Type.TIMESTAMPTZ,
}


def fill_in_edges(scope: Scope, tree: exp.Expr) -> None:
    """Replace both placeholders wherever they stand inside `tree`.

    Beside a date or a time with no zone, an edge is the same constant that a `window` on such a column would
    use. A timestamp there is refused by some engines, and read in UTC by others, which shifts the window.
    """
    families = _Families(scope, tree)
    for placeholder in list(tree.find_all(exp.Placeholder)):
        if placeholder.name not in EDGES:
            continue
        if scope.window is None:
            raise QueryError(f":{placeholder.name} needs a window. Give the table a `window` in dw.yml.")
        other = _compared_with(placeholder)
        family = families.of(other) if other else None
        position = EDGES.index(placeholder.name)
        if family in (Family.DATE, Family.TIMESTAMP):
            times = TimeColumn.temporal(exp.column(placeholder.name), family, scope.zone)
            placeholder.replace(times.edges(scope.window)[position])
        else:
            moment = (scope.window.start, scope.window.end)[position]
            placeholder.replace(exp.cast(exp.Literal.string(str(moment)), exp.DataType.Type.TIMESTAMPTZ))


def _compared_with(placeholder: exp.Placeholder) -> exp.Expr | None:
    parent = placeholder.parent
    other: exp.Expr | None = None
    if isinstance(parent, _COMPARISONS):
        other = parent.expression if parent.this is placeholder else parent.this
    elif isinstance(parent, exp.Between):
        other = parent.args["low"] if parent.this is placeholder else parent.this
    return other


class _Families:
    """Tells what kind of time a value in a query is, from the catalogue and the query's own aliases."""

    def __init__(self, scope: Scope, tree: exp.Expr) -> None:
        self._scope, self._tree = scope, tree

    def of(self, value: exp.Expr) -> Family | None:
        """None if it is no time, or cannot be told."""
        value = value.unnest()
        if isinstance(value, exp.Column):
            return self._of_column(value)
        typed = value.copy()
        for column in typed.find_all(exp.Column):
            if data_type := _TYPES.get(self._stored_family(column) or Family.OTHER):
                column.type = exp.DataType(this=data_type)
        typed = annotate_types(typed, dialect=self._scope.warehouse.dialect, overwrite_types=False)
        if typed.is_type(exp.DataType.Type.DATE):
            return Family.DATE
        return Family.TIMESTAMP if typed.is_type(exp.DataType.Type.DATETIME) else None

    def _of_column(self, column: exp.Column) -> Family | None:
        """A name that a subquery or a CTE gives comes before the catalogue's."""
        for alias in self._tree.find_all(exp.Alias):
            if alias.alias.lower() == column.name.lower() and alias.parent_select is not column.parent_select:
                is_renamed = isinstance(alias.this, exp.Column)
                return self._stored_family(alias.this) if is_renamed else self.of(alias.this)
        return self._stored_family(column)

    def _stored_family(self, column: exp.Column) -> Family | None:
        if family := self._scope.warehouse.engine.pseudo_columns.get(column.name.upper()):
            return family
        relations = list(self._relations.values())
        if column.table.lower() in self._relations:
            relations = [self._relations[column.table.lower()]]
        families = set()
        for relation in relations:
            with suppress(UnknownName, AmbiguousName):
                families.add(relation.family(relation.column(_as_written(column.this))))
        return families.pop() if len(families) == 1 else None

    @cached_property
    def _relations(self) -> dict[str, Relation]:
        """The tables that the SQL reads, by their alias. An expression reads the checked one."""
        scope = self._scope
        relations = {} if isinstance(self._tree.unnest(), exp.Query) else {"this": scope.relation}
        own_names = {cte.alias.lower() for cte in self._tree.find_all(exp.CTE)}
        for table in self._tree.find_all(exp.Table):
            alias, name = table.alias_or_name.lower(), table.name.lower()
            if not name or (not table.db and name in own_names):
                continue
            if not table.db and name == "this":
                relations[alias] = scope.relation
                continue
            with suppress(UnknownName, AmbiguousName):  # The query itself will say so.
                relations[alias] = scope.warehouse.describe(".".join(map(_as_written, table.parts)))
        return relations


def _as_written(identifier: exp.Expr) -> str:
    return quote(identifier.name) if identifier.args.get("quoted") else identifier.name
