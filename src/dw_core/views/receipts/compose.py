"""From the stored incident, whose shape is private, to the published receipt."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeVar

from dw_core.checks.results import Result
from dw_core.incidents import records
from dw_core.incidents.incident import Incident, mark_of
from dw_core.incidents.plan import Step
from dw_core.incidents.status import standing
from dw_core.store.audit import Head
from dw_core.views.receipts import document as doc
from dw_core.views.receipts.seal import ISSUED

P = TypeVar("P", bound=doc.Part)


def compose(incident: Incident, events: Iterable[records.Event], head: Head, now: datetime) -> doc.Receipt:
    plan = incident.plan
    return _take(
        doc.Receipt,
        incident,
        format="dw-gate-receipt",
        version=1,
        audit_head=head,
        issued_at=now,
        standing=standing(incident),
        domain=incident.policy.domain,
        other_domains=[policy.domain for policy in incident.other_policies],
        autonomy=incident.policy.autonomy.value,
        required_approvals=incident.policy.required_approvals,
        failures=[_take(doc.Failure, f, last_at=f.at, history=f.trails) for f in incident.failures],
        cause=incident.diagnosis,
        plan=_take(doc.Plan, plan, steps=[_step(incident, step) for step in plan.steps]),
        decisions=[_take(doc.Decision, d, decision=d.kind, by=d.person) for d in incident.decisions],
        rebuilds=[
            _take(doc.Rebuild, r, status=_status(r), queued_at=r.claimed_at) for r in incident.rebuilds
        ],
        verifications=[_verification(incident, verification) for verification in incident.verifications],
        notes=[_take(doc.Note, note, by=note.person) for note in incident.notes],
        timeline=[event for event in events if event.kind != ISSUED],
    )


def _take(part: type[P], source: object, **given: Any) -> P:
    """Only the fields that the format names are read, so a new private field never leaks into it."""
    fields = {name: given[name] if name in given else getattr(source, name) for name in part.model_fields}
    return part.model_validate(fields, from_attributes=True)


def _step(incident: Incident, step: Step) -> doc.Step:
    mark = mark_of(incident, step)
    return _take(doc.Step, step, done=mark and _take(doc.Done, mark, by=mark.person))


def _status(rebuild: records.Rebuild) -> str:
    if rebuild.succeeded is None:
        return "launched" if rebuild.launched else "queued"
    return "succeeded" if rebuild.succeeded else "failed"


def _verification(incident: Incident, verification: records.Verification) -> doc.Verification:
    # Several windows of a table can fail the same check. They are verified in the order in which they failed.
    before: dict[tuple[str, str], list[Result]] = {}
    for failure in incident.failures:
        for result in failure.results:
            before.setdefault((failure.table, result.label), []).append(result)
    results = []
    for again in verification.results:
        earlier = before.get((again.table, again.result.label))
        results.append(
            _take(doc.Comparison, again, before=earlier.pop(0) if earlier else None, after=again.result)
        )
    return _take(doc.Verification, verification, results=results)
