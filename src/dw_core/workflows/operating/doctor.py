"""Try each thing that the configuration points to. No table is scanned."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from dw_core.config.alerts import Route
from dw_core.config.tables import TableSettings
from dw_core.errors import DwError
from dw_core.incidents.policy import Policy
from dw_core.notify.deliver import deliver
from dw_core.notify.message import Message, Undelivered
from dw_core.notify.reach import reach
from dw_core.runtime.catalog import catalog_of, dbt_of
from dw_core.runtime.examine import holidays_of
from dw_core.runtime.outbox import routes_of
from dw_core.runtime.project import Project
from dw_core.store import outbox
from dw_core.views.doctor import Trial

if TYPE_CHECKING:
    from dw_core.warehouse.base import Warehouse


def try_everything(project: Project, *, send: bool) -> Iterator[Trial]:
    yield _try("config", partial(_config, project))
    yield (store := _try("store", partial(_store, project)))
    if store.status == "ok":
        yield (names := _try("manifest" if project.config.dbt else "names", partial(_names, project)))
    else:
        yield (names := Trial("names", "note", "Tables and the manifest are tried once the store works."))
    if project.has_warehouse:
        yield from _warehouse(project, with_tables=names.status == "ok")
    else:
        yield Trial("warehouse", "note", "None is set, so only lineage, gates and decisions work from here.")
    for policy in project.policies.values() or [project.fallback_policy]:
        yield from (Trial(f"domain {policy.domain}", "note", note) for note in _notes_on(project, policy))
    routes = routes_of(project.config)
    for name, route in routes.items():
        yield _try(f"alerts {name}", partial(_route, project, name, route, send=send))
    if not routes:
        yield Trial(
            "alerts", "note", "There is no route, so nobody is told of an incident. Add `alerts.routes`."
        )


def _try(subject: str, attempt: Callable[[], str]) -> Trial:
    try:
        return Trial(subject, "ok", attempt())
    except DwError as error:
        return Trial(subject, "problem", str(error))


def _config(project: Project) -> str:
    holidays_of(project)
    return str(project.document.path)


def _store(project: Project) -> str:
    with project.store.write() as connection:
        waiting = sum(backlog.messages for backlog in outbox.backlogs(connection).values())
    kind = "SQLite, for one machine" if project.store_is_local else "Postgres"
    return kind + (f"; {waiting} alert(s) wait, which `dw tick` sends" if waiting else "")


def _names(project: Project) -> str:
    nodes = catalog_of(project).graph.nodes.values()
    built = f"dbt {dbt_of(project).dbt_version}; " if project.config.dbt else ""
    return (
        f"{built}tables: {sum(bool(n.relation) for n in nodes)}, consumers: {sum(n.consumer for n in nodes)}"
    )


def _warehouse(project: Project, *, with_tables: bool) -> Iterator[Trial]:
    try:
        with project.warehouse() as warehouse:
            warehouse.run("SELECT 1")
            yield Trial("warehouse", "ok", f"{warehouse.dialect}, database {warehouse.database}")
            if with_tables:
                yield from _tables(project, warehouse)
    except DwError as error:
        yield Trial("warehouse", "problem", str(error))


def _tables(project: Project, warehouse: Warehouse) -> Iterator[Trial]:
    """Those that dw.yml lists, or that only a consumer's `reads` vouches for."""
    catalog = catalog_of(project)
    named = [
        n
        for n in catalog.graph.nodes.values()
        if n.relation and (n.id in catalog.settings or not n.confirmed)
    ]
    trials = [
        _try(
            f"table {node.id}", partial(_table, warehouse, str(node.relation), catalog.settings.get(node.id))
        )
        for node in named
    ]
    problems = [trial for trial in trials if trial.status == "problem"]
    yield from problems or [Trial("tables", "ok", f"{len(trials)} found, with the columns that dw.yml names")]


def _table(warehouse: Warehouse, name: str, settings: TableSettings | None) -> str:
    relation = warehouse.describe(name)
    if settings:
        timed = (section.column for section in (settings.freshness, settings.window) if section)
        metrics = [*settings.metrics.values(), *settings.reconcile.values()]
        for column in (*settings.key, *settings.columns, *timed, *(m.by for m in metrics if m.by and m.expr)):
            relation.column(column)
        for sql in filter(
            None, (*(m.sql for m in metrics), *(r.against for r in settings.reconcile.values()))
        ):
            warehouse.parse_query(sql)
        for sql in filter(None, (settings.filter, *(text for m in metrics for text in (m.expr, m.filter)))):
            warehouse.parse_expression(sql)
    return name


def _notes_on(project: Project, policy: Policy) -> Iterator[str]:
    if not policy.autonomy.holds:
        yield f"At {policy.autonomy.value} nothing is held. Set `autonomy: L2` to hold readers."
        return
    if not policy.approvers:
        yield "Any named person may decide. Set `approvers`."
    if policy.target is None:
        yield "Rebuilds are by hand. Set `rebuild` to have them queued."
    if not policy.allow_self_asserted and not (project.config.alerts.smtp and project.config.people):
        yield "Decisions need Airflow's sign-in. For personal codes, set `alerts.smtp` and `people`."


def _route(project: Project, name: str, route: Route, *, send: bool) -> str:
    smtp = project.config.alerts.smtp
    try:
        if not send:
            return reach(route, smtp)
        deliver(route, smtp, [Message(0, "test", project.now(), "A test from dw doctor", (("Route", name),))])
    except Undelivered as failure:
        where = "`alerts.smtp`" if route.email else f"the address or token of `alerts.routes.{name}`"
        raise DwError(f"{str(failure)[0].upper()}{str(failure)[1:]}. Check {where}.") from None
    return "a test message was delivered"
