"""Finding a table's new rows, and measuring them and its old ones."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import reduce
from typing import Any
from zoneinfo import ZoneInfo

from sqlglot import exp

from dw_core.checks.results import Window, in_utc
from dw_core.runtime.values.columns import TableColumns
from dw_core.values.layout import Layout, TimeSpan, choose_layout, is_stamp
from dw_core.values.old_rows import old_rows_change
from dw_core.values.periods import BATCH_SLACK, DAY, periods_before, periods_between
from dw_core.values.profile import Load, LoadStatus, RowsProfile, StoredLoad, Totals
from dw_core.warehouse.measure.loads import profile_all, profile_periods
from dw_core.warehouse.measure.row_profiles import ProfilePlan
from dw_core.warehouse.measure.scope import Scope
from dw_core.warehouse.measure.timeline import Timeline

SMALL_LOAD = 25
"""With fewer new rows than this, all rows are profiled too. That is how a dimension is judged."""
IDLE_AFTER = timedelta(days=2)
"""So are those of a table that has had no new rows for this long, such as one with a row for each month."""
_INSTANT = timedelta(microseconds=1)


@dataclass(frozen=True)
class Measured:
    """What one check found out."""

    layout: Layout
    load: Load
    timeline: Timeline | None = None
    has_new_rows: bool = True
    past: StoredLoad | None = None
    """The table's own past, if this check learned it."""
    wrong_before: RowsProfile | None = None


@dataclass(frozen=True)
class LoadMeasurer:
    """Measures one table at one time."""

    columns: TableColumns
    plan: ProfilePlan
    at: datetime
    latest: datetime
    """Rows with a later time are in the future, and wait for a later check."""
    previous: StoredLoad | None
    learn_past: bool
    failed: Load | None
    """The latest load that failed in the table's open incident."""

    @property
    def scope(self) -> Scope:
        return self.columns.scope

    @property
    def zone(self) -> ZoneInfo:
        return self.columns.zone

    def aggregates(self) -> dict[Hashable, exp.Expr]:
        """What the one pass over a table that has no window is to compute as well."""
        wanted: dict[Hashable, exp.Expr] = {}
        for column in self.columns.time_columns():
            wanted |= self.columns.timeline(column).span_aggregates(self.latest)
            before = self._previous_by(column)
            if before and before.until:
                wanted |= self.columns.timeline(column).sum_aggregates(self.plan.amounts)
        return wanted

    def measure(self, rows: int, found: Mapping[Hashable, Any]) -> Measured:
        """Measure a table that has no window. `found` has the answers to `aggregates`."""
        layout, columns = self.columns.layout, self.columns.time_columns()
        spans = {column: self.columns.timeline(column).read_span(found) for column in columns}
        if layout is None or (layout.column not in columns and (columns or layout.column)):
            layout = choose_layout(spans, rows, self.columns.hints, self.at, layout.unfit if layout else ())
        span = spans.get(layout.column or "")
        if layout.column and span and span.end is None:
            layout = Layout(None, f"no row has a time in {layout.column}", layout.unfit)
        if layout.column is None or span is None or span.end is None:
            return Measured(layout, Load(whole=self._profile_whole(rows)))

        measured = self._measure_growth(layout, self.columns.timeline(layout.column), span, rows, found)
        sizes = [profile.rows for profile in measured.load.new]
        is_idle = not measured.has_new_rows and self.at - span.end > IDLE_AFTER
        was_wrong = self.failed is not None and self.failed.wrong_whole
        if is_idle or was_wrong or max(sizes, default=0) < SMALL_LOAD:
            measured = replace(measured, load=replace(measured.load, whole=self._profile_whole(rows)))
        return replace(measured, wrong_before=self._profile_wrong_period(measured))

    def measure_window(self, window: Window, rows: int) -> Measured:
        """Measure a table that is checked by window."""
        all_rows = self.columns.window_timeline()
        layout = Layout(all_rows.name, "that is the table's window")
        profile = profile_all(self.scope, rows, window.start, window.end, self.plan)
        past = None
        if self.previous is None and self.learn_past:
            periods = periods_before(window.start, window.end - window.start, None, self.zone)
            totals = all_rows.totals(periods, (), with_older=False)[1:]
            with_rows = [number for number, total in enumerate(totals) if total.rows]
            if len(with_rows) > 1:  # The table may have begun in the middle of the first.
                first = with_rows[0] + 1
                profiles = profile_periods(all_rows, periods[first:], totals[first:], self.plan)
                past = self._rebuilt(Load(all_rows.name, tuple(profiles)))
        return Measured(layout, Load(all_rows.name, (profile,)), all_rows, past=past)

    def _measure_growth(
        self, layout: Layout, timeline: Timeline, span: TimeSpan, rows: int, found: Mapping[Hashable, Any]
    ) -> Measured:
        assert span.end is not None
        before = self._previous_by(timeline.name)
        if before is None or before.until is None:
            return self._measure_first(layout, timeline, span)

        # The old rows' totals are all rows' less the others', which spares a condition in each aggregate.
        everything = timeline.read_sums(rows, found, self.plan.amounts)
        has_new_rows = span.end > before.until
        if has_new_rows:
            periods = periods_between(before.until, span.end, self.zone, _slack(timeline, span))
            *totals, future = timeline.totals_and_later(periods, self.plan.amounts)
            old = reduce(Totals.without, [*totals, future], everything)
            load = self._load(timeline, span, periods, totals, old)
        else:
            # A rebuild may have changed the last load without adding to it, so that is judged again.
            periods = [_last_period(before, before.until)]
            *totals, future = timeline.totals_and_later(periods, self.plan.amounts)
            old = everything.without(future)
            new = tuple(profile_periods(timeline, periods, totals, self.plan))
            load = Load(timeline.name, new, until=before.until, totals=old, oldest=span.oldest)

        if before.totals:
            last = max(before.new, key=lambda profile: profile.sampled, default=None)
            load = replace(load, old_change=old_rows_change(before.totals, old, last))
        return Measured(layout, load, timeline, has_new_rows)

    def _measure_first(self, layout: Layout, timeline: Timeline, span: TimeSpan) -> Measured:
        """The newest day is the load. The weeks before it are measured with it, as its history."""
        assert span.end is not None
        start = in_utc(span.end.astimezone(self.zone) - DAY + _slack(timeline, span))
        earlier = periods_before(start, DAY, span.oldest, self.zone) if self.learn_past else []
        periods = [*earlier, Window(start, span.end)]
        older, *totals = timeline.totals(periods, self.plan.amounts, with_older=True)
        load = self._load(timeline, span, periods, totals, older)
        if not earlier:
            return Measured(layout, load, timeline)
        past = Load(timeline.name, load.new[:-1], until=start)
        return Measured(layout, replace(load, new=load.new[-1:]), timeline, past=self._rebuilt(past))

    def _load(
        self, timeline: Timeline, span: TimeSpan, periods: list[Window], totals: list[Totals], older: Totals
    ) -> Load:
        profiles = profile_periods(timeline, periods, totals, self.plan)
        until, settled = periods[-1].end, totals
        # More rows can come for a date until it is over, so its rows stay new till then.
        if span.whole_days and until > self.latest:
            until, settled = periods[-1].start, totals[:-1]
        all_totals = reduce(Totals.plus, settled, older)
        return Load(timeline.name, tuple(profiles), until=until, totals=all_totals, oldest=span.oldest)

    def _profile_wrong_period(self, measured: Measured) -> RowsProfile | None:
        """Later rows must neither push those that failed out of sight, nor dilute them."""
        period, timeline = self.failed.wrong_period if self.failed else None, measured.timeline
        if period is None or timeline is None:
            return None
        if any((each.start, each.end) == (period.start, period.end) for each in measured.load.new):
            return None
        totals = timeline.totals([period], (), with_older=False)[1:]
        return profile_periods(timeline, [period], totals, self.plan)[0]

    def _profile_whole(self, rows: int) -> RowsProfile:
        return profile_all(self.scope, rows, None, self.at, self.plan)

    def _previous_by(self, column: str) -> Load | None:
        if self.previous and self.previous.load.time_column == column:
            return self.previous.load
        return None

    def _rebuilt(self, past: Load) -> StoredLoad:
        """It is stored just before this check, so that a repeat of the check finds it."""
        return StoredLoad(self.at - _INSTANT, LoadStatus.REBUILT, past)


def _slack(timeline: Timeline, span: TimeSpan) -> timedelta:
    """A loader stamps a whole batch at once, so an edge at that time of day would split days at random."""
    return BATCH_SLACK if is_stamp(timeline.name) and not span.whole_days else timedelta(0)


def _last_period(load: Load, until: datetime) -> Window:
    for profile in load.new:
        if profile.start and profile.end == until:
            return Window(profile.start, until)
    return Window(until - DAY, until)
