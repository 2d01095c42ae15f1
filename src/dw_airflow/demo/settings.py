"""The environment of a throwaway Airflow: loopback only, no telemetry, quick to react."""

from __future__ import annotations

import base64
import secrets
from collections.abc import Mapping
from pathlib import Path

_A_YEAR = str(365 * 24 * 3600)


def airflow_settings(
    major: int, home: Path, dags: Path, port: int, users: Mapping[str, str]
) -> dict[str, str]:
    """Return the environment variables that configure it, with fresh secrets."""
    url = f"http://127.0.0.1:{port}"
    options = {
        "core.dags_folder": str(dags),
        "core.load_examples": "false",
        "core.dags_are_paused_at_creation": "false",
        "core.executor": "LocalExecutor",
        "core.parallelism": "4",
        "core.hostname_callable": "socket.gethostname",  # the default asks DNS
        "core.fernet_key": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
        "core.dagbag_import_timeout": "180",
        "database.sql_alchemy_conn": f"sqlite:///{home / 'airflow.db'}?timeout=60",
        "scheduler.scheduler_idle_sleep_time": "0.5",
    }
    if major >= 3:
        options |= {
            "core.simple_auth_manager_users": ",".join(f"{name}:{role}" for name, role in users.items()),
            "core.simple_auth_manager_passwords_file": str(home / "passwords.json"),
            "core.execution_api_server_url": f"{url}/execution/",
            "api.base_url": url,
            "api.host": "127.0.0.1",
            "api.port": str(port),
            "api.secret_key": secrets.token_hex(32),
            "api_auth.jwt_secret": secrets.token_hex(64),
            "workers.execution_api_timeout": "60",
        }
    else:
        options |= {
            "webserver.base_url": url,
            "webserver.web_server_host": "127.0.0.1",
            "webserver.web_server_port": str(port),
            "webserver.secret_key": secrets.token_hex(32),
            "webserver.workers": "1",
            "webserver.worker_refresh_interval": "0",
            "webserver.web_server_master_timeout": "600",
            "webserver.web_server_worker_timeout": "600",
            "api.auth_backends": "airflow.api.auth.backend.session,airflow.api.auth.backend.basic_auth",
            # The DAGs are parsed once, at the start, as on Airflow 3.
            "scheduler.standalone_dag_processor": "true",
            "scheduler.dag_stale_not_seen_duration": _A_YEAR,
        }
    named = {"AIRFLOW__" + name.upper().replace(".", "__"): value for name, value in options.items()}
    # Airflow 2 refuses LocalExecutor on SQLite, which copes once it is in WAL mode, as it is on Airflow 3.
    return named | {"AIRFLOW_HOME": str(home), "_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK": "1"}
