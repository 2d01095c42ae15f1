"""Comparing one profile with earlier ones, measure by measure."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum
from typing import NamedTuple

from dw_core.values.profile import RowsProfile
from dw_core.values.usual import (
    DOUBTFUL,
    FEWEST_LOADS,
    Move,
    Reading,
    as_share,
    compare,
    share,
    standard_errors_for,
)

SMALLEST_SHARE_MOVE = 0.5
"""On the arcsine scale: from none to 6% of the rows, or from 50% to 74%."""
SMALLEST_LEVEL_MOVE = math.log(1.5)
FEWEST_ALIKE = 15
"""Fewer rows than this may well all be alike."""
NEARLY_ALL = 0.8

Measure = Callable[[RowsProfile], Reading | None]


class Kind(Enum):
    """What is unusual. The earlier kinds say more of the cause, and so lead a finding."""

    REPEATS = "repeats"
    NULLS = "nulls"
    BLANKS = "blanks"
    NOT_NUMBERS = "not numbers"
    ZEROS = "zeros"
    SIGN = "sign"
    STUCK = "stuck"
    LEVEL = "level"
    RENAMED_LABEL = "renamed label"
    NEW_LABEL = "new label"
    VANISHED_LABEL = "vanished label"
    SEGMENT_GAP = "segment gap"
    ONE_VALUE = "one value"
    LABEL_SHARE = "label share"
    VARIETY = "variety"
    SPREAD = "spread"


class EarlierProfile(NamedTuple):
    """A profile that is learned from."""

    profile: RowsProfile
    accepted: bool = False
    rebuilt: bool = False
    """Whether it was measured after its rows had had time to change."""


@dataclass(frozen=True)
class Anomaly:
    """One measure of one column that is doubtful or clearly wrong."""

    kind: Kind
    column: str
    move: Move
    history: tuple[tuple[datetime, float], ...]
    """The measure's earlier values, on the scale of `move`."""
    label: str | None = None
    """The digest of the label that it is about, or of its segment."""
    segment_column: str | None = None
    may_fail: bool = True

    @property
    def is_clear(self) -> bool:
        return self.may_fail and self.move.strength >= 1

    def only_doubtful(self) -> Anomaly:
        """The same anomaly, for a warning at most."""
        return replace(self, may_fail=False)


class Comparison:
    """A profile beside the earlier ones, oldest first."""

    def __init__(self, profile: RowsProfile, earlier: Sequence[EarlierProfile]) -> None:
        self.profile = profile
        self.earlier = earlier
        self._errors = standard_errors_for(_count_series(profile))

    def anomaly(
        self,
        kind: Kind,
        column: str,
        measure: Measure,
        smallest: float = SMALLEST_SHARE_MOVE,
        least_range: Callable[[], float] = float,
    ) -> Anomaly | None:
        """Judge one measure. None if it is as usual, or has too short a history."""
        now = measure(self.profile)
        if now is None:
            return None
        # Nearly every measure is close to its last value, which settles it without reading the rest.
        last = measure(self.earlier[-1].profile)
        if (
            last is not None
            and last.noise <= 2 * now.noise
            and abs(now.value - last.value) < DOUBTFUL * smallest
        ):
            return None

        past = self._past(measure)
        if len(past) < FEWEST_LOADS:
            return None
        readings = [reading for _, reading in past]
        move = compare(now, readings, smallest=smallest, errors=self._errors, least_range=least_range())
        if move.strength < DOUBTFUL:
            return None
        return Anomaly(kind, column, move, tuple((end, reading.value) for end, reading in past))

    def all_alike(self, kind: Kind, column: str, measure: Measure) -> Anomaly | None:
        """Judge a share that has reached every row, where real loads seldom come near that."""
        now = measure(self.profile)
        if now is None or now.value < math.pi or now.noise**-2 < FEWEST_ALIKE:
            return None
        past = [
            (end, reading.value) for end, reading in self._past(measure) if reading.noise**-2 >= FEWEST_ALIKE
        ]
        shares = sorted(value for _, value in past)
        if len(shares) < FEWEST_LOADS or shares[-1] >= math.pi:
            return None
        # One load in twenty may have come near by a single large order, without making this likely.
        often = shares[-1 - len(shares) // 20]
        if as_share(often) > NEARLY_ALL:
            return None
        return Anomaly(
            kind, column, Move(now.value, shares[len(shares) // 2], 0.0, shares[-1], 1.0), tuple(past)
        )

    def _past(self, measure: Measure) -> list[tuple[datetime, Reading]]:
        past = []
        for earlier in self.earlier:
            reading = measure(earlier.profile)
            if reading is not None:
                past.append((earlier.profile.end, Reading(reading.value, reading.noise, earlier.accepted)))
        return past


def commonest_share(name: str, profile: RowsProfile) -> Reading | None:
    """The share of a column's values that are its commonest one."""
    column = profile.columns.get(name)
    if column is None or not column.commonest:
        return None
    return share(column.commonest, column.filled)


def _count_series(profile: RowsProfile) -> int:
    series = 0
    for column in profile.columns.values():
        series += 4 + len(column.labels or ())
    for by_label in profile.segments.values():
        series += 2 * sum(map(len, by_label.values()))
    return series
