"""The expected names are those of Airflow's providers, and for DuckDB of openlineage-dbt."""

import pytest

from dw_core import extension
from dw_core.extension.datasets import _full_name
from dw_core.warehouse.url import parse_url


@pytest.mark.parametrize(
    ("url", "namespace"),
    [
        ("postgresql://checker:hunter2@DB.example.com/shop", "postgres://db.example.com:5432"),
        ("postgres://db:6432/shop?password=hunter2", "postgres://db:6432"),
        ("postgresql://[::1]:5433/shop", "postgres://::1:5433"),
        ("postgresql:///shop?host=db&port=6432", "postgres://db:6432"),
        ("postgresql:///shop?service=shop", None),
        ("snowflake://checker:hunter2@Org-Account/shop", "snowflake://org-account"),
        ("snowflake://org-my_account.snowflakecomputing.com/shop", "snowflake://org-my_account"),
        ("snowflake://xy12345/shop", "snowflake://xy12345.us-west-1.aws"),
        ("snowflake://xy12345/shop?region=us-east-1", "snowflake://xy12345.us-east-1.aws"),
        ("snowflake://xy12345.east-us-2.azure/shop", "snowflake://xy12345.east-us-2.azure"),
        ("bigquery://shop/sales?credentials_base64=hunter2", "bigquery"),
        ("databricks://token:hunter2@dbc-1.example.com:443/shop", "databricks://dbc-1.example.com"),
        ("duckdb:///my%20shop.duckdb", "duckdb://my shop.duckdb"),
        ("duckdb:////data/shop.duckdb", "duckdb:///data/shop.duckdb"),
    ],
)
def test_the_namespace_of_each_engine(url, namespace, monkeypatch):
    for variable in ("PGHOST", "PGPORT"):
        monkeypatch.delenv(variable, raising=False)
    parsed = parse_url(url)
    assert parsed.engine.openlineage_namespace(parsed) == namespace


@pytest.mark.parametrize(
    ("url", "written", "seen", "name"),
    [
        ("postgresql://db/Shop", "Sales.Orders", None, "Shop.sales.orders"),
        ("postgresql://db/shop", "sales.orders", '"shop"."sales"."Orders"', "shop.sales.Orders"),
        ("postgresql://db", "sales.orders", '"checker"."sales"."orders"', "checker.sales.orders"),
        ("postgresql://db", "sales.orders", None, None),
        ("snowflake://org-account/shop", "sales.orders", None, "SHOP.SALES.ORDERS"),
        ("snowflake://org-account/shop", 'raw.sales."orders"', None, "RAW.SALES.orders"),
        ("snowflake://org-account/shop", "sales.orders", '"SHOP"."NEXT"."ORDERS"', "SHOP.SALES.ORDERS"),
        ("bigquery://my-shop", "Sales.Orders", None, "my-shop.Sales.Orders"),
        ("databricks://host/Shop", "Sales.Orders", '"shop"."sales"."orders"', "shop.sales.orders"),
    ],
)
def test_a_name_is_spelt_as_the_catalogue_spells_it(url, written, seen, name):
    assert _full_name(parse_url(url), written, seen) == name


def test_each_table_is_named_in_its_own_warehouse(shop):
    (shop.folder / "next.duckdb").write_bytes((shop.folder / "shop.duckdb").read_bytes())
    shop.configure(warehouses={"next": "duckdb:///next.duckdb"})
    checked = [shop.check(name).table for name in ("MAIN.ORDERS", "next:orders")]
    assert extension.openlineage_names(shop.project, [*checked, "sales_report", "main.unknown"]) == {
        "main.orders": ("duckdb://shop.duckdb", "shop.main.orders"),
        "next:main.orders": ("duckdb://next.duckdb", "next.main.orders"),
    }
