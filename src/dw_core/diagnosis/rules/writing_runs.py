"""Which of an orchestrator's runs wrote a load, going by their times."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from dw_core.incidents.diagnosis import Finding, Load, WritingRun
from dw_core.inert import inert
from dw_core.words import moment

CLOCK_SKEW = timedelta(minutes=1)
REPORTED_WITHIN = timedelta(minutes=15)
"""A run whose start is unknown fits a load that ended at most this long before it."""

Span = tuple[datetime, datetime]


def span_to_match(load: Load | None) -> Span | None:
    """When the run in question must have been going. Of several loads, the first is the one to ask about."""
    if load is None or load.loads is None or load.started_at is None or load.ended_at is None:
        return None
    if load.before_good_build and load.wrong_rows is not None:
        return None  # That run may well have written the rows as they should be.
    if load.loads > 1:
        return load.started_at, load.started_at
    return load.started_at, load.ended_at


def fitting_run(runs: Iterable[WritingRun], span: Span) -> WritingRun | None:
    """The run during which the load was written. None if no run fits, or if several do."""
    candidates = list(runs)
    for skew in (timedelta(0), CLOCK_SKEW):
        fitting = {(run.name, run.run_id): run for run in candidates if _fits(run, span, skew)}
        if fitting:
            first, *others = fitting.values()
            return None if others else first
    return None


def with_writing_run(finding: Finding, run: WritingRun) -> Finding:
    """Name the run beside the finding's load: in its summary, unless the load is only evidence."""
    load = finding.load
    if load is None or run.ended_at is None:
        return finding
    which = "That load" if load.loads == 1 else "The first of those loads"
    when = "during" if run.started_at else "just before the end of"
    sentence = inert(
        f"{which} came {when} {run.orchestrator}'s run {run.run_id} of {run.name}, "
        f"which reported the table as written at {moment(run.ended_at)}."
    )
    summary, evidence = finding.summary, list(finding.evidence)
    if load.wrong_rows is None:
        evidence.append(sentence)
    else:
        summary = f"{summary} {sentence}"
    if run.url and run.url.startswith("http"):
        evidence.append(inert(f"The run is at {run.url}"))
    return replace(finding, summary=summary, evidence=tuple(evidence), load=replace(load, written_by=run))


def _fits(run: WritingRun, span: Span, skew: timedelta) -> bool:
    first, last = span
    if run.ended_at is None or last > run.ended_at + skew:
        return False
    if run.started_at is None:
        return run.ended_at - last <= REPORTED_WITHIN
    # A task that starts just after a load, such as its check, may report the table too. So the only leeway
    # at the start is for stamps that are cut to whole seconds.
    started_at = run.started_at if first.microsecond else run.started_at.replace(microsecond=0)
    return started_at <= first
