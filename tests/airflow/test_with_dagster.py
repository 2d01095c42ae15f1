"""Airflow's operators and Dagster's assets, which share nothing but a Postgres store and the warehouse."""

import pytest

import dw_core
from dw_airflow import DwCheckOperator, DwGateSensor
from dw_airflow.compat import AirflowFailException
from tests.support.airflow_tasks import context, dag, deferral, fires
from tests.support.shop import DUPLICATES, LEAD

pytestmark = pytest.mark.slow
dagster_site = pytest.importorskip("tests.support.dagster_site")


@pytest.fixture
def site(shop, postgres):
    shop.configure(store=postgres.database())
    return dagster_site.ShopSite(shop)


def test_a_hold_opened_in_airflow_stops_a_dagster_asset(site, shop):
    shop.build(DUPLICATES)
    check = DwCheckOperator(task_id="check", table="main.orders", config=shop.folder / "dw.yml", dag=dag())
    with pytest.raises(AirflowFailException, match="INC-1"):
        check.execute(context())

    # Airflow has never heard of these assets.
    assert "report is held by INC-1" in dagster_site.failure(site.run("report"))
    assert site.run("map").success
    dw_core.decide(shop.project, "INC-1", "accept", LEAD)
    assert [dagster_site.built(run) for run in site.tick("dw_catch_up")] == [{"report"}]


def test_a_hold_opened_in_dagster_stops_an_airflow_task(site, shop):
    site.break_orders()

    gate = DwGateSensor(task_id="gate", name="sales_report", config=shop.folder / "dw.yml", dag=dag())
    waiting = deferral(lambda: gate.execute(context()))
    assert not fires(waiting.trigger)
    site.settle("release", reason="Known.")
    assert fires(waiting.trigger)
