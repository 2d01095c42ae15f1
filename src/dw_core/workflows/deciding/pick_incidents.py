"""From ids, tables and selectors to the incidents that a person means to decide."""

from __future__ import annotations

from collections.abc import Sequence

from dw_core.errors import Refused, UnknownName
from dw_core.incidents.records import DecisionKind
from dw_core.runtime.catalog import resolve
from dw_core.runtime.ledger import list_incidents
from dw_core.runtime.members.incidents import user_names
from dw_core.runtime.project import Project
from dw_core.runtime.selection import select_in_members
from dw_core.store.incidents import number_in
from dw_core.words import listed


def pick_incidents(project: Project, names: Sequence[str], decision: DecisionKind) -> list[str]:
    """The ids of the incidents that are named, then of the open ones in which a selected table failed.

    Raises:
        DwError: A selection has no open incident, or would end the hold of a table that is not in it.
    """
    ids = [f"INC-{number}" for number in map(number_in, names) if number is not None]
    selectors = [name for name in names if number_in(name) is None]
    if not selectors:
        return list(dict.fromkeys(ids))

    try:
        tables = {
            user_names(member)(resolve(member, name).id)
            for member, name in select_in_members(project, selectors)
        }
    except UnknownName as error:
        raise UnknownName(f"{error} For an incident, give an id such as INC-7 from `dw incidents`.") from None
    found = [incident for incident in list_incidents(project) if not tables.isdisjoint(incident.tables)]
    if decision in ("approve", "reject"):  # At L1 there is no plan to decide on.
        found = [incident for incident in found if incident.holding]
    if not found:
        raise Refused(f"There is no incident to {decision} for {listed(selectors)}. See `dw incidents`.")
    for incident in found:
        outside = [table for table in incident.tables if table not in tables]
        if outside and decision in ("accept", "release") and incident.id not in ids:
            raise Refused(
                f"{incident.id} also failed in {listed(outside)}, so nothing was recorded. To {decision} all "
                f"of it, name {incident.id}. For a part, use `dw {decision} {incident.id} --only TABLE`."
            )
    return list(dict.fromkeys([*ids, *(incident.id for incident in found)]))
