"""What became of a request to publish, and how old the published data is."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from dw_core.checks.publications import PublishingRecord
from dw_core.checks.results import Window
from dw_core.checks.wording import show_duration
from dw_core.inert import inert
from dw_core.store.holds import Hold
from dw_core.views.json_values import Json, time_json
from dw_core.views.report import Report, checked_window_json
from dw_core.words import count, listed, moment

PublicationStatus = Literal["published", "kept_back", "error"]


@dataclass(frozen=True)
class PublishedState:
    """What the readers of one published table see.

    Attributes:
        table: The published table's id.
        published_at: When its rows were last published, or put back by `dw restore`. None if dw-gate has not
            published it yet.
        age: How long ago that is.
        rows: How many rows were published then.
        window: The window that was asked for, if not the whole table.
        in_doubt: Whether a publisher is committing newer rows, or died while it did.
    """

    table: str
    published_at: datetime | None = None
    age: timedelta | None = None
    rows: int | None = None
    window: Window | None = None
    in_doubt: bool = False
    _was_put_back: bool = field(default=False, repr=False)

    @property
    def text(self) -> str:
        """The same, as a sentence."""
        seen = "what it held before dw-gate first published it"
        if self.published_at and self.age is not None:
            age = show_duration(self.age.total_seconds())
            what = "an earlier version, which was put back" if self._was_put_back else "what was published"
            seen = f"{what} at {moment(self.published_at)}, {age} ago"
        doubt = ", unless a publication that has not reported back went through" if self.in_doubt else ""
        return f"Readers of {self.table} see {seen}{doubt}."

    def to_json(self) -> Json:
        """Write it as `dw publish --json` lists it.

        Returns:
            A dict that `json.dumps` accepts. Later releases may add keys.
        """
        return {
            "table": self.table,
            "published_at": time_json(self.published_at),
            "age_seconds": None if self.age is None else round(self.age.total_seconds()),
            "rows": self.rows,
            "window": checked_window_json(self.window),
            "in_doubt": self.in_doubt,
        }


def state_of(
    table: str, record: PublishingRecord, now: datetime, window: Window | None = None
) -> PublishedState:
    """What a table's record says at the time `now`."""
    last = (record.release(window) if window else None) or record.newest()
    in_doubt = record.committing is not None
    if last is None:
        return PublishedState(table, window=window, in_doubt=in_doubt)
    age, was_put_back = now - last.published_at, last.restored_by is not None
    return PublishedState(table, last.published_at, age, last.candidate.rows, window, in_doubt, was_put_back)


@dataclass(frozen=True)
class KeptBack:
    """A table whose newest build is not published."""

    state: PublishedState
    since: datetime
    incidents: tuple[str, ...]
    problem: str

    @property
    def text(self) -> str:
        """What readers see, and why it is no newer."""
        why = self.problem or (f"Kept back by {listed(self.incidents)}." if self.incidents else "")
        return f"{self.state.text} {why}".strip()

    def to_json(self) -> Json:
        why = {"since": time_json(self.since), "incidents": list(self.incidents), "problem": self.problem}
        return {**self.state.to_json(), **why}


@dataclass(frozen=True)
class Publication:
    """What became of tables that were to be published together.

    Attributes:
        status: `published`; `kept_back`, by an incident; or `error`, if a check or the write could not run.
        tables: What each table's readers see now.
        reports: The checks that ran. A candidate that had its verdict already has none.
        holds: What kept the tables back.
        detail: For an error, what went wrong and what to do.
        retryable: Whether that may pass by itself, as a lost connection may.
    """

    status: PublicationStatus
    tables: tuple[PublishedState, ...]
    reports: tuple[Report, ...] = ()
    holds: tuple[Hold, ...] = ()
    detail: str = ""
    retryable: bool = False

    @property
    def summary(self) -> str:
        """Lines for people: why nothing was published, if so, and what readers see."""
        if self.status == "published":
            return "\n".join(inert(_published_line(table)) for table in self.tables)
        lines = [f"Not published. {self.detail}"] if self.detail else []
        for hold in self.holds:
            reason = hold.incident or "a check or a build that has yet to run"
            lines.append(f"Kept back by {reason}: {hold.table}: {hold.detail}")
        lines += [table.text for table in self.tables]
        return "\n".join(map(inert, lines))

    def to_json(self) -> Json:
        """Write it as `dw publish --json` lists it.

        Returns:
            A dict that `json.dumps` accepts. Later releases may add keys.
        """
        return {
            "status": self.status,
            "tables": [table.to_json() for table in self.tables],
            "checks": [report.to_json() for report in self.reports],
            "holds": [
                {"table": each.table, "incident": each.incident, "detail": each.detail} for each in self.holds
            ],
            "detail": self.detail,
        }


def _published_line(table: PublishedState) -> str:
    window = f", in the window {table.window}" if table.window else ""
    return f"{table.table} is published: {count(table.rows or 0, 'row')}{window}."
