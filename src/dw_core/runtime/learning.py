"""Taking what failed as the new normal."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.checks.results import OWN_CHECKS, VALUE_CHECKS
from dw_core.incidents.records import Failure
from dw_core.store import loads, observations, tables


def learn(
    connection: Connection, failure: Failure, still_failing: Collection[str] = (), *, shape: bool = True
) -> None:
    """Learn a failure's values, and the table's shape and loads unless they are wrong in another way.

    `still_failing` are the kinds of check on that table which stay failed. Without `shape`, the failure was
    not in the table's latest run, which is the one whose shape would be learned.
    """
    series = (result.series for result in failure.results)
    observations.accept(connection, failure.table, series, failure.first_at, failure.at)
    if failure.source != OWN_CHECKS:
        return
    if not still_failing:
        if shape:
            tables.accept_shape(connection, failure.table)
        loads.accept(connection, failure.table, failure.first_at, failure.at)
        return
    accepted = {result.check for result in failure.results}.difference(still_failing)
    if shape:
        _learn_part_of_shape(connection, failure.table, accepted)
    # The checks of values share one record of a load, which is learned whole or not at all.
    if not accepted.isdisjoint(VALUE_CHECKS) and set(still_failing).isdisjoint(VALUE_CHECKS):
        loads.accept(connection, failure.table, failure.first_at, failure.at)


def _learn_part_of_shape(connection: Connection, table: str, accepted: Collection[str]) -> None:
    shape, latest = tables.learned_shape(connection, table), tables.shape_if_accepted(connection, table)
    if "schema" in accepted:
        shape = replace(shape, schema=latest.schema, arrivals=())
    if "unique" in accepted:
        shape = replace(shape, keys=latest.keys, not_keys=latest.not_keys)
    tables.save_shapes(connection, table, shape, latest)
