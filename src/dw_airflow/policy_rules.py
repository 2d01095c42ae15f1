"""The ``airflow`` section of dw.yml. Every DAG parse reads it, so the core's models stay out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

import dw_core
from dw_airflow import settings

# For each list: the key that names what to gate or check, and the key that says where.
_KEYS = {"gates": ("name", "before"), "checks": ("table", "after")}


@dataclass(frozen=True)
class Rule:
    kind: str
    dag: str
    subject: str
    tasks: tuple[str, ...]


def read_rules() -> tuple[Rule, ...]:
    path = settings.default_config()
    if path is None:
        raise dw_core.DwError("[dw] cluster_policy is on, but there is no dw.yml. Name it with [dw] config.")
    try:
        return _read(path, path.stat().st_mtime_ns)
    except OSError as error:
        raise dw_core.DwError(f"Cannot read {path}: {error.strerror}. Correct [dw] config.") from None
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold a password.
        line = f" line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise dw_core.DwError(f"{path}{line} is not valid YAML. Correct it.") from None


@lru_cache(maxsize=1)
def _read(path: Path, _changed: int) -> tuple[Rule, ...]:
    document = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    section = (document.get("airflow") if isinstance(document, dict) else None) or {}
    if not isinstance(section, dict) or set(section) - set(_KEYS):
        raise dw_core.DwError(f"{path}: `airflow` takes the lists `gates` and `checks`, and nothing else.")
    return tuple(
        _rule(kind, entry, f"{path}: entry {number} of airflow.{kind}")
        for kind, entries in section.items()
        for number, entry in enumerate(_listed(entries), 1)
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _rule(kind: str, entry: Any, where: str) -> Rule:
    subject, place = _KEYS[kind]
    if isinstance(entry, dict) and not set(entry) - {"dag", subject, place}:
        tasks = _listed(entry.get(place))
        if all(isinstance(text, str) and text for text in (entry.get("dag"), entry.get(subject), *tasks)):
            return Rule(kind, entry["dag"], entry[subject], tuple(tasks))
    raise dw_core.DwError(
        f"{where} should read {{dag: DAG_ID, {subject}: NAME, {place}: [TASK_ID]}}, with `{place}` optional."
    )
