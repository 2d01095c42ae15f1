"""What can be wrong with text and codes: blanks, variety, and labels that are new, gone or swollen."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from dw_core.values.anomalies import Anomaly, Comparison, Kind, commonest_share
from dw_core.values.profile import RowsProfile
from dw_core.values.usual import DOUBTFUL, FEWEST_LOADS, Reading, as_share, share

SMALLEST_VARIETY_MOVE = math.log(3)
SMALLEST_NEW_LABEL = 0.2
FEWEST_VANISHED = 8
"""A label is not fetched unless three rows have it, so one that had only a few more may still be there."""
FEW_LABELS = 12
"""A column with more has a long tail, from which any label can surface."""


def text_anomalies(comparison: Comparison, name: str) -> Iterator[Anomaly]:
    """What is unusual in one column of text or codes."""
    blanks = comparison.anomaly(Kind.BLANKS, name, partial(_blanks, name))
    if blanks and blanks.move.rose:
        yield blanks
    labels = comparison.profile.columns[name].labels
    if labels is None:
        return

    if stuck := comparison.all_alike(Kind.STUCK, name, partial(commonest_share, name)):
        yield stuck
    widest_range = cache(partial(_widest_range, comparison, name))
    new = _new_labels(comparison, name, labels, widest_range)
    moved = list(_moved_labels(comparison, name, labels, widest_range))
    if new and _is_regrouping(comparison, new, moved):
        yield from (anomaly.only_doubtful() for anomaly in (new, *moved))
        return
    if new:
        yield _as_rename(comparison, new) or _unless_small(new)
    yield from moved

    variety = partial(_variety, name, comparison.profile)
    if found := comparison.anomaly(Kind.VARIETY, name, variety, SMALLEST_VARIETY_MOVE):
        yield found


def _blanks(name: str, profile: RowsProfile) -> Reading | None:
    column = profile.columns.get(name)
    if column is None:
        return None
    return share(column.blanks, column.filled)


def _label_share(name: str, label: str, profile: RowsProfile) -> Reading | None:
    """Among the rows that have a label, so that NULLs and blanks are not reported twice."""
    column = profile.columns.get(name)
    if column is None or column.labels is None:
        return None
    return share(column.labels.get(label, 0), column.filled - column.blanks)


def _as_rename(comparison: Comparison, new: Anomaly) -> Anomaly | None:
    """The new label as the successor of one that is gone, and that most loads had in as many rows."""
    recent = [earlier.profile for earlier in comparison.earlier[-2 * FEWEST_LOADS :]]
    shares: dict[str, list[float]] = defaultdict(list)
    for profile in recent:
        for label, rows in _labels_in(new.column, profile).items():
            shares[label].append(rows / profile.columns[new.column].filled)
    present = _labels_in(new.column, comparison.profile)
    for label, seen in shares.items():
        was_regular = len(seen) >= 0.7 * len(recent)
        if (
            label not in present
            and was_regular
            and min(seen) / 2 <= as_share(new.move.value) <= 1.5 * max(seen)
        ):
            # Two unlikely things at once, so a doubtful amount of each is enough.
            move = replace(new.move, strength=new.move.strength / DOUBTFUL)
            return replace(new, kind=Kind.RENAMED_LABEL, label=label, move=move)
    return None


def _is_regrouping(comparison: Comparison, new: Anomaly, moved: list[Anomaly]) -> bool:
    """Whether some of the rows went to several new labels, and not one for each that is gone.

    That is how people launch, split and merge things. A fault renames one for one, gives many rows one
    default, or changes nearly all labels.
    """
    labels = _labels_in(new.column, comparison.profile)
    unseen = dict(labels)
    for earlier in comparison.earlier:
        for label in _labels_in(new.column, earlier.profile):
            unseen.pop(label, None)
    is_one_label = max(unseen.values()) >= 0.8 * sum(unseen.values())
    gone = sum(anomaly.kind is Kind.VANISHED_LABEL for anomaly in moved)
    return not is_one_label and gone != len(unseen) and as_share(new.move.value) < 0.6


def _unless_small(new: Anomaly) -> Anomaly:
    """A new label in few rows, with no other gone, may well be a launch."""
    return new if as_share(new.move.value) >= SMALLEST_NEW_LABEL else new.only_doubtful()


def _new_labels(
    comparison: Comparison, name: str, labels: dict[str, int], widest_range: Callable[[], float]
) -> Anomaly | None:
    """Judge the share of rows whose label was never common before, against what that share usually is."""
    profiles = [earlier.profile for earlier in comparison.earlier]
    loads_with: dict[str, int] = {}
    for profile in profiles:
        for label in _labels_in(name, profile):
            loads_with[label] = loads_with.get(label, 0) + 1
    unseen = [label for label in labels if label not in loads_with]
    if not unseen:
        return None

    def novelty(profile: RowsProfile) -> Reading | None:
        """For an earlier load, the labels that no other load has."""
        column = profile.columns.get(name)
        if column is None or column.labels is None:
            return None
        own = int(profile is not comparison.profile)
        rows = sum(count for label, count in column.labels.items() if loads_with.get(label, 0) == own)
        return share(rows, column.filled - column.blanks)

    last = profiles[-1].columns.get(name)
    has_long_tail = max(len(loads_with), last.distinct if last else 0) > FEW_LABELS
    found = comparison.anomaly(
        Kind.NEW_LABEL, name, novelty, least_range=widest_range if has_long_tail else float
    )
    if found is None or not found.move.rose:
        return None
    return replace(found, label=max(unseen, key=labels.__getitem__))


def _moved_labels(
    comparison: Comparison, name: str, labels: dict[str, int], widest_range: Callable[[], float]
) -> Iterator[Anomaly]:
    """The labels whose share is far from usual. Any label may swell as much as another has before."""
    for label in {**_labels_in(name, comparison.earlier[-1].profile), **labels}:
        measure = partial(_label_share, name, label)
        found = comparison.anomaly(Kind.LABEL_SHARE, name, measure)
        if found and not found.move.rose and label not in labels:
            found = replace(found, kind=Kind.VANISHED_LABEL, label=label)
            usual_rows = as_share(found.move.usual) * comparison.profile.columns[name].filled
            yield found if usual_rows >= FEWEST_VANISHED else found.only_doubtful()
        elif found and any(value for _, value in found.history):  # One never seen is judged as new.
            found = comparison.anomaly(Kind.LABEL_SHARE, name, measure, least_range=widest_range)
            if found:
                yield replace(found, label=label)


def _widest_range(comparison: Comparison, name: str) -> float:
    """The farthest that the share of any of the column's labels has wandered."""
    ordinary = [earlier.profile for earlier in comparison.earlier if not earlier.accepted]
    ordinary = [profile for profile in ordinary if 3 * profile.sampled >= comparison.profile.sampled]
    every_label: set[str] = set()
    for profile in ordinary:
        every_label.update(_labels_in(name, profile))
    widest = 0.0
    for label in every_label:
        readings = filter(None, map(partial(_label_share, name, label), ordinary))
        shares = [reading.value for reading in readings]
        widest = max(widest, max(shares, default=0.0) - min(shares, default=0.0))
    return widest


def _labels_in(name: str, profile: RowsProfile) -> dict[str, int]:
    column = profile.columns.get(name)
    if column is None:
        return {}
    return column.labels or {}


def _variety(name: str, now: RowsProfile, profile: RowsProfile) -> Reading | None:
    """The logarithm of the number of distinct values.

    More rows may or may not bring more values, so an earlier count is moved towards today's by as much as
    the sizes of the two samples could explain.
    """
    column, today = profile.columns.get(name), now.columns[name]
    if column is None or not column.distinct or not today.distinct:
        return None
    scaled = column.distinct * today.filled / column.filled
    nearest = sorted((column.distinct, scaled, today.distinct))[1]
    return Reading(math.log(nearest), 1 / math.sqrt(column.filled))
