"""The asset graph in the core's terms, and the core's tables in Dagster's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import dagster as dg

import dw_core
from dw_core import extension
from dw_dagster.assets import Asset, Assets


def overrides_for(assets: Assets, project: dw_core.Project) -> dict[str, Any]:
    """Return what to lay over dw.yml so that the core knows the asset graph.

    `project` is the file alone, without a warehouse.
    """
    in_file = extension.get_setting(project, "lineage")
    entries = {}
    for asset in assets:
        entries[asset.label] = _lineage_entry(assets, asset, project, in_file.get(asset.label, {}))
    if extension.get_setting(project, "dbt") or not any(asset.from_dbt for asset in assets):
        return {"lineage": entries}
    if assets.manifest is None:
        raise dw_core.DwError(
            "dw-gate cannot tell where dbt's manifest is. Add `dbt: {manifest: target/manifest.json}` "
            "to dw.yml, or pass `project=` to @dbt_assets."
        )
    return {"lineage": entries, "dbt": {"manifest": assets.manifest}}


def keys_by_table(assets: Assets, project: dw_core.Project, tables: Iterable[str]) -> dict[str, dg.AssetKey]:
    """Map the core's table ids to their assets. A table with no asset is left out.

    Of the assets that stand for a published table, it is the one that builds the candidate.
    """
    by_label = {asset.label.lower(): asset for asset in assets if not asset.candidate}
    keys: dict[str, dg.AssetKey] = {}
    for table in tables:
        node = dw_core.trace(project, table).node
        for name in (node.id, *node.aliases):
            asset = by_label.get(name.lower())
            if asset is None or dw_core.trace(project, asset.name).node.id != node.id:
                continue
            if asset.definition or table not in keys or not assets[keys[table]].definition:
                keys[table] = asset.key
    return keys


def _lineage_entry(
    assets: Assets, asset: Asset, project: dw_core.Project, in_file: Mapping[str, Any]
) -> dict[str, Any]:
    """Build an asset's entry of the `lineage` section, adding to what dw.yml has under the same name."""
    # dbt's manifest has the edges between its own nodes.
    reads = [assets[key].label for key in asset.parents if not (asset.from_dbt and assets[key].from_dbt)]
    entry: dict[str, Any] = {
        "reads": [*reads, *in_file.get("reads", ())],
        "owner": [*asset.owners, *in_file.get("owner", ())],
    }
    if asset.candidate:  # To the core the two are one table.
        entry["table"] = assets[asset.candidate].table
    elif asset.table or not in_file.get("table"):
        entry["table"] = asset.table or _external_table(assets, asset, project) or False
    return entry


def _external_table(assets: Assets, asset: Asset, project: dw_core.Project) -> str | None:
    """Find the table of another code location's asset. Dagster tells only its key, usually that name."""
    if asset.definition:
        return None
    try:
        node = dw_core.trace(project, ".".join(asset.key.path)).node
    except dw_core.Unreachable:
        raise
    except dw_core.DwError:
        return None
    if not node.relation or not node.confirmed:
        return None
    for other in assets:
        if other.table and (other.table == node.unique_id or node.id in other.aliases):
            return None  # One of our own assets stands for that table.
    return node.unique_id or node.relation
