"""The columns of one side's tables, worked out from SQL, seed files and, if there is one, the warehouse."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlglot import Dialect, exp

from dw_core.errors import log_handled
from dw_core.names import split_name
from dw_core.review.queries import SCHEMA, QueryReader
from dw_core.review.scopes import WRITTEN, left_out_by, stars_of
from dw_core.review.side import Side
from dw_core.sql.query_graph import QueryGraph, StoredTable, TableName
from dw_core.sql.query_node import QueryNode, Untraceable

_LATER_RUNS = "#incremental"
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


@dataclass(frozen=True)
class Columns:
    """What is known of a table's columns."""

    names: tuple[str, ...] = ()
    """As the dialect normalizes them."""
    is_whole: bool = False
    """False if there may be others, as under `select *` from a source."""
    left_out: frozenset[str] = field(default_factory=frozenset)
    """Lower-case names that are surely not among those others."""

    @property
    def lower(self) -> list[str]:
        return [name.lower() for name in self.names]


class Models:
    """One side's query graph, with tables known by unique id. It is that graph's resolver too."""

    def __init__(self, side: Side, other: Side) -> None:
        self.side = side
        self.queries = QueryReader(side, other)
        self.graph = QueryGraph(self, side.dialect)
        self.built: dict[str, Mapping[str, str]] = {}
        """The type of each column of the tables that the warehouse was asked about."""
        self._ids = {uid.lower(): uid for uid in (*other.tables, *side.tables)}
        self._columns: dict[str, Columns] = {}

    def definition(self, uid: str, *, later_runs: bool = False) -> QueryNode | None:
        """The final node of a model's or a test's SQL. None if it has none that can be followed."""
        if uid not in self.side.entries.all or self.side.node(uid).resource_type in ("seed", "source"):
            return None
        if uid not in self._columns:  # Parents first, so that a long chain is not read by recursion.
            graph = self.side.graph
            for ancestor in graph.in_build_order(set(graph.upstream(uid)) - self._columns.keys()):
                self._known_columns(ancestor)
        return self._definition(uid, later_runs=later_runs)

    def problem(self, uid: str) -> str:
        """Why a model has no definition."""
        return self.queries.of(uid).problem or "its SQL cannot be followed"

    def columns(self, uid: str) -> Columns:
        self.definition(uid)
        return self._known_columns(uid)

    def identify(self, name: str) -> TableName:
        parts = [part.text.lower() for part in split_name(name)]
        table = self._ids.get(parts[-1], parts[-1]) if parts[0] == SCHEMA else ".".join(parts)
        return TableName(table, table)

    def describe(self, name: str) -> StoredTable:
        columns = self._known_columns(name)
        return StoredTable(exp.table_(name), columns.names if columns.is_whole else ())

    def query_of(self, model: str) -> exp.Query | None:
        queries = self.queries.of(model.removesuffix(_LATER_RUNS))
        query = queries.incremental if model.endswith(_LATER_RUNS) else queries.either
        if query is None:
            return None
        query = query.copy()
        for column in query.find_all(exp.Column):
            column.meta[WRITTEN] = True
        return query

    def ephemeral_model(self, name: str, reader: str) -> str | None:
        """None, since ephemeral models are read as tables here."""
        return None

    def _definition(self, uid: str, *, later_runs: bool = False) -> QueryNode | None:
        """Neither build counts as known unless both can be followed, or a change could hide in the other."""
        try:
            full, later = self.graph.definition(uid), self.graph.definition(uid + _LATER_RUNS)
        except Untraceable:
            log_handled()
            return None
        return later if later_runs else full

    def _known_columns(self, uid: str) -> Columns:
        if uid not in self._columns:
            self._columns[uid] = Columns()  # Until it is known, in case of a cycle.
            found = self._work_out(uid) if uid in self.side.tables else Columns()
            if not found.is_whole and uid in self.built:
                names = [self.normalized(name, quoted=True) for name in self.built[uid]]
                found = Columns(tuple(names), is_whole=True)
            self._columns[uid] = found
        return self._columns[uid]

    def _work_out(self, uid: str) -> Columns:
        node = self.side.tables[uid]
        if node.resource_type == "source":  # Its YAML may list only some.
            builders = self.side.graph.parents(uid)
            return self._known_columns(builders[0]) if builders else Columns()
        if node.resource_type == "seed":
            file = self.side.seed_file(uid)
            return Columns(tuple(map(self.normalized, file.columns)), is_whole=True) if file else Columns()
        definition = self._definition(uid)
        if definition is None:
            return Columns()
        found = self._of_node(definition)
        if node.resource_type != "snapshot":
            return found
        renamed = node.config.get("snapshot_meta_column_names") or {}
        added = [self.normalized(renamed.get(name) or name) for name in _SNAPSHOT_COLUMNS]
        return Columns((*found.names, *added), found.is_whole, found.left_out)

    def _of_node(self, node: QueryNode) -> Columns:
        if node.is_stored:
            return self._known_columns(node.model)
        if "*" not in node.columns:
            return Columns(node.columns, is_whole=True)
        if node.branches:
            return self._of_node(node.branches[0])
        names, left_out = [], []
        for star, source in stars_of(node):
            above, excepted = self._of_node(source), left_out_by(star)
            names += [name for name in above.names if name.lower() not in excepted]
            for alias in (*(star.args.get("rename") or ()), *(star.args.get("replace") or ())):
                names.append(alias.alias)
            if not above.is_whole:
                left_out.append(above.left_out | excepted)
        names += [name for name in node.columns if name != "*"]
        by_all = frozenset.intersection(*left_out) if left_out else frozenset()
        return Columns(tuple(dict.fromkeys(names)), left_out=by_all - {name.lower() for name in names})

    def normalized(self, name: str, *, quoted: bool = False) -> str:
        """A column's name as the warehouse would store it."""
        dialect = Dialect.get_or_raise(self.side.dialect)
        return dialect.normalize_identifier(exp.Identifier(this=name, quoted=quoted)).name
