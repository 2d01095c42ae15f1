"""The check `old_rows`: whether rows that an earlier check saw were lost or restated more than usual."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from datetime import datetime

from dw_core.checks.results import Outcome, Result, Window
from dw_core.values.periods import DAY
from dw_core.values.profile import Load, LoadStatus, OldRowsChange, RowsProfile, Totals
from dw_core.values.usual import DOUBTFUL, Move, Reading, compare
from dw_core.values.verdict import ValuesInput, Verdict
from dw_core.values.wording import day, factor, percent
from dw_core.words import count, listed

CHECK = "old_rows"
FEWEST_CHANGES = 5
SMALLEST_LOSS, SMALLEST_RESTATEMENT = 0.01, 0.02
FEWEST_LOST_ROWS = 10
GROSS = 0.25
"""A change that fails even before anything is known of how the table's past behaves."""
_LONG_PAST = 28 * DAY
_ONE_OFF_AFTER = 7


def old_rows_change(before: Totals, now: Totals, profile: RowsProfile | None) -> OldRowsChange | None:
    """Compare the same rows, then and now. `profile` gives the amounts' typical sizes."""
    if not before.rows:
        return None
    restated = {}
    for name, total in before.sums.items():
        if name in now.sums and now.rows:
            mean = total / before.rows
            # Where gains and losses cancel out, the mean alone would make any move look huge.
            size = max(abs(mean), _typical_size(profile, name))
            if size:
                restated[name] = round((now.sums[name] / now.rows - mean) / size, 5)
    return OldRowsChange(round(1 - now.rows / before.rows, 6), restated)


def _typical_size(profile: RowsProfile | None, name: str) -> float:
    column = profile.columns.get(name) if profile else None
    if profile is None or column is None or column.level is None:
        return 0.0
    return math.exp(column.level) * column.nonzero / profile.sampled


def was_replaced(inputs: ValuesInput, rows: int) -> bool:
    """Whether most old rows gave way to others, before the table was ever seen to keep them."""
    change, previous = inputs.load.old_change, inputs.previous
    if change is None or previous is None or previous.load.totals is None:
        return False
    is_learning = len(earlier_changes(inputs)) < FEWEST_CHANGES
    return is_learning and change.lost > 0.5 and rows >= 0.6 * previous.load.totals.rows


def judge_old_rows(inputs: ValuesInput) -> Verdict:
    """Judge the loss of old rows, and then the restatement of their amounts."""
    change, previous = inputs.load.old_change, inputs.previous
    if change is None or previous is None or previous.load.totals is None or previous.load.until is None:
        return Verdict(Result(CHECK, Outcome.SKIPPED, detail="no earlier check to compare with"))
    until = previous.load.until.astimezone(inputs.zone)
    old_rows = f"the {count(previous.load.totals.rows, 'row')} up to {day(until - DAY / 86400)}"
    period = Window(min(previous.load.oldest or until, until - DAY), until)

    lost = _judge_loss(inputs, change, previous.load)
    if lost is not None:
        sentence = (
            f"{percent(change.lost)} of {old_rows} are gone, against {percent(lost.move.usual)} usually"
        )
        return lost.verdict("lost", None, sentence, period)
    restated = _judge_restatements(inputs, change, previous.load)
    if restated:
        name = max(restated, key=lambda name: restated[name].move.strength)
        sentence = f"{name} was restated in {old_rows}: {_restatement(change.restated[name])}"
        if others := [other for other in restated if other != name]:
            sentence += f"; so were {listed(others)}"
        return restated[name].verdict("restated", name, sentence, period)
    return Verdict(Result(CHECK, Outcome.PASS, detail=f"as usual in {old_rows}"))


class _Unusual:
    """A change that is doubtful or clear, with the earlier ones."""

    def __init__(self, move: Move, history: list[tuple[datetime, float]]) -> None:
        self.move, self.history = move, history

    def verdict(self, name: str, column: str | None, sentence: str, period: Window) -> Verdict:
        move = self.move
        outcome = Outcome.FAIL if move.strength >= 1 else Outcome.WARN
        result = Result(CHECK, outcome, move.value, column, name, None, move.usual, 0.0, move.high, sentence)
        return Verdict(result, period, tuple(self.history))


def _judge_loss(inputs: ValuesInput, change: OldRowsChange, before: Load) -> _Unusual | None:
    assert before.totals is not None
    if change.lost * before.totals.rows < FEWEST_LOST_ROWS or change.lost <= _expired_share(inputs, before):
        return None
    earlier = [each.lost for _, each, _ in earlier_changes(inputs)]
    # In the first days, a table is known to keep its rows only if it has so far kept them all.
    if len(earlier) < FEWEST_CHANGES and (not earlier or max(map(abs, earlier)) >= SMALLEST_LOSS):
        return None
    return _judge(inputs, before, lambda each: abs(each.lost), SMALLEST_LOSS)


def _expired_share(inputs: ValuesInput, before: Load) -> float:
    """The most that a table can have lost by keeping only its last so many days."""
    oldest = inputs.load.oldest
    if oldest is None or before.oldest is None or before.until is None:
        return 0.0
    dropped = oldest - before.oldest
    # Counted from the last check, or waiting in an open incident would excuse any loss.
    if dropped > inputs.at - (inputs.last_run or inputs.at) + 3 * DAY:
        return 0.0
    return 3 * dropped / max(before.until - before.oldest, DAY)


def _judge_restatements(inputs: ValuesInput, change: OldRowsChange, before: Load) -> Mapping[str, _Unusual]:
    # Rows that came or went can move a mean by about their own share.
    smallest = SMALLEST_RESTATEMENT + abs(change.lost)
    found = {}
    for name in change.restated:

        def size(each: OldRowsChange, name: str = name) -> float | None:
            return abs(each.restated[name]) if name in each.restated else None

        if unusual := _judge(inputs, before, size, smallest):
            found[name] = unusual
    return found


def _judge(
    inputs: ValuesInput, before: Load, size_of: Callable[[OldRowsChange], float | None], smallest: float
) -> _Unusual | None:
    assert inputs.load.old_change is not None
    size = size_of(inputs.load.old_change) or 0.0
    if size < DOUBTFUL * smallest:
        return None
    past, history = [], []
    for at, change, accepted in earlier_changes(inputs):
        if (earlier := size_of(change)) is not None:
            # More changes in more time.
            past.append(
                Reading(earlier * (1 if accepted else _days_since_previous(inputs)), accepted=accepted)
            )
            history.append((at, earlier))

    if len(past) < FEWEST_CHANGES:
        has_long_past = before.oldest and before.until and before.until - before.oldest >= _LONG_PAST
        if not has_long_past:
            return None
        past, smallest = [Reading(0.0), *past], max(smallest, GROSS)
    move = compare(Reading(size), past, smallest=smallest, errors=0)
    return _Unusual(move, history) if move.rose and move.strength >= DOUBTFUL else None


def earlier_changes(inputs: ValuesInput) -> list[tuple[datetime, OldRowsChange, bool]]:
    """Each with whether it was accepted. One accepted purge must not excuse the losses of months to come."""
    changes = []
    for stored in inputs.earlier:
        if stored.load.old_change and stored.load.time_column == inputs.load.time_column:
            changes.append((stored.at, stored.load.old_change, stored.status is LoadStatus.ACCEPTED))
    accepted = [each for each in changes if each[2] and _is_notable(each[1])]
    if len(accepted) == 1 and accepted[0] in changes[:-_ONE_OFF_AFTER]:
        changes.remove(accepted[0])
    return changes


def _is_notable(change: OldRowsChange) -> bool:
    largest = max(map(abs, change.restated.values()), default=0.0)
    return change.lost >= SMALLEST_LOSS or largest >= SMALLEST_RESTATEMENT


def _days_since_previous(inputs: ValuesInput) -> float:
    assert inputs.previous is not None
    return max(1.0, (inputs.at - inputs.previous.at) / DAY)


def _restatement(change: float) -> str:
    if change >= 0.5:
        return f"its mean is {factor(math.log1p(change))} what it was"
    return f"its mean {'rose' if change > 0 else 'fell'} by {percent(abs(change))}"
