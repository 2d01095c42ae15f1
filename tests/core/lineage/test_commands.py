import json

import pytest
import yaml

import dw_core
from tests.support.dbt_pipeline import Pipeline
from tests.support.shop import run_dw


def configured(folder, **config):
    (folder / "dw.yml").write_text(yaml.safe_dump(config))
    return lambda *arguments: run_dw(folder, *arguments)


def ids(result, direction="downstream"):
    assert result.status == 0, result.err
    return [entry["id"] for entry in json.loads(result.out)[direction]]


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    with Pipeline(tmp_path_factory.mktemp("sales")) as p:
        p.source("orders", "select 1 as id, 2 as shop_id, 3 as cents, true as is_real")
        p.seed("shops", "select 2 as id, 'north' as region")
        p.model("clean", "select id, shop_id, cents / 100 as amount from @orders where is_real", "ephemeral")
        p.model("sales", "select c.*, region from @clean c left join @shops s on shop_id = s.id", unique="id")
        p.model("totals", "with t as (select sum(amount) as total from @sales) select * from t", "view")
        p.config["consumers"] = {
            "churn": {"kind": "ml_model", "reads": "sales", "features": ["sales.region"], "owner": "ml"},
            "board": {"reads": "totals", "note": "Read on Mondays.", "url": "https://bi.example.com/1"},
        }
        p.build()
        yield p.project.root


def test_impact_lists_dbt_ids_and_consumers_without_tests(sales):
    expected = {"model.shop.clean", "model.shop.sales", "model.shop.totals", "churn", "board"}
    assert set(ids(run_dw(sales, "impact", "orders", "--json"))) == expected


def test_impact_draws_a_tree_and_names_consumers_and_owners(sales):
    assert run_dw(sales, "impact", "sales").out.splitlines() == [
        "main.sales (model)",
        "├─ main.totals (model)",
        "│  └─ board (consumer)",
        "└─ churn (ml_model; ml)",
        "",
        "Tables reached: 1",
        "Consumers reached: 2",
        "  churn (ml_model; ml)",
        "    Uses sales.region.",
        "  board (consumer)",
        "    Read on Mondays.",
        "    https://bi.example.com/1",
        "Owners: ml",
    ]


@pytest.mark.parametrize("from_manifest_alone", [False, True])
def test_a_column_is_followed_through_stars_ctes_and_ephemerals(sales, tmp_path, from_manifest_alone):
    where = (tmp_path, "--manifest", sales / "manifest.json") if from_manifest_alone else (sales,)
    assert run_dw(where[0], "lineage", "totals.total", *where[1:]).out.splitlines() == [
        "main.totals.total",
        "└─ main.sales.amount",
        "   └─ raw.orders.cents",
    ]


@pytest.mark.parametrize(
    ("column", "reached"),
    [
        ("cents", {"model.shop.sales", "model.shop.totals", "board"}),
        ("shop_id", {"model.shop.sales", "churn"}),
        ("is_real", {"model.shop.sales", "model.shop.totals", "board", "churn"}),
    ],
)
def test_a_column_reaches_only_what_uses_it_as_a_value_a_key_or_a_filter(sales, column, reached):
    assert set(ids(run_dw(sales, "impact", "orders", "--column", column, "--json"))) == reached


def test_a_misspelt_column_is_refused_with_the_near_match(sales):
    result = run_dw(sales, "lineage", "sales.amuont")
    assert result.status == 2
    assert 'Did you mean "amount"' in result.err


def test_assets_outside_dbt_have_aliases_and_owners_and_need_not_be_tables(tmp_path):
    lineage = {
        "raw/invoices": {"table": "raw.invoices", "reads": "billing/sync", "aliases": "bills"},
        "billing/sync": {"kind": "sync", "owner": "platform"},
        "report": {"table": False, "reads": "raw/invoices"},
    }
    consumers = {"report": {"kind": "dashboard", "reads": []}}
    configured(tmp_path, warehouse="duckdb:///absent.duckdb", consumers=consumers, tables={"bills": {}})
    with dw_core.Project.load(tmp_path, overrides={"lineage": lineage}) as project:
        found = dw_core.trace(project, "bills")
        assert found.node == dw_core.trace(project, "raw/invoices").node
        assert [(n.id, n.relation, n.owners) for n in found.upstream] == [
            ("billing/sync", None, ("platform",))
        ]
        assert [(n.kind, n.consumer) for n in found.downstream] == [("dashboard", True)]
        assert (
            dw_core.gate(project, "report").status == dw_core.gate(project, "billing/sync").status == "clear"
        )


def test_a_cycle_in_the_config_is_drawn_once(tmp_path):
    dw = configured(tmp_path, lineage={"s.a": {"reads": "s.b"}, "s.b": {"reads": ["s.a", "s.b"]}})
    assert dw("lineage", "s.a").out.splitlines() == [
        "s.a (table)",
        "└─ s.b (table)",
        "   └─ s.a (shown elsewhere)",
    ]
    assert dw("gate", "s.a").status == 0


@pytest.mark.slow
def test_a_chain_two_thousand_deep_is_followed_and_drawn_on_short_lines(tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.source("m0", "select 1 as x")
    for depth in range(1, 2001):
        pipeline.model(f"m{depth}", f"select x from @m{depth - 1}")
    pipeline.write_manifest()
    dw = configured(tmp_path, dbt={"manifest": "manifest.json"})
    assert len(ids(dw("impact", "m0", "--json"))) == 2000
    assert len(ids(dw("lineage", "m2000.x", "--json"), "upstream")) == 2000
    drawn = dw("lineage", "m2000").out
    assert "raw.m0" in drawn
    assert max(map(len, drawn.splitlines())) < 100
