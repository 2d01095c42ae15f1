"""Rules on a table's shape: its schema and its keys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from fnmatch import fnmatchcase

from dw_core.checks.inputs import CheckInput, Column, LearnedShape, NotMeasured
from dw_core.checks.results import Outcome, Result
from dw_core.checks.series import softened
from dw_core.config.tables import TableSettings

SETTLING = timedelta(days=7)
"""How long a new column stays out of the accepted schema, so that taking it back is no loss."""
TELLING_ROWS = 100
"""In fewer rows, a foreign key is often unique by chance."""
_SIZED = re.compile(r"([^(]+?)\s*(?:\((\d+)\s*(?:,\s*(\d+))?\))?")


def watched(columns: Sequence[Column], settings: TableSettings) -> tuple[Column, ...]:
    patterns = [pattern.lower() for pattern in settings.ignore]
    return tuple(
        column
        for column in columns
        if not any(column.name.lower() == p or fnmatchcase(column.name.lower(), p) for p in patterns)
    )


def schema(facts: CheckInput) -> Iterator[Result]:
    if not facts.learned.schema:
        detail = f"{len(facts.profile.columns)} columns, recorded as the accepted schema"
        yield Result("schema", Outcome.PASS, 0, detail=detail)
        return
    breaking: list[str] = []
    mild: list[str] = []
    for before, after in _pairs(facts):
        if after is None:
            breaking.append(f"{before.name} is gone")
        elif after.type != before.type:
            change = f"{before.name} was {before.type} and is now {after.type}"
            (mild if _only_wider(before.type, after.type) else breaking).append(change)
    mild += [f"{column.name} is new" for column in new_columns(facts)]
    changes = breaking + mild
    detail = "; ".join(changes[:20]) + (f"; and {len(changes) - 20} more" if changes[20:] else "")
    outcome = Outcome.FAIL if breaking else Outcome.WARN if mild else Outcome.PASS
    result = Result("schema", outcome, len(changes), detail=detail)
    yield softened(result, facts.settings.schema_changes, facts.settings.severity)


def _pairs(facts: CheckInput) -> list[tuple[Column, Column | None]]:
    """Each accepted column and what it is now. Case tells names apart only where both spellings exist."""
    accepted = {column.name: column for column in watched(facts.learned.schema, facts.settings)}
    exact = {column.name: column for column in facts.profile.columns}
    folded = {name.lower(): column for name, column in exact.items() if name not in accepted}
    return [(before, exact.get(name) or folded.pop(name.lower(), None)) for name, before in accepted.items()]


def new_columns(facts: CheckInput) -> list[Column]:
    if not facts.learned.schema:
        return []
    known = {after.name for _, after in _pairs(facts) if after}
    return [column for column in facts.profile.columns if column.name not in known]


def _only_wider(before: str, after: str) -> bool:
    """dbt and loaders lengthen a column by themselves, and some engines size one by its longest value."""
    old, new = _SIZED.fullmatch(before), _SIZED.fullmatch(after)
    if not old or not new or old[1] != new[1]:
        return False
    if "char" in old[1].lower() or old[1].lower() in ("text", "string"):
        return True
    return bool(old[2] and new[2]) and int(new[2]) > int(old[2]) and old[3] == new[3]


def key_candidates(columns: Sequence[Column], learned: LearnedShape) -> list[str]:
    accepted = {column.name.lower() for column in learned.schema or columns}.difference(learned.not_keys)
    return [c.name for c in columns if (n := c.name.lower()) in accepted and (n == "id" or n.endswith("_id"))]


def unique(facts: CheckInput) -> Iterator[Result]:
    profile, main = facts.profile, _main_key(facts)
    surplus = {", ".join(key): count for key, count in profile.surplus.items()}
    for column, count in (surplus | dict(profile.candidates)).items():
        if isinstance(count, NotMeasured):
            yield Result("unique", Outcome.ERROR, column=column, detail=count.message)
        elif not profile.rows:
            yield Result("unique", Outcome.SKIPPED, column=column, detail="no rows")
        elif not count:
            yield Result("unique", Outcome.PASS, 0, column)
        elif column in surplus or column == main:
            rule = profile.rules.get(column)
            result = Result("unique", Outcome.FAIL, count, column, high=0, detail="surplus rows")
            yield softened(result, rule.severity if rule else None, facts.settings.severity)
        elif column.lower() in facts.learned.keys:
            detail = "unique until now; declare it if it is a key"
            yield Result("unique", Outcome.WARN, count, column, detail=detail)


def _main_key(facts: CheckInput) -> str | None:
    """Of the columns seen to be unique, the one that is surely no foreign key that was lucky."""
    profile, table = facts.profile, facts.table.rpartition(".")[2]
    seen = [name for name in profile.candidates if name.lower() in facts.learned.keys]
    likeliest_first = (
        *(name for name in seen if name.lower() == "id"),
        *(name for name in seen if name.lower().removesuffix("_id") in table),
        *(name for name in seen if name == profile.columns[0].name or profile.rows >= TELLING_ROWS),
    )
    return next(iter(likeliest_first), None)


def learn(facts: CheckInput, *, failed: bool) -> LearnedShape:
    """The shape to take as normal after a run that nobody has vouched for."""
    if failed:
        return replace(facts.learned, schema=facts.learned.schema or facts.profile.columns)
    seen = dict(facts.learned.arrivals)
    arrivals = {column.name: seen.get(column.name, facts.at) for column in new_columns(facts)}
    waiting = {name: since for name, since in arrivals.items() if facts.at - since < SETTLING}
    return replace(
        _with_keys(facts, keeping=_main_key(facts)),
        schema=tuple(column for column in facts.profile.columns if column.name not in waiting),
        arrivals=tuple(waiting.items()),
    )


def learn_if_accepted(facts: CheckInput) -> LearnedShape:
    return replace(_with_keys(facts, keeping=None), schema=facts.profile.columns)


def _with_keys(facts: CheckInput, keeping: str | None) -> LearnedShape:
    profile, keys, not_keys = facts.profile, set(facts.learned.keys), set(facts.learned.not_keys)
    for column, count in profile.candidates.items():
        rate = profile.null_rates.get(column)
        if count and column != keeping:
            not_keys.add(column.lower())
        elif isinstance(rate, float) and round(profile.rows * (1 - rate)) > 1:
            keys.add(column.lower())
    return LearnedShape(keys=tuple(sorted(keys - not_keys)), not_keys=tuple(sorted(not_keys)))
