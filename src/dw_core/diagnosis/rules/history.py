"""What a table and its ancestors were like at its last good build, and what has changed since."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dw_core.baselines import Baseline
from dw_core.checks.inputs import Column
from dw_core.checks.results import OWN_CHECKS
from dw_core.words import count, listed, moment

Key = tuple[str, ...]
MOST_COUNTS = 120
MOST_SHAPES = 5


@dataclass(frozen=True)
class GoodBuild:
    at: datetime
    checked_at: datetime
    versions: dict[str, str] = field(default_factory=dict)
    """Checksums of the models, seeds and macros that the table is built from, by unique id."""
    source: str = OWN_CHECKS


@dataclass(frozen=True)
class SourceLog:
    """A source as passing checks downstream have seen it, oldest first."""

    counts: tuple[tuple[datetime, int], ...] = ()
    shapes: tuple[tuple[datetime, tuple[Column, ...]], ...] = ()
    """Only the changes."""
    seen_at: datetime | None = None

    def noting(self, at: datetime, rows: int | None, columns: tuple[Column, ...]) -> SourceLog:
        counts = self.counts if rows is None else (*self.counts, (at, rows))
        same = not columns or (self.shapes and self.shapes[-1][1] == columns)
        return SourceLog(
            counts[-MOST_COUNTS:], self.shapes if same else (*self.shapes, (at, columns))[-MOST_SHAPES:], at
        )

    def until(self, at: datetime) -> SourceLog:
        """Later entries come from other tables' checks, which may have passed with the fault in place."""
        return SourceLog(
            tuple(c for c in self.counts if c[0] <= at), tuple(s for s in self.shapes if s[0] <= at)
        )


@dataclass(frozen=True)
class Movement:
    expected: float
    change: float
    unusual: bool
    basis: str


@dataclass(frozen=True)
class BuildHistory:
    at: datetime
    """The logical time of the failure."""
    good: GoodBuild | None
    logs: Mapping[str, SourceLog]
    edited: frozenset[str]
    """The nodes whose own code, or a macro that they use, has changed since the good build."""
    keys: Callable[[str], Sequence[Key]]
    accepted_columns: Callable[[str], tuple[Column, ...]]
    holidays: str | None = None
    timezone: str = "UTC"

    def is_key(self, table: str, columns: Sequence[str]) -> bool:
        given = {column.lower() for column in columns}
        return any({column.strip('"').lower() for column in key} <= given for key in self.keys(table))

    def columns(self, table: str) -> tuple[Column, ...]:
        shapes = self.logs.get(table, SourceLog()).shapes
        return shapes[-1][1] if shapes else self.accepted_columns(table)

    def movement(self, table: str, rows: int) -> Movement | None:
        counts = self.logs.get(table, SourceLog()).counts
        if not counts:
            return None
        then, last = counts[-1]
        basis = f"It had {count(last, 'row')} at {moment(then)}."
        baseline = Baseline.fit(counts, self.holidays, timezone=self.timezone, kind="count")
        verdict = baseline.judge(self.at, rows)
        if verdict.status == "learning" or verdict.expected is None:
            return Movement(last, rows - last, abs(rows - last) > 0.02 * last, basis)
        return Movement(verdict.expected, rows - verdict.expected, verdict.status != "ok", basis)


def code_changes(before: Mapping[str, str], now: Mapping[str, str], since: datetime) -> list[str]:
    """Sentences on what differs between two sets of checksums."""
    if not before and not now:
        return []
    groups: dict[tuple[str, str], list[str]] = {}
    for uid in sorted({*before, *now}):
        if before.get(uid) != now.get(uid):
            how = (
                "changed"
                if uid in before and uid in now
                else "came into use"
                if uid in now
                else "went out of use"
            )
            kind, _, name = uid.split(".", 2) if uid.count(".") > 1 else ("node", "", uid)
            groups.setdefault((kind, how), []).append(name)
    when = f"since the last good build ({moment(since)})"
    if not groups:
        return [f"No model, macro or seed has changed {when}."]
    told = [
        f"The {kind}{'s' if len(names) > 1 else ''} {listed(names)} {how} {when}."
        for (kind, how), names in groups.items()
    ]
    return told + ([] if any(kind != "seed" for kind, _ in groups) else ["No model or macro has changed."])
