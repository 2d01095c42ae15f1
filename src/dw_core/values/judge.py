"""The check `values`: all of a load's anomalies as one result."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from dw_core.baselines.days import calendar_day
from dw_core.checks.results import Outcome, Result, Window
from dw_core.values.anomalies import SMALLEST_LEVEL_MOVE, Anomaly, EarlierProfile, Kind
from dw_core.values.history import earlier_new_rows, earlier_whole_tables
from dw_core.values.new_rows import anomalies_in
from dw_core.values.profile import RowsProfile
from dw_core.values.usual import FEWEST_LOADS
from dw_core.values.verdict import ValuesInput, Verdict
from dw_core.values.wording import clause, natural, the_rows
from dw_core.words import count, listed

CHECK = "values"
MASKED_SHARE = 0.9
_BY_LABEL = (
    Kind.STUCK,
    Kind.ONE_VALUE,
    Kind.RENAMED_LABEL,
    Kind.NEW_LABEL,
    Kind.VANISHED_LABEL,
    Kind.LABEL_SHARE,
    Kind.VARIETY,
)


class _Judged(NamedTuple):
    profile: RowsProfile
    earlier: list[EarlierProfile]
    anomalies: list[Anomaly]

    @property
    def is_wrong(self) -> bool:
        return any(anomaly.is_clear for anomaly in self.anomalies)


def judge_values(inputs: ValuesInput) -> Verdict:
    """Judge each period of new rows, and all rows where those were profiled, and report the worst."""
    load = inputs.load
    profiles = [
        profile for profile in (inputs.wrong_before, *load.new, load.whole) if profile and profile.sampled
    ]
    if not profiles:
        return Verdict(Result(CHECK, Outcome.SKIPPED, detail="no rows"))
    new_rows, whole_tables = (
        earlier_new_rows(inputs.earlier, load.time_column),
        earlier_whole_tables(inputs.earlier),
    )
    masked = _masked_columns(inputs, profiles)

    judged, known = [], 0
    for profile in profiles:
        history = whole_tables if profile.start is None else new_rows
        earlier = [each for each in history if each.profile.sampled]
        known = max(known, len(earlier))
        if len(earlier) >= FEWEST_LOADS:
            judged.append(_Judged(profile, earlier, _anomalies(inputs, profile, earlier, masked)))

    note = f"; masked, and so not judged: {listed(masked)}" if masked else ""
    if not judged:
        return Verdict(Result(CHECK, Outcome.LEARNING, detail=f"learning, {known} of {FEWEST_LOADS}{note}"))
    unusual = [each for each in judged if each.anomalies]
    if unusual:
        return _verdict(inputs, unusual, note)
    shown = [each for each in judged if each.profile.start] or judged
    detail = (
        f"as usual in {the_rows(shown[-1].profile, inputs.zone)}, by {count(known, 'earlier load')}{note}"
    )
    newly_masked = any(_was_readable(name, shown[-1].earlier[-1].profile) for name in masked)
    return Verdict(Result(CHECK, Outcome.WARN if newly_masked else Outcome.PASS, detail=detail))


def _masked_columns(inputs: ValuesInput, profiles: list[RowsProfile]) -> list[str]:
    return [
        name for name in profiles[-1].columns if name in inputs.masked or _looks_masked(name, profiles[-1])
    ]


def _looks_masked(name: str, profile: RowsProfile) -> bool:
    column = profile.columns.get(name)
    return column is not None and column.masked > 0 and column.masked >= MASKED_SHARE * column.filled


def _was_readable(name: str, profile: RowsProfile) -> bool:
    return name in profile.columns and not _looks_masked(name, profile)


def _anomalies(
    inputs: ValuesInput, profile: RowsProfile, earlier: Sequence[EarlierProfile], masked: Sequence[str]
) -> list[Anomaly]:
    middle = profile.end - (profile.end - (profile.start or profile.end)) / 2
    is_holiday = bool(calendar_day(middle.astimezone(inputs.zone).date(), inputs.holidays).occasion)
    found = []
    for anomaly in anomalies_in(profile, earlier, inputs.roles, is_holiday=is_holiday):
        # A column whose mask was just lifted has nothing but masks to be compared with.
        if anomaly.column in masked or _looks_masked(anomaly.column, earlier[-1].profile):
            continue
        found.append(anomaly.only_doubtful() if _is_left_to_others(inputs, anomaly) else anomaly)
    return found


def _is_left_to_others(inputs: ValuesInput, anomaly: Anomaly) -> bool:
    """Whether another check has failed on this already, or the user's own settings speak for the column."""
    is_nulls = anomaly.kind in (Kind.NULLS, Kind.SEGMENT_GAP)
    for result in inputs.others:
        if result.outcome is Outcome.FAIL and result.column == anomaly.column:
            return True
    watches = [inputs.settings.null_rate]
    for name, rule in inputs.settings.columns.items():
        if name.strip('"`').lower() == anomaly.column.lower():
            if rule.severity == "warn":
                return True
            watches.append(rule.null_rate)
    for watch in filter(None, watches):
        allows_more = not watch.baseline or watch.max is not None or watch.direction == "down"
        if is_nulls and (allows_more or watch.severity == "warn"):
            return True
    return False


def _verdict(inputs: ValuesInput, unusual: list[_Judged], note: str) -> Verdict:
    """Lead with the first period that is clearly wrong, where the fault began."""
    wrong = [each for each in unusual if each.is_wrong]
    profile, earlier, anomalies = (wrong or unusual)[0]
    if wrong:
        anomalies = [anomaly for anomaly in anomalies if anomaly.is_clear]
    lead = _most_telling(anomalies)
    names = {}
    if (lead.segment_column or lead.column) in inputs.named_columns:
        names = earlier[-1].profile.label_names | profile.label_names

    sentence = clause(lead, the_rows(profile, inputs.zone), names)
    partner = _swapped_with(lead, profile, earlier[-1].profile)
    if partner:
        sentence = (
            f"{lead.column} and {partner} have each other's usual level in {the_rows(profile, inputs.zone)}"
        )
    others = dict.fromkeys(each.column for each in anomalies if each.column not in (lead.column, partner, ""))
    if others:
        sentence += f"; also unusual there: {listed(others)}"
    if later := sum(each.profile.start is not None for each in wrong[1:]):
        sentence += f"; {count(later, 'later period')} too"

    kind, move = lead.kind, lead.move
    result = Result(
        check=CHECK,
        outcome=Outcome.FAIL if wrong else Outcome.WARN,
        value=natural(kind, move.value),
        column=lead.column or None,
        name=kind.value,
        expected=natural(kind, move.usual),
        low=natural(kind, move.low),
        high=natural(kind, move.high),
        detail=sentence + note,
    )
    period = Window(profile.start, profile.end) if profile.start else None
    history = tuple((end, natural(kind, value)) for end, value in lead.history)
    group_by = lead.segment_column or (lead.column if kind in _BY_LABEL else None)
    return Verdict(result, period, history, profile.end, group_by)


def _most_telling(anomalies: list[Anomaly]) -> Anomaly:
    """The anomaly that says most of the cause."""
    kinds = list(Kind)
    lead = min(anomalies, key=lambda anomaly: (kinds.index(anomaly.kind), -anomaly.move.strength))
    if lead.kind is not Kind.LEVEL:
        return lead
    # A segment leads only if it moved much further than the column as a whole did.
    levels = [each for each in anomalies if each.kind is Kind.LEVEL and each.column == lead.column]
    return max(levels, key=lambda each: _shift(each) + math.log(3) * (each.segment_column is None))


def _shift(anomaly: Anomaly) -> float:
    return abs(anomaly.move.value - anomaly.move.usual)


def _swapped_with(lead: Anomaly, profile: RowsProfile, before: RowsProfile) -> str | None:
    """Another amount that is now at the lead's earlier level, while the lead is at that one's."""

    def level(name: str, of: RowsProfile) -> float:
        column = of.columns.get(name)
        return math.nan if column is None or column.level is None else column.level

    for other in profile.columns:
        apart = abs(level(lead.column, before) - level(other, before))
        lead_off = abs(level(lead.column, profile) - level(other, before))
        other_off = abs(level(other, profile) - level(lead.column, before))
        if apart > SMALLEST_LEVEL_MOVE and max(lead_off, other_off) < apart / 4:
            return other
    return None
