from dataclasses import replace

import pytest

import dw_core
from dw_core.runtime.repair.investigate import investigate
from dw_core.runtime.repair.planning import plan_repair
from tests.support.depot import FILES, LEAD, NEW_HUB, REPEATS, SEED, Depot

pytestmark = pytest.mark.slow
STAGING = "models/stg_parcels.sql"
REBUILT = ("stg_parcels", "parcel_log", "parcel_report")


@pytest.fixture
def depot(tmp_path):
    with Depot(tmp_path) as made:
        yield made


def test_the_rebuild_waits_until_the_placeholders_are_filled_in(depot):
    plan = depot.break_with(NEW_HUB).plan
    assert plan.select == ("zones", "stg_parcels", "zone_list", "parcel_log", "parcel_report")
    assert plan.full_refresh == ("parcel_log",)
    assert "dw done" in dw_core.standing(depot.approve())
    assert not depot.claim()
    depot.apply(depot.step("diff").body)
    assert depot.check().outcome != "fail"  # FILL_IN is not NULL.
    assert not depot.claim()
    with pytest.raises(dw_core.Refused, match="still has FILL_IN"):
        dw_core.verify(depot.project, "INC-1")
    depot.write(SEED, depot.read(SEED).replace("FILL_IN", "north"))
    assert [rebuild.select for rebuild in depot.claim()] == [plan.select]


@pytest.mark.parametrize("way", ["in the model", "in the source", "by word"])
def test_a_fix_made_another_way_lets_the_rebuild_go(depot, way):
    depot.break_with(NEW_HUB)
    depot.approve()
    depot.write(SEED, FILES[SEED].replace("\n", "\r\n"))
    assert not depot.claim()
    if way == "in the model":
        depot.write(STAGING, FILES[STAGING].replace("z.zone", "coalesce(z.zone, 'other') as zone"))
    elif way == "in the source":
        depot.sql("update raw.parcels set hub = 0 where hub = 7")
        depot.check()
    else:
        dw_core.mark_done(depot.project, "INC-1", "diff", LEAD)
    assert depot.claim()


@pytest.mark.parametrize(("fault", "again"), [(NEW_HUB, NEW_HUB.replace("4", "3")), (REPEATS, REPEATS)])
def test_the_same_failure_keeps_its_digest_and_its_approval(depot, fault, again):
    digest = depot.break_with(fault).plan.digest
    depot.approve()
    depot.sql(again)
    depot.check()
    seen = investigate(depot.project, "INC-1")
    assert (seen.plan.digest, seen.state) == (digest, "approved")
    assert plan_repair(depot.project, replace(seen, plan=replace(seen.plan, basis=""))).digest == digest
    depot.apply(depot.step("diff").body)
    assert investigate(depot.project, "INC-1").plan.digest == digest


def test_another_missing_key_needs_another_approval(depot):
    depot.break_with(NEW_HUB)
    depot.approve()
    depot.sql("update raw.parcels set hub = 8 where id % 4 = 1")
    depot.check()
    assert investigate(depot.project, "INC-1").state == "open"
    assert "+7,FILL_IN\n+8,FILL_IN\n" in depot.step("diff").body


def test_duplicates_wait_for_the_cleanup_and_not_for_the_guard(depot):
    incident = depot.break_with(REPEATS)
    assert [(s.id, s.blocking) for s in incident.plan.steps] == [
        ("cleanup", True),
        ("diff", False),
        ("upstream", False),
    ]
    assert depot.step("upstream").owners == ("scanner_team",)
    assert depot.sql(depot.step("upstream").query)
    depot.approve()
    assert not depot.claim()
    depot.sql(depot.dw("plan", "INC-1", "--sql").out)
    (rebuild,) = depot.claim()
    assert (rebuild.select, rebuild.full_refresh) == (REBUILT, ("parcel_log",))

    # The run left the table as it was, so the plan is drawn up again, and the undo must survive that.
    dw_core.finish_rebuild(depot.project, rebuild, succeeded=True)
    assert dw_core.verify(depot.project, "INC-1").state == "open"
    assert not investigate(depot.project, "INC-1").waiting_steps
    depot.sql(depot.dw("plan", "INC-1", "--undo").out)
    assert depot.sql("select count(*) from raw.parcels") == [(430,)]


def test_a_model_that_forbids_a_full_refresh_gets_a_warning_instead(tmp_path):
    with Depot(tmp_path, configs={"parcel_log": {"full_refresh": False}}) as depot:
        plan = depot.break_with(REPEATS).plan
    assert plan.full_refresh == ()
    assert [warning[:35] for warning in plan.warnings] == ["parcel_log sets full_refresh=false,"]


def test_keys_stay_out_of_the_plan_where_the_domain_says_so(tmp_path):
    with Depot(tmp_path, domain={"propose_keys": False}) as depot:
        incident = depot.break_with(NEW_HUB.replace("7", "98765"))
        assert "98765" not in repr(incident)
        assert [step.id for step in incident.waiting_steps] == ["fix"]
        assert 98765 in depot.sql(depot.step("fix").query)[0]
        assert "not_null" in depot.step("diff").body


def test_without_the_projects_files_the_edit_is_described_and_not_waited_for(tmp_path):
    with Depot(tmp_path) as depot:
        (depot.dbt / "dbt_project.yml").unlink()
        incident = depot.break_with(NEW_HUB)
        assert "files are not on this machine" in depot.step("fix").text
        assert not incident.waiting_steps


def test_a_repeated_seed_row_is_taken_out(depot):
    depot.break_with(lambda: depot.write(SEED, FILES[SEED] + "0,north\n"))
    depot.apply(depot.step("diff").body)
    assert depot.read(SEED) == FILES[SEED]
    assert "unique" in depot.read("seeds/_zones.yml")


def test_seed_rows_that_disagree_are_left_to_their_owner(depot):
    incident = depot.break_with(lambda: depot.write(SEED, FILES[SEED] + "0,east\n"))
    assert [step.id for step in incident.waiting_steps] == ["fix"]
    assert not any(SEED in step.body for step in incident.plan.steps)


def test_a_filter_that_also_picks_a_version_is_not_taken_out(tmp_path):
    files = {
        SEED: "hub,zone,live\n0,north,1\n1,west,0\n1,south,1\n",
        STAGING: FILES[STAGING] + "and z.live = 1\n",
    }
    with Depot(tmp_path, files=files) as depot:
        depot.break_with(lambda: depot.write(SEED, files[SEED].replace("north,1", "north,0")))
        assert "would then repeat rows" in depot.step("fix").text
        assert not any(STAGING in step.body for step in depot.incident.plan.steps)


def test_nulls_from_a_source_go_to_its_owner_with_a_test_that_does_not_block(depot):
    incident = depot.break_with("update raw.parcels set hub = null where id % 3 = 0")
    assert depot.step("upstream").owners == ("scanner_team",)
    assert "+++ b/models/schema.yml" in depot.step("diff").body
    assert not incident.waiting_steps


def test_with_no_cause_found_everything_upstream_is_rebuilt(tmp_path):
    with Depot(tmp_path, diagnosis={"max_queries": 0}) as depot:
        plan = depot.break_with(NEW_HUB).plan
    assert (plan.select, plan.full_refresh, plan.steps) == (("zones", *REBUILT), (), ())
    assert "--full-refresh parcel_log" in plan.warnings[0]


def test_rows_that_share_a_key_by_design_get_no_cleanup(tmp_path):
    with Depot(tmp_path, files={STAGING: FILES[STAGING] + "where p.hub < 2\n"}) as depot:
        depot.sql("insert into raw.parcels select id, 9 from raw.parcels")
        incident = depot.break_with(f"{REPEATS} and hub < 2")
        assert [step.id for step in incident.plan.steps] == ["upstream"]
        assert "No cleanup is proposed" in depot.step("upstream").text


def test_one_join_that_empties_two_columns_is_mended_once(tmp_path):
    files = {
        SEED: "hub,zone,live\n0,north,1\n1,south,1\n",
        STAGING: FILES[STAGING].replace("z.zone", "z.zone, z.live") + "and z.live = 1\n",
    }
    with Depot(tmp_path, files=files) as depot:
        depot.break_with(lambda: depot.write(SEED, files[SEED].replace("north,1", "north,0")))
        (step,) = depot.incident.plan.steps
        depot.apply(step.body)
        assert "and z.live" not in depot.read(STAGING)
