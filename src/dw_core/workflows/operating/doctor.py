"""Try each thing that the configuration points to. No table is scanned."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dw_core.approvals.identity import is_provider_group
from dw_core.checks.shape import watched
from dw_core.config.alerts import Route
from dw_core.config.signing import Signing
from dw_core.config.tables import TableSettings
from dw_core.consumers.trials import import_trials
from dw_core.errors import AmbiguousName, DwError, QueryError, UnknownName, logged_and_ignored
from dw_core.incidents.policy import Policy, deciders_of
from dw_core.lineage.graph import Node
from dw_core.notify.deliver import deliver
from dw_core.notify.message import Message, Undelivered
from dw_core.notify.reach import reach
from dw_core.runtime.catalog import Catalog, catalog_of, dbt_of
from dw_core.runtime.examine import holidays_of
from dw_core.runtime.lightdash.trials import lightdash_trials
from dw_core.runtime.members.incidents import entry_of
from dw_core.runtime.members.names import locate_id
from dw_core.runtime.outbox import routes_of
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.trials import publishing_trials
from dw_core.runtime.renames.trials import rename_trials
from dw_core.runtime.selection import discover
from dw_core.runtime.signing_keys import private_key
from dw_core.store import incidents, outbox, warehouses
from dw_core.store.scope import Scope, scope_of, use_scope
from dw_core.views.doctor import Trial
from dw_core.views.receipts.signature import key_id
from dw_core.words import some

if TYPE_CHECKING:
    from dw_core.warehouse.base import Warehouse

MOST_UPSTREAM = 100


def try_everything(project: Project, *, send: bool) -> Iterator[Trial]:
    """Yield each trial as it ends. With `send`, every alert route gets a test message."""
    yield _try("config", partial(_config, project))
    store = _try("store", partial(_store, project))
    yield store
    if store.status == "ok":
        yield _pin(project)
    if project.config.signing:
        yield _try("signing", partial(_signing, project.config.signing, project.root))

    for member in project.members.values() or [project]:
        for trial in _member(member, has_store=store.status == "ok"):
            yield (
                replace(trial, subject=f"{trial.subject} ({entry_of(member)})") if entry_of(member) else trial
            )

    if store.status == "ok" and project.config.import_consumers:
        yield from import_trials(project, project.config.import_consumers)

    for policy in project.policies.values() or [project.fallback_policy]:
        for note in _notes_on(project, policy):
            yield Trial(f"domain {policy.domain}", "note", note)

    routes = routes_of(project.config)
    for name, route in routes.items():
        yield _try(f"alerts {name}", partial(_route, project, name, route, send=send))
    if not routes:
        advice = "There is no route, so nobody is told of an incident. Add `alerts.routes`."
        yield Trial("alerts", "note", advice)


def _member(project: Project, *, has_store: bool) -> Iterator[Trial]:
    """Try one warehouse, with its manifest and its tables."""
    if has_store:
        names = _try("manifest" if project.config.dbt else "names", partial(_names, project))
    else:
        names = Trial("names", "note", "Tables and the manifest are tried once the store works.")
    yield names

    if project.has_warehouse:
        yield from _warehouse(project, with_tables=names.status == "ok")
    else:
        yield Trial("warehouse", "note", "None is set, so only lineage, gates and decisions work from here.")
    if names.status == "ok":
        yield from _selectors(project)
        yield from _meta(project)
        yield from rename_trials(project)
        if project.has_warehouse:
            yield from publishing_trials(project)
    if has_store:
        yield from _other_warehouses(project)


def _try(subject: str, attempt: Callable[[], str]) -> Trial:
    try:
        return Trial(subject, "ok", attempt())
    except DwError as error:
        return Trial(subject, "problem", str(error))


def _config(project: Project) -> str:
    holidays_of(project)
    if project.environment.others:
        return f"{project.document.path}, environment {project.environment.name}"
    return str(project.document.path)


def _store(project: Project) -> str:
    with project.store.write() as connection:
        waiting = sum(backlog.messages for backlog in outbox.backlogs(connection).values())
    detail = "SQLite, for one machine" if project.store_is_local else "Postgres"
    if waiting:
        detail += f"; {waiting} alert(s) wait, which `dw tick` sends"
    return detail


def _pin(project: Project) -> Trial:
    pin = project.config.store_pin
    if pin is None or not project.store.pinned_id:
        advice = "Not pinned here, so a deleted or wrong store would hold nothing. Run `dw store pin`."
        return Trial("store pin", "note", advice)
    where = "at this path only" if pin.only_at else "wherever this dw.yml is used"
    return Trial("store pin", "ok", f"pinned to {pin.id}, {where}")


def _signing(settings: Signing, root: Path) -> str:
    return f"receipts are signed with the key {key_id(private_key(settings, root).public_key())}"


def _names(project: Project) -> str:
    nodes = catalog_of(project).graph.nodes.values()
    tables = sum(bool(node.relation) for node in nodes)
    consumers = sum(node.consumer for node in nodes)
    detail = f"tables: {tables}, consumers: {consumers}"
    if project.config.dbt:
        return f"dbt {dbt_of(project).dbt_version}; {detail}"
    return detail


def _selectors(project: Project) -> Iterator[Trial]:
    """A problem for each selector under `tables` that picks no table, in dbt or in the warehouse."""
    for key in catalog_of(project).settings.idle_selectors():
        with logged_and_ignored(DwError):  # The trial of the warehouse says why it does not answer.
            discover(project, key)
    for key, part in catalog_of(project).settings.idle_selectors().items():
        where = project.document.where(("tables", key))
        advice = "Correct it, or remove it if those tables are gone."
        yield Trial(
            "tables", "problem", f'{where}: "{part}" matches no table, so it protects nothing. {advice}'
        )


def _meta(project: Project) -> Iterator[Trial]:
    settings = catalog_of(project).settings
    for table in settings:
        for mistake in settings.mistakes(table):
            yield Trial(f"table {table}", "problem", mistake)


def _warehouse(project: Project, *, with_tables: bool) -> Iterator[Trial]:
    try:
        with project.warehouse() as warehouse:
            warehouse.run("SELECT 1")
            yield Trial("warehouse", "ok", f"{warehouse.dialect}, database {warehouse.database}")
            if with_tables:
                yield from _tables(project, warehouse)
                yield from lightdash_trials(project, warehouse)
    except DwError as error:
        yield Trial("warehouse", "problem", str(error))


def _other_warehouses(project: Project) -> Iterator[Trial]:
    """One of them may be this warehouse at an earlier address, whose holds would then stop nobody."""
    with project.store.read() as connection:
        ours = scope_of(connection)
        listed = {
            ours.warehouse,
            *(member.store.number_in(connection) for member in project.members.values()),
        }
        others = [other for other in warehouses.every(connection) if other.number not in listed]
        use_scope(connection, Scope().within(ours.environment))
        open_incidents = Counter(
            Scope(incident.warehouse).warehouse for incident in incidents.find(connection)
        )
    if not ours.is_identified:
        if len(others) > 1:
            names = " or ".join(other.name for other in others)
            advice = f"The holds of every warehouse in the store apply here. Set `warehouse_name` to {names}."
            yield Trial("warehouse", "note", advice)
        return
    for other in others:
        yield Trial(
            "warehouse",
            "note",
            f"The store calls this one {ours.name}. It also has {other.name}, with "
            f"{open_incidents[other.number]} open incident(s). If that is this warehouse at another address, "
            f"set `warehouse_name: {other.name}`.",
        )


def _tables(project: Project, warehouse: Warehouse) -> list[Trial]:
    """Try the tables that dw.yml lists, and those that are known only from a consumer's `reads`."""
    catalog = catalog_of(project)
    trials = []
    for node in catalog.graph.nodes.values():
        if node.relation and (node.id in catalog.settings or not node.confirmed):
            settings = catalog.settings.get(node.id) or TableSettings()
            trials.append(_try(f"table {node.id}", partial(_table, warehouse, node.relation, settings)))
    for node in _read_only_elsewhere(project, catalog):
        trials.append(
            _try(f"table {node.id}", partial(_table, warehouse, node.relation or "", TableSettings()))
        )
    problems = [trial for trial in trials if trial.status == "problem"]
    found = problems or [Trial("tables", "ok", f"{len(trials)} found, with the columns that dw.yml names")]
    if project.config.diagnosis.max_queries and (closed := _closed_upstream(catalog, warehouse)):
        note = f"It will stop at {some(closed, 5)}, which the warehouse role cannot read or find."
        found.append(Trial("diagnosis", "note", note))
    return found


def _read_only_elsewhere(project: Project, catalog: Catalog) -> list[Node]:
    """This warehouse's tables that are known only from another member's `reads`."""
    added = [
        node
        for node in catalog.lineage.nodes.values()
        if not node.confirmed and node.id not in catalog.graph.nodes
    ]
    return [node for node in added if locate_id(project, node.id)[0] is project]


def _closed_upstream(catalog: Catalog, warehouse: Warehouse) -> list[str]:
    """Of the nearest tables upstream of those that dw.yml lists, the ones that cannot be read."""
    nodes = catalog.graph.nodes
    upstream = catalog.graph.upstream(*catalog.settings)
    tables = [table for table in upstream if nodes[table].relation and table not in catalog.settings]
    closed = []
    for table in tables[:MOST_UPSTREAM]:
        try:
            if warehouse.describe(nodes[table].relation or table).refusal:
                closed.append(table)
        except (UnknownName, AmbiguousName, QueryError):
            closed.append(table)
    return closed


def _table(warehouse: Warehouse, name: str, settings: TableSettings) -> str:
    """Look up every column that the settings name, and parse all their SQL."""
    relation = warehouse.describe(name)
    metrics = [*settings.metrics.values(), *settings.reconcile.values()]
    columns = [*settings.key, *settings.columns]
    columns += [section.column for section in (settings.freshness, settings.window) if section]
    queries: list[str | None] = []
    expressions = [settings.filter]
    for metric in metrics:
        if metric.by and metric.expr:
            columns.append(metric.by)
        queries.append(metric.sql)
        expressions += [metric.expr, metric.filter]
    queries += [reconciliation.against for reconciliation in settings.reconcile.values()]

    if relation.refusal:
        raise DwError(relation.refusal)
    needed = [*map(relation.column, columns), *watched(relation.columns, settings)]
    if unreadable := sorted({column.name for column in needed} & relation.unreadable):
        raise DwError(
            f"The warehouse role may not read {some(unreadable, 5)}. "
            "Grant SELECT on each, or list it under `ignore` and name it in no check."
        )
    for query in filter(None, queries):
        warehouse.parse_query(query)
    for expression in filter(None, expressions):
        warehouse.parse_expression(expression)
    return name


def _notes_on(project: Project, policy: Policy) -> Iterator[str]:
    if not policy.autonomy.holds:
        yield f"At {policy.autonomy.value} nothing is held. Set `autonomy: L2` to hold readers."
        return
    if not policy.approvers:
        yield "Any named person may decide. Set `approvers`."
    if policy.target is None:
        yield "Rebuilds are by hand. Set `rebuild` to have them queued."
    config = project.config
    has_codes, has_pages = config.alerts.smtp and config.people, config.serve and config.serve.has_pages
    if not (config.serve and config.serve.oidc) and any(map(is_provider_group, deciders_of([policy]))):
        yield "A provider's group has no members until they can sign in. Set `serve.oidc`."
    if not (policy.allow_self_asserted or has_codes or has_pages):
        if policy.target and policy.target.orchestrator != "airflow":
            yield "Decisions need proof of identity. Set `serve`, or `alerts.smtp` and `people` for codes."
        else:
            yield "Decisions need Airflow's sign-in. For personal codes, set `alerts.smtp` and `people`."


def _route(project: Project, name: str, route: Route, *, send: bool) -> str:
    smtp, serve = project.config.alerts.smtp, project.config.serve
    if route.buttons and not (serve and serve.slack):
        raise DwError("Nothing would take a click on its buttons. Set `serve.slack`, or remove `buttons`.")
    try:
        if not send:
            return reach(route, smtp)
        deliver(route, smtp, [Message(0, "test", project.now(), "A test from dw doctor", (("Route", name),))])
    except Undelivered as failure:
        where = "`alerts.smtp`" if route.email else f"the address or token of `alerts.routes.{name}`"
        reason = str(failure)
        raise DwError(f"{reason[0].upper()}{reason[1:]}. Check {where}.") from None
    return "a test message was delivered"
