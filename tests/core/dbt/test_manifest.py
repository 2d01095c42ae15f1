import json
import os
import threading
import time

import pytest

import dw_core
from dw_core.dbt import manifest as reader
from dw_core.dbt.manifest import read_project
from dw_core.dbt.model_sql import model_text, sql_of_test
from dw_core.errors import ConfigError
from dw_core.runtime.catalog import catalog_of, dbt_of
from dw_core.runtime.selection import select_tables


def node(uid, *parents, **more):
    kind, package, *_, name = uid.removesuffix(f".v{more.get('version')}").split(".")
    place = {"database": "shop", "schema": "main", "package_name": package}
    entry = {"resource_type": kind, "name": name, **place, "depends_on": {"nodes": list(parents)}, **more}
    return {uid: entry}


def generic(name, model, **arguments):
    metadata = {"name": name, "kwargs": arguments}
    return node(f"test.shop.{name}_{len(str(arguments))}", model, test_metadata=metadata)


@pytest.fixture
def write(tmp_path):
    def write(nodes, version=12, **sections):
        schema = f"https://schemas.getdbt.com/dbt/manifest/v{version}.json"
        metadata = {"dbt_schema_version": schema, "project_name": "shop"}
        (tmp_path / "manifest.json").write_text(
            json.dumps({"metadata": metadata, "nodes": nodes, **sections})
        )

    return write


@pytest.fixture
def load(tmp_path):
    opened = []

    def load():
        (tmp_path / "dw.yml").write_text("dbt: {manifest: manifest.json}")
        opened.append(dw_core.Project.load(tmp_path / "dw.yml"))
        return opened[-1]

    yield load
    for project in opened:
        project.close()


def below(project, name):
    return [n.unique_id for n in dw_core.trace(project, name).downstream]


CHAIN = node("model.shop.a") | node("model.shop.b", "model.shop.a")


@pytest.mark.parametrize(("version", "warns"), [(7, False), (12, False), (13, True)])
def test_unknown_keys_kinds_and_versions_leave_the_lineage_alone(write, load, caplog, version, warns):
    odd = node("hologram.shop.h", "model.shop.a", shimmer=1) | node("model.shop.c", "hologram.shop.h", new=[])
    write(CHAIN | odd, version, novelties={"x": 1})
    assert below(load(), "a") == ["model.shop.b", "model.shop.c"]
    assert ("has schema v13" in caplog.text) == warns


def test_edges_come_from_depends_on_without_disabled_nodes_and_a_lone_model_stays(write, load):
    off = node("model.shop.off", "model.shop.a", config={"enabled": False})
    lone = {"model.shop.lone": {"resource_type": "model", "name": "lone", "schema": "main"}}
    orphan = node("model.shop.orphan", "model.shop.gone")
    write(CHAIN | off | lone | orphan, child_map={"model.shop.a": ["model.shop.off"]})
    project = load()
    assert below(project, "a") == ["model.shop.b"]
    assert dw_core.gate(project, "lone").status == dw_core.gate(project, "orphan").status == "clear"
    with pytest.raises(dw_core.DwError, match='No table or consumer "off"'):
        dw_core.gate(project, "off")


def test_a_quoted_column_is_one_key_quoted_once(write, load):
    columns = {"SiteCode": {"name": "SiteCode", "quote": True}}
    tests = generic("unique", "model.shop.a", column_name='"SiteCode"')
    tests |= generic("unique", "model.shop.a", column_name="SiteCode")
    write(node("model.shop.a", columns=columns) | tests)
    assert dw_core.trace(load(), "a").node.keys == (('"SiteCode"',),)


def test_keys_come_from_tests_and_constraints_but_not_from_expressions_or_merge_keys(write, load):
    constraints = [{"type": "primary_key", "columns": ["id"]}]
    model = node("model.shop.a", constraints=constraints, config={"unique_key": "day"})
    tests = generic("unique_combination_of_columns", "model.shop.a", combination_of_columns=["x", "y"])
    tests |= generic("unique", "model.shop.a", column_name="x || '-' || y")
    write(model | tests)
    assert dw_core.trace(load(), "a").node.keys == (("x", "y"), ("id",))


def test_versions_aliases_and_packages_are_named_and_selected_as_dbt_does(write, load):
    def version(v):
        fqn = ["shop", "marts", "rev", f"v{v}"]
        return node(f"model.shop.rev.v{v}", version=v, latest_version=2, alias=f"rev_{v}x", fqn=fqn)

    folder = node("model.shop.marts", fqn=["shop", "other", "marts"])
    package = node("model.kit.a", alias="kit_a", fqn=["kit", "a"])
    write(version(1) | version(2) | folder | package | CHAIN)
    project = load()
    names = ["rev", "rev.v1", "rev_1x", "marts", "model.kit.a", "b"]
    assert [dw_core.trace(project, name).node.selector for name in names] == [
        "shop.marts.rev.v2",
        "shop.marts.rev.v1",
        "shop.marts.rev.v1",
        "shop.other.marts",
        "kit.a",
        "b",
    ]
    facts = dbt_of(project).nodes
    assert (facts["main.rev_1x"].reference, facts["main.kit_a"].reference) == (
        "ref('rev', v=1)",
        "ref('kit', 'a')",
    )


def test_owners_come_from_meta_groups_and_exposures_which_may_read_through_metrics(write, load):
    source = node("source.shop.crm.people", source_name="crm", source_meta={"owner": ["crm_admin"]})
    write(
        node("model.shop.a", "source.shop.crm.people", config={"group": "money"}),
        sources=source,
        groups={"group.shop.money": {"name": "money", "owner": {"email": "money@example.com"}}},
        metrics=node("metric.shop.m", "model.shop.a"),
        exposures=node("exposure.shop.board", "metric.shop.m", owner={"name": "finance_lead"}),
    )
    found = dw_core.trace(load(), "crm.people")
    owners = [n.owners for n in (found.node, *found.downstream)]
    assert owners == [("crm_admin",), ("money@example.com",), ("finance_lead",)]


def test_an_old_relationships_test_belongs_to_the_model_that_it_names(write, load):
    arguments = {"column_name": "a_id", "to": "ref('a')", "field": "id", "model": "{{ ref('b') }}"}
    metadata = {"name": "relationships", "kwargs": arguments}
    write(CHAIN | node("test.shop.t", "model.shop.a", "model.shop.b", test_metadata=metadata), 7)
    facts = dbt_of(load()).nodes
    assert [(t.columns, t.to) for t in facts["main.b"].tests] == [(("a_id",), "model.shop.a")]
    assert not facts["main.a"].tests


def test_an_unchanged_manifest_is_parsed_once_across_projects(write, load, monkeypatch, tmp_path):
    parsed, real = [], reader.load_manifest
    monkeypatch.setattr(reader, "load_manifest", lambda path: parsed.append(path) or real(path))
    write(CHAIN)
    first = load()
    for project in (first, first, load()):
        assert dw_core.gate(project, "b").status == "clear"
    assert len(parsed) == 1
    assert catalog_of(load()).graph.nodes == catalog_of(first).graph.nodes

    write(CHAIN | node("model.shop.c", "model.shop.b"))
    assert below(first, "b") == ["model.shop.c"]
    (cache,) = (tmp_path / ".dw" / "cache").iterdir()
    cache.write_text("{")
    assert below(load(), "b") == ["model.shop.c"]


def test_a_gate_waits_for_a_manifest_that_dbt_is_writing(write, load, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "WRITE_SECONDS", 60)
    (tmp_path / "manifest.json").write_text('{"nodes": {')
    writer = threading.Timer(0.3, write, [CHAIN])
    writer.start()
    assert dw_core.gate(load(), "b").status == "clear"
    writer.join()


@pytest.mark.parametrize(
    "text", ['{"nodes": {', "[]", '{"results": []}', '{"nodes": {"m": {"resource_type": "model"}}}']
)
def test_a_broken_manifest_is_an_error_with_a_remedy(load, tmp_path, text):
    (tmp_path / "manifest.json").write_text(text)
    os.utime(tmp_path / "manifest.json", (time.time() - 600,) * 2)
    with pytest.raises(ConfigError, match="Run `dbt parse`"):
        dw_core.gate(load(), "b")


def test_selectors_are_answered_from_the_cached_outline(write, load, monkeypatch, tmp_path):
    config = {"materialized": "table", "meta": {"tier": 1}, "post-hook": [{"sql": "copy with key 'hush'"}]}
    mart = {"original_file_path": "models/marts/c.sql", "fqn": ["shop", "marts", "c"], "tags": ["daily"]}
    write(CHAIN | node("model.shop.c", "model.shop.b", config=config, **mart))
    catalog_of(load())
    monkeypatch.setattr(reader, "load_manifest", lambda path: pytest.fail("The manifest was parsed again."))
    project = load()
    for selector in ("path:models/marts", "tag:daily", "marts", "config.meta.tier:1", "a+,file:c.sql"):
        assert select_tables(project, [selector]) == ["main.c"]
    (cache,) = (tmp_path / ".dw/cache").iterdir()
    assert "hush" not in cache.read_text()


def test_a_singular_test_that_dbt_has_not_compiled_is_rendered(tmp_path):
    orders = {"resource_type": "model", "name": "orders", "relation_name": "main.orders"}
    test = {
        "resource_type": "test",
        "name": "no_refunds",
        "raw_code": "select * from {{ ref('orders') }} where amount < 0",
        "depends_on": {"nodes": ["model.p.orders"]},
    }
    nodes = {"model.p.orders": orders, "test.p.no_refunds": test}
    (tmp_path / "manifest.json").write_text(json.dumps({"nodes": nodes}))
    project = read_project(tmp_path / "manifest.json", (), None)
    assert sql_of_test("no_refunds", project) == "select * from main.orders where amount < 0"
    assert sql_of_test("unknown", project) is None


PROD, RENDERED = '"db"."prod"."staged"', 'select 0 from "db"."prod"."staged"'


@pytest.mark.parametrize(
    ("oldest_first", "taken"),
    [
        ([PROD, '"db"."dev"."staged"'], f"select 1 from {PROD}"),
        (['"db"."dev"."staged"'], RENDERED),
        (['"dev"."prod"."staged"'], RENDERED),
        (['"dev"."staged"'], RENDERED),
        (['"prod"."staged"'], 'select 1 from "prod"."staged"'),
        ([PROD, "range(3)"], "select 1 from range(3)"),
    ],
)
def test_sql_that_was_compiled_for_another_target_is_not_taken(tmp_path, oldest_first, taken):
    template = "select 0 from {{ ref('staged') }}"
    nodes = node("model.shop.staged", relation_name=PROD)
    nodes |= node(
        "model.shop.orders", "model.shop.staged", original_file_path="orders.sql", raw_code=template
    )
    (tmp_path / "orders.sql").write_text(template)
    os.utime(tmp_path / "orders.sql", (0, 0))
    for age, relation in enumerate(oldest_first, 1):
        file = tmp_path / f"target/{age}/compiled/shop/orders.sql"
        file.parent.mkdir(parents=True)
        file.write_text(f"select 1 from {relation}")
        os.utime(file, (age, age))
    manifest = tmp_path / "target/manifest.json"
    manifest.write_text(json.dumps({"metadata": {"project_name": "shop"}, "nodes": nodes}))
    project = read_project(manifest, (), tmp_path)
    assert model_text(project.by_unique_id["model.shop.orders"], project) == taken
