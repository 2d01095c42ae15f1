"""What a DAG's author uses, on a real scheduler."""

from datetime import datetime, timezone

import pytest

import dw_core
from dw_airflow.compat import AIRFLOW_VERSION
from tests.support.dbt_artifacts import add_dbt, run_dbt
from tests.support.loaded_source import write_project, writing_run
from tests.support.shop import Shop

pytestmark = pytest.mark.side_by_side
MONDAY = datetime(2026, 3, 2, tzinfo=timezone.utc)


def test_mapping_templates_a_metric_and_a_retry(stack):
    run = stack.api.trigger("features", logical_date=MONDAY)
    stack.finish("features", run)

    assert stack.api.task_states("features", run) == {
        "check[0]": "success",
        "check[1]": "success",
        "coded_share": "success",
        "unreachable": "failed",
    }
    assert stack.task("features", run, "unreachable")["try_number"] == 2
    south = str(stack.task("features", run, "check", "/xcomEntries/return_value?map_index=1")["value"])
    assert all(part in south for part in ("main.south", "EMEA", "unique", MONDAY.isoformat()))
    share = str(stack.task("features", run, "coded_share", "/xcomEntries/return_value")["value"])
    assert all(part in share for part in ("coded_share", "0.997", "learning", MONDAY.isoformat()))


def test_sensors_wait_in_reschedule_mode_and_a_rejection_fails(stack):
    incident = stack.data.open_incident("polled")
    run = stack.api.trigger("polled_waits", {"incident": incident})
    stack.reach("polled_waits", run, "approval", "up_for_reschedule")
    stack.reach("polled_waits", run, "gate", "up_for_reschedule")

    stack.data.decide(incident, "reject")
    stack.reach("polled_waits", run, "approval", "failed")
    stack.data.decide(incident, "release")
    stack.reach("polled_waits", run, "gate", "success")
    assert stack.data.deliveries("polled_waits") == []


def test_an_asset_is_kept_back_while_held_and_sent_once_on_release(stack):
    stack.data.spoil("assets")
    stack.data.build("assets")
    failing = stack.api.trigger("assets_build")
    assert stack.finish("assets_build", failing) == "failed"
    incident = stack.task("assets_build", failing, "check", "/xcomEntries/incident")["value"]
    stack.data.mend("assets")
    stack.data.build("assets")
    assert stack.finish("assets_build", stack.api.trigger("assets_build")) == "success"

    def events():
        kind = "asset" if stack.major >= 3 else "dataset"
        return stack.api.request("GET", f"/{kind}s/events")[f"{kind}_events"]

    assert events() == []
    stack.data.decide(incident, "release")
    stack.until(lambda: stack.data.deliveries("assets_deliver"), "the waiting DAG to catch up")
    stack.until(lambda: stack.data.remarks("asset_emitted", incident), "the event to be on the record")
    assert [event["extra"] for event in events()] == [{"incident": incident, "table": "main.assets"}]

    assert stack.finish("assets_build", stack.api.trigger("assets_build")) == "success"
    # Airflow 3.3 cannot list an event whose run has yet to start.
    stack.until(
        lambda: len(stack.data.deliveries("assets_deliver")) == 2, "good data to be announced at once"
    )
    assert len(events()) == 2


def test_the_cluster_policy_checks_and_gates_dags_that_never_mention_us(stack):
    stack.data.spoil("legacy")
    assert stack.finish("legacy_build", stack.api.trigger("legacy_build")) == "failed"
    delivery = stack.api.trigger("legacy_deliver")
    stack.reach("legacy_deliver", delivery, "dw_gate__legacy_report", "deferred")
    assert stack.data.deliveries("legacy_deliver") == []

    with stack.data.project() as project:
        incident = dw_core.gate(project, "legacy_report").holds[0].incident
    stack.data.decide(incident, "release")
    assert stack.finish("legacy_deliver", delivery) == "success"
    assert stack.data.deliveries("legacy_deliver") == [delivery]


@pytest.mark.parametrize(
    ("ending", "check", "run_state", "gate"),
    [
        ("fails a test", "failed", "failed", "held"),
        ("dies", "failed", "failed", "unknown"),
        ("fails before", "failed", "failed", "clear"),
        ("skips before", "skipped", "success", "clear"),
    ],
)
def test_the_task_after_dbt_runs_however_dbt_ended_and_hides_no_failure(
    stack, ending, check, run_state, gate
):
    folder = stack.home / ending.replace(" ", "_")
    folder.mkdir()
    with Shop(folder) as shop:
        run_dbt(add_dbt(shop))
        run = stack.api.trigger("after_dbt", {"ending": ending, "folder": str(folder)})
        assert stack.finish("after_dbt", run) == run_state
        assert (stack.api.task_states("after_dbt", run)["check"], shop.gate()) == (check, gate)


def test_airflow_lists_the_provider(stack):
    providers = stack.api.request("GET", "/providers")["providers"]
    assert "dw-gate" in [provider["package_name"] for provider in providers]


def test_a_diagnosis_names_the_task_that_loaded_the_source(stack):
    folder = stack.data.folder.parent / "loaded_source"
    write_project(folder)
    loading = stack.api.trigger("ingest", {"folder": str(folder)})
    assert stack.finish("ingest", loading) == "success"
    checking = stack.api.trigger("after_ingest", {"folder": str(folder)})
    assert stack.finish("after_ingest", checking) == "failed"

    run = writing_run(folder)
    assert run, stack.task_log("after_ingest", checking, "check")
    assert (run.name, run.run_id) == ("the task ingest.load_orders", loading)
    assert run.started_at or (3, 0) <= AIRFLOW_VERSION < (3, 2)
