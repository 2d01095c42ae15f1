"""May this table or consumer be read?"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy.engine import Connection

from dw_core.errors import DwError, UnknownName, log_handled
from dw_core.lineage.graph import Graph, Node
from dw_core.runtime.catalog import catalog_of, require_known_lineage, resolve, resolved_catalog
from dw_core.runtime.members.names import divide, locate_id
from dw_core.runtime.members.results import one_clearance
from dw_core.runtime.name_or_selector import as_selector, known_tables
from dw_core.runtime.project import Project
from dw_core.runtime.renames.succession import inherited_holds, with_inherited
from dw_core.store import holds
from dw_core.store.holds import Hold
from dw_core.views.clearance import Clearance

if TYPE_CHECKING:
    from dw_core.checks.results import Window
    from dw_core.incidents.incident import Incident
    from dw_core.views.publication import PublishedState


def gate(
    project: Project,
    name: str,
    *,
    exclude: str | None = None,
    run_id: str | None = None,
    to_build: bool = False,
    checked_within: timedelta | None = None,
    checked_since: datetime | None = None,
    window: Window | None = None,
    last_good: bool | timedelta = False,
) -> Clearance:
    """Ask whether anything holds a table or consumer, or lies upstream of it.

    Args:
        project: From `Project.load`.
        name: A table or a consumer. A dbt selector or a pattern is clear only if all of its tables are.
        exclude: The same, for tables to leave out of those.
        run_id: The caller's run. A hold lets its own rebuild through to tables, and on to consumers once
            the checks have passed again.
        to_build: Ask whether the table may be built, which its own failure does not forbid.
        checked_within: Also ask for a check this recent, of the table or of those that a consumer reads.
            A backfill of an old window is none.
        checked_since: The same, as a time with its zone.
        window: The period that the caller reads. A fault that is known to lie in other windows lets it pass.
        last_good: Go on with what was last published, while a newer build is kept back. A timedelta is
            the oldest data to go on with.

    Returns:
        The answer. Only the status `clear` lets work go on.

    Raises:
        DwError: The name is unknown, or the store does not answer. Neither is a pass.
    """
    since = earliest_check(project, checked_within, checked_since)
    require_reader(window, last_good)
    if project.is_whole:
        ask = partial(
            gate, run_id=run_id, to_build=to_build, checked_since=since, window=window, last_good=last_good
        )
        parts = gate_parts(project, name, exclude)
        return one_clearance(
            name, [(member, ask(member, text, exclude=less)) for member, text, less in parts]
        )
    catalog = catalog_of(project)
    is_selection = bool(exclude or as_selector(catalog, name))
    if is_selection:
        nodes = _selected(project, name, exclude, must_be_checked=since is not None)
    else:
        nodes = [resolve(project, name, catalog)]
    for node in nodes:
        _require_known_inputs(project, node)

    catalog = resolved_catalog(project)
    graph = catalog.lineage
    asked = [node.id for node in nodes]
    require_known_lineage(catalog, asked)
    with project.store.read() as connection:
        found = holds.on(connection, [*asked, *graph.upstream(*asked)])
        if to_build and found:
            found = _forbidding_build(connection, graph, found, nodes)
        if inherited := inherited_holds(connection, catalog.succession):
            found = with_inherited(found, inherited, heirs(graph, nodes, to_build=to_build))
        if run_id:
            found = _without_own_rebuild(connection, found, nodes[0], run_id)
        stale: tuple[PublishedState, ...] = ()
        if can_be_narrowed(found, window, last_good):
            from dw_core.runtime.gates.narrowing import Reader, narrowed

            reader = Reader(nodes, to_build, window, last_good)
            found, stale = narrowed(project, catalog, connection, found, reader)
        if since:
            found += _not_checked_since(project, connection, all_tables_read(graph, nodes), since)
    return Clearance(name if is_selection else nodes[0].id, found, stale)


def list_holds(project: Project) -> tuple[Hold, ...]:
    """Every hold that is in force: those of incidents, oldest first, then the checks that could not run.

    Args:
        project: From `Project.load`.
    """
    with project.store.read() as connection:
        return holds.on(connection, None)


def gate_parts(project: Project, name: str, exclude: str | None) -> list[tuple[Project, str, str | None]]:
    """Each member that a gate's question is for, with the `name` and the `exclude` to ask it."""
    shares = divide(project, [name], [exclude] if exclude else ())
    return [(share.member, " ".join(share.wanted), " ".join(share.excluded) or None) for share in shares]


def _selected(project: Project, name: str, exclude: str | None, *, must_be_checked: bool) -> list[Node]:
    """A table that only the warehouse knows has no hold, so that is asked only if it makes a difference."""
    if not must_be_checked:
        try:
            return known_tables(resolved_catalog(project), name, exclude)
        except UnknownName:
            log_handled()
    from dw_core.runtime.selection import select_tables

    for text in filter(None, (name, exclude)):
        if as_selector(catalog_of(project), text):
            select_tables(project, [text])
        else:
            resolve(project, text)
    return known_tables(catalog_of(project), name, exclude)


def _require_known_inputs(project: Project, node: Node) -> None:
    """A consumer that reads a misspelt table would never be held, so what it reads must exist."""
    if not project.has_warehouse and not project.members:
        return
    graph = resolved_catalog(project).lineage
    for table in graph.nearest_tables(node.id):
        member, name = locate_id(project, table)
        if graph.nodes[table].confirmed or not member.has_warehouse:
            continue
        try:
            resolve(member, graph.nodes[table].relation or name)
        except UnknownName as error:
            raise UnknownName(f"{node.id} reads a table that is not known. {error}") from None


def require_reader(window: object, last_good: object) -> None:
    """Refuse arguments of the wrong type on every call, and not only once something is held."""
    if not isinstance(last_good, bool | timedelta):
        raise DwError(f"last_good is {last_good!r}. Pass True, or the oldest data to take as a timedelta.")
    if window is not None and not hasattr(window, "start"):
        raise DwError(f"window is {window!r}. Pass a dw_core.Window.")


def can_be_narrowed(found: Sequence[Hold], window: Window | None, last_good: bool | timedelta) -> bool:
    """Whether some of the holds may not concern the reader. If not, that code is never loaded."""
    return any(window or last_good is not False or hold.awaits_publication for hold in found)


def earliest_check(project: Project, within: timedelta | None, since: datetime | None) -> datetime | None:
    """The time from which on a check counts as recent, if one is asked for."""
    limits = []
    if since is not None:
        if not isinstance(since, datetime) or since.utcoffset() is None:
            raise DwError(f"checked_since is {since}, which is no time with a zone. Pass an aware datetime.")
        limits.append(since)
    if within is not None:
        age = within or timedelta(0)
        if not isinstance(age, timedelta) or age < timedelta(0):
            raise DwError(f"checked_within is {within!r}. Pass a timedelta of zero or more.")
        limits.append(project.now() - age)
    return max(limits, default=None)


def all_tables_read(graph: Graph, nodes: Sequence[Node]) -> list[str]:
    """The stored tables that the nodes are or read. Several nodes are always tables."""
    if len(nodes) == 1:
        return graph.nearest_tables(nodes[0].id)
    return [node.id for node in nodes]


def heirs(graph: Graph, nodes: Sequence[Node], *, to_build: bool) -> list[str]:
    """The tables whose holds under a former name count at this gate."""
    starts = [node.id for node in nodes]
    if to_build:
        starts = [parent for node in nodes for parent in graph.parents(node.id)]
    return [*starts, *graph.upstream(*starts)]


def ends_with_build(hold: Hold, tables: Collection[str]) -> bool:
    """Whether only building and checking one of these tables ends the hold, so that it cannot forbid that."""
    return hold.incident is None and hold.table in tables


def _forbidding_build(
    connection: Connection, graph: Graph, found: tuple[Hold, ...], nodes: Sequence[Node]
) -> tuple[Hold, ...]:
    """The holds that keep any of the nodes from being built."""
    if len(nodes) == 1:
        return _from_upstream(connection, found, nodes[0], graph.upstream(nodes[0].id))
    forbidding: set[Hold] = set()
    for node in nodes:
        upstream = graph.upstream(node.id)
        on_node = tuple(hold for hold in holds.on(connection, [node.id, *upstream]) if hold not in forbidding)
        if on_node:
            forbidding.update(_from_upstream(connection, on_node, node, upstream))
    tables = {node.id for node in nodes}
    return tuple(hold for hold in found if hold in forbidding and not ends_with_build(hold, tables))


def _from_upstream(
    connection: Connection, found: tuple[Hold, ...], node: Node, upstream: Sequence[str]
) -> tuple[Hold, ...]:
    """The holds that reach a table through its inputs, and not just from its own failure."""
    on_inputs = holds.on(connection, upstream)
    above = [hold for hold in found if hold in on_inputs or _holds_a_parent(connection, hold, node)]
    return tuple(hold for hold in above if not _is_part_of_repair(connection, hold, node))


def _is_part_of_repair(connection: Connection, hold: Hold, node: Node) -> bool:
    from dw_core.incidents.reach import is_on_way_to_proof
    from dw_core.store import incidents

    return hold.incident is not None and is_on_way_to_proof(
        incidents.as_named_here(connection, hold.incident), node.id
    )


def _holds_a_parent(connection: Connection, hold: Hold, node: Node) -> bool:
    """Goes by the lineage of whoever placed the hold, which may be more than we know."""
    from dw_core.store import incidents

    if hold.incident is None:
        return hold.table != node.id
    impact = incidents.as_named_here(connection, hold.incident).impact
    held = {impacted.id: impacted for impacted in impact if impacted.held}
    if node.id not in held:  # A neighbouring warehouse placed it, and has other ids.
        return hold.table != node.id
    return any(parent in held for parent in held[node.id].parents)


def _without_own_rebuild(
    connection: Connection, found: tuple[Hold, ...], node: Node, run_id: str
) -> tuple[Hold, ...]:
    remaining = []
    for hold in found:
        # A rebuild's run id names its incident, so other incidents need not be read.
        if hold.incident and f"__{hold.incident}__" in run_id:
            from dw_core.store import incidents

            incident = incidents.get(connection, hold.incident)
            if lets_through(incident, run_id, node):
                continue
        remaining.append(hold)
    return tuple(remaining)


def lets_through(incident: Incident, run_id: str, node: Node) -> bool:
    """Whether the run is the incident's own rebuild, and may build this node."""
    rebuild = incident.active_rebuild
    if rebuild is None or rebuild.run_id != run_id:
        return False
    return incident.passing or not node.consumer


def last_checks(project: Project, connection: Connection, tables: Sequence[str]) -> dict[str, datetime]:
    """When each table was last checked, in whichever of the project's warehouses it is."""
    from dw_core.checks.results import OWN_CHECKS
    from dw_core.store import runs

    ids_by_member: dict[Project, dict[str, str]] = {}
    for table in tables:
        member, name = locate_id(project, table)
        ids_by_member.setdefault(member, {})[name] = table
    found = {}
    for member, ids in ids_by_member.items():
        if member is project or member.store.known_scope.is_identified:
            with member.store.standing_in(connection):
                times = runs.last_checked(connection, list(ids), OWN_CHECKS)
            found.update({ids[name]: at for name, at in times.items()})
    return found


def _not_checked_since(
    project: Project, connection: Connection, tables: list[str], since: datetime
) -> tuple[Hold, ...]:
    last_checked = last_checks(project, connection, tables)
    overdue = [table for table in tables if table not in last_checked or last_checked[table] < since]
    return tuple(Hold(table, None, f"no check since {since:%Y-%m-%d %H:%M %Z}") for table in overdue)
