"""What the checks of values take, and what each of them gives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dw_core.checks.results import Result, Window
from dw_core.config.tables import TableSettings
from dw_core.values.columns import Role
from dw_core.values.profile import Load, RowsProfile, StoredLoad


@dataclass(frozen=True)
class ValuesInput:
    """One load, and all that it is judged against."""

    at: datetime
    load: Load
    earlier: Sequence[StoredLoad]
    """The loads to learn from, oldest first."""
    roles: Mapping[str, Role]
    settings: TableSettings
    zone: ZoneInfo
    holidays: str | None = None
    previous: StoredLoad | None = None
    """The load since which rows are new, and against which the old rows are compared."""
    last_run: datetime | None = None
    """The logical time of the check before this one."""
    others: Sequence[Result] = ()
    """What the table's other checks found, so that one fault is not reported twice."""
    wrong_before: RowsProfile | None = None
    """The rows on which `values` failed in the open incident, as they are now, if the load lacks them."""
    named_columns: frozenset[str] = frozenset()
    """The columns whose labels may be named."""
    masked: frozenset[str] = frozenset()
    """The columns that the catalogue says are masked."""


class Verdict(NamedTuple):
    """A result, with the evidence for one that did not pass."""

    result: Result
    period: Window | None = None
    """The rows that it is about. None for all."""
    history: tuple[tuple[datetime, float], ...] = ()
    """The earlier values of what moved."""
    at: datetime | None = None
    """The time of this value among them, if it is not the check's."""
    group_by: str | None = None
    """The column whose labels show it."""
