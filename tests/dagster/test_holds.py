import dagster as dg
import pytest

import dw_core
from dw_dagster import DwResource, build_dw_definitions, build_not_held_condition
from tests.support.consumer_tools import Tools
from tests.support.dagster_site import ShopSite, Site, built, failure, reader
from tests.support.shop import DUPLICATES

slow = pytest.mark.slow


def test_a_failed_check_stops_its_readers_in_this_run_and_later_ones_and_nothing_else(site):
    first = site.break_orders()
    assert not first.success
    assert built(first) == {"orders", "stores", "map"}

    later = site.run("report")
    assert built(later) == set()
    assert "report is held by INC-1" in failure(later)
    assert site.run("map").success


@slow
def test_an_asset_with_an_imported_name_is_held_by_what_the_import_says_it_reads(shop):
    with Tools() as tools:
        tools.notebook("Churn", "main.orders")
        shop.configure(import_consumers=tools.settings("hex"))
        site = ShopSite(shop, reader("churn", "stores", key_prefix="hex"))
        site.break_orders()
        dw_core.import_consumers(shop.project)
    assert "held by INC-1" in failure(site.run("hex/churn"))


@slow
def test_steps_that_dagster_drops_in_silence_are_shown_as_held(site):
    result = site.break_orders()

    assert site.tags(result)["dw/held"] == "INC-1"
    observed = {
        e.asset_key.to_user_string(): e.asset_observation_data.asset_observation.description
        for e in result.get_asset_observation_events()
    }
    assert observed == dict.fromkeys(["summary", "report"], "Not built: held by INC-1.")
    for key in observed:
        shown = site.shown(key, "dw_hold")
        assert not shown.passed
        assert "[Decide on INC-1]" in shown.description
    assert site.shown("map", "dw_hold").passed
    assert site.shown("orders", "dw_hold").passed


@slow
def test_a_hold_is_not_retried_and_holds_without_any_check_in_the_run(shop):
    unchecked = dg.define_asset_job("unchecked", dg.AssetSelection.assets("eager").without_checks())
    site = ShopSite(shop, reader("eager", "orders", retry_policy=dg.RetryPolicy(3)), jobs=[unchecked])
    site.break_orders()

    result = site.run(job="unchecked")
    assert not result.success
    assert not [event for event in result.all_events if event.is_step_up_for_retry]
    said = failure(result)
    assert all(part in said for part in ("INC-1 has been open since", "by sales_lead", "`dw approve INC-1"))


@slow
def test_the_failing_table_can_be_built_again_but_its_check_fails_until_someone_decides(site):
    site.break_orders()

    result = site.run()
    assert built(result) == {"orders", "stores", "map"}
    shown = site.shown("orders", "dw_checks")
    assert not shown.passed
    assert "only verification is left" in shown.description


@slow
@pytest.mark.parametrize("with_checks", [True, False])
def test_a_multi_asset_builds_its_clear_parts_and_the_run_still_fails(shop, with_checks):
    specs = [
        dg.AssetSpec("a", deps=["orders"], skippable=True),
        dg.AssetSpec("b", deps=["stores"], skippable=True),
    ]

    @dg.multi_asset(specs=specs, can_subset=True)
    def both(context: dg.AssetExecutionContext, dw: DwResource):
        with dw.clear_assets(context) as keys:
            yield from (dg.MaterializeResult(asset_key=key) for key in keys)

    selection = dg.AssetSelection.assets("a", "b", "after_b")
    job = dg.define_asset_job("part", selection if with_checks else selection.without_checks())
    site = ShopSite(shop, both, reader("after_b", "b"), jobs=[job])
    assert built(site.break_orders()) == {"orders", "stores", "map", "b", "after_b"}

    result = site.run(job="part")
    assert not result.success
    assert "a is held by INC-1" in failure(result)
    # With no check to fail the run, the step has to, and Dagster then drops whatever follows it.
    assert built(result) == ({"b", "after_b"} if with_checks else {"b"})


@slow
def test_a_check_that_could_not_run_holds_until_it_has_and_that_run_is_green(site, shop):
    site.faults = ["drop table orders"]
    assert "summary" not in built(site.run())
    assert "waits until main.orders has been checked" in failure(site.run("report"))

    site.faults = []
    result = site.run()
    assert result.success, failure(result)
    assert "report" in built(result)


@slow
def test_a_store_that_does_not_answer_stops_the_asset_and_is_retried(shop):
    (shop.folder / "file").touch()
    site = ShopSite(
        shop, reader("eager", "orders", retry_policy=dg.RetryPolicy(1)), store="sqlite:///file/store.db"
    )

    result = site.run("eager")
    assert built(result) == set()
    assert [event for event in result.all_events if event.is_step_up_for_retry]


def test_a_resource_that_was_not_given_the_assets_says_so(shop):
    defs = dg.Definitions(
        [reader("report")], jobs=[dg.define_asset_job("build")], resources={"dw": DwResource()}
    )
    assert "Pass it to build_dw_definitions" in failure(Site(defs).run())


@slow
def test_a_store_in_a_file_is_refused_where_each_run_has_its_own_machine(site, monkeypatch):
    monkeypatch.setattr(dg.DagsterInstance, "is_ephemeral", False)
    monkeypatch.setattr(dg.DagsterInstance, "run_launcher", type("K8sRunLauncher", (), {})())
    assert "every gate would open" in failure(site.run("map"))


@slow
def test_a_hold_from_elsewhere_is_shown_by_the_sensor_until_it_ends(site, shop):
    site.tick()
    shop.build(DUPLICATES)
    shop.check()

    site.tick()
    assert "held by INC-1" in site.shown("report", "dw_hold").description
    assert "[Decide on INC-1]" in site.shown("orders", "dw_checks").description
    shop.decide("INC-1", "release", reason="Known.")
    site.tick()
    assert site.shown("report", "dw_hold").passed
    assert site.shown("orders", "dw_checks").passed


@slow
def test_a_hold_that_opens_and_ends_between_two_ticks_leaves_no_mark(site):
    site.tick()
    site.break_orders()
    site.settle("accept")

    site.tick()
    assert site.shown("report", "dw_hold").passed
    assert site.shown("orders", "dw_checks").passed


@slow
def test_the_condition_requests_nothing_under_a_hold_and_catches_up_after_it(shop):
    condition = dg.AutomationCondition.eager() & build_not_held_condition("grandchild")
    site = ShopSite(shop, reader("grandchild", "summary", automation_condition=condition))
    cursor = None

    def requested():
        nonlocal cursor
        result = dg.evaluate_automation_conditions(site.defs, site.instance, cursor=cursor)
        cursor = result.cursor
        return result.total_requested

    assert condition.is_serializable  # Otherwise the default automation sensor drops the asset in silence.
    site.run()
    requested()
    site.break_orders()
    site.instance.report_runless_asset_event(dg.AssetMaterialization("summary"))
    assert requested() == 0

    site.settle("release", reason="Known.")
    site.tick()
    assert requested() == 1


@slow
def test_the_asset_graph_adds_lineage_and_owners(site):
    site.break_orders()
    impact = {reached.id: reached.owners for reached in site.incident().impact}
    assert impact == {"main.orders": ("shop",), "summary": (), "report": ("board",)}
    # The hold names them, so it is seen without Dagster's graph too.
    assert dw_core.gate(site.shop.project, "main.orders").status == "held"


@slow
def test_another_code_location_is_held_though_it_knows_only_its_parents_keys(site, shop):
    shop.configure(lineage={"sales/all": {"table": "main.orders"}})
    site.break_orders()
    parents = {
        "a": "orders",
        "b": "main/orders",
        "c": "summary",
        "d": "sales/all",
        "e": "stores",
        "f": "files",
    }
    readers = [reader(name, dg.AssetKey.from_user_string(key)) for name, key in parents.items()]
    defs = dg.Definitions(readers, jobs=[dg.define_asset_job("build")])

    result = Site(build_dw_definitions(defs, DwResource(config=shop.folder))).run()
    assert built(result) == {"e", "f"}
    assert all(f"{name} is held by INC-1" in failure(result) for name in "abcd")
