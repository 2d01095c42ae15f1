"""Read the consumers that Lightdash, Domino and Hex know of, and keep them in the store."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from sqlalchemy.engine import Connection

from dw_core import progress
from dw_core.approvals.identity import SYSTEM
from dw_core.config.consumer_sources import ConsumerSources
from dw_core.consumers.api import Api
from dw_core.consumers.changes import Change, Update, update_of
from dw_core.consumers.domino import read_domino
from dw_core.consumers.found import Found
from dw_core.consumers.hex import read_hex
from dw_core.consumers.lightdash import read_lightdash
from dw_core.consumers.open_incidents import widen_open_incidents
from dw_core.consumers.report import ConsumerImport, ToolImport
from dw_core.errors import ConfigError, DwError
from dw_core.incidents.records import Event
from dw_core.inert import inert
from dw_core.lineage.graph import Graph
from dw_core.lineage.imported import LEFT_OVER, Imported
from dw_core.names import DEFAULT_WAREHOUSE, split_prefix
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.members.incidents import in_every_member
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.store import audit, holds, imported_consumers
from dw_core.store.imported_consumers import ImportState
from dw_core.words import listed

_READERS: dict[str, tuple[str, Any]] = {
    "lightdash": ("ApiKey", read_lightdash),
    "domino": ("Bearer", read_domino),
    "hex": ("Bearer", read_hex),
}
"""By tool: the word before its token, and what reads it."""
_OTHER_SETTINGS = (
    "An earlier import had other settings. If another dw.yml shares the store, give both the same ones. "
    "Then run once with --allow-removals."
)


def import_consumers(
    project: Project, *tools: str, dry_run: bool = False, allow_removals: bool = False
) -> ConsumerImport:
    """Bring the consumers up to date with the tools under `import_consumers`. Run it on a schedule.

    Args:
        project: From `Project.load`.
        tools: Only these of `lightdash`, `domino` and `hex`.
        dry_run: Only tell what would change.
        allow_removals: Believe a list that is empty, has halved, or has new settings.

    Returns:
        What changed. If a tool could not be read in full, `complete` is false and `problems` says why.

    Raises:
        DwError: dw.yml names no such tool, or the store or the lineage cannot be read.
    """
    sources = project.config.import_consumers
    if sources is None:
        raise ConfigError(
            "dw.yml names no tool. Add `lightdash`, `domino` or `hex` under `import_consumers`."
        )
    for tool in tools:
        if tool not in sources.by_tool:
            raise ConfigError(f'`import_consumers` has no "{tool}". It has {listed(sources.by_tool)}.')
    home = project.members.get(DEFAULT_WAREHOUSE, project)
    catalog_of(home)  # A mistake shows now, and not after a long read.

    done = []
    for tool in dict.fromkeys(tools or sources.by_tool):
        with progress.step(f"Importing from {tool}"):
            done.append(_import(home, sources, tool, dry_run=dry_run, allow_removals=allow_removals))
    if not dry_run:
        in_every_member(project, widen_open_incidents)
        send_alerts(project)
    return ConsumerImport(tuple(done), dry_run)


def _import(
    home: Project, sources: ConsumerSources, tool: str, *, dry_run: bool, allow_removals: bool
) -> ToolImport:
    found, problems = _read(sources, tool)
    graphs = _graphs(home, sources.by_tool[tool].warehouse)
    with home.store.read() if dry_run else home.store.write() as connection:
        before = imported_consumers.of_tool(connection, sources, tool)
        state = imported_consumers.states(connection, sources)[tool]
        if found:
            state = _with_selection(
                state, sources.by_tool[tool].selection, alone=allow_removals and not problems
            )
            if len(state.selections) > 1:
                problems.append(_OTHER_SETTINGS)
        update = update_of(tool, before, found, is_complete=not problems, allow_removals=allow_removals)
        if update.doubt:
            problems.append(update.doubt)
        tables = sorted({table for consumer in update.consumers.values() for table in consumer.reads})
        matches = {
            table: _match(table, graphs) or _still_held(connection, before.matches.get(table, ()))
            for table in tables
        }
        after = Imported(tuple(update.consumers.values()), matches, update.former_names)
        if not dry_run:
            _save(home, connection, sources.key_of(tool), state, after if after != before else None, problems)
            audit.append_all(connection, [_event(home, tool, change) for change in update.changes])
    return _report(tool, update, after, problems, was_read=bool(found))


def _with_selection(state: ImportState, selection: str, *, alone: bool) -> ImportState:
    """Two dw.yml files with one store must not take away each other's consumers, or their tables."""
    earlier = () if alone else state.selections
    return replace(state, selections=tuple(dict.fromkeys([*earlier, selection])))


def _read(sources: ConsumerSources, tool: str) -> tuple[list[Found], list[str]]:
    """What the tool lists, and why that is not all."""
    source, (scheme, read) = sources.by_tool[tool], _READERS[tool]
    try:
        with closing(Api(tool, source, scheme)) as api:
            return read(api, source), list(dict.fromkeys(map(inert, api.problems)))
    except DwError as error:
        return [], [str(error)]


def _graphs(home: Project, entry: str | None) -> dict[str | None, list[tuple[str, Graph]]]:
    """By the prefix that a name may have: each graph of that warehouse, with the prefix for its ids."""
    if not home.members:
        return {None: [("", catalog_of(home).graph)]}
    graphs: dict[str | None, list[tuple[str, Graph]]] = defaultdict(list)
    for name, member in home.members.items():
        for other in member.same_warehouse:
            graphs[name].append(("" if other is home else f"{other.member_name}:", catalog_of(other).graph))
    return {**graphs, None: graphs[(entry or DEFAULT_WAREHOUSE).lower()]}


def _match(table: str, graphs: dict[str | None, list[tuple[str, Graph]]]) -> tuple[str, ...]:
    entry, name = split_prefix(table)
    for prefix, graph in graphs.get(entry, ()):
        if ids := [each for each in graph.tables_called(name) if graph.nodes[each].note != LEFT_OVER]:
            return tuple(prefix + table_id for table_id in ids)
    return ()


def _still_held(connection: Connection, tables: tuple[str, ...]) -> tuple[str, ...]:
    """A table that is no longer known stays matched while it is held, as a renamed model's old one is."""
    return tables if tables and holds.on(connection, tables) else ()


def _save(
    home: Project,
    connection: Connection,
    key: str,
    state: ImportState,
    changed: Imported | None,
    problems: Sequence[str],
) -> None:
    if problems:
        state = replace(state, problem=problems[0])
    else:
        state = replace(state, problem=None, completed_at=home.now())
    if changed is not None:
        state = replace(state, version=state.version + 1)
    imported_consumers.save(connection, key, state, changed)


def _event(home: Project, tool: str, change: Change) -> Event:
    consumer = change.consumer
    text = f"The import from {tool} {change.action} {consumer.name}."
    if change.details:
        text += f" It {listed(change.details)}."
    elif change.action == "added" and consumer.reads:
        text += f" It reads {listed(consumer.reads)}."
    data = {"consumer": consumer.name, "reads": list(consumer.reads)}
    return Event(f"consumer_{change.action}", home.now(), SYSTEM, text, data=data)


def _report(tool: str, update: Update, after: Imported, problems: list[str], *, was_read: bool) -> ToolImport:
    unmatched, left_out = defaultdict(list), []
    for consumer in after.consumers:
        unknown = [table for table in consumer.reads if not after.matches[table]]
        for table in unknown:
            unmatched[table].append(consumer.name)
        if len(unknown) == len(consumer.reads):
            left_out.append(consumer.name)
    return ToolImport(
        tool,
        "complete" if not problems else "partial" if was_read else "failed",
        len(after.consumers),
        tuple(update.changes),
        dict(unmatched),
        tuple(left_out),
        update.gaps,
        tuple(problems),
    )
