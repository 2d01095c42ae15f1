"""Dagster's asset graph as dw-gate needs it, read once from the definitions.

A run cannot supply this: the job of a subset knows only part of the graph.
"""

from __future__ import annotations

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dagster as dg

import dw_core
from dw_dagster import names
from dw_dagster.dbt import specs as dbt
from dw_dagster.dbt.selectors import select_as_dbt

log = logging.getLogger(__name__)

_SELECTOR_SIGNS = re.compile(r"[+@:,*? ]")
Selection = str | dg.AssetSelection | Sequence[str | dg.AssetKey | dg.AssetsDefinition]


@dataclass(frozen=True)
class Asset:
    """One Dagster asset, with what ties it to a table."""

    key: dg.AssetKey
    table: str | None = None
    """A dbt unique id or a relation. None for an asset that is no table in the warehouse."""
    parents: tuple[dg.AssetKey, ...] = ()
    owners: tuple[str, ...] = ()
    partitions: dg.PartitionsDefinition[str] | None = None
    definition: dg.AssetsDefinition | None = None
    """What materializes it. None for sources and other external assets."""
    gated: bool = False
    """Whether its step asks dw-gate before it builds."""
    from_dbt: bool = False
    aliases: frozenset[str] = frozenset()
    """Its table's other names, in lower case."""
    materialization: str | None = None
    """How dbt builds it."""
    mappings: Mapping[dg.AssetKey, dg.PartitionMapping | None] = field(default_factory=dict)
    """For each asset that it depends on, which may be itself: the partition mapping, if one is given."""
    candidate: dg.AssetKey | None = None
    """For a published table, the asset that builds its candidate. Only that one has `table`."""

    @property
    def is_table(self) -> bool:
        return bool(self.table or self.candidate)

    @property
    def reads_itself(self) -> bool:
        return self.key in self.mappings

    @property
    def label(self) -> str:
        return self.key.to_user_string()

    @property
    def name(self) -> str:
        """What the core is asked about."""
        return self.table or self.label


class Assets:
    """The assets of a code location, by key, with the edges between them."""

    def __init__(self, defs: dg.Definitions) -> None:
        self.definitions = _definitions_in(defs)
        self._assets = {asset.key: asset for asset in _read_assets(self.definitions)}
        self._children: dict[dg.AssetKey, list[dg.AssetKey]] = defaultdict(list)
        for asset in self:
            for parent in asset.parents:
                self._children[parent].append(asset.key)
        self.published = {asset.candidate: asset.key for asset in self if asset.candidate}
        """The published assets, by the keys of their candidates."""
        self.checks = _table_checks(self.definitions)
        for key in self.published.values():  # The step that publishes runs these.
            self.checks.pop(key, None)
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
        """Add the rest of each multi-asset that cannot be subset, which Dagster runs whole or not at all."""
        selected = set()
        for key in keys:
            selected.add(key)
            definition = self[key].definition
            if definition and not definition.can_subset:
                selected.update(definition.keys)
        return selected

    def materializable(self, keys: Iterable[dg.AssetKey]) -> set[dg.AssetKey]:
        """Leave out sources and other external assets."""
        return {key for key in keys if self[key].definition}

    def gated_keys(self) -> set[dg.AssetKey]:
        return {asset.key for asset in self if asset.gated}

    def settings_of(self, key: dg.AssetKey) -> dict[str, Any] | None:
        """Return what dw-gate's check on an asset lays over its table's entry in dw.yml."""
        return self.checks[key].metadata.get(names.SETTINGS) if key in self.checks else None

    def tables(self, selection: Selection, purpose: str) -> list[Asset]:
        """Resolve a selection of tables to be `purpose`, such as checked. Published assets are left out."""
        selected = [self[key] for key in self.select(selection) if not self[key].candidate]
        if not selected:
            raise dw_core.DwError(
                f"The selection {selection!r} matches no asset, so nothing would be {purpose}."
            )
        if nameless := [asset.label for asset in selected if not asset.table]:
            raise dw_core.DwError(
                f"dw-gate cannot tell which table {', '.join(nameless)} writes. "
                'Give the asset metadata={"dagster/table_name": "schema.table"}.'
            )
        return selected

    def select(self, selection: Selection) -> list[dg.AssetKey]:
        """Resolve a selection to sorted keys. Unlike a job's selection, this takes in sources."""
        if isinstance(selection, str):
            return sorted(self._select_text(selection))
        if isinstance(selection, dg.AssetSelection):
            return sorted(selection.resolve(self.definitions))
        keys = set()
        for named in selection:
            if isinstance(named, str):
                keys.update(self._named_or_selected(named))
            else:
                keys.update(self._find(key) for key in _keys_of(named))
        return sorted(keys)

    def _select_text(self, text: str) -> Iterable[dg.AssetKey]:
        """Read the text in Dagster's syntax and, if that selects nothing, in dbt's."""
        try:
            if keys := dg.AssetSelection.from_string(text, include_sources=True).resolve(self.definitions):
                return keys
        except Exception as error:  # Dagster raises errors of several kinds, some of them private.
            log.debug("%s selects nothing in Dagster's syntax: %s", text, error)
        return self._named_or_selected(text)

    def _named_or_selected(self, text: str) -> set[dg.AssetKey]:
        """Find the one asset of that name, else those that it picks as a dbt selector or a pattern."""
        key = dg.AssetKey.from_user_string(text)
        if key in self or any(text.lower() in asset.aliases for asset in self):
            return {self._find(key)}
        try:
            return select_as_dbt(text, {asset.key: asset.table for asset in self}, self.definitions)
        except dw_core.DwError as error:
            if _SELECTOR_SIGNS.search(text):
                raise
            log.debug("%s is no folder of dbt's either: %s", text, error)
        return {self._find(key)}

    def _find(self, key: dg.AssetKey) -> dg.AssetKey:
        """Find an asset by its key, else by a name that dw.yml would take for its table."""
        if key in self:
            return key
        name = key.to_user_string()
        matches = [asset for asset in self if name.lower() in asset.aliases]
        if len(matches) == 1:
            return matches[0].key
        near = matches or [asset for asset in self if asset.key.path[-1] == key.path[-1]]
        hint = "Write its key as the UI shows it, with / between parts."
        if near:
            hint = f"Did you mean {' or '.join(asset.label for asset in near)}?"
        raise dw_core.DwError(f"There is no asset {name}. {hint}")


def _definitions_in(defs: dg.Definitions) -> list[dg.AssetsDefinition]:
    """Return the assets and the checks, with sources and bare specs wrapped as definitions too."""
    definitions = []
    for asset in defs.assets or ():
        if isinstance(asset, dg.SourceAsset):
            asset = dg.AssetSpec(asset.key, metadata=asset.raw_metadata, partitions_def=asset.partitions_def)
        if isinstance(asset, dg.AssetSpec):
            asset = dg.AssetsDefinition(specs=[asset])
        if isinstance(asset, dg.AssetsDefinition):
            definitions.append(asset)
    return [*definitions, *(defs.asset_checks or ())]


def _table_checks(definitions: Sequence[dg.AssetsDefinition]) -> dict[dg.AssetKey, dg.AssetCheckSpec]:
    """Return dw-gate's check on each asset that has one."""
    checks = {}
    for definition in definitions:
        for spec in definition.check_specs:
            if spec.name == names.TABLE_CHECK:
                checks[spec.asset_key] = spec
    return checks


def _read_assets(definitions: Sequence[dg.AssetsDefinition]) -> list[Asset]:
    """Return the declared assets, then those that are only named as a dependency."""
    unique_ids = dbt.unique_ids(definitions)
    assets = {}
    for definition in definitions:
        for spec in definition.specs:
            assets[spec.key] = _declared_asset(spec, definition, unique_ids.get(spec.key))
    for declared in list(assets.values()):
        for key in declared.parents:
            if key not in assets:
                assets[key] = Asset(key, unique_ids.get(key), aliases=dbt.names_of(unique_ids.get(key)))
    return list(assets.values())


def _declared_asset(spec: dg.AssetSpec, definition: dg.AssetsDefinition, unique_id: str | None) -> Asset:
    """Read an asset from its spec. Its table is dbt's node, else the relation that its metadata names."""
    relation = spec.metadata.get(names.TABLE) or spec.metadata.get("dagster/table_name")
    if isinstance(relation, dg.TextMetadataValue):
        relation = relation.text
    builds = definition.is_materializable
    candidate = spec.metadata.get(names.CANDIDATE)
    return Asset(
        key=spec.key,
        table=unique_id or relation,
        parents=tuple(dep.asset_key for dep in spec.deps if dep.asset_key != spec.key),
        owners=tuple(owner.removeprefix("team:") for owner in spec.owners),
        partitions=spec.partitions_def,
        definition=definition if builds else None,
        gated=builds
        and (names.RESOURCE in definition.required_resource_keys or names.GATED in spec.metadata),
        from_dbt=dbt.UNIQUE_ID in spec.metadata,
        aliases=_endings(relation) | dbt.names_of(unique_id),
        materialization=dbt.materialization(spec.metadata),
        mappings={dep.asset_key: dep.partition_mapping for dep in spec.deps},
        candidate=candidate.value if candidate else None,
    )


def _endings(relation: str | None) -> frozenset[str]:
    """Return `db.schema.table`, `schema.table` and `table`."""
    if not relation:
        return frozenset()
    parts = relation.lower().split(".")
    return frozenset(".".join(parts[start:]) for start in range(len(parts)))


def _keys_of(named: dg.AssetKey | dg.AssetsDefinition) -> Iterable[dg.AssetKey]:
    if isinstance(named, dg.AssetsDefinition):
        return named.keys
    return [named]


def _reach(
    starts: Iterable[dg.AssetKey], neighbours: Callable[[dg.AssetKey], Iterable[dg.AssetKey]]
) -> set[dg.AssetKey]:
    """Return all that one or more moves along `neighbours` lead to from the starts."""
    found: set[dg.AssetKey] = set()
    pending = list(starts)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found
