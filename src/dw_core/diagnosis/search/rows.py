"""Following the rows of one symptom upstream, step by step through each model's SQL."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta
from zoneinfo import ZoneInfo

from dw_core.checks.results import Window
from dw_core.diagnosis.rules.cases import FailureToExplain
from dw_core.diagnosis.rules.edits import weigh_edits
from dw_core.diagnosis.rules.segments import main_segment
from dw_core.diagnosis.rules.symptoms import (
    ExtraNulls,
    LateData,
    OtherFailure,
    RepeatedKey,
    SchemaChange,
    SegmentMove,
    ShareChange,
    Symptom,
    VolumeChange,
)
from dw_core.diagnosis.search.bounds import window_bounds
from dw_core.diagnosis.search.duplicates import find_duplicates
from dw_core.diagnosis.search.null_shares import nulls_behind_share
from dw_core.diagnosis.search.nulls import find_nulls
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.schema import find_schema_changes
from dw_core.diagnosis.search.scope import WindowScopes, check_scope, earlier_window
from dw_core.diagnosis.search.segment_moves import find_move_to_null, segment_move_finding
from dw_core.diagnosis.search.staleness import find_staleness
from dw_core.diagnosis.search.volume import find_volume_change
from dw_core.errors import DwError, Unreachable, log_handled
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.expressions import Conditions
from dw_core.sql.query_node import Untraceable

_WITHIN_WINDOW = (RepeatedKey, ExtraNulls, ShareChange, SegmentMove)
_RECENT, _YEAR = timedelta(days=35), timedelta(days=365)
_CAUSES_OF_EXTRA_ROWS = ("not_rebuilt", "source_duplicates", "model_duplicates", "fan_out", "rows_added")
_CAUSES_OF_FEWER_ROWS = ("not_rebuilt", "stale")


class RowSearch:
    """Hands each symptom to the search for its kind. `findings` are those of the symptoms before it.

    `list_keys` allows a finding to list the keys that a seed lacks, which are row values.
    """

    def __init__(self, probe: Probe, list_keys: bool, findings: Sequence[Finding]) -> None:
        self.probe = probe
        self.list_keys = list_keys
        self.findings = findings

    def follow(self, symptom: Symptom, case: FailureToExplain) -> list[Finding]:
        """Where the symptom's rows lead. Empty if they lead nowhere, and `ruled_out` then says why."""
        try:
            self._set_bounds(symptom, case)
            found = list(self._follow(symptom, case))
        except Unreachable:
            raise
        except (Untraceable, DwError) as reason:
            log_handled()
            self.probe.ruled_out.append(str(reason))
            return []
        noticed = [replace(finding, failed_table=symptom.table) for finding in found]
        return [weigh_edits(finding, case.history, self.probe.graph) for finding in noticed]

    def _set_bounds(self, symptom: Symptom, case: FailureToExplain) -> None:
        """Wrong rows are sought within the check's window. Lost or late ones take other windows to tell."""
        reading = self.probe.reading
        reading.bounds, reading.recent_since = {}, None
        if not self.probe.warehouse.engine.billed:
            return
        if isinstance(symptom, LateData):
            reading.recent_since = (case.failure.at - min(symptom.overdue, _YEAR) - _RECENT).date()
        elif isinstance(symptom, _WITHIN_WINDOW):
            reading.bounds = window_bounds(self.probe, symptom.table, self._scope(case), case.settings)

    def _follow(self, symptom: Symptom, case: FailureToExplain) -> Iterable[Finding]:
        probe, table = self.probe, symptom.table
        if isinstance(symptom, OtherFailure):
            return []
        if isinstance(symptom, SegmentMove):
            return self._follow_segment_move(symptom, case)
        if isinstance(symptom, RepeatedKey):
            return find_duplicates(probe, table, symptom.key, self._scope(case), case.history)
        if isinstance(symptom, ExtraNulls):
            return find_nulls(probe, symptom, self._scope(case), self.list_keys)
        if isinstance(symptom, ShareChange):
            return self._follow_share(symptom, case)
        if isinstance(symptom, SchemaChange):
            return find_schema_changes(probe, symptom, case.history)
        if isinstance(symptom, LateData):
            return [find_staleness(probe, symptom, max(case.failure.at, case.now or case.failure.at))]
        return self._follow_volume(symptom, case)

    def _follow_volume(self, symptom: VolumeChange, case: FailureToExplain) -> list[Finding]:
        """Look for the cause of a count or a sum, unless an earlier finding explains it."""
        ruled_out = self.probe.ruled_out
        earlier_findings = self._findings_upstream(symptom.table)
        if any(_explains_volume(finding, symptom) for finding in earlier_findings):
            return []

        lines_before = len(ruled_out)
        findings = find_volume_change(
            self.probe, symptom, self._window_scopes(case), case.history, self.list_keys
        )
        if earlier_findings and not findings:
            # Beside a known cause, one line will do for all that was measured in vain.
            measure = symptom.expr or "the row count"
            ruled_out[lines_before:] = [f"No other cause was found for {measure} in {symptom.table}."]
            return []
        return self._with_main_segment(findings, case, rising=symptom.value > symptom.expected)

    def _with_main_segment(
        self, findings: list[Finding], case: FailureToExplain, rising: bool
    ) -> list[Finding]:
        """Name the segment that has most of the change, by the first segmented metric that shows one."""
        for name, metric in case.settings.metrics.items():
            if not metric.by:
                continue
            segments = [result for result in case.results if (result.check, result.name) == ("metric", name)]
            main = main_segment(segments, rising)
            if main is None:
                continue
            direction = "rise" if rising else "fall"
            sentence = f"{metric.by} {main.segment} has {main.share:.0%} of the {direction} in {name}."
            if not findings:
                self.probe.ruled_out.append(sentence)
            return [
                replace(finding, summary=f"{finding.summary} {sentence}", segment=main.segment)
                for finding in findings
            ]
        return findings

    def _follow_share(self, symptom: ShareChange, case: FailureToExplain) -> list[Finding]:
        """Follow a metric as a column's NULLs, if it is that column's share of them."""
        node = self.probe.query_graph.stored(symptom.table)
        scope = self._scope(case)
        nulls = nulls_behind_share(
            self.probe, symptom, node, scope, case.settings.metrics.get(symptom.metric)
        )
        if nulls:
            return find_nulls(self.probe, nulls, scope, self.list_keys)
        return []

    def _follow_segment_move(self, symptom: SegmentMove, case: FailureToExplain) -> list[Finding]:
        """Rows that moved to NULL, or to a default for NULL, have a cause that the search for NULLs finds."""
        table, column = symptom.table, symptom.column
        causes = [finding for finding in self.findings if _was_noticed_in(finding, table, column)]
        if not causes and has_lineage(self.probe, table):
            causes = find_move_to_null(self.probe, symptom, self._scope(case), self.list_keys)
        if not causes:
            return [segment_move_finding(self.probe, symptom, case.history)]

        sentence = f"The total holds, so rows lost their {column} and did not vanish: {symptom.shift}."
        segment = symptom.shift.source
        return [replace(cause, evidence=(*cause.evidence, sentence), segment=segment) for cause in causes]

    def _scope(self, case: FailureToExplain, window: Window | None = None) -> Conditions:
        """The filter of the check that failed, and its window unless another is given."""
        window = window or case.failure.window
        return check_scope(self.probe, case.failure, case.settings, window, case.history.timezone)

    def _window_scopes(self, case: FailureToExplain) -> WindowScopes:
        failed = self._scope(case)
        if not case.settings.window or not case.failure.window:
            return WindowScopes(failed)
        zone = ZoneInfo(case.settings.window.timezone or case.history.timezone)
        earlier = earlier_window(case.failure.window, zone)
        return WindowScopes(failed, self._scope(case, earlier))

    def _findings_upstream(self, table: str) -> list[Finding]:
        """The findings so far whose origin is this table or upstream of it."""
        upstream = {table, *self.probe.graph.upstream(table)}
        return [finding for finding in self.findings if finding.table in upstream]


def has_lineage(probe: Probe, table: str) -> bool:
    """A table that stands alone may be built from anything, so it is not called the origin."""
    graph = probe.graph
    feeds_tables = any(graph.nodes[child].relation for child in graph.children(table))
    return table in probe.dbt.nodes or bool(graph.parents(table)) or feeds_tables


def _explains_volume(finding: Finding, symptom: VolumeChange) -> bool:
    """Whether a finding upstream would move a count this way. Any fault in the table may move a sum."""
    if not symptom.counts_rows and finding.failed_table == symptom.table:
        return True
    if symptom.value > symptom.expected:
        return finding.kind in _CAUSES_OF_EXTRA_ROWS
    return finding.kind in _CAUSES_OF_FEWER_ROWS


def _was_noticed_in(finding: Finding, table: str, column: str) -> bool:
    failed_column = finding.failed_column or ""
    return finding.failed_table == table and failed_column.lower() == column.lower()
