"""What became of a dbt project's models between two manifests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dw_core.store.known_models import GoneModel, KnownModel, Models


class Rename(NamedTuple):
    """One table under two names. Both have the same `table` if only its name in dbt has changed."""

    old: KnownModel
    new: KnownModel
    old_unique_id: str = ""
    new_unique_id: str = ""


@dataclass(frozen=True)
class Changes:
    """The models that are known to be renamed, and by unique id those that are gone."""

    renames: list[Rename] = field(default_factory=list)
    gone: dict[str, GoneModel] = field(default_factory=dict)


def changes_between(
    before: Models, gone_before: Mapping[str, GoneModel], now: Models, sources: Collection[str]
) -> Changes:
    """Compare a manifest's models with those known. A table that is among its `sources` is not gone."""
    earlier = {unique_id: gone.model for unique_id, gone in gone_before.items()} | before
    missing = [unique_id for unique_id in earlier if unique_id not in now]
    appeared = [unique_id for unique_id in now if unique_id not in earlier]

    successor_of = {unique_id: unique_id for unique_id in earlier if unique_id in now}
    for clue in ("table", "version"):
        pairs = _pairs(_by(clue, missing, earlier), _by(clue, appeared, now))
        successor_of.update(pairs)
        missing = [unique_id for unique_id in missing if unique_id not in pairs]
        taken = set(pairs.values())
        appeared = [unique_id for unique_id in appeared if unique_id not in taken]

    changes = Changes()
    for old_id, new_id in successor_of.items():
        old, new = earlier[old_id], now[new_id]
        if (old_id, old.table, old.selector) != (new_id, new.table, new.selector):
            changes.renames.append(Rename(old, new, old_id, new_id))

    in_use = {*sources, *(model.table for model in now.values())}
    same_code = _by("version", now, now)
    for unique_id in missing:
        model = earlier[unique_id]
        if model.table in in_use:
            continue
        if unique_id in gone_before:
            suspected = [other for other in gone_before[unique_id].successors if other in now]
        else:  # A copy may have been made first, and the original removed later.
            suspected = same_code.get(model.version, [])
        changes.gone[unique_id] = GoneModel(model, (*suspected, *appeared))
    return changes


def name_in_dbt(unique_id: str) -> str:
    """The `orders` of `model.shop.orders`, or the `orders.v2` of a versioned model."""
    return unique_id.split(".", 2)[-1]


def _by(clue: str, unique_ids: Iterable[str], models: Models) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for unique_id in unique_ids:
        if value := getattr(models[unique_id], clue):
            groups[value].append(unique_id)
    return groups


def _pairs(old: Mapping[str, list[str]], new: Mapping[str, list[str]]) -> dict[str, str]:
    """The old and the new unique id, where just one of each has a clue."""
    pairs = {}
    for clue, old_ids in old.items():
        new_ids = new.get(clue, [])
        if len(old_ids) == len(new_ids) == 1:
            pairs[old_ids[0]] = new_ids[0]
    return pairs
