"""Whether each window of a table is made from the same window of a table above it, by the SQL between."""

from __future__ import annotations

from typing import NamedTuple

from sqlglot import exp

from dw_core.config.tables import TimeWindow
from dw_core.diagnosis.search.offline import query_graph_from_manifest
from dw_core.errors import DwError, logged_and_ignored
from dw_core.lineage.graph import Graph
from dw_core.runtime.catalog import Catalog, dbt_of
from dw_core.runtime.gates.time_columns import may_be_cut_elsewhere
from dw_core.runtime.project import Project
from dw_core.sql.bounds import stored_reads
from dw_core.sql.expressions import Conditions, is_null, output_column
from dw_core.sql.query_graph import QueryGraph
from dw_core.sql.query_node import Untraceable
from dw_core.store import tables

_TO_A_DAY = (exp.Date, exp.TsOrDsToDate)
_TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_WITHIN_A_DAY = ("SECOND", "MINUTE", "HOUR", "DAY")


class Passage(NamedTuple):
    """How a row's time changes on the way."""

    by_day: bool
    """Whether it is rounded down, by up to a day."""
    zone: str
    may_shift: bool = False
    """Whether that is done in the session's time zone, which need not be the window's."""


def passage_between(project: Project, catalog: Catalog, source: str, table: str) -> Passage | None:
    """None if the table mixes the windows of `source`, or may. It is worked out once for each manifest."""
    if (source, table) not in catalog.passages:
        catalog.passages[source, table] = _find(project, catalog, source, table)
    found: Passage | None = catalog.passages[source, table]
    return found


def _find(project: Project, catalog: Catalog, source: str, table: str) -> Passage | None:
    theirs, ours = _window_of(catalog, source), _window_of(catalog, table)
    if theirs is None or ours is None:
        return None
    zone = ours.timezone or project.config.timezone
    if ours.independent:
        return Passage(by_day=False, zone=zone) if _all_vouched_for(catalog, source, table) else None
    if _passes_another_member(catalog, source, table):
        return None
    if (theirs.timezone or project.config.timezone, theirs.format) != (zone, ours.format):
        return None

    def columns_of(name: str) -> tuple[str, ...]:
        """As its last check saw them. Without one, only its time is known."""
        with project.store.read() as connection:
            shape = tables.learned_shape(connection, name)
        window = _window_of(catalog, name)
        if shape.schema:
            return tuple(column.name for column in shape.schema)
        return (window.column,) if window else ()

    with logged_and_ignored(Untraceable, DwError):
        queries = query_graph_from_manifest(catalog.graph, dbt_of(project), table, columns_of)
        times = _times_read(queries, catalog.graph, source, table, ours.column)
        rounded = [_is_rounded(time, theirs.column) for time in times]
        if not rounded:
            return None
        may_shift = any(rounded) and may_be_cut_elsewhere(project, source, theirs, queries.dialect)
        return Passage(any(rounded), zone, may_shift)
    return None


def _passes_another_member(catalog: Catalog, source: str, table: str) -> bool:
    """Whether some way between the two leads through SQL that this member does not have."""
    if catalog.joined is None:
        return False
    lineage, own = catalog.lineage, catalog.graph
    on_the_way = {source, *lineage.downstream(source)} & {table, *lineage.upstream(table)}
    return any(on_the_way & (set(lineage.parents(each)) - set(own.parents(each))) for each in on_the_way)


def _window_of(catalog: Catalog, table: str) -> TimeWindow | None:
    settings = catalog.settings.get(table)
    return settings.window if settings else None


def _all_vouched_for(catalog: Catalog, source: str, table: str) -> bool:
    """A table's word covers its own step, so each stored table on the way must give it."""
    graph = catalog.lineage
    between = set(graph.downstream(source)) & set(graph.upstream(table))
    windows = [_window_of(catalog, each) for each in between if graph.nodes[each].relation]
    return all(window and window.independent for window in windows)


def _times_read(queries: QueryGraph, graph: Graph, source: str, table: str, column: str) -> list[exp.Expr]:
    """The table's time, as an expression over `source`, for each time that this is read on the way.

    Raises:
        Untraceable: Some rows of `source` are read whatever their time.
    """
    on_the_way = {source, *graph.downstream(source)}
    definition = queries.definition(table)
    name = definition and definition.find(column)
    pending: list[tuple[str, Conditions]] = [(table, (is_null(output_column(name or column)),))]
    times = []
    for model, conditions in pending:
        if model == source:
            times.append(conditions[0].this)
            continue
        definition = queries.definition(model)
        if definition is None:
            raise Untraceable(f"{model} has no SQL to read.")
        reads = [(node.model, pushed) for node, pushed in stored_reads(definition, conditions)]
        reads = [read for read in reads if read[0] in on_the_way and read[0] != model]
        if not reads or not all(pushed for _, pushed in reads):
            raise Untraceable(f"{model} mixes the windows of {source}.")
        pending += [read for read in reads if read not in pending]
    return times


def _is_rounded(time: exp.Expr, column: str) -> bool:
    """Whether `time` is the column rounded down, or else just the column. Raises Untraceable if neither."""
    time = time.unnest()
    if isinstance(time, exp.Column) and time.name.lower() == column.strip('"`').lower():
        return False
    is_cast = isinstance(time, exp.Cast) and time.to.this in exp.DataType.TEMPORAL_TYPES
    is_truncation = isinstance(time, _TRUNCATIONS) and time.text("unit").upper() in _WITHIN_A_DAY
    if not (is_cast or is_truncation or isinstance(time, _TO_A_DAY)) or time.args.get("zone"):
        raise Untraceable(f"The time is computed from {column}.")
    _is_rounded(time.this, column)
    return True
