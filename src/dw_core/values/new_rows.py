"""All that is unusual in one profile, and which of it may fail."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial

from dw_core.values.amounts import amount_anomalies, segment_anomalies
from dw_core.values.anomalies import FEWEST_ALIKE, Anomaly, Comparison, EarlierProfile, Kind
from dw_core.values.columns import Role, follows_life_cycle
from dw_core.values.labels import text_anomalies
from dw_core.values.profile import RowsProfile
from dw_core.values.usual import FEWEST_LOADS, Reading, as_share, share

PEER_SIZE = 4
"""A load is like the earlier ones that were at most this many times its size."""
_MIX = (Kind.LABEL_SHARE, Kind.VANISHED_LABEL, Kind.VARIETY, Kind.SPREAD)


def anomalies_in(
    profile: RowsProfile, earlier: Sequence[EarlierProfile], roles: Mapping[str, Role], *, is_holiday: bool
) -> list[Anomaly]:
    """Compare `profile` with the `earlier` ones, which are oldest first and not too few."""
    comparison = Comparison(profile, earlier)
    found: list[Anomaly] = list(_repeats(comparison))
    for name in profile.columns:
        found += _column_anomalies(comparison, name, roles[name])
    found += segment_anomalies(comparison)

    if profile.sampled < FEWEST_ALIKE or not _has_peers(profile, earlier):
        found = [_unless_gross(anomaly) for anomaly in found]
    if is_holiday:
        found = [_unless_mix(anomaly) for anomaly in found]
    if _rows_may_mature(found, earlier, roles):
        found = [_unless_age_explains(anomaly) for anomaly in found]
    return found


def _column_anomalies(comparison: Comparison, name: str, role: Role) -> Iterator[Anomaly]:
    if comparison.profile.start is not None:  # The NULLs of all rows are left to `null_rate`.
        nulls = comparison.anomaly(Kind.NULLS, name, partial(_nulls, name))
        if nulls and nulls.move.rose:
            yield nulls
    if role is Role.AMOUNT:
        yield from amount_anomalies(comparison, name)
    elif role is not Role.OTHER:
        yield from text_anomalies(comparison, name)


def _repeats(comparison: Comparison) -> Iterator[Anomaly]:
    """A load that ran twice and got new ids has no row without a twin."""

    def repeated(profile: RowsProfile) -> Reading | None:
        return None if profile.repeated is None else share(profile.repeated, profile.sampled)

    found = comparison.all_alike(Kind.REPEATS, "", repeated) or comparison.anomaly(
        Kind.REPEATS, "", repeated, math.pi / 3
    )
    if found and found.move.rose:
        yield found


def _nulls(name: str, profile: RowsProfile) -> Reading | None:
    column = profile.columns.get(name)
    if column is None:
        return None
    return share(profile.sampled - column.filled, profile.sampled)


def _has_peers(profile: RowsProfile, earlier: Sequence[EarlierProfile]) -> bool:
    """Whether loads this small were seen before. One hour of the night is not like a whole day."""
    ends = [each.profile.end for each in earlier if each.profile.rows <= PEER_SIZE * profile.rows]
    return len(ends) >= 3 and ends[-1] - ends[0] >= timedelta(days=2)


def _unless_gross(anomaly: Anomaly) -> Anomaly:
    if anomaly.kind is Kind.LEVEL and anomaly.move.strength >= 3:
        return anomaly
    return anomaly.only_doubtful()


def _unless_mix(anomaly: Anomaly) -> Anomaly:
    """On a holiday other people do other things."""
    if anomaly.kind in _MIX or (anomaly.kind is Kind.LEVEL and anomaly.move.strength < 3):
        return anomaly.only_doubtful()
    return anomaly


def _rows_may_mature(
    found: list[Anomaly], earlier: Sequence[EarlierProfile], roles: Mapping[str, Role]
) -> bool:
    """Whether the new rows may differ from the past only because the past has since been updated in place.

    That can be while the past is known mostly from its rows as they are now. The sign is a status or a
    second time that is unlike the past's. Before any load has been seen new, there are more.
    """
    seen_new = sum(not each.rebuilt for each in earlier)
    if seen_new >= FEWEST_LOADS:
        return False
    for anomaly in found:
        if follows_life_cycle(anomaly.column) or roles.get(anomaly.column) is Role.OTHER:
            return True
        if not seen_new and (_is_yet_to_be_filled(anomaly) or _began_the_day_before(anomaly)):
            return True
    return False


def _is_yet_to_be_filled(anomaly: Anomaly) -> bool:
    return anomaly.kind in (Kind.NULLS, Kind.BLANKS, Kind.ZEROS) and as_share(anomaly.move.value) >= 0.9


def _began_the_day_before(anomaly: Anomaly) -> bool:
    """Whether the last earlier value already lay beyond all others, on the side of today's."""
    side = 1 if anomaly.move.rose else -1
    *others, last = [side * value for _, value in anomaly.history]
    return last > max(others)


def _unless_age_explains(anomaly: Anomaly) -> Anomaly:
    """No row is NaN for being young. Young rows may be more alike than old ones, but not all in pairs."""
    all_twins = anomaly.kind is Kind.REPEATS and anomaly.move.value >= math.pi
    if all_twins or anomaly.kind is Kind.NOT_NUMBERS:
        return anomaly
    return _unless_gross(anomaly)
