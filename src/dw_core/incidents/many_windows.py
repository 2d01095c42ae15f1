"""A table that fails window after window. Past the first few, an incident notes only which windows failed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from dw_core.checks.results import OWN_CHECKS, Run, Window
from dw_core.incidents.records import Failure

MOST_IN_FULL = 10
"""How many windows of one table an incident records with their own results and history."""


def each_window(failures: Iterable[Failure]) -> Iterator[Failure]:
    """The failures, with one of its own for every window that another stands for."""
    for failure in failures:
        if not failure.repeats or failure.window is None:
            yield failure
            continue
        length = failure.window.end - failure.window.start
        steps = sorted((0, *failure.repeats))
        for step in steps:
            window = Window(failure.window.start + step * length, failure.window.end + step * length)
            at = min(failure.first_at + (step - steps[0]) * length, failure.at)
            passing = failure.passing or step in failure.passing_repeats
            yield replace(
                failure, window=window, first_at=at, at=at, passing=passing, repeats=(), passing_repeats=()
            )


def failed_windows(failures: Iterable[Failure]) -> dict[Window, datetime]:
    """Each window that failed, with the logical time of its latest failure."""
    times: dict[Window, datetime] = {}
    for failure in each_window(failures):
        if failure.window:
            times[failure.window] = max(failure.at, times.get(failure.window, failure.at))
    return times


def step_of(failure: Failure, seen: Failure | Run) -> int | None:
    """How many lengths after the failure's window that of `seen` lies, if the two are of one series."""
    if (failure.table, failure.source, failure.settings) != (seen.table, OWN_CHECKS, seen.settings):
        return None
    if seen.source != OWN_CHECKS or failure.window is None or seen.window is None:
        return None
    length = failure.window.end - failure.window.start
    step, rest = divmod(seen.window.start - failure.window.start, length)
    if rest or seen.window.end - seen.window.start != length:
        return None
    return step


def position_to_fold_into(failures: tuple[Failure, ...], new: Failure) -> int | None:
    """Which failure is to stand for a new one too, once its table has enough that are recorded in full."""
    if sum(failure.table == new.table for failure in failures) < MOST_IN_FULL:
        return None
    keys = {result.key for result in new.results}
    alike = []
    for position, known in enumerate(failures):
        step = step_of(known, new)
        if step is not None and keys <= {result.key for result in known.results}:
            if step in known.repeats:
                return position
            alike.append(position)
    return alike[-1] if alike else None


def with_failed_window(failure: Failure, step: int) -> Failure:
    """The failure, standing for one more window, or for one that has failed again."""
    repeats = failure.repeats
    if step and step not in repeats:
        repeats = (*repeats, step)
    passed = (0, *failure.repeats) if failure.passing else failure.passing_repeats
    still_passing = tuple(other for other in passed if other != step)
    return replace(failure, repeats=repeats, passing_repeats=still_passing if repeats else (), passing=False)


def with_passing_window(failure: Failure, step: int) -> Failure:
    """The failure, with one of its windows passing again. It passes once all do."""
    windows = {0, *failure.repeats}
    if step not in windows or step in failure.passing_repeats:
        return failure
    passed = (*failure.passing_repeats, step)
    return replace(failure, passing_repeats=passed, passing=windows.issubset(passed))
