"""The ``airflow`` section of dw.yml. Every DAG parse reads it, so the core's models stay out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

import dw_core
from dw_airflow.config_file import default_config
from dw_core.extension import read_yaml_bytes

# For each list: the key that names what to gate or check, and the key that says where.
_KEYS = {"gates": ("name", "before"), "checks": ("table", "after")}


@dataclass(frozen=True)
class Rule:
    """One gate or check to add to a DAG."""

    kind: str
    """The list that it is in: `gates` or `checks`."""
    dag: str
    subject: str
    """What to gate or check."""
    tasks: tuple[str, ...]
    """What the gate goes before, or the check after. Empty for the DAG's start or end."""
    file: str | None = None
    """The dw.yml that has the rule, if that is not the DAG's own."""


def rules_for(dag_id: str, dag_file: Path) -> list[Rule]:
    """Return a DAG's rules. A bundle's own dw.yml adds to those in the DAGs folder's, and cancels none.

    :raises DwError: If dw.yml is missing, or the section is malformed.
    """
    own, common = default_config(dag_file), default_config()
    if own is None:
        raise dw_core.DwError("[dw] cluster_policy is on, but there is no dw.yml. Name it with [dw] config.")
    rules = [rule for rule in read_rules(own) if rule.dag == dag_id]
    if common and common != own and common.exists():
        for rule in read_rules(common):
            if rule.dag == dag_id and rule not in rules:
                rules.append(replace(rule, file=str(common)))
    return rules


def read_rules(path: Path) -> tuple[Rule, ...]:
    """Return the rules of every DAG. Raises DwError if the file is missing, or the section is malformed."""
    try:
        return _read(path, path.stat().st_mtime_ns)
    except OSError as error:
        raise dw_core.DwError(f"Cannot read {path}: {error.strerror}. Correct [dw] config.") from None
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        line = f" line {mark.line + 1}" if mark else ""
        raise dw_core.DwError(f"{path}{line} is not valid YAML. Correct it.") from None


@lru_cache(maxsize=2)
def _read(path: Path, _modified: int) -> tuple[Rule, ...]:
    """Parse the file. Its time of modification is an argument so that a change empties the cache."""
    document = yaml.load(read_yaml_bytes(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    if not isinstance(document, dict):
        return ()
    section = document.get("airflow") or {}
    if not isinstance(section, dict) or set(section) - set(_KEYS):
        raise dw_core.DwError(f"{path}: `airflow` takes the lists `gates` and `checks`, and nothing else.")
    rules = []
    for kind, entries in section.items():
        for number, entry in enumerate(_as_list(entries), 1):
            rules.append(_parse_rule(kind, entry, f"{path}: entry {number} of airflow.{kind}"))
    return tuple(rules)


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    if isinstance(value, list):
        return value
    return [value]


def _parse_rule(kind: str, entry: Any, where: str) -> Rule:
    """Validate one entry. `where` names it in the error."""
    subject, place = _KEYS[kind]
    if isinstance(entry, dict) and not set(entry) - {"dag", subject, place}:
        tasks = _as_list(entry.get(place))
        if all(isinstance(text, str) and text for text in (entry.get("dag"), entry.get(subject), *tasks)):
            return Rule(kind, entry["dag"], entry[subject], tuple(tasks))
    raise dw_core.DwError(
        f"{where} should read {{dag: DAG_ID, {subject}: NAME, {place}: [TASK_ID]}}, with `{place}` optional."
    )
