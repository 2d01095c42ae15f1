"""What is unlike a source's or a seed's own past, by its contents and counts at good builds.

Nearly every source changes between two builds, so a change alone says little. A sign is one that it has not
made before.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from statistics import median

from dw_core.checks.contents import Contents
from dw_core.incidents.diagnosis import Kind, WrongValues
from dw_core.values.columns import Role, role_of_text
from dw_core.values.wording import factor, percent
from dw_core.words import count, moment

FEWEST_STEPS = 3
_STANDARD_ERRORS = 4.0
_FEW_LABELS, _ROWS_PER_LABEL = 50, 4
_FEW_AMOUNTS = 6
"""A number that has no more values than this may be a code."""
_SMALLEST_LEVEL_MOVE = 0.25
_ROUNDING = 0.001
"""The most by which two means of four digits can seem to differ, as a share of them."""
_COUNTED: dict[str, tuple[Kind, WrongValues | None, str]] = {
    "nulls": ("source_nulls", None, "is NULL"),
    "negatives": ("source_values", "negatives", "is negative"),
    "zeros": ("source_values", "zeros", "is zero"),
    "blanks": ("source_values", "blanks", "is blank"),
}


@dataclass(frozen=True)
class Sign:
    """One unusual thing in one table."""

    kind: Kind
    clause: str
    """What it is, to follow the table's name and a colon."""
    column: str | None = None
    """None if it is about whole rows."""
    wrong_values: WrongValues | None = None
    rows: int | None = None
    share: float = 1.0
    """How much of what has changed in the table it is about, where that was counted."""
    key: str | None = None
    """For repeated rows: the column that was unique."""


def volume_sign(
    counts: Sequence[tuple[datetime, int]], earlier_rows: int, rows: int, at: datetime
) -> Sign | None:
    """Compare the step from `earlier_rows` to `rows` with the steps between the earlier `counts`."""
    added = rows - earlier_rows
    steps = [later - earlier for (_, earlier), (_, later) in pairwise(counts)]
    if added < 0 and added < 2 * min(steps, default=0):
        return Sign("rows_lost", f"it went from {earlier_rows:,} to {count(rows, 'row')}", rows=-added)
    if len(steps) < FEWEST_STEPS or min(steps) <= 0:
        return None

    usual_gap = median((later - earlier).total_seconds() for (earlier, _), (later, _) in pairwise(counts))
    loads = (at - counts[-1][0]).total_seconds() / usual_gap if usual_gap else 1.0
    usual = median(steps)
    usually = f"where a load has {min(steps):,} to {max(steps):,}"
    if not added and loads >= 0.75:
        return Sign(
            "rows_lost", f"it has had no new rows since {moment(counts[-1][0])}, {usually}", rows=round(usual)
        )
    if abs(added - usual) <= 3 * math.sqrt(usual):
        return None
    if added < 0.6 * min(steps) and loads >= 0.75:
        return Sign("rows_lost", f"it gained {count(added, 'row')}, {usually}", rows=round(usual - added))
    if added > 1.6 * max(steps) * max(loads, 1.0):
        return Sign("rows_added", f"it gained {count(added, 'row')}, {usually}", rows=round(added - usual))
    return None


def content_signs(past: Sequence[Contents], now: Contents, keys: Sequence[str]) -> list[Sign]:
    """The signs in a table whose contents were recorded, the most telling first.

    `keys` are the lower-case names of the columns that are declared unique.
    """
    signs = list(_repeats(past, now, keys))
    columns = [name for name in now.columns if all(name in each.columns for each in past)]
    # The rows that are left may have any mix, so only a table that kept its rows is judged by column.
    if now.rows >= past[-1].rows:
        for judge in (_counted, _level, _labels, _rewritten):
            for name in columns:
                signs += judge(past, now, name)
    signs += _rows_replaced(past, now)
    return signs


def _repeats(past: Sequence[Contents], now: Contents, keys: Sequence[str]) -> Iterator[Sign]:
    for number, (name, column) in enumerate(now.columns.items()):
        is_named_like_key = number == 0 and role_of_text(name) is not Role.SHORT_LIVED
        if not (is_named_like_key or name.lower() in (*keys, "id")) or column.distinct is None:
            continue
        earlier = [each.columns.get(name) for each in past]
        was_unique = all(each and each.filled > 1 and each.distinct == each.filled for each in earlier)
        if was_unique and (surplus := column.filled - column.distinct):
            clause = f"{surplus:,} of {count(now.rows, 'row')} repeat another's {name}, which was unique"
            yield Sign("source_duplicates", clause, rows=surplus, key=name)
            return
    # Rows are told apart by a hash, and a few of very many have the same.
    chance = 3 * now.rows**2 // 10**9
    if surplus := _unusual_gain([(each.rows, each.repeats) for each in (*past, now)], least=chance + 1):
        yield Sign("source_duplicates", f"{count(surplus, 'more row')} are copies of another", rows=surplus)


def _counted(past: Sequence[Contents], now: Contents, name: str) -> Iterator[Sign]:
    for field, (kind, wrong_values, words) in _COUNTED.items():
        series = []
        for each in (*past, now):
            column = each.columns[name]
            series.append(
                (each.rows, each.rows - column.filled if field == "nulls" else getattr(column, field))
            )
        if gain := _unusual_gain(series):
            (rows_before, before), (rows, hits) = series[-2:]
            clause = f"{name} {words} in {hits:,} of {count(rows, 'row')}"
            clause += f", against {before:,} of {rows_before:,} before"
            share = min(1.0, gain / (rows - rows_before or rows))
            yield Sign(kind, clause, name, wrong_values, gain, share)


def _unusual_gain(series: Sequence[tuple[int, int]], least: int = 1) -> int:
    """By how much a count rose at the end, if new rows like the old would not bring that. Else 0.

    Each point is a table's rows, and how many of them were counted.
    """
    excesses = []
    for (rows_before, before), (rows, hits) in pairwise(series):
        expected = max(rows - rows_before, 0) * (before + 0.5) / (rows_before + 1)
        excesses.append((hits - before - expected, expected))
    *earlier, (excess, expected) = excesses
    gain = series[-1][1] - series[-2][1]
    largest_before = max((abs(each) for each, _ in earlier), default=0.0)
    is_unusual = excess > _STANDARD_ERRORS * math.sqrt(expected) and excess > 2 * largest_before
    return gain if is_unusual and gain >= least else 0


def _labels(past: Sequence[Contents], now: Contents, name: str) -> Iterator[Sign]:
    before, column = past[-1].columns[name], now.columns[name]
    if not before.distinct or column.distinct is None or before.labels == column.labels:
        return
    few = _FEW_LABELS if before.mean is None else _FEW_AMOUNTS
    has_few = before.distinct <= few and before.filled >= _ROWS_PER_LABEL * before.distinct
    was_steady = all(each.columns[name].labels == before.labels for each in past[-2 * FEWEST_STEPS :])
    if not has_few or not was_steady or role_of_text(name) is Role.SHORT_LIVED:
        return
    if column.distinct == before.distinct:
        clause = f"{name} has lost a value and gained another among its {before.distinct}, as if renamed"
    else:
        clause = f"{name} has {count(column.distinct, 'different value')}, against {before.distinct} before"
    yield Sign("source_values", clause, name, "labels")


def _level(past: Sequence[Contents], now: Contents, name: str) -> Iterator[Sign]:
    """Whether the sum has moved by more than new rows like the old would move it."""
    columns = [each.columns[name] for each in (*past, now)]
    excesses = []
    for before, after in pairwise(columns):
        if before.mean is None or after.mean is None:
            return
        excesses.append((after.mean - before.mean) * after.filled)
    *earlier, excess = excesses
    before, after = columns[-2:]
    mean, added = before.mean or 0.0, after.filled - before.filled
    least = max(
        2 * max(map(abs, earlier), default=0.0),
        (1 + _STANDARD_ERRORS) * (before.deviation or 0.0) * math.sqrt(max(added, 0)),
        _SMALLEST_LEVEL_MOVE * abs(mean) * added,
        _ROUNDING * abs(mean) * after.filled,
    )
    if abs(excess) <= least:
        return
    if added > 0 and name not in (now.rewritten or ()) and now.order:
        clause = f"in its {count(added, 'new row')}, {_moved(name, mean, mean + excess / added)}"
    else:
        clause = _moved(name, mean, after.mean or 0.0)
    yield Sign("source_values", clause, name, "level")


def _moved(name: str, before: float, now: float) -> str:
    if before * now <= 0:
        return f"the mean of {name} is {now:,.4g}, against {before:,.4g} before"
    if 2 / 3 < now / before < 1.5:
        return f"the mean of {name} {'rose' if now > before else 'fell'} by {percent(abs(now / before - 1))}"
    return f"the mean of {name} is {factor(math.log(now / before))} what it was"


def _rewritten(past: Sequence[Contents], now: Contents, name: str) -> Iterator[Sign]:
    """Rows that were there have another value, in a column that is not updated as a rule."""
    if name not in (now.rewritten or ()):
        return
    steps = past[1:]
    doubtful = sum(each.rewritten is None or name in each.rewritten for each in steps)
    if doubtful <= 1 and (not doubtful or len(steps) >= FEWEST_STEPS or len(steps) == 1):
        clause = f"{name} has changed in rows that it had at the last good build"
        yield Sign("source_values", clause, name, "restated")


def _rows_replaced(past: Sequence[Contents], now: Contents) -> Iterator[Sign]:
    steps = past[1:]
    if now.rewritten == () and now.rows == past[-1].rows and now.checksum != past[-1].checksum:
        yield Sign("source_values", "it has the same values as before, but in other rows", None, "restated")
    has_only_grown = len(steps) >= FEWEST_STEPS and all(each.order for each in steps)
    if has_only_grown and now.rewritten is None and now.rows > past[-1].rows:
        clause = f"it used only to gain rows, in order of {steps[-1].order}, and now its earlier rows differ"
        yield Sign("source_values", clause, None, "restated")
