"""Dagster's asset graph as dw-gate needs it, read once from the definitions.

A run cannot supply this: the job of a subset knows only part of the graph.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg

import dw_core
from dw_dagster import names
from dw_dagster.dbt import specs as dbt

Selection = str | dg.AssetSelection | Sequence[str | dg.AssetKey | dg.AssetsDefinition]


@dataclass(frozen=True)
class Asset:
    key: dg.AssetKey
    table: str | None = None
    """A dbt unique id or a relation. None for an asset that is no table in the warehouse."""
    parents: tuple[dg.AssetKey, ...] = ()
    owners: tuple[str, ...] = ()
    partitions: dg.PartitionsDefinition[str] | None = None
    definition: dg.AssetsDefinition | None = None
    """What materializes it. None for sources and other external assets."""
    gated: bool = False
    from_dbt: bool = False

    @property
    def label(self) -> str:
        return self.key.to_user_string()

    @property
    def name(self) -> str:
        """What the core is asked about."""
        return self.table or self.label


class Assets:
    def __init__(self, defs: dg.Definitions) -> None:
        self.definitions = [each for each in map(_as_definition, defs.assets or ()) if each]
        self.definitions += defs.asset_checks or ()
        self._assets = {asset.key: asset for asset in _read(self.definitions)}
        self._children: dict[dg.AssetKey, list[dg.AssetKey]] = defaultdict(list)
        for asset in self:
            for parent in asset.parents:
                self._children[parent].append(asset.key)
        self.checks = {
            spec.asset_key: spec
            for definition in self.definitions
            for spec in definition.check_specs
            if spec.name == names.TABLE_CHECK
        }
        self.manifest: Path | None = dbt.only_manifest_path(self.definitions)

    def __iter__(self) -> Iterator[Asset]:
        return iter(self._assets.values())

    def __contains__(self, key: object) -> bool:
        return key in self._assets

    def __getitem__(self, key: dg.AssetKey) -> Asset:
        if key not in self._assets:
            raise dw_core.DwError(
                f"dw-gate does not know the asset {key.to_user_string()}. "
                "Put it in the Definitions that you pass to build_dw_definitions."
            )
        return self._assets[key]

    def children(self, key: dg.AssetKey) -> Sequence[dg.AssetKey]:
        return self._children.get(key, ())

    def downstream(self, keys: Iterable[dg.AssetKey]) -> set[dg.AssetKey]:
        return _reach(keys, self.children)

    def upstream(self, keys: Iterable[dg.AssetKey]) -> set[dg.AssetKey]:
        return _reach(keys, lambda key: self[key].parents)

    def with_siblings(self, keys: Iterable[dg.AssetKey]) -> set[dg.AssetKey]:
        """Dagster runs a multi-asset that cannot be subset whole, or not at all."""
        wanted = set(keys)
        whole = (d for key in wanted if (d := self[key].definition) and not d.can_subset)
        return wanted.union(*(definition.keys for definition in whole))

    def select(self, selection: Selection) -> list[dg.AssetKey]:
        """Unlike a job's selection, this takes in sources."""
        if isinstance(selection, (str, dg.AssetSelection)):
            query = (
                dg.AssetSelection.from_string(selection, True) if isinstance(selection, str) else selection
            )
            keys = set(query.resolve(self.definitions))
        else:
            keys = {key for each in selection for key in _keys_of(each)}
        if unknown := sorted(key.to_user_string() for key in keys if key not in self):
            endings = {name.rpartition("/")[2] for name in unknown}
            near = " or ".join(asset.label for asset in self if asset.key.path[-1] in endings)
            hint = (
                f"Did you mean {near}?"
                if near
                else "Write each key as the UI shows it, with / between parts."
            )
            raise dw_core.DwError(f"There is no asset {', '.join(unknown)} to check. {hint}")
        return sorted(keys)

    def lineage(self) -> dict[str, dict[str, Any]]:
        """The graph as the `lineage` section of dw.yml would declare it."""
        return {
            asset.label: {
                "table": asset.table or False,
                # dbt's manifest has the edges between its own nodes.
                "reads": [self[p].label for p in asset.parents if not (asset.from_dbt and self[p].from_dbt)],
                "owner": list(asset.owners),
                **({} if asset.table else {"kind": "asset"}),
            }
            for asset in self
        }

    def by_table(self, project: dw_core.Project, tables: Iterable[str]) -> dict[str, dg.AssetKey]:
        """The assets behind those of the core's table ids that have one."""
        keys = {asset.label.lower(): asset.key for asset in self}
        nodes = ((table, dw_core.trace(project, table).node) for table in tables)
        return {
            table: keys[name.lower()]
            for table, node in nodes
            for name in (node.id, *node.aliases)
            if name.lower() in keys
            and dw_core.trace(project, self[keys[name.lower()]].name).node.id == node.id
        }


def _as_definition(asset: object) -> dg.AssetsDefinition | None:
    if isinstance(asset, dg.SourceAsset):
        asset = dg.AssetSpec(asset.key, metadata=asset.raw_metadata, partitions_def=asset.partitions_def)
    if isinstance(asset, dg.AssetSpec):
        return dg.AssetsDefinition(specs=[asset])
    return asset if isinstance(asset, dg.AssetsDefinition) else None


def _read(definitions: Sequence[dg.AssetsDefinition]) -> Iterator[Asset]:
    unique_ids = dbt.unique_ids(definitions)
    declared = {spec.key: (spec, definition) for definition in definitions for spec in definition.specs}
    for key, (spec, definition) in declared.items():
        table = (
            unique_ids.get(key) or spec.metadata.get(names.TABLE) or spec.metadata.get("dagster/table_name")
        )
        builds = definition.is_materializable
        yield Asset(
            key,
            table.text if isinstance(table, dg.TextMetadataValue) else table,
            tuple(dep.asset_key for dep in spec.deps if dep.asset_key != key),
            tuple(owner.removeprefix("team:") for owner in spec.owners),
            spec.partitions_def,
            definition if builds else None,
            builds and (names.RESOURCE in definition.required_resource_keys or names.GATED in spec.metadata),
            dbt.UNIQUE_ID in spec.metadata,
        )
    read = (dep.asset_key for spec, _ in declared.values() for dep in spec.deps)
    yield from (Asset(key, unique_ids.get(key)) for key in dict.fromkeys(read) if key not in declared)


def _keys_of(named: str | dg.AssetKey | dg.AssetsDefinition) -> Iterable[dg.AssetKey]:
    if isinstance(named, dg.AssetsDefinition):
        return named.keys
    return [dg.AssetKey.from_user_string(named) if isinstance(named, str) else named]


def _reach(
    starts: Iterable[dg.AssetKey], step: Callable[[dg.AssetKey], Iterable[dg.AssetKey]]
) -> set[dg.AssetKey]:
    found: set[dg.AssetKey] = set()
    pending = list(starts)
    while pending:
        new = set(step(pending.pop())) - found
        found |= new
        pending += new
    return found
