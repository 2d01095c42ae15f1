"""The key by which to compare two tables, when none is given."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from sqlglot import exp

from dw_core.checks.inputs import Key, LearnedShape
from dw_core.checks.shape import key_candidates
from dw_core.names import quote, read_column
from dw_core.parity.difference import Side
from dw_core.warehouse.engines.base import call

_MOST_GUESSES = 3


def find_key(left: Side, right: Side, declared: Iterable[Key], ignore: Sequence[str] = ()) -> Key:
    """The first key that both tables have the columns for, or none.

    That is one of `declared`, else a unique constraint, else a column named like a key that does not repeat.
    """
    usable = _usable_columns(left) & _usable_columns(right)
    usable -= {read_column(name).text.lower() for name in ignore}
    for key in (*declared, *_constraints(left), *_constraints(right)):
        if key and all(read_column(name).text.lower() in usable for name in key):
            return tuple(key)

    named_like_keys = key_candidates(left.relation.columns, LearnedShape())
    guesses = [name for name in named_like_keys if name.lower() in usable]
    guesses.sort(key=lambda name: name.lower() != "id")
    for name in guesses[:_MOST_GUESSES]:
        if _is_unique(left, name) or _is_unique(right, name):
            return (quote(name),)
    return ()


def _usable_columns(side: Side) -> set[str]:
    relation = side.relation
    readable = [column for column in relation.columns if column.name not in relation.unreadable]
    return {column.name.lower() for column in readable if relation.family(column).comparable}


def _constraints(side: Side) -> Iterator[Key]:
    for key in sorted(side.relation.unique_keys, key=len):
        yield tuple(quote(column.name) for column in side.relation.columns if column.name in key)


def _is_unique(side: Side, name: str) -> bool:
    stored = next(column.name for column in side.relation.columns if column.name.lower() == name.lower())
    value = exp.column(exp.to_identifier(stored, quoted=True), "dw_table")
    query = exp.select(call("COUNT", exp.Star()), exp.Count(this=exp.Distinct(expressions=[value])))
    ((rows, distinct),) = side.warehouse.query(query.from_(side.relation.table().as_("dw_table")))
    return bool(rows and rows == distinct)
