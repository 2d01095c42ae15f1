"""Holds cross to and from Airflow and Dagster, which run in the main environment and share only the store."""

import os
import subprocess

import pytest

from dw_prefect import dw_check, dw_gate
from tests.support.manual import ROOT
from tests.support.prefect_runs import in_flow
from tests.support.shop import DUPLICATES

pytestmark = pytest.mark.slow

# Each is stopped by the hold on the stores, then checks the orders.
AIRFLOW = """
import pytest
from dw_airflow import DwCheckOperator, DwGateSensor
from tests.support.airflow_tasks import context, dag, deferral, fires

gate = DwGateSensor(task_id="gate", name="store_map", config=folder / "dw.yml", dag=dag())
assert not fires(deferral(lambda: gate.execute(context())).trigger)
check = DwCheckOperator(task_id="check", table="main.orders", config=folder / "dw.yml", dag=dag())
with pytest.raises(Exception, match="INC-2"):
    check.execute(context())
"""
DAGSTER = """
from types import SimpleNamespace
from tests.support.dagster_site import ShopSite, failure

config = {"domains": {"sales": {"rebuild": "as it is"}}}
site = ShopSite(SimpleNamespace(folder=folder, config=config, build=lambda: None))
assert "map is held by INC-1" in failure(site.run("map"))
site.run("orders")
"""


@pytest.mark.parametrize("script", [AIRFLOW, DAGSTER], ids=["airflow", "dagster"])
def test_holds_cross_both_ways(shop, script):
    shop.sql("insert into stores values (1)")
    assert "INC-1" in in_flow(lambda: dw_check("main.stores", checks={"key": ["id"]})).message
    shop.build(DUPLICATES)
    assert in_flow(lambda: dw_gate("sales_report")).is_completed()

    program = f"from pathlib import Path\nfolder = Path({str(shop.folder)!r})\n{script}"
    home = {"AIRFLOW_HOME": str(shop.folder / "airflow")}
    subprocess.run([ROOT / ".venv/bin/python", "-c", program], cwd=ROOT, env=os.environ | home, check=True)
    assert "sales_report is held by INC-2" in in_flow(lambda: dw_gate("sales_report")).message
