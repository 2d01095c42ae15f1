"""How check results open, join and recover incidents."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime

from dw_core.checks.results import Outcome, Result, Run, Window
from dw_core.checks.wording import describe
from dw_core.incidents.incident import ApprovalRequest, Incident, State, with_event
from dw_core.incidents.plan import Plan
from dw_core.incidents.policy import Policy
from dw_core.incidents.records import FailedSeries, Failure, ImpactedNode, Note

MOST_CONTEXT = 50


def headline(results: Iterable[Result]) -> str:
    first, *others = results
    return describe(first) + (f", and {len(others)} more" if others else "")


def failure_of(run: Run, trails: tuple[FailedSeries, ...]) -> Failure:
    failed = run.having(Outcome.FAIL)
    keys = {"row_count", *(result.key for result in failed)}
    context = tuple(r for r in run.results if r.key in keys and r.outcome is not Outcome.FAIL)
    place = run.table, run.source, run.window
    return Failure(*place, run.at, run.at, failed, context[:MOST_CONTEXT], trails, settings=run.settings)


def open_incident(
    number: int,
    failure: Failure,
    policy: Policy,
    impact: tuple[ImpactedNode, ...],
    notes: tuple[Note, ...],
    now: datetime,
) -> Incident:
    holding = policy.autonomy.holds
    incident = Incident(
        number,
        State.OPEN,
        policy,
        holding,
        now,
        (failure,),
        impact,
        Plan(()),
        ApprovalRequest(0, now),
        notes=notes,
    )
    held = [reached.id for reached in impact]
    text = f"{failure.table} failed: {headline(failure.results)}."
    return with_event(incident, "opened", now, text, reached=held, holding=holding)


def incident_to_join(
    incidents: Collection[Incident], table: str, lineage: Collection[str], policy: Policy
) -> Incident | None:
    """The table's own incident, else the oldest along its lineage.

    Lineage joins only equal autonomy levels, or a laxer domain would get to end a stricter one's hold.
    """
    if own := next((incident for incident in incidents if table in incident.tables), None):
        return own
    for incident in incidents:
        sites = (*incident.tables, *(incident.diagnosis.origins if incident.diagnosis else ()))
        related = any(site in lineage for site in sites) or any(r.id == table for r in incident.impact)
        if (
            related
            and incident.policy.autonomy is policy.autonomy
            and incident.holding == policy.autonomy.holds
        ):
            return incident
    return None


def join(
    incident: Incident, failure: Failure, policy: Policy, impact: tuple[ImpactedNode, ...], now: datetime
) -> Incident:
    known = next((f for f in incident.failures if place_of(f) == place_of(failure)), None)
    if known:
        labels, drawn = {r.label for r in known.results}, {t.label for t in known.trails}
        merged = replace(
            known,
            first_at=min(known.first_at, failure.at),
            at=max(known.at, failure.at),
            results=known.results + tuple(r for r in failure.results if r.label not in labels),
            trails=known.trails + tuple(t for t in failure.trails if t.label not in drawn),
            times_seen=known.times_seen + 1,
            passing=False,
            settings=failure.settings or known.settings,
        )
        failures = tuple(merged if f is known else f for f in incident.failures)
    else:
        failures = (*incident.failures, failure)
    reached = tuple({r.id: r for r in (*incident.impact, *impact)}.values())
    others = {p.domain: p for p in (*incident.other_policies, policy) if p.domain != incident.policy.domain}
    joined = replace(incident, failures=failures, impact=reached, other_policies=tuple(others.values()))
    summary = headline(failure.results)
    if set(joined.failing_checks) == set(incident.failing_checks):
        return with_event(joined, "failed_again", now, f"{failure.table} failed again: {summary}.")
    text = f"{failure.table} also failed: {summary}."
    return with_event(replace(joined, diagnosis=None), "joined", now, text, reached=[r.id for r in impact])


def unproven(failure: Failure, run: Run) -> tuple[Result, ...]:
    """What stands between `run` and proof that `failure` is over. A check that did not run proves nothing."""
    keys = {result.key for result in failure.results}
    blockers = [
        r for r in run.results if r.outcome is Outcome.FAIL or (r.outcome is Outcome.ERROR and r.key in keys)
    ]
    settled = {result.key for result in blockers}
    for failed in failure.results:
        outcomes = {r.outcome for r in run.results if r.key == failed.key}
        lost_history = failed.expected is not None and outcomes == {Outcome.LEARNING}
        if failed.key not in settled and (not outcomes or lost_history):
            errors = run.having(Outcome.ERROR)
            why = (
                errors[0].detail
                if errors
                else "the check was removed or redefined; restore it, or accept or release"
            )
            blockers.append(Result(failed.check, Outcome.ERROR, None, failed.column, failed.name, detail=why))
            settled.add(failed.key)
    return tuple(blockers)


def see_pass(incident: Incident, run: Run) -> Incident:
    """A later build passed. That ends an incident that holds nothing, and is only news for one that does."""
    failures = tuple(
        replace(f, passing=True)
        if place_of(f) == place_of(run) and run.at >= f.at and not unproven(f, run)
        else f
        for f in incident.failures
    )
    if failures == incident.failures:
        return incident
    incident = replace(incident, failures=failures)
    now = run.checked_at
    if not incident.passing:
        return with_event(
            incident, "partly_passing", now, f"{run.table} passes again; other checks have yet to."
        )
    if incident.holding:
        return with_event(
            incident, "passing", now, "The checks pass again. The hold stays until that is verified."
        )
    return with_event(
        replace(incident, state=State.RECOVERED, closed_at=now), "recovered", now, "The checks pass again."
    )


def place_of(seen: Failure | Run) -> tuple[str, str, Window | None, str | None]:
    """Which rows were looked at, and by what. A pass in one place says nothing about another."""
    return seen.table, seen.source, seen.window, (seen.settings or {}).get("filter")
