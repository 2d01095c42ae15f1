"""How values are spelt. tests/project/json_keys.txt pins the keys."""

import json
from dataclasses import dataclass, replace

from dw_core.incidents.diagnosis import Diagnosis
from dw_core.incidents.records import Event
from dw_core.views.audit import event_json
from dw_core.views.incident import incident_json
from tests.support.receipts import AT, full_incident


def test_an_incident_is_made_of_json_types_alone():
    document = incident_json(full_incident())
    assert json.loads(json.dumps(document)) == document


def test_each_time_keeps_the_spelling_that_was_released():
    document = incident_json(full_incident(opened_at=AT.replace(microsecond=120000)))
    assert document["opened_at"] == "2026-03-02T06:00:00.120000Z"
    assert document["decisions"][0]["at"] == "2026-03-02T06:00:00Z"
    assert document["failures"][0]["at"] == "2026-03-02T06:00:00+00:00"


def test_a_new_field_is_not_published():
    @dataclass(frozen=True)
    class Wider(Diagnosis):
        private: str = "unseen"

    incident = full_incident(diagnosis=Diagnosis())
    assert incident_json(replace(incident, diagnosis=Wider())) == incident_json(incident)


def test_a_number_that_json_cannot_hold_is_null_in_an_event():
    event = Event("remark:seen", AT, "dw-gate", "Seen.", data={"remark": {"share": float("nan")}})
    assert event_json(event)["data"] == {"remark": {"share": None}}
