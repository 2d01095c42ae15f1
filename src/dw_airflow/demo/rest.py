"""The few REST calls that drive a local Airflow, on either major version."""

from __future__ import annotations

import base64
import json
import urllib.error
import urllib.request
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

from dw_core import DwError


class RestError(DwError):
    """Airflow answered with an error status."""

    def __init__(self, request: str, status: int, body: str) -> None:
        super().__init__(f"Airflow answered {status} to {request}: {body[:500]}")
        self.status = status


class RestApi:
    """Airflow's REST API as one signed-in user."""

    def __init__(self, url: str, major: int, user: str, password: str) -> None:
        self._url = url
        self._prefix = "/api/v2" if major >= 3 else "/api/v1"
        self._major = major
        # No proxy: the server is on loopback. The cookie spares Airflow 2 a password hash per request.
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        self.headers = {"Content-Type": "application/json", "Accept": "application/json"}
        if major >= 3:
            answer = self._send("POST", "/auth/token", {"username": user, "password": password})
            self.headers["Authorization"] = f"Bearer {answer['access_token']}"
        else:
            self.headers["Authorization"] = (
                "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
            )

    def request(self, method: str, path: str, body: object = None) -> Any:
        """Call a path under the API's prefix, such as `/dags`, and return the parsed answer."""
        return self._send(method, self._prefix + path, body)

    def trigger(
        self, dag_id: str, conf: Mapping[str, object] | None = None, logical_date: datetime | None = None
    ) -> str:
        """Start a run and return its id."""
        body: dict[str, object] = {"conf": dict(conf or {})}
        if logical_date:
            body["logical_date"] = logical_date.isoformat()
        elif self._major >= 3:
            body["logical_date"] = None
        return str(self.request("POST", f"/dags/{dag_id}/dagRuns", body)["dag_run_id"])

    def runs(self, dag_id: str) -> list[dict[str, Any]]:
        """The DAG's latest hundred runs, oldest first."""
        return list(
            reversed(self.request("GET", f"/dags/{dag_id}/dagRuns?order_by=-id&limit=100")["dag_runs"])
        )

    def run_state(self, dag_id: str, run_id: str) -> str:
        return str(self.request("GET", _run_path(dag_id, run_id))["state"])

    def task_states(self, dag_id: str, run_id: str) -> dict[str, str | None]:
        """Each task's state. A mapped task appears as `task[index]`."""
        tasks = self.request("GET", _run_path(dag_id, run_id) + "/taskInstances")["task_instances"]
        return {_task_label(task): task["state"] for task in tasks}

    def _send(self, method: str, path: str, body: object) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self._url + path, data, self.headers, method=method)
        try:
            with self._opener.open(request, timeout=120) as response:
                return json.loads(response.read() or b"null")
        except urllib.error.HTTPError as error:
            raise RestError(f"{method} {path}", error.code, error.read().decode(errors="replace")) from None


def _run_path(dag_id: str, run_id: str) -> str:
    return f"/dags/{dag_id}/dagRuns/{quote(run_id, safe='')}"


def _task_label(task: Mapping[str, Any]) -> str:
    if task["map_index"] < 0:
        return str(task["task_id"])
    return f"{task['task_id']}[{task['map_index']}]"
