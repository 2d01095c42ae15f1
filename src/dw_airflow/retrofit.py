"""Adds the gates and checks that dw.yml asks for to DAGs that were written without them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from airflow.exceptions import AirflowClusterPolicyViolation

import dw_core
from dw_airflow.check import DwCheckOperator
from dw_airflow.compat import DAG
from dw_airflow.compat.tasks import can_skip_children
from dw_airflow.gate import DwGateSensor
from dw_airflow.guards import can_guard, guard
from dw_airflow.policy_rules import Rule, rules_for

# With these, one more parent that succeeds changes nothing, and the task waits for it.
_WAITS_FOR_ALL = ("all_success", "none_failed", "none_failed_min_one_success", "none_skipped", "all_done")


def retrofit(dag: DAG) -> None:
    """Apply dw.yml's rules for this DAG.

    A rule that cannot be applied is an import error: running the DAG unprotected would be worse.
    """
    try:
        _apply(dag, rules_for(dag.dag_id, Path(dag.fileloc)))
    except dw_core.DwError as error:
        raise AirflowClusterPolicyViolation(f"dw-gate's cluster policy: {error}") from None


def _apply(dag: DAG, rules: list[Rule]) -> None:
    """Add the checks, then the gates, leaving out any that the DAG has already."""
    authored = [task for task in dag.tasks if not task.task_id.startswith(("dw_gate__", "dw_check__"))]
    # Placed first, so that "the start" and "the end" mean the DAG as its author wrote it.
    placed = [(rule, _anchors(dag, authored, rule)) for rule in rules if _task_id(rule) not in dag.task_dict]
    children = {task.task_id: list(task.downstream_list) for task in authored}
    for rule, anchors in placed:
        if rule.kind == "checks":
            readers = []
            for task in anchors:
                readers += children[task.task_id]
            _add_check(dag, rule, anchors, readers)
    for rule, anchors in placed:
        if rule.kind == "gates":
            _add_gate(dag, rule, anchors)


def _task_id(rule: Rule) -> str:
    """Name the rule's task, such as `dw_gate__sales_report`."""
    words = (f"dw_{rule.kind.removesuffix('s')}", rule.subject, *rule.tasks)
    return re.sub(r"[^\w-]", "_", "__".join(words))[:200]


def _anchors(dag: DAG, authored: list[Any], rule: Rule) -> list[Any]:
    """Return the tasks that the rule's gate goes before, or its check after."""
    if rule.tasks:
        anchors = []
        for name in rule.tasks:
            anchors += _named(dag, authored, name, rule)
        return anchors
    work = [task for task in authored if not task.is_teardown]
    if not work:
        raise dw_core.DwError(f"{dag.dag_id} has no task. Remove it from airflow.{rule.kind} in dw.yml.")
    return _first_or_last(work, rule)


def _named(dag: DAG, authored: list[Any], name: str, rule: Rule) -> list[Any]:
    """Return the task of this name, or the first or last tasks of a task group."""
    if name in dag.task_dict:
        return [dag.task_dict[name]]
    members = [task for task in authored if task.task_id.startswith(f"{name}.") and not task.is_teardown]
    if members:
        return _first_or_last(members, rule)
    known = ", ".join(task.task_id for task in authored[:20])
    raise dw_core.DwError(f'{dag.dag_id} has no task "{name}". Name one of these in dw.yml: {known}.')


def _first_or_last(tasks: list[Any], rule: Rule) -> list[Any]:
    """Return the first of the tasks for a gate, and the last for a check."""
    ids = {task.task_id for task in tasks}
    if rule.kind == "gates":
        return [task for task in tasks if ids.isdisjoint(task.upstream_task_ids)]
    return [task for task in tasks if ids.isdisjoint(task.downstream_task_ids)]


def _add_check(dag: DAG, rule: Rule, builders: list[Any], readers: list[Any]) -> None:
    """Put a check after the tasks that build, and before those of their children that would wait for it."""
    for task in builders:
        if can_skip_children(task):
            raise dw_core.DwError(
                f"{task.task_id} is a branch and could skip the check. Set `after` to the task that builds."
            )
    check = DwCheckOperator(
        table=rule.subject, trigger_rule="none_failed_min_one_success", **_task_arguments(dag, rule, builders)
    )
    check.set_upstream(builders)
    earlier = _ids_with_relatives(builders, upstream=True)
    for task in readers:
        if task.trigger_rule in _WAITS_FOR_ALL and task.task_id not in earlier:
            check.set_downstream(task)


def _add_gate(dag: DAG, rule: Rule, readers: list[Any]) -> None:
    """Put a gate before the tasks that read, and guard them."""
    for task in readers:
        if task.trigger_rule not in _WAITS_FOR_ALL and task.upstream_task_ids:
            raise dw_core.DwError(
                f"{task.task_id} has a trigger rule that would not wait for a gate. "
                "Set `before` to another task."
            )
    parents = _parents_of_gate(readers)
    # A gate fails or skips when its one reader would have. It must not decide that for several.
    trigger_rule = readers[0].trigger_rule if len(readers) == 1 and parents else "all_done"
    gate = DwGateSensor(name=rule.subject, trigger_rule=trigger_rule, **_task_arguments(dag, rule, readers))
    gate.set_upstream(parents)
    gate.set_downstream(readers)
    for task in _tasks_to_guard(readers):
        guard(task, rule.subject, config=rule.file)


def _parents_of_gate(readers: list[Any]) -> list[Any]:
    """Return the readers' parents, so that the gate looks as late as it can. A branch would skip it."""
    protected = _ids_with_relatives(readers, upstream=False)
    parents = {}
    for task in readers:
        for parent in task.upstream_list:
            if parent.task_id not in protected and not can_skip_children(parent):
                parents[parent.task_id] = parent
    return list(parents.values())


def _ids_with_relatives(tasks: list[Any], *, upstream: bool) -> set[str]:
    """Return the ids of the tasks, and of all that is upstream, or else downstream, of them."""
    ids = set()
    for task in tasks:
        ids.add(task.task_id)
        ids.update(task.get_flat_relative_ids(upstream=upstream))
    return ids


def _tasks_to_guard(tasks: list[Any]) -> list[Any]:
    """Return the first tasks, from these on, that start on a worker.

    The scheduler completes an EmptyOperator by itself, so its children take the guard in its place.
    """
    to_guard = []
    seen = set()
    pending = list(tasks)
    while pending:
        task = pending.pop()
        if task.task_id in seen:
            continue
        seen.add(task.task_id)
        if not can_guard(task):
            pending += task.downstream_list
        elif not task.is_teardown:
            to_guard.append(task)
    return to_guard


def _task_arguments(dag: DAG, rule: Rule, anchors: list[Any]) -> dict[str, Any]:
    arguments = {"task_id": _task_id(rule), "dag": dag, "start_date": anchors[0].start_date}
    arguments["config"] = rule.file
    if rule.kind == "gates":  # A DAG's usual limit on a task's time is not meant for a wait of hours.
        arguments["execution_timeout"] = None
    return arguments
