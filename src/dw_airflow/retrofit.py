"""Adds the gates and checks that dw.yml asks for to DAGs that were written without them."""

from __future__ import annotations

import re
from typing import Any

from airflow.exceptions import AirflowClusterPolicyViolation

import dw_core
from dw_airflow.check import DwCheckOperator
from dw_airflow.compat import DAG, can_skip_children
from dw_airflow.gate import DwGateSensor
from dw_airflow.guards import can_guard, guard
from dw_airflow.policy_rules import Rule, read_rules

# With these, one more parent that succeeds changes nothing, and the task waits for it.
_WAITS_FOR_ALL = ("all_success", "none_failed", "none_failed_min_one_success", "none_skipped", "all_done")


def retrofit(dag: DAG) -> None:
    """A rule that cannot be applied is an import error: running the DAG unprotected would be worse."""
    try:
        rules = [rule for rule in read_rules() if rule.dag == dag.dag_id]
        theirs = [task for task in dag.tasks if not task.task_id.startswith(("dw_gate__", "dw_check__"))]
        # Placed first, so that "the start" and "the end" mean the DAG as its author wrote it.
        placed = [
            (rule, _anchors(dag, theirs, rule)) for rule in rules if _task_id(rule) not in dag.task_dict
        ]
        children = {task.task_id: list(task.downstream_list) for task in theirs}
        for rule, anchors in placed:
            if rule.kind == "checks":
                _add_check(
                    dag, rule, anchors, [child for task in anchors for child in children[task.task_id]]
                )
        for rule, anchors in placed:
            if rule.kind == "gates":
                _add_gate(dag, rule, anchors)
    except dw_core.DwError as error:
        raise AirflowClusterPolicyViolation(f"dw-gate's cluster policy: {error}") from None


def _task_id(rule: Rule) -> str:
    words = (f"dw_{rule.kind[:-1]}", rule.subject, *rule.tasks)
    return re.sub(r"[^\w-]", "_", "__".join(words))[:200]


def _anchors(dag: DAG, theirs: list[Any], rule: Rule) -> list[Any]:
    if rule.tasks:
        return [task for name in rule.tasks for task in _named(dag, theirs, name, rule)]
    work = [task for task in theirs if not task.is_teardown]
    if not work:
        raise dw_core.DwError(f"{dag.dag_id} has no task. Remove it from airflow.{rule.kind} in dw.yml.")
    return _edge(work, rule)


def _named(dag: DAG, theirs: list[Any], name: str, rule: Rule) -> list[Any]:
    """A task, or the first or last tasks of a task group."""
    if name in dag.task_dict:
        return [dag.task_dict[name]]
    if members := [task for task in theirs if task.task_id.startswith(f"{name}.") and not task.is_teardown]:
        return _edge(members, rule)
    known = ", ".join(task.task_id for task in theirs[:20])
    raise dw_core.DwError(f'{dag.dag_id} has no task "{name}". Name one of these in dw.yml: {known}.')


def _edge(tasks: list[Any], rule: Rule) -> list[Any]:
    ids = {task.task_id for task in tasks}
    side = "upstream_task_ids" if rule.kind == "gates" else "downstream_task_ids"
    return [task for task in tasks if not ids & getattr(task, side)]


def _add_check(dag: DAG, rule: Rule, builders: list[Any], readers: list[Any]) -> None:
    if branch := next((task for task in builders if can_skip_children(task)), None):
        raise dw_core.DwError(
            f"{branch.task_id} is a branch and could skip the check. Set `after` to the task that builds."
        )
    check = DwCheckOperator(
        table=rule.subject, trigger_rule="none_failed_min_one_success", **_common(dag, rule, builders)
    )
    check.set_upstream(builders)
    earlier = {task_id for task in builders for task_id in task.get_flat_relative_ids(upstream=True)}
    earlier |= {task.task_id for task in builders}
    check.set_downstream(
        [t for t in readers if t.trigger_rule in _WAITS_FOR_ALL and t.task_id not in earlier]
    )


def _add_gate(dag: DAG, rule: Rule, readers: list[Any]) -> None:
    if odd := next(
        (t for t in readers if t.trigger_rule not in _WAITS_FOR_ALL and t.upstream_task_ids), None
    ):
        raise dw_core.DwError(
            f"{odd.task_id} has a trigger rule that would not wait for a gate. Set `before` to another task."
        )
    protected = {task_id for task in readers for task_id in task.get_flat_relative_ids(upstream=False)}
    protected |= {task.task_id for task in readers}
    # The gate looks as late as it can. It keeps out from under a branch, which would skip it.
    parents = {
        parent.task_id: parent
        for task in readers
        for parent in task.upstream_list
        if parent.task_id not in protected and not can_skip_children(parent)
    }
    # A gate fails or skips when its one reader would have. It must not decide that for several.
    trigger_rule = readers[0].trigger_rule if len(readers) == 1 and parents else "all_done"
    gate = DwGateSensor(name=rule.subject, trigger_rule=trigger_rule, **_common(dag, rule, readers))
    gate.set_upstream(list(parents.values()))
    gate.set_downstream(readers)
    for task in _first_to_run(readers):
        guard(task, rule.subject)


def _first_to_run(tasks: list[Any]) -> list[Any]:
    """The scheduler completes an EmptyOperator by itself, so its children take the guard in its place."""
    found: dict[str, Any] = {}
    pending = list(tasks)
    while pending:
        task = pending.pop()
        if task.task_id not in found:
            found[task.task_id] = task
            pending += [] if can_guard(task) else task.downstream_list
    return [task for task in found.values() if can_guard(task) and not task.is_teardown]


def _common(dag: DAG, rule: Rule, anchors: list[Any]) -> dict[str, Any]:
    # A DAG's usual limit on a task's time is not meant for a wait of hours.
    limit = {"execution_timeout": None} if rule.kind == "gates" else {}
    return {"task_id": _task_id(rule), "dag": dag, "start_date": anchors[0].start_date, **limit}
