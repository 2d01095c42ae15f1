"""A real Airflow on loopback (scheduler, triggerer, web server) running the DAGs in tests/airflow/dags.

It is the Airflow of the interpreter that runs pytest, so 3.3 or 2.11.
"""

import shutil
from urllib.parse import quote

from tests.support import airflow_daily
from tests.support.airflow_scenarios import POLICY, SCENARIOS
from tests.support.airflow_warehouse import APPROVER, Scenarios
from tests.support.warm_airflow import ROOT, WarmAirflow

USERS = {"admin": "admin", APPROVER: "user", "analyst": "user", "guest": "viewer"}
PATIENCE = 300


class Stack(WarmAirflow):
    def __init__(self, folder, postgres, *, env=None, **config):
        dags = folder / "dags"
        shutil.copytree(ROOT / "tests/airflow/dags", dags)
        self.data = Scenarios(dags, SCENARIOS, airflow=POLICY, **config)
        self.data.settings["tables"]["main.daily"] = airflow_daily.SETTINGS
        self.data.save()
        settings = {
            # A burst of tasks locks Airflow's own database if that is SQLite.
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": postgres.database().replace("://", "+psycopg2://"),
            "AIRFLOW__CORE__PARALLELISM": "6",
            "AIRFLOW__DW__POLL_INTERVAL": "1",
            "AIRFLOW__DW__CLUSTER_POLICY": "True",
            **(env or {}),
        }
        super().__init__(folder / "home", dags, env=settings, users=USERS)

    def until(self, condition, what):
        return self.wait_for(condition, what, PATIENCE)

    def finish(self, dag_id, run_id):
        """The run's final state."""

        def ended():
            state = self.api.run_state(dag_id, run_id)
            return state if state in ("success", "failed") else None

        return self.until(ended, f"the end of {dag_id} {run_id}")

    def reach(self, dag_id, run_id, task_id, *states):
        def there():
            state = self.api.task_states(dag_id, run_id).get(task_id)
            ended = state in ("success", "failed", "skipped", "upstream_failed")
            assert state in states or not ended, (
                f"{task_id} is {state}:\n{self.task_log(dag_id, run_id, task_id)}"
            )
            return state in states

        self.until(there, f"{dag_id} {run_id} {task_id} to be {' or '.join(states)}")

    def run_ids(self, dag_id):
        return [run["dag_run_id"] for run in self.api.runs(dag_id)]

    def repair_runs(self, incident):
        return [run_id for run_id in self.run_ids("dw_repair") if run_id.startswith(f"{incident}__")]

    def repair_run(self, incident, number=1):
        """Wait for the incident's nth run of the repair DAG, and return its id."""
        return self.until(lambda: self.repair_runs(incident)[number - 1 :], f"a repair run for {incident}")[0]

    def task(self, dag_id, run_id, task_id, path="", method="GET", body=None, user="admin"):
        """A REST call about one task instance."""
        place = f"/dags/{dag_id}/dagRuns/{quote(run_id, safe='')}/taskInstances/{task_id}"
        return self.api_as(user).request(method, place + path, body)

    def clear(self, dag_id, run_id, task_id):
        body = {"dry_run": False, "only_failed": False, "dag_run_id": run_id, "task_ids": [task_id]}
        self.api.request("POST", f"/dags/{dag_id}/clearTaskInstances", body | {"reset_dag_runs": False})

    def mark_success(self, dag_id, run_id, task_id):
        body = {"new_state": "success"} | ({} if self.major >= 3 else {"dry_run": False})
        self.task(dag_id, run_id, task_id, method="PATCH", body=body, user="analyst")
