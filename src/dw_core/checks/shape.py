"""Rules on a table's shape: its schema and its keys."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dw_core.checks.facts import Column, Facts, Key, Learned, Problem
from dw_core.checks.results import Outcome, Result


def schema(facts: Facts) -> Iterator[Result]:
    before, after = (_types(columns) for columns in (facts.learned.schema, facts.profile.columns))
    if not before:
        yield Result(
            "schema", Outcome.PASS, 0, detail=f"{len(after)} columns, recorded as the accepted schema"
        )
        return
    lost = [f"{name} is gone" for name in before if name not in after]
    retyped = [f"{n} was {t} and is now {after[n]}" for n, t in before.items() if after.get(n, t) != t]
    new = [f"{name} is new" for name in after if name not in before]
    outcome = Outcome.FAIL if lost or retyped else Outcome.WARN if new else Outcome.PASS
    changes = lost + retyped + new
    yield Result("schema", outcome, len(changes), detail="; ".join(changes))


def _types(columns: Sequence[Column]) -> dict[str, str]:
    return {column.name.lower(): column.type for column in columns}


def key_candidates(columns: Sequence[Column], learned: Learned) -> tuple[Key, ...]:
    named = (c.name for c in columns if c.name.lower() == "id" or c.name.lower().endswith("_id"))
    return tuple((name,) for name in named if name.lower() not in learned.not_keys)


def unique(facts: Facts) -> Iterator[Result]:
    surplus = facts.profile.surplus
    inferred = [key for key in surplus if key[0].lower() in facts.learned.keys]
    for key, count in surplus.items():
        column = ", ".join(key)
        if isinstance(count, Problem):
            yield Result("unique", Outcome.ERROR, column=column, detail=count.message)
        elif not facts.profile.rows:
            yield Result("unique", Outcome.SKIPPED, column=column, detail="no rows")
        elif not count:
            yield Result("unique", Outcome.PASS, 0, column)
        elif facts.declared_keys or (key in inferred and key == _main_key(facts.table, inferred)):
            yield Result("unique", Outcome.FAIL, count, column, high=0, detail="surplus rows")
        elif key in inferred:
            # Beside another key, a column that was unique until now may be a foreign key that was lucky.
            yield Result(
                "unique", Outcome.WARN, count, column, detail="unique until now; declare it if it is a key"
            )


def _main_key(table: str, keys: Sequence[Key]) -> Key:
    def rank(key: Key) -> int:
        name = key[0].lower()
        return 0 if name == "id" else 1 if name.removesuffix("_id") in table else 2

    return min(keys, key=rank)


def learn(facts: Facts, *, accepting: bool) -> Learned:
    """The shape to take as normal after this run: as it stands if nothing failed or a person accepts it."""
    learned = facts.learned
    if not accepting:
        return learned if learned.schema else replace(learned, schema=facts.profile.columns)
    keys, not_keys = set(learned.keys), set(learned.not_keys)
    for (column, *_), count in () if facts.declared_keys else facts.profile.surplus.items():
        if isinstance(count, int) and count:
            not_keys.add(column.lower())
        elif count == 0 and facts.profile.rows - facts.profile.nulls[column] > 1:
            keys.add(column.lower())
    return Learned(facts.profile.columns, tuple(sorted(keys - not_keys)), tuple(sorted(not_keys)))
