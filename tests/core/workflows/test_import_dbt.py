"""On small artifacts in dbt's format. One test has dbt itself write them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import dw_core
from dw_core.workflows.checking.import_dbt import import_dbt_results

ORDERS, STORES = "model.shop.orders", "source.shop.erp.stores"


def relation(kind, name, **more):
    place = {"database": "shop", "schema": "main", "relation_name": f'"shop"."main"."{name}"'}
    return {"resource_type": kind, "name": name, "config": {}, **place, **more}


def dbt_test(name, *parents, **more):
    return {"resource_type": "test", "name": name, "config": {}, "depends_on": {"nodes": parents}, **more}


MANIFEST = {
    "nodes": {
        ORDERS: relation("model", "orders", depends_on={"nodes": [STORES]}),
        "test.shop.key": dbt_test(
            "key", ORDERS, attached_node=ORDERS, column_name="order_id", test_metadata={"name": "unique"}
        ),
        "test.shop.totals": dbt_test("totals", ORDERS, STORES),
        "test.shop.link": dbt_test(
            "link",
            ORDERS,
            STORES,
            test_metadata={
                "name": "relationships",
                "kwargs": {"model": "{{ get_where_subquery(source('erp', 'stores')) }}"},
            },
        ),
    },
    "sources": {STORES: relation("source", "stores", source_name="erp")},
}


@pytest.fixture
def shop(shop):
    (shop.folder / "manifest.json").write_text(json.dumps(MANIFEST))
    shop.configure(dbt={"manifest": "manifest.json"})
    return shop


def results(**statuses):
    return {
        "results": [
            {
                "unique_id": f"test.shop.{name}",
                "status": status,
                "failures": 0 if status == "pass" else 3,
                "message": "Could not convert 'someone@example.com'",
            }
            for name, status in statuses.items()
        ]
    }


def take(shop, warnings=None, **statuses):
    shop.wait(minutes=1)
    return import_dbt_results(shop.project, results(**statuses), warnings=warnings)


def verified(shop, incident):
    shop.decide(incident)
    return dw_core.verify(shop.project, incident).state == "resolved"


def test_a_failing_test_holds_readers_and_only_its_own_pass_is_proof(shop):
    (report,) = take(shop, key="fail", totals="pass")
    assert (report.results[0].test, report.results[0].column, report.results[0].value) == (
        "unique",
        "order_id",
        3,
    )
    assert shop.gate() == "held"

    take(shop, key="skipped", totals="pass")
    assert not verified(shop, report.incident)
    take(shop, key="pass")
    take(shop, totals="pass")
    assert verified(shop, report.incident)


@pytest.mark.slow
def test_a_warning_blocks_only_when_asked_to(shop):
    assert take(shop, key="warn")[0].outcome == "warn"
    assert shop.gate() == "clear"
    assert take(shop, "fail", key="warn")[0].incident == "INC-1"
    shop.configure(table={"dbt_warnings": "fail"})
    assert take(shop, key="warn")[0].outcome == "fail"


@pytest.mark.slow
def test_each_test_lands_on_its_table_and_one_lineage_makes_one_incident(shop):
    reports = take(shop, link="fail", totals="fail")
    found = [(report.table, report.results[0].name, report.incident) for report in reports]
    assert found == [("main.stores", "link", "INC-1"), ("main.orders", "totals", "INC-1")]


@pytest.mark.slow
def test_a_test_that_could_not_run_is_an_error_and_its_message_is_not_kept(shop):
    (report,) = take(shop, key="error")
    assert (report.outcome, shop.gate()) == ("error", "unknown")
    assert "someone@" not in json.dumps(report.to_json())
    assert b"someone@" not in b"".join(file.read_bytes() for file in shop.folder.glob(".dw/store.db*"))
    take(shop, totals="pass")
    assert shop.gate() == "unknown"
    take(shop, key="pass")
    assert shop.gate() == "clear"


@pytest.mark.slow
def test_old_results_and_compiled_tests_prove_nothing(shop):
    (report,) = take(shop, key="fail")
    import_dbt_results(
        shop.project, {**results(key="pass"), "metadata": {"generated_at": "2020-01-01T00:00:00Z"}}
    )
    assert import_dbt_results(shop.project, {**results(key="success"), "args": {"which": "compile"}}) == []
    assert not verified(shop, report.incident)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"results": [', "not a whole run_results.json"),
        ('{"results": [3]}', "not as dbt writes them"),
        ('{"results": []}', "ran no test"),
        (json.dumps(results(unheard_of="pass")), "manifest has no test.shop.unheard_of"),
    ],
)
def test_a_broken_or_empty_file_is_never_green(shop, text, message):
    (shop.folder / "run_results.json").write_text(text)
    done = shop.dw("import-dbt", "run_results.json")
    assert done.status == 2
    assert message in done.err


@pytest.mark.parametrize(
    ("key", "last_line"), [("pass", "2 tables passed."), ("fail", "1 other table passed.")]
)
def test_the_tables_that_passed_are_counted_apart_from_those_shown(shop, key, last_line):
    (shop.folder / "run_results.json").write_text(json.dumps(results(key=key, link="pass")))
    assert shop.dw("import-dbt", "run_results.json").out.splitlines()[-1] == last_line


@pytest.mark.slow
def test_what_dbt_really_writes(shop):
    shop.sql("create table loads as select timestamp '2020-01-01' as loaded_at, 1 as id from range(2)")
    files = {
        "dbt_project.yml": "{name: shop, profile: shop}",
        "profiles.yml": "shop: {target: t, outputs: {t: {type: duckdb, path: shop.duckdb}}}",
        "models/sources.yml": """
            sources:
              - name: erp
                schema: main
                tables:
                  - name: loads
                    config: {loaded_at_field: loaded_at, freshness: {error_after: {count: 2, period: hour}}}
                    columns: [{name: id, data_tests: [not_null, {unique: {config: {severity: warn}}}]}]
        """,
    }
    (shop.folder / "models").mkdir()
    for name, text in files.items():
        (shop.folder / name).write_text(text)
    both = (
        "from dbt.cli.main import dbtRunner as r; r().invoke(['source', 'freshness']); r().invoke(['test'])"
    )
    subprocess.run([Path(sys.executable), "-c", both], cwd=shop.folder, check=True)
    shop.configure(dbt={"manifest": "target/manifest.json"})

    done = shop.dw("import-dbt", "target/run_results.json", "target/sources.json", "--fail-on-warn", "--json")
    tests, freshness = json.loads(done.out)["tables"]
    assert done.status == 1
    assert {r["test"]: r["outcome"] for r in tests["results"]} == {"not_null": "pass", "unique": "fail"}
    assert (freshness["table"], freshness["results"][0]["high"]) == ("main.loads", 7200)
    assert (freshness["outcome"], freshness["incident"]) == ("fail", tests["incident"])


def test_the_project_s_manifest_may_be_named_from_the_home_folder(shop, monkeypatch):
    monkeypatch.setenv("HOME", str(shop.folder))
    shop.configure(dbt={"manifest": "~/manifest.json"})
    assert [report.outcome for report in take(shop, key="fail")] == ["fail"]
