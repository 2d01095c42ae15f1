from contextlib import contextmanager
from datetime import datetime, timezone

import dagster as dg
import duckdb
import pytest

import dw_core
from dw_core.demo.processes import free_port
from dw_dagster import DwResource, build_dw_checks, build_dw_definitions
from dw_dagster.partitions import tags_for, window_of
from dw_dagster.wording import plain
from tests.support.dagster_site import ORDERS, ShopSite, Site, built, failure, reader
from tests.support.shop import DUPLICATES

slow = pytest.mark.slow
DAYS = dg.DailyPartitionsDefinition("2025-03-01", timezone="Europe/Berlin")


def utc(*parts):
    return datetime(*parts, tzinfo=timezone.utc)


def source_site(shop, resource=None, **options):
    own = dg.Definitions(
        [dg.AssetSpec("orders", metadata=ORDERS), reader("report", "orders")],
        jobs=[dg.define_asset_job("build")],
    )
    checks = dg.Definitions(asset_checks=build_dw_checks(own, ["orders"], **options))
    return Site(
        build_dw_definitions(dg.Definitions.merge(own, checks), resource or DwResource(config=shop.folder))
    )


@slow
def test_a_failure_shows_its_evidence_inline_with_a_link_and_numbers_to_plot(site):
    site.break_orders()

    shown = site.shown("orders", "dw_checks")
    assert (shown.passed, shown.severity) == (False, dg.AssetCheckSeverity.ERROR)
    assert "[Decide on INC-1](/guess/dw_decide/playground/setup?config=" in shown.description
    assert plain(dw_core.describe(site.incident().failures[0].results[0])) in shown.description
    assert shown.metadata["row_count"] == dg.MetadataValue.float(1020.0)
    assert shown.metadata["unique order_id"] == dg.MetadataValue.float(20.0)
    assert not any(isinstance(value, dg.UrlMetadataValue) for value in shown.metadata.values())


@slow
@pytest.mark.parametrize("autonomy", ["L0", "L1"])
def test_below_l2_a_failure_warns_and_stops_nothing(site, shop, autonomy):
    shop.configure(domain={"autonomy": autonomy})

    result = site.break_orders()
    assert result.success
    assert "report" in built(result)
    shown = site.shown("orders", "dw_checks")
    assert (shown.passed, shown.severity) == (False, dg.AssetCheckSeverity.WARN)


@slow
def test_learning_is_not_shown_as_a_pass_and_stops_nothing(site):
    assert site.run().success
    shown = site.shown("orders", "dw_checks")
    assert (shown.passed, shown.severity, shown.metadata["outcome"].text) == (
        False,
        dg.AssetCheckSeverity.WARN,
        "learning",
    )

    for day in range(1, 12):
        site.shop.check(at=utc(2025, 3, day))
    site.run("orders", tags={"dw/at": "2025-03-12"})
    assert site.shown("orders", "dw_checks").passed


@slow
def test_a_source_is_checked_though_dagster_leaves_its_check_out_of_the_job(shop):
    site = source_site(shop, settings={"key": ["order_id"]})
    shop.build(DUPLICATES)

    assert "report is held by INC-1" in failure(site.run())
    assert not site.shown("orders", "dw_checks").passed

    # Checking it again for the catch-up would undo the release.
    shop.decide("INC-1", "release", reason="Known.")
    (catch_up,) = site.tick("dw_catch_up")
    assert built(catch_up) == {"report"}


@slow
def test_a_check_that_is_refused_leaves_an_evaluation_and_stops_the_reader(shop):
    site = source_site(shop, settings={"kee": ["order_id"]})

    assert built(site.run()) == set()
    assert 'unknown key "kee"' in site.shown("orders", "dw_checks").description


@slow
def test_a_lost_warehouse_is_retried_and_bad_data_is_not(shop):
    def retries(url):
        own = dg.Definitions(
            [dg.asset(lambda: None, name="orders", metadata=ORDERS)], jobs=[dg.define_asset_job("build")]
        )
        checks = build_dw_checks(
            own, "orders", settings={"key": ["order_id"]}, retry_policy=dg.RetryPolicy(2)
        )
        own = dg.Definitions.merge(own, dg.Definitions(asset_checks=checks))
        site = Site(build_dw_definitions(own, DwResource(config=shop.folder, warehouse=url)))
        result = site.run()
        assert not result.success
        assert not site.shown("orders", "dw_checks").passed
        return sum(event.is_step_up_for_retry for event in result.all_events)

    shop.build(DUPLICATES)
    assert retries(None) == 0
    assert retries(f"postgresql://nobody@127.0.0.1:{free_port()}/shop") == 2


@slow
def test_the_warehouse_and_the_store_can_come_from_a_resource_and_the_environment(shop, monkeypatch):
    class Duck(dg.ConfigurableResource):
        database: str

        @contextmanager
        def get_connection(self):
            with duckdb.connect(self.database) as connection:
                yield connection

    monkeypatch.setenv("SHOP_FILE", str(shop.folder / "shop.duckdb"))
    monkeypatch.setenv("SHOP_STORE", f"sqlite:///{shop.folder}/other.db")
    resource = DwResource(
        store=dg.EnvVar("SHOP_STORE"), warehouse_resource=Duck(database=dg.EnvVar("SHOP_FILE"))
    )
    site = source_site(shop, resource)

    result = site.run()
    assert result.success, failure(result)
    assert site.shown("orders", "dw_checks").metadata["row_count"].value == 1000
    assert (shop.folder / "other.db").exists()


@slow
def test_a_partition_is_checked_on_its_window_at_its_end(shop):
    site = ShopSite(shop, orders={"partitions_def": DAYS})
    shop.configure(table={"window": "sold_at"})
    site.faults = [
        "alter table orders add column sold_at timestamptz",
        "update orders set sold_at = timestamptz '2025-03-04 00:00+01' + to_hours(order_id)",
    ]

    assert site.run(partition_key="2025-03-05").success
    shown = site.shown("orders", "dw_checks").metadata
    assert shown["row_count"].value == 24
    assert shown["logical time"].text == "2025-03-05T23:00:00+00:00"
    assert shown["window"].text.startswith("2025-03-0")


@pytest.mark.parametrize(
    ("tags", "start", "end"),
    [
        (
            {"dagster/partition": "2025-03-30"},
            utc(2025, 3, 29, 23),
            utc(2025, 3, 30, 22),
        ),  # The clocks change.
        (
            {
                "dagster/asset_partition_range_start": "2025-03-02",
                "dagster/asset_partition_range_end": "2025-03-04",
            },
            utc(2025, 3, 1, 23),
            utc(2025, 3, 4, 23),
        ),
    ],
)
def test_partitions_map_to_windows_and_back(tags, start, end):
    assert window_of(DAYS, tags) == dw_core.Window(start, end)
    assert tags_for(DAYS, dw_core.Window(start, end)) == tags


def test_only_a_time_dimension_gives_a_window():
    regions = dg.StaticPartitionsDefinition(["north"])
    both = dg.MultiPartitionsDefinition({"region": regions, "when": DAYS})
    assert window_of(regions, {"dagster/partition": "north"}) is None
    assert window_of(None, {"dagster/partition": "2025-03-02"}) is None
    assert window_of(both, {"dagster/partition": "north|2025-03-02"}).end == utc(2025, 3, 2, 23)


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        (["raw/orders"], "no asset raw/orders. Did you mean shop/orders?"),
        (["stores"], "Write its key as the UI shows it"),
        (["report"], "cannot tell which table report writes"),
        ([], "matches no asset"),
        (["zz_*"], "matches no asset"),
        ("tag:nothing", "matches no asset"),
    ],
)
def test_a_selection_that_would_check_nothing_is_refused(selection, message):
    defs = dg.Definitions([dg.AssetSpec(["shop", "orders"], metadata=ORDERS), reader("report")])
    with pytest.raises(dw_core.DwError, match=message):
        build_dw_definitions(defs, checks=selection)


def test_loading_the_definitions_reads_no_configuration_and_takes_any_selection(tmp_path):
    defs = dg.Definitions(
        [dg.AssetSpec(["shop", "orders"], metadata=ORDERS, group_name="raw"), reader("report")]
    )
    for selection in (
        "group:raw",
        dg.AssetSelection.assets(["shop", "orders"]),
        [dg.AssetKey(["shop", "orders"])],
        ["main.orders"],
        ["main.*"],
        "main.ord*",
    ):
        whole = build_dw_definitions(defs, DwResource(config=tmp_path / "none.yml"), checks=selection)
        dg.Definitions.validate_loadable(whole)
        assert (
            dg.AssetCheckKey(dg.AssetKey(["shop", "orders"]), "dw_checks")
            in whole.resolve_asset_graph().asset_check_keys
        )


def test_text_from_the_warehouse_is_not_markup():
    assert plain("[x](http://a)\n<b>_y_") == r"\[x\](http://a) \<b\>\_y\_"
