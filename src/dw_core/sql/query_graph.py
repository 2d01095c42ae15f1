"""Splitting models into query nodes, and turning a query over those nodes back into SQL that can be run.

    with paid as (select * from raw.orders where is_paid)
    select * from paid left join main.shops using (shop_id)

becomes four nodes: the stored tables `raw.orders` and `main.shops`, the CTE `paid`, and the final SELECT.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from dw_core.errors import DwError, log_handled
from dw_core.names import quote
from dw_core.sql.expressions import sources_of
from dw_core.sql.normalize import normalize_joins, subqueries_to_joins
from dw_core.sql.qualify import qualify_model
from dw_core.sql.query_node import EPHEMERAL, QueryNode, Untraceable
from dw_core.sql.references import point_at, quoted_alias, reference, referenced_name

_STORED_PREFIX = "dw_table"


@dataclass(frozen=True)
class StoredTable:
    """A table or view as the warehouse has it. `columns` is empty if they are not known."""

    table: exp.Table
    columns: tuple[str, ...]
    is_view: bool = False


class TableName(NamedTuple):
    """A table's id, and the name by which to describe it."""

    id: str
    name: str


class TableResolver(Protocol):
    """All that a query graph needs to know about the tables and models of a project."""

    def identify(self, name: str) -> TableName:
        """The table that a name in a model's SQL stands for. May raise DwError."""

    def describe(self, name: str) -> StoredTable:
        """A table's columns, by its id or by the name from `identify`. May raise Untraceable."""

    def query_of(self, model: str) -> exp.Query | None:
        """A model's SQL, newly parsed. None for a table that has none. May raise Untraceable."""

    def ephemeral_model(self, name: str, reader: str) -> str | None:
        """The id of the ephemeral model upstream of `reader` that has this lower-case name."""


class QueryGraph:
    """The query nodes of a project. Each table and model is read on first use."""

    def __init__(self, resolver: TableResolver, dialect: str, first_values_column: str = "column1") -> None:
        self.resolver = resolver
        self._first_values_column = first_values_column
        self.dialect = dialect
        self._nodes: dict[str, QueryNode] = {}
        """By name. A node is added after the nodes that it reads."""
        self._stored: dict[str, QueryNode] = {}
        self._definitions: dict[str, QueryNode | Untraceable | None] = {}

    def stored(self, table_id: str, name: str | None = None) -> QueryNode:
        """The node for what a table holds in the warehouse. It is described by `name`, if one is given."""
        if table_id not in self._stored:
            self._stored[table_id] = self._add_stored(table_id, self.resolver.describe(name or table_id))
        return self._stored[table_id]

    def definition(self, model: str) -> QueryNode | None:
        """The final node of a model's SQL, which gives what a build would store now.

        None for a table with no SQL, such as a source. Raises Untraceable if the SQL cannot be followed.
        """
        if model not in self._definitions:
            try:
                self._definitions[model] = None  # A model may read its own table.
                self._definitions[model] = self._read_model(model)
            except Untraceable as reason:
                log_handled()
                self._definitions[model] = reason
            except (SqlglotError, RecursionError):
                log_handled()
                self._definitions[model] = Untraceable(f"The SQL of {model} could not be followed.")
            except BaseException:
                del self._definitions[model]
                raise
        definition = self._definitions[model]
        if isinstance(definition, Untraceable):
            raise definition
        return definition

    def add_query(self, name: str, model: str, query: exp.Select) -> QueryNode:
        """Make a node of a query, so that other queries can read it. `name` gets a suffix if it is taken."""
        node = self._add(name, model, tuple(query.named_selects))
        node.query = query
        return node

    def nodes_read_by(self, expression: exp.Expr) -> dict[str, QueryNode]:
        """The nodes that subqueries and pivots inside `expression` read, by alias."""
        nodes = {}
        for table in expression.find_all(exp.Table):
            if name := referenced_name(table):
                nodes[table.alias] = self._nodes[name]
        return nodes

    def nodes_of(self, model: str) -> list[QueryNode]:
        """The nodes of a model's SQL, also the CTEs that nothing reads. Call `definition` first."""
        return [node for node in self._nodes.values() if node.model == model and not node.is_stored]

    def definitions_read(self) -> list[QueryNode]:
        """The final node of each model whose SQL has been followed so far."""
        return [node for node in self._definitions.values() if isinstance(node, QueryNode)]

    def stored_nodes_in(self, expanded: exp.Expr) -> list[tuple[exp.Table, QueryNode]]:
        """Each place where a query from `expand` reads a stored table, with that table's node."""
        reads = []
        for table in expanded.find_all(exp.Table):
            node = self._nodes.get(referenced_name(table))
            if node and node.is_stored:
                reads.append((table, node))
        return reads

    def expand(self, query: exp.Select) -> exp.Select:
        """Copy a query over nodes into one that the warehouse can run, with real table names and CTEs."""
        expanded = query.copy()
        ctes: dict[str, exp.Query] = {}
        stack: list[exp.Query] = [expanded]
        while stack:
            for table in list(stack.pop().find_all(exp.Table)):
                node = self._nodes.get(referenced_name(table))
                if node and node.table:
                    _rename_table(table, node.table)
                elif node and node.query and node.name not in ctes:
                    ctes[node.name] = node.query.copy()
                    stack.append(ctes[node.name])
        for name in self._nodes:  # In this order, each CTE comes after those that it reads.
            if name in ctes:
                expanded.with_(quoted_alias(name), ctes[name], copy=False)
        return expanded

    def _add(self, wanted_name: str, model: str, columns: tuple[str, ...]) -> QueryNode:
        """Add a node under a name that no other has."""
        name = wanted_name.lower()
        if name in self._nodes or name == _STORED_PREFIX:
            name = f"{name[:40]}_{len(self._nodes)}"
        while name in self._nodes:
            name += "_"
        self._nodes[name] = QueryNode(name, model, columns)
        return self._nodes[name]

    def _add_stored(self, table_id: str, stored: StoredTable) -> QueryNode:
        dialect = Dialect.get_or_raise(self.dialect)
        spellings = {}
        for column in stored.columns:
            normalized = dialect.normalize_identifier(exp.to_identifier(column, quoted=True))
            spellings[normalized.name] = column
        node = self._add(_STORED_PREFIX, table_id, tuple(spellings))
        node.table = stored.table
        node.spellings = spellings
        node.is_view = stored.is_view
        return node

    def _read_model(self, model: str) -> QueryNode | None:
        query = self.resolver.query_of(model)
        if query is None:
            return None
        qualified = qualify_model(
            query, model, self.dialect, self._stored_node_for, self._first_values_column
        )
        return self._split(qualified, {}, model)

    def _stored_node_for(self, table: exp.Table) -> QueryNode:
        """The node for a table as a model's SQL names it."""
        try:
            identity = self.resolver.identify(written_name(table))
            return self.stored(identity.id, identity.name)
        except DwError as error:
            raise Untraceable(str(error)) from None

    def _split(
        self, query: exp.Expr, outer_ctes: Mapping[str, QueryNode], model: str, name: str = ""
    ) -> QueryNode:
        """Add a node for `query`, after one for each CTE, derived table and union branch in it."""
        ctes = dict(outer_ctes)
        self._split_ctes(query, ctes, model)
        while isinstance(query, exp.Subquery):
            query = query.this
            self._split_ctes(query, ctes, model)

        if not name:
            table_name = model.rpartition(".")[2].strip('"')
            name = f"{table_name}_sql"
        if isinstance(query, exp.SetOperation):
            return self._split_union(query, ctes, model, name)
        if isinstance(query, exp.Select):
            return self._split_select(query, ctes, model, name)
        raise Untraceable(f"The SQL of {model} could not be followed.")

    def _split_ctes(self, query: exp.Expr, ctes: dict[str, QueryNode], model: str) -> None:
        """Move a query's CTEs out of it and into `ctes`."""
        if clause := query.args.get("with_"):
            for cte in clause.expressions:
                ctes[cte.alias] = self._split(cte.this, ctes, self._model_of_cte(cte.alias, model), cte.alias)
        query.set("with_", None)

    def _model_of_cte(self, cte_name: str, reader: str) -> str:
        """dbt writes an ephemeral model into its readers as a CTE, but its SQL is in a file of its own."""
        name = cte_name.lower()
        if not name.startswith(EPHEMERAL):
            return reader
        return self.resolver.ephemeral_model(name.removeprefix(EPHEMERAL), reader) or reader

    def _split_union(
        self, union: exp.SetOperation, ctes: Mapping[str, QueryNode], model: str, name: str
    ) -> QueryNode:
        branches = [self._split(side, ctes, model, f"{name}_part") for side in _union_sides(union)]
        columns = list(branches[0].columns)
        if union.args.get("by_name"):
            for branch in branches[1:]:
                columns += branch.columns
        node = self._add(name, model, tuple(dict.fromkeys(columns)))
        node.query = union
        node.branches = tuple(branches)
        return node

    def _split_select(
        self, select: exp.Select, ctes: Mapping[str, QueryNode], model: str, name: str
    ) -> QueryNode:
        subqueries_to_joins(select)
        for source in sources_of(select):
            is_derived_table = isinstance(source, exp.Subquery) and isinstance(source.unnest(), exp.Query)
            if is_derived_table and not source.args.get("pivots"):
                derived = self._split(source.this, ctes, model, source.alias)
                source.replace(reference(derived, source.alias))
        for table in select.find_all(exp.Table):
            if not referenced_name(table) and not table.db and table.name in ctes:
                point_at(table, ctes[table.name])

        node = self.add_query(name, model, select)
        for source in sources_of(select):
            if pivots := source.args.get("pivots"):
                node.inputs[pivots[-1].alias] = None
            else:
                node.inputs[source.alias] = self._nodes.get(referenced_name(source))
        direct = {id(source) for source in sources_of(select) if not source.args.get("pivots")}
        elsewhere = [
            referenced_name(table) for table in select.find_all(exp.Table) if id(table) not in direct
        ]
        node.subquery_inputs = tuple(self._nodes[name] for name in elsewhere if name)
        normalize_joins(node)
        return node


def written_name(table: exp.Table) -> str:
    """A table's name with the quotes that its query gives it."""
    return ".".join(map(_as_written, table.parts))


def _as_written(identifier: exp.Expr) -> str:
    if identifier.args.get("quoted"):
        return quote(identifier.name)
    return identifier.name


def _rename_table(table: exp.Table, real: exp.Table) -> None:
    for part in ("this", "db", "catalog"):
        identifier = real.args.get(part)
        table.set(part, identifier.copy() if identifier else None)


def _union_sides(union: exp.SetOperation) -> list[exp.Expr]:
    """The branches of a chain of like unions, from the left."""
    sides = [union.expression]
    left = union.this
    while _is_same_operation(left, union):
        sides.append(left.expression)
        left = left.this
    return [left, *reversed(sides)]


def _is_same_operation(query: exp.Expr, union: exp.SetOperation) -> bool:
    if type(query) is not type(union):
        return False
    return all(query.args.get(option) == union.args.get(option) for option in ("distinct", "by_name"))
