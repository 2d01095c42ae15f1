"""Write a first dw.yml for a dbt project."""

from __future__ import annotations

import os
import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from dw_core.config.store import DEFAULT_URL
from dw_core.dbt.manifest import read_outline, read_project
from dw_core.dbt.profiles import DbtProfile, find_project, manifest_of, read_profile
from dw_core.dbt.starter_config import mart_names, marts_selector, starter_text
from dw_core.dbt.warehouse_url import warehouse_url
from dw_core.errors import ConfigError, DwError, Refused
from dw_core.lineage.dbt_project import DbtProject
from dw_core.names import split_name
from dw_core.runtime.pinning import write_pin
from dw_core.store.engine import Store


@dataclass(frozen=True)
class Started:
    """What the new file holds, and what its user has yet to do."""

    tables: tuple[str, ...]
    """The marts, which the file covers."""
    selector: str
    """It picks them all."""
    consumers: int
    unset: tuple[str, ...]
    """The environment variables that the file reads and that have no value here."""
    no_warehouse: str | None
    """Why the file names no warehouse, if it does not."""
    other_target: str | None = None
    """A warning, if the manifest names the tables of another target than the warehouse's."""
    not_pinned: str | None = None
    """Why the store could not be pinned, if it could not."""


def start(file: Path, project_dir: Path | None, profiles_dir: Path | None, target: str | None) -> Started:
    """Write `file` from a dbt project's manifest and profile. An existing file is never overwritten."""
    exists = Refused(f"{file} exists, and is never overwritten. Name another file with --config.")
    if file.exists():
        raise exists
    project, root = find_project(project_dir), file.absolute().parent
    profile, manifest = read_profile(project, profiles_dir, target), manifest_of(project)
    if not manifest.is_file():
        raise ConfigError(f"There is no {manifest} yet. Run `dbt parse` in {project}, then this again.")
    graph = read_outline(manifest, ()).graph()
    dbt = read_project(manifest, graph.home, project)
    try:
        url = warehouse_url(profile, project, root)
        origin = f"From dbt's profile {profile.name}, target {profile.target}."
    except ConfigError as error:
        url, origin = None, f"{error} Fill in `warehouse` yourself."

    text = starter_text(graph, dbt, Path(os.path.relpath(manifest, root)).as_posix(), url, origin)
    try:
        with file.open("x", encoding="utf-8") as output:
            output.write(text)
    except FileExistsError:
        raise exists from None
    except OSError as error:
        raise ConfigError(
            f"Cannot write {file}: {error.strerror}. Name another file with --config."
        ) from None
    return Started(
        tables=tuple(mart_names(graph, dbt)),
        selector=marts_selector(graph, dbt),
        consumers=sum(node.consumer for node in graph.nodes.values()),
        unset=tuple(name for name in re.findall(r"\$\{(\w+)\}", url or "") if not os.environ.get(name)),
        no_warehouse=None if url else origin,
        other_target=_other_target(profile, dbt),
        not_pinned=_pin_local_store(file),
    )


def _pin_local_store(file: Path) -> str | None:
    """Pin the default store at this path alone: the file will reach checkouts that have their own."""
    try:
        with closing(Store(DEFAULT_URL, file.absolute().parent)) as store:
            write_pin(file, store, only_here=True)
    except DwError as error:
        return f"The store is not pinned. {error}"
    return None


def _other_target(profile: DbtProfile, dbt: DbtProject) -> str | None:
    """A manifest does not name its target, so this goes by where its models are."""
    if _builds_in(profile, dbt):
        return None
    for other in profile.others:
        if _builds_in(other, dbt):
            return (
                f"The manifest names the tables of the target {other.target}, not of {profile.target}. "
                f"Run `dbt parse --target {profile.target}` before you check anything."
            )
    return None


def _builds_in(profile: DbtProfile, dbt: DbtProject) -> bool:
    """Whether some model is in the target's database and schema, or in a schema that dbt names after it."""
    try:
        database = profile.value("database", "dbname", "project") or Path(profile.value("path") or "").stem
        schema = (profile.value("schema", "dataset") or "main").lower()
    except ConfigError:  # A target that cannot be read gives no hint.
        return False
    for node in dbt.nodes.values():
        if node.resource_type == "model" and node.relation:
            *place, _ = [part.text.lower() for part in split_name(node.relation)]
            if place[:1] == [database.lower()] and f"{place[-1]}_".startswith(f"{schema}_"):
                return True
    return False
