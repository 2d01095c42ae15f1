"""A diagnosis names the run that materialized the source's asset."""

import dagster as dg
import pytest

from dw_dagster import DwResource, build_dw_definitions
from tests.support.dagster_site import Site
from tests.support.loaded_source import cause, load_twice, write_project, writing_run


@pytest.fixture
def site(tmp_path):
    write_project(tmp_path)

    @dg.asset(metadata={"dagster/table_name": "shop.orders"})
    def orders(context: dg.AssetExecutionContext) -> None:
        if "loads" in context.run.tags:
            load_twice(tmp_path)

    unchecked = dg.define_asset_job("load", dg.AssetSelection.assets(orders).without_checks())
    own = dg.Definitions([orders], jobs=[dg.define_asset_job("build"), unchecked])
    dw = DwResource(config=tmp_path / "dw.yml", ui_url="https://dagster.example")
    return Site(build_dw_definitions(own, dw, checks=["orders"]))


def test_the_run_that_loaded_is_named_and_not_the_latest(site, tmp_path):
    loading = site.run(job="load", tags={"loads": "yes"})
    site.run()
    assert f"came during Dagster's run {loading.run_id} of the asset orders" in cause(tmp_path).summary
    assert writing_run(tmp_path).url == f"https://dagster.example/runs/{loading.run_id}"


def test_a_load_from_outside_any_run_names_none(site, tmp_path):
    load_twice(tmp_path, seconds_ago=5)
    site.run()
    assert writing_run(tmp_path) is None
