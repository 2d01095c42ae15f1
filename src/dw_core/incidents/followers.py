"""Failures that only follow from a cause which an incident has already, and so need no diagnosis or plan.

One bad source may fail hundreds of tables. Each is held and verified, and the first few explain them all.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Recheck
from dw_core.incidents.records import Failure

ENOUGH_OF_SAME_CHECKS = 2
ENOUGH_OF_SAME_KINDS = 4
"""How many tables are diagnosed before others follow that fail the same checks, or those on other columns."""


def leading(incident: Incident) -> list[Failure]:
    """The failures that the diagnosis and the plan are about."""
    return [failure for failure in incident.failures if not failure.follows]


def leading_checks(incident: Incident) -> set[Recheck]:
    """The checks that failed in those."""
    return {Recheck(failure.table, result.key) for failure in leading(incident) for result in failure.results}


def follows(incident: Incident, new: Failure, upstream: Collection[str]) -> bool:
    """Whether a table lies below the incident's fault, fails as others did, and is rebuilt by the plan."""
    leaders = leading(incident)
    tables = {failure.table for failure in leaders}
    if len(tables) < ENOUGH_OF_SAME_CHECKS or new.table in tables or new.table not in incident.plan.tables:
        return False
    faulty = tables.union(incident.diagnosis.origins if incident.diagnosis else ())
    if faulty.isdisjoint(upstream):
        return False
    known = [result for failure in leaders for result in failure.results]
    if {result.key for result in new.results} <= {result.key for result in known}:
        return True
    same_kinds = {result.check for result in new.results} <= {result.check for result in known}
    return same_kinds and len(tables) >= ENOUGH_OF_SAME_KINDS


def with_new_leaders(incident: Incident, still_failing: Collection[str]) -> Incident:
    """After a repair that mended the leading tables alone, ask for a diagnosis of some that still fail."""
    if any(failure.table in still_failing for failure in leading(incident)):
        return incident
    chosen = [table for table in incident.tables if table in still_failing][:ENOUGH_OF_SAME_KINDS]
    failures = [replace(each, follows=False) if each.table in chosen else each for each in incident.failures]
    return replace(incident, failures=tuple(failures), diagnosis=None)
