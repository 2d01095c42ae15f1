"""A base and a branch of a small dbt project, as manifests that `dbt parse` might have written."""

import hashlib
import json
import re

from tests.support.manifests import write_manifest
from tests.support.shop import run_dw

SOURCE = "{{ source('raw', 'orders') }}"


def entry(name, spec, schema):
    """`spec` is a model's template, or its entry. `@name` in a template is short for its `ref`."""
    spec = {"raw_code": spec} if isinstance(spec, str) else dict(spec)
    code = re.sub(r"(?<!')@(\w+)", r"{{ ref('\1') }}", spec.pop("raw_code", "").replace("@raw", SOURCE))
    parents = [f"model.shop.{parent}" for parent in re.findall(r"ref\('(\w+)'\)", code)]
    parents += ["source.shop.raw.orders"] * (SOURCE in code) + spec.pop("parents", [])
    kind = spec.get("resource_type", "model")
    return {
        "unique_id": f"{kind}.shop.{name}",
        "resource_type": kind,
        "name": name,
        "package_name": "shop",
        "database": "shop",
        "schema": schema,
        "raw_code": code,
        "checksum": {"name": "sha256", "checksum": hashlib.sha256(code.encode()).hexdigest()},
        "depends_on": {"nodes": parents},
        **spec,
    }


def write_side(file, models, schema, adapter="duckdb", source_columns=None):
    source = entry("orders", {"resource_type": "source", "source_name": "raw"}, "raw")
    source |= {"unique_id": "source.shop.raw.orders", "columns": source_columns or {}}
    write_manifest(file, source, *(entry(name, spec, schema) for name, spec in models.items() if spec))
    manifest = json.loads(file.read_text())
    manifest["metadata"]["adapter_type"] = adapter
    file.write_text(json.dumps(manifest))


def write_branch(folder, base, edits, **options):
    """An edit of None removes the node. The sides build in different schemas."""
    write_side(folder / "base/manifest.json", base, "main", **options)
    write_side(folder / "target/manifest.json", {**base, **edits}, "pr_7", **options)


def review(folder, *arguments):
    """The JSON, with the exit status and each change's kind by name."""
    shown = run_dw(folder, "review", "--base", "base/manifest.json", "--json", *arguments)
    assert shown.out, shown.err
    found = json.loads(shown.out)
    kinds = {change["id"].rpartition(".")[2]: change["kind"] for change in found["changes"]}
    return {**found, "exit": shown.status, "kinds": kinds}


def exposure(model):
    return {
        "resource_type": "exposure",
        "type": "dashboard",
        "owner": {"name": "sales_ops"},
        "parents": [f"model.shop.{model}"],
    }
