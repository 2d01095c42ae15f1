import contextlib
import json
import os
import pty
import re
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import dw_core as dw
from dw_airflow import demo
from dw_airflow.demo.play import choose_story
from dw_airflow.demo.rest import RestApi
from dw_core.demo import preconditions


class Demo:
    """`dw demo` as a user runs it, with its scratch folder inside `folder`."""

    def __init__(self, folder, *arguments, python=sys.executable, stdin=subprocess.DEVNULL, env=None):
        self.folder = folder
        self.process = subprocess.Popen(
            [Path(python).with_name("dw"), "demo", *arguments],
            env={**os.environ, "TMPDIR": str(folder), "COLUMNS": "200", "WARM_DBT_PREFIX": "", **(env or {})},
            cwd=folder,
            stdin=stdin,
            stdout=(folder / "output").open("wb"),
            stderr=subprocess.STDOUT,
        )

    @property
    def output(self):
        return (self.folder / "output").read_text()

    def said(self):
        return " ".join(self.output.split())

    def path(self, pattern):
        (found,) = self.folder.glob(f"dw-demo-*/{pattern}")
        return found

    def wait_until(self, condition):
        while not condition():
            assert self.process.poll() is None, self.output
            time.sleep(0.2)

    def children(self):
        """Found by their working folder, which an orphan keeps."""
        everyone = psutil.process_iter(["cwd"])
        return [p for p in everyone if (p.info["cwd"] or "").startswith(f"{self.folder}/dw-demo-")]

    def listens_on(self):
        addresses = set()
        for child in self.children():
            with contextlib.suppress(psutil.NoSuchProcess):
                addresses |= {each.laddr.ip for each in child.net_connections() if each.status == "LISTEN"}
        return addresses

    def task_rows(self, dag_id):
        """From Airflow's own database, so that the narration is not taken at its word."""
        with contextlib.closing(sqlite3.connect(self.path("airflow/airflow.db"))) as database:
            database.row_factory = sqlite3.Row
            query = "select * from task_instance where dag_id = ? order by start_date nulls last"
            return database.execute(query, [dag_id]).fetchall()

    def incident(self):
        with dw.Project.load(self.path("*/dw.yml")) as project:
            return dw.get_incident(project, "INC-1")


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, **options):
        started.append(Demo(tmp_path.resolve(), *arguments, **options))
        return started[-1]

    yield start
    for each in started:
        each.process.terminate()
        each.process.wait()


@pytest.fixture
def airflow_2():
    python = Path(__file__).parents[2] / ".venvs/airflow2/bin/python"
    if not python.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "No Airflow 2 environment: `make test` builds it."
        )
    return python


@pytest.mark.slow
def test_the_delivery_waits_the_rebuild_runs_once_and_the_delivery_goes_out(start, tmp_path):
    users_own = tmp_path / "their-airflow.db"
    run = start("--yes", env={"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{users_own}"})

    assert run.process.wait() == 0, run.output
    builds = run.task_rows("support_dbt")
    assert [(row["task_id"], row["state"], row["try_number"]) for row in builds] == [
        ("dbt_build", "success", 1),
        ("check", "failed", 1),
        ("dbt_build", "success", 1),
        ("check", "success", 1),
    ]
    gate, deliver = run.task_rows("support_delivery")
    assert gate["start_date"] < builds[2]["start_date"]
    assert builds[3]["end_date"] < deliver["start_date"]
    _header, *groups = run.path("*/emea_backlog.csv").read_text().splitlines()
    assert sum(int(group.split(",")[-1]) for group in groups) == 2790

    incident = run.incident()
    assert incident.state == "resolved"
    assert [rebuild.run_id for rebuild in incident.rebuilds] == [builds[2]["run_id"]]
    assert [(d.kind, d.person.name) for d in incident.decisions] == [("approve", "support_lead")]
    assert re.search("reads 380.*region is 30.4%.*2 keys missing.*ran once.*reads 2,790", run.said())
    assert run.path("*/dbt/seeds/group_regions.csv").read_text().endswith("204,EMEA\n205,EMEA\n")
    results = json.loads(run.path("*/dbt/target/run_results.json").read_text())["results"]
    assert [each["status"] for each in results if ".relationships_" in each["unique_id"]] == ["pass"]
    receipt = Path(run.output.splitlines()[-1].removeprefix("Receipt: "))
    assert receipt.suffix == ".html"
    assert builds[2]["run_id"] in receipt.read_text()
    assert run.children() == []
    assert not users_own.exists()


@pytest.mark.slow
def test_answering_no_rejects_the_plan_and_the_hold_stays(start):
    keyboard, terminal = pty.openpty()
    run = start("--story", "drug_safety", stdin=terminal)
    run.wait_until(lambda: "Approve this plan" in run.output)
    addresses = run.listens_on()
    os.write(keyboard, b"no\n")

    assert run.process.wait() == 0, run.output
    assert addresses == {"127.0.0.1"}
    assert "signal_model is still held" in run.said()
    assert [decision.kind for decision in run.incident().decisions] == ["reject"]
    assert [row["state"] for row in run.task_rows("safety_scoring")] == ["deferred", None]
    assert len({row["run_id"] for row in run.task_rows("safety_dbt")}) == 1
    assert run.children() == []


@pytest.mark.slow
def test_on_airflow_2_the_ui_stays_up_with_the_incident_waiting_until_ctrl_c(start, airflow_2):
    run = start("--ui", python=airflow_2)
    run.wait_until(lambda: "Waiting for a decision" in run.said())
    url, user, password = re.search(r"Airflow: (\S+) .* Sign in: (\S+) / (\S+)", run.said()).groups()
    api = RestApi(url, 2, user, password)
    others = re.findall(r"Or as: (\S+) / (\S+)", run.said())
    assert [name for name, _ in others] == ["analyst", "viewer"]
    assert all(RestApi(url, 2, *other).runs("safety_scoring") for other in others)
    (scoring,) = api.runs("safety_scoring")
    assert api.task_states("safety_scoring", scoring["dag_run_id"]) == {"gate": "deferred", "score": None}
    assert run.listens_on() == {"127.0.0.1"}

    with dw.Project.load(run.path("*/dw.yml")) as project:
        dw.decide(project, "INC-1", "approve", dw.Person(user))
    run.wait_until(lambda: "Receipt: " in run.output)

    assert re.search("reads 93.7%.*is_current` excludes.*diff is applied.*ran once.*reads 99.7%", run.said())
    assert [each["state"] for each in api.runs("safety_dbt")] == ["failed", "success"]
    assert api.run_state("safety_scoring", scoring["dag_run_id"]) == "success"
    assert len(run.path("*/signal_scores.csv").read_text().splitlines()) == 1 + 3 * 40
    run.process.send_signal(signal.SIGINT)
    assert run.process.wait() == 130
    assert run.children() == []


@pytest.mark.slow
def test_ctrl_c_during_the_start_leaves_no_process(start):
    run = start("--yes")
    run.wait_until(lambda: len(run.children()) >= 2)
    run.process.send_signal(signal.SIGINT)

    assert run.process.wait() == 130
    assert "Traceback" not in run.output
    assert run.children() == []


def test_without_a_terminal_it_asks_for_yes_before_it_starts_anything(start, tmp_path):
    run = start()

    assert run.process.wait() == 2
    assert "Add --yes" in run.output
    assert not list(tmp_path.glob("dw-demo-*"))


@pytest.mark.parametrize(("module", "extra"), [("airflow", "airflow"), ("dbt.adapters.duckdb", "demo")])
def test_a_missing_extra_is_named(monkeypatch, module, extra):
    monkeypatch.setattr(preconditions, "find_spec", lambda name: None if name == module else object())

    with pytest.raises(dw.DwError, match=f"needs the {extra} extra.*pip install"):
        demo.demo(yes=True)


@pytest.mark.parametrize(
    ("wanted", "airflow", "message"),
    [
        ("drugs", 3, "not one of the examples. Choose drug_safety or payments or support_tickets"),
        ("support_tickets", 2, "needs Airflow 3. Choose drug_safety"),
    ],
)
def test_a_story_that_cannot_be_played_is_refused_with_the_choices(wanted, airflow, message):
    with pytest.raises(dw.DwError, match=message):
        choose_story(wanted, airflow)


def test_listing_the_command_imports_nothing_heavy():
    script = "import sys, dw_airflow.demo; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)

    assert not {"airflow", "dbt", "duckdb", "sqlalchemy", "psutil"} & set(loaded.stdout.split())
