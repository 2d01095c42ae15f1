"""The suspects and findings for a join that finds no match."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from dw_core.diagnosis.rules.suspects import Suspect
from dw_core.diagnosis.search.lookups import describe_join
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.unmatched_keys import DroppedKeys, UnmatchedKeys
from dw_core.errors import logged_and_ignored
from dw_core.incidents.diagnosis import Finding, Join
from dw_core.sql.expressions import Conditions, none_null, not_reading
from dw_core.sql.fragments import from_inputs, is_unmatched
from dw_core.sql.joins import LookupJoin
from dw_core.sql.query_node import Untraceable
from dw_core.words import count, listed

MOST_KEYS = 50


class UnmatchedJoin:
    """A join whose rows have a key and find no match.

    `null_column` is the column that the join leaves NULL. It is None if the join drops the rows.
    """

    def __init__(self, probe: Probe, join: LookupJoin, null_column: str | None, list_keys: bool) -> None:
        self.probe = probe
        self.join = join
        self.null_column = null_column
        self.list_keys = list_keys
        self.model = join.node.model

    def suspects(self, conditions: Conditions, wrong_rows: float) -> Iterator[Suspect]:
        """Divide `wrong_rows` among the reasons, as they occur in the rows that meet `conditions`."""
        unmatched = UnmatchedKeys(self.probe, self.join, conditions)
        total = unmatched.missing.rows + sum(dropped.rows for dropped in unmatched.dropped)
        place = f"the join to {self.join.alias} in {self.model}"
        if unmatched.missing.rows:
            portion = wrong_rows * unmatched.missing.rows / total
            yield Suspect(portion, f"keys missing at {place}", self._missing_keys_finding)
        for dropped in unmatched.dropped:
            reason = "not yet built" if dropped.is_stale else "filtered out"
            explain = partial(self._dropped_keys_finding, dropped)
            yield Suspect(wrong_rows * dropped.rows / total, f"keys {reason} at {place}", explain)

    def _measure_whole_model(self) -> tuple[UnmatchedKeys, Join, tuple[str, ...]]:
        """The unmatched keys, the join and the evidence, over all rows, as the model's owner counts them."""
        join = self.join
        where = not_reading([join.alias], join.node.where)
        unmatched = UnmatchedKeys(self.probe, join, where)
        joined_rows = from_inputs(join.node, where, joins=join.number, flagged=[join.alias])
        has_no_match = is_unmatched(join.alias)
        has_unmatched_key = has_no_match.and_(*none_null(join.keys))
        rows, unmatched_rows, rows_with_key = self.probe.counts(
            joined_rows, join.node, has_no_match, has_unmatched_key
        )
        filtered = [dropped for dropped in unmatched.dropped if not dropped.is_stale]
        described = replace(
            describe_join(self.probe, join),
            missing_rows=unmatched.missing.rows,
            missing_count=unmatched.missing.keys,
            filtered_rows=sum(dropped.rows for dropped in filtered),
            filtered_count=sum(dropped.keys for dropped in filtered),
            null_key_rows=unmatched_rows - rows_with_key,
        )
        return unmatched, described, _evidence(described, rows, unmatched_rows)

    def _missing_keys_finding(self) -> Finding:
        """The lookup's seed or source lacks the keys."""
        unmatched, described, evidence = self._measure_whole_model()
        root = self.probe.graph.nodes.get(described.root or "")
        is_seed = root is not None and root.kind == "seed"
        if is_seed and self.list_keys and len(described.root_keys) == len(self.join.keys):
            described = replace(described, missing_keys=unmatched.missing_values(MOST_KEYS))
        with logged_and_ignored(Untraceable):
            if near_misses := unmatched.near_misses():
                described = replace(described, near_misses=near_misses)
                evidence += (f"{near_misses:,} of the missing keys would match but for case or spaces.",)

        lacking = described.root or described.lookup
        if is_seed:
            lacking = f"the seed {lacking}"
        if described.root not in (None, described.lookup):
            lacking += f" (through {described.lookup})"
        summary = (
            f"{self._effect(described.missing_rows)}: its join on {listed(described.keys)} meets "
            f"{count(described.missing_count, 'key')} missing from {lacking}."
        )
        return Finding(
            "missing_keys",
            self.model,
            summary,
            evidence,
            self.probe.owner_query(unmatched.missing_query()),
            column=self.null_column,
            rows=described.missing_rows,
            join=described,
        )

    def _dropped_keys_finding(self, in_scope: DroppedKeys) -> Finding:
        """The keys exist upstream, and a filter or a table that is out of date keeps them from the join."""
        unmatched, described, evidence = self._measure_whole_model()
        same_level = (
            other for other in unmatched.dropped if other.present_in.node is in_scope.present_in.node
        )
        dropped = next(same_level, in_scope)
        query = self.probe.owner_query(unmatched.dropped_query(dropped))
        dropping_node = dropped.dropped_by.node if dropped.dropped_by else self.join.node
        if dropped.is_stale:
            summary = (
                f"{dropping_node.model} is out of date: it lacks {count(dropped.keys, 'key')} "
                f"that its SQL gives now, so {self._effect(dropped.rows)}."
            )
            return Finding("not_rebuilt", dropping_node.model, summary, evidence, query)

        conditions = unmatched.excluding_filters(dropped)
        filters = tuple(self.probe.readable(condition, dropping_node) for condition in conditions)
        described = replace(described, filters=filters, filter_table=dropping_node.model)
        if filters:
            described = replace(described, filter_clause="where" if dropped.dropped_by else "on")
        return Finding(
            "filtered_keys",
            self.model,
            self._filtered_summary(described, dropped),
            evidence,
            query,
            column=self.null_column,
            rows=dropped.rows,
            join=described,
        )

    def _filtered_summary(self, described: Join, dropped: DroppedKeys) -> str:
        conditions = " and ".join(described.filters)
        if dropped.dropped_by is None:
            culprit = f"the join's filter `{conditions}`"
        elif described.filters:
            culprit = f"the filter `{conditions}` in {described.filter_table}"
        else:
            culprit = f"the SQL in {described.filter_table}"
        if described.filter_table == self.model:
            exists_in = described.lookup
        else:
            exists_in = described.root or dropped.present_in.node.model
        return (
            f"{self._effect(dropped.rows)}: their {listed(described.keys)} exists in {exists_in}, "
            f"but {culprit} excludes it ({count(dropped.keys, 'key')})."
        )

    def _effect(self, rows: int) -> str:
        """What the unmatched rows do to the model, as a clause."""
        if self.null_column:
            return f"{self.null_column} is NULL in {count(rows, 'row')} of {self.model}"
        return f"{self.model} loses {count(rows, 'row')}"


def _evidence(join: Join, rows: int, unmatched_rows: int) -> tuple[str, ...]:
    """How many of a join's rows find no match, and for which reasons."""
    lines = [
        f"{unmatched_rows:,} of {count(rows, 'row')} find no match in {join.lookup} on {join.condition}.",
        f"Missing from {join.root or join.lookup}: {count(join.missing_count, 'key')}, "
        f"in {count(join.missing_rows, 'row')}.",
        f"Present but excluded by a filter: {count(join.filtered_count, 'key')}, "
        f"in {count(join.filtered_rows, 'row')}.",
    ]
    if join.null_key_rows:
        lines.append(f"No {listed(join.keys)} to look up: {count(join.null_key_rows, 'row')}.")
    return tuple(lines)
