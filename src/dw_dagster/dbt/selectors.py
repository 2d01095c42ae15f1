"""dbt's selectors and patterns, applied to the assets of a code location."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

import dw_core
from dw_core import extension
from dw_dagster.dbt import specs


def select_as_dbt(
    selector: str, tables: Mapping[dg.AssetKey, str | None], definitions: Sequence[dg.AssetsDefinition]
) -> set[dg.AssetKey]:
    """Return the assets whose tables the selector picks, in any of the dbt projects or outside them.

    Raises DwError if it picks none.
    """
    keys = {key.to_string(): key for key in tables}
    by_name = {key.to_string(): table for key, table in tables.items() if table}
    selected: set[str] = set()
    problem = dw_core.DwError(f"The selection {selector!r} matches no asset, so nothing would be checked.")
    manifests: Sequence[Mapping[str, Any] | None] = specs.manifests(definitions)
    for manifest in manifests or [None]:
        try:
            selected |= extension.select_among(selector, by_name, manifest)
        except dw_core.DwError as error:
            problem = dw_core.DwError(f"The selection {selector!r} matches no asset. {error}")
    if not selected:
        raise problem
    return {keys[name] for name in selected}
