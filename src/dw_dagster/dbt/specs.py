"""What dagster-dbt leaves in the metadata of its definitions. Reading it needs no import of dbt."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

UNIQUE_ID = "dagster_dbt/unique_id"
MANIFEST = "dagster_dbt/manifest"
TRANSLATOR = "dagster_dbt/dagster_dbt_translator"
PROJECT = "dagster_dbt/project"


def unique_ids(definitions: Sequence[dg.AssetsDefinition]) -> dict[dg.AssetKey, str]:
    """By unique id, because versions of a model share a name and translators choose any key."""
    found: dict[dg.AssetKey, str] = {}
    for metadata in _one_spec_each(definitions):
        manifest = metadata[MANIFEST].manifest
        for source in manifest["sources"]:
            found[metadata[TRANSLATOR].get_asset_spec(manifest, source, metadata.get(PROJECT)).key] = source
    specs = (spec for definition in definitions for spec in definition.specs)
    return found | {spec.key: spec.metadata[UNIQUE_ID] for spec in specs if UNIQUE_ID in spec.metadata}


def names_of(unique_id: str | None) -> frozenset[str]:
    """Such as `orders`, `raw.orders` for a source, and `revenue.v2` or `revenue_v2` for a version."""
    if unique_id is None:
        return frozenset()
    _kind, _package, *parts = unique_id.lower().split(".")
    return frozenset({unique_id.lower(), ".".join(parts), "_".join(parts)})


def only_manifest_path(definitions: Sequence[dg.AssetsDefinition]) -> Path | None:
    projects = (metadata.get(PROJECT) for metadata in _one_spec_each(definitions))
    paths = {Path(project.manifest_path).absolute() for project in projects if project}
    return paths.pop() if len(paths) == 1 else None


def _one_spec_each(definitions: Sequence[dg.AssetsDefinition]) -> Iterator[Mapping[str, Any]]:
    for definition in definitions:
        if spec := next((spec for spec in definition.specs if MANIFEST in spec.metadata), None):
            yield spec.metadata
