"""Queries over a step's rows that have yet to say what they select, and the joins inside a step."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from dw_core.sql.query_graph import reference
from dw_core.sql.query_node import ROW, Conditions, QueryNode, aliases_in, conjuncts, own, realias, substitute

MOST_CONDITIONS = 8
_HIT = "dw_hit"


@dataclass(frozen=True)
class Match:
    """A join, seen from the side that is looked up."""

    step: QueryNode
    alias: str
    position: int
    """How many joins the step has up to and including this one."""
    keys: Conditions
    lookup_keys: Conditions
    filters: Conditions
    """The rest of the ON clause."""

    @property
    def join(self) -> exp.Join:
        return self.step.joins[self.position - 1]


def match_of(step: QueryNode, alias: str, position: int) -> Match:
    keys, lookup_keys, filters = [], [], []
    for condition in conjuncts(step.joins[position - 1].args.get("on")):
        sides = (
            (condition.this, condition.expression) if isinstance(condition, (exp.EQ, exp.NullSafeEQ)) else ()
        )
        theirs = [side for side in sides if aliases_in(side) == {alias}]
        ours = [side for side in sides if (read := aliases_in(side)) and alias not in read]
        if theirs and ours:
            keys += ours
            lookup_keys += theirs
        else:
            filters.append(condition)
    return Match(step, alias, position, tuple(keys), tuple(lookup_keys), tuple(filters))


def outer_match(step: QueryNode, alias: str) -> Match | None:
    """The outer join that can leave an input without a row."""
    index = list(step.inputs).index(alias) if alias in step.inputs else len(step.inputs)
    for position, join in enumerate(step.joins, 1):
        if position >= index and join.side in ("FULL", "LEFT" if position == index else "RIGHT"):
            return match_of(step, alias, position)
    return None


def output(rows: QueryNode, conditions: Iterable[exp.Expr] = ()) -> exp.Select:
    return exp.Select().from_(reference(rows, ROW)).where(*conditions)


def inside(
    step: QueryNode,
    conditions: Iterable[exp.Expr] = (),
    *,
    joins: int | None = None,
    marked: Collection[str] = (),
) -> exp.Select:
    """A step's FROM clause and its first `joins` joins, under the conditions that read nothing else.

    `unmatched` can be asked of the inputs that are `marked`, whose inner joins are made outer for that.
    """
    frame = exp.Select()
    if step.clause("from_"):
        frame.set("from_", step.clause("from_").copy())
        frame.set("joins", [join.copy() for join in step.joins[:joins]])
    for clause in filter(None, (frame.args.get("from_"), *frame.args.get("joins", ()))):
        if (alias := clause.this.alias) in marked:
            flagged = exp.select(exp.Star(), exp.alias_("1", _HIT, quoted=True)).from_(clause.this)
            clause.set("this", flagged.subquery(exp.to_identifier(alias, quoted=True)))
            if isinstance(clause, exp.Join) and not clause.side and clause.args.get("on"):
                clause.set("side", "LEFT")
                clause.set("kind", None)
    later = set(list(step.inputs)[len(step.joins[:joins]) + 1 :])
    return frame.where(*(c for c in conditions if not aliases_in(c) & later))


def key_counts(
    frame: exp.Select, keys: Sequence[exp.Expr], names: Sequence[str], count: str = "copies"
) -> exp.Select:
    """Each whole key, and how many rows have it."""
    named = (exp.alias_(key, name, quoted=True) for key, name in zip(keys, names, strict=True))
    counted = frame.where(*all_present(keys)).select(*named, exp.alias_(exp.Count(this=exp.Star()), count))
    return counted.group_by(*(exp.Literal.number(i + 1) for i in range(len(keys))))


def unmatched(alias: str) -> exp.Expr:
    return is_null(exp.column(_HIT, alias, quoted=True))


def is_null(value: exp.Expr) -> exp.Expr:
    return exp.Is(
        this=value.copy() if isinstance(value, exp.Column) else exp.paren(value), expression=exp.null()
    )


def all_present(values: Iterable[exp.Expr]) -> Conditions:
    return tuple(exp.not_(is_null(value)) for value in values)


def within(step: QueryNode, keep: Conditions) -> Conditions:
    """What a row of the step's inputs must meet to come out of it and meet `keep`."""
    return (*step.where, *filter(None, map(step.inward, keep)))


def narrow(step: QueryNode, alias: str, conditions: Conditions) -> Conditions:
    """What a row of one input must meet to take part. It errs towards keeping rows."""
    kept = [c for c in conditions if aliases_in(c) == {alias}]
    for position, join in enumerate(step.joins, 1):
        if join.kind in ("ANTI", "SEMI") or (join.side and join.this.alias != alias) or join.side == "RIGHT":
            continue
        match = match_of(step, alias, position)
        kept += [c for c in match.filters if aliases_in(c) == {alias}]
        for theirs, ours in list(zip(match.keys, match.lookup_keys, strict=True))[:1]:
            other, *more = aliases_in(theirs)
            if not more and (rows := step.inputs.get(other)):
                wanted = (c for c in conditions if aliases_in(c) == {other})
                values = exp.select(theirs.copy()).from_(reference(rows, other)).where(*wanted)
                kept.append(exp.In(this=exp.paren(ours), query=values.subquery()))
    return tuple(realias(condition, alias) for condition in kept[:MOST_CONDITIONS])


def into_branch(union: QueryNode, branch: QueryNode, keep: Sequence[exp.Expr]) -> Conditions:
    names = {column: union.in_branch(column, branch) for column in union.columns}
    formulas = {ours: own(theirs) if theirs else exp.null() for ours, theirs in names.items()}
    return tuple(substitute(condition, ROW, formulas) for condition in keep)
