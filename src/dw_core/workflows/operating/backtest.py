"""Replay a table's past through its checks, and perhaps keep it for the baselines. Nothing is held here."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy.engine import Connection

from dw_core import progress
from dw_core.approvals.identity import SYSTEM
from dw_core.backtest import from_csv, from_elementary, from_table, past_loads, retention
from dw_core.backtest.history import History, Period
from dw_core.backtest.replay import Rules, replay
from dw_core.backtest.report import Backtest
from dw_core.backtest.span import DAY, Span
from dw_core.backtest.values_replay import ValuesReplay
from dw_core.checks.results import Window
from dw_core.checks.windows import load_definition
from dw_core.config.periods import Length, average
from dw_core.config.tables import TableSettings
from dw_core.errors import DwError, QueryError, Refused, UnknownName
from dw_core.incidents.records import Event
from dw_core.lineage.graph import Node
from dw_core.names import quote
from dw_core.runtime.catalog import catalog_of, dbt_of, resolve
from dw_core.runtime.examine import holidays_of, settings_of
from dw_core.runtime.members.incidents import user_names
from dw_core.runtime.members.names import locate
from dw_core.runtime.project import Project
from dw_core.runtime.selection import names_one_table, select_in_members
from dw_core.store import audit, backtest_history, incidents, rebuilt_loads, tables
from dw_core.store.loads import LoadHistory
from dw_core.values.layout import Layout
from dw_core.warehouse.base import Family, Relation, Warehouse
from dw_core.warehouse.measure.profile import measure
from dw_core.warehouse.measure.scope import scope_of


@dataclass(frozen=True)
class BacktestOptions:
    """What to replay: a table's own rows, a file, or what Elementary measured."""

    table: str | None
    file: from_csv.CsvFile | None = None
    time_column: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    """Taken as the present."""
    every: Length | None = None
    keep: bool = False
    elementary: bool = False


def backtest(project: Project, options: BacktestOptions) -> Backtest:
    """Judge each past period as a live check would have."""
    if not options.table and (options.keep or not options.file):
        raise DwError(
            "Name a table, as in `dw backtest main.orders`. Only a --csv that is not kept needs none."
        )
    if project.is_whole and options.table:
        member, name = locate(project, options.table)
        found, named = backtest(member, replace(options, table=name)), user_names(member)
        return replace(found, table=named(found.table or name), readers=tuple(map(named, found.readers)))
    node = resolve(project, options.table) if options.table else None
    settings = settings_of(project, node) if node else TableSettings()
    span = _span(project, settings, options)
    rules = Rules(node.id if node else "", settings, holidays_of(project), project.config.timezone)
    now = values = None
    with progress.step("Reading the history"), ExitStack() as stack:
        relation = table = None
        if node and (project.has_warehouse or not options.file):
            warehouse = stack.enter_context(project.warehouse())
            published = catalog_of(project).published.by_id.get(node.id)
            name = published.relation if published else node.relation or node.id
            relation = warehouse.describe(name, asked_as=None if published else options.table)
        if options.file:
            history = from_csv.read_history(options.file, options.time_column, span, settings, relation)
        elif options.elementary:
            assert node is not None
            assert relation is not None
            dbt = dbt_of(project)
            history = from_elementary.read_history(warehouse, relation, dbt, node.id, settings, span)
        else:
            assert node is not None
            assert relation is not None
            rules = replace(rules, masked=relation.masked)
            layout = None
            if settings.window is None:
                layout = past_loads.live_layout(project, node.id, warehouse, relation, settings, span)
            column = options.time_column or _column_of(layout, relation, span)
            table = from_table.with_time_column(warehouse, relation, settings, span, column)
            is_declared = bool(settings.new_rows and layout and layout.column)
            history = from_table.read_history(table, named_by_user=bool(options.time_column) or is_declared)
            values, notes = _replay_of_values(project, node, table, history, layout)
            history = replace(history, notes=(*history.notes, *notes))
        if options.keep and relation and not history.unfit:
            now = _present(warehouse, relation, table, settings, span, history.periods[-1].at)
    with progress.step("Replaying", len(history.periods)) as replaying:
        periods = replaying.each(history.periods, lambda period: f"{period.at:%Y-%m-%d}")
        found = Backtest(None, history, replay(periods, rules, values))
    if node is None:
        return found
    found = replace(found, table=node.id, readers=tuple(catalog_of(project).lineage.downstream(node.id)))
    if options.keep:
        return _keep(project, found, rules, str(relation or node.relation), now, values)
    return found


def several_tables(project: Project, wanted: Sequence[str], excluded: Sequence[str]) -> list[str] | None:
    """The tables that names and selectors stand for. None if no table, or one by its name, was asked for."""
    if not wanted or (not excluded and names_one_table(project, wanted)):
        return None
    return [user_names(member)(name) for member, name in select_in_members(project, wanted, excluded)]


def forget(project: Project, *names: str) -> int:
    """Delete what backtests kept for tables, for all of them or for none. Returns how many values."""
    located = [locate(project, name) for name in names]
    tables = [(member, resolve(member, name).id) for member, name in located]
    for member, _ in tables:
        member.store.scope(register=True)
    values = 0
    with project.store.write() as connection:
        for member, table in tables:
            with member.store.standing_in(connection):
                values += _forget(connection, table, project.now())
    return values


def _forget(connection: Connection, table: str, now: datetime) -> int:
    _require_no_incident(connection, table)
    values = backtest_history.forget(connection, table)
    loads = rebuilt_loads.forget(connection, table)
    if values or loads:
        text = f"The history that backtests kept for {table} was deleted."
        data = {"table": table, "values": values}
        audit.append(connection, Event("history_forgotten", now, SYSTEM, text, data=data))
    return values


def _span(project: Project, settings: TableSettings, options: BacktestOptions) -> Span:
    """The past to replay, and the length of its periods."""
    length: Length = DAY
    delay: Length = timedelta(0)
    zone = project.config.timezone
    if settings.window:
        length, delay = settings.window.length, settings.window.delay
        zone = settings.window.timezone or zone
    if options.every is not None:
        length = options.every
    now = project.now()
    return Span(options.start, min(options.end or now, now), length, ZoneInfo(zone), delay)


def _column_of(layout: Layout | None, relation: Relation, span: Span) -> str | None:
    """The time column that live checks go by, as a user would write it, if it suits the span."""
    if layout is None or layout.column is None:
        return None
    if relation.families.get(layout.column) is Family.DATE and average(span.length) < DAY:
        return None
    return quote(layout.column)


def _replay_of_values(
    project: Project, node: Node, table: from_table.TimedTable, history: History, layout: Layout | None
) -> tuple[ValuesReplay | None, list[str]]:
    """The replay of `new_rows` and `values`, if there is one, and notes on it. A window has no `layout`."""
    settings = table.settings
    mode = settings.values or project.config.values
    if mode == "off":
        return None, []
    if layout and layout.column is None and (settings.new_rows or layout.unfit):
        return None, [f"The checks of values are not replayed: {layout}."]
    try:
        loads = past_loads.measure_loads(project, node, table, history)
    except (QueryError, UnknownName) as error:
        return None, [f"The checks of values are not replayed. {error}"]

    notes = []
    if len(loads.by_time) < len(history.periods):
        notes.append(f"`new_rows` and `values` are replayed for the last {len(loads.by_time):,} periods.")
    if layout:
        notes.append("`old_rows` cannot be replayed, since the table holds only its present.")
    like_live = layout is None or layout.column == loads.timeline.name
    if not like_live:
        notes.append(
            f"In live checks {layout}, so they cannot learn from these profiles of new rows. "
            f"To change that, set `new_rows: {loads.timeline.name}` for the table."
        )
    only_warn = "warn" in (mode, settings.severity)
    return ValuesReplay(loads, settings, holidays_of(project), only_warn, like_live), notes


def _present(
    warehouse: Warehouse,
    relation: Relation,
    table: from_table.TimedTable | None,
    settings: TableSettings,
    span: Span,
    last: datetime,
) -> Period | None:
    """What a live check would measure now."""
    if table and settings.window:  # That is the newest period.
        return None
    window = None
    if settings.window:
        end = span.last_edge
        window = Window(span.after(end, -1), end)
    if table:
        scope = table.rows_until(span.end)
    else:
        scope = scope_of(warehouse, relation, settings, window, span.zone.key)
    profile = measure(scope, settings.model_copy(update={"reconcile": {}}), (), (), str)

    if window:
        at = span.checked_at(window)
    elif span.end < span.after(last):
        # Late in a period its load would count as overdue, though the next check may not run until morning.
        at = min(span.end, last + 0.8 * span.average_length)
    else:
        at = span.end
    return Period(at, at, profile, window)


def _keep(
    project: Project,
    found: Backtest,
    rules: Rules,
    relation: str,
    now: Period | None,
    values: ValuesReplay | None,
) -> Backtest:
    """Store the series and the profiles that live checks may learn from."""
    history, table = found.history, rules.table
    if history.unfit:
        return replace(found, keeping=retention.Retention(refusal=history.unfit))
    with project.store.write() as connection:
        _require_no_incident(connection, table)
        real = backtest_history.real_points(connection, table, history.periods[0].at)
        chosen = retention.choose(history, found.replay, rules, real, now)
        if chosen.pasts:
            backtest_history.save(connection, table, relation, chosen.pasts, project.now())
        if values and values.like_live and not chosen.refusal:
            tables.register(connection, table, relation)
            loads = LoadHistory(table, load_definition(rules.settings, history.periods[-1].window))
            if rebuilt := values.to_keep(rebuilt_loads.first_real(connection, loads)):
                rebuilt_loads.save(connection, loads, rebuilt)
                chosen = replace(chosen, profiles=len(rebuilt.load.new))
        if chosen.pasts or chosen.profiles:
            text = f"A backtest kept {chosen.values:,} past values of {table}, from {history.source}."
            data = {
                "table": table,
                "series": len(chosen.pasts),
                "values": chosen.values,
                "profiles": chosen.profiles,
            }
            audit.append(connection, Event("history_kept", project.now(), SYSTEM, text, data=data))
    return replace(found, keeping=chosen)


def _require_no_incident(connection: Connection, table: str) -> None:
    """Another history could make the failing check pass, and so end a hold that nobody decided on."""
    if incident := incidents.failing(connection, table):
        raise Refused(
            f"{table} has an open incident, so its history stays as it is. End {incident.id} first."
        )
