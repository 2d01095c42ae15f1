"""Airflow 3 as larger teams run it: the FAB auth manager, and a triggerer with a disk of its own."""

import json
import sys
import urllib.error
import urllib.request

from tests.support.warm_airflow import WarmAirflow

_FAB = "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"
_STORAGE = "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH"
_CREATE_USERS = """
import json, sys
from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder
passwords = json.load(open("passwords.json"))
with get_application_builder() as builder:
    security = builder.sm
    security.sync_roles()
    for name, rights in json.loads(sys.argv[1]).items():
        if isinstance(rights, str):
            role = security.find_role(rights)
        else:
            role = security.add_role(name)
            for action, resource in rights:
                security.add_permission_to_role(role, security.create_permission(action, resource))
        security.add_user(name, name, "", name + "@example.com", role, passwords[name])
"""


class FabAirflow(WarmAirflow):
    """`rights` gives each user the name of a stock role, or a list of (action, resource)."""

    def __init__(self, folder, postgres, *, rights, env, runs_tasks=True):
        self.runs_tasks = runs_tasks
        self.rights = rights
        self.triggerers_disk = folder / "triggerer"
        (folder / "dags").mkdir()
        settings = {
            "AIRFLOW__CORE__AUTH_MANAGER": _FAB,
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": postgres.database().replace("://", "+psycopg2://"),
            "AIRFLOW__DW__POLL_INTERVAL": "1",
            **env,
        }
        super().__init__(
            folder / "home", folder / "dags", env=settings, users=dict.fromkeys(rights, "viewer")
        )

    def spawn(self, name, *arguments):
        if name in ("triggerer", "scheduler") and not self.runs_tasks:
            return
        if name == "api-server":
            self._processes.start("users", [sys.executable, "-c", _CREATE_USERS, json.dumps(self.rights)])
            self._processes.finish("users", 600)
        if name == "triggerer":
            own_disk = f"{_STORAGE}={self.triggerers_disk}"
            self._processes.start(name, ["env", own_disk, sys.executable, "-m", "airflow", *arguments])
        else:
            super().spawn(name, *arguments)

    def page(self, user, path, form=None):
        """The status and the text of one of dw-gate's pages."""
        headers = {"Authorization": self.api_as(user).headers["Authorization"]}
        request = urllib.request.Request(f"{self.url}/dw{path}", form, headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()
