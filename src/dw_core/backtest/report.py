"""What a backtest found, in the sentences that the terminal and the page share, and as JSON."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dw_core.backtest.history import History
from dw_core.backtest.keeping import Keeping
from dw_core.backtest.replay import PATIENCE, Checked, Hold, Replay
from dw_core.checks.results import Outcome, Result, Series
from dw_core.words import count


@dataclass(frozen=True)
class Backtest:
    table: str | None
    history: History
    replay: Replay
    readers: tuple[str, ...] = ()
    """All that a hold on the table stops."""
    keeping: Keeping | None = None

    @property
    def title(self) -> str:
        return self.table or self.history.source

    @cached_property
    def series(self) -> dict[Series, list[tuple[Checked, Result]]]:
        found: dict[Series, list[tuple[Checked, Result]]] = {}
        for check in self.replay.checks:
            for result in check.results:
                found.setdefault(result.series, []).append((check, result))
        return found

    @cached_property
    def tally(self) -> Counter[str]:
        """Of periods: held, warn, learning and pass. One is learning only while all its series are."""
        return Counter(map(standing, self.replay.checks))

    @property
    def headline(self) -> str:
        holds, judged = len(self.replay.holds), len(self.replay.checks) - self.tally["learning"]
        periods = count(judged, self.history.unit)
        if not judged:
            return "Too little history to judge. A baseline needs 7 values before the one that it judges."
        if not holds:
            return f"Nothing would have been held in the {periods} judged."
        return f"{count(holds, 'hold')}, covering {self.tally['held']:,} of the {periods} judged."

    @property
    def extent(self) -> str:
        return self.when(self.replay.checks[0], self.replay.checks[-1])

    def when(self, first: Checked, last: Checked) -> str:
        return " to ".join(dict.fromkeys(self.history.name(check.start) for check in (first, last)))

    @property
    def notes(self) -> list[str]:
        history, notes = self.history, list(self.history.notes)
        if history.cumulative:
            notes.append(
                f"The table is checked whole, so these are running totals by {history.source}. They are what "
                "checks would have seen only if rows are appended, and never changed or deleted."
            )
            notes.append(
                f"One {history.unit}'s NULLs hardly move the rate of a large table. To judge each "
                f"{history.unit}'s rows alone, give it a `window` on {history.source} in dw.yml."
            )
        if any(check.accepted for check in self.replay.checks):
            notes.append(
                f"A series that fails {PATIENCE} times in a row is then taken as accepted by a person."
            )
        counts = (r for check in self.replay.checks for r in check.stopping if r.check == "row_count")
        if empty := sum(not result.value for result in counts):
            notes.append(f"{count(empty, history.unit)} had no rows. If that is normal, set `allow_empty`.")
        return notes

    @property
    def kept(self) -> str | None:
        if self.keeping is None:
            return None
        if self.keeping.refusal:
            return f"Nothing was kept. {self.keeping.refusal}"
        if not self.keeping.pasts:
            return "Nothing was kept, because live checks cover this time already."
        return (
            f"Kept {count(self.keeping.values, 'value')} of {len(self.keeping.pasts):,} series. "
            "The next check is judged against them."
        )

    def to_json(self) -> dict[str, Any]:
        history, keeping = self.history, self.keeping
        return {
            "table": self.table,
            "source": history.source,
            "cumulative": history.cumulative,
            "period_seconds": history.length.total_seconds(),
            "periods": {name: self.tally[name] for name in ("held", "warn", "pass", "learning")},
            "holds": [_hold_json(hold) for hold in self.replay.holds],
            "readers": list(self.readers),
            "notes": self.notes,
            "kept": keeping
            and {
                "series": len(keeping.pasts),
                "values": keeping.values,
                "left_out": dict(keeping.doubts),
                "refused": keeping.refusal,
            },
            "series": [_series_json(points) for points in self.series.values()],
        }


def standing(check: Checked) -> str:
    if check.stopping:
        return "held"
    outcomes = {result.outcome for result in check.results}
    return next((str(each) for each in (Outcome.WARN, Outcome.PASS) if each in outcomes), "learning")


def _hold_json(hold: Hold) -> dict[str, Any]:
    return {
        "first": hold.checks[0].start.isoformat(),
        "last": hold.checks[-1].start.isoformat(),
        "periods": len(hold.checks),
        "results": [{**r.to_json(), "accepted": r.series in hold.accepted} for r in hold.reasons],
    }


def _series_json(points: list[tuple[Checked, Result]]) -> dict[str, Any]:
    first = points[0][1].to_json()
    return {
        **{key: first[key] for key in ("check", "column", "name", "segment") if key in first},
        "points": [
            {
                "period": check.start.isoformat(),
                "at": check.at.isoformat(),
                **{key: getattr(result, key) for key in ("value", "outcome", "expected", "low", "high")},
            }
            for check, result in points
        ],
    }
