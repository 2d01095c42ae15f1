"""Names without a table, in a SELECT that reads a table whose columns are not known.

sqlglot's releases differ here: some guess what such a name means, and others refuse the whole query.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from dw_core.sql.as_written import hide
from dw_core.sql.expressions import clause_around, may_be_whole_row, outputs_meant_by


def settle_bare_names(query: exp.Query, known_columns: Mapping[str, Collection[str]]) -> None:
    """Give a name its table if it can have only one, and hide it from `qualify` if it may mean two things."""
    outputs: dict[int, set[str]] = {}  # By the `id` of each query.
    for scope in traverse_scope(query):  # Each comes after those that it reads.
        offered = _offered(scope, known_columns, outputs)
        outputs[id(scope.expression)] = _outputs(scope, offered, outputs)
        if "*" in offered and isinstance(scope.expression, exp.Select):
            _settle(scope, scope.expression, offered)


def _offered(
    scope: Scope, known_columns: Mapping[str, Collection[str]], outputs: Mapping[int, set[str]]
) -> set[str]:
    """The columns of all that a SELECT reads, with `*` if there may be others."""
    names: set[str] = set()
    for _, source in scope.selected_sources.values():
        if isinstance(source, Scope):
            names.update(outputs.get(id(source.expression), ()))
        elif isinstance(source.this, exp.Identifier):
            names.update(known_columns.get(source.name) or ["*"])
    return names


def _outputs(scope: Scope, offered: set[str], outputs: Mapping[int, set[str]]) -> set[str]:
    """The columns that a query gives, in the same form."""
    query = scope.expression
    if isinstance(query, exp.SetOperation):
        return set(outputs.get(id(query.this.unnest()), ()))
    if not isinstance(query, exp.Select):
        return set(scope.outer_columns)
    named = set(scope.outer_columns or query.named_selects) - {"*"}
    return named | offered if query.is_star else named


def _settle(scope: Scope, select: exp.Select, offered: set[str]) -> None:
    for column in list(select.find_all(exp.Column)):
        if column.parent_select is not select or column.table or column.find_ancestor(exp.Star, exp.Pivot):
            continue
        if column.name in offered or _sorts_by_output(column, select):
            continue
        if scope.can_be_correlated or outputs_meant_by(column, select) or may_be_whole_row(column):
            hide(column)
        elif len(scope.selected_sources) == 1 and not scope.pivots:
            (table,) = scope.selected_sources
            column.set("table", exp.to_identifier(table, quoted=True))


def _sorts_by_output(column: exp.Column, select: exp.Select) -> bool:
    is_sorting = isinstance(clause_around(column, select), (exp.Order, exp.Distinct))
    return is_sorting and column.name in select.named_selects
