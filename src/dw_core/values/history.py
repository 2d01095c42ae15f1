"""A table's stored loads, as the checks learn from them."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from dw_core.baselines.history import LOOKBACK
from dw_core.values.anomalies import EarlierProfile
from dw_core.values.profile import LoadStatus, RowsProfile, StoredLoad

FEWEST_KEPT = 30
"""However old they are, so that a table which is loaded monthly has a history too."""


def earlier_new_rows(loads: Sequence[StoredLoad], column: str | None) -> list[EarlierProfile]:
    """The profiles of new rows, oldest first. Of two that end at the same time, the later measured counts."""
    by_end = {}
    for stored in loads:
        if stored.load.time_column == column:
            for profile in stored.load.new:
                by_end[profile.end] = _earlier(profile, stored.status)
    return _recent([by_end[end] for end in sorted(by_end)])


def earlier_whole_tables(loads: Sequence[StoredLoad]) -> list[EarlierProfile]:
    """The profiles of all rows, oldest first."""
    return _recent([_earlier(stored.load.whole, stored.status) for stored in loads if stored.load.whole])


def _earlier(profile: RowsProfile, status: LoadStatus) -> EarlierProfile:
    return EarlierProfile(profile, status is LoadStatus.ACCEPTED, status is LoadStatus.REBUILT)


def _recent(profiles: list[EarlierProfile]) -> list[EarlierProfile]:
    with_rows = [each.profile.end for each in profiles if each.profile.sampled]
    if len(with_rows) <= FEWEST_KEPT:
        return profiles
    since: datetime = min(with_rows[-FEWEST_KEPT], with_rows[-1] - LOOKBACK)
    return [each for each in profiles if each.profile.end >= since]
