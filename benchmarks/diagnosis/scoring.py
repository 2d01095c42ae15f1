"""Compare the origins that dw-gate named with the place where the fault was put."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import artifacts
from .checking import Incident
from .definitions import BenchmarkError, Fault

VERDICTS = ("right", "wrong", "not found", "unnoticed")
Nodes = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Score:
    fault: Fault
    verdict: str
    expected: list[str]
    named: list[str]
    failed_checks: list[str]
    failures: list[str]
    queries: int
    seconds: float
    incidents: list[Incident]


def expected_origins(fault: Fault, faulty: Path, control: Path) -> list[str]:
    """Give the unique ids of the nodes that may be named."""
    nodes = artifacts.read_nodes(faulty)
    if fault.origin is None:
        expected = _recompiled(artifacts.read_nodes(control), nodes)
    else:
        expected = _called(fault.place, fault.origin, nodes)
    if not expected:
        raise BenchmarkError(
            f"Its origin is no node of the project. Check `place` and `origin` of {fault.id}."
        )
    return expected


def named_origins(incidents: list[Incident], faulty: Path) -> list[str]:
    """Give the origins of all the incidents, as dbt's unique ids where dbt knows them."""
    unique_ids = {}
    for unique_id, node in artifacts.read_nodes(faulty).items():
        relation = (node["relation_name"] or unique_id).replace('"', "").lower()
        unique_ids[relation] = unique_id
        unique_ids[relation.partition(".")[2]] = unique_id
    named = set()
    for diagnosis in _diagnoses(incidents):
        for origin in diagnosis["origins"]:
            named.add(unique_ids.get(origin.lower(), origin))
    return sorted(named)


def verdict(incidents: list[Incident], named: list[str], expected: list[str]) -> str:
    if not incidents:
        return "unnoticed"
    if not named:
        return "not found"
    if set(named) <= set(expected):
        return "right"
    return "wrong"


def failed_checks(incidents: list[Incident]) -> list[str]:
    kinds = set()
    for incident in incidents:
        for failure in incident["failures"]:
            kinds.update(result["check"] for result in failure["results"])
    return sorted(kinds)


def queries_used(incidents: list[Incident]) -> int:
    return sum(diagnosis["queries"] for diagnosis in _diagnoses(incidents))


def _diagnoses(incidents: list[Incident]) -> list[dict[str, Any]]:
    return [incident["diagnosis"] for incident in incidents if incident["diagnosis"]]


def _called(resource_type: str, name: str, nodes: Nodes) -> list[str]:
    found = []
    for unique_id, node in nodes.items():
        if node["resource_type"] == resource_type and node["name"] == name:
            found.append(unique_id)
    return found


def _recompiled(before: Nodes, after: Nodes) -> list[str]:
    """Give the models whose compiled SQL changed although their own file did not."""
    changed = []
    for unique_id, node in after.items():
        earlier = before.get(unique_id, {})
        same_file = earlier.get("raw_code") == node.get("raw_code")
        if same_file and earlier.get("compiled_code") != node.get("compiled_code"):
            changed.append(unique_id)
    return changed
