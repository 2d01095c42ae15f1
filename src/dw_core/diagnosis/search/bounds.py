"""How much of each table a search reads, where reading is billed or a table demands a partition filter."""

from __future__ import annotations

from collections import defaultdict

from dw_core.config.tables import TableSettings
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import logged_and_ignored
from dw_core.sql.bounds import either, on_one_column, stored_reads
from dw_core.sql.expressions import Conditions
from dw_core.sql.query_node import Untraceable


def window_bounds(
    probe: Probe, table: str, scope: Conditions, settings: TableSettings
) -> dict[str, Conditions]:
    """By table, from the failed one upstream: the span of time from which the checked rows can have come.

    A table that is left out is needed whole, as a lookup is. Where reading is free, all are left out.
    """
    if not probe.warehouse.engine.billed or not scope:
        return {}
    ways: dict[str, list[Conditions]] = defaultdict(list)
    ways[table].append(on_one_column(scope, _time_columns(probe, table, settings)))
    bounds = {}
    for model in reversed(probe.graph.in_build_order((table, *probe.graph.upstream(table)))):
        is_stored = probe.graph.nodes[model].relation is not None
        if not is_stored or model not in ways:
            continue
        bound = either(ways[model])
        followed = set()
        if bound:
            bounds[model] = bound
            with logged_and_ignored(Untraceable):
                if definition := probe.query_graph.definition(model):
                    for source, conditions in stored_reads(definition, bound):
                        ways[source.model].append(conditions)
                        followed.add(source.model)
        for parent in probe.parent_tables(model):
            if parent not in followed:
                ways[parent].append(())
    return bounds


def _time_columns(probe: Probe, table: str, settings: TableSettings) -> list[str]:
    """The columns on which a condition may spare the warehouse some reading."""
    relation = probe.relation(table)
    names = [column.name for column in relation.columns if relation.family(column).temporal]
    names += probe.warehouse.engine.pseudo_columns
    if relation.required_filter:
        names.append(relation.required_filter)
    if settings.window:
        names.append(settings.window.column.strip('"`'))
    return names
