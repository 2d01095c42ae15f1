"""The audit trail as public JSON."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pydantic_core import to_jsonable_python

from dw_core.incidents.records import Event
from dw_core.views.json_values import Json, time_json


def audit_trail_json(events: Iterable[Event]) -> Json:
    """What `dw audit --json` prints."""
    return {"events": [event_json(event) for event in events]}


def audit_problems_json(problems: Sequence[str]) -> Json:
    """What `dw audit --verify --json` prints."""
    return {"intact": not problems, "problems": list(problems)}


def event_json(event: Event) -> Json:
    """One event. Its `data` is what was hashed, and differs by kind."""
    return {
        "kind": event.kind,
        "at": time_json(event.at),
        "actor": event.actor,
        "text": event.text,
        "incident": event.incident,
        # A remark's data is the caller's own, and may hold a NaN, which JSON cannot.
        "data": to_jsonable_python(event.data, inf_nan_mode="null"),
        "seq": event.seq,
        "hash": event.hash,
    }
