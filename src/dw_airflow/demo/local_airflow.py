"""A real Airflow (2.11 or 3) in a folder: web server, scheduler and triggerer on loopback.

`airflow standalone` takes several times as long to start and serves logs on every interface.
Airflow is never imported here, so it may live in another environment.
"""

from __future__ import annotations

import contextlib
import json
import secrets
import socket
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from dw_airflow.demo.rest import RestApi
from dw_airflow.demo.settings import airflow_settings
from dw_core import DwError
from dw_core.extension.demo import Processes, free_port, isolated_environment

T = TypeVar("T")

_PATIENCE = 600.0  # seconds; only a broken start takes this long, however busy the machine

# One process for all the users: `airflow users create` takes seconds for each.
_CREATE_AIRFLOW_2_USERS = """
import json, sys
from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder
passwords = json.load(open("passwords.json"))
with get_application_builder() as builder:
    builder.sm.sync_roles()
    for name, role in json.loads(sys.argv[1]).items():
        role = builder.sm.find_role(role.capitalize())
        builder.sm.add_user(name, name, "", name + "@example.com", role, passwords[name])
"""


class LocalAirflow:
    """A context manager that starts Airflow, and leaves no process behind.

    `users` maps names to roles (admin, op, user or viewer); `api` acts as the first of them.
    `env` overrides any setting.
    """

    def __init__(
        self,
        home: Path,
        dags_folder: Path,
        *,
        env: Mapping[str, str] | None = None,
        users: Mapping[str, str] | None = None,
        python: str | Path = sys.executable,
    ) -> None:
        self.home = home.absolute()
        self._python = Path(python).absolute()
        self._users = dict(users or {"admin": "admin"})
        self._passwords = {name: secrets.token_hex(8) for name in self._users}
        self._sessions: dict[str, RestApi] = {}
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.major = _airflow_major(self._python)
        self.env = {
            **isolated_environment(self._python),
            **airflow_settings(self.major, self.home, dags_folder.absolute(), self._port, self._users),
            **(env or {}),
        }
        self._processes = Processes("Airflow", self.home, self.env)

    def __enter__(self) -> LocalAirflow:
        try:
            self._start()
        except BaseException:
            self._processes.stop()
            raise
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._processes.stop()

    @property
    def api(self) -> RestApi:
        return self.api_as(next(iter(self._users)))

    def api_as(self, user: str) -> RestApi:
        """Return the REST API, signed in as one of `users`."""
        if user not in self._sessions:
            self._sessions[user] = RestApi(self.url, self.major, user, self.password(user))
        return self._sessions[user]

    def password(self, user: str) -> str:
        return self._passwords[user]

    def spawn(self, name: str, *arguments: str) -> None:
        """Start a long-running `airflow` command, such as a Celery worker. It logs to logs/NAME.log."""
        self._processes.start(name, [str(self._python), "-m", "airflow", *arguments])

    def kill(self, name: str) -> None:
        self._processes.stop(name)

    def cli(self, *arguments: str) -> str:
        """Run an `airflow` command to its end and return its output."""
        name = "-".join(arguments[:2])
        self.spawn(name, *arguments)
        return self._processes.finish(name, _PATIENCE)

    def wait_for(self, condition: Callable[[], T | None], what: str, timeout: float = _PATIENCE) -> T:
        """Return the condition's first true value. Fails at once if a part of Airflow has died."""
        return self._processes.wait_for(condition, what, timeout)

    def task_log(self, dag_id: str, run_id: str, task_id: str) -> str:
        """Every attempt's log, in order."""
        folder = self.home / "logs" / f"dag_id={dag_id}" / f"run_id={run_id}" / f"task_id={task_id}"
        return "".join(path.read_text(errors="replace") for path in sorted(folder.rglob("*.log")))

    def _start(self) -> None:
        """Create the database and the users, start each part, and raise if a DAG file does not load."""
        self.home.mkdir(parents=True, exist_ok=True)
        passwords = self.home / "passwords.json"
        passwords.touch(mode=0o600)
        passwords.write_text(json.dumps(self._passwords))
        with contextlib.closing(sqlite3.connect(self.home / "airflow.db")) as database:
            database.execute("pragma journal_mode=wal")
        self.cli("db", "migrate")
        if self.major >= 3:
            self.spawn("api-server", "api-server")
        else:
            script = [str(self._python), "-c", _CREATE_AIRFLOW_2_USERS, json.dumps(self._users)]
            self._processes.start("users", script)
            self._processes.finish("users", _PATIENCE)
            self.spawn("webserver", "webserver")
        self.spawn("triggerer", "triggerer", "--skip-serve-logs")
        self.cli("dags", "reserialize")
        # Airflow 3's tasks report to the API server, so none may start before it listens.
        self.wait_for(self._listening, "Airflow's web server")
        self.spawn("scheduler", "scheduler", "--skip-serve-logs")
        for error in self.api.request("GET", "/importErrors")["import_errors"]:
            raise DwError(f"Airflow could not load {error['filename']}:", *error["stack_trace"].splitlines())

    def _listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


def _airflow_major(python: Path) -> int:
    """Ask a Python which major version of Airflow it has."""
    script = "from importlib.metadata import version; print(version('apache-airflow'))"
    found = subprocess.run([python, "-c", script], capture_output=True, text=True, check=False)
    if found.returncode:
        raise DwError(f'{python} has no Airflow. In a checkout, run: pip install ".[airflow]"')
    return int(found.stdout.split(".")[0])
