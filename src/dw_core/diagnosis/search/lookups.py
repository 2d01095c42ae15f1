"""Where a join's lookup takes its keys from, and the join as a finding describes it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlglot import exp

from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import logged_and_ignored
from dw_core.incidents.diagnosis import Join
from dw_core.sql.expressions import aliases_in, column_names, columns_in, over_output_of
from dw_core.sql.joins import LookupJoin
from dw_core.sql.query_node import QueryNode, Untraceable, column_origin, column_path


@dataclass(frozen=True)
class LookupLevel:
    """A node on the way from a join's lookup to its seed or source, with the keys as they are there."""

    node: QueryNode
    keys: tuple[exp.Expr, ...]
    """The join's lookup keys, over this node's output."""

    @property
    def key_columns(self) -> tuple[str, ...]:
        """The columns in the keys, as the catalogue spells them."""
        return tuple(map(self.node.spelt, column_names(self.keys)))


def lookup_levels(probe: Probe, join: LookupJoin) -> list[LookupLevel]:
    """From the join's input up to the seed or source, or as far as the keys come from one place."""
    levels = [LookupLevel(join.node.input(join.alias), over_output_of(join.alias, join.lookup_keys))]
    if not join.keys:
        return levels
    with logged_and_ignored(Untraceable):
        while upstream := _next_level(probe, levels):
            levels.append(upstream)
    return levels


def _next_level(probe: Probe, levels: list[LookupLevel]) -> LookupLevel | None:
    """The level upstream of the last one: a table's SQL, or the one input of a SELECT that has the keys."""
    node, keys = levels[-1].node, levels[-1].keys
    if node.is_stored:
        definition = probe.query_graph.definition(node.model)
        if definition is None or not set(column_names(keys)) <= set(definition.columns):
            return None
        if any(level.node is definition for level in levels):  # The model reads its own table.
            return None
        return LookupLevel(definition, keys)

    formulas = node.over_inputs(keys)
    aliases = aliases_in(*formulas)
    if len(formulas) < len(keys) or len(aliases) != 1:
        return None
    (alias,) = aliases
    return LookupLevel(node.input(alias), over_output_of(alias, formulas))


def describe_join(probe: Probe, join: LookupJoin) -> Join:
    """The join in terms of tables and columns, with no counts yet."""
    levels = lookup_levels(probe, join)
    deepest = levels[-1]
    lookup = next((level for level in levels if level.node.is_stored), deepest)
    on_clause = join.clause.args.get("on")
    described = Join(
        lookup=_first_table(lookup.node),
        alias=join.alias,
        keys=column_names(join.keys),
        lookup_keys=lookup.key_columns,
        outer=bool(join.clause.side),
        condition=probe.readable(on_clause, join.node) if on_clause else "",
        output_keys=_output_keys(probe, join),
        keys_from=_table_with_keys(join),
    )
    dbt_node = probe.dbt.nodes.get(deepest.node.model)
    is_raw_data = dbt_node is None or dbt_node.resource_type in ("seed", "source")
    if deepest.node.is_stored and is_raw_data:
        return replace(described, root=deepest.node.model, root_keys=deepest.key_columns)
    return described


def _table_with_keys(join: LookupJoin) -> str | None:
    """The table that the first key is read from."""
    columns = columns_in(join.keys)
    if not columns:
        return None
    source = join.node.inputs.get(columns[0].table)
    if source is None:
        return None
    return _first_table(column_origin(source, columns[0].name).node)


def _output_keys(probe: Probe, join: LookupJoin) -> tuple[str, ...]:
    """What the model that has the join calls its keys. Empty unless it selects them all."""
    model = join.node.model
    # An ephemeral model's nodes are part of its reader's SQL, so its own SQL is not where to look.
    final = probe.query_graph.definition(model) if probe.graph.nodes[model].relation else join.node
    if final is None:
        return ()
    column_by_formula: dict[exp.Expr, str] = {}
    for column in final.columns:
        for node, name in column_path(final, column):
            if node is join.node and name in node.columns and name != "*":
                column_by_formula.setdefault(node.formula(name), column)
    if not all(key in column_by_formula for key in join.keys):
        return ()
    return tuple(column_by_formula[key] for key in join.keys)


def _first_table(node: QueryNode) -> str:
    """The table that is reached by always taking a node's first branch or input."""
    while True:
        sources = [source for source in (*node.branches, *node.inputs.values()) if source]
        if not sources:
            return node.model
        node = sources[0]
