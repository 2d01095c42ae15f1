"""Where Airflow 3's DAG bundles keep their files. Airflow 2 has the DAGs folder alone."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dw_airflow.compat import AIRFLOW_3, AirflowException, conf


def bundle_folder(file: Path) -> Path | None:
    """Return the folder above which nothing belongs to the file's bundle. None if it is in no bundle."""
    if not AIRFLOW_3:
        return None
    if downloaded := path_in_downloads(file):
        return _downloads() / downloaded.parts[0]
    folders = []
    bundles: Any = conf.getjson("dag_processor", "dag_bundle_config_list", fallback=None)
    for bundle in bundles or []:
        path = bundle.get("kwargs", {}).get("path")
        if path and file.is_relative_to(path):
            folders.append(Path(path))
    return max(folders, key=lambda folder: len(folder.parts), default=None)


def path_in_downloads(file: Path) -> Path | None:
    """Return the file's path within this machine's copies of git and other remote bundles, if it is there."""
    file = Path(os.path.normpath(file))
    if not AIRFLOW_3 or not file.is_relative_to(_downloads()):
        return None
    return file.relative_to(_downloads())


def download(path: Path) -> Path:
    """Fetch the bundle that has this `path_in_downloads`, as a worker would. Returns the file's path."""
    from airflow.dag_processing.bundles.base import get_bundle_versions_base_folder
    from airflow.dag_processing.bundles.manager import DagBundlesManager

    file, name = _downloads() / path, path.parts[0]
    versions = get_bundle_versions_base_folder(name)
    version = file.relative_to(versions).parts[0] if file.is_relative_to(versions) else None
    DagBundlesManager().get_bundle(name, version).initialize()  # type: ignore[no-untyped-call]
    return file


def running_dag_file() -> Path | None:
    """Return the file of the DAG whose task this process is running, if it is running one."""
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.sdk import get_current_context
    else:
        from airflow.operators.python import get_current_context
    try:
        return Path(get_current_context()["dag"].fileloc)
    except (RuntimeError, AirflowException):  # Airflow's way of saying that there is no task.
        return None


def _downloads() -> Path:
    from airflow.dag_processing.bundles.base import get_bundle_storage_root_path

    return Path(get_bundle_storage_root_path())  # type: ignore[no-untyped-call]
