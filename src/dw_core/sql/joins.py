"""The joins in a query node, each seen as looking keys up in one of its inputs."""

from __future__ import annotations

from dataclasses import dataclass

from sqlglot import exp

from dw_core.sql.expressions import Conditions, aliases_in, conjuncts
from dw_core.sql.query_node import QueryNode


@dataclass(frozen=True)
class LookupJoin:
    """A join, with its ON clause taken apart.

    In `orders o left join shops s on o.shop_id = s.id and s.is_open`, `alias` is `s`, `keys` has `o.shop_id`,
    `lookup_keys` has `s.id`, and `filters` has `s.is_open`.
    """

    node: QueryNode
    """The SELECT that has the join."""
    alias: str
    """The input that is looked up. In a right join, that is one of the earlier inputs."""
    number: int
    """Which of the node's joins this is, counting from 1."""
    keys: tuple[exp.Expr, ...]
    lookup_keys: tuple[exp.Expr, ...]
    filters: Conditions
    """The rest of the ON clause."""

    @property
    def clause(self) -> exp.Join:
        """The join as it stands in the query."""
        return self.node.joins[self.number - 1]

    @property
    def brings_in_lookup(self) -> bool:
        """Whether the lookup is the table after JOIN, so that the keys exist without this join."""
        return bool(self.clause.this.alias == self.alias)


def lookup_join(node: QueryNode, alias: str, number: int) -> LookupJoin:
    """Read a node's join of this number as a lookup in the input `alias`."""
    keys = []
    lookup_keys = []
    filters = []
    for condition in conjuncts(node.joins[number - 1].args.get("on")):
        if sides := _key_and_lookup_key(condition, alias):
            keys.append(sides[0])
            lookup_keys.append(sides[1])
        else:
            filters.append(condition)
    return LookupJoin(node, alias, number, tuple(keys), tuple(lookup_keys), tuple(filters))


def _key_and_lookup_key(condition: exp.Expr, alias: str) -> tuple[exp.Expr, exp.Expr] | None:
    """The sides of an equality between other inputs and the lookup `alias`, in that order."""
    if not isinstance(condition, (exp.EQ, exp.NullSafeEQ)):
        return None
    left, right = condition.this, condition.expression
    for key, lookup_key in ((left, right), (right, left)):
        key_aliases = aliases_in(key)
        if aliases_in(lookup_key) == {alias} and key_aliases and alias not in key_aliases:
            return key, lookup_key
    return None


def outer_join_of(node: QueryNode, alias: str) -> LookupJoin | None:
    """The first outer join that can leave the input `alias` without a row, and so make its columns NULL."""
    index = node.aliases.index(alias) if alias in node.inputs else len(node.inputs)
    for number, join in enumerate(node.joins, 1):
        is_optional_right_side = number == index and join.side in ("LEFT", "FULL")
        is_optional_left_side = number > index and join.side in ("RIGHT", "FULL")
        if is_optional_right_side or is_optional_left_side:
            return lookup_join(node, alias, number)
    return None
