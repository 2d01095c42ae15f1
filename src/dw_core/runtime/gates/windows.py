"""Which windows of which tables an incident's fault can have reached."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from dw_core.checks.results import Window
from dw_core.incidents.incident import Incident
from dw_core.incidents.many_windows import each_window
from dw_core.incidents.records import ImpactedNode
from dw_core.lineage.graph import Graph
from dw_core.runtime.catalog import Catalog
from dw_core.runtime.project import Project

Failed = dict[str, list[Window] | None]
"""The windows that are wrong, by table. None stands for all of them, as after a change of columns."""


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
        return cls(project, catalog, _failed_windows(incident), incident.impact)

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
                windows = self._carried(windows, source, table)
            if windows is None or any(
                each.start < window.end and window.start < each.end for each in windows
            ):
                return True
        return False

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


def _failed_windows(incident: Incident) -> Failed:
    failed: Failed = {}
    for failure in each_window(incident.failures):
        windows = failed.setdefault(failure.table, [])
        if failure.window is None or any(result.check == "schema" for result in failure.results):
            failed[failure.table] = None
        elif windows is not None:
            windows.append(failure.window)
    return failed


def _whole_days(window: Window, zone: ZoneInfo) -> Window:
    first = window.start.astimezone(zone).date()
    last = (window.end - timedelta(microseconds=1)).astimezone(zone).date()
    return Window(
        datetime.combine(first, time(), zone), datetime.combine(last + timedelta(days=1), time(), zone)
    )
