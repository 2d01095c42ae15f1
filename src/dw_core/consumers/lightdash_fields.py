"""From the fields of a Lightdash chart to the tables and columns that its query reads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from sqlglot import exp

from dw_core.consumers.found import Reads
from dw_core.consumers.lightdash_shapes import Explore, Field, MetricQuery
from dw_core.consumers.sql_reads import (
    SETTING,
    column_paths,
    guessed_reads,
    names_of,
    parse_query,
    reads_of_query,
    stored_tables,
)
from dw_core.lineage.graph import ALL_COLUMNS

_REFERENCE = re.compile(r"\$\{([\w.]+)\}")
_OWN_TABLE = "dw_own_table"


def field_id(table: str, name: str) -> str:
    """As Lightdash makes it."""
    return f"{table}_{name.replace('.', '__')}"


def fields_of(explore: Explore) -> dict[str, Field]:
    """By id."""
    fields = {}
    for table in explore.tables.values():
        for field in (*table.dimensions.values(), *table.metrics.values()):
            fields[field_id(field.table, field.name)] = field
    return fields


def values_under(key: str, tree: Any) -> Iterator[str]:
    """The texts under a key, at any depth. Filters nest, and their targets name fields."""
    if isinstance(tree, dict):
        if isinstance(tree.get(key), str):
            yield tree[key]
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from values_under(key, branch)


def reads_of_chart(
    explore: Explore, fields: dict[str, Field], query: MetricQuery, filtered_by: Iterable[str]
) -> Reads:
    """`filtered_by` are the fields of a dashboard's or a delivery's filters. Other explores' do not apply."""
    own = [*(query.additional_metrics or ()), *(query.custom_dimensions or ())]
    fields = fields | {field.id or field_id(field.table, field.name): field for field in own}
    calculations = {calculation.name for calculation in query.table_calculations or ()}
    used = [*query.dimensions, *query.metrics, *values_under("fieldId", [query.filters, query.sorts])]

    usage = _Usage(explore, fields)
    usage.use_table(explore.base_table)
    usage.use_filters(explore.tables[explore.base_table].required_filters, explore.base_table)
    for join in explore.joined_tables:
        if join.always:
            usage.use_table(join.table)
    for name in used:
        if name in fields or name not in calculations:
            usage.use_field(name)
    for name in filtered_by:
        if name in fields:
            usage.use_field(name)
    return usage.reads()


class _Expression(NamedTuple):
    columns: list[list[str]]
    tables: list[str]
    """Those that its subqueries read."""
    has_star: bool


@lru_cache(maxsize=10_000)
def _parsed(sql: str, dialect: str | None) -> _Expression | None:
    query = parse_query(f"SELECT (\n{sql}\n)", dialect)
    if query is None:
        return None
    tables = [name for table in stored_tables(query) for name in names_of(table)]
    stars = [star for star in query.find_all(exp.Star) if not isinstance(star.parent, exp.Count | exp.Column)]
    return _Expression(column_paths(query), tables, bool(stars))


@lru_cache(maxsize=10_000)
def _plain_table(sql_table: str, dialect: str | None) -> str | None:
    query = parse_query(f"SELECT * FROM {sql_table}", dialect)
    if query is None or query.find(exp.Subquery, exp.Join, exp.Pivot):
        return None
    return next((name for table in stored_tables(query) for name in names_of(table)), None)


class _Usage:
    """Follows fields into their SQL, and tables into their joins and row filters."""

    def __init__(self, explore: Explore, fields: dict[str, Field]) -> None:
        self._explore, self._fields = explore, fields
        self._aliases = {alias.lower(): alias for alias in explore.tables}
        self._columns: dict[str, set[str]] = {}
        """By the explore's name for each table that the query joins."""
        self._unqualified: set[str] = set()
        self._followed: set[str] = set()
        self._reads = Reads()

    def reads(self) -> Reads:
        for alias, columns in self._columns.items():
            table = self._explore.tables[alias]
            # A join makes Lightdash count by the keys.
            keys = map(str.lower, table.primary_key or ()) if len(self._columns) > 1 else ()
            self._add_source(table.sql_table, {*columns, *keys, *self._unqualified})
        return self._reads

    def use_table(self, alias: str, *columns: str) -> None:
        table = self._explore.tables.get(alias)
        if table is None:
            self._reads.gaps.append(f"The token's account cannot see the table {alias}.")
            return
        is_new = alias not in self._columns
        self._columns.setdefault(alias, set()).update(columns)
        if not is_new:
            return
        if row_filter := table.sql_where or table.uncompiled_sql_where:
            self._use_sql(row_filter, alias)
        for join in self._explore.joined_tables:
            if join.table == alias:
                self._use_sql(join.compiled_sql_on or join.sql_on, alias, join.tables_references)

    def use_field(self, name: str) -> None:
        if name in self._followed:
            return
        self._followed.add(name)
        field = self._fields.get(name)
        if field is None:  # It was removed, or is hidden from the token's account.
            aliases = [alias for alias in self._explore.tables if name.startswith(f"{alias}_")]
            for alias in aliases or self._explore.tables:
                self.use_table(alias, ALL_COLUMNS)
            return
        self.use_table(field.table)
        compiled = None if field.compiled_sql == "NULL" else field.compiled_sql  # It did not compile.
        for sql in filter(None, [compiled or field.sql, *(field.distinct_keys or ())]):
            self._use_sql(sql, field.table, field.tables_references)
        self.use_filters(field.filters, field.table)
        for other in filter(None, (field.dimension_id, field.base_metric_id, field.time_dimension_id)):
            self.use_field(other)

    def use_filters(self, filters: Any, alias: str) -> None:
        for reference in values_under("fieldRef", filters):
            self._use_reference(reference, alias)

    def _use_reference(self, reference: str, alias: str) -> None:
        table, _, name = reference.partition(".")
        name = field_id(table, name) if table in self._explore.tables and name else field_id(alias, reference)
        self.use_field(name if name in self._fields or name.lower() not in self._fields else name.lower())

    def _use_sql(self, sql: str, alias: str, referenced: list[str] | None = None) -> None:
        def fill_in(found: re.Match[str]) -> str:
            if SETTING.fullmatch(found[0]):
                return found[0]
            if found[1] == "TABLE":
                return _OWN_TABLE
            self._use_reference(found[1], alias)
            return "(0)"

        for other in referenced or ():
            self.use_table(other)
        sql = _REFERENCE.sub(fill_in, sql)
        expression = _parsed(sql, self._explore.target_database)
        if expression is None:
            named = [self._aliases[word] for word in re.findall(r"\w+", sql.lower()) if word in self._aliases]
            for other in (alias, *named):
                self.use_table(other)
            self._unqualified.add(ALL_COLUMNS)
            if (guessed := guessed_reads(sql)).columns:
                self._reads.update(guessed)
            return
        for name in expression.tables:
            self._reads.add(name)
        if expression.has_star and not expression.tables:
            self._unqualified.add(ALL_COLUMNS)
        for first, *rest in expression.columns:
            if table := (alias if first == _OWN_TABLE else self._aliases.get(first)):
                self.use_table(table, rest[0] if rest else ALL_COLUMNS)
            else:
                self._unqualified.add(first)

    def _add_source(self, sql_table: str, columns: set[str]) -> None:
        """A virtual view or a `sql_from` may be a query. Its tables are read whole."""
        dialect = self._explore.target_database
        if name := _plain_table(sql_table, dialect):
            self._reads.add(name, columns)
        else:
            self._reads.update(reads_of_query(f"SELECT * FROM {sql_table}", dialect))
