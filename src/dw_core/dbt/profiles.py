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


@dataclass(frozen=True)
class DbtProfile:
    file: Path
    name: str
    target: str
    fields: dict[str, Any]

    def get(self, *keys: str) -> str:
        """The first of `keys` that is set. `env_var('X')` becomes `${X}`."""
        key = next((key for key in keys if self.fields.get(key) not in (None, "")), None)
        return "" if key is None else _render(self.fields[key], f"`{key}` in {self.file}", _reference)


def find_project(start: Path) -> Path:
    """The folder of dbt_project.yml: `start`, or the only one just below it."""
    found = [start] if (start / "dbt_project.yml").is_file() else []
    found = found or sorted(file.parent for file in start.glob("*/dbt_project.yml"))
    if len(found) != 1:
        where = f"several dbt projects in {start}" if found else f"no dbt_project.yml in {start}"
        raise ConfigError(
            f"There {'are' if found else 'is'} {where}. Name the project's folder with --project-dir. "
            "Without dbt, a dw.yml needs one line, such as `warehouse: postgresql://user@host/database`."
        )
    return found[0]


def manifest_of(project: Path) -> Path:
    file = project / "dbt_project.yml"
    folder = os.environ.get("DBT_TARGET_PATH") or _read(file).get("target-path") or "target"
    return project / _render(folder, f"`target-path` in {file}", _value) / "manifest.json"


def read_profile(project: Path, profiles_dir: Path | None, target: str | None) -> DbtProfile:
    named = profiles_dir or os.environ.get("DBT_PROFILES_DIR")
    folders = [Path(named)] if named else [project, Path.home() / ".dbt"]
    file = next((folder / "profiles.yml" for folder in folders if (folder / "profiles.yml").is_file()), None)
    if file is None:
        raise ConfigError(
            f"There is no profiles.yml in {' or '.join(map(str, folders))}. "
            "Name its folder with --profiles-dir."
        )
    settings = project / "dbt_project.yml"
    name = _render(_read(settings).get("profile") or "", f"`profile` in {settings}", _value)
    profile = _pick(_read(file), name, f"{file} has no profile")
    target = target or _render(profile.get("target") or "default", f"`target` in {file}", _value)
    fields = _pick(profile.get("outputs"), target, f"The profile {name} has no target")
    return DbtProfile(file, name, target, fields)


def _pick(entries: Any, name: str, lacks: str) -> dict[str, Any]:
    known = (
        {str(k): v for k, v in entries.items() if isinstance(v, dict)} if isinstance(entries, dict) else {}
    )
    if name not in known:
        hint = did_you_mean(name, known) or f" It has: {', '.join(known) or 'none'}."
        raise ConfigError(f'{lacks} "{name}".{hint}')
    return known[name]


def _read(file: Path) -> dict[str, Any]:
    try:
        data = yaml.safe_load(file.read_bytes())
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}. Check its permissions.") from None
    except yaml.YAMLError as error:  # Its own message quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        line = f" on line {mark.line + 1}" if mark else ""
        raise ConfigError(f"{file} is not valid YAML{line}. `dbt debug` says more.") from None
    return data if isinstance(data, dict) else {}


def _reference(var: str, default: object = None) -> str:
    return f"${{{var}}}" if default is None else f"${{{var}:-{default}}}"


def _value(var: str, default: object = None) -> object:
    if (value := os.environ.get(var, default)) is None:
        raise ConfigError(f"dbt's settings need the environment variable {var}. Set it.")
    return value


def _render(value: object, where: str, env_var: object) -> str:
    if not re.search(r"\{[{%]", text := str(value)):
        return text
    environment = SandboxedEnvironment(undefined=StrictUndefined)
    environment.filters.update(dict.fromkeys(_FILTERS, lambda value: value))
    # A condition or a change of case would act on the reference's own text, not on its value.
    if env_var is _reference and re.search(
        rf"\{{%|\bif\b|\|(?!\s*({'|'.join(_FILTERS)})\b)|\)\s*[.\[]", text
    ):
        raise ConfigError(f"{where} computes its value, which dw.yml cannot.")
    try:
        return environment.from_string(text).render(env_var=env_var).strip()
    except (TemplateError, TypeError):
        raise ConfigError(f"{where} uses more of Jinja than env_var().") from None
