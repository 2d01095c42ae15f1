"""Measuring why a join finds no match: the lookup never had the keys, or drops them on the way."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from sqlglot import exp

from dw_core.diagnosis.search.lookups import LookupLevel, lookup_levels
from dw_core.diagnosis.search.probe import Probe
from dw_core.sql.expressions import Conditions, count_star, none_null, not_reading, realias
from dw_core.sql.fragments import from_inputs, from_output, is_unmatched, key_counts, key_names
from dw_core.sql.joins import LookupJoin
from dw_core.sql.query_node import QueryNode, Untraceable
from dw_core.sql.references import reference

_KEYS_ALIAS = "unmatched"
_ROWS_COLUMN = "affected_rows"


class KeyCount(NamedTuple):
    """A number of distinct keys, and of the unmatched rows that have them."""

    rows: int
    keys: int


@dataclass(frozen=True)
class DroppedKeys:
    """Unmatched keys that exist at one level of the lookup, and are gone from the next one downstream."""

    present_in: LookupLevel
    dropped_by: LookupLevel | None
    """None if it is the join's own ON clause that excludes them."""
    rows: int
    keys: int

    @property
    def is_stale(self) -> bool:
        """Whether a stored table lacks keys that its SQL gives now. Otherwise, some SQL excludes them."""
        return self.dropped_by is not None and self.dropped_by.node.is_stored


class UnmatchedKeys:
    """The keys that a join does not match, in the rows that meet `conditions`. Making one runs queries.

    The keys are looked for at each level of the lookup, going upstream. Those that turn up are `dropped`,
    and those that are nowhere are `missing`.
    """

    def __init__(self, probe: Probe, join: LookupJoin, conditions: Conditions) -> None:
        if not join.keys:
            raise Untraceable(f"The join to {join.alias} in {join.node.model} compares no keys for equality.")
        self.probe = probe
        self.join = join
        levels = lookup_levels(probe, join)
        self._conditions = not_reading([join.alias], conditions)
        self._unmatched_rows = from_inputs(
            join.node,
            (*self._conditions, is_unmatched(join.alias), *none_null(join.keys)),
            joins=join.number,
            flagged=[join.alias],
        )
        self._key_names = key_names(join.keys)
        counted = key_counts(self._unmatched_rows, join.keys, self._key_names, _ROWS_COLUMN)
        self._keys_node = probe.query_graph.add_query(_KEYS_ALIAS, join.node.model, counted)

        self.missing = self._count()
        self.dropped: list[DroppedKeys] = []
        self._fullest_level = levels[0]
        if join.filters:
            self._look_in(levels[0], downstream=None)
        for downstream, level in pairwise(levels):
            if _can_drop_keys(downstream.node):
                self._look_in(level, downstream)

    def missing_query(self) -> exp.Select:
        """A query that lists the missing keys, the commonest first."""
        return self._listing(exp.not_(self._row_is_in(self._fullest_level)))

    def dropped_query(self, dropped: DroppedKeys) -> exp.Select:
        """A query that lists some dropped keys, the commonest first."""
        if dropped.dropped_by:
            survives = self._row_is_in(dropped.dropped_by)
        else:
            lookup = exp.select("1").from_(reference(dropped.present_in.node, self.join.alias))
            survives = exp.Exists(this=lookup.where(self.join.clause.args["on"]))
        return self._listing(self._row_is_in(dropped.present_in), exp.not_(survives))

    def missing_values(self, most: int) -> tuple[tuple[str, ...], ...]:
        """The commonest missing keys themselves, as text and sorted."""
        values = []
        for *key, _rows in self.probe.fetch(self.missing_query().limit(most), self.join.node):
            values.append(tuple(map(_as_text, key)))
        return tuple(sorted(values))

    def near_misses(self) -> int:
        """How many of the missing keys would match but for case or spaces."""
        level = self._fullest_level
        return self._count(exp.not_(self._key_is_in(level)), self._key_is_in(level, loosely=True)).keys

    def excluding_filters(self, dropped: DroppedKeys) -> Conditions:
        """The conditions in a WHERE or an ON clause that exclude some dropped keys."""
        if dropped.dropped_by is None:
            return self._excluding_on_filters(dropped.present_in.node)
        return self._excluding_where_filters(dropped.dropped_by)

    def _look_in(self, level: LookupLevel, downstream: LookupLevel | None) -> None:
        """Move the keys that `level` has from `missing` to `dropped`."""
        if not self.missing.rows:
            return
        still_missing = self._count(exp.not_(self._key_is_in(level)))
        if still_missing.rows < self.missing.rows:
            rows = self.missing.rows - still_missing.rows
            keys = self.missing.keys - still_missing.keys
            self.dropped.append(DroppedKeys(level, downstream, rows, keys))
            self.missing = still_missing
            self._fullest_level = level

    def _excluding_on_filters(self, lookup: QueryNode) -> Conditions:
        """Join the lookup again on the keys alone, and see which of the other conditions fail."""
        join, alias = self.join, "dw_other"
        if len(join.filters) == 1:
            return join.filters
        same_keys = []
        for key, lookup_key in zip(join.keys, join.lookup_keys, strict=True):
            same_keys.append(key.eq(realias(lookup_key, join.alias, alias)))
        rows = self._unmatched_rows.join(reference(lookup, alias), on=exp.and_(*same_keys))
        tests = tuple(realias(condition, join.alias, alias) for condition in join.filters)
        return self._failing_filters(rows, join.filters, tests)

    def _excluding_where_filters(self, level: LookupLevel) -> Conditions:
        """See which WHERE conditions fail on the input rows that have the unmatched keys."""
        node = level.node
        filters = node.where
        is_only_explanation = len(filters) == 1 and not node.joins and not node.reduces
        if not filters or is_only_explanation:
            return filters
        same_keys = self._equal_to_unmatched(node.over_inputs(level.keys))
        unmatched_key = exp.select("1").from_(reference(self._keys_node, _KEYS_ALIAS)).where(*same_keys)
        rows = from_inputs(node, [exp.Exists(this=unmatched_key)])
        return self._failing_filters(rows, filters, filters)

    def _failing_filters(self, rows: exp.Select, filters: Conditions, tests: Conditions) -> Conditions:
        """The filters that are alone in excluding some row; or, if none is, all that exclude any.

        `tests` are the same filters, as they can be asked of `rows`.
        """
        fails = []
        fails_alone = []
        for index, test in enumerate(tests):
            is_not_true = exp.not_(exp.Coalesce(this=exp.paren(test), expressions=[exp.false()]))
            fails.append(is_not_true)
            fails_alone.append(exp.and_(is_not_true, *tests[:index], *tests[index + 1 :]))
        _, *counts = self.probe.counts(rows, self.join.node, *fails_alone, *fails)
        excluded_alone, excluded_at_all = counts[: len(tests)], counts[len(tests) :]
        excluded = excluded_alone if any(excluded_alone) else excluded_at_all
        return tuple(condition for condition, number in zip(filters, excluded, strict=True) if number)

    def _count(self, *conditions: exp.Expr) -> KeyCount:
        """Count the unmatched keys that meet the conditions."""
        keys = exp.Select().from_(reference(self._keys_node, _KEYS_ALIAS)).where(*conditions)
        total_rows = exp.Sum(this=exp.column(_ROWS_COLUMN, exp.to_identifier(_KEYS_ALIAS, quoted=True)))
        row_count, key_count = self.probe.aggregate(keys, self.join.node, total_rows, count_star())
        return KeyCount(int(row_count or 0), int(key_count))

    def _listing(self, *conditions: exp.Expr) -> exp.Select:
        """A query for people to read, so without the join itself where that can be left out."""
        join = self.join
        rows = self._unmatched_rows
        if join.brings_in_lookup:
            rows = from_inputs(join.node, self._conditions, joins=join.number - 1)
        counted = key_counts(rows.where(*conditions), join.keys, self._key_names, _ROWS_COLUMN)
        key_positions = [str(index + 1) for index in range(len(join.keys))]
        return counted.order_by(exp.column(_ROWS_COLUMN).desc(), *key_positions)

    def _row_is_in(self, level: LookupLevel) -> exp.Expr:
        """A condition on the join's own rows: `level` has the row's key."""
        same_keys = [theirs.eq(ours) for theirs, ours in zip(level.keys, self.join.keys, strict=True)]
        return exp.Exists(this=from_output(level.node, same_keys).select("1"))

    def _key_is_in(self, level: LookupLevel, *, loosely: bool = False) -> exp.Expr:
        """A condition for `_count`: `level` has the key. With `loosely`, case and spaces are ignored."""
        same_keys = self._equal_to_unmatched(level.keys, loosely=loosely)
        return exp.Exists(this=from_output(level.node, same_keys).select("1"))

    def _equal_to_unmatched(self, keys: tuple[exp.Expr, ...], *, loosely: bool = False) -> list[exp.Expr]:
        conditions: list[exp.Expr] = []
        for name, key in zip(self._key_names, keys, strict=True):
            unmatched_key = exp.column(name, _KEYS_ALIAS, quoted=True)
            if loosely:
                conditions.append(_trimmed_lower_case(key).eq(_trimmed_lower_case(unmatched_key)))
            else:
                conditions.append(key.eq(unmatched_key))
        return conditions


def _can_drop_keys(node: QueryNode) -> bool:
    """Whether a node may lack keys that the next level upstream has."""
    if node.is_stored:
        return not node.is_view
    return bool(node.where or node.reduces or any(join.side != "LEFT" for join in node.joins))


def _trimmed_lower_case(value: exp.Expr) -> exp.Expr:
    return exp.Lower(this=exp.Trim(this=exp.cast(value, "text")))


def _as_text(value: object) -> str:
    """A value as a seed's CSV file would have it."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)
