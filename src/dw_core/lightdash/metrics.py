"""A metric of Lightdash's as one aggregate over its model's table."""

from __future__ import annotations

from typing import Any

from sqlglot import exp

from dw_core.errors import AmbiguousName, QueryError, UnknownName
from dw_core.lightdash.filters import condition
from dw_core.lightdash.model import LeftOut, Model, enclosed, expand
from dw_core.sql.expressions import reads_clock
from dw_core.warehouse.family import Family
from dw_core.warehouse.measure.scope import Scope, stored_column

_AGGREGATES = {
    "count": "COUNT({value})",
    "count_distinct": "COUNT(DISTINCT {value})",
    "sum": "SUM({value})",
    "average": "AVG({value})",
    "number": "{value}",
}
OF_ONE_ROW = "it is the value of one row"
_OTHER_TYPES = {
    **dict.fromkeys(("min", "max", "median", "percentile"), OF_ONE_ROW),
    **dict.fromkeys(("string", "date", "timestamp", "boolean"), "it is not a number"),
    **dict.fromkeys(("sum_distinct", "average_distinct"), "it needs a query of its own"),
    **dict.fromkeys(("percent_of_previous", "percent_of_total", "running_total"), "it is a post-calculation"),
}


def aggregate_of(model: Model, name: str, scope: Scope) -> exp.Expr:
    """The metric's SQL, with each column as the catalogue spells it. Raises LeftOut."""
    if model.reads_other_table:
        raise LeftOut("it is computed on the table in `sql_from`")
    tree = _Compiler(model, scope).compile(name)
    if tree.find(exp.Query, exp.Window, exp.Placeholder, exp.Parameter):
        raise LeftOut("it has a subquery, a window function or a parameter")
    if reads_clock(tree):
        raise LeftOut("it reads the clock")
    for parentheses in list(tree.find_all(exp.Paren)):
        if isinstance(parentheses.unnest(), exp.Column):
            parentheses.replace(parentheses.this)
    for division in list(tree.find_all(exp.Div)):  # Or a quiet day would break the query.
        if not isinstance(division.expression.unnest(), (exp.Nullif, exp.Literal)):
            division.set("expression", exp.Nullif(this=division.expression, expression=exp.Literal.number(0)))
    return tree


class _Compiler:
    def __init__(self, model: Model, scope: Scope) -> None:
        self._model, self._scope = model, scope

    def compile(self, name: str) -> exp.Expr:
        return self._parse(expand(self._metric_sql(name), self._sql_of)).unnest().copy()

    def _sql_of(self, reference: str) -> str:
        field = self._model.own_field(reference)
        columns = {column.name.lower() for column in self._scope.relation.columns}
        is_dimension = field in self._model.dimensions or field.lower() in columns
        if field in self._model.metrics and not is_dimension:
            return self._metric_sql(field)
        return self._model.dimension_sql(field)

    def _metric_sql(self, name: str) -> str:
        metric = self._model.metrics[name]
        kind = str(metric["type"]).lower()
        if kind not in _AGGREGATES:
            raise LeftOut(_OTHER_TYPES.get(kind, "it has a type that is not known here"))
        if "sql" not in metric:
            raise LeftOut("it has no `sql`")
        value = enclosed(str(metric["sql"]))
        if filters := metric.get("filters"):
            value = f"CASE WHEN {self._conditions(filters)} THEN {value} END"
        return _AGGREGATES[kind].format(value=value)

    def _conditions(self, filters: Any) -> str:
        if not isinstance(filters, list) or not all(isinstance(each, dict) for each in filters):
            raise LeftOut("it has a filter that cannot be read")
        conditions = []
        for each in filters:
            if len(each) == 1:  # Lightdash passes over any other.
                conditions.append(self._condition(*next(iter(each.items()))))
        return self._scope.warehouse.engine.write(exp.and_(*conditions or [exp.true()]))

    def _condition(self, reference: str, written: Any) -> exp.Expr:
        model = self._model
        spellings = {name.lower(): name for name in model.dimensions}
        field = model.own_field(reference)
        field = spellings.get(field.lower(), field)
        dimension = model.dimensions.get(field, {})
        value = self._parse(enclosed(expand(model.dimension_sql(field), self._dimension_of)))
        kind = str(dimension.get("type") or self._kind_of(value.unnest()))
        case_sensitive = dimension.get("case_sensitive", model.case_sensitive)
        return condition(value, kind, written, case_sensitive=bool(case_sensitive))

    def _dimension_of(self, reference: str) -> str:
        return self._model.dimension_sql(self._model.own_field(reference))

    def _kind_of(self, value: exp.Expr) -> str:
        """Lightdash takes a type that is not declared from the catalogue."""
        family = self._scope.relation.families.get(value.name, Family.TEXT)
        if family.numeric:
            return "number"
        return {Family.TEXT: "string", Family.BOOLEAN: "boolean"}.get(family, "other")

    def _parse(self, sql: str) -> exp.Expr:
        try:
            tree = exp.paren(self._scope.warehouse.parse_expression(sql), copy=False)
        except QueryError:
            raise LeftOut("it cannot be read as one SQL expression that only reads") from None
        for column in list(tree.find_all(exp.Column)):
            if column.parent_select is None:
                column.replace(self._stored(column))
        return tree.this.pop()  # type: ignore[no-any-return]

    def _stored(self, column: exp.Column) -> exp.Expr:
        """The table's column, or a field inside one."""
        first, *fields = column.parts
        if fields and first.name.lower() == self._model.name.lower():
            first, *fields = fields
        try:
            stored: exp.Expr = stored_column(self._scope.relation.column(first.name).name)
        except (UnknownName, AmbiguousName):
            if fields:
                raise LeftOut(f"it needs a join to {first.name}") from None
            raise LeftOut(f"it reads {first.name}, which is no column of the table") from None
        return exp.Dot.build([stored, *fields]) if fields else stored
