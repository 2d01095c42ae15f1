"""Duplicate rows: how the copies differ, and so which one to keep."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sqlglot import exp

from dw_core.repairs.edits.text import FILL_IN
from dw_core.warehouse.engines import traits_of
from dw_core.words import some

_BOOKKEEPING = re.compile(r"^_|(^|_)(sync|load|ingest|extract|import|insert|batch|etl|elt)(ed)?(_|$)", re.I)
_VERSION = re.compile(r"updated|modified", re.I)


@dataclass(frozen=True)
class DuplicateRows:
    """What was measured in the relation that has them. Names are spelt as its catalogue spells them."""

    database: str
    schema: str
    name: str
    dialect: str
    columns: tuple[str, ...]
    """Those that an INSERT can write."""
    key: tuple[str, ...]
    surplus: int
    keys: int
    """How many values of the key are repeated."""
    differing: tuple[str, ...] = ()
    """The columns in which some copies differ."""
    times: tuple[str, ...] = ()
    """The date and time columns."""
    loaded_at: str | None = None
    is_view: bool = False

    def table(self, name: str | None = None) -> exp.Table:
        return exp.table_(name or self.name, self.schema, self.database, quoted=True)

    @property
    def conflicts(self) -> tuple[str, ...]:
        """The differing columns that are more than a loader's own notes."""
        return tuple(c for c in self.differing if c != self.loaded_at and not _BOOKKEEPING.search(c))

    @property
    def order(self) -> tuple[tuple[str, bool], ...] | None:
        """(column, descending) pairs that put the copy to keep first. None if only the owner can say."""
        moving = [column for column in self.times if column in self.differing]
        loads = sorted((c for c in moving if c not in self.conflicts), key=lambda c: c != self.loaded_at)
        if not self.conflicts:
            return tuple((column, False) for column in loads[:1])
        latest = [*(c for c in moving if _VERSION.search(c))][:1] + loads[:1]
        return tuple((column, True) for column in dict.fromkeys(latest)) or None

    @property
    def choice(self) -> str:
        """Which copy is kept, and why, as sentences."""
        if not self.differing:
            return "The copies are identical, and one of each is kept."
        if not self.conflicts:
            kept = f"the first by {self.order[0][0]}" if self.order else "one of each"
            return f"The copies differ only in {some(self.differing, 5)}, and {kept} is kept."
        if self.order:
            return (
                f"The copies differ in {some(self.conflicts, 5)}. The latest by {self.order[0][0]} is kept: "
                "check that this is right."
            )
        return (
            f"The copies differ in {some(self.conflicts, 5)}, and nothing says which is right. "
            f"Replace {FILL_IN} with an order that puts the one to keep first."
        )


def named(column: str, table: str | None = None) -> exp.Column:
    return exp.column(exp.to_identifier(column, quoted=True), table)


def whole_key(key: tuple[str, ...]) -> exp.Expr:
    """Rows with a NULL in the key are not duplicates."""
    return exp.and_(*(named(column).is_(exp.null()).not_() for column in key))


def repeats_query(table: exp.Table, key: tuple[str, ...], others: list[str], dialect: str) -> exp.Select:
    """One row: the surplus rows, the repeated keys, and for each of `others` 1 if copies differ in it."""
    count = exp.Count(this=exp.Star())
    traits = traits_of(dialect)
    varies = []
    for column in others:
        value = named(column)
        # As text, where JSON and the like cannot be compared.
        text = value if traits.compares_every_type else traits.as_text(value)
        some_null = exp.Count(this=value.copy()).between(1, count - 1)
        several = exp.Count(this=exp.Distinct(expressions=[text])) > 1
        varies.append(exp.case().when(exp.or_(several, some_null), "1").else_("0"))
    groups = (
        exp.select(count.as_("copies"), *(case.as_(f"m{n}") for n, case in enumerate(varies)))
        .from_(table)
        .where(whole_key(key))
        .group_by(*map(named, key))
        .having(count > 1)
    )
    flags = (f"max(m{n})" for n in range(len(varies)))
    return exp.select("coalesce(sum(copies - 1), 0)", "count(*)", *flags).from_(groups.subquery("repeated"))
