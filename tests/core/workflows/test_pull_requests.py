from datetime import timedelta

import pytest

import dw_core
from dw_core.repairs.edits.diffs import Edit, write_diff
from dw_core.workflows.deciding.amend import amend_plan
from dw_core.workflows.reading.audit import audit_trail
from tests.support.depot import FILES, NEW_HUB, SEED, Depot
from tests.support.github import TOKEN, GitHub

pytestmark = pytest.mark.slow
OWNER = dw_core.Person("seed_owner")
FILLED = {SEED: FILES[SEED] + "7,east\n"}


@pytest.fixture
def github():
    with GitHub(FILES) as server:
        yield server


@pytest.fixture
def depot(tmp_path, github):
    with Depot(tmp_path, github=github.settings) as made:
        yield made


def test_the_diff_is_opened_once_and_its_merge_starts_the_rebuild(depot, github):
    depot.break_with(NEW_HUB)
    depot.check()
    amend_plan(depot.project, "INC-1", OWNER, skip=["parcel_report"])
    dw_core.tick(depot.project)
    (pull,) = github.pulls
    assert depot.step("diff").link == pull["html_url"]
    assert "7,FILL_IN" in github.files(pull["head"]["ref"])[SEED]
    depot.approve()
    assert not depot.claim()
    github.merge()
    depot.write(SEED, github.files("trunk")[SEED])
    depot.check()
    depot.write(SEED, FILES[SEED])  # It was built elsewhere, placeholder and all, and the checks pass.
    assert not depot.claim()
    github.push("trunk", FILLED)
    assert depot.claim()
    assert TOKEN not in depot.dw("receipt", "INC-1", "--format", "json").out


def test_a_team_that_deploys_later_can_wait_for_the_files(tmp_path, github):
    with Depot(tmp_path, github={**github.settings, "wait_for": "deploy"}) as depot:
        depot.break_with(NEW_HUB)
        depot.approve()
        github.merge()
        github.push("trunk", FILLED)
        assert not depot.claim()
        depot.write(SEED, FILLED[SEED])
        assert depot.claim()


def test_a_rate_limit_is_recorded_and_waited_out(depot, github):
    github.failures["POST", "/pulls"] = (429, {}, ("Retry-After", "300"))
    assert depot.break_with(NEW_HUB).holding
    for opened in (0, 1):
        depot.now += timedelta(seconds=200)
        dw_core.tick(depot.project)
        assert len(github.pulls) == opened
    kinds = [event.kind for event in audit_trail(depot.project) if event.kind.startswith("pull")]
    assert kinds == ["pull_request_failed", "pull_request_opened"]

    depot.approve()
    github.failures["GET", "/pulls/1"] = (429, {}, ("Retry-After", "300"))
    assert not depot.claim() + depot.claim()
    assert github.requests.count(("GET", "/pulls/1")) == 1


def test_an_attached_diff_is_pushed_only_once_it_is_approved(depot, github):
    depot.break_with(NEW_HUB)
    amend_plan(depot.project, "INC-1", OWNER, diff=write_diff([Edit(SEED, FILES[SEED], FILLED[SEED])], None))
    dw_core.tick(depot.project)
    assert len(github.pulls) == 1
    depot.approve()
    dw_core.tick(depot.project)
    assert github.files(github.pulls[1]["head"]["ref"]) == {**FILES, **FILLED}


def test_an_owners_pull_request_is_followed_to_its_merge(depot, github):
    depot.break_with(NEW_HUB)
    amended = amend_plan(depot.project, "INC-1", OWNER, pull_request=github.pulls[0]["html_url"])
    assert [step.id for step in amended.plan.steps] == ["pull_request"]
    depot.approve()
    assert not depot.claim()
    github.merge()
    assert depot.claim()
