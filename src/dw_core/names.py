"""Dotted names of relations, and the one identity that every spelling of a table comes down to."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from dw_core.errors import UnknownName

_PART = re.compile(r'\s*(?:"((?:[^"]|"")+)"|`([^`]+)`|([^."`]+?))\s*(\.|\Z)')


class Part(NamedTuple):
    text: str
    quoted: bool


def split_name(name: str) -> tuple[Part, ...]:
    """Read `db."My Schema".orders` or BigQuery's `` `project.dataset.orders` ``."""
    parts: list[Part] = []
    position = 0
    while match := _PART.match(name, position):
        double_quoted, backticked, bare, separator = match.groups()
        if double_quoted:
            parts.append(Part(double_quoted.replace('""', '"'), True))
        elif backticked:
            parts += [Part(text, True) for text in backticked.split(".")]
        elif bare.strip():
            parts.append(Part(bare, False))
        else:
            break
        if not separator:
            return tuple(parts)
        position = match.end()
    raise UnknownName(
        f"{name!r} is not a valid name. Write it as table, schema.table or database.schema.table."
    )


def quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def fold(name: str) -> tuple[str, ...]:
    """A name's parts in lower case, quoted only where they could not be read back otherwise."""
    texts = (part.text.lower() for part in split_name(name))
    return tuple(quote(text) if re.search(r'[."`]', text) else text for text in texts)


def table_id(name: str, home: Collection[str]) -> str:
    """`schema.table` in lower case, with the database in front only if it is not one of `home`."""
    parts = fold(name)
    return ".".join(parts[1:] if len(parts) == 3 and parts[0] in home else parts)
