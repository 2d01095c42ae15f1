"""One search for the cause of everything that has failed in an incident."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from dw_core.checks.results import OWN_CHECKS, Result, Window
from dw_core.config.tables import TableSettings
from dw_core.diagnosis.rules import symptoms as s
from dw_core.diagnosis.rules.edits import weigh_edits
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.segments import main_segment
from dw_core.diagnosis.search.duplicates import find_duplicates
from dw_core.diagnosis.search.incrementals import keeping_rows
from dw_core.diagnosis.search.moves import find_emptied, find_move
from dw_core.diagnosis.search.nulls import find_nulls
from dw_core.diagnosis.search.position import title
from dw_core.diagnosis.search.probe import OverBudget, Probe
from dw_core.diagnosis.search.schema import find_schema_changes
from dw_core.diagnosis.search.staleness import find_staleness
from dw_core.diagnosis.search.volume import find_volume
from dw_core.diagnosis.search.windows import Checked, comparable
from dw_core.errors import DwError, Unreachable
from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.records import Failure
from dw_core.sql.fragments import is_null, output
from dw_core.sql.query_node import Conditions, Untraceable, conjuncts, free_columns, own
from dw_core.warehouse.measure.scope import scope_of

MOST_SYMPTOMS = 25
_ADDING = ("source_duplicates", "model_duplicates", "fan_out", "rows_added")


@dataclass(frozen=True)
class Case:
    failure: Failure
    settings: TableSettings
    past: BuildHistory
    results: tuple[Result, ...] = ()
    """All of the failing run's, passes too."""


class Search:
    def __init__(self, probe: Probe, list_keys: bool) -> None:
        self.probe = probe
        self.list_keys = list_keys
        self.findings: list[Finding] = []

    def run(self, cases: Sequence[Case]) -> None:
        """What has been found stands, however the search ends."""
        symptoms = [
            (symptom, case) for case in cases for symptom in s.symptoms_of(case.failure, case.settings)
        ]
        symptoms.sort(key=lambda pair: s.ORDER.index(type(pair[0])))
        for symptom, case in symptoms[:MOST_SYMPTOMS]:
            try:
                for finding in self._follow(symptom, case):
                    self._add(
                        weigh_edits(replace(finding, failed_table=symptom.table), case.past, self.probe.graph)
                    )
            except (OverBudget, Unreachable) as reason:
                self.probe.ruled_out.append(str(reason))
                break
            except (Untraceable, DwError) as reason:
                self.probe.ruled_out.append(str(reason))

    def _add(self, finding: Finding) -> None:
        for index, known in enumerate(self.findings):
            if _cause(known) == _cause(finding):
                if finding.failed_column and finding.evidence and finding.kind != "schema":
                    more = dict.fromkeys((*known.evidence, finding.evidence[-1]))
                    self.findings[index] = replace(known, evidence=tuple(more))
                return
        if (
            not finding.duplicates
            and finding.kind not in ("fan_out", "stale")
            and finding.table in self.probe.graph.nodes
        ):
            finding = replace(finding, absorbed=keeping_rows(self.probe, finding.table))
        self.findings.append(finding)

    def _follow(self, symptom: s.Symptom, case: Case) -> Iterable[Finding]:
        probe, table = self.probe, symptom.table
        if isinstance(symptom, s.Unfollowed):
            if not self._upstream_findings(table):
                probe.ruled_out.append(f"{symptom.label} on {table} is not followed upstream.")
            return []
        if isinstance(symptom, s.Moved):
            return self._moved(symptom, case)
        if not _has_lineage(probe, table):
            raise Untraceable(
                f"Nothing is known upstream of {table}. "
                "Set `dbt.manifest`, or list what it reads under `lineage`."
            )
        if isinstance(symptom, s.Repeats):
            return find_duplicates(probe, table, symptom.key, self._scope(case), case.past)
        if isinstance(symptom, s.Nulls):
            return find_nulls(probe, table, symptom.column, self._scope(case), symptom.usual, self.list_keys)
        if isinstance(symptom, s.Share):
            return self._share(symptom, case)
        if isinstance(symptom, s.Reshaped):
            return find_schema_changes(probe, table, symptom.detail, case.past)
        if isinstance(symptom, s.Late):
            if symptom.column:
                return find_staleness(probe, table, symptom.column, symptom.overdue)
            return [
                Finding(
                    "stale", table, f"The delay begins in {title(probe, table)}, which dbt reports as late."
                )
            ]
        return self._volume(symptom, case)

    def _volume(self, symptom: s.Volume, case: Case) -> list[Finding]:
        gains = symptom.value > symptom.expected
        for known in self._upstream_findings(symptom.table):
            if known.kind == "not_rebuilt" or (known.kind in _ADDING if gains else known.kind == "stale"):
                return []
            if not symptom.in_rows and known.failed_table == symptom.table:
                return []
        known_before, above = len(self.probe.ruled_out), self._upstream_findings(symptom.table)
        window = case.failure.window if case.settings.window else None
        checked = Checked(self._scope(case), self._scope(case, comparable(window)) if window else ())
        findings = find_volume(self.probe, symptom, checked, case.past, self.list_keys)
        if above and not findings:
            self.probe.ruled_out[known_before:] = [
                f"No other cause was found for {symptom.expr or 'the row count'} in {symptom.table}."
            ]
            return []
        for name, metric in case.settings.metrics.items():
            segments = [result for result in case.results if (result.check, result.name) == ("metric", name)]
            if metric.by and (main := main_segment(segments, 1 if gains else -1)):
                told = (
                    f"{metric.by} {main[0]} has {main[1]:.0%} of the {'rise' if gains else 'fall'} in {name}."
                )
                if not findings:
                    self.probe.ruled_out.append(told)
                return [replace(f, summary=f"{f.summary} {told}", segment=main[0]) for f in findings]
        return findings

    def _share(self, symptom: s.Share, case: Case) -> list[Finding]:
        """A metric is taken for a column's share of NULLs only if the two agree now."""
        rows, keep = self.probe.steps.stored(symptom.table), self._scope(case)
        columns = rows.columns[: self.probe.warehouse.max_columns - 1]
        total, *counts = self.probe.counts(output(rows, keep), rows, *(is_null(own(c)) for c in columns))
        falls = symptom.value < symptom.usual
        now, usual = (1 - symptom.value, 1 - symptom.usual) if falls else (symptom.value, symptom.usual)
        alike = [
            c
            for c, n in zip(columns, counts, strict=True)
            if n and abs(n / total - now) <= 0.02 * (now - usual)
        ]
        if not alike:
            if self._upstream_findings(symptom.table):
                return []
            raise Untraceable(f"{symptom.name} matches no column's share of NULLs in {symptom.table}.")
        metric = case.settings.metrics.get(symptom.name)
        words = f"{symptom.name} {metric and (metric.expr or metric.sql)}".lower()
        column = next((c for c in alike if c.lower() in words), alike[0])
        return find_nulls(self.probe, symptom.table, rows.spelt(column), keep, max(usual, 0), self.list_keys)

    def _moved(self, symptom: s.Moved, case: Case) -> list[Finding]:
        """Rows that moved to NULL, or to a default for NULL, have a cause that the search for NULLs finds."""
        probe, table, column = self.probe, symptom.table, symptom.column

        place = table, column.lower()
        causes = [f for f in self.findings if (f.failed_table, (f.failed_column or "").lower()) == place]
        if not causes and _has_lineage(probe, table):
            causes = find_emptied(probe, symptom, self._scope(case), self.list_keys)
            for found in causes:
                self._add(replace(found, failed_table=table))
        if not causes:
            return [find_move(probe, symptom, case.past)]
        told = f"The total holds, so rows lost their {column} and did not vanish: {symptom.shift}."
        for index, known in enumerate(self.findings):
            if _cause(known) in map(_cause, causes):
                evidence = (*known.evidence, told)
                self.findings[index] = replace(known, evidence=evidence, segment=symptom.shift.source)
        return []

    def _scope(self, case: Case, window: Window | None = None) -> Conditions:
        """The filter of the check that failed, and its window unless another is given."""
        failure, probe = case.failure, self.probe
        if failure.source != OWN_CHECKS or not (case.settings.filter or case.settings.window):
            return ()
        rows = probe.steps.stored(failure.table)
        relation, window = probe.relation(failure.table), window or failure.window
        where = scope_of(probe.warehouse, relation, case.settings, window, case.past.timezone).where
        if where is None:
            return ()
        holder = exp.paren(where)
        for column in list(free_columns(holder)):
            if name := rows.find(column.name):
                column.replace(own(name))
        return conjuncts(holder)

    def _upstream_findings(self, table: str) -> list[Finding]:
        above = {table, *self.probe.graph.upstream(table)}
        return [finding for finding in self.findings if finding.table in above]


def _has_lineage(probe: Probe, table: str) -> bool:
    """A table that stands alone may be built from anything, so it is not called the origin."""
    graph = probe.graph
    feeds_tables = any(graph.nodes[child].relation for child in graph.children(table))
    return table in probe.dbt.nodes or bool(graph.parents(table)) or feeds_tables


def _cause(finding: Finding) -> tuple[object, ...]:
    join, repeats = finding.join, finding.duplicates
    what = (join.alias, join.condition) if join else repeats.key if repeats else finding.column
    return finding.kind, finding.table, what
