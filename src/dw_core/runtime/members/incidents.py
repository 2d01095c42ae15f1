"""Which member an incident belongs to, and how the user names its tables."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from dw_core.errors import DwError, StoreUnreachable
from dw_core.names import DEFAULT_WAREHOUSE
from dw_core.runtime.project import Project

if TYPE_CHECKING:
    from dw_core.incidents.incident import Incident

T = TypeVar("T")
log = logging.getLogger("dw_core")


def identify_members(project: Project) -> None:
    """Have the store find each member's warehouse. Call it before a transaction that needs `member_of`."""
    for member in project.members.values():
        member.store.scope()


def stored_members(project: Project) -> list[Project]:
    """The members whose records can be read. An unidentified one would take the others' for its own."""
    if not project.is_whole:
        return [project]
    members = list(project.members.values())
    return [member for member in members if member.store.scope().is_identified] or members


def in_every_member(project: Project, work: Callable[[Project], T]) -> list[tuple[Project, T]]:
    """Do a watcher's work in each. A member that fails stops no other, and is tried again next time."""
    identify_members(project)
    members = stored_members(project)
    if project.is_whole:  # A default that dw.yml leaves out still has incidents to watch.
        members += [
            each for each in project.members.values() if not each.has_warehouse and each not in members
        ]
    done = []
    for member in members:
        try:
            done.append((member, work(member)))
        except DwError as error:
            if isinstance(error, StoreUnreachable) or not project.is_whole:
                raise
            log.warning("The warehouse %s is left for later: %s", member.member_name, error)
    return done


def member_of(project: Project, incident: Incident) -> Project:
    """The member that diagnoses, rebuilds and verifies it. The default gets one from outside, and refuses."""
    if not project.members:
        return project
    scopes = {name: member.store.known_scope for name, member in project.members.items()}
    covering = [name for name, scope in scopes.items() if scope.covers(incident.warehouse)]
    exact = [
        name for name in covering if scopes[name].is_identified and scopes[name].number == incident.warehouse
    ]
    names = exact or covering or [DEFAULT_WAREHOUSE]
    opener = incident.member or DEFAULT_WAREHOUSE
    return project.members[opener if opener in names else names[0]]


def entry_of(member: Project) -> str:
    """What an incident records of the member that opens it."""
    return "" if member.member_name == DEFAULT_WAREHOUSE else member.member_name


def is_own(project: Project, incident: Incident) -> bool:
    """False for the incident of another member, which may be in the same warehouse."""
    return member_of(project, incident) is project


def user_names(member: Project) -> Callable[[str], str]:
    """Turns a member's ids into those that the user writes."""
    if not member.members:
        return str
    return partial(member.members[DEFAULT_WAREHOUSE].viewpoint.translate, origin=member.viewpoint.name)


def as_shown(project: Project, incident: Incident) -> Incident:
    """A stored incident with the user's names for its tables."""
    if not project.members:
        return incident
    from dw_core.incidents.prefixes import with_prefixes

    return with_prefixes(incident, user_names(member_of(project, incident)))
