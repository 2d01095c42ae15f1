"""A scratch Dagster on loopback: code server, daemon and web server."""

from __future__ import annotations

import json
import os
import shlex
import sys
import urllib.request
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import dagster as dg
import yaml

from dw_core import DwError
from dw_core.extension.demo import Processes, free_port, isolated_environment

T = TypeVar("T")
PATIENCE = 400.0
LOCATION = "revenue"
_HOST = "127.0.0.1"
_SETTINGS = {
    "telemetry": {"enabled": False},
    "nux": {"enabled": False},
    # One run at a time, since a DuckDB file admits one writer.
    "run_queue": {"max_concurrent_runs": 1, "dequeue_interval_seconds": 1},
}
_LAUNCH = """mutation($run: ExecutionParams!) {
  launchRun(executionParams: $run) { ... on LaunchRunSuccess { run { id } } ... on Error { message } }
}"""
_JOBS = "{ repositoriesOrError { ... on RepositoryConnection { nodes { name } } } }"


def offline_dbt(folder: Path) -> Path:
    """Write a `dbt` that answers `--version` itself. dagster-dbt asks at each step, and dbt looks online."""
    script = folder / "bin" / "dbt"
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && exec echo {version("dbt-core")}\n'
        f'exec {shlex.quote(sys.executable)} -c "from dbt.cli.main import cli; cli()" "$@"\n'
    )
    script.chmod(0o755)
    return script


class LocalDagster:
    """The processes of one Dagster in the folder `home`, and a client for them."""

    def __init__(self, home: Path, definitions: Path, env: Mapping[str, str]) -> None:
        self.home = home
        self._definitions = definitions
        self._ports = free_port(), free_port()
        self.url = f"http://{_HOST}:{self._ports[0]}"
        isolated = isolated_environment(Path(sys.executable))
        path = f"{offline_dbt(home).parent}{os.pathsep}{isolated['PATH']}"
        self._processes = Processes(
            "Dagster", home, {**isolated, **env, "DAGSTER_HOME": str(home), "PATH": path}
        )
        server = {"host": _HOST, "port": self._ports[1], "location_name": LOCATION}
        (home / "workspace.yaml").write_text(yaml.safe_dump({"load_from": [{"grpc_server": server}]}))
        (home / "dagster.yaml").write_text(yaml.safe_dump(_SETTINGS))
        # Before the others start, or they would race to create its databases.
        self.instance = dg.DagsterInstance.from_config(str(home))

    def start(self) -> None:
        """Start the three processes. The definitions must load by now. Call `stop` even if this fails."""
        web, code = map(str, self._ports)
        start, scripts = self._processes.start, Path(sys.executable).parent
        source = ["-f", str(self._definitions), "--location-name", LOCATION]
        start("code server", [str(scripts / "dagster"), "api", "grpc", "-h", _HOST, "-p", code, *source])
        log = self._processes.log("code server")
        self.wait_for(lambda: "Started Dagster code server" in log.read_text(), "the definitions to load")
        start(
            "web server", [str(scripts / "dagster-webserver"), "-h", _HOST, "-p", web, "-w", "workspace.yaml"]
        )
        start("daemon", [str(scripts / "dagster-daemon"), "run", "-w", "workspace.yaml"])
        self.wait_for(self._serves, "the web server")

    def stop(self) -> None:
        self._processes.stop()
        self.instance.dispose()

    def wait_for(self, condition: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
        return self._processes.wait_for(condition, what, timeout)

    def launch(
        self, job: str, *, tags: Mapping[str, str] | None = None, config: Mapping[str, Any] | None = None
    ) -> str:
        """Launch a job as the UI would, and return the run's id."""
        run = {
            "selector": {
                "repositoryLocationName": LOCATION,
                "repositoryName": "__repository__",
                "jobName": job,
            },
            "runConfigData": config or {},
            "executionMetadata": {
                "tags": [{"key": key, "value": value} for key, value in (tags or {}).items()]
            },
        }
        answer = self.ask(_LAUNCH, run=run)["launchRun"]
        if "run" not in answer:
            raise DwError(f"Dagster did not launch {job}: {answer.get('message', 'its config is not valid')}")
        return str(answer["run"]["id"])

    def runs(self, job: str | None = None, **tags: str) -> list[dg.DagsterRun]:
        """Return the runs of a job, or with these tags, oldest first."""
        records = self.instance.get_run_records(dg.RunsFilter(job_name=job, tags=tags), ascending=True)
        return [record.dagster_run for record in records]

    def end_of(self, run_id: str) -> dg.DagsterRun:
        """Wait for a run to end, and return it."""

        def ended() -> dg.DagsterRun | None:
            run = self.instance.get_run_by_id(run_id)
            return run if run and run.is_finished else None

        return self.wait_for(ended, f"the run {run_id} to end")

    def ask(self, query: str, **variables: object) -> Any:
        """Send a GraphQL query, and return its data."""
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"})
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxy.open(request, timeout=PATIENCE) as response:
            return json.load(response)["data"]

    def _serves(self) -> bool:
        try:
            return bool(self.ask(_JOBS)["repositoriesOrError"].get("nodes"))
        except OSError:
            return False
