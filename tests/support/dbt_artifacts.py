"""A manifest and results in dbt's format, for `Shop`: stores >> orders >> totals, and regions."""

import json
from datetime import timedelta

MARTS = "path:models/marts"
SOURCE = "source.shop.erp.stores"
KEY_TEST = "test.shop.orders_key"


def _relation(kind, name, **more):
    place = {"database": "shop", "schema": "main", "relation_name": f'"shop"."main"."{name}"'}
    return {"resource_type": kind, "name": name, "config": {}, **place, **more}


def _model(name, folder, parent):
    where = {"original_file_path": f"models/{folder}/{name}.sql", "fqn": ["shop", folder, name]}
    return _relation("model", name, depends_on={"nodes": [parent]}, **where)


MANIFEST = {
    "nodes": {
        "model.shop.orders": _model("orders", "marts", SOURCE),
        "model.shop.totals": _model("totals", "marts", "model.shop.orders"),
        "model.shop.regions": _model("regions", "lookups", SOURCE),
        KEY_TEST: {
            "resource_type": "test",
            "name": "orders_key",
            "config": {},
            "depends_on": {"nodes": ["model.shop.orders"]},
        },
    },
    "sources": {SOURCE: _relation("source", "stores", source_name="erp")},
}


def add_dbt(shop):
    shop.sql("create table totals as select 1 as total", "create table regions as select 'north' as region")
    (shop.folder / "manifest.json").write_text(json.dumps(MANIFEST))
    shop.configure(dbt={"manifest": "manifest.json"})
    return shop


def run_dbt(shop, command="build", **changes):
    """Write the results of a run that takes a minute."""
    shop.now += timedelta(minutes=1)
    write_results(shop.folder, shop.now, command, **changes)
    shop.now += timedelta(seconds=1)


def write_results(folder, now, command="build", **changes):
    """A node whose status is None was not selected."""
    statuses = {"orders": "success", "totals": "success", "regions": "success", "orders_key": "pass"}
    results = []
    for name, status in (statuses | changes).items():
        if status:
            kind = "test" if name == "orders_key" else "model"
            results.append({"unique_id": f"{kind}.shop.{name}", "status": status})
    document = {"metadata": {"generated_at": now.isoformat()}, "args": {"which": command}}
    (folder / "run_results.json").write_text(json.dumps(document | {"results": results}))
