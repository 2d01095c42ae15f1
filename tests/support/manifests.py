"""Small dbt manifests, written without running dbt."""

import json
from pathlib import PurePosixPath


def model(path, *parents, **more):
    """The entry of `models/<path>.sql`, which is built in the schema main. `parents` are models' names."""
    file = PurePosixPath("models", f"{path}.sql")
    return {
        "unique_id": f"model.shop.{file.stem}",
        "resource_type": "model",
        "name": file.stem,
        "package_name": "shop",
        "database": "shop",
        "schema": "main",
        "original_file_path": str(file),
        "fqn": ["shop", *file.parent.parts[1:], file.stem],
        "depends_on": {"nodes": [f"model.shop.{parent}" for parent in parents]},
        **more,
    }


def write_manifest(file, *entries):
    metadata = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json"}
    manifest = {"metadata": {**metadata, "project_name": "shop"}, "nodes": {}, "sources": {}, "exposures": {}}
    for entry in entries:
        section = {"source": "sources", "exposure": "exposures"}.get(entry["resource_type"], "nodes")
        manifest[section][entry["unique_id"]] = entry
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(manifest))
