"""Name assets and send their events. Airflow 2 calls assets datasets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dw_airflow.compat import AIRFLOW_3, Asset, AssetAlias, Context


def asset_identity(outlet: Any) -> dict[str, str] | None:
    """Return the name and URI of an asset, or the one that a reference has. None for other outlets."""
    if not isinstance(outlet, Asset) and type(outlet).__name__ not in ("AssetNameRef", "AssetUriRef"):
        return None
    return {key: getattr(outlet, key) for key in ("name", "uri") if hasattr(outlet, key)}


def emit(context: Context, alias: AssetAlias, identity: Mapping[str, Any], extra: dict[str, Any]) -> None:
    """Send an event for an asset that the task did not declare, once the task succeeds."""
    asset: Any = Asset.ref(**identity) if AIRFLOW_3 and len(identity) == 1 else Asset(**identity)
    context["outlet_events"][alias].add(asset, extra=extra)
