"""What dagster-dbt leaves in the metadata of its definitions. Reading it needs no import of dbt."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

UNIQUE_ID = "dagster_dbt/unique_id"
MANIFEST = "dagster_dbt/manifest"
TRANSLATOR = "dagster_dbt/dagster_dbt_translator"
PROJECT = "dagster_dbt/project"


def unique_ids(definitions: Sequence[dg.AssetsDefinition]) -> dict[dg.AssetKey, str]:
    """Map each asset and source to its dbt node.

    It goes by unique id, because versions of a model share a name and translators choose any key.
    """
    found: dict[dg.AssetKey, str] = {}
    for metadata in _metadata_by_definition(definitions):
        manifest = metadata[MANIFEST].manifest
        for source in manifest["sources"]:
            found[metadata[TRANSLATOR].get_asset_spec(manifest, source, metadata.get(PROJECT)).key] = source
    for definition in definitions:
        for spec in definition.specs:
            if UNIQUE_ID in spec.metadata:
                found[spec.key] = spec.metadata[UNIQUE_ID]
    return found


def names_of(unique_id: str | None) -> frozenset[str]:
    """Return names like `orders`, a source's `raw.orders`, a version's `revenue.v2` or `revenue_v2`."""
    if unique_id is None:
        return frozenset()
    _kind, _package, *parts = unique_id.lower().split(".")
    return frozenset({unique_id.lower(), ".".join(parts), "_".join(parts)})


def materialization(metadata: Mapping[str, Any]) -> str | None:
    """Return how dbt builds the asset that has this metadata, if it does."""
    if UNIQUE_ID not in metadata or MANIFEST not in metadata:
        return None
    node = metadata[MANIFEST].manifest["nodes"].get(metadata[UNIQUE_ID], {})
    found: str | None = node.get("config", {}).get("materialized")
    return found


def manifests(definitions: Sequence[dg.AssetsDefinition]) -> list[Mapping[str, Any]]:
    """Return each dbt manifest that the definitions were made from, once."""
    found = [metadata[MANIFEST].manifest for metadata in _metadata_by_definition(definitions)]
    return list({id(manifest): manifest for manifest in found}.values())


def only_manifest_path(definitions: Sequence[dg.AssetsDefinition]) -> Path | None:
    """Return where the manifest is, if the definitions name exactly one."""
    paths = set()
    for metadata in _metadata_by_definition(definitions):
        if project := metadata.get(PROJECT):
            paths.add(Path(project.manifest_path).absolute())
    if len(paths) != 1:
        return None
    return paths.pop()


def _metadata_by_definition(definitions: Sequence[dg.AssetsDefinition]) -> Iterator[Mapping[str, Any]]:
    """Yield the dbt metadata of each definition that dagster-dbt made."""
    for definition in definitions:
        if metadata := dbt_metadata(spec.metadata for spec in definition.specs):
            yield metadata


def dbt_metadata(candidates: Iterable[Mapping[str, Any]]) -> Mapping[str, Any] | None:
    """Return the first metadata with a manifest. All of one definition's share it, and the translator."""
    for metadata in candidates:
        if MANIFEST in metadata:
            return metadata
    return None
