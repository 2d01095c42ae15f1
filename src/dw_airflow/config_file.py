"""Finds dw.yml for a DAG that names none.

The working folder is never searched, since it differs from one Airflow process to the next.
"""

from __future__ import annotations

import os
from pathlib import Path

import dw_core
from dw_airflow import settings
from dw_airflow.compat.bundles import bundle_folder


def default_config(dag_file: Path | None = None) -> Path | None:
    """Return the path of dw.yml, or None where connections may stand in for it.

    :raises DwError: If the DAG is in a bundle of its own, and there is no file.
    """
    named = settings.setting("config") or os.environ.get("DW_CONFIG")
    name = Path(named or "dw.yml").expanduser()
    folders = _folders_to_search(dag_file)
    for folder in folders:
        if (folder / name).exists():
            return folder / name
    if named:
        return folders[0] / name  # Opening it gives the error.
    if dag_file and _bundle_of(dag_file):
        raise dw_core.DwError(
            f"There is no dw.yml in {dag_file.parent}, above it in its DAG bundle, or in the DAGs folder. "
            "Add it to the bundle, or name it with config= or [dw] config. To do with the connections "
            "alone, add an empty one."
        )
    return None


def _folders_to_search(dag_file: Path | None) -> list[Path]:
    """A bundle's own file wins over that of the DAGs folder, which wins over those in its subfolders."""
    dags_folder = settings.dags_folder()
    if dag_file is None:
        return [dags_folder]
    if bundle := _bundle_of(dag_file):
        return [*_folders_above(dag_file, bundle), dags_folder]
    if dag_file.is_relative_to(dags_folder):
        return [dags_folder, *_folders_above(dag_file, dags_folder)]
    return [dags_folder, dag_file.parent]


def _bundle_of(dag_file: Path) -> Path | None:
    """The folder of the DAG's bundle, unless that is the DAGs folder."""
    folder = bundle_folder(dag_file)
    return None if folder == settings.dags_folder() else folder


def _folders_above(file: Path, top: Path) -> list[Path]:
    return [folder for folder in file.parents if folder.is_relative_to(top)]
