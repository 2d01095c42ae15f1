"""Where a join's lookup takes its keys from, and the join as a finding describes it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlglot import exp

from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Join
from dw_core.sql.fragments import Match
from dw_core.sql.query_node import (
    Conditions,
    QueryNode,
    Untraceable,
    aliases_in,
    column_names,
    free_columns,
    passage,
    realias,
    shown,
)


@dataclass(frozen=True)
class Level:
    """A place on the way from a lookup to its root, and the lookup's keys as they are computed there."""

    rows: QueryNode
    keys: Conditions


def levels_of(probe: Probe, match: Match) -> list[Level]:
    """From the join's input up to the seed or source, or as far as the keys come from one place."""
    levels = [Level(match.step.input(match.alias), tuple(realias(k, match.alias) for k in match.lookup_keys))]
    try:
        while match.keys:
            rows, keys = levels[-1].rows, levels[-1].keys
            if rows.stored:
                built = probe.steps.built(rows.owner)
                if not built or not set(column_names(keys)) <= set(built.columns):
                    break
                if any(level.rows is built for level in levels):
                    break
                levels.append(Level(built, keys))
                continue
            formulas = tuple(filter(None, map(rows.inward, keys)))
            if len(formulas) < len(keys) or len(aliases := aliases_in(*formulas)) != 1:
                break
            alias = aliases.pop()
            levels.append(Level(rows.input(alias), tuple(realias(key, alias) for key in formulas)))
    except Untraceable:
        pass
    return levels


def describe_join(probe: Probe, match: Match) -> Join:
    levels = levels_of(probe, match)
    lookup = next((level for level in levels if level.rows.stored), levels[-1])
    on = match.join.args.get("on")
    join = Join(
        _first_table(lookup.rows).owner,
        match.alias,
        column_names(match.keys),
        _spelt(lookup),
        outer=bool(match.join.side),
        condition=shown(on, match.step, probe.steps.dialect) if on else "",
        output_keys=_output_names(probe, match),
    )
    first = next((column for key in match.keys for column in free_columns(key)), None)
    if first and (source := match.step.inputs.get(first.table)):
        join = replace(join, keys_from=_first_table(list(passage(source, first.name))[-1][0]).owner)
    last = levels[-1]
    node = probe.dbt.nodes.get(last.rows.owner)
    if last.rows.stored and (node is None or node.resource_type in ("seed", "source")):
        join = replace(join, root=last.rows.owner, root_keys=_spelt(last))
    return join


def _output_names(probe: Probe, match: Match) -> tuple[str, ...]:
    """An ephemeral model's steps end inside its reader, so its own SQL is not where to look."""
    last = probe.steps.built(match.step.owner) if probe.graph.nodes[match.step.owner].relation else match.step
    carried: dict[exp.Expr, str] = {}
    for column in last.columns if last else ():
        for rows, name in passage(last or match.step, column):
            if rows is match.step and name in rows.columns and name != "*":
                carried.setdefault(rows.formula(name), column)
    return tuple(carried[key] for key in match.keys) if all(key in carried for key in match.keys) else ()


def _first_table(rows: QueryNode) -> QueryNode:
    while further := next(filter(None, (*rows.branches, *rows.inputs.values())), None):
        rows = further
    return rows


def _spelt(level: Level) -> tuple[str, ...]:
    return tuple(map(level.rows.spelt, column_names(level.keys)))
