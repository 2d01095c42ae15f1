"""Cutting models into steps, and putting queries over those steps back together."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from dw_core.errors import DwError
from dw_core.lineage.graph import Graph
from dw_core.names import quote, table_id
from dw_core.sql.normalize import drop_self_filters, join_lookups, tidy_joins
from dw_core.sql.query_node import EPHEMERAL, WRITTEN, QueryNode, Untraceable, sources_of

_MARK = "dw_rows"


@dataclass(frozen=True)
class Shape:
    table: exp.Table
    columns: tuple[str, ...]
    is_view: bool = False


class QueryGraph:
    """Tables and models are read on first use, through the two functions that are passed in.

    `shape_of` takes a node's id, or the name of a table that is not in the graph. `query_of` returns None for
    a node that has no SQL. Either may raise Untraceable.
    """

    def __init__(
        self,
        graph: Graph,
        dialect: str,
        shape_of: Callable[[str], Shape],
        query_of: Callable[[str], exp.Query | None],
    ) -> None:
        self.graph = graph
        self.dialect = dialect
        self._shape_of = shape_of
        self._query_of = query_of
        self._named: dict[str, QueryNode] = {}
        self._stored: dict[str, QueryNode] = {}
        self._built: dict[str, QueryNode | Untraceable | None] = {}

    def stored(self, node_id: str, name: str | None = None) -> QueryNode:
        if node_id not in self._stored:
            shape = self._shape_of(name or node_id)
            dialect = Dialect.get_or_raise(self.dialect)
            spellings = {
                dialect.normalize_identifier(exp.to_identifier(column, quoted=True)).name: column
                for column in shape.columns
            }
            rows = self._stored[node_id] = self._add("dw_table", node_id, tuple(spellings))
            rows.table, rows.spellings, rows.is_view = shape.table, spellings, shape.is_view
        return self._stored[node_id]

    def built(self, node_id: str) -> QueryNode | None:
        """The last step of a node's SQL."""
        if node_id not in self._built:
            try:
                self._built[node_id] = None  # A model may read its own table.
                query = self._query_of(node_id) if node_id in self.graph.nodes else None
                self._built[node_id] = (
                    self._cut(self._qualified(query, node_id), {}, node_id) if query else None
                )
            except Untraceable as reason:
                self._built[node_id] = reason
            except (SqlglotError, RecursionError):
                self._built[node_id] = Untraceable(f"The SQL of {node_id} could not be followed.")
            except BaseException:
                del self._built[node_id]
                raise
        found = self._built[node_id]
        if isinstance(found, Untraceable):
            raise found
        return found

    def derive(self, name: str, owner: str, query: exp.Select) -> QueryNode:
        """Name a query of our own, so that others can read it."""
        rows = self._add(name, owner, tuple(query.named_selects))
        rows.query = query
        return rows

    def whole(self, query: exp.Select) -> exp.Select:
        """`query` as the warehouse can run it: with real table names, and the CTEs that it needs."""
        needed: dict[str, exp.Query] = {}
        waiting: list[exp.Query] = [whole := query.copy()]
        while waiting:
            for table in list(waiting.pop().find_all(exp.Table)):
                rows = self._named.get(table.meta.get(_MARK, ""))
                if rows and rows.table:
                    for part in ("this", "db", "catalog"):
                        table.set(part, (value := rows.table.args.get(part)) and value.copy())
                elif rows and rows.query and rows.name not in needed:
                    needed[rows.name] = rows.query.copy()
                    waiting.append(needed[rows.name])
        for name in (name for name in self._named if name in needed):  # Each was named after its inputs.
            whole.with_(exp.TableAlias(this=exp.to_identifier(name, quoted=True)), needed[name], copy=False)
        return whole

    def _add(self, wish: str, owner: str, columns: tuple[str, ...]) -> QueryNode:
        name = wish.lower()
        if name in self._named or name == "dw_table":
            name = f"{name[:40]}_{len(self._named)}"
        while name in self._named:
            name += "_"
        rows = self._named[name] = QueryNode(name, owner, columns)
        return rows

    def _qualified(self, query: exp.Query, node_id: str) -> exp.Query:
        if any(clause.args.get("recursive") for clause in query.find_all(exp.With)):
            raise Untraceable(f"{node_id} has a recursive query, which is not followed.")
        query = normalize_identifiers(query, dialect=self.dialect)
        ctes = {cte.alias for cte in query.find_all(exp.CTE)}
        schema: dict[str, object] = {}
        itself = []
        for table in list(query.find_all(exp.Table)):
            if not isinstance(table.this, exp.Identifier) or (not table.db and table.name in ctes):
                continue
            rows = self._table(table)
            if rows.owner == node_id:
                itself.append(table)
            if rows.columns:
                schema[rows.name] = dict.fromkeys(rows.columns, "unknown")
            point(table, rows)
        drop_self_filters(itself)
        for column in query.find_all(exp.Column):
            if column.args.get("db") and column.table not in ctes and _names_a_table(column, query):
                column.set("db", None)
                column.set("catalog", None)
        return qualify(
            query,
            dialect=self.dialect,
            schema=MappingSchema(schema, dialect=self.dialect, normalize=False),
            allow_partial_qualification=True,
            validate_qualify_columns=False,
        )

    def _table(self, table: exp.Table) -> QueryNode:
        name = ".".join(quote(part.name) if part.args.get("quoted") else part.name for part in table.parts)
        try:
            node = self.graph.get(name)
            if node and node.relation:
                return self.stored(node.id)
            return self.stored(table_id(name, self.graph.home), name)
        except DwError as error:
            raise Untraceable(str(error)) from None

    def _cut(self, query: exp.Expr, ctes: Mapping[str, QueryNode], owner: str, name: str = "") -> QueryNode:
        ctes = dict(ctes)
        while True:
            for cte in clause.expressions if (clause := query.args.get("with_")) else ():
                ctes[cte.alias] = self._cut(cte.this, ctes, self._owner_of(cte.alias, owner), cte.alias)
            query.set("with_", None)
            if not isinstance(query, exp.Subquery):
                break
            query = query.this
        name = name or owner.rpartition(".")[2].strip('"') + "_sql"
        if isinstance(query, exp.SetOperation):
            branches = tuple(self._cut(side, ctes, owner, f"{name}_part") for side in _sides(query))
            named = branches if query.args.get("by_name") else branches[:1]
            rows = self._add(name, owner, tuple(dict.fromkeys(c for b in named for c in b.columns)))
            rows.query, rows.branches = query, branches
            return rows
        if not isinstance(query, exp.Select):
            raise Untraceable(f"The SQL of {owner} could not be followed.")
        join_lookups(query)
        for source in sources_of(query):
            is_derived = isinstance(source, exp.Subquery) and isinstance(source.unnest(), exp.Query)
            if is_derived and not source.args.get("pivots"):
                source.replace(reference(self._cut(source.this, ctes, owner, source.alias), source.alias))
        for table in query.find_all(exp.Table):
            if _MARK not in table.meta and not table.db and table.name in ctes:
                point(table, ctes[table.name])
        rows = self._add(name, owner, tuple(query.named_selects))
        rows.query = query
        for source in sources_of(query):
            pivots = source.args.get("pivots")
            read = None if pivots else self._named.get(source.meta.get(_MARK, ""))
            rows.inputs[pivots[-1].alias if pivots else source.alias] = read
        tidy_joins(rows)
        return rows

    def reads(self, expression: exp.Expr) -> dict[str, QueryNode]:
        """The steps that subqueries and pivots inside `expression` read, by alias."""
        tables = (table for table in expression.find_all(exp.Table) if _MARK in table.meta)
        return {table.alias: self._named[table.meta[_MARK]] for table in tables}

    def _owner_of(self, cte: str, owner: str) -> str:
        """dbt writes an ephemeral model into its readers, but its SQL is in a file of its own."""
        if not cte.lower().startswith(EPHEMERAL):
            return owner
        name = cte.lower().removeprefix(EPHEMERAL)
        above = (self.graph.nodes[node_id] for node_id in self.graph.upstream(owner))
        return next((n.id for n in above if not n.relation and name in map(str.lower, n.aliases)), owner)


def reference(rows: QueryNode, alias: str) -> exp.Table:
    table = exp.table_(rows.name, quoted=True)
    table.set("alias", exp.TableAlias(this=exp.to_identifier(alias, quoted=True)))
    table.meta[_MARK] = rows.name
    return table


def point(table: exp.Table, rows: QueryNode) -> None:
    if not table.alias:
        table.set("alias", exp.TableAlias(this=exp.to_identifier(table.name, quoted=True)))
    table.meta[WRITTEN] = table.name
    table.set("this", exp.to_identifier(rows.name, quoted=True))
    table.set("db", None)
    table.set("catalog", None)
    table.meta[_MARK] = rows.name


def _names_a_table(column: exp.Column, query: exp.Query) -> bool:
    """`schema.table.column`, rather than `table.struct.field`."""
    return any(table.alias == column.table for table in query.find_all(exp.Table))


def _sides(union: exp.SetOperation) -> list[exp.Expr]:
    """The branches of a chain of like unions, from the left."""
    sides, left = [union.expression], union.this
    while type(left) is type(union) and all(
        left.args.get(a) == union.args.get(a) for a in ("distinct", "by_name")
    ):
        sides.append(left.expression)
        left = left.this
    return [left, *reversed(sides)]
