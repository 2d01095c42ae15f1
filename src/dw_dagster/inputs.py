"""Which rows of which tables a partition of an asset reads, by Dagster's partition mappings.

A window of None stands for all rows. That is the answer wherever a narrower one is not certain.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import dagster as dg

import dw_core
from dw_dagster.assets import Asset, Assets
from dw_dagster.partitions import keys_in, time_dimension, window_of_keys

_BY_TIME = (dg.TimeWindowPartitionMapping, dg.IdentityPartitionMapping)


def inputs_of(
    assets: Assets, reader: Asset, window: dw_core.Window | None
) -> dict[dg.AssetKey, dw_core.Window | None]:
    """Return the nearest tables above a reader, and the assets on the way, each with the window read."""
    found: dict[dg.AssetKey, dw_core.Window | None] = {}
    pending = [(reader, window)]
    while pending:
        child, child_window = pending.pop()
        for parent, read in _parents_read(assets, child, child_window):
            if parent.key in found:
                read = _spanning([read, found[parent.key]])
                if read == found[parent.key]:
                    continue
            found[parent.key] = read
            if not parent.is_table:
                pending.append((parent, read))
    return found


def window_of_model(assets: Assets, model: Asset, window: dw_core.Window) -> dw_core.Window | None:
    """Return the window to ask about for a dbt model, whose SQL the core reads to see what that comes from.

    Only a partition mapping can widen it: a source has no partitions, and yet is read by window.
    """
    if model.materialization not in ("incremental", "view") or model.reads_itself:
        return None  # dbt builds every row of a table, whatever the partition.
    mapped = [read for parent, read in _parents_read(assets, model, window) if parent.partitions]
    return _spanning([window, *mapped])


def _parents_read(
    assets: Assets, child: Asset, window: dw_core.Window | None
) -> Iterator[tuple[Asset, dw_core.Window | None]]:
    """A partition that is made from earlier ones of its own asset carries on whatever those have read."""
    for key in child.parents:
        parent = assets[key]
        if window is None or child.reads_itself or parent.reads_itself:
            yield parent, None
        else:
            yield parent, _mapped(child, parent, window)


def _mapped(child: Asset, parent: Asset, window: dw_core.Window) -> dw_core.Window | None:
    ours, theirs = time_dimension(child.partitions), time_dimension(parent.partitions)
    if ours is None or theirs is None:
        return None
    mapping = child.mappings.get(parent.key)
    if mapping is None and child.partitions == parent.partitions:
        return window
    if ours is not child.partitions or theirs is not parent.partitions:  # One has a second dimension.
        shares_time = ours == parent.partitions or theirs == child.partitions
        return window if mapping is None and shares_time else None
    if mapping is None:
        mapping = dg.TimeWindowPartitionMapping()
    if type(mapping) not in _BY_TIME:
        return None
    try:
        subset = ours.subset_with_partition_keys(keys_in(ours, window))
        read = mapping.get_upstream_mapped_partitions_result_for_partitions(subset, ours, theirs)
    except dg.DagsterError:  # As between time zones, which Dagster does not map.
        return None
    if not read.required_but_nonexistent_subset.is_empty:
        return None
    return window_of_keys(theirs, read.partitions_subset.get_partition_keys())


def _spanning(windows: Iterable[dw_core.Window | None]) -> dw_core.Window | None:
    """Return the shortest window that covers them all."""
    bounded = []
    for window in windows:
        if window is None:
            return None
        bounded.append(window)
    return dw_core.Window(min(each.start for each in bounded), max(each.end for each in bounded))
