"""A dbt profile as a warehouse URL. A secret only ever appears as a reference to the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from dw_core.dbt.profiles import DbtProfile
from dw_core.dbt.settings_jinja import variable_behind
from dw_core.errors import ConfigError
from dw_core.warehouse.engines import all_engines, engine_named

_REFERENCE = re.compile(r"(\$\{[^}]*\})")
_REFERENCE_WITH_DEFAULT = re.compile(r"\$\{(\w+):-([^}]+)\}")


def warehouse_url(profile: DbtProfile, project: Path, root: Path) -> str:
    """The URL for dw.yml in the folder `root`. Raises ConfigError for a profile that no URL can stand for."""
    adapter = profile.value("type") or profile.get("type")
    engine = engine_named(adapter)
    if engine is None:
        *others, last = [known.title for known in all_engines()]
        raise ConfigError(f"dw-gate reads {', '.join(others)} and {last}, and this profile is for {adapter}.")
    return engine.url_from_dbt(_Target(profile, project, root))


@dataclass(frozen=True)
class _Target:
    """A profile as the `DbtTarget` that engines read, which documents these methods."""

    profile: DbtProfile
    project: Path
    root: Path

    def get(self, *keys: str) -> str:
        return self.profile.get(*keys)

    def value(self, *keys: str) -> str:
        return self.profile.value(*keys) or ""

    def each(self, key: str) -> list[_Target]:
        listed = self.profile.fields.get(key) or []
        entries = [entry for entry in listed if isinstance(entry, dict)]
        return [replace(self, profile=replace(self.profile, fields=entry)) for entry in entries]

    def has(self, key: str) -> bool:
        return bool(self.profile.fields.get(key))

    def path(self, key: str) -> str:
        path, value = self.get(key), self.value(key)
        if path.startswith("$") and value and not _is_anchored(value) and self.project != self.root:
            return f"{self._from_root('.')}/{path}"  # The variable's own value starts at dbt's folder.
        return self._from_root(path)

    def secret(self, variable: str, *keys: str) -> str:
        for key in keys:
            if not self.has(key):
                continue
            reference = variable_behind(self.profile.fields[key], self.profile.where(key))
            return reference or f"${{DW_WAREHOUSE_{variable}}}"
        return ""

    def sign_in(self) -> str:
        user = self.encode(self.get("user"), safe="")
        password = self.secret("PASSWORD", "password", "pass")
        return f"{user}:{password}" if password else user

    def encode(self, text: str, safe: str = "/") -> str:
        encoded = ""
        for piece in _REFERENCE.split(text):
            encoded += piece if piece.startswith("${") else quote(piece, safe)
        return encoded

    def query(self, options: Mapping[str, str]) -> str:
        pairs = [f"{name}={self.encode(value)}" for name, value in options.items() if value]
        return f"?{'&'.join(pairs)}" if pairs else ""

    def _from_root(self, path: str) -> str:
        """Restate a relative path: dbt takes it from where it runs, and dw.yml from its own folder."""
        if match := _REFERENCE_WITH_DEFAULT.fullmatch(path):
            variable, default = match.groups()
            return f"${{{variable}:-{self._from_root(default)}}}"
        if not path or path.startswith("$") or _is_anchored(path):
            return path
        return Path(os.path.relpath(self.project / path, self.root)).as_posix()


def _is_anchored(path: str) -> bool:
    return path.startswith("~") or Path(path).is_absolute()
