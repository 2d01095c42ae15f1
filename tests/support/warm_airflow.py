"""An Airflow whose scheduler has loaded dw-gate, so that the tasks that it forks need not each do so.

The demos, Celery's workers and tests/versions start their tasks cold.
"""

import os
import runpy
import sys
from importlib import import_module
from pathlib import Path

from dw_airflow.demo.local_airflow import LocalAirflow

ROOT = Path(__file__).parents[2]


class WarmAirflow(LocalAirflow):
    def __init__(self, home, dags, *, env, users):
        path = os.pathsep.join([str(ROOT), str(ROOT / "src"), os.environ["PYTHONPATH"]])
        super().__init__(home, dags, env={"PYTHONPATH": path, **env}, users=users)

    def spawn(self, name, *arguments):
        if name == "scheduler" and self.env["AIRFLOW__CORE__EXECUTOR"] == "LocalExecutor":
            self._processes.start(name, [sys.executable, "-m", __name__, *arguments])
        else:
            super().spawn(name, *arguments)


if __name__ == "__main__":
    import_module("tests.support.rehearsal")
    runpy.run_module("airflow", run_name="__main__")
