"""What a model's `meta` says to Lightdash: its metrics, its dimensions and its row filter."""

from __future__ import annotations

import json
from typing import Any

from dw_core.dbt.entry import Entry, columns_of, config_of
from dw_core.names import quote

_METRIC_KEYS = ("type", "sql", "filters")
_DIMENSION_KEYS = ("type", "sql", "case_sensitive")


def lightdash_of(entry: Entry) -> str | None:
    """The fields of `lightdash.model.Model`, as JSON that only a check of this table has to read.

    None if the model has no metric and no row filter.
    """
    if entry["resource_type"] != "model":
        return None
    meta = _meta_of(entry)
    metrics, dimensions = {}, {}
    for name, column in columns_of(entry).items():
        column_meta = _meta_of(column)
        if not column_meta:
            continue
        dimension = _mapping(column_meta.get("dimension"))
        stored = quote(name) if column.get("quote") else name
        field = str(dimension.get("name") or name)
        dimensions[field] = {"sql": stored, **_only(dimension, _DIMENSION_KEYS)}
        for other, written in _mapping(column_meta.get("additional_dimensions")).items():
            dimensions[other] = {"sql": stored, **_only(written, _DIMENSION_KEYS)}
        for metric, written in _metrics_in(column_meta).items():
            metrics[metric] = {"sql": dimensions[field]["sql"], **written}
    metrics.update(_metrics_in(meta))
    row_filter = meta.get("sql_filter") or meta.get("sql_where")
    if not metrics and not row_filter:
        return None
    model = {
        "name": entry["name"],
        "metrics": metrics,
        "dimensions": dimensions,
        "row_filter": str(row_filter or ""),
        "reads_other_table": bool(meta.get("sql_from")),
        "case_sensitive": meta.get("case_sensitive") is not False,
    }
    return json.dumps(model)


def _meta_of(entry: Entry) -> Entry:
    """From dbt 1.10, `meta` stands under `config`. Lightdash reads both, and that one wins."""
    return _merged(_mapping(entry.get("meta")), _mapping(config_of(entry).get("meta")))


def _merged(base: Entry, over: Entry) -> Entry:
    merged = {**base, **over}
    for key, value in over.items():
        if isinstance(value, dict):
            merged[key] = _merged(_mapping(base.get(key)), value)
    return merged


def _metrics_in(meta: Entry) -> dict[str, Entry]:
    """Other tools use the key `metrics` too. Lightdash's are a mapping, and each has a `type`."""
    found = {name: _only(written, _METRIC_KEYS) for name, written in _mapping(meta.get("metrics")).items()}
    return {name: metric for name, metric in found.items() if "type" in metric and name.isprintable()}


def _only(written: Any, keys: tuple[str, ...]) -> Entry:
    return {key: value for key, value in _mapping(written).items() if key in keys and value is not None}


def _mapping(value: Any) -> Entry:
    return value if isinstance(value, dict) else {}
