"""What is on record of a published table. It is stored as JSON: a new field needs a default."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from dw_core.checks.results import Outcome, Window

MOST_CANDIDATES = 400
"""The most windows of one table whose checks are remembered. An older one is simply checked again."""


def overlap(one: Window | None, other: Window | None) -> bool:
    """Whether they share any time. None stands for a whole table."""
    return one is None or other is None or (one.start < other.end and other.start < one.end)


@dataclass(frozen=True)
class Candidate:
    """A build that waits beside the published table, as its latest check saw it."""

    version: str
    columns: str
    """A digest of its columns."""
    rows: int
    at: datetime
    window: Window | None
    outcome: Outcome
    """`ERROR` if any check could not run, even where another failed."""
    declared: dict[str, Any] | None = None
    incident: str | None = None
    """The incident that holds it for this failure."""
    schema_incident: str | None = None
    """The incident in which these columns failed the check of the schema."""
    published_incident: str | None = None
    """The incident in which the rows that were published already failed a later check."""


@dataclass(frozen=True)
class Release:
    """The rows that one publication wrote."""

    candidate: Candidate
    published_at: datetime
    written: str
    """The published table's own version, just after."""
    previous: str | None = None
    """The version of the copy of the rows that it replaced, if one was kept."""
    restored_by: str | None = None
    """Who had the earlier rows put back, if that is what this is."""


@dataclass(frozen=True)
class PublishingRecord:
    """One table's."""

    candidates: tuple[Candidate, ...] = ()
    """The latest for each window."""
    last: Release | None = None
    committing: Release | None = None
    """Stored just before the warehouse commits. If its publisher dies, the table tells whether it did."""
    earlier: tuple[Release, ...] = ()
    """The latest for each window but that of `last`, oldest first."""

    def releases(self, window: Window | None = None) -> list[Release]:
        """Those whose rows a reader of this window sees, oldest first."""
        every = [*self.earlier, self.last] if self.last else []
        return [release for release in every if overlap(release.candidate.window, window)]

    def release(self, window: Window | None) -> Release | None:
        """The latest of just this window."""
        return next((each for each in self.releases() if each.candidate.window == window), None)

    def newest(self, window: Window | None = None) -> Release | None:
        """Of `releases`, the one with the newest rows. A backfill is later, and makes no data fresher."""
        releases = self.releases(window)
        by_end = {each.candidate.window.end: each for each in releases if each.candidate.window}
        if by_end:
            return by_end[max(by_end)]
        return releases[-1] if releases else None

    def with_release(self, release: Release) -> PublishingRecord:
        """The record, with this one as the last."""
        window = release.candidate.window
        others = [each for each in self.releases() if window and each.candidate.window != window]
        return replace(self, last=release, earlier=tuple(others[-MOST_CANDIDATES:]))

    def candidate(self, window: Window | None) -> Candidate | None:
        """The one that was last checked for this window."""
        return next((each for each in self.candidates if each.window == window), None)

    def with_candidate(self, candidate: Candidate) -> PublishingRecord:
        """The record, with this one in place of its window's last."""
        others = [each for each in self.candidates if each.window != candidate.window]
        return replace(self, candidates=(*others, candidate)[-MOST_CANDIDATES:])


@dataclass(frozen=True)
class Build:
    """One table's rows that are to be published."""

    table: str
    at: datetime
    window: Window | None = None
    bad_inputs: tuple[str, ...] = ()
    """The incidents in which its inputs had failed when it was kept back."""
    kept_version: str | None = None
    """The candidate's version then."""


@dataclass(frozen=True)
class PendingPublication:
    """Builds that were asked to be published together, and are not yet."""

    builds: tuple[Build, ...]
    since: datetime
    first_at: datetime
    """The logical time of the first build that was kept back. Later ones have taken its place."""
    declared: dict[str, Any] | None = None
    run_id: str | None = None
    incidents: tuple[str, ...] = ()
    """Those that kept it back."""
    problem: str = ""
    """Why it could not be written."""
    retry_at: datetime | None = None
    """Until then, it is left to whoever is writing it, or has failed to."""
    makes_readers_wait: bool = False
    """False during the first try, which readers need not know of."""

    @property
    def tables(self) -> list[str]:
        return [build.table for build in self.builds]
