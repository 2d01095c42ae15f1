"""`dw import-consumers` against stand-ins, and what it does to gates, incidents and pages."""

import json
import time

import pytest

import dw_core
from dw_core.extension import GateQuestion, gate_all
from dw_core.workflows.operating.doctor import try_everything
from tests.support.branches import exposure, review, write_branch
from tests.support.consumer_tools import PROJECT, TOKEN, Tools, table
from tests.support.pages import get
from tests.support.receivers import HttpReceiver
from tests.support.shop import run_dw
from tests.support.targets import LEAD

MODELS, PROJECTS = "/api/registeredmodels/v2", "/api/v1/projects"


def imported(site, *arguments, status=0):
    """The JSON of the first tool."""
    shown = site.dw("import-consumers", "--json", *arguments)
    assert shown.status == status, shown.out + shown.err
    assert TOKEN not in shown.out + shown.err
    return json.loads(shown.out)["tools"][0]


def changes(done):
    return {change["name"]: change["action"] for change in done["changes"]}


def consumers(site, name="main.orders"):
    found = json.loads(site.dw("impact", name, "--json").out)
    return {node["name"]: node for node in found["downstream"] if node["consumer"]}


def orders_chart(tools, title="Sales", *fields):
    tools.explore([table("orders", '"shop"."main"."orders"', "amount", "region")])
    return tools.chart(title, "orders", *(fields or ["orders_amount"]))


@pytest.fixture
def notebooks(shop, tools):
    """Three Hex projects, already imported."""
    keys = [tools.notebook(title, "main.orders") for title in ("A", "B", "C")]
    shop.configure(import_consumers=tools.settings("hex"))
    assert imported(shop)["consumers"] == 3
    return keys


def test_all_three_tools_reach_the_lineage_and_a_second_import_changes_nothing(shop, tools, store_url):
    tools.delivery("Monday", dashboardUuid=tools.dashboard("Sales", orders_chart(tools)))
    tools.model("untagged")
    tools.model("churn", dw_tables="orders, main.stores", dw_features="main.orders.region")
    tools.model("price", dw_tables='["main.orders"]')
    for name, state in (("Old", "Archived"), ("Older", "Archived"), ("Churn 2026", "Active")):
        tools.bundle(name, "churn", state=state)
    tools.notebook("Deep dive", "main.stores", "elsewhere.sales.orders", "SHOP.MAIN.ORDERS")
    tools.notebook("Archived", "main.orders", archivedAt="2026-01-01T00:00:00.000Z")
    tools.notebook("Other", "main.orders", connection="Application")
    sources = tools.settings("lightdash", "domino") | tools.settings("hex", connections="warehouse")
    shop.configure(import_consumers=sources, store=store_url)

    preview = shop.dw("import-consumers", "--dry-run")
    assert "hex/deep_dive (notebook) reads" in preview.out
    assert "elsewhere.sales.orders, read by hex/deep_dive" in preview.out
    assert set(consumers(shop)) == {"sales_report"}

    assert dw_core.import_consumers(shop.project).complete
    found = consumers(shop)
    (chart,) = [name for name in found if name.startswith("lightdash/sales_")]
    lightdash = {"lightdash/sales", "lightdash/monday", chart}
    assert set(found) == {"sales_report", "domino/churn", "domino/price", "hex/deep_dive", *lightdash}
    assert set(consumers(shop, "main.orders.region")) == set(found) - lightdash
    assert set(consumers(shop, "main.orders.amount")) == set(found) - {"domino/churn"}
    assert "domino/churn" in consumers(shop, "main.stores.id")
    assert found["domino/churn"]["note"].endswith(
        'Governed bundle "Churn 2026": policy GxP, stage Validation.'
    )
    assert found["domino/churn"]["url"] == f"{tools.url}/u/safety/signals/model-registry/churn/model-card"

    assert not any(tool.changes for tool in dw_core.import_consumers(shop.project).tools)
    trail = json.loads(shop.dw("audit", "--json").out)["events"]
    assert [event["kind"] for event in trail].count("consumer_added") == 6
    assert shop.dw("audit", "--verify").status == 0


def test_a_consumer_imported_during_a_hold_is_held_listed_and_told(shop, tools):
    with HttpReceiver() as hook:
        route = {"webhook": hook.url, "owners": "safety_science"}
        shop.configure(import_consumers=tools.settings("domino"), alerts={"routes": {"science": route}})
        incident = shop.break_orders()
        tools.model("churn", dw_tables="main.orders")
        tools.model("map", dw_tables="main.stores")
        tools.bundle("Churn 2026", "churn")
        assert not hook.requests
        imported(shop)  # In another project than the one that asks below, which has its lineage cached.
        assert "stage Validation" in json.dumps([request.json for request in hook.requests])

        answers = gate_all(shop.project, [GateQuestion("domino/churn")])
        assert (answers[0].status, shop.gate("domino/churn"), shop.gate("domino/map")) == (
            "held",
            "held",
            "clear",
        )
        assert "stage Validation" in shop.dw("show", incident).out
        assert shop.dw("audit", "--verify").status == 0
        shop.decide(incident, "release", reason="Known.")
        assert shop.gate("domino/churn") == "clear"


def test_a_name_outlasts_a_new_title_and_a_namesake_and_is_never_reused(shop, tools, notebooks):
    tools.projects[0]["title"] = "Renamed"
    tools.notebook("A", "main.stores")
    tools.projects.reverse()
    done = changes(imported(shop))
    assert done.pop("hex/a") == "changed"
    (namesake,) = done
    assert set(consumers(shop, "main.stores")) == {"store_map", namesake}

    gone = tools.projects.pop()
    assert changes(imported(shop)) == {"hex/a": "removed"}
    tools.notebook("A", "main.stores")
    assert "hex/a" not in changes(imported(shop))
    refused = shop.dw("gate", "hex/a")
    assert refused.status == 2
    assert "dw import-consumers" in refused.err
    assert isinstance(gate_all(shop.project, [GateQuestion("hex/a")])[0], dw_core.DwError)

    tools.projects.append(gone)
    assert changes(imported(shop)) == {"hex/a": "added"}


def test_no_title_shadows_a_table_or_has_a_gate_that_cannot_close(shop, tools):
    for title in ("orders", "main.orders", "売上", "Taken"):
        tools.notebook(title, "main.stores")
    tools.notebook("Unknown", "other.table", "not a . . name")
    shop.configure(import_consumers=tools.settings("hex"), lineage={"hex/taken": {"reads": "main.orders"}})
    assert imported(shop)["left_out"] == ["hex/unknown"]
    shop.break_orders()
    assert {shop.gate(name) for name in ("orders", "main.orders", "hex/taken")} == {"held"}
    named = {name: shop.gate(name) for name in consumers(shop, "main.stores")}
    clear = dict.fromkeys(["store_map", "hex/orders", "hex/main_orders", "hex/売上"], "clear")
    assert named == {**clear, "hex/taken": "held"}
    assert shop.dw("gate", "hex/unknown").status == 2


def test_a_table_is_matched_as_soon_as_it_is_checked(shop, tools):
    shop.sql("create table returns as select 1 as id")
    tools.notebook("Returns", "main.returns")
    shop.configure(import_consumers=tools.settings("hex"))
    assert imported(shop)["unmatched"] == [{"table": "main.returns", "read_by": ["hex/returns"]}]
    shop.check("returns")
    assert set(consumers(shop, "main.returns")) == {"hex/returns"}


def test_what_the_user_wrote_wins_and_nothing_is_shown_twice(shop, tools):
    chart = orders_chart(tools)
    board = tools.dashboard("The board", chart)
    tools.dashboard("Store map", chart)
    link = f"https://bi.example.com/projects/{PROJECT}/dashboards/{board}/view"
    declared = {
        "board": {"kind": "report", "reads": "main.stores", "owner": "finance", "url": link},
        "store_map": {"reads": "main.stores", "features": "id"},
        "lightdash/sales": {"reads": [], "owner": "sales_ops"},
        "mailer": {"reads": "lightdash/the_board"},
    }
    shop.configure(import_consumers=tools.settings("lightdash"), consumers=declared)
    assert shop.dw("gate", "lightdash/sales").status == 2
    imported(shop)

    found = consumers(shop)
    assert set(found) == set(declared) == set(consumers(shop, "main.orders.amount"))
    assert not consumers(shop, "main.orders.region")
    assert set(consumers(shop, "main.stores.id")) == {"board", "store_map", "mailer"}
    assert [found["board"][key] for key in ("kind", "owners", "url")] == ["report", ["finance"], link]
    assert (found["store_map"]["kind"], found["store_map"]["owners"]) == ("dashboard", ["Support Ops"])
    assert (found["lightdash/sales"]["kind"], found["lightdash/sales"]["owners"]) == ("chart", ["sales_ops"])
    assert dw_core.gate(shop.project, "lightdash/the_board").name == "board"


@pytest.mark.parametrize(
    ("answer", "remedy"),
    [
        ((401, f"{TOKEN} has expired", {}), "Renew `import_consumers.hex.token`"),
        ((403, {}, {}), "the right to read"),
        ((500, TOKEN, {}), "Try again"),
        ((200, f"<html>{TOKEN}", {}), "not JSON"),
        ((200, {"values": [{"id": [TOKEN]}]}, {}), "unknown shape at values.0.id"),
        ((200, {"values": []}, {}), "--allow-removals"),
        ((429, {}, {"Retry-After": "86400"}), "Try later"),
    ],
)
def test_a_failed_import_removes_nothing(shop, tools, notebooks, answer, remedy):
    tools.answers[PROJECTS] = [answer]
    done = imported(shop, status=2)
    assert (done["status"], done["changes"]) == ("failed", [])
    assert remedy in done["problems"][0]
    assert len(consumers(shop)) == 4
    assert remedy in shop.dw("doctor").out
    assert not [file for file in shop.folder.glob(".dw/*.*") if TOKEN.encode() in file.read_bytes()]


def test_a_partial_import_adds_and_takes_nothing_away(shop, tools, notebooks):
    tools.answers[f"{PROJECTS}/{notebooks[0]}/queriedTables"] = [(403, {}, {})]
    tools.queried[notebooks[1]][0]["tableName"] = "main.stores"
    tools.projects.pop()
    tools.notebook("D", "main.orders")
    done = imported(shop, status=1)
    assert changes(done) == {"hex/b": "changed", "hex/d": "added"}
    assert "Enterprise" in done["problems"][0]
    assert len(consumers(shop)) == 5
    assert changes(imported(shop)) == {"hex/b": "changed", "hex/c": "removed"}


def test_a_list_that_has_shrunk_by_more_than_half_is_believed_only_when_told(shop, tools, notebooks):
    del tools.projects[1:]
    assert changes(imported(shop, status=1)) == {}
    assert changes(imported(shop, "--allow-removals")) == {"hex/b": "removed", "hex/c": "removed"}


@pytest.mark.parametrize(("status", "exit_status"), [(403, 1), (404, 0)])
def test_a_dashboard_with_an_unreadable_chart_keeps_its_tables_and_gains_others(
    shop, tools, status, exit_status
):
    private = tools.sql_chart("Private", "select id from main.stores", listed=False)
    board = tools.dashboard("Board", private)
    tools.delivery("Monday", dashboardUuid=board)
    shop.configure(import_consumers=tools.settings("lightdash"))
    imported(shop)
    tile = {"type": "saved_chart", "properties": {"savedChartUuid": orders_chart(tools)}}
    tools.dashboards[board]["tiles"].append(tile)
    tools.answers[f"/api/v1/projects/{PROJECT}/sqlRunner/saved/{private}"] = [(status, {}, {})]
    assert len(imported(shop, status=exit_status)["gaps"]) == 2
    for name in ("main.orders", "main.stores"):
        assert {"lightdash/board", "lightdash/monday"} < set(consumers(shop, name))


def test_nulls_and_new_kinds_stop_no_import(shop, tools):
    chart = orders_chart(tools, None)
    tools.charts[chart]["metricQuery"]["metrics"] = None
    tools.dashboards[tools.dashboard("Café हिन्दी ❤️", chart)]["tiles"] += [{"type": "app", "properties": None}]
    tools.contents.append({"contentType": "data_app", "uuid": "1"})
    tools.delivery("Monday", savedChartUuid=chart, cron=None, enabled=None)
    tools.model("churn", owner=None, dw_tables=["main.orders"], epochs=3, dw_features=None)
    tools.models[0]["project"] = None
    tools.models.append({"name": "untagged", "tags": None})
    tools.notebook(None, "main.orders", owner=None)
    shop.configure(import_consumers=tools.settings("lightdash", "domino", "hex"))
    imported(shop)
    assert len(consumers(shop)) == 6
    assert shop.gate("lightdash/cafe_हिन्दी") == "clear"


def test_a_list_that_is_shorter_than_its_total_removes_nothing(shop, tools):
    for title in "ABC":
        orders_chart(tools, title)
    shop.configure(import_consumers=tools.settings("lightdash"))
    imported(shop)
    listing = {"data": tools.contents[:2], "pagination": {"totalPageCount": 1, "totalResults": 3}}
    tools.answers["/api/v2/content"] = [(200, {"results": listing}, {})]
    assert changes(imported(shop, status=1)) == {}


def test_a_file_with_other_settings_takes_no_table_from_a_gate(shop, tools, notebooks):
    for key in notebooks:
        tools.queried[key].append({"tableName": "main.stores", "dataConnectionName": "Other"})
    shop.configure(import_consumers=tools.settings("hex", connections="other"))
    for _ in range(2):
        assert "other settings" in imported(shop, status=1)["problems"][0]
        assert "hex/a" in consumers(shop)
    imported(shop, "--allow-removals")
    assert "hex/a" not in consumers(shop)
    imported(shop)


def test_a_reader_of_a_consumer_that_is_not_imported_has_no_open_gate(shop, tools):
    del shop.config["warehouse"]
    shop.configure(import_consumers=tools.settings("hex"), consumers={"mailer": {"reads": "hex/a"}})
    for name in ("mailer", "hex/a"):
        assert 'No consumer "hex/a"' in shop.dw("gate", name).err
        assert isinstance(gate_all(shop.project, [GateQuestion(name)])[0], dw_core.DwError)


def test_charts_come_last_and_join_no_consumer_by_their_title(shop, tools):
    tools.page = 100
    charts = [orders_chart(tools, title) for title in ("Store map", *(f"Chart {n:02}" for n in range(40)))]
    for title in ("Weekly", "Yearly"):
        tools.delivery(title, savedChartUuid=charts[0])
    with HttpReceiver() as hook:
        shop.configure(
            import_consumers=tools.settings("lightdash"), alerts={"routes": {"all": {"webhook": hook.url}}}
        )
        imported(shop)
        incident = shop.break_orders()
    assert shop.gate("store_map") == "clear"
    page = get(shop.project, f"/incidents/{incident}").body
    printed = [shop.dw(*command).out for command in (("show", incident), ("status",))]
    for text in (json.dumps(hook.requests[0].json), page, get(shop.project, "/").body, *printed):
        assert text.index("lightdash/weekly") < text.index("lightdash/chart_")
    assert "21 more charts" in page
    assert "2 deliveries" in page
    assert "lightdash/chart_39</a>" in dw_core.receipt(shop.project, incident, "html")
    assert "and 41 charts" in shop.dw("impact", "orders").out


def test_a_model_keeps_its_bundles_while_they_cannot_be_read(shop, tools):
    tools.model("churn", dw_tables="main.orders")
    tools.bundle("Churn 2026", "churn")
    shop.configure(import_consumers=tools.settings("domino"))
    imported(shop)
    tools.answers["/api/governance/v1/bundles"] = [(403, {}, {})]
    assert changes(imported(shop, status=1)) == {}


def test_pages_that_loop_or_shift_are_not_taken_for_the_whole(shop, tools, notebooks):
    def page(projects, after):
        return 200, {"values": projects, "pagination": {"after": after}}, {}

    first, second, _ = tools.projects
    for pages in ([page([], "x")] * 9, [page([first], str(cursor)) for cursor in range(9)]):
        tools.answers[PROJECTS] = pages
        assert "loop" in imported(shop, status=2)["problems"][0]
        assert len(pages) == 7
    tools.answers[PROJECTS] = [page([first], "1"), page([first, second], None)]
    assert changes(imported(shop, status=1)) == {}


def test_it_waits_as_long_as_it_is_told(shop, tools, notebooks, monkeypatch):
    waits = []
    monkeypatch.setattr(
        "urllib3.util.retry.time", type("Time", (), {"sleep": waits.append, "time": time.time})
    )
    tools.answers[PROJECTS] = [(429, {}, {"Retry-After": "7"}), (503, {}, {"Retry-After": "9"})]
    imported(shop)
    assert waits == [7, 9]
    tools.answers[PROJECTS] = [(429, {}, {})] * 7
    assert "stayed busy" in imported(shop, status=2)["problems"][0]
    assert sum(waits[2:]) > 60


def test_a_redirect_is_not_followed(shop, tools, notebooks):
    with Tools() as other:
        tools.answers[PROJECTS] = [(307, {}, {"Location": other.url + PROJECTS})]
        assert "follows no redirect" in imported(shop, status=2)["problems"][0]
    assert not other.requests
    shop.configure(import_consumers=other.settings("hex"))
    assert "did not answer" in imported(shop, status=2)["problems"][0]


def test_https_goes_through_the_proxy(shop, tools, monkeypatch):
    monkeypatch.setenv("https_proxy", tools.url)  # It refuses to make a tunnel.
    monkeypatch.setenv("no_proxy", "")
    shop.configure(import_consumers=tools.settings("hex", url=tools.url.replace("http:", "https:")))
    assert "(ProxyError)" in imported(shop, status=2)["problems"][0]


def test_only_the_import_needs_the_token_and_one_tool_does_not_stop_another(shop, tools, notebooks):
    tools.model("churn", dw_tables="main.orders")
    shop.configure(
        import_consumers=tools.settings("hex", token="${NO_SUCH_TOKEN}") | tools.settings("domino")
    )
    assert shop.gate("hex/a") == "clear"
    shown = shop.dw("import-consumers")
    assert (shown.status, "NO_SUCH_TOKEN is not set" in shown.out) == (1, True)
    assert shop.gate("domino/churn") == "clear"
    assert shop.dw("import-consumers", "domino").status == 0
    assert 'no "lightdash"' in shop.dw("import-consumers", "lightdash").err


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({}, "add `lightdash`"),
        ({"hex": {"token": TOKEN, "url": "http://hex.example.com"}}, "write https://HOST"),
        ({"hex": {"token": TOKEN, "url": f"https://{TOKEN}@hex.example.com"}}, "no user name"),
        ({"hex": {"token": TOKEN, "warehouse": "next"}}, "under `warehouses`"),
        ({"lightdash": {"token": TOKEN, "url": "https://example.com", "project": "sales"}}, "uuid"),
    ],
)
def test_a_mistake_in_the_section_has_a_remedy(tmp_path, settings, remedy):
    (tmp_path / "dw.yml").write_text(json.dumps({"import_consumers": settings}))
    shown = run_dw(tmp_path, "import-consumers")
    assert (shown.status, remedy in shown.err, TOKEN in shown.err) == (2, True, False)


def test_other_peoples_text_stays_text(shop, tools):
    text = "<script>x</script> [a](javascript:x) \x1b[2J\n\0 \ud800"
    tools.model(text, owner=text, dw_tables=f"main.orders,{text}", dw_features=text)
    tools.models[0]["project"]["ownerUsername"] = '"><script>'
    tools.bundle(text, text)
    shop.configure(import_consumers=tools.settings("domino"))
    printed = shop.dw("import-consumers")
    assert printed.status == 0, printed.out + printed.err
    incident = shop.break_orders()
    for command in (("impact", "orders"), ("show", incident), ("audit",)):
        printed.out += shop.dw(*command).out
    assert "<script>x" in printed.out
    assert not {"\x1b", "\0"} & set(printed.out)
    (name,) = set(consumers(shop)) - {"sales_report"}
    pages = [get(shop.project, f"/incidents/{incident}"), get(shop.project, "/table", table=name)]
    for page in (dw_core.receipt(shop.project, incident, "html"), *(each.body for each in pages)):
        assert "&lt;script&gt;x" in page
        assert "<script>" not in page
        assert 'href="javascript' not in page


def test_doctor_says_when_the_last_complete_import_is_missing_or_old(shop, tools):
    def status():
        return next(each.status for each in try_everything(shop.project, send=False) if "hex" in each.subject)

    tools.notebook("A", "main.orders")
    shop.configure(import_consumers=tools.settings("hex"))
    assert status() == "problem"
    dw_core.import_consumers(shop.project)
    assert status() == "ok"
    shop.wait(days=3)
    tools.projects.clear()
    assert not dw_core.import_consumers(shop.project).complete
    assert status() == "problem"


@pytest.mark.slow
def test_each_environment_has_its_own_and_a_copy_of_the_store_has_all(shop, tools, notebooks, postgres):
    shop.configure(environments={"staging": {}})
    assert shop.dw("--environment", "staging", "gate", "hex/a").status == 2
    tools.notebook("D", "main.orders")
    assert shop.dw("--environment", "staging", "import-consumers").status == 0
    target = postgres.database()
    copied = shop.dw("store", "copy", target)
    assert copied.status == 0, copied.err
    shop.configure(store=target)
    assert [shop.dw("gate", name).status for name in ("hex/a", "hex/d")] == [0, 2]
    assert shop.dw("--environment", "staging", "gate", "hex/d").status == 0


def test_a_table_of_another_warehouse_is_matched_as_soon_as_it_is_held(shop, tools):
    (shop.folder / "next.duckdb").write_bytes((shop.folder / "shop.duckdb").read_bytes())
    tools.model("both", dw_tables="main.stores next:main.orders next:main.absent")
    shop.configure(warehouses={"next": "duckdb:///next.duckdb"}, import_consumers=tools.settings("domino"))
    assert len(imported(shop)["unmatched"]) == 2
    assert shop.gate("domino/both") == "clear"
    assert shop.dw("hold", "next:main.orders", "--as", "sales_lead", "--reason", "Wrong.").status == 0
    assert shop.gate("domino/both") == "held"


def test_a_tool_may_read_another_warehouse(shop, tools):
    (shop.folder / "next.duckdb").write_bytes((shop.folder / "shop.duckdb").read_bytes())
    tools.notebook("Moved", "main.orders")
    tools.model("both", dw_tables="main.stores next:main.orders")
    tools.model("home", dw_tables="main.orders")
    shop.configure(
        warehouses={"next": "duckdb:///next.duckdb"},
        tables={"main.orders": {}, "next:main.orders": {}},
        import_consumers=tools.settings("hex", warehouse="next") | tools.settings("domino"),
    )
    assert shop.dw("hold", "next:main.orders", "--as", "sales_lead", "--reason", "Wrong.").status == 0
    imported(shop)
    assert [shop.gate(name) for name in ("hex/moved", "domino/both", "domino/home")] == [
        "held",
        "held",
        "clear",
    ]
    assert {"hex/moved", "domino/both"} < {node.id for node in shop.incident("INC-1").impact}


@pytest.mark.slow
def test_the_reader_of_a_renamed_table_stays_held_on_either_name(checkout, tools):
    key = tools.notebook("Revenue", "analytics.daily_revenue", "analytics.stores")
    checkout.configure(import_consumers=tools.settings("hex"), consumers={})
    imported(checkout)
    incident = checkout.break_revenue()
    checkout.dbt("renamed")
    checkout.build("analytics.revenue_by_day", rows=0)
    checkout.check("revenue_by_day")
    assert checkout.gate("hex/revenue") == "held"
    checkout.call(dw_core.decide, incident, "release", LEAD, reason="Known.")
    imported(checkout)
    assert checkout.gate("hex/revenue") == "unknown"  # The old table keeps its wrong rows.
    tools.queried[key][0]["tableName"] = "analytics.revenue_by_day"
    imported(checkout)
    assert checkout.gate("hex/revenue") == "clear"


@pytest.mark.slow
def test_a_table_that_is_gone_closes_the_gate_only_until_the_next_import(checkout, tools):
    tools.notebook("Revenue", "analytics.daily_revenue", "analytics.orders")
    checkout.configure(import_consumers=tools.settings("hex"), consumers={})
    imported(checkout)
    checkout.dbt("rewritten")
    checkout.sql("drop table analytics.daily_revenue")
    assert checkout.dw("gate", "hex/revenue").status == 2
    assert [each["table"] for each in imported(checkout)["unmatched"]] == ["analytics.daily_revenue"]
    assert checkout.gate("hex/revenue") == "clear"


def test_a_review_knows_which_columns_imported_consumers_use(tmp_path, tools):
    chart = orders_chart(tools)
    base = {
        "orders": "select amount, region from @raw",
        f"ld_chart_{chart.replace('-', '_')}": exposure("orders"),
    }
    tools.dashboard("Regions", tools.chart("Inside", "orders", "orders_region", listed=False))
    settings = {"dbt": {"manifest": "base/manifest.json"}, "import_consumers": tools.settings("lightdash")}
    (tmp_path / "dw.yml").write_text(json.dumps(settings))
    write_branch(tmp_path, base, {"orders": "select amount from @raw"})
    branch = "--manifest", "target/manifest.json"
    assert "Imported consumers were not looked at" in " ".join(review(tmp_path, *branch)["notes"])

    assert run_dw(tmp_path, "import-consumers").status == 0
    found = review(tmp_path, *branch)
    assert (found["exit"], found["kinds"]["orders"]) == (1, "breaking")
    assert "lightdash/regions" in json.dumps(found["changes"])
    assert "lightdash/sales" not in json.dumps(found)
    write_branch(tmp_path, {**base, **dict.fromkeys(list(base)[1:])}, {"orders": "select region from @raw"})
    assert "lightdash/regions" not in json.dumps(review(tmp_path, *branch)["changes"])
