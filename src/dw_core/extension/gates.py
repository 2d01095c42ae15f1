"""Many gates answered from one reading of the store, for a process in which they all wait."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, cached_property, partial

from sqlalchemy.engine import Connection

from dw_core.checks.results import Window
from dw_core.errors import DwError, StoreUnreachable, UnknownName
from dw_core.incidents.incident import Incident
from dw_core.incidents.reach import is_on_way_to_proof
from dw_core.lineage.graph import Node
from dw_core.runtime.catalog import Catalog, catalog_of, require_known_lineage
from dw_core.runtime.members.names import locate_id
from dw_core.runtime.members.results import one_clearance
from dw_core.runtime.name_or_selector import as_selector, known_tables
from dw_core.runtime.project import Project
from dw_core.runtime.renames.succession import inherited_holds, with_inherited
from dw_core.store import holds, incidents
from dw_core.store.holds import Hold
from dw_core.views.clearance import Clearance
from dw_core.workflows.checking.gate import (
    all_tables_read,
    can_be_narrowed,
    earliest_check,
    ends_with_build,
    gate_parts,
    heirs,
    last_checks,
    lets_through,
    require_reader,
)


@dataclass(frozen=True)
class GateQuestion:
    """The arguments of one call of `dw_core.gate`."""

    name: str
    run_id: str | None = None
    to_build: bool = False
    checked_within: timedelta | None = None
    checked_since: datetime | None = None
    exclude: str | None = None
    window: Window | None = None
    last_good: bool | timedelta = False


def gate_all(project: Project, questions: Sequence[GateQuestion]) -> list[Clearance | DwError]:
    """Answer as `gate` would for each question, from one snapshot and a few queries in all.

    It never connects to the warehouse. A name that only the warehouse could confirm is an error here,
    unless it is held: ask `gate` about it.

    Args:
        project: From `Project.load`.
        questions: What each gate asks.

    Returns:
        For each question, in order, its answer or its own error. An error is no pass.

    Raises:
        DwError: The store does not answer, or the project's lineage cannot be read.
    """
    if project.is_whole:
        return _ask_members(project, questions)
    catalog = catalog_of(project)
    select = cache(partial(known_tables, catalog))  # Many gates wait for the same folder.
    gates = [_prepare(project, catalog, question, select) for question in questions]
    to_be_recent = set()
    for gate in gates:
        if isinstance(gate, _Gate) and gate.since:
            to_be_recent.update(gate.tables)

    answers: list[Clearance | DwError] = []
    with project.store.read() as connection:
        snapshot = _Snapshot(project, catalog, connection, sorted(to_be_recent))
        snapshot.inherited = inherited_holds(connection, catalog.succession)
        for gate in gates:
            if isinstance(gate, _Gate):
                answers.append(_answer(gate, snapshot))
            else:
                answers.append(gate)
    return answers


def _ask_members(project: Project, questions: Sequence[GateQuestion]) -> list[Clearance | DwError]:
    """Each member answers its parts from one snapshot. One whose lineage is unreadable stops only those."""
    parts: dict[Project, list[tuple[int, GateQuestion]]] = defaultdict(list)
    errors: dict[int, DwError] = {}
    divided = cache(partial(gate_parts, project))
    for position, question in enumerate(questions):
        try:
            for member, name, exclude in divided(question.name, question.exclude):
                parts[member].append((position, replace(question, name=name, exclude=exclude)))
        except DwError as error:
            errors[position] = error

    clearances: dict[int, list[tuple[Project, Clearance]]] = defaultdict(list)
    for member, asked in parts.items():
        try:
            answers = gate_all(member, [question for _, question in asked])
        except StoreUnreachable:
            raise
        except DwError as error:
            answers = [error] * len(asked)
        for (position, _), answer in zip(asked, answers, strict=True):
            if isinstance(answer, DwError):
                errors[position] = answer
            else:
                clearances[position].append((member, answer))
    return [
        errors.get(position) or one_clearance(question.name, clearances[position])
        for position, question in enumerate(questions)
    ]


@dataclass(frozen=True)
class _Gate:
    """A question, with what the lineage says of it."""

    question: GateQuestion
    name: str
    nodes: list[Node]
    tables: list[str]
    """The stored tables that it reads."""
    since: datetime | None
    in_doubt: bool
    """Whether `gate` would look one of those tables up in the warehouse."""


class _Snapshot:
    """What gates need from one transaction. Each part is read once."""

    def __init__(
        self, project: Project, catalog: Catalog, connection: Connection, to_be_recent: Sequence[str]
    ) -> None:
        self._project, self._catalog, self._connection = project, catalog, connection
        self.graph = graph = catalog.lineage
        self.inherited: dict[str, list[Hold]] = {}
        """By table, the holds on a name that it had before."""
        self.last_checked = last_checks(project, connection, to_be_recent)
        # Walking down from each hold is shorter than walking up from each gate.
        self.holds_on: dict[str, list[Hold]] = defaultdict(list)
        self.written_for = holds.with_nodes(connection)
        self.position = {hold: position for position, hold in enumerate(self.written_for)}
        for hold, nodes in self.written_for.items():
            for node_id in (*nodes, *graph.downstream(*nodes)):
                self.holds_on[node_id].append(hold)

    def incident(self, incident_id: str) -> Incident:
        """An incident that holds something. One of a neighbouring warehouse is read on its own."""
        if incident_id not in self._incidents:
            self._incidents[incident_id] = incidents.as_named_here(self._connection, incident_id)
        return self._incidents[incident_id]

    def narrowed(self, found: Sequence[Hold], gate: _Gate) -> Clearance:
        """The gate's answer, without the holds that do not concern its reader."""
        question = gate.question
        if not can_be_narrowed(found, question.window, question.last_good):
            return Clearance(gate.name, tuple(found))
        from dw_core.runtime.gates.narrowing import Reader, narrowed

        reader = Reader(gate.nodes, question.to_build, question.window, question.last_good)
        return Clearance(gate.name, *narrowed(self._project, self._catalog, self._connection, found, reader))

    @cached_property
    def _incidents(self) -> dict[str, Incident]:
        if self._project.members:  # Each is read when it is needed, with our ids.
            return {}
        return {incident.id: incident for incident in incidents.find(self._connection)}


def _prepare(
    project: Project,
    catalog: Catalog,
    question: GateQuestion,
    select: Callable[[str, str | None], list[Node]],
) -> _Gate | DwError:
    graph, name = catalog.graph, question.name
    try:
        since = earliest_check(project, question.checked_within, question.checked_since)
        require_reader(question.window, question.last_good)
        if question.exclude or as_selector(catalog, name):
            nodes = select(name, question.exclude)
        elif node := graph.get(name):
            nodes, name = [node], node.id
        else:  # With no search for a near match, which would keep the other gates waiting.
            return UnknownName(f'No table or consumer "{name}" is known. Ask `gate` about it.')
        require_known_lineage(catalog, [node.id for node in nodes])
    except DwError as error:
        return error
    tables = all_tables_read(catalog.lineage, nodes)
    unconfirmed = [table for table in tables if not (catalog.lineage.nodes[table].confirmed and "." in table)]
    in_doubt = any(locate_id(project, table)[0].has_warehouse for table in unconfirmed)
    return _Gate(question, name, nodes, tables, since, in_doubt)


def _answer(gate: _Gate, snapshot: _Snapshot) -> Clearance | DwError:
    applying: set[Hold] = set()
    for node in gate.nodes:
        applying.update(hold for hold in snapshot.holds_on[node.id] if _applies(hold, node, gate, snapshot))
    found = sorted(applying, key=snapshot.position.__getitem__)
    if gate.question.to_build and len(gate.nodes) > 1:
        found = [hold for hold in found if not ends_with_build(hold, gate.tables)]
    if snapshot.inherited:
        found = _with_inherited(found, gate, snapshot)
    clearance = snapshot.narrowed(found, gate)
    found = list(clearance.holds)
    if gate.since:
        for table in gate.tables:
            last = snapshot.last_checked.get(table)
            if last is None or last < gate.since:
                found.append(Hold(table, None, f"no check since {gate.since:%Y-%m-%d %H:%M %Z}"))
    if gate.in_doubt and not found:
        return UnknownName(f"Only the warehouse can confirm the tables of {gate.name}. Ask `gate`.")
    return Clearance(gate.name, tuple(found), clearance.stale)


def _applies(hold: Hold, node: Node, gate: _Gate, snapshot: _Snapshot) -> bool:
    if gate.question.to_build:
        if not _comes_from_upstream(hold, node, snapshot):
            return False
        if hold.incident and is_on_way_to_proof(snapshot.incident(hold.incident), node.id):
            return False
    return not _is_own_rebuild(hold, gate, snapshot)


def _is_own_rebuild(hold: Hold, gate: _Gate, snapshot: _Snapshot) -> bool:
    run_id = gate.question.run_id
    if run_id and hold.incident and f"__{hold.incident}__" in run_id:
        return lets_through(snapshot.incident(hold.incident), run_id, gate.nodes[0])
    return False


def _with_inherited(found: list[Hold], gate: _Gate, snapshot: _Snapshot) -> list[Hold]:
    nodes = heirs(snapshot.graph, gate.nodes, to_build=gate.question.to_build)
    every = with_inherited(found, snapshot.inherited, nodes)
    return [hold for hold in every if not _is_own_rebuild(hold, gate, snapshot)]


def _comes_from_upstream(hold: Hold, node: Node, snapshot: _Snapshot) -> bool:
    """Goes by our lineage, and by that of whoever placed the hold."""
    written_for = snapshot.written_for[hold]
    if node.id not in written_for or not written_for.isdisjoint(snapshot.graph.parents(node.id)):
        return True
    if not written_for.isdisjoint(snapshot.graph.upstream(node.id)):
        return True
    if hold.incident is None:
        return hold.table != node.id
    impact = snapshot.incident(hold.incident).impact
    held = {impacted.id: impacted for impacted in impact if impacted.held}
    if node.id not in held:  # A neighbouring warehouse placed it, and has other ids.
        return hold.table != node.id
    return any(parent in held for parent in held[node.id].parents)
