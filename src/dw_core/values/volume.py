"""The check `new_rows`: whether a table that grows got as many rows as it does on such a day."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from itertools import pairwise

from dw_core.checks.inputs import SeriesHistory
from dw_core.checks.results import Outcome, Result, Window
from dw_core.checks.series import Judge
from dw_core.checks.windows import is_load_day
from dw_core.config.tables import Watch
from dw_core.values.history import earlier_new_rows
from dw_core.values.layout import Layout
from dw_core.values.periods import DAY
from dw_core.values.profile import LoadStatus, RowsProfile, StoredLoad
from dw_core.values.verdict import ValuesInput, Verdict
from dw_core.values.wording import day, when
from dw_core.words import count

CHECK = "new_rows"
_SMALLEST_MOVE = "25%"
_RECENT_LOADS = 15
_LARGE_DROP = 1 / 3
_WORST_FIRST = list(Outcome)


def judge_volume(inputs: ValuesInput, layout: Layout, *, has_new_rows: bool) -> Verdict:
    """Judge each whole day among the new rows by its baseline. Parts of days are left to `row_count`."""
    load = inputs.load
    if load.time_column is None:
        return Verdict(Result(CHECK, Outcome.SKIPPED, detail=str(layout)))
    if has_new_rows or load.until is None:
        days = [profile for profile in load.new if _is_whole_day(profile)]
        if load.until:  # A date that is not over may get more rows.
            days = [profile for profile in days if profile.end <= load.until]
        plain = Result(CHECK, Outcome.PASS, sum(profile.rows for profile in load.new), detail=str(layout))
    else:
        days = [RowsProfile(load.until, load.until + DAY, 0)] if _is_overdue(inputs) else []
        until = load.until.astimezone(inputs.zone)
        plain = Result(CHECK, Outcome.PASS, 0, detail=f"none since {day(until)} {until:%H:%M}; {layout}")

    history = _daily_counts(inputs)
    # In a table that gets rows now and then, each load would be a surprise.
    if 2 * sum(rows > 0 for _, rows in history.points) <= len(history.points):
        return Verdict(plain)
    verdicts = [_judge_day(inputs, profile, history) for profile in days]
    verdicts = [_unless_explained(inputs, verdict, verdicts) for verdict in verdicts]
    unusual = [verdict for verdict in verdicts if verdict.result.outcome in (Outcome.FAIL, Outcome.WARN)]
    return min(unusual, key=lambda each: _WORST_FIRST.index(each.result.outcome), default=Verdict(plain))


def _is_whole_day(profile: RowsProfile) -> bool:
    return profile.start is not None and 0.75 <= (profile.end - profile.start) / DAY <= 1.25


def _middle(profile: RowsProfile) -> datetime:
    return profile.end - DAY / 2


def _daily_counts(inputs: ValuesInput) -> SeriesHistory:
    history = SeriesHistory()
    for earlier in earlier_new_rows(inputs.earlier, inputs.load.time_column):
        if _is_whole_day(earlier.profile):
            history.points.append((_middle(earlier.profile), earlier.profile.rows))
            if earlier.accepted:
                history.accepted.append(_middle(earlier.profile))
    return history


def _is_overdue(inputs: ValuesInput) -> bool:
    """Whether a table that is loaded daily has missed a load. Other schedules are left to `row_count`."""
    if not is_load_day(inputs.settings, inputs.at.astimezone(inputs.zone).date()):
        return False
    first_seen: dict[datetime | None, datetime] = {}
    for stored in inputs.earlier:
        if stored.status is not LoadStatus.REBUILT:
            first_seen.setdefault(stored.load.until, stored.at)
    loaded = list(first_seen.values())[-_RECENT_LOADS:]
    # Someone has decided on a check since the last load, and so knows that none is coming.
    if loaded and inputs.previous and inputs.previous.at > loaded[-1] and _was_decided(inputs.previous):
        return False
    gaps = [later - earlier for earlier, later in pairwise(loaded)]
    if not gaps or max(gaps) > 1.25 * DAY:
        return False
    # A table that is checked all day long is also checked just before its load is due.
    is_checked_daily = inputs.last_run is None or inputs.at - inputs.last_run >= DAY / 2
    return inputs.at - loaded[-1] >= (0.9 if is_checked_daily else 1.5) * DAY


def _was_decided(stored: StoredLoad) -> bool:
    """A failed load is the previous one only once its incident has ended."""
    return stored.status in (LoadStatus.ACCEPTED, LoadStatus.FAILED)


def _unless_explained(inputs: ValuesInput, verdict: Verdict, verdicts: list[Verdict]) -> Verdict:
    """A day only warns if another makes up for it, or if it is the missed load that was decided on."""
    result, previous = verdict.result, inputs.previous
    if result.outcome is not Outcome.FAIL or verdict.period is None:
        return verdict
    surplus = _surplus(verdict)
    made_up = surplus != 0 and any(_surplus(other) / surplus <= -0.6 for other in verdicts)
    decided = previous is not None and _was_decided(previous) and verdict.period.end <= previous.at + DAY / 4
    if made_up or (decided and not result.value):
        return verdict._replace(result=replace(result, outcome=Outcome.WARN))
    return verdict


def _surplus(verdict: Verdict) -> float:
    result = verdict.result
    if result.value is None or result.expected is None:
        return 0.0
    return result.value - result.expected


def _judge_day(inputs: ValuesInput, profile: RowsProfile, history: SeriesHistory) -> Verdict:
    assert profile.start is not None
    result = Result(CHECK, Outcome.PASS, profile.rows)
    at = _middle(profile)
    is_day_off = not is_load_day(inputs.settings, at.astimezone(inputs.zone).date())
    was_accepted = any(abs(at - accepted) < DAY / 2 for accepted in history.accepted)
    if was_accepted or is_day_off or (inputs.settings.allow_empty and not profile.rows):
        return Verdict(result)
    own = inputs.settings.row_count or Watch()
    watch = own.model_copy(update={"min": None, "max": None, "min_change": own.min_change or _SMALLEST_MOVE})
    judge = Judge(at, {result.series: history}, inputs.holidays, inputs.zone.key, by_period=True)
    result = judge.by_baseline(result, watch, "count")
    # Rows go missing by a fault more often than they arrive by one, so a large drop gets the narrow band.
    if profile.rows < (1 - _LARGE_DROP) * (result.expected or 0) and own.sensitivity is None:
        result = judge.by_baseline(result, watch.model_copy(update={"sensitivity": "high"}), "count")
    if result.outcome is Outcome.FAIL and watch.severity == "warn":
        result = replace(result, outcome=Outcome.WARN)

    rows = f"{count(profile.rows, 'row')} {when(profile.start, profile.end, inputs.zone)}"
    detail = f"the table has {rows}, where about {result.expected or 0:,.0f} were expected"
    return Verdict(
        replace(result, detail=detail), Window(profile.start, profile.end), tuple(history.points), at
    )
