from datetime import timedelta

import pytest

from dw_core.incidents.incident import ApprovalRequest
from dw_core.web import tokens
from dw_core.web.exchange import Denied
from tests.support.receipts import AT, full_incident

INCIDENT = full_incident(request=ApprovalRequest(3, AT))
SHOWN = {"secret": "secret", "name": "Zoë", "incident": "INC-7", "plan": INCIDENT.plan.digest, "now": AT}


def issue(secret="secret"):
    return tokens.issue(secret, "Zoë", INCIDENT, AT)


def test_a_token_names_its_round_and_each_page_gets_its_own():
    first, second = (tokens.redeem(issue(), **SHOWN) for _ in range(2))
    assert first.round == second.round == 3
    assert first.id != second.id


@pytest.mark.parametrize("other", ["secret", "name", "incident", "plan"])
def test_a_token_holds_for_one_secret_person_incident_and_plan(other):
    with pytest.raises(Denied, match="did not come from a page shown to you"):
        tokens.redeem(issue(), **SHOWN | {other: "other"})


@pytest.mark.parametrize("token", ["", ".", "a.b", "\ud800.a", issue()[:-4], issue()[4:]], ids=range(6))
def test_a_damaged_token_is_refused(token):
    with pytest.raises(Denied, match="did not come from a page shown to you"):
        tokens.redeem(token, **SHOWN)


def test_an_empty_secret_proves_nothing():
    with pytest.raises(Denied):
        tokens.redeem(issue(""), **SHOWN | {"secret": ""})


def test_a_token_lasts_twelve_hours_by_the_clock_that_is_given():
    assert tokens.redeem(issue(), **SHOWN | {"now": AT + timedelta(hours=12)})
    with pytest.raises(Denied, match="too old"):
        tokens.redeem(issue(), **SHOWN | {"now": AT + timedelta(hours=12, seconds=1)})
