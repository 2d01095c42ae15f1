"""One failure, as a search is given it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from dw_core.checks.results import Result
from dw_core.config.tables import TableSettings
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.incidents.records import Failure


@dataclass(frozen=True)
class FailureToExplain:
    """One failure, with all that is known about its table before any query runs."""

    failure: Failure
    settings: TableSettings
    history: BuildHistory
    results: tuple[Result, ...] = ()
    """All of the failing run's, passes too."""
    now: datetime | None = None
    """The time on the clock. Rows after it are in the future."""
    named: Callable[[str], Collection[str]] = lambda _: ()
    """For a table upstream, the lower-case names of the columns whose labels may be named."""
