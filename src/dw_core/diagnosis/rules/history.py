"""What a table and its ancestors were like at its last good build, and what has changed since."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from dw_core.baselines import Baseline
from dw_core.checks.builds import Code, GoodBuild, SourceLog
from dw_core.checks.contents import Contents
from dw_core.checks.inputs import Column
from dw_core.words import count, listed, moment

Key = tuple[str, ...]
"""The columns of a unique key."""
UNUSUAL_WHILE_LEARNING = 0.02
"""With too few counts for a baseline, a change by more than this share of the last count is unusual."""


@dataclass(frozen=True)
class CountChange:
    """How a source's row count differs from what its past leads one to expect."""

    expected: float
    difference: float
    """The count now, less `expected`."""
    is_unusual: bool
    basis: str
    """A sentence of evidence on where `expected` comes from."""
    uncertainty: float = 0.0
    """By how many rows `expected` may be off."""


@dataclass(frozen=True)
class BuildHistory:
    """What is on record about a failed table and the tables upstream of it."""

    at: datetime
    """The logical time of the failure."""
    good: GoodBuild | None
    logs: Mapping[str, SourceLog]
    """By the source's id."""
    edited: frozenset[str]
    """The nodes whose own code, or a macro that they use, has changed since the good build."""
    keys: Callable[[str], Sequence[Key]]
    """A table's unique keys, declared or learned."""
    accepted_columns: Callable[[str], tuple[Column, ...]]
    """The columns that a table's schema check expects."""
    holidays: str | None = None
    timezone: str = "UTC"
    code: Callable[[str], Sequence[Code]] = lambda _: ()
    """By unique id, the versions of a model, seed or macro up to that of the good build."""
    contents: Callable[[str], Sequence[Contents]] = lambda _: ()
    """What a small source or seed has held, up to the good build."""
    checksum_key: bytes = b""
    """The key of the checksums in `contents`."""

    def before_edits_since(self, since: datetime) -> BuildHistory:
        """The same history, as if the good build had not had the edits that were first seen after `since`."""

        def code(unique_id: str) -> Sequence[Code]:
            versions = self.code(unique_id)
            return versions[:-1] if len(versions) > 1 and versions[-1].seen_at >= since else versions

        return replace(self, code=code)

    def is_key(self, table: str, columns: Sequence[str]) -> bool:
        """Whether `columns` should be unique in `table`, as they include one of its keys."""
        given = {column.lower() for column in columns}
        for key in self.keys(table):
            key_columns = {column.strip('"').lower() for column in key}
            if key_columns <= given:
                return True
        return False

    def columns(self, table: str) -> tuple[Column, ...]:
        """The columns that a table had before the failure. Empty if they are not on record."""
        log = self.logs.get(table)
        if log and log.shapes:
            _, columns = log.shapes[-1]
            return columns
        return self.accepted_columns(table)

    def last_count(self, table: str) -> int | None:
        """A source's latest row count from before the failure, if there is one."""
        log = self.logs.get(table)
        if log and log.counts:
            _, rows = log.counts[-1]
            return rows
        return None

    def count_change(self, table: str, rows: int) -> CountChange | None:
        """Compare a source's `rows` with its earlier counts. None if it has none."""
        log = self.logs.get(table)
        if not log or not log.counts:
            return None
        counted_at, last = log.counts[-1]
        basis = f"It had {count(last, 'row')} at {moment(counted_at)}."
        baseline = Baseline.fit(log.counts, self.holidays, timezone=self.timezone, kind="count")
        verdict = baseline.judge(self.at, rows)
        steps = [later - earlier for (_, earlier), (_, later) in pairwise(log.counts)]
        if verdict.expected is None or verdict.low is None or verdict.high is None:
            usual_move = UNUSUAL_WHILE_LEARNING * last
            # The last count says nothing of the load that should have come since.
            uncertainty = max(map(abs, steps), default=usual_move)
            return CountChange(last, rows - last, abs(rows - last) > usual_move, basis, uncertainty)
        uncertainty = min(max(steps) - min(steps), (verdict.high - verdict.low) / 2)
        difference = rows - verdict.expected
        return CountChange(verdict.expected, difference, verdict.status != "ok", basis, uncertainty)


def code_changes(before: Mapping[str, str], now: Mapping[str, str], since: datetime) -> list[str]:
    """Sentences on which models, macros and seeds differ between two sets of checksums by unique id."""
    if not before and not now:
        return []
    when = f"since the last good build ({moment(since)})"
    changed = _changed_names(before, now)
    if not changed:
        return [f"No model, macro or seed has changed {when}."]
    sentences = []
    for (kind, verb), names in changed.items():
        noun = f"{kind}s" if len(names) > 1 else kind
        sentences.append(f"The {noun} {listed(names)} {verb} {when}.")
    if all(kind == "seed" for kind, _ in changed):
        sentences.append("No model or macro has changed.")
    return sentences


def _changed_names(before: Mapping[str, str], now: Mapping[str, str]) -> dict[tuple[str, str], list[str]]:
    """The names whose checksums differ, by their kind and the words for what happened to them."""
    changed: dict[tuple[str, str], list[str]] = {}
    for unique_id in sorted({*before, *now}):
        if unique_id not in before:
            verb = "came into use"
        elif unique_id not in now:
            verb = "went out of use"
        elif before[unique_id] != now[unique_id]:
            verb = "changed"
        else:
            continue
        kind, name = "node", unique_id
        if unique_id.count(".") > 1:
            kind, _package, name = unique_id.split(".", 2)
        changed.setdefault((kind, verb), []).append(name)
    return changed
