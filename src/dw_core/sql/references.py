"""Table references that stand for query nodes.

Inside a query graph, a query names what it reads by the node's name. `QueryGraph.expand` turns those names
into real tables and CTEs, and `readable_sql` turns them back into the names that the model's author wrote.
"""

from __future__ import annotations

from sqlglot import exp

from dw_core.sql.expressions import free_columns
from dw_core.sql.query_node import EPHEMERAL, QueryNode

# Keys in the `meta` of a table, which sqlglot carries along when it copies a query.
_NODE_NAME = "dw_rows"
_WRITTEN_NAME = "dw_written"


def quoted_alias(name: str) -> exp.TableAlias:
    """A table alias that keeps its case."""
    return exp.TableAlias(this=exp.to_identifier(name, quoted=True))


def reference(node: QueryNode, alias: str) -> exp.Table:
    """A new reference to `node`, for a FROM clause or a join."""
    table = exp.table_(node.name, quoted=True)
    table.set("alias", quoted_alias(alias))
    table.meta[_NODE_NAME] = node.name
    return table


def point_at(table: exp.Table, node: QueryNode) -> None:
    """Make a table in a model's SQL refer to `node`. Its old name lives on as its alias."""
    if not table.alias:
        table.set("alias", quoted_alias(table.name))
    table.meta[_WRITTEN_NAME] = table.name
    table.set("this", exp.to_identifier(node.name, quoted=True))
    table.set("db", None)
    table.set("catalog", None)
    table.meta[_NODE_NAME] = node.name


def referenced_name(table: exp.Expr) -> str:
    """The name of the node that `table` refers to. Empty if it refers to none."""
    name: str = table.meta.get(_NODE_NAME, "")
    return name


def readable_sql(expression: exp.Expr, node: QueryNode, dialect: str) -> str:
    """An expression from `node` as SQL for a sentence, without added quotes or aliases that say nothing."""
    plain = expression.copy()
    if len(node.inputs) == 1:
        for column in list(free_columns(plain)):
            column.set("table", None)
    for table in plain.find_all(exp.Table):
        table.set("this", exp.to_identifier(table.meta.get(_WRITTEN_NAME, table.name)))
    for identifier in plain.find_all(exp.Identifier):
        if identifier.name.isidentifier():
            identifier.set("quoted", False)
    return plain.sql(dialect).replace(EPHEMERAL, "")
