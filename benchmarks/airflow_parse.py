"""What dw-gate adds to the parsing of a DAG file, beside the same DAG with Airflow's own operators.

Each parse is the first in a new process with Airflow already imported, as in Airflow's DAG processor.

Usage: python benchmarks/airflow_parse.py
"""

from __future__ import annotations

import gc
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 21

HEAD = """
with DAG("pipeline", schedule=None):
    build, send = (BashOperator(task_id=name, bash_command="true") for name in ("build", "send"))
"""
FILES = {
    "Airflow alone": """
    check, gate = (BashOperator(task_id=name, bash_command="true") for name in "ab")
    build >> check >> gate >> send
""",
    "check, gate and guard": """
    from dw_airflow import DwCheckOperator, DwGateSensor, guard
    check = DwCheckOperator(task_id="a", table="t")
    build >> check >> DwGateSensor(task_id="b", name="t") >> guard(send, "t")
""",
    "a TaskFlow metric": """
    from dw_airflow import dw_metric
    build >> dw_metric(table="t", task_id="a")(lambda: 1)() >> send
""",
    "the repair DAG": """
from dw_airflow import build_repair_dag
build_repair_dag()
""",
    "the cluster policy": "",
}


def parse(bag: type, file: Path, policy: bool) -> float:
    """CPU seconds, in a child of this process. Parsing waits for nothing, so that is its whole cost."""
    read, write = os.pipe()
    if child := os.fork():
        os.close(write)
        with os.fdopen(read) as answer:
            text = answer.read()
        os.waitpid(child, 0)
        return float(text)
    try:
        os.environ["AIRFLOW__DW__CLUSTER_POLICY"] = str(policy)
        dags = bag(collect_dags=False)
        start = time.process_time()
        found = dags.process_file(str(file), safe_mode=False)
        spent = time.process_time() - start
        os.write(
            write, (str(spent) if found and not dags.import_errors else str(dags.import_errors)).encode()
        )
    finally:
        os._exit(0)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        folder = Path(home)
        os.environ |= {"AIRFLOW_HOME": home, "AIRFLOW__DW__CONFIG": f"{home}/dw.yml"}
        os.environ |= {"AIRFLOW__LOGGING__LOGGING_LEVEL": "ERROR", "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
        rules = "{gates: [{dag: pipeline, name: t, before: send}], checks: [{dag: pipeline, table: t}]}"
        tables = "".join(f"  s.t{number}: {{key: [id]}}\n" for number in range(100))
        (folder / "dw.yml").write_text(f"airflow: {rules}\ntables:\n{tables}")

        import airflow

        if airflow.__version__.startswith("2."):
            imports = "from airflow import DAG\nfrom airflow.operators.bash import BashOperator"
            from airflow.models.dagbag import DagBag
        else:
            imports = "from airflow.sdk import DAG\n"
            imports += "from airflow.providers.standard.operators.bash import BashOperator"
            from airflow.dag_processing.dagbag import DagBag
        exec(imports)  # Airflow imports a file's own `airflow` modules before it forks.
        assert "dw_airflow.compat" not in sys.modules
        gc.freeze()  # Else one full collection of Airflow's own objects lands on whichever file tips it over.

        times: dict[str, list[float]] = {name: [] for name in FILES}
        for _ in range(ROUNDS):
            for name, rest in FILES.items():
                file = folder / f"{name.replace(' ', '_').replace(',', '')}.py"
                file.write_text(imports + HEAD + rest)
                times[name].append(parse(DagBag, file, name == "the cluster policy"))

    alone = statistics.median(times["Airflow alone"])
    print(f"Airflow {airflow.__version__}, median of {ROUNDS} interleaved parses")
    for name, seconds in times.items():
        median = statistics.median(seconds)
        print(f"{name:24}{median * 1000:6.0f} ms {(median - alone) * 1000:+6.0f} ms {median / alone:6.1f}x")


if __name__ == "__main__":
    main()
