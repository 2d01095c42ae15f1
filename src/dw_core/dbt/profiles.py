"""A dbt project's settings and its profile, read without dbt and without ever copying a secret."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from dw_core.errors import ConfigError, did_you_mean

_FILTERS = ("as_bool", "as_native", "as_number", "as_text", "int", "string")
_COMPUTES = re.compile(rf"\{{%|\bif\b|\|(?!\s*({'|'.join(_FILTERS)})\b)|\)\s*[.\[]")
"""A tag, a condition, any other filter, or a method or index on a call's result."""


@dataclass(frozen=True)
class DbtProfile:
    """One target of a profile in profiles.yml, with its fields as they are written."""

    file: Path
    name: str
    target: str
    fields: dict[str, Any]

    def get(self, *keys: str) -> str:
        """The first of `keys` that is set. `env_var('X')` becomes `${X}`."""
        for key in keys:
            if self.fields.get(key) not in (None, ""):
                return _render(self.fields[key], f"`{key}` in {self.file}", _env_reference)
        return ""


def find_project(start: Path) -> Path:
    """The folder of dbt_project.yml: `start`, or the only one just below it."""
    if (start / "dbt_project.yml").is_file():
        return start
    found = list(start.glob("*/dbt_project.yml"))
    if len(found) == 1:
        return found[0].parent
    problem = "are several dbt projects" if found else "is no dbt_project.yml"
    raise ConfigError(
        f"There {problem} in {start}. Name the project's folder with --project-dir. "
        "Without dbt, a dw.yml needs one line, such as `warehouse: postgresql://user@host/database`."
    )


def manifest_of(project: Path) -> Path:
    """Where dbt writes the project's manifest."""
    file = project / "dbt_project.yml"
    folder = os.environ.get("DBT_TARGET_PATH") or _read_yaml(file).get("target-path") or "target"
    return project / _render(folder, f"`target-path` in {file}", _env_value) / "manifest.json"


def read_profile(project: Path, profiles_dir: Path | None, target: str | None) -> DbtProfile:
    """The project's profile at `target`, or at its default one. Raises ConfigError if there is none."""
    file = _find_profiles(project, profiles_dir)
    settings = project / "dbt_project.yml"
    name = _render(_read_yaml(settings).get("profile") or "", f"`profile` in {settings}", _env_value)
    profile = _pick(_read_yaml(file), name, f"{file} has no profile")
    target = target or _render(profile.get("target") or "default", f"`target` in {file}", _env_value)
    fields = _pick(profile.get("outputs"), target, f"The profile {name} has no target")
    return DbtProfile(file, name, target, fields)


def _find_profiles(project: Path, profiles_dir: Path | None) -> Path:
    """Look for profiles.yml where dbt does."""
    named = profiles_dir or os.environ.get("DBT_PROFILES_DIR")
    folders = [Path(named)] if named else [project, Path.home() / ".dbt"]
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
        data = yaml.safe_load(file.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}. Check its permissions.") from None
    except yaml.YAMLError as error:  # Its own message quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        line = f" on line {mark.line + 1}" if mark else ""
        raise ConfigError(f"{file} is not valid YAML{line}. `dbt debug` says more.") from None
    return data if isinstance(data, dict) else {}


def _env_reference(var: str, default: object = None) -> str:
    """An `env_var` that gives dw.yml's reference to the variable."""
    return f"${{{var}}}" if default is None else f"${{{var}:-{default}}}"


def _env_value(var: str, default: object = None) -> object:
    """An `env_var` that gives the variable's value, as dbt's does."""
    value = os.environ.get(var, default)
    if value is None:
        raise ConfigError(f"dbt's settings need the environment variable {var}. Set it.")
    return value


def _render(value: object, where: str, env_var: object) -> str:
    """A setting with its Jinja rendered. `where` names the setting in errors."""
    text = str(value)
    if not re.search(r"\{[{%]", text):
        return text
    environment = SandboxedEnvironment(undefined=StrictUndefined)
    for name in _FILTERS:
        environment.filters[name] = lambda unchanged: unchanged
    # A condition or a change of case would act on the reference's own text, not on its value.
    if env_var is _env_reference and _COMPUTES.search(text):
        raise ConfigError(f"{where} computes its value, which dw.yml cannot.")
    try:
        return environment.from_string(text).render(env_var=env_var).strip()
    except (TemplateError, TypeError):
        raise ConfigError(f"{where} uses more of Jinja than env_var().") from None
