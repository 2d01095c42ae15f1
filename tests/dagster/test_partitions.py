"""A partition is a window: it is published, held and rebuilt on its own."""

import dagster as dg
import duckdb
import pytest
from dagster_dbt import DbtCliResource, DbtProject, dbt_assets

import dw_core
from dw_core.demo.scratch import run_dbt
from dw_dagster import DwResource, build_dw_definitions
from dw_dagster.demo.local_dagster import offline_dbt
from tests.support.dagster_mart import DAYS, PUBLISHED, MartSite
from tests.support.dagster_site import Site, built, reader
from tests.support.dbt_project import write_project
from tests.support.mart import day, orders

pytestmark = pytest.mark.slow
BY_DAY = {"partitions_def": DAYS}


@pytest.fixture
def mart(mart):
    mart.add_table("orders", window="sold_at")
    return mart


def mapped(mapping):
    return dg.AssetDep(PUBLISHED, partition_mapping=mapping)


def test_a_bad_day_is_kept_back_holds_only_its_own_readers_and_is_rebuilt_alone(mart):
    site = MartSite(mart, reader("daily", PUBLISHED, **BY_DAY), options=BY_DAY)
    assert site.ship(partition_key="2026-03-01").success
    assert built(site.ship(orders=-1, partition_key="2026-03-02")) == {"orders"}
    after = site.ship(partition_key="2026-03-03")
    assert (after.success, built(after)) == (True, {"orders", "published/orders", "daily"})
    assert site.shown("daily", "dw_hold").severity is dg.AssetCheckSeverity.WARN
    assert (mart.seen(), site.drain()) == ((40, 400), [])

    site.approve()
    assert site.drain() == [
        ("build", "2026-03-02", {"orders"}),
        ("dw_publish", None, {"published/orders"}),
        ("build", "2026-03-02", {"daily"}),
    ]
    assert (mart.seen(), site.publications()) == ((60, 600), ["2026-03-01", "2026-03-03", "2026-03-02"])


def test_the_check_of_a_clear_day_passes_unless_it_must_stop_a_reader_that_has_no_gate(mart):
    @dg.asset(deps=[dg.AssetDep("orders", partition_mapping=dg.AllPartitionMapping())], **BY_DAY)
    def no_gate() -> None:
        pass

    before = dg.AssetDep(
        "orders", partition_mapping=dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)
    )
    site = MartSite(mart, no_gate, reader("yesterday", before, **BY_DAY), options=BY_DAY, checks=["orders"])
    assert built(site.ship("orders", "yesterday", orders=-1, partition_key="2026-03-02")) == {"orders"}
    assert site.drain() == [
        ("build", "2026-03-02", {"yesterday"})
    ]  # The check stopped it, though it is clear.

    assert site.ship("orders", "published/orders", partition_key="2026-03-03").success
    assert built(site.ship("orders", "no_gate", partition_key="2026-03-04")) == {"orders"}


def test_a_reader_waits_for_every_window_that_it_may_read(mart):
    yesterday = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)
    regions = dg.MultiPartitionsDefinition({"day": DAYS, "region": dg.StaticPartitionsDefinition(["north"])})

    @dg.asset(
        ins={"rows": dg.AssetIn(PUBLISHED, partition_mapping=yesterday, dagster_type=dg.Nothing)}, **BY_DAY
    )
    def as_input(context: dg.AssetExecutionContext, dw: dg.ResourceParam[object]) -> None:
        dw.gate(context)

    daily = [
        reader("same_day", PUBLISHED, **BY_DAY),
        reader("below_same_day", "same_day", **BY_DAY),
        reader("yesterday", mapped(yesterday), **BY_DAY),
        reader("below_yesterday", "yesterday", **BY_DAY),
        reader("three_days", mapped(dg.TimeWindowPartitionMapping(start_offset=-2)), **BY_DAY),
        reader("every_day", mapped(dg.AllPartitionMapping()), **BY_DAY),
        reader(
            "running_total", PUBLISHED, dg.AssetDep("running_total", partition_mapping=yesterday), **BY_DAY
        ),
        reader("below_whole", "whole", **BY_DAY),
        reader("in_dw_yml", PUBLISHED, **BY_DAY),
        as_input,
    ]
    others = [
        reader("whole", PUBLISHED),
        reader("weekly", PUBLISHED, partitions_def=dg.WeeklyPartitionsDefinition("2026-02-22")),
        reader("by_region", PUBLISHED, partitions_def=regions),
    ]
    mart.configure(lineage={"in_dw_yml": {"reads": ["shop.orders"]}})
    site = MartSite(mart, *daily, *others, options=BY_DAY, jobs=False)
    site.ship("orders", "published/orders", orders=-1, job="__ASSET_JOB", partition_key="2026-03-02")

    def go_on(key, *names):
        return built(site.run(*names, job="__ASSET_JOB", partition_key=key))

    names = [asset.key.to_user_string() for asset in daily]
    assert go_on("2026-03-02", *names) == {"yesterday", "below_yesterday", "as_input"}
    assert go_on("2026-03-03", *names) == {"same_day", "below_same_day"}
    assert go_on("2026-03-03", "below_yesterday") == set()
    assert go_on("2026-03-05", "three_days", "every_day") == {"three_days"}
    assert (go_on("2026-03-01", "weekly"), go_on("2026-03-08", "weekly")) == (set(), {"weekly"})
    for number, expected in (2, set()), (3, {"by_region"}):
        key = dg.MultiPartitionKey({"day": f"2026-03-0{number}", "region": "north"})
        assert go_on(key, "by_region") == expected


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (None, [("2026-03-02", None), ("2026-03-03", None)]),
        (dg.BackfillPolicy.single_run(), [(None, "2026-03-03")]),
    ],
)
def test_a_window_of_several_partitions_is_rebuilt_as_the_backfill_policy_says(mart, policy, expected):
    site = MartSite(mart, options={**BY_DAY, "backfill_policy": policy})
    mart.site.sql(f"create table shop.orders_next as {orders(-1)}")
    assert mart.publish(window=dw_core.Window(day(2).start, day(3).end)).status == "kept_back"
    site.approve()

    requests = site.requests()
    last = "dagster/asset_partition_range_end"
    assert [(request.partition_key, request.tags.get(last)) for request in requests] == expected
    for request in requests:
        site.launch(request)
    site.drain()
    assert (site.state(), mart.seen()) == ("resolved", (40, 400))
    assert set(site.publications()) == {"2026-03-02", "2026-03-03"}


def test_dbt_builds_a_clear_partition_of_an_incremental_model_but_no_whole_table(tmp_path, monkeypatch):
    def model(materialized, parent):
        return f"{{{{ config(materialized='{materialized}') }}}} select * from {{{{ {parent} }}}}"

    window = {"window": {"column": "sold_at", "independent": True}}
    tables = dict.fromkeys(["by_day", "whole", "below_whole"], window)
    tables["raw.orders"] = {"window": "sold_at", "columns": {"amount": {"min": 0}}}
    files = {
        "models/sources.yml": {"sources": [{"name": "raw", "tables": [{"name": "orders"}]}]},
        "models/by_day.sql": model("incremental", "source('raw', 'orders')"),
        "models/whole.sql": model("table", "source('raw', 'orders')"),
        "models/below_whole.sql": model("incremental", "ref('whole')"),
        "dw.yml": {"warehouse": "duckdb:///shop.duckdb", "tables": tables},
    }
    write_project(tmp_path, files)
    run_dbt(tmp_path, "parse")
    monkeypatch.setenv("PATH", str(offline_dbt(tmp_path).parent), prepend=":")
    with duckdb.connect(tmp_path / "shop.duckdb") as warehouse:
        warehouse.execute(f"create schema raw; create table raw.orders as {orders(-1)}")
    project = DbtProject(tmp_path)

    @dbt_assets(manifest=project.manifest_path, project=project, **BY_DAY)
    def models(context: dg.AssetExecutionContext, dbt: DbtCliResource, dw: DwResource):
        yield from dw.dbt(context, dbt, ["run"])

    defs = dg.Definitions(
        [models], jobs=[dg.define_asset_job("build")], resources={"dbt": DbtCliResource(project)}
    )
    site = Site(build_dw_definitions(defs, DwResource(config=tmp_path / "dw.yml")))
    with site.defs.resources["dw"].project() as opened:
        assert dw_core.check(opened, "raw.orders", window=day(2)).holding

    assert built(site.run(partition_key="2026-03-02")) == set()
    assert built(site.run(partition_key="2026-03-03")) == {"by_day"}
