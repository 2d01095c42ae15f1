"""The keys of all that programs read as JSON: `--json`, MCP results and the webhook's payload.

They are collected from real runs. Between them, the scenarios make every optional value appear.
"""

import asyncio
import json
from collections import defaultdict
from datetime import datetime, timedelta, timezone
from unittest import mock

import typer

import dw_core
from dw_core.cli.app import build_app
from dw_core.mcp.server import build_server
from dw_core.warehouse.base import Warehouse
from tests.support.branches import exposure, write_branch
from tests.support.consumer_tools import Tools
from tests.support.depot import LEAD, NEW_HUB, REPEATS, Depot
from tests.support.mart import Mart
from tests.support.move import Move
from tests.support.office import TABLE, Office
from tests.support.postgres import Postgres
from tests.support.receivers import HttpReceiver
from tests.support.shop import DUPLICATES, Shop
from tests.support.spending import DailyMeter, Spending
from tests.support.warehouses import DuckDbSite

KEYED_BY_NAME = (
    "samples[].left",
    "samples[].right",
    "data[].diff.columns",
    "undelivered_alerts",
    "protected",
    "kept.left_out",
)
"""Objects whose keys are the user's own names."""
KEYED_BY_NAME += ("tables[].comparison.columns", "waves[].tables[].comparison.columns")
LONG_LIST = 201
"""Enough for an MCP tool to cut it short."""
DESCRIBED = {"owner": "ops", "note": "Daily.", "url": "https://example.com/page"}
GATED_DAG = """
from dw_airflow import DwGateSensor
from dw_airflow.compat import DAG, BaseOperator

with DAG("reports", schedule=None):
    DwGateSensor(task_id="gate", name="forecast") >> BaseOperator(task_id="send")
    DwGateSensor(task_id="later", name="{{ params.name }}") >> BaseOperator(task_id="more")
"""


class Outputs:
    """The documents that each command, each tool and the webhook gave."""

    def __init__(self):
        self.documents = defaultdict(list)

    def dw(self, site, command, *arguments):
        shown = site.dw(command, *arguments, "--json")
        assert shown.out, shown.err
        self.documents[f"dw {command} --json"].append(json.loads(shown.out))

    def mcp(self, site, *calls):
        server = build_server(lambda: dw_core.Project.load(site.folder / "dw.yml", clock=lambda: site.now))
        for tool, arguments in calls:
            result = asyncio.run(server.call_tool(tool, arguments))
            self.documents[f"mcp {tool}"].append(result.structured_content)

    def incident(self, site, name, table):
        """Everything that shows an incident, or a part of one."""
        for command in (("show", name), ("plan", name), ("incidents", "--all"), ("status",), ("audit",)):
            self.dw(site, *command)
        self.dw(site, "gate", table)
        tools = ("diagnose_incident", "get_root_cause", "remediate", "get_audit_trail")
        calls = [(tool, {"incident": name}) for tool in tools]
        self.mcp(site, *calls, ("get_incident_history", {}), ("get_quality_score", {}))


def pins(folder):
    outputs = collect(folder)
    unpinned = _sources() - set(outputs.documents)
    assert not unpinned, f"{sorted(unpinned)} have no pin. Call them in a scenario."
    for source, documents in outputs.documents.items():
        for document in documents:
            yield from (f"{source} {path}" for path in key_paths(document))


def collect(folder):
    outputs = Outputs()
    for scenario in (
        _missing_keys,
        _duplicates,
        _windows,
        _observing,
        _wrong_values,
        _routine_change,
        _publishing,
        _diff,
        _migration,
        _access,
        _review,
        _spend,
        _imports,
        _dbt_results,
        _long_lists,
    ):
        own_folder = folder / scenario.__name__
        own_folder.mkdir()
        scenario(own_folder, outputs)
    return outputs


def key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.*" if path in KEYED_BY_NAME else f"{path}.{key}".lstrip(".")
            yield inner
            yield from key_paths(item, inner)


def _sources():
    commands = typer.main.get_command(build_app()).commands
    sources = {f"mcp {tool.name}" for tool in asyncio.run(build_server(dw_core.Project.load).list_tools())}
    for name, command in commands.items():
        if any("--json" in parameter.opts for parameter in command.params):
            sources.add(f"dw {name} --json")
    return sources


def _wrong_values(folder, outputs):
    """A finding of the checks of values, which has a query."""
    with Shop(folder) as shop:
        shop.sql(
            "create or replace table orders as select range as order_id, (10 + range % 7) as amount,"
            " timestamp '2026-02-10' + to_minutes((range * 30)::int) as made_at from range(960)",
            "update orders set amount = amount * 100 where made_at >= '2026-03-01'",
        )
        outputs.mcp(shop, ("run_quality_check", {"table": "orders"}))
        outputs.dw(shop, "backtest", "orders", "--to", "2026-03-02T06:00:00Z")
        outputs.dw(shop, "check", "orders", "--at", "2026-03-02T06:00:00Z")
        outputs.incident(shop, "INC-1", "orders")


def _publishing(folder, outputs):
    """One window is published, and the next is kept back."""
    with Mart(DuckDbSite(folder), window="sold_at") as mart:
        for amount, start, end in ((10, "2026-03-01", "2026-03-02"), (-1, "2026-03-02", "2026-03-03")):
            mart.build(amount)
            outputs.dw(mart, "publish", "shop.orders", "--from", start, "--to", end)
        outputs.dw(mart, "status")
        outputs.dw(mart, "gate", "sales_report", "--last-good")


def _diff(folder, outputs):
    """Two tables that differ in their columns, and in every row."""
    with Shop(folder) as shop:
        shop.sql("create table next as select order_id, 11.5 as amount, 1 as more from orders")
        outputs.dw(shop, "diff", "orders", "next", "--sample", "3")


def _migration(folder, outputs):
    """A wave with a difference, and its receipt once that is mended."""
    move = Move(DuckDbSite(folder))
    move.ready()
    move.spoil()
    for command in ("check", "plan", "status"):
        outputs.documents[f"dw migrate {command} --json"].append(move.json(command))
    move.copy()
    move.approve(move.json("check")["digest"])
    receipt = move.migrate("receipt", "--wave", 1, "--format", "json")
    outputs.documents["dw migrate receipt --format json"].append(json.loads(receipt.out))


def _spend(folder, outputs):
    """A jump, a model that nothing reads, and a meter's query. The command reads the real clock."""
    shop = Spending(folder)
    shop.now = datetime.now(timezone.utc) - timedelta(days=16)
    shop.build_as_usual(14)
    shop.build(orders=4000)
    outputs.dw(shop, "spend")
    outputs.mcp(shop, ("get_spend", {}))
    with mock.patch.object(Warehouse, "meter", return_value=DailyMeter()):
        outputs.dw(shop, "spend")
    outputs.mcp(shop, ("get_spend", {}))


def _imports(folder, outputs):
    """A consumer that is added, a table that is not known, and a chart whose explore is gone."""
    with Shop(folder) as shop, Tools() as tools:
        tools.dashboard("Sales", tools.sql_chart("Raw", "select a from other.b"), tools.chart("Old", "gone"))
        shop.configure(import_consumers=tools.settings("lightdash"))
        outputs.dw(shop, "import-consumers")


def _access(folder, outputs):
    """A request by an agent and one by a person, and the receipt of the first."""
    with Postgres() as postgres, Office(folder, postgres) as office:
        asked = {
            "table": TABLE,
            "grantee": office.analyst,
            "duration": "8h",
            "reason": "Why.",
            "person": "bo",
        }
        outputs.mcp(office, ("request_access", asked), ("get_access_request", {"request": "ACC-1"}))
        request = ("request", TABLE, "--for", "1h", "--as", office.analyst, "--reason", "Why.")
        for command in (request, ("show", "ACC-1"), ("list",)):
            shown = office.dw("access", *command, "--json")
            outputs.documents[f"dw access {command[0]} --json"].append(json.loads(shown.out))
        receipt = office.dw("receipt", "ACC-1", "--format", "json")
        outputs.documents["dw receipt ACC --format json"].append(json.loads(receipt.out))


def _routine_change(folder, outputs):
    """A planned change, and a check that is accepted by itself."""
    with Shop(folder) as shop:
        shop.break_orders(f"{DUPLICATES}; alter table orders drop column amount")
        shop.decide("INC-1", "accept", only=["schema"])
        shop.dw("expect", "stores", "--until", "1d", "--as", "sales_lead", "--reason", "A backfill.")
        for command in (("show", "INC-1"), ("incidents",), ("status",)):
            outputs.dw(shop, *command)


def _missing_keys(folder, outputs):
    """A join, a step with signals, a note, an amendment and a rebuild. Then it happens again."""
    consumers = {
        "board": {"reads": ["parcel_report"], **DESCRIBED},
        "forecast": {"reads": ["parcel_log"], "features": ["zone"], **DESCRIBED},
    }
    with (
        HttpReceiver() as receiver,
        Depot(folder, consumers=consumers, alerts={"routes": {"hook": {"webhook": receiver.url}}}) as depot,
    ):
        depot.break_with(NEW_HUB)
        (folder / "dags").mkdir()
        (folder / "dags/reports.py").write_text(GATED_DAG)
        outputs.dw(depot, "unprotected", "--dags", folder / "dags", "--config", folder / "dw.yml")
        outputs.dw(depot, "plan", "INC-1", "--as", "analyst", "--skip", "zone_list")
        dw_core.decide(depot.project, "INC-1", "approve", LEAD, reason="A new hub.", note="Ask the depot.")
        depot.sql("update raw.parcels set hub = id % 2")
        _rebuild(depot)
        dw_core.add_remark(depot.project, "INC-1", "seen", "An orchestrator saw it.")
        outputs.incident(depot, "INC-1", "board")
        dw_core.verify(depot.project, "INC-1")
        depot.sql(NEW_HUB)
        outputs.incident(depot, depot.check().incident, "board")
        outputs.dw(depot, "audit", "--verify")
        outputs.dw(depot, "doctor")
        outputs.documents["webhook"] += [request.json for request in receiver.requests]
        for command in ("lineage", "impact"):
            for name in ("forecast", "parcel_log", "parcel_log.zone"):
                outputs.dw(depot, command, name)


def _rebuild(depot):
    """Finish the approved plan's steps, and run its rebuild."""
    for step in depot.incident.waiting_steps:
        dw_core.mark_done(depot.project, "INC-1", step.id, LEAD)
    (rebuild,) = depot.claim()
    dw_core.rebuild_launched(depot.project, rebuild, url="https://example.com/run")
    depot.build()
    dw_core.finish_rebuild(depot.project, rebuild, succeeded=True)


def _duplicates(folder, outputs):
    """Repeated keys that an incremental model has taken in, twice. Then lineage with every description."""
    lineage = dict.fromkeys(("stg_parcels", "parcel_log", "parcel_report"), DESCRIBED)
    consumers = {
        "extract": {"reads": ["parcel_log"], "features": ["zone"], **DESCRIBED},
        "board": {"reads": ["extract"]},
    }
    with Depot(folder, lineage=lineage, consumers=consumers) as depot:
        depot.break_with(REPEATS)
        outputs.incident(depot, "INC-1", "parcel_log")
        outputs.dw(depot, "lineage", "board")
        table = "parcel_log"
        outputs.mcp(depot, ("trace_cross_platform_lineage", {"name": table}))
        outputs.mcp(depot, ("blast_radius_analysis", {"table": table}))


def _windows(folder, outputs):
    """A backtest, and then a windowed check that fails on a metric's segment and is rebuilt."""
    with Shop(folder) as shop:
        shop.sql(
            "create or replace table orders as select d.range * 100 + n.range as order_id,"
            " ['north', 'south'][n.range % 2 + 1] as region, 10.0::decimal(38, 2) * 10e15::hugeint as amount,"
            " timestamp '2026-02-10' + to_days(d.range::int) + to_minutes(n.range) as made_at"
            " from range(20) d, range(100) n",
            "update orders set amount = amount * 9 + 0.01 where made_at::date = '2026-02-22'",
        )
        metrics = {"revenue": {"expr": "sum(amount)", "by": "region"}}
        table = {"window": {"column": "made_at", "length": "1d"}, "metrics": metrics}
        shop.configure(table=table, domain={"rebuild": {"airflow_dag": "build"}})
        outputs.dw(shop, "backtest", "orders", "--to", "2026-03-01T06:00", "--keep")
        shop.sql(
            "update orders set amount = amount * 9 + 0.01 where made_at::date = '2026-03-01'",
            "update orders set region = null where made_at::date = '2026-03-01' and order_id % 3 = 0",
        )
        outputs.dw(shop, "backtest", "orders", "--to", "2026-03-02T06:00", "--keep")
        outputs.mcp(shop, ("run_quality_check", {"table": "orders"}))
        outputs.dw(shop, "check", "orders", "--from", "2026-03-01", "--to", "2026-03-02")
        shop.decide("INC-1")
        for step in shop.incident("INC-1").waiting_steps:
            dw_core.mark_done(shop.project, "INC-1", step.id, dw_core.Person("sales_lead"))
        dw_core.claim_rebuilds(shop.project, "airflow")
        outputs.incident(shop, "INC-1", "sales_report")
        outputs.mcp(shop, ("monitor_metrics", {"table": "orders"}))
        shop.decide("INC-1", "accept")
        outputs.dw(shop, "backtest", "orders", "--forget")
        outputs.dw(
            shop, "backtest", "main.ord*", "main.stores", "--from", "2026-02-20", "--to", "2026-03-02T06:00"
        )
        for day in range(9):
            start = shop.now + timedelta(days=day)
            window = dw_core.Window(start, start + timedelta(days=1))
            dw_core.record(shop.project, "stores", "visits", 100 + day % 2, window=window, segment="north")
        window = ("--from", "2026-03-11T06:00", "--to", "2026-03-12T06:00")
        outputs.dw(shop, "record", "stores", "visits", "12345678901234567891", "--segment", "north", *window)
        outputs.dw(shop, "audit")


def _observing(folder, outputs):
    """What L1 would have held, a check that cannot run, a stop, and alerts that are refused."""
    with HttpReceiver() as receiver, Shop(folder) as shop:
        receiver.answers = [(500, "", {})] * 20
        shop.configure(alerts={"routes": {"hook": {"webhook": receiver.url}}}, domain={"autonomy": "L1"})
        shop.break_orders()
        shop.configure(
            domain={"autonomy": "L2"}, tables={"stores": {"metrics": {"lost": {"expr": "sum(x)"}}}}
        )
        outputs.dw(shop, "check", "stores")
        shop.dw("stop", "--as", "sales_lead", "--reason", "A migration.")
        outputs.incident(shop, "INC-1", "store_map")


def _review(folder, outputs):
    """A branch that breaks a reader and adds an email address, built beside a table that has an incident."""
    with Shop(folder) as shop:
        shop.break_orders()
        shop.sql(
            "create schema pr_7",
            "create table pr_7.orders as select order_id, amount::text as amount, 'a' as email from orders",
        )
        base = {"orders": "select order_id, store_id, region, amount from @raw", "board": exposure("orders")}
        write_branch(folder, base, {"orders": "select order_id, amount::text as amount, email from @raw"})
        outputs.dw(shop, "review", "--base", "base", "--data")
        outputs.mcp(shop, ("review_change", {"base": "base", "data": True}))


def _dbt_results(folder, outputs):
    with Depot(folder) as depot:
        depot.build()
        manifest = json.loads(depot.read("target/manifest.json"))
        manifest["nodes"]["test.depot.key"] = {
            "resource_type": "test",
            "name": "key",
            "config": {},
            "depends_on": {"nodes": ["model.depot.parcel_log"]},
            "column_name": "id",
            "test_metadata": {"name": "unique"},
        }
        depot.write("target/manifest.json", json.dumps(manifest))
        results = [{"unique_id": "test.depot.key", "status": "fail", "failures": 3}]
        depot.write("target/run_results.json", json.dumps({"results": results}))
        outputs.dw(depot, "import-dbt", depot.dbt / "target/run_results.json")
        outputs.incident(depot, "INC-1", "parcel_log")
        written = {"metadata": {"generated_at": depot.now.isoformat()}, "results": results}
        depot.write("target/run_results.json", json.dumps(written))
        outputs.dw(depot, "check-dbt", "+parcel_log")


def _long_lists(folder, outputs):
    with Shop(folder) as shop:
        numbers = range(LONG_LIST)
        shop.sql(f"create table wide as select {', '.join(f'1 as c{n}' for n in numbers)}")
        lineage = {f"main.after{n}": {"reads": ["main.wide"]} for n in numbers}
        shop.configure(
            tables={f"main.after{n}": {} for n in numbers},
            lineage={**lineage, "main.wide": {"reads": [f"main.before{n}" for n in numbers]}},
            consumers={f"report{n}": {"reads": ["main.wide"]} for n in numbers},
        )
        outputs.mcp(
            shop,
            ("run_quality_check", {"table": "main.wide"}),
            ("get_quality_score", {}),
            ("trace_cross_platform_lineage", {"name": "main.wide"}),
            ("blast_radius_analysis", {"table": "main.wide"}),
        )
