"""Which assets are taken to name a table."""

import pytest

from dw_airflow.writing_runs import names_table, usual_assets


@pytest.mark.parametrize(
    ("asset", "names_it"),
    [
        ("raw.orders", True),
        ("postgres://db:5432/analytics/raw/orders", True),
        ("postgres://db:5432/analytics.raw.orders", True),
        ("snowflake://acme/ANALYTICS/RAW/ORDERS", True),
        ("bigquery://analytics/raw/orders", True),
        ("orders", False),
        ("postgres://db:5432/staging/raw/orders", False),
        ("s3://analytics/raw/orders", False),
        ("raw.orders_archive", False),
    ],
)
def test_an_asset_names_a_table_by_its_last_parts(asset, names_it):
    assert names_table(asset, ["analytics", "raw", "orders"]) is names_it


@pytest.mark.parametrize(
    ("warehouse", "uri"),
    [
        ("postgresql://checker:secret@db/analytics", "postgres://db:5432/analytics/raw/orders"),
        ("snowflake://checker@acme/analytics/public?role=r", "snowflake://acme/analytics/raw/orders"),
        ("bigquery://analytics/marts", "bigquery://analytics/raw/orders"),
    ],
)
def test_the_usual_uri_follows_from_the_warehouse(warehouse, uri):
    assert usual_assets(["raw", "orders"], warehouse) == [{"name": "raw.orders"}, {"uri": uri}]
