"""SQL that takes duplicate rows out of a table and can put them back. Its owner runs it; dw-gate never."""

from __future__ import annotations

from dataclasses import dataclass

from sqlglot import exp

from dw_core.repairs.edits.duplicate_rows import DuplicateRows, named, whole_key
from dw_core.repairs.edits.text import FILL_IN
from dw_core.warehouse.engines import traits_of

_LONGEST_NAME = 63
_NUMBER = "dw_copy"

Statement = exp.Expr | str


@dataclass(frozen=True)
class Cleanup:
    sql: str
    undo: str
    saved: str
    """The table that keeps the removed rows."""


def cleanup_of(copies: DuplicateRows, label: str) -> Cleanup:
    """`label` sets the saved copy's name apart from any other cleanup's."""
    suffix = f"__dw_{label}"
    name = copies.name.encode()[: _LONGEST_NAME - len(suffix)].decode(errors="ignore") + suffix
    name = name.upper() if copies.name.isupper() else name
    saved = copies.table(name)
    traits = traits_of(copies.dialect)
    address = traits.row_address
    shadowed = {column.lower() for column in copies.columns} & set(address)
    statements = _by_address(copies, saved, address) if address and not shadowed else _by_key(copies, saved)
    heading = (
        f"-- Removes {copies.surplus:,} surplus rows, the repeats of {copies.keys:,} keys, "
        "as counted when the plan was made."
    )
    undo = [
        "BEGIN TRANSACTION",
        _insert(copies, _saved_rows(copies, saved).where(exp.column(_NUMBER) > 1)),
        "COMMIT" if not traits.transactional_ddl else "",
        "-- The saved copy goes, so that the rows cannot be put back twice.",
        f"DROP TABLE {saved.sql(copies.dialect)}",
        "COMMIT" if traits.transactional_ddl else "",
    ]
    return Cleanup(_script(copies, [heading, *statements]), _script(copies, undo), f"{copies.schema}.{name}")


def _by_address(copies: DuplicateRows, saved: exp.Table, address: tuple[str, ...]) -> list[Statement]:
    """Only the surplus rows are touched, so triggers and foreign keys see nothing of those that stay."""
    places = [exp.column(name) for name in address]
    surplus = exp.column(_NUMBER) > 1
    rows = exp.select("*").from_(_numbered(copies, [exp.Star()], places)).where(surplus)
    doomed = exp.select(*address).from_(_numbered(copies, list(places), places)).where(surplus)
    place = exp.Tuple(expressions=places) if len(places) > 1 else places[0]
    lock = traits_of(copies.dialect).lock_table.format(table=copies.table().sql(copies.dialect))
    return [
        "BEGIN TRANSACTION",
        lock,
        f"-- 1. Save the {copies.surplus:,} rows that will go.",
        exp.Create(this=saved, kind="TABLE", expression=rows),
        "-- 2. Delete them.",
        exp.delete(copies.table(), where=exp.In(this=place, query=doomed.subquery())),
        "COMMIT",
    ]


def _by_key(copies: DuplicateRows, saved: exp.Table) -> list[Statement]:
    """Where rows have no address, every copy goes and one comes back. DDL would end a transaction here."""
    size = exp.Window(this=exp.Count(this=exp.Star()), partition_by=[named(c) for c in copies.key])
    numbered = _numbered(copies, [exp.Star(), size.as_("dw_copies")], [])
    rows = exp.select("*").from_(numbered).where("dw_copies > 1")
    same_key = exp.and_(*(named(column, "saved").eq(named(column, "live")) for column in copies.key))
    is_saved = exp.Exists(this=exp.select("1").from_(saved.as_("saved")).where(same_key))
    return [
        "-- Pause whatever loads the table first, and stop at the first error.",
        f"-- 1. Save all {copies.surplus + copies.keys:,} rows of the repeated keys.",
        exp.Create(this=saved, kind="TABLE", expression=rows),
        f"-- 2. Delete them, and put {copies.keys:,} back: one for each key.",
        "BEGIN TRANSACTION",
        exp.delete(copies.table().as_("live"), where=is_saved),
        _insert(copies, _saved_rows(copies, saved).where(exp.column(_NUMBER).eq(1))),
        "COMMIT",
    ]


def _numbered(copies: DuplicateRows, columns: list[exp.Expr], tie_breaks: list[exp.Column]) -> exp.Subquery:
    order: list[exp.Expr] = [exp.column(FILL_IN)] if copies.order is None else []
    order += (
        exp.Ordered(this=named(c), desc=down or None, nulls_first=False) for c, down in copies.order or ()
    )
    order += (column.copy() for column in tie_breaks)
    number = exp.Window(
        this=exp.RowNumber(),
        partition_by=[named(column) for column in copies.key],
        order=exp.Order(expressions=order or [named(copies.key[0])]),
    )
    rows = exp.select(*columns, number.as_(_NUMBER)).from_(copies.table()).where(whole_key(copies.key))
    return rows.subquery("numbered")


def _saved_rows(copies: DuplicateRows, saved: exp.Table) -> exp.Select:
    return exp.select(*map(named, copies.columns)).from_(saved.copy())


def _insert(copies: DuplicateRows, rows: exp.Select) -> str:
    names = [exp.to_identifier(column, quoted=True) for column in copies.columns]
    into = exp.Schema(this=copies.table(), expressions=names).sql(copies.dialect)
    # sqlglot has no node for this, which lets identity columns get their old values back.
    overriding = traits_of(copies.dialect).insert_override
    return f"INSERT INTO {into}{overriding}\n{rows.sql(copies.dialect)}"


def _script(copies: DuplicateRows, statements: list[Statement] | list[str]) -> str:
    texts = (s if isinstance(s, str) else s.sql(copies.dialect, pretty=True) for s in statements)
    return "".join(f"{text}\n" if text.startswith("-- ") else f"{text};\n" for text in texts if text)
