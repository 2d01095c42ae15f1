"""Preparing a model's SQL to be split: every table is resolved, and every column names its table."""

from __future__ import annotations

from collections.abc import Callable, Collection

from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from dw_core.sql import as_written
from dw_core.sql.bare_names import settle_bare_names
from dw_core.sql.normalize import drop_incremental_filters
from dw_core.sql.query_node import QueryNode, Untraceable
from dw_core.sql.references import point_at


def qualify_model(
    query: exp.Query,
    model: str,
    dialect: str,
    stored_node: Callable[[exp.Table], QueryNode],
    first_values_column: str,
) -> exp.Query:
    """Point each table at the node that `stored_node` gives for it, qualify columns and spell out `*`.

    `query` is changed in place. Raises Untraceable if it is recursive.
    """
    for clause in query.find_all(exp.With):
        if clause.args.get("recursive"):
            raise Untraceable(f"{model} has a recursive query, which is not followed.")
    as_written.name_values_columns(query, first_values_column)
    as_written.note_spellings(query)
    query = normalize_identifiers(query, dialect=dialect)
    cte_names = {cte.alias for cte in query.find_all(exp.CTE)}

    columns: dict[str, tuple[str, ...]] = {}
    self_references = []
    for table in list(query.find_all(exp.Table)):
        is_function = not isinstance(table.this, exp.Identifier)
        is_cte = not table.db and table.name in cte_names
        if is_function or is_cte:
            continue
        node = stored_node(table)
        if node.model == model:
            self_references.append(table)
        columns[node.name] = node.columns
        point_at(table, node)

    drop_incremental_filters(self_references)
    _drop_schemas_from_columns(query, cte_names)
    as_written.hide_ambiguous_names(query, set().union(*columns.values()))
    if not all(columns.values()):
        settle_bare_names(query, columns)
    schema: dict[str, object] = {
        table: dict.fromkeys(names, "unknown") for table, names in columns.items() if names
    }
    query = qualify(
        query,
        dialect=dialect,
        schema=MappingSchema(schema, dialect=dialect, normalize=False),
        allow_partial_qualification=True,
        validate_qualify_columns=False,
    )
    as_written.reveal_ambiguous_names(query)
    as_written.restore_spellings(query)
    return query


def _drop_schemas_from_columns(query: exp.Query, cte_names: Collection[str]) -> None:
    """Shorten `schema.table.column` to `table.column`. `table.struct.field` looks the same, and must stay."""
    for column in query.find_all(exp.Column):
        if not column.args.get("db") or column.table in cte_names:
            continue
        if any(table.alias == column.table for table in query.find_all(exp.Table)):
            column.set("db", None)
            column.set("catalog", None)
