"""The arguments that make dbt build a period of its microbatch models again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import timezone

from dw_core.checks.results import Window


def joined_windows(windows: Iterable[Window]) -> list[Window]:
    """Join the windows that touch, so that one dbt command can build each stretch and no other batch.

    Args:
        windows: In any order. The result has the oldest first.
    """
    joined: list[Window] = []
    for window in sorted(windows, key=lambda each: each.start):
        if joined and window.start <= joined[-1].end:
            joined[-1] = Window(joined[-1].start, max(window.end, joined[-1].end))
        else:
            joined.append(window)
    return joined


def event_time_args(windows: Sequence[Window]) -> list[str]:
    """Get dbt's `--event-time-start` and `--event-time-end`, as it takes them: in UTC, with no zone.

    Do not pass them with `--full-refresh`, or dbt drops every other batch.

    Args:
        windows: The periods to build. The arguments span them all, and are empty if there is none.
    """
    if not windows:
        return []
    span = min(window.start for window in windows), max(window.end for window in windows)
    start, end = (f"{time.astimezone(timezone.utc):%Y-%m-%dT%H:%M:%S}" for time in span)
    return ["--event-time-start", start, "--event-time-end", end]
