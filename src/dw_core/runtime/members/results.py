"""A member's answers, with the user's names for its tables."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from dw_core.runtime.members.incidents import user_names
from dw_core.runtime.project import Project

if TYPE_CHECKING:
    from dw_core.incidents.planned_changes import PlannedChange
    from dw_core.store.holds import Hold
    from dw_core.views.clearance import Clearance
    from dw_core.views.publication import Publication, PublishedState
    from dw_core.views.report import Report
    from dw_core.views.status import TableStatus

OfTable = TypeVar("OfTable", "Hold", "PublishedState", "Report", "TableStatus")


def shown(member: Project, value: OfTable) -> OfTable:
    """Anything that is about one table."""
    return replace(value, table=user_names(member)(value.table)) if member.members else value


def all_shown(member: Project, values: Iterable[OfTable]) -> tuple[OfTable, ...]:
    """`shown` for each."""
    return tuple(shown(member, value) for value in values)


def shown_change(member: Project, change: PlannedChange) -> PlannedChange:
    """A planned change of one member's tables."""
    return replace(change, tables=tuple(map(user_names(member), change.tables)))


def shown_publication(member: Project, publication: Publication) -> Publication:
    """What became of one member's tables."""
    return replace(
        publication,
        tables=all_shown(member, publication.tables),
        reports=all_shown(member, publication.reports),
        holds=all_shown(member, publication.holds),
    )


def one_clearance(asked: str, answers: list[tuple[Project, Clearance]]) -> Clearance:
    """The members' answers to their parts of one gate's question."""
    holds = [hold for member, answer in answers for hold in all_shown(member, answer.holds)]
    stale = [table for member, answer in answers for table in all_shown(member, answer.stale)]
    member, first = answers[0]
    is_one_node = member.cached_catalog is not None and first.name in member.cached_catalog.graph.nodes
    name = user_names(member)(first.name) if len(answers) == 1 and is_one_node else asked
    return replace(first, name=name, holds=tuple(dict.fromkeys(holds)), stale=tuple(dict.fromkeys(stale)))
