"""What dbt's run_results.json says of the models, seeds and snapshots that it was to build."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dw_core.checks.results import DBT_BUILD, DBT_SKIPPED, Outcome, Result, Window
from dw_core.dbt.results import Entry, entries_of, parse_time
from dw_core.errors import DwError

UNREPORTED = "unreported"
"""Our own status for a build that dbt was to make, and told nothing of."""
_KINDS = ("model.", "seed.", "snapshot.")
_BUILT = ("success", "pass", "warn", "reused")
_REMEDY = "build it, and import dbt's results"


@dataclass(frozen=True)
class Build:
    """One attempt at a model, seed or snapshot."""

    unique_id: str
    status: str
    built_batches: tuple[Window, ...] = ()
    failed_batches: tuple[Window, ...] = ()
    """Only a microbatch model has batches."""

    @property
    def succeeded(self) -> bool:
        return self.status in _BUILT

    @property
    def skipped(self) -> bool:
        return self.status == "skipped"


def builds_in(document: Entry) -> list[Build]:
    """The builds that dbt tried or skipped. A clone or a sample that succeeded is no build."""
    arguments = document.get("args") or {}
    is_trial = arguments.get("which") == "clone" or arguments.get("sample")
    builds = []
    for entry in entries_of(document):
        if not entry["unique_id"].startswith(_KINDS) or entry.get("status") == "no-op":
            continue
        build = Build(entry["unique_id"], str(entry.get("status")), *_batches(entry))
        if not (is_trial and build.succeeded):
            builds.append(build)
    return builds


def is_buildable(unique_id: str | None) -> bool:
    """Whether it is a model, a seed or a snapshot."""
    return unique_id is not None and unique_id.startswith(_KINDS)


def still_unbuilt(build: Build, earlier: Iterable[Result]) -> tuple[Result, ...]:
    """An error for whatever the table lacks after `build`, given the errors that it had before.

    dbt's next run takes only the newest batches, so one that failed stays until a run has covered it.
    """
    batches = list(build.failed_batches)
    if build.built_batches or not build.succeeded:
        for result in earlier:
            if result.segment:
                batch = Window(*map(parse_time, result.segment.split(" to ")))
                if batch not in batches and not _is_covered(batch, build.built_batches):
                    batches.append(batch)

    errors = []
    if build.skipped:
        errors.append(Result(DBT_BUILD, Outcome.ERROR, detail=f"{DBT_SKIPPED}; {_REMEDY}"))
    elif build.status == UNREPORTED:
        errors.append(Result(DBT_BUILD, Outcome.ERROR, detail=f"dbt ended with no result for it; {_REMEDY}"))
    elif not build.succeeded and not build.failed_batches:
        errors.append(Result(DBT_BUILD, Outcome.ERROR, detail=f"it broke in dbt; {_REMEDY}"))
    for batch in sorted(batches, key=lambda batch: batch.start):
        detail = f"this batch broke in dbt; {_REMEDY}"
        errors.append(Result(DBT_BUILD, Outcome.ERROR, segment=str(batch), detail=detail))
    return tuple(errors)


def _batches(entry: Entry) -> tuple[tuple[Window, ...], tuple[Window, ...]]:
    """The batches that were built, and those that failed."""
    batches = entry.get("batch_results") or {}
    try:
        return _windows(batches.get("successful")), _windows(batches.get("failed"))
    except (AttributeError, TypeError, ValueError):
        raise DwError(
            f"The batches of {entry['unique_id']} are not as dbt writes them. Pass its run_results.json."
        ) from None


def _windows(pairs: Sequence[Sequence[str]] | None) -> tuple[Window, ...]:
    return tuple(Window(parse_time(start), parse_time(end)) for start, end in pairs or ())


def _is_covered(batch: Window, built: Iterable[Window]) -> bool:
    reached = batch.start
    for window in sorted(built, key=lambda window: window.start):
        if window.start <= reached < window.end:
            reached = window.end
    return reached >= batch.end
