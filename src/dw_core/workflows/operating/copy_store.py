"""Move a store from SQLite to Postgres.

The file is locked against writers throughout. Three commits follow each other: the verified copy, which is
not yet for use; the mark that takes the file out of use; and the copy's opening. So wherever this dies, at
most one of the two is in use, and running it again finishes the move.
"""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.engine import Connection

from dw_core.errors import DwError, Refused
from dw_core.runtime.ledger import alterations
from dw_core.runtime.project import Project
from dw_core.runtime.receipt_checks import compare_with_trail, read_receipt
from dw_core.store import audit, copying, identity
from dw_core.store.engine import Store
from dw_core.store.upgrade import revision_of, upgrade
from dw_core.store.urls import parse_url
from dw_core.words import some


@dataclass(frozen=True)
class Copied:
    """What was copied and verified."""

    place: str
    rows: dict[str, int]
    """By table."""
    events: int
    receipts: int
    """The files in the `receipts` folder that verify against the copy."""
    other_files: tuple[Path, ...]
    """Those that did not verify against the source either."""
    alterations: tuple[str, ...]
    """What `dw audit --verify` finds in both."""


class _Rehearsed(Exception):
    """Rolls back both stores."""


def copy_store(project: Project, url: str, *, dry_run: bool = False, allow_altered: bool = False) -> Copied:
    """Copy the project's store into an empty Postgres database, verify the copy, and retire the file."""
    source = project.store
    if source.file is None:
        raise Refused("The store is in Postgres already. Move it with pg_dump and pg_restore.")
    if not source.file.is_file():
        raise Refused(f"There is no store at {source.place}. Correct `store` in dw.yml.")
    if not url.startswith("postgres"):
        raise Refused("The target must be a Postgres database. Write postgresql://user@host/database.")
    parse_url(url, project.root, "The target")  # So that a mistake in it is not blamed on dw.yml.

    with closing(Store(url, project.root, timeout=project.config.store_timeout)) as target:
        try:
            with source.as_it_is(write=True) as old, target.as_it_is(write=True) as new:
                copying.allow_pauses(new)
                _require_empty(new, target)
                store_id = _prepare_source(old, source, target)
                copied = _copy_and_verify(project, old, new, target, allow_altered)
                if dry_run:
                    raise _Rehearsed
                identity.set_moved_to(new, identity.ARRIVING)
                identity.set_moved_to(old, target.place)
        except _Rehearsed:
            return copied
        with target.as_it_is(write=True) as new:
            if identity.read(new).id != store_id:
                raise DwError(f"Another store was copied into {target.place} at the same moment.")
            identity.set_moved_to(new, None)
    return copied


def _require_empty(new: Connection, target: Store) -> None:
    revision = revision_of(new)
    if revision and revision >= identity.FIRST_REVISION and identity.read(new).moved_to == identity.ARRIVING:
        return  # What an interrupted copy left. Nothing has used it.
    if in_use := copying.tables_in_use(new):
        raise Refused(
            f"{target.place} is not empty: it has {some(in_use)}. Nothing was changed. "
            "If an earlier copy filled it, set `store` to it. Otherwise create a new database."
        )


def _prepare_source(old: Connection, source: Store, target: Store) -> str:
    """Upgrade it, which a failed copy undoes, and return its id."""
    source.require_pinned(old)
    if revision_of(old) is None:
        raise Refused(f"There is no store in {source.place}. Correct `store` in dw.yml.")
    upgrade(old)
    _, store_id, moved_to = identity.read(old)
    if moved_to not in (None, target.place):
        raise Refused(
            f"This store was moved to {moved_to}, and lacks whatever has happened there since. "
            "Set `store` to that database. If that copy was interrupted, run it again."
        )
    identity.set_moved_to(old, None)
    return store_id


def _copy_and_verify(
    project: Project, old: Connection, new: Connection, target: Store, allow_altered: bool
) -> Copied:
    altered = alterations(old)
    if altered and not allow_altered:
        raise Refused(
            f"The store does not verify: {altered[0]} Nothing was changed. "
            "See `dw audit --verify`, then restore a backup, or copy it as it is with --allow-altered."
        )
    upgrade(new)
    copying.copy_tables(old, new)

    expected, found = copying.contents(old), copying.contents(new)
    differing = [name for name in expected if found[name] != expected[name]]
    if sorted(alterations(new)) != sorted(altered):
        differing.append("the audit trail")
    files = sorted((project.root / project.config.receipts).glob("INC-*"))
    genuine = [path for path in files if _verifies(old, path)]
    differing += [path.name for path in genuine if not _verifies(new, path)]
    if differing:
        raise DwError(
            f"The copy differs from the store in {some(differing)}, and was undone. "
            "Copy into a new database with the encoding UTF8."
        )

    rows = {name: contents.rows for name, contents in found.items()}
    others = sorted(set(files).difference(genuine))
    return Copied(target.place, rows, audit.head(new).seq, len(genuine), tuple(others), tuple(altered))


def _verifies(connection: Connection, path: Path) -> bool:
    return path.is_file() and not compare_with_trail(connection, read_receipt(path)).problems
