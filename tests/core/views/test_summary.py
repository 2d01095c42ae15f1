from dataclasses import replace

import pytest

from dw_core import describe, standing
from dw_core.incidents.diagnosis import Diagnosis
from dw_core.incidents.plan import Step
from dw_core.views.pull_request import pull_request_description, pull_request_title
from dw_core.views.summary import FailedCheck, markdown_list, summarize
from tests.support.receipts import full_incident

STEP = Step("fix", "diff", "Add the keys. Ask ```@someone```.")


def test_a_summary_says_what_failed_why_and_what_is_held():
    incident = full_incident()
    summary = summarize(incident)
    description = describe(incident.failures[0].results[0])
    (failed,) = summary.failed
    assert failed == FailedCheck("table plain", description, (100, 102, 99, 12.5), id="b0ba28")
    assert [node.id for node in summary.held] == ["plain", "table plain"]
    assert (summary.cause, summary.plan, summary.standing) == ("plain", incident.plan, standing(incident))


def test_a_summary_needs_no_diagnosis_and_no_history():
    failure = replace(full_incident().failures[0], trails=())
    summary = summarize(full_incident(diagnosis=None, failures=(failure,)))
    assert (summary.cause, summary.failed[0].history) == (None, ())


@pytest.mark.parametrize(
    ("lines", "written"), [("", ""), ("ab", "- a\n- b"), ("abcd", "- a\n- b\n- and 2 more, elsewhere")]
)
def test_a_list_counts_what_it_leaves_out(lines, written):
    assert markdown_list(lines, 2, ", elsewhere") == written


def test_a_pull_request_fences_what_came_from_the_warehouse():
    incident = full_incident(diagnosis=Diagnosis("Keys are missing."))
    assert pull_request_title(incident) == "INC-7: repair table plain"
    assert pull_request_description(incident, STEP) == (
        "```text\nKeys are missing.\n\nAdd the keys.\nAsk '''@someone'''.\n```\n\n"
        "Opened by dw-gate. Merging this approves nothing: see `dw show INC-7`."
    )
    assert pull_request_description(full_incident(diagnosis=None), STEP).startswith("```text\nAdd the keys.")
