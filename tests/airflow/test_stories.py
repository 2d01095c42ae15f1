"""The examples' data and dbt projects, without Airflow. test_demo.py runs their DAGs."""

import re

import duckdb
import pytest
import yaml

import dw_core as dw
from dw_airflow.demo.example import Example, midnight, stories


def rows(example, query):
    with duckdb.connect(example.database, read_only=True) as warehouse:
        return warehouse.execute(query).fetchall()


def raw_tables(example):
    names = rows(example, "select table_name from duckdb_tables() where schema_name = 'raw'")
    return {name: rows(example, f"from raw.{name} order by all") for (name,) in names}


def failed(report):
    return {result.label: result.value for result in report.results if result.outcome == "fail"}


@pytest.mark.parametrize("name", stories())
def test_a_day_gives_the_same_rows_whatever_was_loaded_before(tmp_path, name):
    example = Example.copy(name, tmp_path)
    example.load(example.fault_day)
    healthy = raw_tables(example)

    example.load(example.fault_day, fault=True)
    assert raw_tables(example) != healthy
    example.load(example.fault_day)
    assert raw_tables(example) == healthy


@pytest.mark.slow
def test_tickets_lose_their_region_while_the_total_holds(tmp_path):
    example = Example.copy("support_tickets", tmp_path)
    with dw.Project.load(example.config) as project:
        assert example.measure_history(project)[-1].outcome == "pass"
        example.load(example.fault_day, fault=True)
        example.refresh_tables()
        report = dw.check(project, "fct_open_tickets", at=midnight(example.fault_day))
        incident = dw.get_incident(project, report.incident)

    assert failed(report) == {
        "null_rate region": pytest.approx(2410 / 7940),
        "metric open_tickets [EMEA]": 380,
    }
    assert [(r.value, r.outcome) for r in report.results if r.check == "row_count"] == [(7940, "pass")]
    assert {reached.id for reached in incident.impact} >= {
        "main.sla_by_region",
        "main.backlog_by_region",
        "emea_support_ops",
        "support_ops_assistant",
    }
    (cause,) = incident.diagnosis.findings
    assert (cause.kind, cause.table, cause.rows) == ("missing_keys", "main.stg_tickets", 2410)
    assert (cause.join.root, sorted(cause.join.missing_keys)) == ("main.group_regions", [("204",), ("205",)])
    assert "No model, macro or seed has changed" in " ".join(incident.diagnosis.changes)


@pytest.mark.slow
def test_the_retired_terms_are_caught_with_nothing_configured(tmp_path):
    example = Example.copy("drug_safety", tmp_path)
    config = yaml.safe_load(example.config.read_text())
    del config["tables"], config["domains"]
    example.config.write_text(yaml.safe_dump(config))
    with dw.Project.load(example.config) as project:
        assert example.measure_history(project)[-1].outcome == "pass"
        example.load(example.fault_day, fault=True)
        example.refresh_tables()
        report = dw.check(project, "fct_coded_events", at=midnight(example.fault_day))
        diagnosis = dw.get_incident(project, report.incident).diagnosis

        assert [dw.gate(project, name).status for name in ("signal_model", "weekly_safety_review")] == [
            "held"
        ] * 2
    assert failed(report) == pytest.approx(
        {"null_rate pt_code": 0.063, "null_rate pt_name": 0.063}, abs=0.0005
    )
    (cause,) = diagnosis.findings
    assert (cause.kind, cause.rows, cause.join.filters) == ("filtered_keys", 720, ("terms.is_current",))
    assert "No model, macro or seed has changed" in " ".join(diagnosis.changes)
    assert "raw.dictionary_terms was loaded" in " ".join(diagnosis.changes)


@pytest.mark.slow
def test_amounts_in_cents_pass_dbts_tests_and_are_held_until_the_model_is_mended(tmp_path):
    example = Example.copy("payments", tmp_path)
    with dw.Project.load(example.config) as project:
        assert {report.outcome for report in example.measure_history(project)} <= {"pass", "learning"}
        example.load(example.fault_day, fault=True)
        assert "ERROR=0" in example.dbt("build")
        report = dw.check(project, "fct_payments", at=midnight(example.fault_day))

        (wrong,) = (result for result in report.results if result.outcome == "fail")
        assert re.fullmatch(
            r"amount is about 100 times its usual level in the 1,\d{3} rows of 17 Mar", dw.describe(wrong)
        )
        assert dw.gate(project, "ledger_export").status == "held"

        dw.decide(project, report.incident, "approve", dw.Person("finance_lead"))
        example.fix()
        example.dbt("run")
        assert dw.verify(project, report.incident).state == "resolved"
        assert dw.gate(project, "ledger_export").status == "clear"
