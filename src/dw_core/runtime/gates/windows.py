"""Which windows of which tables an incident's fault can have reached."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from dw_core.checks.publications import overlap
from dw_core.checks.results import OWN_CHECKS, Window
from dw_core.incidents.incident import Incident
from dw_core.incidents.many_windows import each_window
from dw_core.incidents.records import Failure, ImpactedNode
from dw_core.lineage.graph import Graph
from dw_core.runtime.catalog import Catalog
from dw_core.runtime.gates.time_columns import may_hold_dates
from dw_core.runtime.project import Project

Failed = dict[str, list[Window] | None]
"""The windows that are wrong, by table. None stands for all of them, as after a change of columns."""
_DAY = timedelta(days=1)
_READS_THE_WINDOW = re.compile(r"\bthis\b|:window_(start|end)\b", re.IGNORECASE)


class WindowReach:
    """Answers for one fault. Whatever cannot be shown to be clear of it is reached."""

    def __init__(
        self, project: Project, catalog: Catalog, failed: Failed, impact: Sequence[ImpactedNode]
    ) -> None:
        self._project, self._catalog, self._failed = project, catalog, failed
        self._held = {node.id for node in impact if node.held} | failed.keys()
        self._consumers = {node.id for node in impact if node.consumer}
        self._recorded = Graph()
        for node in impact:
            for parent in node.parents:
                self._recorded.link(parent, node.id)

    @classmethod
    def of(cls, project: Project, catalog: Catalog, incident: Incident) -> WindowReach:
        """The reach of an incident's failures."""
        return cls(project, catalog, _failed_windows(catalog, incident), incident.impact)

    def reaches_any(self, node_ids: Sequence[str], window: Window, *, to_build: bool) -> bool:
        """`reaches`, for a selection of which the fault need not concern every table."""
        affected = list(filter(self._is_affected, node_ids)) or node_ids
        return any(self.reaches(node_id, window, to_build=to_build) for node_id in affected)

    def reaches(self, node_id: str, window: Window, *, to_build: bool = False) -> bool:
        """Whether a reader of this window of a table or consumer may get wrong rows.

        With `to_build`, the question is about what that window of the table is made from.
        """
        node = self._catalog.lineage.nodes.get(node_id)
        names_what_it_reads = to_build and not (node and node.unique_id)
        if names_what_it_reads or self._is_consumer(node_id):
            return self._reaches_reader(node_id, window, {node_id})
        return self._reaches_table(node_id, window, with_own=not to_build)

    def _reaches_reader(self, reader: str, window: Window, seen: set[str]) -> bool:
        inputs = [parent for parent in self._parents(reader) if self._is_affected(parent)]
        for parent in inputs:
            if not self._is_consumer(parent):
                if self._reaches_table(parent, window, with_own=True):
                    return True
            elif parent not in seen and self._reaches_reader(parent, window, {*seen, parent}):
                return True
        return not inputs

    def _reaches_table(self, table: str, window: Window, *, with_own: bool) -> bool:
        above = self._ancestors(table)
        failed = [each for each in self._failed if each in above or (with_own and each == table)]
        if not failed or self._gets_the_cause_another_way(table):
            return True
        for source in failed:
            windows = self._failed[source]
            if windows is not None and source != table:
                windows = self._carried(self._as_stored(windows, source), source, table)
            if windows is None or any(overlap(each, window) for each in self._as_stored(windows, table)):
                return True
        return False

    def _as_stored(self, windows: list[Window], table: str) -> list[Window]:
        """On a column of dates, a window that starts within a day stands for all of that day."""
        settings = self._catalog.settings.get(table)
        if not windows or settings is None or settings.window is None:
            return windows
        zone = ZoneInfo(settings.window.timezone or self._project.config.timezone)
        widened = []
        for window in windows:
            first_day = _whole_days(Window(window.start, window.start + timedelta(microseconds=1)), zone)
            widened.append(Window(first_day.start, max(first_day.end, window.end)))
        if widened != windows and may_hold_dates(self._project, table, settings.window):
            return widened
        return windows

    def _gets_the_cause_another_way(self, table: str) -> bool:
        """What is held for the cause alone was not checked, so any of its windows may be wrong."""
        pending, seen = [table], {table}
        while pending:
            node_id = pending.pop()
            if node_id in self._failed:
                continue
            if node_id in self._held and self._failed.keys().isdisjoint(self._ancestors(node_id)):
                return True
            parents = self._parents(node_id) - seen
            seen |= parents
            pending += parents
        return False

    def _carried(self, windows: list[Window], source: str, table: str) -> list[Window] | None:
        """The windows of `table` that are made from these windows of `source`. None if it mixes them."""
        from dw_core.runtime.gates.passages import passage_between

        passage = passage_between(self._project, self._catalog, source, table)
        if passage is None:
            return None
        if passage.may_shift:
            windows = [Window(window.start - _DAY, window.end + _DAY) for window in windows]
        if passage.by_day:
            return [_whole_days(window, ZoneInfo(passage.zone)) for window in windows]
        return windows

    def _is_affected(self, node_id: str) -> bool:
        return node_id in self._held or not self._held.isdisjoint(self._ancestors(node_id))

    def _is_consumer(self, node_id: str) -> bool:
        node = self._catalog.lineage.nodes.get(node_id)
        return node.consumer if node else node_id in self._consumers

    def _parents(self, node_id: str) -> set[str]:
        """By our lineage, and by that of whoever placed the hold."""
        return {*self._catalog.lineage.parents(node_id), *self._recorded.parents(node_id)}

    def _ancestors(self, node_id: str) -> set[str]:
        ours = self._catalog.lineage.upstream(node_id)
        return {*ours, *self._recorded.upstream(node_id), *self._recorded.upstream(node_id, *ours)}


def _failed_windows(catalog: Catalog, incident: Incident) -> Failed:
    failed: Failed = {}
    for failure in each_window(incident.failures):
        windows = failed.setdefault(failure.table, [])
        if failure.window is None or _is_about_other_windows(catalog, failure):
            failed[failure.table] = None
        elif windows is not None:
            windows.append(failure.window)
    return failed


def _is_about_other_windows(catalog: Catalog, failure: Failure) -> bool:
    """Whether a check that failed in one window looked at the whole table."""
    settings = catalog.settings.get(failure.table)
    for result in failure.results:
        if result.check in ("schema", "old_rows"):
            return True
        if result.check in ("metric", "reconcile") and failure.source == OWN_CHECKS:
            key = "metrics" if result.check == "metric" else "reconcile"
            configured = settings.model_dump(include={key}) if settings else {}
            checks = {**configured, **(failure.settings or {})}.get(key) or {}
            check = checks.get(result.name)
            sql = check.get("sql") if isinstance(check, dict) else None
            if sql and not _READS_THE_WINDOW.search(sql):
                return True
    return False


def _whole_days(window: Window, zone: ZoneInfo) -> Window:
    first = window.start.astimezone(zone).date()
    last = (window.end - timedelta(microseconds=1)).astimezone(zone).date()
    return Window(
        datetime.combine(first, time(), zone), datetime.combine(last + timedelta(days=1), time(), zone)
    )
