"""Lightdash's dashboards, charts and scheduled deliveries."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any

from dw_core import progress
from dw_core.config.consumer_sources import Lightdash
from dw_core.consumers.api import PAGE_SIZE, Api, Page, S, Unreadable, in_path
from dw_core.consumers.found import Found, Reads
from dw_core.consumers.lightdash_fields import fields_of, reads_of_chart, values_under
from dw_core.consumers.lightdash_shapes import (
    Answer,
    Chart,
    Content,
    Dashboard,
    Explore,
    Field,
    Listing,
    Scheduler,
    SqlChart,
    Tile,
)
from dw_core.consumers.sql_reads import reads_of_query

_KNOWN_TILES = ("saved_chart", "sql_chart", "markdown", "heading", "loom")


def read_lightdash(api: Api, settings: Lightdash) -> list[Found]:
    """Dashboards come first, so that one gets the plain name before a chart with its title."""
    project = _Project(api, settings)
    readers = [*project.contents(), *project.deliveries()]
    found = []
    with progress.step("Reading", len(readers)) as step:
        for title, read in readers:
            step.advance(title)
            try:
                found.append(read())
            except Unreadable as error:
                api.problems.append(f'"{title}" was not read. {error}')
    return found


class _Project:
    """Asks once for each chart, dashboard and explore."""

    def __init__(self, api: Api, settings: Lightdash) -> None:
        self._api, self._uuid = api, settings.project
        self._pages = f"{settings.url}/projects/{settings.project}"
        self._dialect: str | None = None
        self._answers: dict[tuple[str, ...], Any] = {}
        self._explore = cache(self._read_explore)

    def contents(self) -> Iterator[tuple[str, Callable[[], Found]]]:
        """A chart that was made inside a dashboard is not listed. It counts for its dashboard."""
        kinds = ["dashboard", "chart"]
        page_at = partial(self._page, Content, "/api/v2/content", projectUuids=self._uuid, contentTypes=kinds)
        contents: list[Content] = self._api.every("dashboards and charts", page_at, attrgetter("uuid"))
        for kind in kinds:
            for content in contents:
                if content.content_type == kind:
                    yield content.name, partial(self._content, content)

    def deliveries(self) -> Iterator[tuple[str, Callable[[], Found]]]:
        page_at = partial(self._page, Scheduler, f"/api/v1/schedulers/{self._uuid}/list")
        try:
            schedulers = self._api.every("scheduled deliveries", page_at, attrgetter("scheduler_uuid"))
        except Unreadable as error:
            self._api.problems.append(f"The scheduled deliveries were not read. {error}")
            return
        for scheduler in schedulers:
            yield scheduler.name, partial(self._delivery, scheduler)

    def _get(self, shape: type[S], path: str, *ids: str) -> S:
        """A refusal is remembered too, or an explore would be asked for once for each of its charts."""
        key = (path, *ids)
        if key not in self._answers:
            try:
                self._answers[key] = self._api.get(shape, path, *ids)
            except Unreadable as error:
                self._answers[key] = error
        answer: S | Unreadable = self._answers[key]
        if isinstance(answer, Unreadable):
            raise answer.with_traceback(None)
        return answer

    def _page(self, item: Any, path: str, number: int | None, **query: object) -> Page:
        number = number or 1
        shape: Any = Answer[Listing[item]]
        listing = self._api.get(shape, path, page=number, pageSize=PAGE_SIZE, **query).results
        if listing.pagination is None:
            return Page(listing.data, None)
        has_more = number < listing.pagination.total_page_count
        return Page(listing.data, number + 1 if has_more else None, listing.pagination.total_results)

    def _content(self, content: Content) -> Found:
        if content.content_type == "dashboard":
            reads, page = self._dashboard(content.uuid), f"dashboards/{in_path(content.uuid)}/view"
        elif content.source == "sql":
            reads, page = self._sql_chart(content.uuid), f"sql-runner/{in_path(content.slug)}"
        else:
            reads, page = self._chart(content.uuid), f"saved/{in_path(content.uuid)}/view"
        author = content.created_by
        owner = f"{author.first_name or ''} {author.last_name or ''}" if author else None
        url, note = f"{self._pages}/{page}", f'"{content.name}" in Lightdash.'
        return Found(content.uuid, content.name, content.content_type, reads, owner, url, note)

    def _delivery(self, scheduler: Scheduler) -> Found:
        filtered_by = list(values_under("fieldId", scheduler.filters))
        if scheduler.dashboard_uuid:
            reads = self._dashboard(scheduler.dashboard_uuid, filtered_by)
        elif scheduler.saved_chart_uuid:
            reads = self._chart(scheduler.saved_chart_uuid, filtered_by)
        elif scheduler.saved_sql_uuid:
            reads = self._sql_chart(scheduler.saved_sql_uuid)
        else:
            reads = Reads(gaps=["Lightdash does not tell what it sends."])
        when = f"sent at {scheduler.cron or 'unknown times'}" if scheduler.enabled else "paused"
        note = f'"{scheduler.name}" in Lightdash, {when}.'
        return Found(
            scheduler.scheduler_uuid, scheduler.name, "delivery", reads, scheduler.created_by_name, note=note
        )

    def _dashboard(self, uuid: str, filtered_by: Sequence[str] = ()) -> Reads:
        dashboard = self._get(Answer[Dashboard], "/api/v1/dashboards/{}", uuid).results
        reads = Reads()
        for tile in dashboard.tiles:
            try:
                reads.update(self._tile(tile, [*filtered_by, *_filters_on(tile.uuid, dashboard.filters)]))
            except Unreadable as error:  # The other tiles' tables must still reach its gate.
                reads.gaps.append("One of its charts is gone, or could not be read.")
                if error.status != 404:
                    self._api.problems.append(f"A chart on a dashboard was not read. {error}")
        return reads

    def _tile(self, tile: Tile, filtered_by: Sequence[str]) -> Reads:
        if chart := tile.properties.saved_chart_uuid:
            return self._chart(chart, filtered_by)
        if chart := tile.properties.saved_sql_uuid:
            return self._sql_chart(chart)
        if tile.type in _KNOWN_TILES:
            return Reads()
        return Reads(gaps=[f"Lightdash does not tell what its {tile.type} tile reads."])

    def _chart(self, uuid: str, filtered_by: Sequence[str] = ()) -> Reads:
        chart = self._get(Answer[Chart], "/api/v1/saved/{}", uuid).results
        explore, fields = self._explore(chart.table_name)
        if explore.base_table not in explore.tables:
            return Reads(gaps=[f"The explore {chart.table_name} is gone, or does not compile."])
        return reads_of_chart(explore, fields, chart.metric_query, filtered_by)

    def _sql_chart(self, uuid: str) -> Reads:
        chart = self._get(
            Answer[SqlChart], "/api/v1/projects/{}/sqlRunner/saved/{}", self._uuid, uuid
        ).results
        return reads_of_query(chart.sql, self._dialect)

    def _read_explore(self, name: str) -> tuple[Explore, dict[str, Field]]:
        """Most projects have a few charts whose model is gone. Those cannot make every import partial."""
        try:
            explore = self._get(Answer[Explore], "/api/v1/projects/{}/explores/{}", self._uuid, name).results
        except Unreadable as error:
            if error.status != 404:
                raise
            explore = Explore()
        self._dialect = explore.target_database or self._dialect
        return explore, fields_of(explore)


def _filters_on(tile: str, filters: Any) -> Iterator[str]:
    """The fields by which a dashboard filters a tile. A filter that is off counts, as a viewer may set it."""
    groups = filters.values() if isinstance(filters, dict) else ()
    for rule in (rule for group in groups if isinstance(group, list) for rule in group):
        targets = rule.get("tileTargets") if isinstance(rule, dict) else None
        if isinstance(targets, dict):
            rule = targets.get(tile, rule.get("target"))  # It is false for a tile that is left alone.
        yield from values_under("fieldId", rule)
