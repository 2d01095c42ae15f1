"""Which held consumers have a gate or a guard in some DAG."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dw_core
from dw_airflow import settings
from dw_airflow.compat import hooks_before, parse_dags, values_given
from dw_airflow.gate import DwGateSensor
from dw_airflow.guards import Guard
from dw_airflow.policy_rules import read_rules


@dataclass(frozen=True)
class Coverage:
    exposed: dict[str, list[str]]
    """Each held consumer with no gate, and the incidents that hold it."""
    protected: dict[str, list[str]]
    """Each held consumer with a gate, and the tasks that wait for it."""
    warnings: list[str]


def survey(project: dw_core.Project, folders: Sequence[Path] | None) -> Coverage:
    dags: dict[str, Any] = {}
    warnings = []
    for folder in folders or [settings.dags_folder()]:
        if not folder.exists():
            raise dw_core.DwError(f"There is no {folder}. Name the folder of your DAGs with --dags.")
        parsed, broken = parse_dags(folder.absolute())
        dags |= parsed
        warnings += [f"{file} does not load, so its gates were not seen." for file in broken]
    if settings.cluster_policy():
        missing = dict.fromkeys(rule.dag for rule in read_rules() if rule.dag not in dags)
        warnings += [f"dw.yml has a rule for the DAG {dag_id}, which was not found." for dag_id in missing]

    gates: dict[str, list[str]] = {}
    for task in (task for dag in dags.values() for task in dag.tasks):
        place = f"{task.dag_id}.{task.task_id}"
        for name in _names_watched(task):
            if not isinstance(name, str) or "{{" in name:
                warnings.append(f"{place} learns its name only when it runs, so it is not counted.")
                continue
            try:
                gates.setdefault(dw_core.gate(project, name).name, []).append(place)
            except dw_core.Unreachable:
                raise
            except dw_core.DwError as error:
                warnings.append(f"{place}: {error}")

    held: dict[str, list[str]] = {}
    for incident in dw_core.list_incidents(project):
        for reached in incident.impact:
            if incident.holding and reached.held and reached.consumer:
                held.setdefault(reached.id, []).append(incident.id)
    exposed = {name: incidents for name, incidents in held.items() if name not in gates}
    return Coverage(exposed, {name: gates[name] for name in held if name in gates}, warnings)


def _names_watched(task: Any) -> Iterator[Any]:
    kind = task.operator_class
    # A gate with nothing after it stops nothing, unless it stands for an asset.
    if (
        isinstance(kind, type)
        and issubclass(kind, DwGateSensor)
        and (task.downstream_task_ids or task.outlets)
    ):
        yield from values_given(task, "name")
    yield from (hook.name for hook in hooks_before(task) if isinstance(hook, Guard))
