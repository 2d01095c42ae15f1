"""How check results open, join and recover incidents."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from dw_core.approvals.request import ApprovalRequest
from dw_core.checks.logical_times import supersedes
from dw_core.checks.results import OWN_CHECKS, Outcome, Result, Run, Window
from dw_core.checks.wording import describe
from dw_core.incidents.drafting import merge_impacts
from dw_core.incidents.incident import Incident, State, with_event
from dw_core.incidents.many_windows import (
    position_to_fold_into,
    step_of,
    with_failed_window,
    with_passing_window,
)
from dw_core.incidents.plan import Plan
from dw_core.incidents.policy import Policy
from dw_core.incidents.records import BY_HAND, FailedSeries, Failure, ImpactedNode, Note

MOST_CONTEXT = 50


class CheckedRows(NamedTuple):
    """Which rows were looked at, and by what. A pass on other rows says nothing about these."""

    table: str
    source: str
    window: Window | None
    filter: str | None


def checked_rows(seen: Failure | Run) -> CheckedRows:
    """The rows that a run checked, or in which a failure was found."""
    declared = seen.settings or {}
    return CheckedRows(seen.table, seen.source, seen.window, declared.get("filter"))


def headline(results: Iterable[Result]) -> str:
    """The first result in words, and how many more there are."""
    first, *others = results
    if others:
        return f"{describe(first)}, and {len(others)} more"
    return describe(first)


def failure_of(run: Run, series: tuple[FailedSeries, ...]) -> Failure:
    """What an incident records of a failed run. `series` is the recent history of what failed."""
    failed = run.having(Outcome.FAIL)
    related = {result.key for result in failed} | {"row_count"}
    context = [r for r in run.results if r.key in related and r.outcome is not Outcome.FAIL]
    return Failure(
        table=run.table,
        source=run.source,
        window=run.window,
        first_at=run.at,
        at=run.at,
        results=failed,
        context=tuple(context[:MOST_CONTEXT]),
        trails=series,
        settings=run.settings,
    )


def open_incident(
    number: int,
    failure: Failure,
    policy: Policy,
    impact: tuple[ImpactedNode, ...],
    notes: tuple[Note, ...],
    now: datetime,
) -> Incident:
    """A new incident, with an empty plan."""
    incident = Incident(
        number=number,
        state=State.OPEN,
        policy=policy,
        holding=policy.autonomy.holds,
        opened_at=now,
        failures=(failure,),
        impact=impact,
        plan=Plan(()),
        request=ApprovalRequest(0, now),
        notes=notes,
    )
    text = f"{failure.table} failed: {headline(failure.results)}."
    reached = [node.id for node in impact]
    return with_event(incident, "opened", now, text, reached=reached, holding=incident.holding)


def incident_to_join(
    incidents: Collection[Incident], table: str, lineage: Collection[str], policy: Policy
) -> Incident | None:
    """The table's own incident, else the oldest along its lineage.

    Lineage joins only equal autonomy levels, or a laxer domain would get to end a stricter one's hold.
    """
    for incident in incidents:
        if table in incident.tables:
            return incident
    for incident in incidents:
        same_level = incident.policy.autonomy is policy.autonomy and incident.holding == policy.autonomy.holds
        if same_level and _shares_lineage(incident, table, lineage):
            return incident
    return None


def join(
    incident: Incident, failure: Failure, policy: Policy, impact: tuple[ImpactedNode, ...], now: datetime
) -> Incident:
    """Add a failure to an incident.

    A check that had not failed before calls for a new diagnosis, unless the failure only follows.
    """
    others = {other.domain: other for other in (*incident.other_policies, policy)}
    others.pop(incident.policy.domain, None)
    joined = replace(
        incident,
        failures=_with_failure(incident.failures, failure, now),
        impact=merge_impacts(incident.impact, impact),
        other_policies=tuple(others.values()),
    )
    summary = headline(failure.results)
    if set(joined.failing_checks) == set(incident.failing_checks):
        return with_event(joined, "failed_again", now, f"{failure.table} failed again: {summary}.")
    text = f"{failure.table} also failed: {summary}."
    reached = [node.id for node in impact]
    if not failure.follows:
        joined = replace(joined, diagnosis=None)
    return with_event(joined, "joined", now, text, reached=reached)


def with_details(
    incident: Incident, table: str, detailed: Mapping[Result, Result], now: datetime
) -> Incident:
    """The incident with each of a table's failed results in its `detailed` form, if it has one."""
    failures = list(incident.failures)
    added = []
    for position, failure in enumerate(failures):
        if failure.table == table:
            added += [detailed[result] for result in failure.results if result in detailed]
            results = tuple(detailed.get(result, result) for result in failure.results)
            failures[position] = replace(failure, results=results)
    if not added:
        return incident
    text = f"More is known of {table}: {headline(added)}."
    return with_event(replace(incident, failures=tuple(failures)), "detailed", now, text)


def blockers(failure: Failure, run: Run) -> tuple[Result, ...]:
    """The results that keep `run` from proving `failure` over. A check that did not run proves nothing."""
    failed_keys = {result.key for result in failure.results}
    found = []
    for result in run.results:
        if result.outcome is Outcome.FAIL or (result.outcome is Outcome.ERROR and result.key in failed_keys):
            found.append(result)

    blocked_keys = {result.key for result in found}
    for failed in failure.results:
        if failed.key not in blocked_keys and not _was_repeated(failed, run):
            why = _why_not_repeated(run)
            found.append(Result(failed.check, Outcome.ERROR, None, failed.column, failed.name, detail=why))
            blocked_keys.add(failed.key)
    return tuple(found)


def after_passing_run(incident: Incident, run: Run) -> Incident:
    """Take note of a later run that did not fail. Only an incident that holds nothing can end by this."""
    failures = []
    for failure in incident.failures:
        is_later = checked_rows(failure) == checked_rows(run) and supersedes(
            run.at, failure.at, run.checked_at
        )
        if failure.source == BY_HAND:
            if incident.active_rebuild and _is_full_check(run, failure.table):
                failure = replace(failure, passing=True)
        elif failure.repeats:
            step = step_of(failure, run)
            if step is not None and not blockers(failure, run):
                failure = with_passing_window(failure, step)
        elif is_later and not blockers(failure, run):
            failure = replace(failure, passing=True)
        failures.append(failure)
    if tuple(failures) == incident.failures:
        return incident

    incident = replace(incident, failures=tuple(failures))
    now = run.checked_at
    if not incident.passing:
        text = f"{run.table} passes again; other checks have yet to."
        return with_event(incident, "partly_passing", now, text)
    if incident.holding:
        text = "The checks pass again. The hold stays until that is verified."
        return with_event(incident, "passing", now, text)
    incident = replace(incident, state=State.RECOVERED, closed_at=now)
    return with_event(incident, "recovered", now, "The checks pass again.")


def _is_full_check(run: Run, table: str) -> bool:
    return (run.table, run.source) == (table, OWN_CHECKS) and run.outcome is not Outcome.ERROR


def _shares_lineage(incident: Incident, table: str, lineage: Collection[str]) -> bool:
    faulty = list(incident.tables)
    if incident.diagnosis:
        faulty += incident.diagnosis.origins
    return any(name in lineage for name in faulty) or any(node.id == table for node in incident.impact)


def _with_failure(failures: tuple[Failure, ...], new: Failure, now: datetime) -> tuple[Failure, ...]:
    """Merge `new` into the failure of the same rows or of windows like its own, or else add it at the end."""
    rows = checked_rows(new)
    same_rows = (position for position, known in enumerate(failures) if checked_rows(known) == rows)
    position = next(same_rows, None)
    if position is None:
        position = position_to_fold_into(failures, new)
    if position is None:
        return (*failures, new)
    known = with_failed_window(failures[position], step_of(failures[position], new) or 0)
    return (*failures[:position], _merged(known, new, now), *failures[position + 1 :])


def _merged(known: Failure, new: Failure, now: datetime) -> Failure:
    """Each check, and its history, stays as it was first seen."""
    known_results = {result.label for result in known.results}
    known_series = {series.label for series in known.trails}
    new_results = tuple(result for result in new.results if result.label not in known_results)
    new_series = tuple(series for series in new.trails if series.label not in known_series)
    return replace(
        known,
        first_at=min(known.first_at, new.at),
        at=new.at if supersedes(new.at, known.at, now) else known.at,
        results=known.results + new_results,
        trails=known.trails + new_series,
        times_seen=known.times_seen + 1,
        follows=known.follows and (new.follows or not new_results),
        settings=new.settings or known.settings,
    )


def _was_repeated(failed: Result, run: Run) -> bool:
    """Whether `run` has a verdict on this check. A baseline that lost its history gives none."""
    outcomes = {result.outcome for result in run.results if result.key == failed.key}
    lost_history = failed.expected is not None and outcomes == {Outcome.LEARNING}
    return bool(outcomes) and not lost_history


def _why_not_repeated(run: Run) -> str:
    errors = run.having(Outcome.ERROR)
    if errors:
        return errors[0].detail
    return "the check was removed or redefined; restore it, or accept or release"
