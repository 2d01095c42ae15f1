"""The finding about a join that matches several rows, and any fault in its lookup."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from dw_core.diagnosis.rules.edits import weigh_edits
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.search.duplicate_counts import count_surplus, repeated_keys_query
from dw_core.diagnosis.search.duplicate_findings import with_incrementals
from dw_core.diagnosis.search.lookups import describe_join
from dw_core.diagnosis.search.position import Position
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Duplicates, Finding
from dw_core.sql.expressions import aliases_in, column_names, over_output_of
from dw_core.sql.fragments import from_inputs, from_output, key_names
from dw_core.sql.joins import LookupJoin
from dw_core.words import count, listed


class FanOuts:
    """Explains the joins that fan out in one search. `trace` finds where a position's duplicates begin."""

    def __init__(
        self, probe: Probe, history: BuildHistory, trace: Callable[[Position], list[Finding]]
    ) -> None:
        self.probe = probe
        self.history = history
        self.trace = trace
        self.lookup_faults: list[Finding] = []
        """Findings of their own, about lookups that repeat a key and should not."""

    def finding(self, at: Position, join: LookupJoin, extra_rows: int) -> Finding:
        """The join adds `extra_rows` to the SELECT at this position."""
        probe = self.probe
        described = describe_join(probe, join)
        lookup = join.node.input(join.alias)
        gain = count(extra_rows, "row")
        summary = f"{at.model} gains {gain}: its join to {described.lookup} matches several rows"
        evidence = [f"The join is on {described.condition}."]
        finding = Finding(
            "fan_out", at.model, f"{summary}.", tuple(evidence), rows=extra_rows, join=described
        )

        conditions = [part for part in (*join.filters, *join.node.where) if join.alias in aliases_in(part)]
        if not join.keys or any(aliases_in(part) != {join.alias} for part in conditions):
            # A lookup by date range repeats its keys by design, so counting them would show nothing.
            return with_incrementals(probe, replace(finding, query=self._repeats_after_join(at)), at.names)

        scope = over_output_of(join.alias, conditions)
        keys = over_output_of(join.alias, join.lookup_keys)
        lookup_rows = from_output(lookup, scope)
        rows = probe.row_count(lookup, scope)
        surplus = count_surplus(probe, lookup_rows, lookup, keys)
        key_text = listed(described.lookup_keys)
        summary += f" for one {key_text}."
        evidence.append(
            f"In {described.lookup}, {surplus:,} of {count(rows, 'row')} repeat another's {key_text}."
        )

        if surplus:
            in_lookup = Position.starting_at(lookup, column_names(keys), scope, surplus)
            for cause in self._causes_in_lookup(in_lookup, described.lookup):
                evidence.append(cause.summary)
                if cause.table not in (described.lookup, at.model):
                    summary += f" Those repeats begin in {cause.table}."
        finding = replace(
            finding,
            summary=summary,
            evidence=tuple(evidence),
            query=probe.owner_query(repeated_keys_query(lookup_rows, keys, key_names(keys))),
            duplicates=Duplicates(described.lookup_keys, rows, surplus, path=at.path_downstream),
        )
        return with_incrementals(probe, finding, at.names)

    def _repeats_after_join(self, at: Position) -> str:
        """The owner's query for the keys that repeat after the join. Empty if no key is being followed."""
        keys = [at.node.formula(column) for column in at.columns]
        if not keys:
            return ""
        joined_rows = from_inputs(at.node, at.node.where)
        return self.probe.owner_query(repeated_keys_query(joined_rows, keys, at.columns))

    def _causes_in_lookup(self, start: Position, lookup_table: str) -> list[Finding]:
        """Where a lookup's duplicates begin. Those that are faults are added to `lookup_faults` as well."""
        causes = []
        for finding in self.trace(start):
            cause = weigh_edits(replace(finding, failed_table=lookup_table), self.history, self.probe.graph)
            causes.append(cause)
            if self._is_fault(cause):
                self.lookup_faults.append(finding)
        return causes

    def _is_fault(self, cause: Finding) -> bool:
        """A lookup may repeat a key by design. It is at fault if that is new, or breaks a unique key."""
        if cause.kind == "fan_out" or cause.table in self.history.edited:
            return True
        if cause.duplicates is None:
            return False
        path = ((cause.table, cause.duplicates.key), *cause.duplicates.path)
        return any(self.history.is_key(table, key) for table, key in path)
