"""Measuring a repeated key in one place.

The surplus is the number of rows beyond the first of each key. A row with a NULL in its key is no duplicate.
"""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from dw_core.diagnosis.search.position import Position
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Duplicates
from dw_core.sql.expressions import Conditions, count_star, is_null, none_null, output_column, output_columns
from dw_core.sql.fragments import ROWS_PER_KEY, from_output, key_counts
from dw_core.sql.query_node import QueryNode, Untraceable

MOST_COMPARED = 150
"""In a wider table, duplicates are not compared column by column."""


def count_surplus(probe: Probe, rows: exp.Select, about: QueryNode, keys: Sequence[exp.Expr]) -> int:
    """The surplus among `rows`."""
    names = [f"k{index}" for index in range(len(keys))]
    per_key = exp.Select().from_(key_counts(rows, keys, names).subquery("dw_keys"))
    (surplus,) = probe.aggregate(per_key, about, exp.Sum(this=exp.column(ROWS_PER_KEY) - 1))
    return int(surplus or 0)


def surplus_in(probe: Probe, node: QueryNode, columns: Sequence[str], scope: Conditions = ()) -> int:
    """The surplus among a node's rows that meet `scope`, with `columns` as the key."""
    return count_surplus(probe, from_output(node, scope), node, output_columns(columns))


def surplus_at(probe: Probe, at: Position) -> int:
    """The surplus among a position's rows in scope, with its columns as the key."""
    return surplus_in(probe, at.node, at.columns, at.scope)


def measure_duplicates(probe: Probe, at: Position) -> Duplicates:
    """The rows and the surplus in the whole of the model's table; for an ephemeral model, in the node."""
    node, columns = at.node, at.columns
    if not node.is_stored and probe.graph.nodes[at.model].relation:
        node = probe.query_graph.stored(at.model)
        columns = tuple(node.find(name) or name for name in at.names)
    (rows,) = probe.counts(from_output(node), node)  # Not the catalogue's count, which no bound narrows.
    surplus = surplus_in(probe, node, columns)
    return Duplicates(at.names, rows, surplus, path=at.path_downstream)


def current_version_filter(probe: Probe, table: str) -> Conditions:
    """What picks the latest version of each row. Empty unless the table is a snapshot."""
    dbt_node = probe.dbt.nodes.get(table)
    if dbt_node is None or dbt_node.materialized != "snapshot":
        return ()
    renamed = dbt_node.config.get("snapshot_meta_column_names") or {}
    column = probe.query_graph.stored(table).find(renamed.get("dbt_valid_to") or "dbt_valid_to")
    if not column:
        return ()
    valid_to = output_column(column)
    if current_value := dbt_node.config.get("dbt_valid_to_current"):
        return (is_null(valid_to).or_(valid_to.eq(probe.warehouse.parse_expression(current_value))),)
    return (is_null(valid_to),)


def repeated_keys_query(rows: exp.Select, keys: Sequence[exp.Expr], names: Sequence[str]) -> exp.Select:
    """A query that lists the keys which repeat among `rows`, the most repeated first."""
    repeated = key_counts(rows, keys, names).having(count_star() > 1)
    return repeated.order_by(exp.column(ROWS_PER_KEY).desc())


def repeated_keys_at(at: Position) -> exp.Select:
    """As `repeated_keys_query`, for all of a position's rows, in scope or not."""
    return repeated_keys_query(from_output(at.node), output_columns(at.columns), at.columns)


def differing_columns(probe: Probe, at: Position) -> tuple[str, ...]:
    """The columns of a stored table in which duplicates differ. Raises Untraceable if it is too wide."""
    relation = probe.relation(at.model)
    others = [column for column in at.node.columns if column not in at.columns]
    if len(others) > MOST_COMPARED:
        raise Untraceable(f"{at.model} is too wide to compare.")
    if not others:
        return ()

    comparable = {column.name for column in relation.columns if relation.family(column).comparable}
    values_per_key = []
    most_values = []
    for index, column in enumerate(others):
        values = _distinct_values(probe, column, as_text=at.node.spelt(column) not in comparable)
        values_per_key.append(exp.alias_(values, f"v{index}"))
        most_values.append(exp.Max(this=exp.column(f"v{index}")))

    keys = output_columns(at.columns)
    repeated = from_output(at.node, none_null(keys)).group_by(*keys).having(count_star() > 1)
    per_key = exp.Select().from_(repeated.select(*values_per_key).subquery("dw_keys"))
    maxima = probe.aggregate(per_key, at.node, *most_values)
    return tuple(at.node.spelt(name) for name, most in zip(others, maxima, strict=True) if most and most > 1)


def _distinct_values(probe: Probe, column: str, as_text: bool) -> exp.Expr:
    """An aggregate for how many values a column has, with NULL as one of them."""
    value: exp.Expr = output_column(column)
    if as_text:
        value = probe.warehouse.engine.as_text(value)
    has_null = exp.Count(this=output_column(column)) < count_star()
    return exp.Count(this=exp.Distinct(expressions=[value])) + exp.case().when(has_null, "1").else_("0")
