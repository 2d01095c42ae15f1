"""Every kind of probe, and the query that its finding hands to the owner, runs on each warehouse."""

import json

import sqlglot

import dw_core

MODEL = """
with orders as (select * from shop.orders),
open_stores as (select * from shop.stores where is_open and store > 0)
select o.id, o.made_at, s.region, k.label
from orders o
left join open_stores s on o.store = s.store
left join shop.kinds k on o.kind = k.kind and k.is_live and k.kind <> ''
where o.id > 0
"""


def rows(*values):
    return " union all ".join(f"select {value}" for value in values)


def test_causes_are_found_and_their_queries_run(site):
    def order(number, store, kind):
        return (
            f"{number} as id, {store} as store, '{kind}' as kind, timestamp '2026-02-01 00:00:00' as made_at"
        )

    stores = [f"{n} as store, 'north' as region, {n != 2} as is_open" for n in (1, 2, 3, 3)]
    kinds = [f"'{kind}' as kind, 'x' as label, {kind == 'a'} as is_live" for kind in "ab"]
    orders = [(1, 1, "a"), (1, 1, "a"), (2, 2, "b"), (3, 3, "a"), (4, 1, "A ")]
    site.sql(
        f"create table shop.orders as {rows(*(order(*values) for values in orders))}",
        f"create table shop.stores as {rows(*stores)}",
        f"create table shop.kinds as {rows(*kinds)}",
        f"create table shop.sales as {MODEL}",
    )
    seeds = {
        f"seed.p.{name}": {"resource_type": "seed", "name": name, "relation_name": f"shop.{name}"}
        for name in ("orders", "stores", "kinds")
    }
    model = {
        "resource_type": "model",
        "name": "sales",
        "relation_name": "shop.sales",
        "compiled_code": sqlglot.transpile(MODEL, read="duckdb", write=site.dialect)[0],
        "depends_on": {"nodes": list(seeds)},
    }
    (site.folder / "manifest.json").write_text(json.dumps({"nodes": {"model.p.sales": model, **seeds}}))
    settings = {
        "key": "id",
        "null_rate": {"max": 0},
        "row_count": {"min": 50},
        "freshness": {"column": "made_at", "max_age": "1d"},
    }
    with site.project({"sales": settings}, dbt={"manifest": "manifest.json"}) as project:
        diagnosis = dw_core.get_incident(project, dw_core.check(project, "sales").incident).diagnosis

    found = [(f.kind, f.table, f.join and f.join.lookup) for f in diagnosis.findings]
    assert sorted(found, key=str) == [
        ("fan_out", "shop.sales", "shop.stores"),
        ("filtered_keys", "shop.sales", "shop.kinds"),
        ("filtered_keys", "shop.sales", "shop.stores"),
        ("missing_keys", "shop.sales", "shop.kinds"),
        ("source_duplicates", "shop.orders", None),
        ("stale", "shop.orders", None),
    ], diagnosis.ruled_out
    by_kind = {finding.kind: finding for finding in diagnosis.findings}
    assert by_kind["source_duplicates"].duplicates.differing == ()
    assert "1 of the missing keys would match but for case or spaces." in by_kind["missing_keys"].evidence
    with site.open() as warehouse:
        assert [len(warehouse.run(finding.query)) for finding in diagnosis.findings] == [1] * 6
