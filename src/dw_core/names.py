"""Dotted names of relations, and the one identity that every spelling of a table comes down to."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from enum import Enum
from typing import NamedTuple

from dw_core.errors import UnknownName

LONGEST_NAME = 3000
"""Above the three longest parts that any engine allows."""
DEFAULT_WAREHOUSE = "default"
"""The prefix by which the entries of `warehouses` know the tables of the top-level `warehouse`."""
_PREFIX = re.compile(r"([A-Za-z][\w-]*):(.*)", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[."`]')
_PART = re.compile(r'\s*(?:"((?:[^"]|"")+)"|`([^`]+)`|([^."`]+?))\s*(\.|\Z)')
_DOT_AFTER_DOMAIN = re.compile(r"\.(?![^:]*:)")
"""A BigQuery project may have a domain in front, as in example.com:shop, whose dots part nothing."""


class Part(NamedTuple):
    """One part of a dotted name, without its quotes."""

    text: str
    quoted: bool


class Case(Enum):
    """How an engine reads a name."""

    LOWER = "lower"
    """In lower case, unless it is quoted."""
    UPPER = "upper"
    """In upper case, unless it is quoted."""
    AS_WRITTEN = "as written"
    """Exactly as it is written."""
    IGNORED = "ignored"
    """Without regard to case, even if it is quoted."""

    def stored(self, part: Part) -> str:
        """The spelling that the engine would look for."""
        if part.quoted or self in (Case.AS_WRITTEN, Case.IGNORED):
            return part.text
        return part.text.lower() if self is Case.LOWER else part.text.upper()


def best_spellings(part: Part, stored: Collection[str], case: Case) -> list[str]:
    """Which of `stored` a name means: what the engine would take, else as written, else in any case.

    A quoted name means its own spelling alone, where the engine tells cases apart.
    """
    for spelling in (case.stored(part), part.text):
        if spelling in stored:
            return [spelling]
    if part.quoted and case is not Case.IGNORED:
        return []
    return sorted({name for name in stored if name.lower() == part.text.lower()})


def read_column(name: str) -> Part:
    """Read a column's name as one part, though it may hold dots and quotes of its own."""
    if len(name) > 2 and name[0] == name[-1] and name[0] in '"`':
        return Part(name[1:-1].replace('""', '"'), True)
    return Part(name, False)


def split_name(name: str) -> tuple[Part, ...]:
    """Read `db."My Schema".orders` or `` `project.dataset.orders` ``. Raises UnknownName otherwise."""
    if len(name) > LONGEST_NAME:
        raise UnknownName(
            f"The name {name[:40]!r}... is over {LONGEST_NAME:,} characters. Check what you passed."
        )
    parts: list[Part] = []
    position = 0
    while match := _PART.match(name, position):
        double_quoted, backticked, bare, separator = match.groups()
        if double_quoted:
            parts.append(Part(double_quoted.replace('""', '"'), True))
        elif backticked:
            parts += [Part(text, True) for text in _DOT_AFTER_DOMAIN.split(backticked)]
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
    """Quote one part of a name so that `split_name` reads it back.

    This is dw-gate's own notation, the same on every engine: table ids are stored in it, and a gate
    writes it without loading sqlglot. To quote a name in SQL, use the engine's `quote`.
    """
    return '"' + text.replace('"', '""') + '"'


def fold(name: str) -> tuple[str, ...]:
    """A name's parts in lower case, quoted only where they could not be read back otherwise."""
    folded = []
    for part in split_name(name):
        text = part.text.lower()
        folded.append(quote(text) if _NEEDS_QUOTES.search(text) else text)
    return tuple(folded)


def table_id(name: str, home: Collection[str]) -> str:
    """`schema.table` in lower case, with the database in front only if it is not one of `home`."""
    parts = fold(name)
    if len(parts) == 3 and read_column(parts[0]).text in home:
        parts = parts[1:]
    return ".".join(parts)


def database_in(name: str) -> str | None:
    """The database that a name of three parts starts with, in lower case."""
    parts = fold(name)
    return parts[0] if len(parts) == 3 else None


def split_prefix(name: str) -> tuple[str | None, str]:
    """The word before the colon of `next:marts.orders`, in lower case, and the rest. A domain is no word."""
    match = _PREFIX.fullmatch(name)
    return (match[1].lower(), match[2]) if match else (None, name)


class Viewpoint(NamedTuple):
    """How one warehouse of a dw.yml names nodes: its own by their ids, and the others' with a prefix."""

    name: str
    warehouses: Mapping[str, str]
    """For each entry, the name of its warehouse: that of the first entry with the same address."""

    def split(self, node_id: str, origin: str | None = None) -> tuple[str, str]:
        """The warehouse of an id that is ours, or else `origin`'s, and the id without a prefix."""
        prefix, rest = split_prefix(node_id)
        if prefix and prefix in self.warehouses:
            return self.warehouses[prefix], rest
        return self.warehouses[origin or self.name], node_id

    def id_for(self, entry: str, node_id: str) -> str:
        """Our id for one of an entry's own nodes."""
        warehouse = self.warehouses[entry]
        return node_id if warehouse == self.name else f"{warehouse}:{node_id}"

    def translate(self, node_id: str, origin: str) -> str:
        """Our id for any node, from the one that the entry `origin` has for it."""
        return self.id_for(*self.split(node_id, origin))

    def spellings(self, node_id: str) -> list[str]:
        """Every id that some warehouse may have for a node."""
        warehouse, rest = self.split(node_id)
        return [rest, *(f"{entry}:{rest}" for entry, its in self.warehouses.items() if its == warehouse)]
