"""A check that could not start makes readers wait, however its tables were named."""

import os
import shutil
from pathlib import Path

import pytest

import dw_core
from tests.support.dbt_project import run_dbt, write_project
from tests.support.shop import run_dw


def while_down(shop, *arguments):
    file = shop.folder / "shop.duckdb"
    away = file.rename(shop.folder / "away")
    try:
        return shop.dw("check", *arguments).status
    finally:
        away.rename(file)


@pytest.mark.parametrize("names", [["main.*"], ["main.ord*", "main.sto*"], ["main.orders", "main.st*"]])
def test_a_pattern_with_the_warehouse_down_makes_the_known_tables_wait(shop, names):
    assert shop.dw("check", *names).status == 0
    assert while_down(shop, *names) == 2
    assert (shop.gate(), shop.gate("store_map")) == ("unknown", "unknown")
    assert shop.dw("check", *names).status == 0
    assert (shop.gate(), shop.gate("store_map")) == ("clear", "clear")


def test_what_is_excluded_or_only_observed_does_not_wait(shop):
    shop.dw("check", "main.*")
    assert while_down(shop, "main.*", "--exclude", "stores") == 2
    assert (shop.gate(), shop.gate("store_map")) == ("unknown", "clear")
    shop.configure(domain={"autonomy": "L1"})
    assert while_down(shop, "main.*") == 2
    assert (shop.gate(), shop.gate("store_map")) == ("clear", "clear")


def test_the_wait_is_for_the_window_that_was_not_checked(shop):
    shop.build(
        "alter table orders add day date default date '2026-03-01'",
        "update orders set day = day - (order_id % 2)::int",
    )
    shop.configure(table={"window": {"column": "day"}})
    first, second = (
        ("--from", "2026-02-28", "--to", "2026-03-01"),
        ("--from", "2026-03-01", "--to", "2026-03-02"),
    )
    shop.dw("check", "main.ord*", *first)
    while_down(shop, "main.ord*", *first)
    assert (shop.dw("check", "main.ord*", *second).status, shop.gate()) == (0, "unknown")
    assert (shop.dw("check", "main.ord*", *first).status, shop.gate()) == (0, "clear")


def test_a_tables_first_check_counts_too_and_a_misspelt_one_can_be_waived(shop):
    shop.sql("create table refunds as select 1 as id")
    assert while_down(shop, "main.refunds", "main.refnuds") == 2
    assert shop.gate("main.refunds") == "unknown"
    assert (shop.dw("check", "main.refunds").status, shop.gate("main.refunds")) == (0, "clear")
    assert shop.dw("waive", "main.refnuds", "--as", "sales_lead", "--reason", "A typo.").status == 0
    assert dw_core.list_holds(shop.project) == ()


def test_a_mistake_in_the_declared_checks_makes_readers_wait_until_one_runs(shop):
    shop.check()
    with pytest.raises(dw_core.DwError, match="keey"):
        shop.check(declared={"keey": "order_id"})
    assert shop.gate() == "unknown"
    shop.check(declared={"key": "order_id", "filter": "amount > 0"})
    assert shop.gate() == "clear"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    files = {
        "models/orders.sql": "{{ config(tags=['daily']) }} select 1 as id",
        "models/totals.sql": "select count(*) as orders from {{ ref('orders') }}",
        "models/stores.sql": "select 1 as id",
        "dw.yml": "{warehouse: 'duckdb:///shop.duckdb', dbt: {manifest: target/manifest.json}}",
    }
    write_project(folder, files)
    run_dbt(folder, first="build")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("has_cache", [True, False])
@pytest.mark.parametrize("name", ["orders", "model.shop.orders", "main.ord*", "tag:daily"])
def test_a_check_during_a_half_written_manifest_makes_readers_wait(built, tmp_path, name, has_cache):
    folder = Path(shutil.copytree(built, tmp_path / "shop"))
    manifest = folder / "target/manifest.json"
    whole = manifest.read_bytes()
    assert run_dw(folder, "check", name).status == 0
    if not has_cache:
        shutil.rmtree(folder / ".dw/cache")

    manifest.write_bytes(whole[: len(whole) // 2])
    os.utime(manifest, (0, 0))  # So that nothing waits for its writer.
    assert run_dw(folder, "check", name).status == 2
    manifest.write_bytes(whole)

    assert [run_dw(folder, "gate", table).status for table in ("orders", "totals", "stores")] == [2, 2, 0]
    assert run_dw(folder, "check", name).status == 0
    assert run_dw(folder, "gate", "totals").status == 0
