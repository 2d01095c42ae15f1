"""`old_rows` for a table that is checked by window. Its old rows are only counted, so only a loss is seen."""

from __future__ import annotations

from datetime import timedelta

from dw_core.checks.results import Outcome, Result
from dw_core.values.old_rows import CHECK, FEWEST_LOST_ROWS, GROSS, SMALLEST_LOSS, earlier_changes
from dw_core.values.periods import DAY
from dw_core.values.profile import TableSize
from dw_core.values.verdict import ValuesInput, Verdict
from dw_core.values.wording import percent
from dw_core.words import count

_ABOVE_SEEN = 1.5
"""How much larger than the largest known purge a loss may be."""


def judge_table_size(inputs: ValuesInput) -> Verdict:
    """A loss warns if expiry cannot explain it and none like it is known. From a quarter on it fails."""
    change = inputs.load.old_change
    before = inputs.previous.load.size if inputs.previous else None
    if change is None or before is None:
        return Verdict(Result(CHECK, Outcome.SKIPPED, detail="no earlier count to compare with"))
    earlier = earlier_changes(inputs)
    known = [each.lost for _, each, accepted in earlier if accepted or each.lost < GROSS]
    usual_limit = max(
        SMALLEST_LOSS,
        FEWEST_LOST_ROWS / before.rows,
        _rows_that_may_expire(inputs, before) / before.rows,
        _ABOVE_SEEN * max(known, default=0.0),
    )
    old_rows = f"the {count(before.rows, 'row')} that an earlier check counted"
    if change.lost <= usual_limit:
        return Verdict(Result(CHECK, Outcome.PASS, detail=f"no unusual loss among {old_rows}"))
    limit = max(usual_limit, GROSS)
    outcome = Outcome.FAIL if change.lost > limit else Outcome.WARN
    sentence = f"{percent(change.lost)} of {old_rows} are gone"
    result = Result(CHECK, outcome, change.lost, None, "lost", None, 0.0, 0.0, limit, sentence)
    return Verdict(result, history=tuple((at, max(each.lost, 0.0)) for at, each, _ in earlier))


def _rows_that_may_expire(inputs: ValuesInput, before: TableSize) -> float:
    """A table that keeps its last so many days loses rows about as fast as it ever got them."""
    assert inputs.load.size is not None
    (current,) = inputs.load.new
    length = current.end - (current.start or current.end - DAY)
    largest = current.rows
    for stored in inputs.earlier:
        largest = max([largest, *(profile.rows for profile in stored.load.new)])
    by_clock = inputs.load.size.counted_at - before.counted_at
    by_windows = current.end - before.until if before.until else timedelta(0)
    # Rows expire a window at a time, or nightly where windows are shorter.
    return largest * (max(by_clock, by_windows, length) + DAY) / length
