"""Selectors under `tables`, settings in dbt's `meta`, and what is left uncovered."""

import json
from datetime import timedelta

import pytest

import dw_core
from dw_core.dbt import manifest as reader
from dw_core.lineage.selectors import Selector
from dw_core.runtime.catalog import policy_for, resolve
from dw_core.runtime.examine import settings_of
from tests.support.dbt_artifacts import add_dbt, run_dbt
from tests.support.manifests import model, write_manifest
from tests.support.shop import DUPLICATES

STAGED = model("staging/stg_orders")
ORDERS = model("marts/orders", "stg_orders", tags=["daily"])
STORES = model("marts/stores")


def arrange(shop, tables, *models):
    """`tables` is YAML, since the order of its keys matters."""
    write_manifest(shop.folder / "manifest.json", *(models or (STAGED, ORDERS, STORES)))
    shop.config.pop("tables", None)
    shop.configure(dbt={"manifest": "manifest.json"})
    with (shop.folder / "dw.yml").open("a") as file:
        file.write("tables:\n" + "".join(f"  {line}\n" for line in tables))
    shop.project.close()
    shop.project = dw_core.Project.load(shop.folder / "dw.yml", clock=lambda: shop.now)


def settings(shop, table="orders", declared=None):
    return settings_of(shop.project, resolve(shop.project, table), declared)


def with_meta(entry, dw):
    return entry | {"config": {"meta": {"dw": dw}}, "patch_path": "shop://models/marts/_marts.yml"}


@pytest.mark.parametrize(
    "key",
    [
        "path:models/marts/ord*",
        "./models/marts/orders.sql",
        "tag:daily",
        "main.ord*",
        "shop.main.ord*",
        "marts,tag:daily",
        "stg_orders+1",
        "tag:gone file:orders",
    ],
)
def test_a_selector_gives_its_settings_to_the_tables_that_it_picks(shop, key):
    arrange(shop, [f"{key}: {{allow_empty: true}}"])
    assert settings(shop).allow_empty
    assert not settings(shop, "stores").allow_empty


@pytest.mark.parametrize("key", ["marts", "shop.marts"])
def test_a_bare_folder_is_a_selector_as_in_dbt(shop, key):
    arrange(shop, [f"{key}: {{allow_empty: true}}"])
    assert [settings(shop, table).allow_empty for table in ("stores", "stg_orders")] == [True, False]


def test_a_name_that_looks_like_a_selector_stays_a_name_and_so_wins(shop):
    shop.sql('create table "order lines" as select 1 as id')
    shop.config["lineage"] = {"sales/stores": {"table": "main.stores"}}
    arrange(shop, ["main.order lines: {key: id}", "sales/stores: {key: id}", "main.*: {key: other}"])
    assert settings(shop, "main.order lines").key == settings(shop, "stores").key == ("id",)


def test_the_own_entry_wins_then_the_later_selector_then_meta_key_by_key(shop):
    meta = {"filter": "meta", "new_rows": "meta", "key": "meta", "ignore": "meta"}
    tables = [
        "orders: {filter: own}",
        "tag:daily: {filter: first, new_rows: first, key: first}",
        "path:models/marts: {filter: second, new_rows: second}",
    ]
    arrange(shop, tables, with_meta(ORDERS, meta))
    found = settings(shop)
    assert (found.filter, found.new_rows, found.key, found.ignore) == ("own", "second", ("first",), ("meta",))
    declared = settings(shop, declared={"filter": "declared"})
    assert (declared.filter, declared.key) == ("declared", ("first",))


def test_columns_add_up_by_name_and_an_empty_key_undoes_what_was_inherited(shop):
    inherited = "{freshness: {column: at, max_age: 1h}, columns: {AMOUNT: {min: 0}, region: {unique: true}}}"
    arrange(shop, [f"marts: {inherited}", "orders: {freshness: null, columns: {amount: {max: 9}}}"])
    found = settings(shop)
    assert found.freshness is None
    assert {name: (column.min, column.max) for name, column in found.columns.items()} == {
        "region": (None, None),
        "amount": (None, "9"),
    }
    assert settings(shop, "stores").freshness.max_age == timedelta(hours=1)


def test_a_new_model_in_a_protected_folder_is_checked_and_held_with_no_edit(shop):
    arrange(shop, ["path:models/marts: {domain: sales, key: order_id}"], STORES)
    assert shop.gate("store_map") == "clear"
    write_manifest(shop.folder / "manifest.json", STORES, ORDERS)
    shop.build(DUPLICATES)
    assert shop.incident(shop.check("orders").incident).policy.domain == "sales"
    assert shop.gate() == "held"


def test_a_pattern_covers_a_table_outside_dbt_that_comes_later(shop):
    arrange(shop, ["main.late_*: {columns: {id: {min: 5}}}"])
    assert shop.gate() == "clear"
    shop.sql("create table late_fees as select 1 as id")
    assert "matches no table" not in shop.dw("doctor").out
    assert shop.check("main.late_fees").outcome == "fail"


def test_a_selector_that_matches_nothing_is_reported_and_stops_no_gate_or_check(shop):
    arrange(shop, ["path:models/mrats:", "orders tag:dialy:"], ORDERS)
    assert shop.gate() == "clear"
    assert shop.check().outcome == "learning"
    doctor = shop.dw("doctor")
    assert doctor.status == 2
    assert '"path:models/mrats" matches no table, so it protects nothing' in doctor.out
    assert "match no known table: path:models/mrats, tag:dialy\n" in shop.dw("status").out


@pytest.mark.parametrize(
    ("key", "problem"), [("tga:daily", "no selector method"), ("a++b", "not a selector")]
)
def test_a_selector_that_cannot_be_read_is_a_mistake_with_its_line(shop, key, problem):
    arrange(shop, [f"{key}:"])
    with pytest.raises(dw_core.DwError, match=rf"dw.yml line \d+: .*{problem}"):
        shop.gate()


def test_a_name_that_two_packages_have_selects_both(shop):
    other = model("orders", unique_id="model.kit.orders", package_name="kit", alias="stores")
    arrange(shop, ["+orders: {allow_empty: true}"], ORDERS, other)
    assert settings(shop, "main.orders").allow_empty
    assert settings(shop, "main.stores").allow_empty


def test_a_gate_parses_no_manifest_and_tries_no_selector(shop, monkeypatch):
    arrange(shop, ["path:models/marts: {domain: sales}", "+orders:"], with_meta(ORDERS, {"key": "a"}), STORES)
    assert shop.gate() == "clear"
    monkeypatch.setattr(reader, "load_manifest", lambda path: pytest.fail("The manifest was parsed again."))
    with dw_core.Project.load(shop.folder) as project:
        with monkeypatch.context() as patch:
            patch.setattr(Selector, "picks", lambda *_: pytest.fail("A selector was tried."))
            assert dw_core.gate(project, "sales_report").status == "clear"
        found = settings_of(project, resolve(project, "orders"))
    assert (found.domain, found.key) == ("sales", ("a",))


@pytest.mark.parametrize("kind", ["model", "seed", "snapshot"])
@pytest.mark.parametrize("place", ["meta", "config"])
def test_meta_is_read_where_either_version_of_dbt_puts_it(shop, kind, place):
    meta = {"dw": {"values": False, "columns": {"amount": {"max": 5}}}}
    arrange(shop, [], ORDERS | {"resource_type": kind, place: meta if place == "meta" else {"meta": meta}})
    assert (settings(shop).values, settings(shop).columns["amount"].max) == ("off", "5")


def test_a_source_s_table_adds_to_the_meta_of_its_source(shop):
    source = {"unique_id": "source.shop.app.orders", "resource_type": "source", "source_name": "app"}
    source["source_meta"] = {"dw": {"domain": "sales", "key": "id"}}
    arrange(shop, [], ORDERS | source | {"meta": {"dw": {"key": "order_id"}}})
    assert (settings(shop).domain, settings(shop).key) == ("sales", ("order_id",))


@pytest.mark.parametrize(
    ("dw", "problem"),
    [
        ({"freshnes": {}}, 'unknown key "freshnes". Did you mean "freshness"?'),
        ({"freshness": {"column": "at", "max_age": 24}}, 'freshness.max_age: "24" is not a duration'),
        ({"domain": "sails"}, 'no domain "sails"'),
        (True, "expected keys and values"),
    ],
)
def test_a_mistake_in_meta_names_the_model_and_its_files(shop, dw, problem):
    arrange(shop, [], with_meta(ORDERS, dw))
    with pytest.raises(dw_core.DwError) as raised:
        settings(shop)
    place = "`meta.dw` of model.shop.orders (models/marts/orders.sql, models/marts/_marts.yml)"
    assert str(raised.value).startswith(f"{place}: {problem}")


def test_a_mistake_in_meta_makes_that_table_s_readers_wait_until_it_is_mended(shop):
    arrange(shop, [], with_meta(ORDERS, {"domain": "sales", "kye": "order_id"}), STORES)
    done = shop.dw("check", "path:models/marts", "--json")
    outcomes = {table["table"]: table["outcome"] for table in json.loads(done.out)["tables"]}
    assert (done.status, outcomes) == (2, {"main.orders": "error", "main.stores": "learning"})
    assert (shop.gate(), shop.gate("store_map")) == ("unknown", "clear")
    assert policy_for(shop.project, "main.orders").domain == "sales"
    assert "problem  table main.orders: `meta.dw` of model.shop.orders" in shop.dw("doctor").out
    assert shop.dw("status").status == 0

    write_manifest(shop.folder / "manifest.json", with_meta(ORDERS, {"key": "order_id"}), STORES)
    assert shop.dw("check", "orders").status == 0
    assert shop.gate() == "clear"


def test_status_shows_what_is_not_covered(shop):
    shop.config["consumers"]["audit"] = {"reads": ["raw.visits"]}
    inner = model("staging/inner", config={"materialized": "ephemeral"})
    arrange(shop, ["path:models/marts:"], STAGED, ORDERS, STORES, inner)
    shop.check("stores")
    assert json.loads(shop.dw("status", "--json").out)["not_covered"] == {
        "unlisted": ["raw.visits", "main.stg_orders"],
        "never_checked": ["main.orders"],
        "selectors": [],
    }
    assert shop.dw("status").out.endswith(
        "Not covered\n"
        "  Neither under `tables` nor ever checked: raw.visits, main.stg_orders\n"
        "  Listed, but never checked: main.orders\n"
    )


def test_status_says_why_a_table_with_an_outcome_is_not_covered(shop):
    run_dbt(add_dbt(shop))
    dw_core.check_dbt_run(shop.project, "totals")
    said = shop.dw("status").out
    assert "Listed, but never checked: main.orders\n" in said
    assert said.endswith("dbt's tests and recorded values do not count here.\n")
