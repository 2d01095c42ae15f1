"""Databases of one account, whose queries read each other's tables."""

from contextlib import closing

import pytest

import dw_core
from dw_core.store.neighbours import _our_ids
from tests.support.warehouses import SnowflakeSite


@pytest.mark.slow
def test_a_hold_reaches_the_readers_in_another_database_of_the_account(tmp_path, fakesnow_port):
    with (
        closing(SnowflakeSite(tmp_path, fakesnow_port)) as raw,
        closing(SnowflakeSite(tmp_path, fakesnow_port)) as marts,
    ):
        for site, rows in (raw, "select 1 as id union all select 1"), (marts, "select 1 as id"):
            with site.connect() as connection:
                connection.cursor().execute(f"create table shop.orders as {rows}")
        store = f"sqlite:///{tmp_path}/store.db"
        with dw_core.Project.load(store=store, warehouse=raw.url) as project:
            assert dw_core.check(project, "shop.orders", declared={"key": "id"}).incident

        theirs = f"{raw.database}.shop.orders".lower()
        consumers = {
            "of_theirs": {"reads": [theirs]},
            "of_ours": {"reads": [f"{marts.database}.shop.orders"]},
        }
        with dw_core.Project.load(
            store=store, warehouse=marts.url, overrides={"consumers": consumers}
        ) as project:
            assert [hold.table for hold in dw_core.gate(project, "of_theirs").holds] == [theirs]
            assert dw_core.gate(project, "of_ours").status == "clear"
            assert dw_core.gate(project, theirs, to_build=True).status == "clear"


@pytest.mark.parametrize(
    ("node", "theirs", "ours", "ids"),
    [
        ("shop.orders", {"raw"}, {"marts"}, ["raw.shop.orders"]),
        ("marts.shop.orders", {"raw"}, {"marts"}, ["shop.orders"]),
        ("lake.shop.orders", {"raw"}, {"marts"}, ["lake.shop.orders"]),
        ("report", {"raw"}, {"marts"}, []),
        ("shop.orders", {"raw", "marts"}, {"marts"}, ["shop.orders", "raw.shop.orders"]),
        ("report", set(), {"marts"}, ["report"]),
    ],
)
def test_a_neighbours_id_is_spelt_as_ours(node, theirs, ours, ids):
    assert _our_ids(node, theirs, ours) == ids
