"""Rules on a table's shape: its schema and its keys, and what a run teaches about both."""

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

NEW_COLUMN_PERIOD = timedelta(days=7)
"""How long a new column stays out of the accepted schema, so that taking it back is no loss."""
FEWEST_ROWS_FOR_A_KEY = 100
"""In fewer rows, a foreign key is often unique by chance."""
_MOST_CHANGES_NAMED = 20
_SIZED_TYPE = re.compile(r"(?P<name>[^(]+?)\s*(?:\((?P<size>\d+)\s*(?:,\s*(?P<scale>\d+))?\))?")
VALID_TO = "dbt_valid_to"
"""The column that marks a snapshot's past rows. Keys repeat among those, so are learned from the others."""


def watched(columns: Sequence[Column], settings: TableSettings) -> tuple[Column, ...]:
    """The columns that match no name or pattern in the table's `ignore`."""
    patterns = [pattern.lower() for pattern in settings.ignore]
    return tuple(column for column in columns if not _matches_any(column.name.lower(), patterns))


def _matches_any(name: str, patterns: list[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def schema(inputs: CheckInput) -> Iterator[Result]:
    """Compare the columns with the accepted schema. One that is gone or retyped fails; a new one warns."""
    if not inputs.learned.schema:
        detail = f"{len(inputs.profile.columns)} columns, recorded as the accepted schema"
        yield Result("schema", Outcome.PASS, 0, detail=detail)
        return

    breaking, mild = _schema_changes(inputs)
    if breaking:
        outcome = Outcome.FAIL
    elif mild:
        outcome = Outcome.WARN
    else:
        outcome = Outcome.PASS
    changes = breaking + mild
    detail = "; ".join(changes[:_MOST_CHANGES_NAMED])
    if len(changes) > _MOST_CHANGES_NAMED:
        detail += f"; and {len(changes) - _MOST_CHANGES_NAMED} more"
    result = Result("schema", outcome, len(changes), detail=detail)
    yield softened(result, inputs.settings.schema_changes, inputs.settings.severity)


def _schema_changes(inputs: CheckInput) -> tuple[list[str], list[str]]:
    """Describe the changes that can break a reader, and those that cannot."""
    breaking: list[str] = []
    mild: list[str] = []
    for before, after in _match_columns(inputs):
        if after is None:
            breaking.append(f"{before.name} is gone")
        elif after.type != before.type:
            change = f"{before.name} was {before.type} and is now {after.type}"
            if _is_harmless_resize(before.type, after.type):
                mild.append(change)
            else:
                breaking.append(change)
    mild += [f"{column.name} is new" for column in new_columns(inputs)]
    return breaking, mild


def _match_columns(inputs: CheckInput) -> list[tuple[Column, Column | None]]:
    """Each accepted column and what it is now. Case tells names apart only where both spellings exist."""
    accepted = {column.name: column for column in watched(inputs.learned.schema, inputs.settings)}
    current = {column.name: column for column in inputs.profile.columns}
    unmatched = {name.lower(): column for name, column in current.items() if name not in accepted}
    pairs = []
    for name, before in accepted.items():
        after = current.get(name) or unmatched.pop(name.lower(), None)
        pairs.append((before, after))
    return pairs


def new_columns(inputs: CheckInput) -> list[Column]:
    """The columns that are not in the accepted schema. On a table's first run, none is new."""
    if not inputs.learned.schema:
        return []
    known = {after.name for _, after in _match_columns(inputs) if after}
    return [column for column in inputs.profile.columns if column.name not in known]


def _is_harmless_resize(before: str, after: str) -> bool:
    """Whether a text type only changed its length, or another type only grew.

    dbt and loaders lengthen a column by themselves, and some engines size one by its longest value.
    """
    old, new = _SIZED_TYPE.fullmatch(before), _SIZED_TYPE.fullmatch(after)
    if not old or not new or old["name"] != new["name"]:
        return False
    type_name = old["name"].lower()
    if "char" in type_name or type_name in ("text", "string"):
        return True
    if not old["size"] or not new["size"]:
        return False
    return int(new["size"]) > int(old["size"]) and old["scale"] == new["scale"]


def key_candidates(columns: Sequence[Column], learned: LearnedShape) -> list[str]:
    """The accepted columns that are named like a key and have not been seen to repeat."""
    accepted = {column.name.lower() for column in learned.schema or columns}
    eligible = accepted.difference(learned.not_keys)
    candidates = []
    for column in columns:
        name = column.name.lower()
        if name in eligible and (name == "id" or name.endswith("_id")):
            candidates.append(column.name)
    return candidates


def unique(inputs: CheckInput) -> Iterator[Result]:
    """Judge the surplus rows of each key. Of the keys that nobody declared, only the main one can fail."""
    profile = inputs.profile
    main_key = _main_key(inputs)
    declared = {", ".join(key): surplus for key, surplus in profile.surplus.items()}
    for column, surplus in {**declared, **profile.candidates}.items():
        if isinstance(surplus, NotMeasured):
            yield Result("unique", Outcome.ERROR, column=column, detail=surplus.message)
        elif not profile.rows:
            yield Result("unique", Outcome.SKIPPED, column=column, detail="no rows")
        elif not surplus:
            yield Result("unique", Outcome.PASS, 0, column)
        elif column in declared or column == main_key:
            rule = profile.rules.get(column)
            column_severity = rule.severity if rule else None
            result = Result("unique", Outcome.FAIL, surplus, column, high=0, detail="surplus rows")
            if column not in declared and any(each.name.lower() == VALID_TO for each in profile.columns):
                result = replace(result, detail="surplus rows among current ones", definition=VALID_TO)
            yield softened(result, column_severity, inputs.settings.severity)
        elif column.lower() in inputs.learned.keys:
            detail = "unique until now; declare it if it is a key"
            yield Result("unique", Outcome.WARN, surplus, column, detail=detail)


def _main_key(inputs: CheckInput) -> str | None:
    """Of the columns seen to be unique, the one that is surely the table's own key and no foreign key.

    That is `id`, else the one named after the table, else the leftmost.
    """
    profile = inputs.profile
    table_name = inputs.table.rpartition(".")[2]
    seen_unique = [name for name in profile.candidates if name.lower() in inputs.learned.keys]
    for name in seen_unique:
        if name.lower() == "id":
            return name
    for name in seen_unique:
        if name.lower().removesuffix("_id") in table_name:
            return name
    for name in seen_unique:
        if name == profile.columns[0].name or profile.rows >= FEWEST_ROWS_FOR_A_KEY:
            return name
    return None


def learn(inputs: CheckInput, *, failed: bool) -> LearnedShape:
    """The shape to take as normal after a run that no person has accepted.

    A failed run teaches nothing, except that a table's first run always records its schema.
    """
    if failed:
        return replace(inputs.learned, schema=inputs.learned.schema or inputs.profile.columns)
    first_seen = dict(inputs.learned.arrivals)
    still_new = {}
    for column in new_columns(inputs):
        since = min(
            first_seen.get(column.name, inputs.at), inputs.at
        )  # A run for the future may have seen it.
        if inputs.at - since < NEW_COLUMN_PERIOD:
            still_new[column.name] = since
    accepted = tuple(column for column in inputs.profile.columns if column.name not in still_new)
    keys = _learn_keys(inputs, main_key=_main_key(inputs))
    return replace(keys, schema=accepted, arrivals=tuple(still_new.items()))


def learn_if_accepted(inputs: CheckInput) -> LearnedShape:
    """The shape to take as normal if a person accepts the run: all its columns, and no key that repeats."""
    return replace(_learn_keys(inputs, main_key=None), schema=inputs.profile.columns)


def _learn_keys(inputs: CheckInput, main_key: str | None) -> LearnedShape:
    """Sort the candidates into keys and others. `main_key` stays a key even if it has repeated."""
    profile = inputs.profile
    keys, not_keys = set(inputs.learned.keys), set(inputs.learned.not_keys)
    for column, surplus in profile.candidates.items():
        null_rate = profile.null_rates.get(column)
        has_several_values = isinstance(null_rate, float) and round(profile.rows * (1 - null_rate)) > 1
        if surplus and column != main_key:
            not_keys.add(column.lower())
        elif has_several_values:
            keys.add(column.lower())
    return LearnedShape(keys=tuple(sorted(keys - not_keys)), not_keys=tuple(sorted(not_keys)))
