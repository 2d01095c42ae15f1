"""Anomalies in plain words."""

from __future__ import annotations

import math
from collections.abc import Mapping
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from dw_core.values.anomalies import Anomaly, Kind
from dw_core.values.profile import RowsProfile
from dw_core.values.usual import as_share
from dw_core.words import count

_SHARE_OF = {
    Kind.NULLS: "is NULL",
    Kind.BLANKS: "is blank",
    Kind.NOT_NUMBERS: "is NaN or infinite",
    Kind.ZEROS: "is zero",
    Kind.SIGN: "is negative",
    Kind.ONE_VALUE: "has one and the same value",
}
_IN_LOGARITHMS = (Kind.LEVEL, Kind.VARIETY, Kind.SPREAD)
_NEARLY_A_DAY = timedelta(hours=20)


def natural(kind: Kind, value: float) -> float:
    """A value from its scale of comparison back as a share, a typical size, a count or a factor."""
    return math.exp(min(value, 700)) if kind in _IN_LOGARITHMS else as_share(value)


def the_rows(profile: RowsProfile, zone: ZoneInfo) -> str:
    """Such as `the 4,210 rows of 4 May`."""
    if profile.start is None:
        return f"the table's {count(profile.rows, 'row')}"
    return f"the {count(profile.rows, 'row')} {when(profile.start, profile.end, zone)}"


def when(start: datetime, end: datetime, zone: ZoneInfo) -> str:
    """`of 4 May` for a period that is mostly that day, and otherwise both its edges."""
    first, last = start.astimezone(zone), end.astimezone(zone)
    last_moment = last - timedelta(microseconds=1)
    midnight = last_moment.replace(hour=0, minute=0, second=0, microsecond=0)
    length = end - start
    if _NEARLY_A_DAY / 2 <= length < 2 * _NEARLY_A_DAY and last - midnight >= 0.6 * length:
        return f"of {day(last_moment)}"
    return f"from {day(first)} {first:%H:%M} to {day(last)} {last:%H:%M}"


def day(moment: datetime) -> str:
    """Such as `4 May`."""
    return f"{moment.day} {moment:%b}"


def percent(share: float) -> str:
    """A share, with a decimal only where rounding would hide it."""
    if 0 < share < 0.095 or 0.995 <= share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def factor(logarithm: float) -> str:
    """Such as `about 100 times` or `about 1/100 of`, to the digits that an estimate can bear."""
    size = math.exp(min(abs(logarithm), 700))
    power_of_ten = 10.0 ** round(math.log10(size))
    # An amount in the wrong unit is off by a round factor, which the day's own ups and downs blur.
    rounded = (
        power_of_ten
        if power_of_ten > 1 and abs(math.log(size / power_of_ten)) < 0.2
        else float(f"{size:.2g}")
    )
    number = f"{rounded:,.10g}"
    if logarithm > 0:
        return f"about {number} times"
    return f"about 1/{number} of" if size >= 3 else f"about {1 / size:.0%} of"


def clause(anomaly: Anomaly, rows: str, names: Mapping[str, str]) -> str:
    """What is unusual, in `rows`. `names` has the labels that may be named, by digest."""
    kind, column, move = anomaly.kind, anomaly.column, anomaly.move
    now, usual = natural(kind, move.value), natural(kind, move.usual)
    label = _label(anomaly, names)
    if anomaly.segment_column:
        rows = f"those of {rows} that have {label} in {anomaly.segment_column}"

    if kind is Kind.REPEATS:
        return f"{percent(now)} of {rows} have a twin but for their key, against {percent(usual)} usually"
    if kind in _SHARE_OF:
        return f"{column} {_SHARE_OF[kind]} in {percent(now)} of {rows}, against {percent(usual)} usually"
    if kind is Kind.SEGMENT_GAP:
        return f"{column} is NULL or zero in {percent(now)} of {rows}, against {percent(usual)} usually"
    if kind is Kind.LEVEL:
        return f"{column} is {factor(move.value - move.usual)} its usual level in {rows}"
    if kind is Kind.STUCK:
        return f"{column} is stuck on one value in {rows}"
    if kind is Kind.SPREAD:
        return f"{column} is spread far wider than usual in {rows}, as if some were in another unit"
    if kind is Kind.VARIETY:
        return f"{column} has {now:,.0f} different values in {rows}, against about {usual:,.0f} usually"
    if kind is Kind.NEW_LABEL:
        named = f", such as {label}," if anomaly.label in names else ""
        return f"{column} has new labels{named} in {percent(now)} of {rows}"
    if kind is Kind.RENAMED_LABEL:
        return f"{column} has lost {label} and gained a new one in {rows}, as if it was renamed"
    if kind is Kind.VANISHED_LABEL:
        return f"{column} has lost {label} in {rows}, which usually has {percent(usual)} of them"
    return f"{column} has {label} in {percent(now)} of {rows}, against {percent(usual)} usually"


def _label(anomaly: Anomaly, names: Mapping[str, str]) -> str:
    name = names.get(anomaly.label or "")
    return "one label" if name is None else f"the label {name!r}"
