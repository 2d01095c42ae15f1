import json

import dw_core
from dw_airflow import DwGateSensor, DwHook
from tests.support.airflow_tasks import context, dag, deferral, fires


def test_a_task_s_environment_reaches_its_trigger_and_the_page_s_project(data, monkeypatch):
    data.settings["environments"] = {"dev": {}}
    data.save()
    monkeypatch.setenv("DW_ENVIRONMENT", "dev")
    data.open_incident("orders")
    gate = DwGateSensor(task_id="gate", name="orders_report", config=data.config, dag=dag())
    trigger = deferral(lambda: gate.execute(context())).trigger
    with DwHook(data.config).project() as project:
        assert len(dw_core.list_incidents(project)) == 1

    monkeypatch.delenv("DW_ENVIRONMENT")
    assert not fires(trigger, polls=1)
    assert gate.execute(context())["status"] == "clear"


def test_a_gate_waits_while_the_manifest_is_another_target_s(data):
    def parse(schema):
        model = {"resource_type": "model", "name": "mart", "schema": schema}
        (data.config.parent / "manifest.json").write_text(json.dumps({"nodes": {"model.shop.mart": model}}))

    data.settings["dbt"] = {"manifest": "manifest.json", "schema": "analytics"}
    data.save()
    parse("dbt_dev")
    gate = DwGateSensor(task_id="gate", name="mart", config=data.config, dag=dag())
    trigger = deferral(lambda: gate.execute(context())).trigger
    assert not fires(trigger, polls=1)
    parse("analytics")
    assert fires(trigger)
