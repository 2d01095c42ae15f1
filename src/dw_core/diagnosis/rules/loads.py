"""Telling a source's loads apart, and picking those that brought its wrong rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby
from math import sqrt
from statistics import median_low

PAUSE = timedelta(minutes=10)
"""Loaders stamp each row or batch by itself. Where they leave no id, a longer pause ends a load."""
LONGEST_LOAD = timedelta(hours=3)
"""Rows that keep coming for longer are a stream, or many loads in quick succession."""
NEARLY_ALL = 0.95
_TIMES_USUAL = 3
_FEWEST_FOR_USUAL = 3


@dataclass(frozen=True)
class Batch:
    """Rows of a source that were loaded together: in one minute, or in one load."""

    started_at: datetime
    ended_at: datetime
    rows: int
    wrong_rows: int = 0
    deleted_rows: int = 0
    """Those of the rows in question that the loader has marked as deleted."""
    load_id: str | None = None
    generation: str | None = None
    newest_original: datetime | None = None
    """For duplicates: when the last of the rows that these repeat was loaded."""
    is_one_load: bool = True
    """False for an hour of a stream, or for a day where rows have only a date."""


def merged(batches: Sequence[Batch]) -> Batch:
    """Several batches as one, with the id and generation of the first."""
    originals = [batch.newest_original for batch in batches if batch.newest_original]
    return replace(
        batches[0],
        started_at=min(batch.started_at for batch in batches),
        ended_at=max(batch.ended_at for batch in batches),
        rows=sum(batch.rows for batch in batches),
        wrong_rows=sum(batch.wrong_rows for batch in batches),
        deleted_rows=sum(batch.deleted_rows for batch in batches),
        newest_original=max(originals, default=None),
        is_one_load=all(batch.is_one_load for batch in batches),
    )


def into_loads(batches: Iterable[Batch]) -> list[Batch]:
    """One batch for each load, oldest first. A batch with an id is a whole load already."""
    loads = []
    unbroken: list[list[Batch]] = []
    for batch in sorted(batches, key=_start):
        if batch.load_id is not None:
            loads.append(batch)
        elif unbroken and _continues(unbroken[-1][-1], batch):
            unbroken[-1].append(batch)
        else:
            unbroken.append([batch])
    for minutes in unbroken:
        whole = merged(minutes)
        if whole.ended_at - whole.started_at <= LONGEST_LOAD:
            loads.append(whole)
            continue
        for _, of_one_hour in groupby(minutes, key=_hour):
            loads.append(replace(merged(list(of_one_hour)), is_one_load=False))
    return sorted(loads, key=_start)


def loads_at_fault(loads: Sequence[Batch], good_at: datetime | None) -> list[Batch]:
    """The loads that brought the wrong rows, oldest first.

    A source may always have had a few such rows, so loads with far more than usual come first. A fault that
    was over before the last good build, at `good_at`, is left out if there is a newer one.
    """
    usual = usual_share(loads)
    unusual = [load for load in loads if _stands_out(load, usual)]
    at_fault = _ongoing(loads, usual, good_at) or unusual or [load for load in loads if load.wrong_rows]
    wrong_rows = sum(load.wrong_rows for load in at_fault)
    for load in at_fault:
        if load.wrong_rows >= NEARLY_ALL * wrong_rows:
            return [load]
    return at_fault


def usual_share(loads: Sequence[Batch]) -> float:
    """The share of wrong rows in a typical load. Zero if there are too few loads to tell."""
    if len(loads) < _FEWEST_FOR_USUAL:
        return 0.0
    return median_low(load.wrong_rows / load.rows for load in loads)


def _ongoing(loads: Sequence[Batch], usual: float, good_at: datetime | None) -> list[Batch]:
    """The unusual loads since the last good build, with those that lead up to them without a break."""
    found: list[Batch] = []
    if good_at is None:
        return found
    for is_unusual, neighbours in groupby(loads, key=lambda load: _stands_out(load, usual)):
        in_a_row = list(neighbours)
        if is_unusual and in_a_row[-1].ended_at > good_at:
            found += in_a_row
    return found


def _stands_out(load: Batch, usual: float) -> bool:
    expected = usual * load.rows
    return load.wrong_rows > _TIMES_USUAL * (expected + sqrt(expected))


def _continues(earlier: Batch, later: Batch) -> bool:
    return later.generation == earlier.generation and later.started_at - earlier.ended_at <= PAUSE


def _start(batch: Batch) -> datetime:
    return batch.started_at


def _hour(batch: Batch) -> datetime:
    return batch.started_at.replace(minute=0, second=0, microsecond=0)
