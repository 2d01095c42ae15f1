"""Dev and production share a checkout, a database and a store. Neither opens or closes the other's gates."""

import shutil
from datetime import timedelta

import pytest

import dw_core
from dw_core import extension
from dw_core.store.schema import named_values
from tests.support.receivers import HttpReceiver
from tests.support.targets import DATABASE, LEAD, Checkout

pytestmark = pytest.mark.slow
ENVIRONMENTS = {"default_environment": "prod", "environments": {"dev": {"dbt": {"schema": "dbt_*"}}}}


def test_another_target_s_manifest_opens_no_gate(checkout):
    checkout.break_revenue()
    checkout.dbt("dev")
    for name in ("daily_revenue", "board"):
        answer = checkout.dw("gate", name)
        assert (answer.status, "dbt parse" in answer.err) == (2, True)
    with pytest.raises(dw_core.Unreachable, match="another target"):  # On this an Airflow gate waits.
        checkout.call(extension.gate_all, [extension.GateQuestion("board")])
    assert checkout.dw("lineage", "daily_revenue", "--manifest", "target/manifest.json").status == 0
    checkout.dbt("prod")
    assert checkout.gate() == "held"


def test_another_target_s_tables_and_results_close_no_gate(checkout):
    checkout.check()
    checkout.build("dbt_dev.daily_revenue", rows=0)
    checkout.dbt("dev")
    assert checkout.dw("check", "daily_revenue").status == checkout.dw("check", "fqn:*").status == 2
    checkout.dbt("prod")
    shutil.copy(checkout.runs / "dev/run_results.json", checkout.folder / "target")
    for results in (checkout.runs / "dev/run_results.json", "target/run_results.json"):
        answer = checkout.dw("import-dbt", results)
        assert (answer.status, "Nothing was stored" in answer.err) == (2, True)
    assert checkout.call(dw_core.list_holds) == ()
    assert checkout.dw("import-dbt", checkout.runs / "prod/run_results.json").status == 0


def test_a_store_that_remembers_no_manifest_goes_by_its_checked_tables(checkout):
    checkout.break_revenue()
    with checkout.project() as project, project.store.write() as connection:
        connection.execute(named_values.delete().where(named_values.c.name.startswith("dbt ")))
    checkout.dbt("dev")
    assert checkout.dw("gate", "daily_revenue").status == 2
    assert checkout.dw("adopt", "--as", "finance_lead", "--reason", "moved").status == 0
    assert checkout.gate("dbt_dev.daily_revenue") == "held"


def test_schemas_that_really_moved_are_adopted_with_their_holds(checkout):
    checkout.configure(domains={"finance": {"approvers": ["finance_lead", "cfo"], "required_approvals": 2}})
    incident = checkout.break_revenue()
    assert "nothing to adopt" in checkout.dw("adopt", "--as", "cfo", "--reason", "moved").err
    checkout.dbt("dev")
    assert checkout.dw("adopt", "--as", "developer", "--reason", "moved").status == 2
    for name, status in (("cfo", 2), ("finance_lead", 1)):
        assert checkout.dw("adopt", "--as", name, "--reason", "moved").status == 0
        assert checkout.dw("gate", "board").status == status
    assert checkout.call(dw_core.get_incident, incident).tables == ("dbt_dev.daily_revenue",)
    checkout.dbt("prod")
    assert checkout.dw("gate", "board").status == 2


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_each_environment_has_its_own_holds_alerts_and_rebuilds(engine, request, tmp_path, dbt_runs):
    url = request.getfixturevalue("postgres").database(DATABASE) if engine == "postgres" else None
    checkout = Checkout(tmp_path, dbt_runs, url)
    if url:
        checkout.configure(store=request.getfixturevalue("postgres").database())
    with HttpReceiver() as hook:
        checkout.check("raw.payments")
        checkout.configure(**ENVIRONMENTS, alerts={"routes": {"team": {"webhook": hook.url}}})
        checkout.dbt("dev")
        checkout.build("raw.payments", "dbt_dev.daily_revenue", rows=0)
        in_dev = checkout.check("raw.payments", "dev")
        assert in_dev.incident
        checkout.call(dw_core.decide, in_dev.incident, "approve", LEAD, environment="dev")
        assert checkout.dw("--environment", "dev", "gate", "payouts").status == 1
        assert checkout.dw("--environment=dev", "stop", "--as", "developer", "--reason", "test").status == 0

        checkout.dbt("prod")
        assert checkout.gate("payouts") == checkout.gate("board", environment="prod") == "clear"
        assert checkout.call(dw_core.claim_rebuilds, "airflow") == []
        checkout.call(dw_core.tick)
        assert hook.requests == []
        assert "--environment dev" in checkout.dw("accept", in_dev.incident, "--as", "finance_lead").err

        in_prod = checkout.check("raw.payments").incident
        assert in_prod != in_dev.incident
        assert len(hook.requests) == 1
        checkout.call(dw_core.decide, in_dev.incident, "accept", LEAD, environment="dev")
        assert checkout.gate("payouts") == "held"
        assert "stopped" not in checkout.dw("status").out
        checkout.dbt("dev")
        assert checkout.gate("payouts", environment="dev") == "clear"
        assert checkout.dw("--environment", "dev", "release", in_prod, "--as", "finance_lead").status == 2
    assert checkout.dw("audit", "--verify").status == 0


def test_a_check_in_one_environment_is_no_history_in_another(checkout):
    checkout.configure(**ENVIRONMENTS)
    checkout.check("raw.payments")
    checkout.dbt("dev")
    assert checkout.gate("payouts", environment="dev", checked_within=timedelta(days=9)) == "unknown"
    assert "raw.payments" not in checkout.dw("--environment", "dev", "status", "--json").out.split("not_")[0]


@pytest.mark.parametrize("dev", [{}, {"dbt": {"schema": "dbt_dev"}}], ids=["learned", "declared"])
def test_an_environment_does_not_take_production_s_manifest(checkout, dev):
    checkout.configure(environments={"dev": dev})
    checkout.check()
    assert checkout.dw("--environment", "dev", "check", "daily_revenue").status == 2
    checkout.dbt("dev")
    assert checkout.dw("--environment", "dev", "check", "daily_revenue").status == 0
    assert checkout.dw("adopt", "--as", "finance_lead", "--reason", "moved").status == 2


def test_without_a_warehouse_or_a_file_a_project_keeps_to_its_environment(checkout, monkeypatch, tmp_path):
    store = f"sqlite:///{tmp_path}/store.db"
    checkout.configure(**ENVIRONMENTS, store=store)
    checkout.break_revenue()
    checkout.dbt("dev")
    checkout.check(environment="dev")
    monkeypatch.chdir(tmp_path / "target")
    for environment, expected in ((None, 1), ("prod", 1), ("dev", 0)):
        with dw_core.Project.load(store=store, environment=environment) as project:
            assert len(dw_core.list_holds(project)) == expected
    with pytest.raises(dw_core.DwError, match='no environment "typo"'):
        dw_core.list_holds(dw_core.Project.load(store=store, environment="typo"))
