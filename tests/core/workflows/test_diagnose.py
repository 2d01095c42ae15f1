import pytest

import dw_core
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import Unreachable
from dw_core.warehouse.base import Warehouse
from tests.support.dbt_pipeline import Pipeline

COPIES = "insert into raw.orders select * from raw.orders where id < 50"
pytestmark = pytest.mark.slow


@pytest.fixture
def p(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        pipeline.source("orders", "select range as id from range(200)")
        pipeline.source("stores", "select range as id from range(200)")
        pipeline.model("stg", "select * from @orders", "view", unique="id")
        pipeline.model("inlined", "select * from @stg", "ephemeral")
        pipeline.model("sales", "select * from @inlined", unique="id")
        pipeline.model("refunds", "select * from @stg", unique="id")
        pipeline.model("map", "select * from @stores", unique="id")
        yield pipeline


@pytest.mark.parametrize(
    "order", [("stg", "sales"), ("sales", "stg"), ("sales", "refunds"), ("refunds", "sales", "stg")]
)
def test_failures_with_one_origin_join_one_incident_whichever_comes_first(p, order):
    p.sql(COPIES, COPIES.replace("orders", "stores"))
    p.build()
    *_, incident = seen = [p.incident(table) for table in order]
    assert {each.id for each in seen} == {"INC-1"}
    assert [(f.kind, f.table) for f in incident.diagnosis.findings] == [("source_duplicates", "raw.orders")]
    assert all(dw_core.gate(p.project, table).status == "held" for table in order)
    assert p.incident("map").id == "INC-2"


def test_a_consumer_is_listed_with_its_note_and_link(p):
    p.config["consumers"] = {
        "churn": {"reads": "sales", "note": "Scores nightly.", "url": "https://example.com"}
    }
    p.diagnosis("sales", COPIES)
    impact = {reached.id: reached for reached in dw_core.get_incident(p.project, "INC-1").impact}
    assert (impact["churn"].note, impact["churn"].url) == ("Scores nightly.", "https://example.com")


def test_a_hold_passes_through_an_ephemeral_model_which_is_never_queried(p, monkeypatch):
    described, describe = [], Warehouse.describe
    monkeypatch.setattr(
        Warehouse, "describe", lambda w, name, **k: described.append(name) or describe(w, name, **k)
    )
    assert p.diagnosis("stg", COPIES).origins == ("raw.orders",)
    assert dw_core.gate(p.project, "sales").status == "held"
    assert described
    assert not [name for name in described if "inlined" in name]


@pytest.mark.parametrize("limit", [{"max_queries": 3}, {"max_time": "0s"}])
def test_a_search_that_runs_out_of_budget_says_so_and_the_hold_stands(p, limit):
    p.config["diagnosis"] = limit
    diagnosis = p.diagnosis("sales", COPIES)
    assert (diagnosis.summary, diagnosis.origins) == ("Cause not found.", ())
    assert f"diagnosis.{next(iter(limit))}" in diagnosis.ruled_out[-1]
    assert diagnosis.queries <= 3
    assert dw_core.gate(p.project, "sales").status == "held"


@pytest.mark.parametrize("error", [Unreachable("The warehouse went away."), RuntimeError("a bug")])
def test_the_hold_is_there_before_the_search_and_outlives_its_failure(p, monkeypatch, error):
    gates = []

    def fail(*_):
        gates.append(dw_core.gate(p.project, "sales").status)
        raise error

    monkeypatch.setattr(Probe, "fetch", fail)
    diagnosis = p.diagnosis("sales", COPIES)
    assert gates == ["held"]
    assert diagnosis.summary == "Cause not found."
    assert diagnosis.ruled_out


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"language": "python"}, "written in Python"),
        ({"compiled_code": "delete from raw.orders"}, "could not be read as one query"),
        ({"compiled_code": None, "raw_code": "{{ run_query('select 1') }}"}, "Run `dbt compile`"),
    ],
)
def test_a_model_that_cannot_be_read_is_not_taken_for_the_origin(p, change, reason):
    p.sql(COPIES)
    p.build()
    p.nodes["stg"] |= change
    p.write_manifest()
    diagnosis = p.incident("sales").diagnosis
    assert diagnosis.origins == ()
    assert reason in " ".join(diagnosis.ruled_out)


def test_edits_to_models_macros_and_seeds_since_the_good_build_are_named(p):
    def use_macro(body):
        p.macros["macro.shop.outer"] = {"macro_sql": "x", "depends_on": {"macros": ["macro.shop.inner"]}}
        p.macros["macro.shop.inner"] = {"macro_sql": body}
        p.nodes["stg"]["depends_on"]["macros"] = ["macro.shop.outer"]

    p.seed("rates", "select 1 as rate")
    p.model("priced", "select * from @sales, @rates", unique="id")
    use_macro("before")
    p.good_days("priced")
    use_macro("after")
    p.seed("rates", "select 2 as rate")
    p.model("sales", "select id from @inlined")
    p.model("map", "select id from @stores")
    since = "changed since the last good build (2026-03-02 06:00 UTC)."
    assert p.diagnosis("priced", COPIES).changes == (
        f"The macro inner {since}",
        f"The model sales {since}",
        f"The seed rates {since}",
        "raw.orders went from 200 to 250 rows.",
    )


def test_an_earlier_incident_of_the_same_kind_comes_with_its_fix_and_note(p):
    p.diagnosis("sales", COPIES)
    dw_core.decide(
        p.project, "INC-1", "approve", dw_core.Person("sales_lead"), reason="The sync was replayed."
    )
    p.sql("create or replace table raw.orders as select distinct * from raw.orders")
    p.build()
    dw_core.verify(p.project, "INC-1")
    p.good_days("sales")
    (earlier,) = p.diagnosis("sales", COPIES).precedents
    assert (earlier.incident, earlier.state) == ("INC-1", "resolved")
    assert earlier.notes == ("sales_lead (approve): The sync was replayed.",)
    assert earlier.fix
    assert p.diagnosis("map", COPIES.replace("orders", "stores")).precedents == ()


def test_a_table_with_no_known_lineage_is_not_called_the_origin(shop):
    diagnosis = shop.incident(shop.break_orders()).diagnosis
    assert diagnosis.origins == ()
    assert "Nothing is known upstream of main.orders" in diagnosis.ruled_out[0]
