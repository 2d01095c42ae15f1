"""Telling dbt's targets apart. A manifest does not name its target, so that goes by where it builds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from dw_core.names import fold

Places = Mapping[str, str]
"""The relation of each model, seed and snapshot, by unique id."""


class Move(NamedTuple):
    """One model in two manifests."""

    before: str
    after: str


def schema_matching(places: Places, pattern: str) -> str | None:
    """A schema that has a model or a seed, and fits `schema` or `database.schema`. Either may have a `*`."""
    wanted = pattern.lower()
    for unique_id, relation in places.items():
        if unique_id.startswith("snapshot."):  # Its schema is often the same for every target.
            continue
        schema = fold(relation)[:-1]
        if fnmatchcase(".".join(schema[-1:]), wanted) or fnmatchcase(".".join(schema), wanted):
            return ".".join(schema)
    return None


def main_schema(places: Places) -> str:
    """The schema with the most tables."""
    schemas = Counter(".".join(fold(relation)[-2:-1]) for relation in places.values())
    return max(schemas, key=schemas.__getitem__, default="")


def change_of_target(
    before: Places, after: Places, home: str | None = None, *, by_most_alone: bool = False
) -> Move | None:
    """One of the models that moved, if so many did that `after` is for another target. None for renames.

    Another target moves most models, or else all those of one schema.

    Args:
        before: The places that are known to be right.
        after: Those of a manifest.
        home: The warehouse's own database. To come into it from another is no move.
        by_most_alone: Whether something else has told that `after` has the right schema.
    """
    shared = [unique_id for unique_id in after if unique_id in before]
    moves = []
    for unique_id in shared:
        move = Move(before[unique_id], after[unique_id])
        if move.before != move.after and not _is_same_place(move, home):
            moves.append(move)
    if len(moves) > max(len(shared) / 2, 1):
        return moves[0]
    if not moves or by_most_alone:
        return None
    in_use = {fold(relation)[:-1] for relation in after.values()}
    from_emptied = [move for move in moves if fold(move.before)[:-1] not in in_use]
    if from_emptied and (len(from_emptied) > 1 or 2 * len(from_emptied) >= len(shared)):
        return from_emptied[0]
    return None


def _is_same_place(move: Move, home: str | None) -> bool:
    before, after = fold(move.before), fold(move.after)
    if len(before) != len(after) or after[:-2] == (home,):
        return before[-2:] == after[-2:]
    return before == after
