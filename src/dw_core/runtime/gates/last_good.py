"""A reader that would rather go on with the last published data than wait for the next."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy.engine import Connection

from dw_core.checks.publications import PendingPublication, PublishingRecord, Release, overlap
from dw_core.checks.results import OWN_CHECKS, Outcome, Window
from dw_core.incidents.incident import Incident
from dw_core.incidents.many_windows import each_window
from dw_core.incidents.records import BY_HAND, Failure
from dw_core.lineage.graph import Graph, Node
from dw_core.runtime.catalog import Catalog
from dw_core.runtime.members.names import locate_id
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.pending import every_pending
from dw_core.store import holds, incidents
from dw_core.store.holds import Hold
from dw_core.store.named_values import PUBLISHING
from dw_core.views.publication import PublishedState, state_of


class LastGood:
    """Decides for one reader. `limit` is the oldest data that it takes, if it has such a limit."""

    def __init__(
        self,
        project: Project,
        connection: Connection,
        catalog: Catalog,
        limit: timedelta | None,
        window: Window | None,
    ) -> None:
        self._project, self._connection, self._catalog = project, connection, catalog
        self._now, self._limit, self._window = project.now(), limit, window

    def without_spared(
        self, found: Sequence[Hold], nodes: Sequence[Node], *, to_build: bool
    ) -> tuple[list[Hold], list[PublishedState]]:
        """The holds that still stop the reader, and what it reads in place of the builds that are held."""
        graph = self._catalog.lineage
        if to_build and any(node.unique_id for node in nodes):  # A dbt model reads candidates.
            return list(found), []
        tables_under: dict[Hold, list[str]] = {hold: [] for hold in found}
        for table in _tables_read(graph, nodes, to_build):
            for hold in holds.on(self._connection, [table, *graph.upstream(table)]):
                tables_under.setdefault(hold, []).append(table)

        remaining, stale = [], {}
        for hold in found:
            states = [self._good_state(table, hold) for table in tables_under[hold]]
            if states and all(states):
                stale.update({state.table: state for state in states if state})
            else:
                remaining.append(hold)
        return remaining, list(stale.values())

    def _good_state(self, table: str, hold: Hold) -> PublishedState | None:
        """What the table's readers see, if that has passed its checks and is not too old."""
        record, pending = self._publishing_of(table)
        newest = record.newest(self._window) if record else None
        if record is None or record.last is None or newest is None:
            return None
        if self._limit is not None and (newest.restored_by or self._now - newest.published_at > self._limit):
            return None
        if hold.incident:
            last, incident = record.last, incidents.as_named_here(self._connection, hold.incident)
            was_put_back = last.restored_by is not None and last.published_at >= incident.opened_at
            if not was_put_back and self._may_have_been_published(table, incident, record, pending):
                return None
        return state_of(table, PublishingRecord(last=newest, committing=record.committing), self._now)

    def _publishing_of(self, table: str) -> tuple[PublishingRecord | None, list[PendingPublication]]:
        """The record of a published table and its pending publications, from whichever warehouse it is in."""
        member, name = locate_id(self._project, table)
        catalogs = [other.cached_catalog for other in member.same_warehouse] or [self._catalog]
        if not any(catalog and name in catalog.published.by_id for catalog in catalogs):
            return None, []
        with member.store.standing_in(self._connection):
            pending = [each for each in every_pending(self._connection) if name in each.tables]
            return PUBLISHING.get(self._connection, name), pending

    def _may_have_been_published(
        self, table: str, incident: Incident, record: PublishingRecord, pending: Sequence[PendingPublication]
    ) -> bool:
        """Whether the fault may be in rows that passed their own checks, and so went out."""
        if any(failure.source == BY_HAND for failure in incident.failures):
            return True
        lineage = {table, *self._catalog.lineage.upstream(table)}
        if not lineage.isdisjoint(incident.tables):
            failures = [each for each in each_window(incident.failures) if each.table in lineage]
            return any(self._has_gone_out(each, table, incident, record) for each in failures)
        first_failure = min(failure.first_at for failure in incident.failures)
        kept_since = [each.first_at for each in pending]
        return not kept_since or min(kept_since) > first_failure

    def _has_gone_out(
        self, failure: Failure, table: str, incident: Incident, record: PublishingRecord
    ) -> bool:
        """Whether the rows that failed, or a build of the same run or a later one, were published first."""
        releases = record.releases(self._window)
        if failure.passing:  # Only the rebuild can have been published since.
            releases = [each for each in releases if each.published_at <= incident.opened_at]
        if failure.table == table and failure.source == OWN_CHECKS:
            checked = record.candidate(failure.window)
            failed_later = checked is not None and checked.published_incident == incident.id
            same_rows = [each for each in releases if each.candidate.window == failure.window]
            return any(failed_later or _was_only_watched(each) for each in same_rows)
        if all(result.check == "freshness" for result in failure.results):
            return False
        for release in releases:
            was_unaware = release.published_at <= incident.opened_at
            could_have_it = was_unaware or overlap(release.candidate.window, failure.window)
            if could_have_it and release.candidate.at >= failure.first_at:
                return True
        return False


def _was_only_watched(release: Release) -> bool:
    """Whether it failed, and went out because its domain held nothing then."""
    candidate = release.candidate
    return candidate.outcome is Outcome.FAIL and not (candidate.incident or release.restored_by)


def _tables_read(graph: Graph, nodes: Sequence[Node], to_build: bool) -> list[str]:
    """The nearest stored tables: the nodes themselves, unless they are consumers or are to be built."""
    starts = [node.id for node in nodes]
    if to_build:
        starts = [parent for node in nodes for parent in graph.parents(node.id)]
    return graph.nearest_tables(*starts)
