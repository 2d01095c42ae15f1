import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import dw_core
from dw_core.consumers.found import Found, Reads
from dw_core.workflows.operating import import_consumers

DAGS = """
from dw_airflow import DwGateSensor, guard
from dw_airflow.compat import DAG, BaseOperator

print("a DAG file that prints")
with DAG("reports", schedule=None):
    send = BaseOperator(task_id="send")
    DwGateSensor(task_id="gate", name="gated") >> send
    DwGateSensor.partial(task_id="each").expand(name=["mapped"]) >> send
    DwGateSensor(task_id="later", name="{{ params.name }}") >> send
    DwGateSensor(task_id="dangling", name="orders_report")
    guard(BaseOperator(task_id="score"), "guarded")
with DAG("legacy", schedule=None):
    BaseOperator(task_id="send")
"""


@pytest.mark.slow
def test_the_report_lists_held_consumers_that_nothing_stops(data, monkeypatch):
    protected = ("gated", "mapped", "guarded", "by_policy")
    data.settings["consumers"] |= {name: {"reads": ["main.orders"]} for name in protected}
    data.settings["airflow"] = {
        "gates": [{"dag": dag_id, "name": "by_policy"} for dag_id in ("legacy", "gone")]
    }
    data.settings["import_consumers"] = {"hex": {"token": "unused"}}
    data.settings["consumers"]["hex/mine"] = {"reads": []}
    data.save()
    (data.folder / "reports.py").write_text(DAGS)
    notebooks = [Found(name, name, "notebook", Reads({"main.orders": {"*"}})) for name in ("mine", "other")]
    monkeypatch.setattr(import_consumers, "_read", lambda *_: (notebooks, []))
    with dw_core.Project.load(data.folder / "dw.yml") as project:
        dw_core.import_consumers(project)
    incident = data.open_incident("orders")
    env = os.environ | {"AIRFLOW__CORE__DAGS_FOLDER": str(data.folder), "AIRFLOW__DW__CLUSTER_POLICY": "True"}

    command = [Path(sys.executable).parent / "dw", "unprotected", "--json"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)

    assert done.returncode == 1, done.stderr
    report = json.loads(done.stdout)
    assert report["unprotected"] == [
        {"id": name, "incidents": [incident]} for name in ("orders_report", "hex/mine")
    ]
    assert report["imported"] == ["hex/other"]
    assert set(report["protected"]) == set(protected)
    assert len(report["warnings"]) == 2
    assert "gone" in report["warnings"][0]
    assert "reports.later" in report["warnings"][1]
