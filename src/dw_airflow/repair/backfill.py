"""The runs that carry out a rebuild: one for each window that failed, one after the other.

Side by side they would build the same tables at once. The core records the first run, and a remark each
later one, so that none is started twice, even if someone deletes it. A run that fails does not stop
the rest, since a check of a whole table may pass only once every window is mended.
"""

from __future__ import annotations

import dw_core
from dw_airflow.compat.runs import Period, start_run
from dw_airflow.run_conf import conf_of, numbered_run_id

_STARTED = "backfill_run"


class Backfill:
    """One rebuild's runs, numbered from 1. A rebuild of whole tables has just one."""

    def __init__(self, project: dw_core.Project, rebuild: dw_core.Rebuild) -> None:
        self._project, self._rebuild = project, rebuild
        self._periods = _periods_of(rebuild)
        self.number = 1
        """That of the latest run on the record."""
        self.first_failed: str | None = None
        """The id of the first run before that one to have failed."""
        if len(self._periods) > 1:
            for remark in dw_core.list_remarks(project, _STARTED):
                if remark.data["remark"]["rebuild"] == rebuild.run_id:
                    self.number = max(self.number, remark.data["remark"]["number"])
                    self.first_failed = self.first_failed or remark.data["remark"]["failed"]

    @property
    def run_id(self) -> str:
        """The id of the latest run on the record."""
        return numbered_run_id(self._rebuild.run_id, self.number)

    @property
    def has_more(self) -> bool:
        return self.number < len(self._periods)

    def start_first(self) -> None:
        """Create the first run unless it exists. Raises RunRefused."""
        self._start(1)

    def start_next(self, *, after_failure: bool) -> None:
        """Create the next run unless it exists, and then record it. Raises RunRefused."""
        rebuild, number = self._rebuild, self.number + 1
        failed = self.run_id if after_failure else None
        self._start(number)
        self.number = number
        period = self._periods[number - 1]
        rows = f"the window {dw_core.Window(period.start, period.end)}" if period else "whole tables"
        text = f"Run {number} of {len(self._periods)}, {self.run_id}, was launched for {rows}."
        dw_core.add_remark(
            self._project,
            rebuild.incident,
            _STARTED,
            text,
            rebuild=rebuild.run_id,
            number=number,
            failed=failed,
        )

    def _start(self, number: int) -> None:
        rebuild, period = self._rebuild, self._periods[number - 1]
        run_id = numbered_run_id(rebuild.run_id, number)
        start_run(rebuild.target.name, run_id, conf_of(rebuild, period), period)


def _periods_of(rebuild: dw_core.Rebuild) -> list[Period | None]:
    """Return what each run is for, oldest first. None stands for an ordinary run, dated now."""
    # A full refresh builds every window, and an earlier release queued its rebuilds without their times.
    if rebuild.full_refresh or not rebuild.window_times:
        return [None]
    timed = zip(rebuild.windows, rebuild.window_times, strict=True)
    periods: list[Period | None] = [*sorted(Period(window.start, window.end, at) for window, at in timed)]
    if not rebuild.windows_only:
        periods.append(None)
    return periods
