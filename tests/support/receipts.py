"""An incident with every part filled in, made without a warehouse or a store."""

from datetime import datetime, timedelta, timezone

from dw_core import Identity, Incident, Outcome, Person, Rebuild, Result, State
from dw_core.incidents import records
from dw_core.incidents.diagnosis import Diagnosis, Finding
from dw_core.incidents.incident import ApprovalRequest, body_digest
from dw_core.incidents.plan import Plan, Recheck, Step
from dw_core.incidents.policy import Policy, Target
from dw_core.store.audit import Head
from dw_core.views.receipts.compose import compose

AT = datetime(2026, 3, 2, 6, tzinfo=timezone.utc)
DIFF = "--- a/m.sql\n+++ b/m.sql\n@@ -1,2 +1,2 @@\n select 1\n--- old comment\n+-- new comment\n"


def points(*values, low=90, high=110):
    """A value a day, up to AT."""
    return tuple(
        records.Point(
            AT - timedelta(days=len(values) - 1 - n),
            value,
            Outcome.FAIL if low is not None and value < low else Outcome.PASS,
            low,
            high,
        )
        for n, value in enumerate(values)
    )


def full_incident(text="plain", **changes):
    """Every name, label and reason contains `text`."""
    table, origin = f"table {text}", f"origin {text}"
    person = Person(f"lead {' '.join(text.split())}"[:200], Identity.SIGNED_IN)
    failed = Result("metric", Outcome.FAIL, 12.5, None, text, text, 100, 90, 110, text)
    passed = Result("metric", Outcome.PASS, 101, None, text, text, 100, 90, 110, text)
    trail = records.FailedSeries(failed.label, "metric", points(100, 102, 99, 12.5))
    steps = (
        Step(text, "diff", text, (text,), DIFF + text, text, True),
        Step("b", "cleanup", text, body=text),
    )
    target = Target("airflow", text)
    plan = Plan(
        (Recheck(table, failed.key),), (table,), (text,), (text,), target, steps, (text,), text, (person,)
    )
    later = AT + timedelta(minutes=20)
    rebuild = Rebuild(
        "INC-7", 1, text, target, plan.digest, (), (), (), (text,), AT, (), AT, True, text, later, True, text
    )
    fields = {
        "number": 7,
        "state": State.RESOLVED,
        "policy": Policy(text, approvers=(text,)),
        "holding": True,
        "opened_at": AT,
        "failures": (records.Failure(table, text, None, AT, AT, (failed,), trails=(trail,)),),
        "impact": (
            records.ImpactedNode(origin, "seed", held=False),
            records.ImpactedNode(table, "model", parents=(origin,)),
            records.ImpactedNode(text, text, True, (text,), (table,), url=text, note=text),
        ),
        "plan": plan,
        "request": ApprovalRequest(0, AT),
        "diagnosis": Diagnosis(
            summary=text,
            origins=(origin,),
            findings=(
                Finding(kind="missing_keys", table=origin, summary=f"{text}.", evidence=(text,), query=text),
            ),
            ruled_out=(text,),
            changes=(text,),
        ),
        "notes": (records.Note(table, text, person, AT),),
        "decisions": (records.Decision("approve", person, AT, plan.digest, 0, text),),
        "steps_done": (records.StepDone(text, body_digest(steps[0]), person, AT),),
        "rebuilds": (rebuild,),
        "verifications": (records.Verification(later, Outcome.PASS, (records.Rechecked(table, passed),)),),
        "closed_at": later,
    }
    return Incident(**fields | changes)


def full_receipt(text="plain", **changes):
    """The receipt of `full_incident`."""
    events = [records.Event("opened", AT, text, text, "INC-7", seq=3, hash="a" * 64)]
    return compose(full_incident(text, **changes), events, Head(3, "a" * 64), AT + timedelta(minutes=20))
