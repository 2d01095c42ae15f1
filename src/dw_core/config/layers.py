"""Several entries for one table, laid over each other."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from dw_core.config.tables import TableSettings


@dataclass(frozen=True)
class Layer:
    """One entry under `tables`, or in dbt's `meta`."""

    settings: TableSettings
    emptied: tuple[str, ...] = ()
    """The keys that it leaves empty, and so sets back to their defaults."""

    @classmethod
    def of(cls, settings: TableSettings, written: Any) -> Layer:
        """`written` is the entry before validation, which drops empty keys."""
        if not isinstance(written, dict):
            return cls(settings)
        return cls(settings, tuple(key for key, value in written.items() if value is None))


def combine(layers: Iterable[Layer]) -> TableSettings:
    """A later layer wins, key by key. In `columns`, `metrics` and their like, it wins name by name."""
    values: dict[str, Any] = {}
    for layer in layers:
        for key in layer.emptied:
            values.pop(key, None)
        for key in layer.settings.model_fields_set:
            value = getattr(layer.settings, key)
            if isinstance(value, dict):
                value = _by_name(values.get(key, {}), value)
            values[key] = value
    return TableSettings.model_construct(**values)


def _by_name(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    replaced = {name.lower() for name in later}
    inherited = {name: entry for name, entry in earlier.items() if name.lower() not in replaced}
    return inherited | later
