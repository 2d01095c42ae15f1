"""Which held consumers have a gate or a guard in some DAG."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dw_core
from dw_airflow import settings
from dw_airflow.compat.tasks import hooks_before, parse_dags, values_given
from dw_airflow.config_file import default_config
from dw_airflow.gate import DwGateSensor
from dw_airflow.guards import Guard
from dw_airflow.policy_rules import read_rules
from dw_core import extension


@dataclass(frozen=True)
class Coverage:
    """The held consumers, by whether anything in Airflow makes them wait."""

    exposed: dict[str, list[str]]
    """Each held consumer with no gate, and the incidents that hold it."""
    protected: dict[str, list[str]]
    """Each held consumer with a gate, and the tasks that wait for it."""
    warnings: list[str]
    imported: dict[str, list[str]] = field(default_factory=dict)
    """As `exposed`, for those that only an import knows. Their own tools run them, and no DAG."""


def survey(project: dw_core.Project, folders: Sequence[Path] | None) -> Coverage:
    """Parse the DAGs in the folders, or else in Airflow's own, and match their gates to what is held."""
    warnings: list[str] = []
    dags = _load_dags(folders or [settings.dags_folder()], warnings)
    if settings.cluster_policy():
        for dag_id in _missing_from(dags):
            warnings.append(f"dw.yml has a rule for the DAG {dag_id}, which was not found.")
    gates = _gates_by_name(project, dags, warnings)

    coverage = Coverage({}, {}, warnings)
    tools = tuple(f"{tool}/" for tool in extension.get_setting(project, "import_consumers") or ())
    declared = {name.lower() for name in extension.get_setting(project, "consumers")}
    for name, incidents in _held_consumers(project).items():
        if name in gates:
            coverage.protected[name] = gates[name]
        elif name.startswith(tools) and name not in declared:
            coverage.imported[name] = incidents
        else:
            coverage.exposed[name] = incidents
    return coverage


def _load_dags(folders: Sequence[Path], warnings: list[str]) -> dict[str, Any]:
    """Return the DAGs by id, and add a warning for each file that does not load."""
    dags: dict[str, Any] = {}
    for folder in folders:
        if not folder.exists():
            raise dw_core.DwError(f"There is no {folder}. Name the folder of your DAGs with --dags.")
        parsed, broken = parse_dags(folder.absolute())
        dags |= parsed
        warnings += [f"{file} does not load, so its gates were not seen." for file in broken]
    return dags


def _missing_from(dags: dict[str, Any]) -> list[str]:
    """Return each DAG that the cluster policy has a rule for, and that was not loaded."""
    missing = []
    path = default_config()
    for rule in read_rules(path) if path else ():
        if rule.dag not in dags and rule.dag not in missing:
            missing.append(rule.dag)
    return missing


def _gates_by_name(
    project: dw_core.Project, dags: dict[str, Any], warnings: list[str]
) -> dict[str, list[str]]:
    """Return the tasks that wait for each table or consumer, and add a warning for each unclear name."""
    gates: dict[str, list[str]] = {}
    tasks = []
    for dag in dags.values():
        tasks += dag.tasks
    for task in tasks:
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
    return gates


def _held_consumers(project: dw_core.Project) -> dict[str, list[str]]:
    """Return the incidents that hold each consumer."""
    held: dict[str, list[str]] = {}
    for incident in dw_core.list_incidents(project):
        for reached in incident.impact:
            if incident.holding and reached.held and reached.consumer:
                held.setdefault(reached.id, []).append(incident.id)
    return held


def _names_watched(task: Any) -> Iterator[Any]:
    """Yield the names that a task waits for as a gate, or is guarded by."""
    kind = task.operator_class
    is_gate = isinstance(kind, type) and issubclass(kind, DwGateSensor)
    # A gate with nothing after it stops nothing, unless it stands for an asset.
    if is_gate and (task.downstream_task_ids or task.outlets):
        yield from values_given(task, "name")
    for hook in hooks_before(task):
        if isinstance(hook, Guard):
            yield hook.name
