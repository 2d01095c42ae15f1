"""What a backtest found, in the sentences that the terminal and the page share, and as JSON."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dw_core.backtest.history import History
from dw_core.backtest.replay import PATIENCE, Replay, ReplayedCheck, SimulatedHold
from dw_core.backtest.retention import Retention
from dw_core.checks.results import VALUE_CHECKS, Outcome, Result, Series
from dw_core.words import count

SeriesResults = list[tuple[ReplayedCheck, Result]]
"""One series' result in each check that has one."""


@dataclass(frozen=True)
class Backtest:
    """A history and its replay. `table` is None for a file alone."""

    table: str | None
    history: History
    replay: Replay
    readers: tuple[str, ...] = ()
    """All that a hold on the table stops."""
    keeping: Retention | None = None
    """None without `--keep`."""

    @property
    def title(self) -> str:
        return self.table or self.history.source

    @cached_property
    def series(self) -> dict[Series, SeriesResults]:
        by_series: dict[Series, SeriesResults] = {}
        for check in self.replay.checks:
            for result in check.results:
                # A check of values is one series, whichever column it names in a period.
                series = Series(result.check) if result.check in VALUE_CHECKS else result.series
                by_series.setdefault(series, []).append((check, result))
        return by_series

    @cached_property
    def tally(self) -> Counter[str]:
        """How many periods have each status."""
        return Counter(status_of(check) for check in self.replay.checks)

    @property
    def headline(self) -> str:
        """The outcome in one sentence."""
        holds = len(self.replay.holds)
        judged = len(self.replay.checks) - self.tally["learning"]
        periods = count(judged, self.history.unit)
        if not judged:
            return "Too little history to judge. A baseline needs 7 values before the one that it judges."
        if not holds:
            return f"Nothing would have been held in the {periods} judged."
        return f"{count(holds, 'hold')}, covering {self.tally['held']:,} of the {periods} judged."

    @property
    def extent(self) -> str:
        """The first and last period."""
        return self.when(self.replay.checks[0], self.replay.checks[-1])

    def when(self, first: ReplayedCheck, last: ReplayedCheck) -> str:
        """The periods from `first` to `last`, in words."""
        start, end = self.history.name(first.start), self.history.name(last.start)
        if start == end:
            return start
        return f"{start} to {end}"

    @property
    def notes(self) -> list[str]:
        """What a reader must know to weigh the outcome."""
        history = self.history
        notes = list(history.notes)
        if history.cumulative:
            notes.append(
                f"The table is checked whole, so these are running totals by {history.source}. They are what "
                "checks would have seen only if rows are appended, and never changed or deleted."
            )
        if any(check.accepted for check in self.replay.checks):
            notes.append(
                f"A series that fails {PATIENCE} times in a row is then taken as accepted by a person."
            )
        empty = _count_empty_periods(self.replay)
        if empty:
            notes.append(f"{count(empty, history.unit)} had no rows. If that is normal, set `allow_empty`.")
        return notes

    @property
    def kept(self) -> str | None:
        """What `--keep` did, in sentences. None without it."""
        if self.keeping is None:
            return None
        if self.keeping.refusal:
            return f"Nothing was kept. {self.keeping.refusal}"
        parts = []
        if self.keeping.pasts:
            parts.append(f"{count(self.keeping.values, 'value')} of {len(self.keeping.pasts):,} series")
        if self.keeping.profiles:
            parts.append(f"{count(self.keeping.profiles, 'profile')} of new rows")
        if not parts:
            return "Nothing was kept, because live checks cover this time already."
        return f"Kept {', and '.join(parts)}. Later checks learn from them."

    def to_json(self) -> dict[str, Any]:
        """The document that `dw backtest --json` prints."""
        history = self.history
        return {
            "table": self.table,
            "source": history.source,
            "cumulative": history.cumulative,
            "period_seconds": history.length.total_seconds(),
            "periods": {name: self.tally[name] for name in ("held", "warn", "pass", "learning")},
            "holds": [_hold_json(hold) for hold in self.replay.holds],
            "readers": list(self.readers),
            "notes": self.notes,
            "kept": _keeping_json(self.keeping),
            "series": [_series_json(points) for points in self.series.values()],
        }


def status_of(check: ReplayedCheck) -> str:
    """One of held, warn, pass and learning. A period is learning only while all its series are."""
    if check.stopping:
        return "held"
    outcomes = {result.outcome for result in check.results}
    if Outcome.WARN in outcomes:
        return "warn"
    # `new_rows` passes while it learns.
    if any(result.outcome is Outcome.PASS and result.check != "new_rows" for result in check.results):
        return "pass"
    return "learning"


def _count_empty_periods(replay: Replay) -> int:
    """How many periods were held for having no rows."""
    empty = 0
    for check in replay.checks:
        for result in check.stopping:
            if result.check == "row_count" and not result.value:
                empty += 1
    return empty


def _keeping_json(keeping: Retention | None) -> dict[str, Any] | None:
    if keeping is None:
        return None
    return {
        "series": len(keeping.pasts),
        "values": keeping.values,
        "profiles": keeping.profiles,
        "left_out": dict(keeping.doubts),
        "refused": keeping.refusal,
    }


def _hold_json(hold: SimulatedHold) -> dict[str, Any]:
    accepted = hold.accepted
    return {
        "first": hold.checks[0].start.isoformat(),
        "last": hold.checks[-1].start.isoformat(),
        "periods": len(hold.checks),
        "results": [{**result.to_json(), "accepted": result.series in accepted} for result in hold.reasons],
    }


def _series_json(results: SeriesResults) -> dict[str, Any]:
    _, first_result = results[0]
    first = first_result.to_json()
    identity = {key: first[key] for key in ("check", "column", "name", "segment") if key in first}
    if first_result.check in VALUE_CHECKS:
        identity = {"check": first_result.check}
    return {**identity, "points": [_point_json(check, result) for check, result in results]}


def _point_json(check: ReplayedCheck, result: Result) -> dict[str, Any]:
    point = {
        "period": check.start.isoformat(),
        "at": check.at.isoformat(),
        "value": result.value,
        "outcome": result.outcome,
        "expected": result.expected,
        "low": result.low,
        "high": result.high,
    }
    if result.check in VALUE_CHECKS:
        return {**point, "detail": result.detail}
    return point
