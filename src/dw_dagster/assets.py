"""Dagster's asset graph as dw-gate needs it, read once from the definitions.

A run cannot supply this: the job of a subset knows only part of the graph.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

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
    aliases: frozenset[str] = frozenset()
    """Its table's other names, in lower case."""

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
        if isinstance(selection, str):
            selection = dg.AssetSelection.from_string(selection, include_sources=True)
        if isinstance(selection, dg.AssetSelection):
            return sorted(selection.resolve(self.definitions))
        return sorted({self._find(key) for each in selection for key in _keys_of(each)})

    def _find(self, key: dg.AssetKey) -> dg.AssetKey:
        """By its key, else by a name that dw.yml would take for its table."""
        if key in self:
            return key
        name = key.to_user_string()
        matches = [asset for asset in self if name.lower() in asset.aliases]
        if len(matches) == 1:
            return matches[0].key
        near = matches or [asset for asset in self if asset.key.path[-1] == key.path[-1]]
        hint = f"Did you mean {' or '.join(asset.label for asset in near)}?"
        otherwise = "Write its key as the UI shows it, with / between parts."
        raise dw_core.DwError(f"There is no asset {name} to check. {hint if near else otherwise}")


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
        relation = spec.metadata.get(names.TABLE) or spec.metadata.get("dagster/table_name")
        relation = relation.text if isinstance(relation, dg.TextMetadataValue) else relation
        builds = definition.is_materializable
        yield Asset(
            key,
            unique_ids.get(key) or relation,
            tuple(dep.asset_key for dep in spec.deps if dep.asset_key != key),
            tuple(owner.removeprefix("team:") for owner in spec.owners),
            spec.partitions_def,
            definition if builds else None,
            builds and (names.RESOURCE in definition.required_resource_keys or names.GATED in spec.metadata),
            dbt.UNIQUE_ID in spec.metadata,
            _endings(relation) | dbt.names_of(unique_ids.get(key)),
        )
    read = (dep.asset_key for spec, _ in declared.values() for dep in spec.deps)
    for key in dict.fromkeys(key for key in read if key not in declared):
        yield Asset(key, unique_ids.get(key), aliases=dbt.names_of(unique_ids.get(key)))


def _endings(relation: str | None) -> frozenset[str]:
    parts = relation.lower().split(".") if relation else []
    return frozenset(".".join(parts[start:]) for start in range(len(parts)))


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
