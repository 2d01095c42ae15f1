"""From a run's partition to a window and a logical time, and back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta, timezone

import dagster as dg

import dw_core
from dw_dagster import names

KEY = "dagster/partition"
FIRST, LAST = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"

Partitions = dg.PartitionsDefinition[str] | None


def partition_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """Return those of a run's tags that say which partition, or range of them, it builds."""
    return {name: tags[name] for name in (KEY, FIRST, LAST) if name in tags}


def window_of(partitions: Partitions, tags: Mapping[str, str]) -> dw_core.Window | None:
    """Return the span of time of the run's partitions, or None if they are not by time."""
    first = tags.get(KEY) or tags.get(FIRST)
    last = tags.get(KEY) or tags.get(LAST)
    if not (first and last):
        return None
    if isinstance(partitions, dg.MultiPartitionsDefinition):
        for place, dimension in enumerate(partitions.partitions_defs):
            if isinstance(dimension.partitions_def, dg.TimeWindowPartitionsDefinition):
                ends = {FIRST: first.split("|")[place], LAST: last.split("|")[place]}
                return window_of(dimension.partitions_def, ends)
    if not isinstance(partitions, dg.TimeWindowPartitionsDefinition):
        return None
    start = partitions.time_window_for_partition_key(first).start
    return dw_core.Window(start, partitions.time_window_for_partition_key(last).end)


def time_dimension(partitions: Partitions) -> dg.TimeWindowPartitionsDefinition | None:
    """Return the partitions themselves if they are by time, or else the dimension that is."""
    options = [partitions]
    if isinstance(partitions, dg.MultiPartitionsDefinition):
        options = [dimension.partitions_def for dimension in partitions.partitions_defs]
    return next((each for each in options if isinstance(each, dg.TimeWindowPartitionsDefinition)), None)


def window_of_keys(
    partitions: dg.TimeWindowPartitionsDefinition, keys: Iterable[str]
) -> dw_core.Window | None:
    """Return the span from the earliest of some partitions to the latest, or None if there are none."""
    spans = [partitions.time_window_for_partition_key(key) for key in keys]
    if not spans:
        return None
    return dw_core.Window(min(span.start for span in spans), max(span.end for span in spans))


def keys_in(partitions: dg.TimeWindowPartitionsDefinition, window: dw_core.Window) -> list[str]:
    """Return the partitions that overlap a window."""
    tags = tags_for(partitions, window)
    if KEY in tags:
        return [tags[KEY]]
    return list(partitions.get_partition_keys_in_range(dg.PartitionKeyRange(tags[FIRST], tags[LAST])))


def tags_for(partitions: dg.TimeWindowPartitionsDefinition, window: dw_core.Window) -> dict[str, str]:
    """Return the tags of the partition, or the range, that covers a window."""
    last_second = window.end - timedelta(seconds=1)
    first = partitions.get_partition_key_for_timestamp(window.start.timestamp())
    last = partitions.get_partition_key_for_timestamp(last_second.timestamp())
    if first == last:
        return {KEY: first}
    return {FIRST: first, LAST: last}


def tagged_time(tags: Mapping[str, str]) -> datetime | None:
    """Read the logical time from the run's tag `dw/at`, if it has one. A time with no zone is in UTC."""
    text = tags.get(names.AT)
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        raise dw_core.DwError(
            f'The run\'s tag {names.AT} is "{text}". Write it as, say, 2026-03-02T06:00:00+00:00.'
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)
