"""From what a tool says now and what it said before, to what is stored, and how the two differ."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from dw_core.consumers.found import Found, Reads
from dw_core.inert import inert
from dw_core.lineage.graph import ALL_COLUMNS
from dw_core.lineage.imported import Imported, ImportedConsumer, numbered
from dw_core.words import count

LONGEST_WORDS = 60
LONGEST_TEXT = 1000


@dataclass(frozen=True)
class Change:
    """A consumer that an import adds, changes or removes."""

    action: Literal["added", "changed", "removed"]
    consumer: ImportedConsumer
    details: tuple[str, ...] = ()


@dataclass
class Update:
    """A tool's consumers after an import."""

    consumers: dict[str, ImportedConsumer]
    """By id."""
    former_names: dict[str, str]
    changes: list[Change] = field(default_factory=list)
    gaps: dict[str, list[str]] = field(default_factory=dict)
    """By name, why a consumer may read more than is known."""
    doubt: str | None = None
    """Why the answer is not believed to be complete."""


def update_of(
    tool: str, before: Imported, found: Sequence[Found], *, is_complete: bool, allow_removals: bool
) -> Update:
    """Only an import that is complete, and not in doubt, takes away a consumer or one of its tables."""
    earlier = {consumer.id: consumer for consumer in before.consumers}
    update = Update(dict(earlier), dict(before.former_names))
    by_id = {inert(each.id): each for each in found}
    present = {key: each for key, each in by_id.items() if each.reads.columns or each.reads.gaps}
    missing = [consumer for consumer in before.consumers if consumer.id not in present]
    if is_complete and not allow_removals:
        update.doubt = _doubt(len(present), len(missing), len(earlier))
    may_remove = is_complete and not update.doubt

    taken = {*before.former_names.values(), *(consumer.name for consumer in before.consumers)}
    for key, each in present.items():
        old = earlier.get(key)
        name = old.name if old else update.former_names.pop(key, "") or _new_name(tool, key, each, taken)
        taken.add(name)
        new = update.consumers[key] = _consumer(key, name, each, old, may_narrow=may_remove)
        if each.reads.gaps:
            update.gaps[name] = list(dict.fromkeys(each.reads.gaps))
        if old != new:
            update.changes.append(Change("changed", new, _details(old, new)) if old else Change("added", new))
    for consumer in missing if may_remove else ():
        del update.consumers[consumer.id]
        update.former_names[consumer.id] = consumer.name
        update.changes.append(Change("removed", consumer))
    return update


def _doubt(present: int, missing: int, earlier: int) -> str | None:
    """A token that has lost its rights gets short lists, and no error."""
    if missing * 2 > earlier:
        sign = f"{missing:,} of {count(earlier, 'consumer')} are no longer listed"
    elif not present:
        sign = "Nothing that reads a table is listed"
    else:
        return None
    return f"{sign}. Check the token's rights and the settings. If that is right, use --allow-removals."


def _new_name(tool: str, key: str, found: Found, taken: Collection[str]) -> str:
    words = "_".join(_words(found.title))[:LONGEST_WORDS].rstrip("_")
    name = f"{tool}/{words}" if words else numbered(f"{tool}/{found.kind}", key)
    while name in taken:
        name = numbered(name, key)
    return name


def _words(title: str) -> list[str]:
    """In any script, in lower case. Only Latin letters lose their accents."""
    text = ""
    for character in unicodedata.normalize("NFKD", title).casefold():
        if not unicodedata.category(character).startswith("M"):
            text += character if character.isalnum() else " "
        elif not text[-1:].isascii():
            text += character
    return unicodedata.normalize("NFC", text).split()


def _consumer(
    key: str, name: str, found: Found, old: ImportedConsumer | None, *, may_narrow: bool
) -> ImportedConsumer:
    reads = Reads()
    for table, columns in found.reads.columns.items():
        reads.add(inert(table), map(inert, columns))
    if old and (found.reads.gaps or not may_narrow):
        for table, used in old.reads.items():
            reads.add(table, used)
    by_table = {table: _stored(reads.columns[table]) for table in sorted(reads.columns)}
    owner, note = _text(found.owner), _text(found.note) or (old.note if old else None)
    return ImportedConsumer(key, name, found.kind, by_table, (owner,) if owner else (), found.url, note)


def _stored(columns: set[str]) -> tuple[str, ...]:
    """A feature is written as `table.column`, so a column with a dot can only be told as the whole table."""
    if ALL_COLUMNS in columns or any("." in column for column in columns):
        return (ALL_COLUMNS,)
    return tuple(sorted(columns))


def _text(text: str | None) -> str | None:
    return inert(" ".join((text or "").split()))[:LONGEST_TEXT] or None


def _details(old: ImportedConsumer, new: ImportedConsumer) -> tuple[str, ...]:
    details = [f"now reads {table}" for table in new.reads if table not in old.reads]
    for table, columns in old.reads.items():
        if table not in new.reads:
            details.append(f"no longer reads {table}")
        elif new.reads[table] != columns:
            details.append(f"uses other columns of {table}")
    for words, was, now in (
        ("another owner", old.owners, new.owners),
        ("another link", old.url, new.url),
        ("another description", (old.kind, old.note), (new.kind, new.note)),
    ):
        if was != now:
            details.append(f"has {words}")
    return tuple(details)
