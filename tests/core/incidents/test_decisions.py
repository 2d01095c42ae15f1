from dataclasses import replace
from datetime import timedelta

import pytest

from dw_core import DwError, Identity, Outcome, Person, Refused, Result
from dw_core.checks.results import Run
from dw_core.config.model import Config
from dw_core.incidents.decisions import decide, mark_done
from dw_core.incidents.failures import failure_of, join, open_incident
from dw_core.incidents.plan import Plan, Step
from dw_core.incidents.policy import fallback_policy, policies_of
from dw_core.incidents.rebuilds import start_rebuild
from dw_core.incidents.requests import propose, remind, up_to_date
from tests.support.shop import START

LEAD, DEPUTY, HEAD = Person("lead"), Person("deputy"), Person("head")
HOUR = timedelta(hours=1)
SEED = Step("seed", "diff", "Add the keys.", body="+a", blocking=True)


def policy(**domain):
    domain = {"approvers": "team", "rebuild": {"airflow_dag": "build"}, **domain}
    groups = {"team": ["lead", "deputies"], "deputies": ["deputy", "team"]}
    return policies_of(Config(domains={"sales": domain}, groups=groups, services="robot"))["sales"]


def incident(*, steps=(), proposers=(), **domain):
    run = Run("main.orders", START, START, (Result("row_count", Outcome.FAIL, 0),))
    opened = open_incident(1, failure_of(run, ()), policy(**domain), (), (), START)
    plan = Plan(opened.failing_checks, target=opened.policy.target, steps=steps, proposers=proposers)
    return propose(opened, plan, START)


def test_groups_expand_and_names_match_in_any_case():
    assert policy().approvers == ("lead", "deputy")
    assert decide(incident(), "approve", Person(" Deputy "), START).state == "approved"


@pytest.mark.parametrize("kind", ["approve", "reject", "accept", "release"])
@pytest.mark.parametrize(
    ("person", "domain", "why"),
    [
        (Person("stranger"), {}, "not an approver"),
        (Person("team"), {}, "not an approver"),
        (Person("lead", Identity.SERVICE), {}, "service identity"),
        (Person("robot", Identity.SIGNED_IN), {"approvers": "robot"}, "service identity"),
        (Person("DW-Gate"), {"approvers": []}, "service identity"),
        (LEAD, {"allow_self_asserted": False}, "no self-asserted"),
    ],
)
def test_who_may_not_decide(kind, person, domain, why):
    with pytest.raises(Refused, match=why):
        decide(incident(**domain), kind, person, START, reason="because")


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "x" * 201])
def test_a_name_is_one_short_line(name):
    with pytest.raises(Refused):
        Person(name)


@pytest.mark.parametrize(
    ("kind", "end"), [("approve", "approved"), ("accept", "accepted"), ("release", "released")]
)
def test_a_quorum_takes_different_people(kind, end):
    found = incident(required_approvals=2)
    for person in (LEAD, Person("LEAD")):
        found = decide(found, kind, person, START, reason="because")
    assert found.state == "open"
    assert decide(found, kind, DEPUTY, START, reason="because").state == end


def test_one_rejection_spends_the_approvals_so_far():
    found = decide(incident(required_approvals=2), "approve", LEAD, START)
    found = decide(found, "reject", DEPUTY, START)
    assert not found.awaits_decision
    assert decide(found, "approve", DEPUTY, START).state == "open"


def test_a_quorum_that_cannot_be_met_is_a_config_error():
    with pytest.raises(DwError, match="requires 3 approval"):
        policy(required_approvals=3)


def test_the_proposer_cannot_approve_unless_the_domain_waives_it_for_people():
    with pytest.raises(Refused, match="proposed this plan"):
        decide(incident(proposers=(LEAD,)), "approve", LEAD, START)
    assert (
        decide(incident(proposers=(LEAD,), allow_self_approval=True), "approve", LEAD, START).state
        == "approved"
    )
    with pytest.raises(Refused, match="proposed this plan"):
        decide(
            incident(proposers=(Person("lead", "service"),), allow_self_approval=True), "approve", LEAD, START
        )


def test_expiry_escalates_lapses_partial_approvals_and_never_grants():
    found = decide(
        incident(expires_after="4h", escalate_to="head", required_approvals=2), "approve", LEAD, START
    )
    with pytest.raises(Refused, match="not an approver"):
        decide(up_to_date(found, {}, START + 3 * HOUR), "approve", HEAD, START)
    late = START + 400 * HOUR
    found = up_to_date(found, {}, late)
    assert (found.state, found.approvers) == ("open", ("lead", "deputy", "head"))
    assert start_rebuild(found, late, 99).rebuilds == ()
    found = decide(found, "approve", HEAD, late)
    assert found.state == "open"
    assert decide(found, "approve", LEAD, late).state == "approved"


def test_reminders_that_fell_due_unseen_come_as_one():
    found = replace(incident(remind_every="2h"), unsaved=())
    assert not remind(found, START + HOUR).unsaved
    assert len(remind(remind(found, START + 7 * HOUR), START + 7 * HOUR).unsaved) == 1


def test_a_removed_approvers_vote_no_longer_counts():
    found = decide(incident(required_approvals=2), "approve", LEAD, START)
    found = up_to_date(found, {"sales": policy(required_approvals=2, approvers=["deputy", "head"])}, START)
    assert decide(found, "approve", DEPUTY, START).state == "open"


def test_an_early_approval_waits_for_the_owners_steps():
    found = decide(incident(steps=(SEED,)), "approve", LEAD, START)
    assert start_rebuild(found, START, 0).state == "approved"
    found = mark_done(found, "seed", Person("seed_owner"), START)
    assert start_rebuild(found, START, 0).state == "rebuilding"
    changed = propose(found, replace(found.plan, steps=(replace(SEED, body="+b"),)), START)
    assert (changed.state, len(changed.waiting_steps)) == ("open", 1)


def test_a_new_rebuild_target_needs_a_new_approval():
    found = decide(incident(), "approve", LEAD, START)
    assert up_to_date(found, {"sales": policy(rebuild={"airflow_dag": "other"})}, START).state == "open"


def test_a_table_in_no_domain_is_not_open_to_strangers():
    config = Config(domains={"a": {"approvers": "lead", "autonomy": "L4"}, "b": {"approvers": "head"}})
    assert (fallback_policy(config).approvers, fallback_policy(config).autonomy) == (("head", "lead"), "L2")


@pytest.mark.parametrize("kind", ["accept", "release"])
def test_ending_a_hold_without_proof_takes_every_domain_that_failed(kind):
    finance = replace(policy(approvers="head"), domain="finance")
    found = incident()
    found = join(found, replace(found.failures[0], table="main.mrr"), finance, (), START)
    for first, second in ((LEAD, HEAD), (HEAD, LEAD)):
        half = decide(found, kind, first, START, reason="because")
        assert not half.closed
        assert decide(half, kind, second, START, reason="because").closed
    with pytest.raises(Refused, match="not an approver"):
        decide(found, "approve", HEAD, START)


def test_a_rebuild_can_go_to_any_orchestrator():
    target = policy(rebuild={"orchestrator": "Kestra", "name": "build/nightly"}).target
    assert (target.orchestrator, str(target)) == ("kestra", "kestra build/nightly")
    target = policy(rebuild={"prefect_deployment": "build/nightly"}).target
    assert target == policy(rebuild={"orchestrator": "Prefect", "name": "build/nightly"}).target
    assert str(target) == "Prefect deployment build/nightly"
    spelt_out = policy(rebuild={"orchestrator": "airflow", "name": "build"})
    assert spelt_out == policy()


@pytest.mark.parametrize(
    ("rebuild", "why"),
    [
        ({"orchestrator": "prefect"}, "go together"),
        ({"airflow_dag": "build", "name": "build"}, "go together"),
        ({"airflow_dag": "build", "orchestrator": "prefect", "name": "build"}, "name either"),
        ({}, "name either"),
        ({"airflow_dag": "build", "prefect_deployment": "build/nightly"}, "name either"),
        ({"prefect_deployment": "nightly"}, "as FLOW/DEPLOYMENT"),
    ],
)
def test_a_rebuild_goes_to_exactly_one_job(rebuild, why):
    with pytest.raises(ValueError, match=why):
        policy(rebuild=rebuild)
