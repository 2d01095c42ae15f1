import dagster as dg
import duckdb
import pytest

from dw_dagster import DwResource
from tests.support.dagster_site import ShopSite, built, failure, reader


@pytest.mark.slow
def test_an_asset_in_another_warehouse_is_checked_there_and_held_from_here(shop):
    shop.configure(warehouses={"next": "duckdb:///next.duckdb"})
    shop.config["tables"]["next:main.orders"] = {"domain": "sales", "key": "id"}
    ids = [1, 1]

    @dg.asset(deps=["orders"], metadata={"dagster/table_name": "next:main.orders"})
    def copy(context: dg.AssetExecutionContext, dw: DwResource) -> None:
        dw.gate(context)
        with duckdb.connect(shop.folder / "next.duckdb") as warehouse:
            warehouse.execute(f"create or replace table orders as select unnest({ids}) as id")

    site = ShopSite(shop, copy, reader("board", "copy"), checks=("orders", "copy"))
    assert built(site.run()) == {"orders", "stores", "summary", "report", "map", "copy"}

    ids[:] = [1, 2]
    site.settle()
    site.finish_steps()
    (request,) = site.requests()
    assert dg.AssetKey("orders") not in request.asset_selection
    assert "copy" in built(site.launch(request))
    site.tick()
    assert site.incident().state == "resolved"

    site.break_orders()
    assert "held by INC-2: main.orders" in failure(site.run("board"))
    assert shop.gate("next:main.orders") == "held"
