"""The rules of approval, on a subject that is no incident's plan."""

from dataclasses import replace
from datetime import timedelta

import pytest

from dw_core import Identity, Person, Refused
from dw_core.approvals.approval import Approval, Subject, Vote, require_not_proposer
from dw_core.approvals.codes import CodeScope, is_valid, new_code, stored_form
from dw_core.approvals.request import ApprovalRequest, after_rejection, expire_if_due, remind_if_due
from dw_core.approvals.rules import ApprovalRules, authorise
from tests.support.shop import START

HOUR = timedelta(hours=1)
OWNER, STEWARD, HEAD = Person("owner"), Person("steward"), Person("head")
RULES = ApprovalRules(
    "finance", ("owner", "steward"), 2, remind_every=HOUR, expires_after=4 * HOUR, escalate_to=("head",)
)
ASKED = Approval(RULES, ApprovalRequest(0, START))
GRANT = Subject("grant", "5f2a", proposers=(Person("analyst"),))


def voted(approval, person, choice="approve"):
    authorise(person, approval.rules, escalated=approval.request.expired)
    return replace(approval, votes=(*approval.votes, Vote(choice, person, approval.request.round)))


def test_a_quorum_counts_each_approvers_latest_vote_once():
    approval = voted(voted(ASKED, OWNER), Person("OWNER"))
    assert approval.votes_needed("approve") == 1
    approval = voted(approval, STEWARD)
    assert approval.votes_needed("approve") == 0
    assert voted(approval, OWNER, "postpone").agreeing("approve") == ("steward",)


def test_a_rejection_needs_no_quorum_and_ends_the_round():
    approval = voted(ASKED, OWNER)
    assert approval.votes_needed("reject") == 0
    assert replace(approval, request=after_rejection(approval.request, START)).votes_needed("approve") == 2


def test_expiry_brings_in_more_people_and_grants_nothing():
    approval = voted(ASKED, OWNER)
    assert expire_if_due(approval.request, RULES, START + 3 * HOUR) == approval.request
    with pytest.raises(Refused, match="Ask owner or steward"):
        voted(approval, HEAD)
    approval = replace(approval, request=expire_if_due(approval.request, RULES, START + 4 * HOUR))
    assert voted(approval, HEAD).agreeing("approve") == ("head",)
    assert expire_if_due(approval.request, RULES, START + 400 * HOUR) == approval.request


def test_a_reminder_falls_due_once_a_period():
    reminded = remind_if_due(ASKED.request, RULES, START + 2.5 * HOUR)
    assert reminded.reminders == 2
    assert remind_if_due(reminded, RULES, START + 2.9 * HOUR) == reminded


def test_the_proposer_is_refused_in_the_subjects_own_words():
    require_not_proposer(OWNER, GRANT, RULES)
    with pytest.raises(Refused, match="Analyst proposed this grant"):
        require_not_proposer(Person("Analyst"), GRANT, RULES)
    waived = replace(RULES, allow_self_approval=True)
    require_not_proposer(Person("analyst"), GRANT, waived)
    with pytest.raises(Refused, match="proposed this grant"):
        require_not_proposer(OWNER, replace(GRANT, proposers=(Person("owner", Identity.SERVICE),)), waived)


def test_a_code_is_for_one_person_record_and_digest_for_a_day():
    scope, code = CodeScope("GRANT-1", GRANT.digest, OWNER), new_code()
    stored = stored_form(code, scope, START)
    assert is_valid(code.lower().replace("-", " "), stored, scope, START + 23 * HOUR)
    assert not is_valid(code, stored, scope, START + 24 * HOUR)
    for change in ({"record": "GRANT-2"}, {"digest": "9c1e"}, {"person": STEWARD}):
        assert not is_valid(code, stored, replace(scope, **change), START)
