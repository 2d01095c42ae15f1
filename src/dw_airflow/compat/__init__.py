"""Every difference between Airflow 2.11 and 3, and every use of an API that Airflow keeps private.

This module has the versions, the classes that moved and the settings. Its siblings have one subject each.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import airflow
from packaging.version import Version

_RELEASE = Version(airflow.__version__).release
# Before 3.0.3, tasks and triggers talk to Airflow by another protocol, so no repair could start.
if _RELEASE < (2, 11) or (3, 0) <= _RELEASE < (3, 0, 3):
    raise ImportError(
        f"dw-gate does not work on Airflow {airflow.__version__}. Upgrade to 2.11, or to 3.0.3 or later."
    )

AIRFLOW_VERSION = _RELEASE[:2]
AIRFLOW_3 = AIRFLOW_VERSION >= (3, 0)
# 3.1.0 and 3.1.1 answer a task twice when it asks for one, so each of its later requests gets a wrong answer.
HAS_REQUIRED_ACTIONS = _RELEASE >= (3, 1, 2)
HAS_SIGN_IN_COOKIE = _RELEASE >= (3, 1, 1)
FRAMES_ANY_PLUGIN_PAGE = _RELEASE >= (3, 3, 2)

if TYPE_CHECKING or AIRFLOW_VERSION >= (3, 2):
    from airflow.sdk import conf
    from airflow.sdk.exceptions import (
        AirflowException,
        AirflowFailException,
        AirflowNotFoundException,
        AirflowSensorTimeout,
        AirflowSkipException,
    )
else:
    from airflow.configuration import conf
    from airflow.exceptions import (
        AirflowException,
        AirflowFailException,
        AirflowNotFoundException,
        AirflowSensorTimeout,
        AirflowSkipException,
    )

if TYPE_CHECKING or AIRFLOW_VERSION >= (3, 1):
    from airflow.sdk import BaseHook
else:
    from airflow.hooks.base import BaseHook

if TYPE_CHECKING or AIRFLOW_3:
    from airflow.sdk import (
        DAG,
        Asset,
        AssetAlias,
        BaseOperator,
        BaseOperatorLink,
        BaseSensorOperator,
        Connection,
        Context,
        Param,
        PokeReturnValue,
    )
else:
    from airflow.datasets import Dataset as Asset
    from airflow.datasets import DatasetAlias as AssetAlias
    from airflow.models.baseoperator import BaseOperator
    from airflow.models.baseoperatorlink import BaseOperatorLink
    from airflow.models.connection import Connection
    from airflow.models.dag import DAG
    from airflow.models.param import Param
    from airflow.sensors.base import BaseSensorOperator, PokeReturnValue
    from airflow.utils.context import Context

__all__ = [
    "AIRFLOW_3",
    "DAG",
    "HAS_REQUIRED_ACTIONS",
    "HAS_SIGN_IN_COOKIE",
    "AirflowException",
    "AirflowFailException",
    "AirflowNotFoundException",
    "AirflowSensorTimeout",
    "AirflowSkipException",
    "Asset",
    "AssetAlias",
    "BaseHook",
    "BaseOperator",
    "BaseOperatorLink",
    "BaseSensorOperator",
    "Connection",
    "Context",
    "Param",
    "PokeReturnValue",
    "conf",
]


# A run that waits for days must still see today's dw.yml.
LATEST_FILES: dict[str, Any] = {"disable_bundle_versioning": True} if AIRFLOW_3 else {}


def base_url() -> str:
    """Return where the UI is, with no trailing slash. Empty when Airflow 3 was not told."""
    section = "api" if AIRFLOW_3 else "webserver"
    url = conf.get(section, "base_url", fallback="") or ""
    return url.rstrip("/")


def get_connection(hook: BaseHook, conn_id: str) -> Any:
    """Look up a connection, in a task, a trigger or the web server."""
    task_runner = sys.modules.get("airflow.sdk.execution_time.task_runner")
    # On 3.1.0 a hook can only ask a supervisor, and the API server has none.
    if _RELEASE == (3, 1, 0) and not hasattr(task_runner, "SUPERVISOR_COMMS"):
        from airflow.models.connection import Connection as StoredConnection

        return StoredConnection.get_connection_from_secrets(conn_id)
    return hook.get_connection(conn_id)


def read_xcom(ti_key: Any, key: str) -> Any:
    """Read a value that the task instance with this key pushed."""
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.sdk.execution_time.xcom import XCom
    else:
        from airflow.models.xcom import XCom
    return XCom.get_value(ti_key=ti_key, key=key)


def everyone_is_anonymous() -> bool:
    """Tell whether Airflow 3 lets everyone in as an administrator, without signing in."""
    simple = "SimpleAuthManager" in (conf.get("core", "auth_manager", fallback="") or "")
    return simple and conf.getboolean("core", "simple_auth_manager_all_admins", fallback=False)
