"""Each plan carried out as its owner would, with real dbt builds."""

import json
import subprocess

import pytest
import yaml

import dw_core
from dw_airflow.demo.example import Example, midnight
from dw_dagster.demo.example import Example as Revenue
from tests.support.consumer_tools import Tools, table
from tests.support.shop import run_dw

pytestmark = pytest.mark.slow


def open_incident(example, project, table, build):
    example.healthy_days = example.healthy_days[-16:]
    example.measure_history(project)
    example.load(example.fault_day, fault=True)
    build()
    report = dw_core.check(project, table, at=midnight(example.fault_day))
    return dw_core.get_incident(project, report.incident)


def printed(example, part):
    done = run_dw(example.folder, "plan", "INC-1", part)
    assert done.status == 0, done.err
    return done.out


def apply(example, *options):
    diff = printed(example, "--diff")
    subprocess.run(["git", "apply", *options], cwd=example.dbt_project, input=diff.encode(), check=True)


def failing_tests(example, *arguments):
    with pytest.raises(dw_core.DwError):
        example.dbt(*arguments)
    results = json.loads((example.dbt_project / "target/run_results.json").read_text())["results"]
    return sorted(result["unique_id"].split(".")[2] for result in results if result["status"] == "fail")


def rebuild(example, project, orchestrator, *, plainly=False):
    (claimed,) = dw_core.claim_rebuilds(project, orchestrator)
    refresh = ["--full-refresh"] * (bool(claimed.full_refresh) and not plainly)
    example.dbt("build", "--select", *claimed.select, *refresh)
    dw_core.finish_rebuild(project, claimed, succeeded=True)
    return dw_core.verify(project, "INC-1").state


def approve(project, name):
    dw_core.decide(project, "INC-1", "approve", dw_core.Person(name))


@pytest.fixture
def tools():
    with Tools() as serving:
        yield serving


def leave_to_import(example, file, section, sources):
    """Take a section out of one of the example's files, and have its consumers imported instead."""
    for path, change in ((file, {section: None}), (example.config, {"import_consumers": sources})):
        settings = yaml.safe_load(path.read_text()) | change
        path.write_text(yaml.safe_dump({key: value for key, value in settings.items() if value}))


def consumers_in(nodes):
    return {node.id for node in nodes if node.consumer}


def test_support_tickets_get_seed_rows_and_two_tests(tmp_path, tools):
    """The dashboard is known from Lightdash alone, before the fault."""
    example = Example.copy("support_tickets", tmp_path)
    leave_to_import(
        example, example.dbt_project / "models/marts/_marts.yml", "exposures", tools.settings("lightdash")
    )
    for mart in ("backlog_by_region", "sla_by_region"):
        tools.explore([table(mart, f'"warehouse"."main"."{mart}"', "region", "open_tickets")])
    charts = [tools.chart(mart, mart, f"{mart}_region", listed=False) for mart in tools.explores]
    tools.dashboard("EMEA support operations", *charts)
    dashboard = "lightdash/emea_support_operations"

    def import_and_build():
        assert consumers_in(dw_core.trace(project, "fct_open_tickets").downstream) == {
            "support_ops_assistant"
        }
        assert dw_core.import_consumers(project).complete
        assert dw_core.gate(project, dashboard).status == "clear"
        example.refresh_tables()

    seed = example.dbt_project / "seeds/group_regions.csv"
    original = seed.read_text()
    with dw_core.Project.load(example.config) as project:
        incident = open_incident(example, project, "fct_open_tickets", import_and_build)
        assert consumers_in(incident.impact) == {"support_ops_assistant", dashboard}
        assert dw_core.gate(project, dashboard).status == "held"
        (finding,) = incident.diagnosis.findings
        assert (finding.kind, finding.table) == ("missing_keys", "main.stg_tickets")
        assert incident.plan.select[:3] == ("group_regions", "stg_tickets", "fct_open_tickets")
        assert set(incident.plan.select[3:]) == {"backlog_by_region", "sla_by_region"}
        assert example.figure() == "380"
        approve(project, "support_lead")

        apply(example)
        assert seed.read_text() == original + "204,FILL_IN\n205,FILL_IN\n"
        assert not dw_core.claim_rebuilds(project, "airflow")
        not_null, relationships = failing_tests(example, "test")
        assert not_null == "not_null_stg_tickets_region"
        assert relationships.startswith("relationships_stg_tickets_group_id")

        seed.write_text(seed.read_text().replace("FILL_IN", "EMEA"))
        assert rebuild(example, project, "airflow") == "resolved"
        assert example.figure() == "2,790"
        assert dw_core.gate(project, dashboard).status == "clear"


def test_drug_safety_loses_the_filter_and_gains_a_test_that_allows_uncoded_events(tmp_path, tools):
    """The model is known from Domino alone, and only after the incident has opened."""
    example = Example.copy("drug_safety", tmp_path)
    leave_to_import(example, example.config, "consumers", tools.settings("domino"))
    tools.model("signal_model", dw_tables="fct_coded_events", dw_features="pt_code")
    tools.bundle("Signal detection", "signal_model")
    model = example.dbt_project / "models/marts/fct_coded_events.sql"
    original = model.read_text()
    with dw_core.Project.load(example.config) as project:
        incident = open_incident(example, project, "fct_coded_events", example.refresh_tables)
        assert [finding.kind for finding in incident.diagnosis.findings] == ["filtered_keys"]
        assert incident.plan.select == ("fct_coded_events", "weekly_safety_summary")
        assert consumers_in(incident.impact) == {"weekly_safety_review"}
        assert run_dw(example.folder, "gate", "domino/signal_model").status == 2

        assert run_dw(example.folder, "import-consumers").status == 0
        impact = dw_core.get_incident(project, "INC-1").impact
        assert consumers_in(impact) == {"weekly_safety_review", "domino/signal_model"}
        assert dw_core.gate(project, "domino/signal_model").status == "held"
        assert "policy GxP, stage Validation" in dw_core.receipt(project, "INC-1", "html")
        approve(project, "safety_lead")
        assert not dw_core.claim_rebuilds(project, "airflow")

        apply(example)
        assert model.read_text() == original.replace("    and terms.is_current\n", "")
        assert failing_tests(example, "test") == ["assert_fct_coded_events_pt_code_is_mostly_filled"]
        assert rebuild(example, project, "airflow") == "resolved"
        assert dw_core.gate(project, "domino/signal_model").status == "clear"
        apply(example, "-R")
        assert model.read_text() == original


def test_revenue_is_cleaned_fully_refreshed_and_can_be_undone(tmp_path, postgres, monkeypatch):
    example = Revenue.copy(tmp_path, postgres.database())
    monkeypatch.setenv("REVENUE_WAREHOUSE", example.warehouse)
    everything = "select md5(string_agg(i::text, '' order by i::text)) from raw.invoices as i"
    excess = "select (select sum(mrr) from analytics.mrr_by_month) - sum(amount) from raw.invoices"
    with example.project() as project:
        incident = open_incident(example, project, "fct_mrr", lambda: example.dbt("build"))
        plan, broken = incident.plan, example.value(everything)
        assert incident.diagnosis.origins == ("raw.invoices",)
        assert plan.select == ("stg_invoices", "fct_mrr", "fct_mrr_movements", "mrr_by_month")
        assert plan.full_refresh == ("fct_mrr", "fct_mrr_movements")
        assert "deduplicating staging alone would leave the wrong rows" in plan.warnings[0]
        cleanup, _, upstream = plan.steps
        assert "14,882 surplus rows" in cleanup.body
        assert (upstream.owners, "14,882" in upstream.text) == (("billing_sync_owner",), True)
        approve(project, "finance_lead")
        assert not dw_core.claim_rebuilds(project, "dagster")

        apply(example)
        with example.connect() as warehouse:
            warehouse.execute(printed(example, "--sql"))
        assert example.value("select count(*) from raw.invoices__dw_inc1") == 14_882
        assert rebuild(example, project, "dagster", plainly=True) == "open"
        assert example.value(excess) > 0
        approve(project, "finance_lead")
        assert rebuild(example, project, "dagster") == "resolved"
        assert example.value(excess) == 0

        with example.connect() as warehouse:
            warehouse.execute(printed(example, "--undo"))
        assert example.value(everything) == broken
        assert example.value("select count(*) - count(distinct invoice_id) from analytics.stg_invoices") == 0
