"""A role that may read some columns of some tables, on a real Postgres."""

import json
import uuid

import pytest

import dw_core
from tests.support.shop import run_dw

pytestmark = pytest.mark.slow

MODELS = {
    "staged": "select * from shop.loaded",
    "orders": "with o as (select * from shop.staged) select * from o",
}


@pytest.fixture
def site(on_postgres):
    site = on_postgres
    site.role = f"checker_{uuid.uuid4().hex[:8]}"
    site.narrow = site.url.replace("postgres@", f"{site.role}@")
    site.native(
        "create table shop.loaded as select least(n, 9) as id, 5 as amount, 'x' as card,"
        " current_date as born_on from generate_series(1, 10) n",
        *(f"create table shop.{name} as {sql}" for name, sql in MODELS.items()),
        "create schema if not exists vault; create table if not exists vault.keys as select 1 as id",
        f"create role {site.role} login; grant usage on schema shop to {site.role}",
        f"grant select (id, amount) on shop.orders to {site.role}",
    )
    return site


def errors(report):
    return {r.column or r.name or r.check: r.detail for r in report.results if r.outcome == "error"}


def doctor(site, tables):
    site.dbt_project(["loaded"], MODELS, {}).close()
    settings = {"warehouse": site.narrow, "dbt": {"manifest": "manifest.json"}, "tables": tables}
    (site.folder / "dw.yml").write_text(json.dumps(settings))
    done = run_dw(site.folder, "doctor")
    return done.status, " ".join(done.out.split())


def test_ignored_columns_are_never_read_even_through_this(site):
    metrics = {
        "total": {"sql": "select sum(amount) from this"},
        "kinds": {"sql": "select count(*) from (select distinct * from this) as kinds"},
    }
    report = site.check(
        "shop.orders", {"ignore": ["card", "born_*"], "metrics": metrics}, warehouse=site.narrow
    )
    assert errors(report) == {}
    assert {r.name: r.value for r in report.results if r.check == "metric"} == {"total": 50, "kinds": 9}


def test_an_ignored_column_that_a_metric_names_is_still_in_this(site):
    settings = {"ignore": ["card"], "metrics": {"cards": {"sql": "select count(t.Card) from this as t"}}}
    assert [r.value for r in site.check("shop.orders", settings).results if r.check == "metric"] == [10]


def test_a_column_that_may_not_be_read_is_named_and_spoils_no_other_check(site):
    metrics = {"total": {"sql": "select sum(amount) from this"}}
    report = site.check("shop.orders", {"metrics": metrics}, warehouse=site.narrow)
    assert report.outcome == "error"
    assert errors(report) == {
        name: f"The warehouse role may not read {name}. Grant SELECT on it, or list it under `ignore`."
        for name in ("card", "born_on")
    }


@pytest.mark.parametrize(
    ("table", "remedy"),
    [
        ("shop.loaded", "Grant it SELECT on the table."),
        ("vault.keys", "USAGE on the schema vault and SELECT"),
    ],
)
def test_a_table_that_may_not_be_read_says_what_to_grant(site, table, remedy):
    report = site.check(table, warehouse=site.narrow)
    assert report.outcome == "error"
    assert remedy in errors(report)["row_count"]


def diagnosis_of(site):
    tables = {"orders": {"key": "id", "ignore": ["card", "born_on"]}}
    with site.dbt_project(["loaded"], MODELS, tables, site.narrow) as project:
        return dw_core.get_incident(project, dw_core.check(project, "orders").incident).diagnosis


def test_diagnosis_says_which_table_it_could_not_read(site):
    diagnosis = diagnosis_of(site)
    assert not diagnosis.findings
    assert "The warehouse role may not read shop.staged. Grant it SELECT on the table." in diagnosis.ruled_out


def test_diagnosis_needs_only_the_columns_that_it_follows(site):
    site.native(f"grant select (id) on shop.loaded, shop.staged to {site.role}")
    diagnosis = diagnosis_of(site)
    found = [(finding.kind, finding.table) for finding in diagnosis.findings]
    assert found == [("source_duplicates", "shop.loaded")], diagnosis.ruled_out
    assert "identical" not in " ".join(diagnosis.findings[0].evidence)


def test_doctor_names_the_columns_that_a_check_could_not_read(site):
    status, output = doctor(site, {"orders": {}})
    assert status != 0
    assert "may not read born_on, card" in output


def test_doctor_passes_once_they_are_ignored_and_notes_where_diagnosis_will_stop(site):
    status, output = doctor(site, {"orders": {"ignore": ["card", "born_on"]}})
    assert status == 0
    assert "will stop at shop.staged, shop.loaded" in output
