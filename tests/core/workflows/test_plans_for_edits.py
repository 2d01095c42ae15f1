"""What is shown and planned for an edit, and for a join that only passed a fault on."""

from dataclasses import replace

import pytest

from dw_core.checks.results import Outcome, Result
from dw_core.incidents.diagnosis import Diagnosis, Duplicates, Edit, EditedCode, Finding, Join
from dw_core.incidents.records import Event
from dw_core.notify.message import compose_alert
from dw_core.repairs.plan.rebuild import with_rebuild
from dw_core.repairs.plan.remedies import basis_of
from dw_core.runtime.catalog import catalog_of, dbt_of
from dw_core.runtime.repair.planning import plan_repair
from dw_core.views.pull_request import pull_request_description
from tests.support.depot import FILES, NEW_HUB, REPEATS, SEED, Depot
from tests.support.git import commit, git

pytestmark = pytest.mark.slow
STAGING = "models/stg_parcels.sql"
NOTICED = {"failed_table": "main.parcel_log", "failed_column": "zone", "failed_check": "null_rate zone"}
JOIN = Join("main.zones", "z", ("hub",), ("hub",), root="main.zones", root_keys=("hub",))


@pytest.fixture
def depot(tmp_path):
    with Depot(tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """An open incident, to be planned for with findings that are made by hand."""
    with Depot(tmp_path_factory.mktemp("depot")) as made:
        made.break_with(NEW_HUB)
        made.sql(REPEATS)
        yield made


def plan_for(depot, *findings, **changes):
    incident = replace(depot.incident, diagnosis=Diagnosis(findings=findings), **changes)
    return plan_repair(depot.project, replace(incident, plan=replace(incident.plan, basis="")))


def test_an_edit_is_shown_with_its_commit_and_the_rebuild_waits_for_its_revert(depot):
    git(depot.dbt, "init")
    commit(depot.dbt, "Start", FILES)
    faulty = FILES[STAGING].replace("p.hub = z.hub", "p.hub = z.hub + 1")
    short_hash = commit(depot.dbt, "Shift <b>hubs</b>", {STAGING: faulty})
    depot.write(STAGING, FILES[STAGING])
    incident = depot.break_with(lambda: depot.write(STAGING, faulty))

    step = depot.step("diff")
    page = depot.dw("receipt", "INC-1", "--format", "html").out
    alert = compose_alert(Event("opened", depot.now, "", ""), incident, None).text
    for text in depot.dw("show", "INC-1").out, pull_request_description(incident, step), alert, page:
        assert f"Commit {short_hash} Shift" in text
        assert "+ left join" in text
    assert "<b>hubs" not in page

    assert "accept the data instead" in step.text
    assert SEED not in step.body
    depot.approve()
    assert not depot.claim()
    depot.apply(step.body)
    assert depot.read(STAGING) == FILES[STAGING]
    assert [rebuild.full_refresh for rebuild in depot.claim()] == [("parcel_log",)]


def test_a_file_that_has_changed_again_gets_no_diff(broken):
    code = EditedCode("model.depot.stg_parcels", STAGING, "select 1", "select 2")
    plan = plan_for(broken, Finding("edit", "main.stg_parcels", "", edit=Edit((code,))))
    assert (plan.steps[0].id, plan.steps[0].blocking) == ("fix", True)
    assert "has changed again" in plan.steps[0].text


def test_a_seed_gets_a_command_and_none_of_its_rows(broken):
    code = EditedCode("seed.depot.zones", SEED, commit_before="abc1234")
    duplicates = Duplicates(("hub",), 3, 1)
    finding = Finding("source_duplicates", "main.zones", "", duplicates=duplicates, edit=Edit((code,)))
    plan = plan_for(broken, finding)
    assert "`git restore --source=abc1234 -- seeds/zones.csv`" in plan.steps[0].text
    assert [signal.subject for signal in plan.steps[0].signals] == [SEED]
    assert "north" not in repr(plan)
    assert (plan.select[0], plan.full_refresh) == ("zones", ("parcel_log",))
    assert "zone_list" in plan.select


@pytest.mark.parametrize(
    ("code", "said"), [((), "variable"), ((EditedCode("macro.utils.m", None, "a", "b"),), "dbt deps")]
)
def test_a_variable_or_a_package_gets_advice(broken, code, said):
    plan = plan_for(broken, Finding("edit", "main.stg_parcels", "", edit=Edit(code)))
    assert said in " ".join(step.text for step in plan.steps)
    assert plan.rebuild_only


@pytest.mark.parametrize(
    ("kind", "join"),
    [
        ("missing_keys", replace(JOIN, missing_count=1, missing_keys=(("7",),))),
        ("filtered_keys", replace(JOIN, filters=("p.hub = z.hub",), filter_clause="on")),
    ],
)
def test_an_effect_changes_no_seed_and_no_filter(broken, kind, join):
    cause = Finding("source_values", "raw.parcels", "", column="hub", **NOTICED)
    effect = Finding(kind, "main.stg_parcels", "", join=join, effect_of="raw.parcels", **NOTICED)
    plan = plan_for(broken, cause, effect)
    assert [step.id for step in plan.steps] == ["diff", "upstream"]
    assert plan.steps[0].text == "Add a not_null test on parcel_log.zone."
    assert "zones" not in plan.select


@pytest.mark.parametrize(("changed", "is_cleaned"), [("raw.parcels", True), ("main.zones", False)])
def test_a_lookups_copies_are_cleaned_only_if_it_is_what_changed(broken, changed, is_cleaned):
    join = Join("raw.parcels", "p", ("id",), ("id",))
    duplicates = Duplicates(("id",), 430, 30)
    effect = Finding("fan_out", "main.stg_parcels", "", join=join, duplicates=duplicates, effect_of=changed)
    plan = plan_for(broken, Finding("rows_added", changed, ""), effect)
    assert any(step.kind == "cleanup" for step in plan.steps) == is_cleaned


def test_no_test_is_added_where_the_projects_own_has_failed(broken):
    result = Result("dbt_test", Outcome.FAIL, 100, "zone", "not_null_zone")
    failure = replace(broken.incident.failures[0], results=(result,))
    noticed = NOTICED | {"failed_check": result.key}
    finding = Finding("missing_keys", "main.stg_parcels", "", column="zone", join=JOIN, **noticed)
    plan = plan_for(broken, finding, failures=(failure,))
    assert [step.id for step in plan.steps] == ["fix", "advice"]
    assert "not_null_zone caught this" in plan.steps[1].text


def test_a_seed_comes_before_a_model_that_reads_it_through_one_that_is_left_out(broken):
    graph, dbt = catalog_of(broken.project).graph, dbt_of(broken.project)
    plan = with_rebuild(broken.incident.plan, {"main.parcel_log", "main.zones"}, (), graph, dbt, ())
    assert plan.select == ("zones", "parcel_log")


def test_every_reader_of_a_mended_seed_is_rebuilt(broken):
    join = replace(JOIN, lookup="main.stg_parcels")
    plan = plan_for(broken, Finding("missing_keys", "main.parcel_log", "", join=join))
    assert plan.select == ("zones", "stg_parcels", "zone_list", "parcel_log", "parcel_report")


def test_a_further_edit_is_another_cause_and_older_causes_keep_their_digest(broken):
    plain = Finding("rows_lost", "main.stg_parcels", "")
    assert basis_of(broken.incident, (plain,)) == "5e50a0fc1b00d3b7"
    edits = [Edit((EditedCode("model.depot.stg_parcels", STAGING, "a", after),)) for after in "bc"]
    first, second = (basis_of(broken.incident, (replace(plain, edit=edit),)) for edit in edits)
    assert first != second
