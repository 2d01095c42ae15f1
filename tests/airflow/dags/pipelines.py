"""Airflow DAGs for the scenarios of tests.support.airflow_stack."""

import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from airflow.timetables.interval import CronDataIntervalTimetable

from dw_airflow import (
    DwApprovalSensor,
    DwCheckOperator,
    DwDbtOperator,
    DwGateSensor,
    DwPublishOperator,
    build_repair_dag,
    guard,
)
from dw_airflow.compat import AIRFLOW_3, DAG, AirflowSkipException, Asset, BaseOperator, Param
from tests.support.airflow_scenarios import PLAIN

if AIRFLOW_3:
    from airflow.sdk import task
else:
    from airflow.decorators import task

HERE = Path(__file__).parent
RETRIES = {"retries": 3, "retry_delay": timedelta(seconds=1)}


class Build(BaseOperator):
    def execute(self, context):
        from tests.support.airflow_warehouse import build

        assert "dw_incident" not in context["dag_run"].conf or context["ds"], "a rebuild needs a logical date"
        while (HERE / f"{self.dag_id}.wait").exists():
            time.sleep(0.2)
        build(HERE, self.dag_id.removesuffix("_build"))


class Deliver(BaseOperator):
    def __init__(self, to="everyone", **kwargs):
        super().__init__(**kwargs)
        self.to = to

    def execute(self, context):
        with (HERE / f"{self.dag_id}.delivered").open("a") as deliveries:
            deliveries.write(context["run_id"] + "\n")


for name in PLAIN:
    with DAG(f"{name}_build", schedule=None, default_args=RETRIES, is_paused_upon_creation=name == "paused"):
        Build(task_id="build") >> DwCheckOperator(task_id="check", table=f"main.{name}")
    # Under Celery, a queue of its own puts the gate on another worker than the check.
    with DAG(f"{name}_deliver", schedule=None, default_args={"queue": "reports", **RETRIES}):
        DwGateSensor(task_id="gate", name=f"{name}_report") >> Deliver(task_id="deliver")

with DAG("marked_guarded", schedule=None, default_args=RETRIES, params={"report": "marked_report"}):
    DwGateSensor(task_id="gate", name="{{ params.report }}") >> [
        guard(Deliver(task_id="deliver"), "{{ params.report }}"),
        guard(Deliver.partial(task_id="each").expand(to=["sales"]), "marked_report"),
    ]

with DAG("polled_waits", schedule=None, default_args=RETRIES):
    approval = DwApprovalSensor(task_id="approval", incident="{{ dag_run.conf.incident }}", deferrable=False)
    approval >> Deliver(task_id="deliver")
    DwGateSensor(task_id="gate", name="polled_report", mode="reschedule")

with DAG("single_build", schedule=None, max_active_runs=1, default_args=RETRIES):
    check = DwCheckOperator(task_id="check", table="main.single")
    gate = DwGateSensor(task_id="gate", name="single_report")
    Build(task_id="build") >> check >> gate >> Deliver(task_id="deliver")

# The conf of a rebuild does not fit this param.
with DAG("typed_build", schedule=None, params={"full_refresh": Param("no", type="string")}):
    Build(task_id="build")

with DAG("assets_build", schedule=None, default_args=RETRIES):
    DwCheckOperator(task_id="check", table="main.assets", outlets=[Asset("warehouse://main/assets")])
with DAG(
    "assets_deliver",
    schedule=[Asset("warehouse://main/assets")],
    start_date=datetime(2024, 1, 1, tzinfo=timezone.utc),
):
    Deliver(task_id="deliver")

# Its schedule is over, so only the test and its rebuild run it.
with DAG(
    "daily_build",
    schedule=CronDataIntervalTimetable("@daily", timezone="UTC"),
    start_date=datetime(2026, 3, 1, tzinfo=timezone.utc),
    end_date=datetime(2026, 3, 5, tzinfo=timezone.utc),
    catchup=False,
    default_args=RETRIES,
):

    @task
    def build_day(ds=None):
        from tests.support import airflow_daily

        airflow_daily.build(HERE, ds)

    build_day() >> DwPublishOperator(task_id="publish", table="main.daily")
with DAG("daily_deliver", schedule=None, default_args=RETRIES):
    DwGateSensor(task_id="gate", name="daily_report", window=True)

# The cluster policy protects these two.
with DAG("legacy_build", schedule=None, default_args=RETRIES):
    Build(task_id="build")
with DAG("legacy_deliver", schedule=None, default_args=RETRIES):
    Deliver(task_id="deliver")

with DAG("features", schedule=None, default_args=RETRIES, params={"key": "id"}):
    checks = {"key": ["{{ params.key }}"], "metrics": {"orders": {"expr": "count(*)", "by": "region"}}}
    DwCheckOperator.partial(task_id="check", checks=checks).expand(table=["main.north", "main.south"])
    DwCheckOperator(
        task_id="unreachable",
        table="main.north",
        store_conn_id="not_defined",
        retries=1,
        retry_delay=timedelta(seconds=1),
    )

    @task.dw_metric(table="main.north")
    def coded_share(coded, total):
        return coded / total

    coded_share(997, 1000)

with DAG("after_dbt", schedule=None):

    @task
    def before(dag_run=None):
        if dag_run.conf["ending"] == "skips before":
            raise AirflowSkipException
        assert dag_run.conf["ending"] != "fails before"

    @task
    def dbt(dag_run=None):
        from tests.support.dbt_artifacts import write_results

        assert dag_run.conf["ending"] != "dies"
        fails = dag_run.conf["ending"] == "fails a test"
        folder = Path(dag_run.conf["folder"])
        write_results(folder, datetime.now(timezone.utc), orders_key="fail" if fails else "pass")
        assert not fails

    check = DwDbtOperator(
        task_id="check", select="path:models/marts", config="{{ dag_run.conf.folder }}/dw.yml"
    )
    before() >> dbt() >> check

# Nothing ties these two together but the name of the asset.
with DAG("ingest", schedule=None):

    @task(outlets=[Asset("shop.orders")])
    def load_orders(dag_run=None):
        from tests.support.loaded_source import load_twice

        load_twice(Path(dag_run.conf["folder"]))

    load_orders()
with DAG("after_ingest", schedule=None):
    DwCheckOperator(task_id="check", table="shop.orders", config="{{ dag_run.conf.folder }}/dw.yml")

build_repair_dag(config="dw.yml")
