"""A dbt project's settings and its profile, read without dbt and without ever copying a secret."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from dw_core.config.yaml_limits import TooLarge, read_limited
from dw_core.dbt.settings_jinja import Unset, for_config, rendered
from dw_core.errors import ConfigError, did_you_mean


@dataclass(frozen=True)
class DbtProfile:
    """One target of a profile in profiles.yml, with its fields as they are written."""

    file: Path
    name: str
    target: str
    fields: dict[str, Any]
    others: tuple[DbtProfile, ...] = ()
    """The profile's other targets."""

    def get(self, *keys: str) -> str:
        """The first of `keys` that is set, as text for dw.yml. One that comes out empty here is not set."""
        for key in keys:
            if self.fields.get(key) is not None and self.value(key) != "":
                return for_config(self.fields[key], self.where(key))
        return ""

    def value(self, *keys: str) -> str | None:
        """The first of `keys` as dbt renders it here. None if that needs a variable which is not set."""
        for key in keys:
            if self.fields.get(key) is not None:
                try:
                    return rendered(self.fields[key], self.where(key))
                except Unset:
                    return None
        return ""

    def where(self, key: str) -> str:
        """How an error names a field."""
        return f"`{key}` in {self.file}"


def find_project(named: Path | None) -> Path:
    """The folder of dbt_project.yml: the one named, or the only one just below it.

    If none is named, the search starts in the working folder, and like dbt's goes on above it.
    """
    given = named or _dbt_variable("PROJECT_DIR")
    start = Path(given or ".").expanduser().absolute()
    if (start / "dbt_project.yml").is_file():
        return start
    found = list(start.glob("*/dbt_project.yml"))
    if len(found) == 1:
        return found[0].parent
    if not given and not found:
        for folder in start.parents:
            if (folder / "dbt_project.yml").is_file():
                return folder
    problem = "are several dbt projects" if found else "is no dbt_project.yml"
    raise ConfigError(
        f"There {problem} in {start}. Name the project's folder with --project-dir. "
        "Without dbt, a dw.yml needs one line, such as `warehouse: postgresql://user@host/database`."
    )


def manifest_of(project: Path) -> Path:
    """Where dbt writes the project's manifest."""
    file = project / "dbt_project.yml"
    folder = _dbt_variable("TARGET_PATH") or _read_yaml(file).get("target-path") or "target"
    return project / rendered(folder, f"`target-path` in {file}") / "manifest.json"


def read_profile(project: Path, profiles_dir: Path | None, target: str | None) -> DbtProfile:
    """The project's profile at `target`, or at the one that dbt would take. Raises ConfigError."""
    file = _find_profiles(project, profiles_dir)
    settings = project / "dbt_project.yml"
    name = _dbt_variable("PROFILE")
    name = name or rendered(_read_yaml(settings).get("profile") or "", f"`profile` in {settings}")
    profile = _pick(_read_yaml(file), name, f"{file} has no profile")
    target = target or _dbt_variable("TARGET")
    target = target or rendered(profile.get("target") or "default", f"`target` in {file}")
    fields = _pick(profile.get("outputs"), target, f"The profile {name} has no target")
    others = []
    for other, its_fields in profile["outputs"].items():
        if str(other) != target and isinstance(its_fields, dict):
            others.append(DbtProfile(file, name, str(other), its_fields))
    return DbtProfile(file, name, target, fields, tuple(others))


def _dbt_variable(option: str) -> str | None:
    """One of dbt's options from the environment. Since 1.11 each has a second name, which wins."""
    return os.environ.get(f"DBT_ENGINE_{option}") or os.environ.get(f"DBT_{option}")


def _find_profiles(project: Path, profiles_dir: Path | None) -> Path:
    """Look for profiles.yml where dbt does."""
    named = profiles_dir or _dbt_variable("PROFILES_DIR")
    folders = list(dict.fromkeys([project, Path.cwd(), Path.home() / ".dbt"]))
    if named:
        folders = [Path(named).expanduser()]
    for folder in folders:
        if (folder / "profiles.yml").is_file():
            return folder / "profiles.yml"
    raise ConfigError(
        f"There is no profiles.yml in {' or '.join(map(str, folders))}. Name its folder with --profiles-dir."
    )


def _pick(entries: Any, name: str, complaint: str) -> dict[str, Any]:
    """The profile or target called `name`. If there is none, the error starts with `complaint`."""
    known = {}
    if isinstance(entries, dict):
        known = {str(key): entry for key, entry in entries.items() if isinstance(entry, dict)}
    if name not in known:
        hint = did_you_mean(name, known) or f" It has: {', '.join(known) or 'none'}."
        raise ConfigError(f'{complaint} "{name}".{hint}')
    return known[name]


def _read_yaml(file: Path) -> dict[str, Any]:
    """The mapping in a YAML file. Empty if the file holds anything else."""
    try:
        data = yaml.safe_load(read_limited(file))
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}. Check its permissions.") from None
    except TooLarge as error:
        raise ConfigError(f"{file}: {error.problem}") from None
    except yaml.YAMLError as error:  # Its own message quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        line = f" on line {mark.line + 1}" if mark else ""
        raise ConfigError(f"{file} is not valid YAML{line}. `dbt debug` says more.") from None
    return data if isinstance(data, dict) else {}
