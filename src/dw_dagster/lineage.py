"""The asset graph in the core's terms, and the core's tables in Dagster's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import dagster as dg

import dw_core
from dw_dagster.assets import Asset, Assets


def overrides_for(assets: Assets, project: dw_core.Project) -> dict[str, Any]:
    """What to lay over dw.yml. `project` is the file alone, without a warehouse."""
    entries = {asset.label: _entry(assets, asset, project) for asset in assets}
    if project.config.dbt or not any(asset.from_dbt for asset in assets):
        return {"lineage": entries}
    if assets.manifest is None:
        raise dw_core.DwError(
            "dw-gate cannot tell where dbt's manifest is. Add `dbt: {manifest: target/manifest.json}` "
            "to dw.yml, or pass `project=` to @dbt_assets."
        )
    return {"lineage": entries, "dbt": {"manifest": assets.manifest}}


def keys_by_table(assets: Assets, project: dw_core.Project, tables: Iterable[str]) -> dict[str, dg.AssetKey]:
    """The assets behind those of the core's table ids that have one."""
    by_label = {asset.label.lower(): asset for asset in assets}
    nodes = ((table, dw_core.trace(project, table).node) for table in tables)
    return {
        table: asset.key
        for table, node in nodes
        for name in (node.id, *node.aliases)
        if (asset := by_label.get(name.lower())) and dw_core.trace(project, asset.name).node.id == node.id
    }


def _entry(assets: Assets, asset: Asset, project: dw_core.Project) -> dict[str, Any]:
    """An entry of the `lineage` section. It adds to one that the file has under the same name."""
    written = project.config.lineage.get(asset.label)
    # dbt's manifest has the edges between its own nodes.
    reads = [assets[key].label for key in asset.parents if not (asset.from_dbt and assets[key].from_dbt)]
    entry: dict[str, Any] = {
        "reads": [*reads, *(written.reads if written else ())],
        "owner": [*asset.owners, *(written.owner if written else ())],
    }
    if asset.table or not (written and written.table):
        entry["table"] = asset.table or _built_elsewhere(assets, asset, project) or False
    return entry


def _built_elsewhere(assets: Assets, asset: Asset, project: dw_core.Project) -> str | None:
    """Of another code location's asset, Dagster tells only the key. That is usually its table's name."""
    if asset.definition:
        return None
    try:
        node = dw_core.trace(project, ".".join(asset.key.path)).node
    except dw_core.Unreachable:
        raise
    except dw_core.DwError:
        return None
    ours = any(other.table == node.unique_id or node.id in other.aliases for other in assets if other.table)
    return (node.unique_id or node.relation) if node.relation and node.confirmed and not ours else None
