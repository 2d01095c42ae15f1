"""Real dbt on DuckDB, in one step with a translator that renames every asset."""

import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import duckdb
import pytest
import yaml
from dagster_dbt import DagsterDbtTranslator, DbtCliResource, DbtProject, dbt_assets

import dw_core
from dw_core.demo.scratch import run_dbt
from dw_core.workflows.deciding.amend import amend_plan
from dw_dagster import DwResource, build_dw_checks, build_dw_definitions
from dw_dagster.demo.local_dagster import offline_dbt
from tests.support.dagster_site import Site, built, failure, reader
from tests.support.shop import run_dw

pytestmark = pytest.mark.slow
GUIDE = Path(__file__).parents[2] / "docs" / "dagster.md"
LEAD = dw_core.Person("sales_lead")
APPENDS = (
    "{{ config(materialized='incremental') }} select * from {{ ref('%s') }}"
    " {%% if is_incremental() %%} where id > (select max(id) from {{ this }}) {%% endif %%}"
)
SAME_IDS = {"relationships": {"arguments": {"to": "ref('stg_orders')", "field": "id"}}}
FILES = {
    "dbt_project.yml": {"name": "shop", "profile": "shop", "flags": {"send_anonymous_usage_stats": False}},
    "profiles.yml": {
        "shop": {"target": "a", "outputs": {"a": {"type": "duckdb", "path": "{{ env_var('SHOP') }}"}}}
    },
    "selectors.yml": {"selectors": [{"name": "everything", "definition": "fqn:*"}]},
    "dw.yml": {
        "warehouse": "duckdb:///shop.duckdb",
        "domains": {"sales": {"rebuild": {"dagster_job": "build"}}},
        "tables": {"stg_orders": {"columns": {"amount": {"min": 0}}}},
    },
    "models/schema.yml": {
        "sources": [{"name": "raw", "tables": [{"name": "orders"}, {"name": "stores"}]}],
        "models": [
            {"name": "stg_orders", "columns": [{"name": "id", "data_tests": ["unique"]}]},
            {"name": "sales", "columns": [{"name": "id", "data_tests": [SAME_IDS]}]},
            {"name": "revenue", "latest_version": 2, "versions": [{"v": 1}, {"v": 2}]},
        ],
    },
    "models/stg_orders.sql": "select * from {{ source('raw', 'orders') }}",
    "models/passing.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('stg_orders') }}",
    "models/sales.sql": APPENDS % "passing",
    "models/ledger.sql": APPENDS % "sales",
    "models/revenue_v1.sql": "select 1 as total",
    "models/revenue_v2.sql": "select sum(amount) as total from {{ ref('sales') }} union all select 0",
    # In a folder with a held model's name.
    "models/sales/store_list.sql": "select * from {{ source('raw', 'stores') }}",
}
CLEAR = {"dbt/stg_orders", "dbt/revenue_v1", "dbt/store_list"}
BELOW_ORDERS = {"dbt/sales", "dbt/ledger", "dbt/revenue_v2", "board"}


class Prefixed(DagsterDbtTranslator):
    def get_asset_key(self, props):
        return dg.AssetKey(["dbt", props.get("alias") or props["name"]])


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dbt") / "shop"
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    run_dbt(folder, "parse", env={"SHOP": "shop.duckdb"})
    return folder


@pytest.fixture
def dbt(parsed, tmp_path, monkeypatch):
    folder = shutil.copytree(parsed, tmp_path / "shop")
    monkeypatch.setenv("SHOP", "shop.duckdb")
    monkeypatch.setenv("PATH", str(offline_dbt(tmp_path).parent), prepend=":")

    def sql(statement):
        with duckdb.connect(folder / "shop.duckdb") as warehouse:
            return warehouse.execute(statement).fetchall()

    sql("create schema raw; create table raw.stores as select 1 as id")
    sql("create table raw.orders as select range as id, 10 as amount from range(100)")
    with dw_core.Project.load(folder, overrides={"dbt": {"manifest": "target/manifest.json"}}) as project:
        yield SimpleNamespace(folder=folder, sql=sql, project=project)


def site_of(dbt, checks=("dbt/stg_orders",), *more, **selection):
    project = DbtProject(dbt.folder)

    @dbt_assets(
        manifest=project.manifest_path, project=project, dagster_dbt_translator=Prefixed(), **selection
    )
    def models(context: dg.AssetExecutionContext, dbt: DbtCliResource, dw: DwResource):
        yield from dw.dbt(context, dbt)

    defs = dg.Definitions(
        [models, reader("board", ["dbt", "revenue_v2"]), reader("map", ["dbt", "store_list"]), *more],
        jobs=[dg.define_asset_job("build")],
        resources={"dbt": DbtCliResource(project)},
    )
    return Site(build_dw_definitions(defs, DwResource(config=dbt.folder), checks=checks))


def tables(dbt):
    return {
        name
        for (name,) in dbt.sql("select table_name from information_schema.tables where table_schema = 'main'")
    }


def from_the_guide(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE.read_text(), re.DOTALL)


def site_from(dbt, code, **names):
    """The definitions that some lines make, in a module that has a dagster-dbt project already."""
    names |= {"dg": dg, "dbt_assets": dbt_assets, "DbtCliResource": DbtCliResource}
    names |= {"project": DbtProject(dbt.folder), "build": dg.define_asset_job("build")}
    exec(code, names)
    return Site(names["defs"])


def test_the_guides_example_checks_between_two_models_holds_the_second_and_catches_up(dbt, monkeypatch):
    monkeypatch.chdir(dbt.folder)
    sent = []
    site = site_from(dbt, from_the_guide("python")[0], send_report=lambda: sent.append(True))
    dbt.sql("update raw.orders set amount = -1 where id < 50")
    held = {"sales", "ledger", "revenue_v2", "board_report"}

    result = site.run()
    assert not result.success
    assert built(result) == tables(dbt) == {"stg_orders", "revenue_v1", "store_list"}
    assert site.tags(result)["dw/held"] == "INC-1"
    assert all("held by INC-1" in site.shown(key, "dw_hold").description for key in held)
    assert not sent

    dw_core.decide(dbt.project, "INC-1", "accept", LEAD)
    (catch_up,) = site.tick("dw_catch_up")
    assert catch_up.success, failure(catch_up)
    assert (built(catch_up), sent) == (held, [True])


def test_the_lines_that_dw_init_prints_check_a_model_whose_key_is_not_its_name(dbt, monkeypatch):
    monkeypatch.setenv("SHOP", str(dbt.folder / "shop.duckdb"))
    (dbt.folder / "dw.yml").unlink()
    printed = run_dw(dbt.folder, "init", "--profiles-dir", ".").out.partition("In Dagster:")[2]
    imports, build, gate, wrap = (line.strip() for line in printed.splitlines() if line.startswith("  "))
    code = f"""{imports}
@dbt_assets(manifest=project.manifest_path, project=project, dagster_dbt_translator=Prefixed())
def models(context, dbt: DbtCliResource, dw: DwResource):
    {build}
@dg.asset(deps=[["dbt", "ledger"]])
def board(context, dw: DwResource):
    {gate}
defs = dg.Definitions([models, board], jobs=[build], resources={{"dbt": DbtCliResource(project)}})
{wrap}"""

    site = site_from(dbt, code, Prefixed=Prefixed)
    result = site.run()
    assert result.success, failure(result)
    assert site.shown("dbt/ledger", "dw_checks").metadata["row_count"].value == 100


@pytest.mark.parametrize("selector", ["the user's", "generated for a large selection"])
def test_a_selector_makes_dbt_ignore_exclude_and_still_lets_no_held_model_in(dbt, monkeypatch, selector):
    monkeypatch.setenv("SHOP", str(dbt.folder / "shop.duckdb"))  # dagster-dbt runs a copy of the project.
    dbt.sql("create table stg_orders as select -1 as amount")
    assert dw_core.check(dbt.project, "stg_orders").incident

    if selector == "the user's":
        result = site_of(dbt, None, selector="everything").run()
        assert built(result) == CLEAR | {"map"}
    else:
        monkeypatch.setattr("dagster_dbt.asset_utils._SELECTION_ARGS_THRESHOLD", 1)
        result = site_of(dbt, None).run("dbt/sales", "dbt/ledger", "dbt/revenue_v1", "dbt/store_list")
        assert built(result) == CLEAR - {"dbt/stg_orders"}
    assert tables(dbt) == {"stg_orders", "revenue_v1", "store_list"}
    assert "is held by INC-1" in failure(result)


def test_checks_take_dbts_selectors_whatever_the_assets_keys(dbt):
    project = DbtProject(dbt.folder)

    @dbt_assets(manifest=project.manifest_path, project=project, dagster_dbt_translator=Prefixed())
    def models():
        yield from ()

    def checked(selection):
        checks = build_dw_checks(dg.Definitions([models]), selection)
        return {key.asset_key.path[-1] for check in checks for key in check.check_keys}

    assert checked("path:models/sales") == {"store_list"}
    assert checked("config.materialized:incremental") == {"sales", "ledger"}
    assert checked(["stg_*", "source:raw.stores", "dbt/ledger"]) == {"stg_orders", "stores", "ledger"}
    assert checked(["+sales"]) == {"orders", "stg_orders", "sales"}


def test_a_manifest_that_nothing_names_is_asked_for(dbt):
    @dbt_assets(manifest=DbtProject(dbt.folder).manifest_path)
    def models(context: dg.AssetExecutionContext, dw: DwResource):
        yield from dw.dbt(context, None)

    defs = dg.Definitions([models], jobs=[dg.define_asset_job("build")])
    site = Site(build_dw_definitions(defs, DwResource(config=dbt.folder)))
    assert "Add `dbt: {manifest: target/manifest.json}` to dw.yml" in failure(site.run())


def test_a_failed_dbt_test_opens_an_incident_and_its_rebuild_repeats_it(dbt):
    site = site_of(dbt, ["dbt/stg_orders", "dbt/revenue_v2"])
    healthy = site.run()
    assert healthy.success, failure(healthy)
    assert built(healthy) == CLEAR | BELOW_ORDERS | {"map"}
    # One compares models of two invocations, each of which excluded it.
    tests = [
        e.check_name for e in healthy.get_asset_check_evaluations() if not e.check_name.startswith("dw_")
    ]
    assert sorted(name.partition("_")[0] for name in tests) == ["relationships", "unique"]
    assert site.shown("dbt/revenue_v2", "dw_checks").metadata["row_count"].value == 2

    dbt.sql(
        "insert into raw.orders values (1, 10); update sales set amount = 0; update ledger set amount = 0"
    )
    failed = site.run()
    assert "DagsterDbtCliRuntimeError" in failure(failed)
    (incident,) = dw_core.list_incidents(dbt.project)
    assert "unique_stg_orders_id" in {r.name for f in incident.failures for r in f.results}
    assert "[Decide on INC-1]" in site.shown("dbt/stg_orders", "dw_checks").description
    assert "held by INC-1" in site.shown("board", "dw_hold").description

    dbt.sql("delete from raw.orders where rowid = 100")
    steps = [step.id for step in incident.plan.steps]
    amend_plan(
        dbt.project,
        "INC-1",
        dw_core.Person("engineer"),
        drop=steps,
        skip=["stg_orders"],
    )
    dw_core.decide(dbt.project, "INC-1", "approve", LEAD)
    (rebuild,) = site.tick()
    assert built(rebuild) == BELOW_ORDERS - {"board"}, failure(rebuild)
    assert dbt.sql("select sum(amount) from sales union select sum(amount) from ledger") == [(1000,)]
    site.tick()
    # So the test on stg_orders ran again, though the rebuild left that model out.
    assert dw_core.get_incident(dbt.project, "INC-1").state == "resolved"


@pytest.mark.parametrize("loaded_by_an_asset", [False, True])
def test_a_failing_source_holds_only_the_models_that_read_it(dbt, loaded_by_an_asset):
    loader = [dg.asset(lambda: None, key=["dbt", "orders"])] * loaded_by_an_asset
    site = site_of(dbt, ["dbt/orders"], *loader)
    dbt.sql("delete from raw.orders")

    result = site.run()
    assert not result.success
    assert built(result) - {"dbt/orders"} == {"dbt/revenue_v1", "dbt/store_list", "map"}
    assert dw_core.get_incident(dbt.project, "INC-1").tables == ("raw.orders",)


def test_the_guides_components_gate_a_project_of_yaml_files(dbt, tmp_path, monkeypatch):
    defs = tmp_path / "yaml_project" / "defs"
    for block in from_the_guide("yaml"):
        if named := re.match(r"# defs/(\S+)", block):
            # One level down, to show that a component finds more than its siblings.
            file = defs / named[1].replace("dw/", "quality/dw/")
            file.parent.mkdir(parents=True)
            file.write_text(block.replace("}}/dbt", "}}/shop").replace("}}/dw.yml", "}}/shop/dw.yml"))
    (defs / "board.py").write_text(
        "import dagster as dg\nfrom tests.support.dagster_site import reader\n"
        "board = reader('board', 'ledger')\nbuild = dg.define_asset_job('build')\n"
    )
    for package in (defs, defs.parent):
        (package / "__init__.py").touch()
    (tmp_path / "pyproject.toml").write_text(
        '[tool.dg]\ndirectory_type = "project"\n[tool.dg.project]\nroot_module = "yaml_project"\n'
    )
    monkeypatch.syspath_prepend(tmp_path)
    dbt.sql("update raw.orders set amount = -1 where id < 50")

    site = Site(dg.load_from_defs_folder(path_within_project=tmp_path))
    result = site.run()
    assert not result.success
    assert tables(dbt) == {"stg_orders", "revenue_v1", "store_list"}, failure(result)
    assert "held by INC-1" in site.shown("board", "dw_hold").description

    dw_core.decide(dbt.project, "INC-1", "accept", LEAD)
    (request,) = site.requests("dw_catch_up")
    assert (request.job_name, len(request.asset_selection)) == ("build_by_dw", 4)


def test_a_model_that_broke_holds_its_readers_and_one_run_builds_them_all_again(dbt):
    site = site_of(dbt, None)
    dbt.sql("alter table raw.orders rename to lost")
    site.run()
    assert dw_core.gate(dbt.project, "ledger").status == "unknown"

    dbt.sql("alter table raw.lost rename to orders")
    assert built(site.run()) >= CLEAR | BELOW_ORDERS
    assert dw_core.list_holds(dbt.project) == ()
