import json

import pytest

import dw_core
from dw_core.repairs.edits.diffs import Edit, write_diff
from dw_core.runtime.repair.investigate import investigate
from dw_core.workflows.deciding.amend import amend_plan
from tests.support.depot import FILES, LEAD, NEW_HUB, SEED, Depot

pytestmark = pytest.mark.slow
OWNER = dw_core.Person("seed_owner")
OWN_FIX = Edit(SEED, FILES[SEED], FILES[SEED] + "7,east\n")


@pytest.fixture
def depot(tmp_path):
    with Depot(tmp_path) as made:
        made.break_with(NEW_HUB)
        yield made


def amend(depot, person=OWNER, **changes):
    return amend_plan(depot.project, "INC-1", person, **changes)


@pytest.mark.parametrize("applied_already", [False, True])
def test_an_owners_diff_replaces_ours_and_needs_a_new_approval(depot, applied_already):
    before = depot.approve().plan.digest
    if applied_already:
        depot.write(SEED, OWN_FIX.after)
    diff = write_diff([OWN_FIX], "analytics/dbt")
    (depot.folder / "own.diff").write_text(diff)
    shown = depot.dw(
        "plan", "INC-1", "--as", OWNER.name, "--attach", "own.diff", "--reason", "It is in the east"
    )
    assert "Amended by seed_owner" in shown.out
    amended = depot.incident
    assert (amended.state, amended.plan.proposers) == ("open", (OWNER,))
    assert before != amended.plan.digest == investigate(depot.project, "INC-1").plan.digest
    assert depot.dw("plan", "INC-1", "--diff").out == diff
    assert "It is in the east" in depot.dw("audit").out

    depot.approve()
    assert amend(depot, diff=diff).state == "approved"
    assert bool(depot.claim()) == applied_already
    depot.write(SEED, OWN_FIX.after)
    assert depot.claim()
    with pytest.raises(dw_core.Refused, match="cannot change"):
        amend(depot, skip=["parcel_report"])


def test_a_diff_of_tests_does_not_block_and_one_of_a_model_widens_the_rebuild(depot):
    assert not amend(depot, diff=write_diff([Edit("tests/a.sql", None, "select 1\n")], None)).waiting_steps
    path = "models/zone_list.sql"
    amended = amend(depot, diff=write_diff([Edit(path, FILES[path], "select 1\n")], None))
    assert "zone_list" in amended.plan.select
    assert amended.waiting_steps


def test_whoever_amends_cannot_approve_until_the_plan_is_reset(depot):
    own = depot.incident.plan.digest
    assert "too few approvers" in depot.dw("plan", "INC-1", "--as", LEAD.name, "--drop", "diff").out
    with pytest.raises(dw_core.Refused, match="proposed this plan"):
        depot.approve()
    depot.dw("plan", "INC-1", "--as", LEAD.name, "--reset")
    assert depot.approve().plan.digest == own
    assert depot.dw("audit", "--verify").status == 0


def test_an_agent_may_change_the_rebuild_and_a_person_approves(depot):
    agent = dw_core.Person("assistant", dw_core.Identity.SERVICE)
    amend(
        depot, agent, add=["zone_list"], skip=["parcel_report"], no_full_refresh=["parcel_log"], drop=["diff"]
    )
    shown = json.loads(depot.dw("plan", "INC-1", "--json").out)
    assert (shown["select"], shown["full_refresh"]) == (
        ["zones", "stg_parcels", "zone_list", "parcel_log"],
        [],
    )
    assert not depot.claim()
    depot.approve()
    assert depot.claim()


def test_a_wrong_amendment_says_why_and_changes_nothing(depot):
    before = depot.approve()
    (depot.folder / "stale.diff").write_text(write_diff([Edit(SEED, "x\n", "y\n")], None))
    everything = [word for name in before.plan.select for word in ("--skip", name)]
    for arguments, complaint in [
        ([], "Nothing to amend"),
        (["--attach", "absent.diff"], "Cannot read"),
        (["--attach", "dw.yml"], "not a unified diff"),
        (["--attach", "stale.diff"], "does not apply"),
        (["--pull-request", "12"], "not a pull request's address"),
        (["--drop", "dif"], 'Did you mean "diff"'),
        (["--add", "parcel_reprot"], "parcel_report"),
        (["--add", "raw.parcels"], "not built by the pipeline"),
        (["--add", "zone_list", "--skip", "zone_list"], "Choose one"),
        (["--full-refresh", "stg_parcels"], "no incremental model"),
        (["--full-refresh", "zones", "--no-full-refresh", "parcel_log"], "covers the whole run"),
        (["--drop", "diff", "--plan", "0123"], before.plan.digest),
        (everything, "nothing to rebuild"),
    ]:
        refused = depot.dw("plan", "INC-1", "--as", OWNER.name, *arguments)
        assert (refused.status, complaint in refused.err) == (2, True), refused.err
    assert "--as NAME" in depot.dw("plan", "INC-1", "--drop", "diff").err
    assert "has no cleanup" in depot.dw("plan", "INC-1", "--sql").err
    assert depot.incident == before
