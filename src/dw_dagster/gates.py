"""Asking the core which assets may be built, or which partitions of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cache, cached_property, partial

import dagster as dg

import dw_core
from dw_core import extension
from dw_dagster.assets import Asset, Assets
from dw_dagster.inputs import inputs_of, window_of_model

Held = dict[dg.AssetKey, dw_core.Clearance]
Windows = Mapping[dg.AssetKey, dw_core.Window | None]
LastGood = bool | timedelta


class Gates:
    """Answers for one moment, since it asks the core each question only once.

    `run_id` is that of the rebuild that asks.
    """

    def __init__(self, project: dw_core.Project, assets: Assets, run_id: str | None = None) -> None:
        self._project = project
        self._assets = assets
        self._ask = cache(partial(dw_core.gate, project, run_id=run_id))

    def held(
        self,
        keys: Iterable[dg.AssetKey],
        windows: Windows | None = None,
        planned: Iterable[dg.AssetKey] = (),
        last_good: LastGood = False,
    ) -> Held:
        """Return those of the assets that may not be built now, in their `windows` if they have any.

        Nothing waits for the build of a `planned` asset: the run builds that first, and stops if it breaks.
        """
        known = [self._assets[key] for key in sorted(keys)]
        if not self._has_holds:  # The usual case, in one query however many models there are.
            return {}
        windows, planned = windows or {}, list(planned)
        answers = {asset.key: self.clearance(asset, windows.get(asset.key), last_good) for asset in known}
        held = self._still_held(answers, planned)
        # What is made from an asset that is left out would lack its rows.
        spared = (self._assets.downstream(held) & answers.keys()) - held.keys()
        return held | self._still_held({key: self.clearance(self._assets[key]) for key in spared}, planned)

    def clearance(
        self, asset: Asset, window: dw_core.Window | None = None, last_good: LastGood = False
    ) -> dw_core.Clearance:
        """Ask about one asset. A published table is held by its own failure, unlike one that is built."""
        if asset.candidate:
            return self._ask(asset.name, window=window)
        if last_good is not False and self.candidates_read(asset):
            last_good = False
        whole = self._ask(asset.name, to_build=True, last_good=last_good)
        if window is None or not (whole.holds or whole.stale):
            return whole
        if asset.from_dbt:
            return self._ask(asset.name, to_build=True, window=window_of_model(self._assets, asset, window))
        return self._for_window(asset, whole, window, last_good)

    def candidates_read(self, asset: Asset) -> list[dg.AssetKey]:
        """Return the inputs that have a published asset, on which the reader might have depended instead."""
        return sorted(inputs_of(self._assets, asset, None).keys() & self._assets.published.keys())

    def _for_window(
        self, asset: Asset, whole: dw_core.Clearance, window: dw_core.Window, last_good: LastGood
    ) -> dw_core.Clearance:
        """Leave out of `whole` the holds on inputs that reach none of the rows that the partition reads."""
        tables = self._tables_read(asset, window)
        on_inputs = {hold for name, _ in tables for hold in self._ask(name).holds}
        answers = [self._ask(name, window=read, last_good=last_good) for name, read in tables]
        reaching = [hold for answer in answers for hold in answer.holds]
        stale = {state.table: state for answer in answers for state in answer.stale}
        holds = [hold for hold in whole.holds if hold in reaching or hold not in on_inputs]
        # Beside an incident the core does not mention these. A candidate never waits for them.
        if not holds and not extension.is_published(self._project, asset.name):
            holds = [hold for hold in dict.fromkeys(reaching) if hold.awaits_publication]
        return replace(whole, holds=tuple(holds), stale=tuple(stale.values()))

    def _tables_read(self, reader: Asset, window: dw_core.Window) -> list[tuple[str, dw_core.Window | None]]:
        """Name each input, with the window read. One that only dw.yml names is read whole."""
        tables = []
        readers = [reader]
        for key, read in inputs_of(self._assets, reader, window).items():
            asset = self._assets[key]
            if asset.is_table or not asset.parents:
                tables.append((asset.name, read))
            else:
                readers.append(asset)
        for asset in readers:
            in_dagster = {key.to_user_string() for key in asset.parents}
            declared = self._declared_reads.get(asset.label.lower(), ())
            tables += [(name, None) for name in declared if name not in in_dagster]
        return tables

    def _still_held(self, answers: Held, planned: Iterable[dg.AssetKey]) -> Held:
        """Keep the answers that have a hold, other than one that ends with a planned build."""
        tables = set()
        if any(hold.awaits_build for clearance in answers.values() for hold in clearance.holds):
            models = [self._assets[key] for key in planned if key in self._assets]
            tables = {self._ask(model.name).name for model in models if model.from_dbt}
        held = {}
        for key, clearance in answers.items():
            holds = tuple(
                hold for hold in clearance.holds if not (hold.awaits_build and hold.table in tables)
            )
            if holds:
                held[key] = replace(clearance, holds=holds)
        return held

    @cached_property
    def _has_holds(self) -> bool:
        return bool(dw_core.list_holds(self._project))

    @cached_property
    def _declared_reads(self) -> dict[str, list[str]]:
        reads: dict[str, list[str]] = {}
        for section in ("lineage", "consumers"):
            for name, entry in extension.get_setting(self._project, section).items():
                reads.setdefault(name.lower(), []).extend(entry.get("reads", ()))
        return reads


def only_await_publication(clearances: Iterable[dw_core.Clearance]) -> bool:
    """Tell whether publishing is all that these wait for."""
    return all(hold.awaits_publication for clearance in clearances for hold in clearance.holds)
