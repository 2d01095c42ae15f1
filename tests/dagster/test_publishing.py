from contextlib import contextmanager
from datetime import timedelta

import dagster as dg
import duckdb
import pytest

import dw_core
from dw_dagster import DwResource, build_dw_published_assets
from tests.support.dagster_daemon import with_daemon
from tests.support.dagster_mart import DAYS, PUBLISHED, MartSite
from tests.support.dagster_site import Site, built, failure, reader
from tests.support.dbt_project import write_project

slow = pytest.mark.slow
REPORT = reader("report", PUBLISHED)


def copy_of_orders(mart, parent):
    """A table that a Python asset makes from the published one."""

    @dg.asset(deps=[parent], metadata={"dagster/table_name": "shop.copy"})
    def copy(context: dg.AssetExecutionContext, dw: DwResource) -> None:
        dw.gate(context)
        mart.site.sql("create or replace table shop.copy as select * from shop.orders")

    return copy


def test_only_a_publication_materializes_the_asset_and_a_verified_rebuild_is_published_once(mart):
    site = MartSite(mart, REPORT, copy_of_orders(mart, PUBLISHED))
    good = site.ship()
    assert good.success, failure(good)
    assert site.shown("published/orders", "dw_checks").metadata["row_count"].value == 100

    bad = site.ship(orders=-1)
    assert (built(bad), mart.seen()) == ({"orders"}, (100, 1000))
    assert "Kept back by INC-1" in failure(bad)
    shown = site.shown("published/orders", "dw_checks")
    assert not shown.passed
    assert "[Decide on INC-1]" in shown.description
    assert site.drain() == []

    site.amounts["orders"] = 12
    site.approve()
    (rebuild,) = site.tick()
    assert (rebuild.success, built(rebuild)) == (True, {"orders"}), failure(rebuild)
    (request,) = site.requests()
    assert (site.state(), request.job_name, mart.seen()) == ("resolved", "dw_publish", (100, 1000))
    assert site.requests("dw_catch_up") == []
    assert "waits until the newest build of shop.orders is published" in failure(site.run("report"))
    assert site.shown("report", "dw_hold").metadata["held by"].text == "an unpublished shop.orders"

    assert built(site.launch(request)) == {"published/orders"}
    assert site.drain() == [("build", None, {"report", "copy"})]
    assert (mart.seen("copy"), len(site.publications())) == ((100, 1200), 2)
    assert site.shown("published/orders", "dw_checks").passed
    assert site.shown("report", "dw_hold").passed


@slow
@pytest.mark.parametrize(("decision", "checks"), [("accept", None), ("release", ["orders"])])
def test_tables_go_out_together_after_a_decision(mart, decision, checks):
    mart.add_table("returns")
    site = MartSite(mart, REPORT, checks=checks)
    assert site.ship().success
    with mart.project.store.read() as connection:
        assert connection.exec_driver_sql("select count(*) from dw_runs").scalar() == 2  # One check each.

    site.amounts["returns"] = 11
    assert built(site.ship(orders=-1)) == {"orders", "returns"}
    assert mart.seen("returns") == (100, 1000)

    mart.decide("INC-1", decision)
    site.drain()
    assert (mart.seen(), mart.seen("returns")) == ((100, -100), (100, 1100))
    assert len(site.publications()) == len(site.publications(dg.AssetKey("report"))) == 2


@slow
def test_a_run_that_publishes_what_was_kept_back_is_green(mart):
    site = MartSite(mart, REPORT)
    site.ship(orders=-1)
    mart.decide("INC-1", "release")

    result = site.run("published/orders", "report")
    assert result.success, failure(result)
    assert site.drain() == []


@slow
def test_a_kept_back_build_does_not_stand_in_for_one_that_was_left_out_later(mart):
    mart.site.sql("create table shop.raw as select 1 as id")
    raw = dg.AssetSpec("raw", metadata={"dagster/table_name": "shop.raw"})
    site = MartSite(mart, raw, REPORT, options={"deps": ["raw"]})
    site.ship()
    assert mart.dw("hold", "shop.raw", "--as", "sales_lead", "--reason", "Half loaded.").status == 0
    site.run("published/orders")
    assert built(site.ship(orders=12)) == set()
    mart.decide("INC-1", "release")

    site.tick()
    assert site.drain() == [("build", None, {"orders", "published/orders", "report"})]
    assert mart.seen() == (100, 1200)


@slow
def test_without_a_published_asset_the_job_still_publishes_and_readers_catch_up(mart):
    site = MartSite(mart, copy_of_orders(mart, "orders"), publish=False, checks=["orders"])
    site.ship("orders")
    mart.publish()
    site.run("copy")
    site.ship(orders=-1)
    assert mart.publish().status == "kept_back"
    site.amounts["orders"] = 12
    site.approve()

    assert site.drain() == [
        ("build", None, {"orders"}),
        ("dw_publish", None, set()),
        ("build", None, {"copy"}),
    ]
    assert (site.state(), mart.seen("copy")) == ("resolved", (100, 1200))


@slow
def test_a_fault_that_went_out_and_failed_below_is_repaired_through_the_published_table(mart):
    mart.config["tables"]["shop.copy"] = {"domain": "sales", "columns": {"amount": {"max": 50}}}
    mart.configure()
    site = MartSite(mart, copy_of_orders(mart, PUBLISHED), checks=["copy"])
    site.ship()
    site.ship(orders=99)
    site.ship(orders=-1)
    plan = dw_core.get_incident(mart.project, "INC-1").plan
    assert list(plan.tables) == ["shop.orders", "shop.copy"]
    site.amounts["orders"] = 12
    site.approve()

    assert site.drain() == [("build", None, {"orders", "published/orders", "copy"})]
    assert (site.state(), mart.seen("copy")) == ("resolved", (100, 1200))


@slow
def test_a_daemon_that_dies_while_launching_publishes_in_one_run(mart, monkeypatch):
    with with_daemon(MartSite(mart), monkeypatch) as site:
        site.ship(orders=-1)
        mart.decide("INC-1", "release")
        site.daemon_tick(crash_at="RUN_CREATED")
        site.daemon_tick()
        site.daemon_tick()

        (run,) = site.instance.get_runs(dg.RunsFilter(job_name="dw_publish"))
        assert run.is_success
        assert len(site.publications()) == 1


@slow
def test_no_second_run_is_asked_for_beside_one_or_straight_after_one_has_died(mart):
    site = MartSite(mart)
    site.ship(orders=-1)
    mart.decide("INC-1", "release")
    assert len(site.requests()) == 1

    job = site.repository.get_job("dw_publish")
    run = site.instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED)
    assert site.requests() == []
    site.instance.report_run_failed(run)
    assert site.requests() == []


@slow
def test_a_reader_can_go_on_with_the_last_good_data_but_never_with_the_candidate(mart):
    readers = (
        reader("any_age", PUBLISHED, last_good=True),
        reader("a_day", PUBLISHED, last_good=timedelta(days=1)),
        reader("too_old", PUBLISHED, last_good=timedelta(microseconds=1)),
        reader("of_candidate", "orders", last_good=True),
        reader("mistaken", PUBLISHED, last_good="1d"),
    )
    site = MartSite(mart, *readers)
    assert "Pass True, or the oldest data" in failure(site.ship("orders", "published/orders", "mistaken"))
    site.ship("orders", "published/orders", orders=-1)

    result = site.run("any_age", "a_day")
    assert result.success, failure(result)
    (observation,) = result.asset_observations_for_node("a_day")
    assert "Readers of shop.orders see what was published at" in observation.metadata["dw/last_good"].text
    assert "age of shop.orders in hours" in observation.metadata
    assert site.shown("a_day", "dw_hold").severity is dg.AssetCheckSeverity.WARN
    assert built(site.run("too_old", "of_candidate")) == set()


@slow
def test_a_resource_can_be_the_writer_and_only_publishing_connects_to_it(mart):
    connections = []

    class Duck(dg.ConfigurableResource):
        database: str

        @contextmanager
        def get_connection(self):
            connections.append(self.database)
            with duckdb.connect(self.database) as connection:
                yield connection

    (file,) = mart.site.folder.glob("*.duckdb")
    site = MartSite(mart, checks=["orders"], writer_resource=Duck(database=str(file)))
    assert site.ship("orders").success
    site.tick()
    assert connections == []
    assert site.run("published/orders").success
    assert (connections, mart.seen()) == ([str(file)], (100, 1000))


@slow
def test_a_writer_that_cannot_write_fails_the_step_and_materializes_nothing(mart):
    site = MartSite(mart, REPORT, writer="duckdb:///missing.duckdb")
    result = site.ship()
    assert built(result) == {"orders"}
    assert "correct `writer`" in failure(result)
    assert site.drain() == []


@slow
def test_the_component_publishes_too(mart, tmp_path, monkeypatch):
    settings = {"config": str(mart.site.folder / "dw.yml"), "publish": ["orders"]}
    files = {
        "pyproject.toml": """
            [tool.dg]
            directory_type = "project"
            project = {root_module = "publisher"}
        """,
        "publisher/__init__.py": "",
        "publisher/defs/__init__.py": "",
        "publisher/defs/dw/defs.yaml": {"type": "dw_dagster.DwComponent", "attributes": settings},
        "publisher/defs/orders.py": """
            import dagster as dg
            orders = dg.AssetSpec("orders", metadata={"dagster/table_name": "shop.orders_next"})
            build = dg.define_asset_job("build")
        """,
    }
    write_project(tmp_path, files)
    monkeypatch.syspath_prepend(tmp_path)
    mart.build()

    assert built(Site(dg.load_from_defs_folder(path_within_project=tmp_path)).run()) == {"published/orders"}
    assert mart.seen() == (100, 1000)


@pytest.mark.parametrize(
    ("selection", "options", "said"),
    [
        (["daily", "whole"], {}, "have different partitions"),
        (["report"], {}, "cannot tell which table report writes"),
        (dg.AssetSelection.groups("none"), {}, "nothing would be published"),
        (["whole"], {"key_prefix": ""}, "Give a name"),
    ],
)
def test_a_mistake_in_the_definition_says_the_remedy(selection, options, said):
    daily = dg.AssetSpec("daily", metadata={"dagster/table_name": "shop.daily"}, partitions_def=DAYS)
    whole = dg.AssetSpec("whole", metadata={"dagster/table_name": "shop.whole"})
    with pytest.raises(dw_core.DwError, match=said):
        build_dw_published_assets(dg.Definitions([daily, whole, reader("report")]), selection, **options)
