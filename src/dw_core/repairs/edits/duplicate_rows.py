"""A table's duplicate rows: the queries that measure them, and the order that ranks a key's rows."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from sqlglot import exp

from dw_core.repairs.edits.text import FILL_IN
from dw_core.sql.bounds import without_alias
from dw_core.sql.expressions import Conditions, column_names
from dw_core.warehouse.engines import traits_of
from dw_core.words import some

_LOADER_COLUMN = re.compile(r"^_|(^|_)(sync|load|ingest|extract|import|insert|batch|etl|elt)(ed)?(_|$)", re.I)
_UPDATED_AT = re.compile(r"updated|modified", re.I)


class SortColumn(NamedTuple):
    """One term of an ORDER BY."""

    name: str
    descending: bool


@dataclass(frozen=True)
class DuplicateRows:
    """The rows that repeat a key in one relation. Names are spelt as its catalogue spells them."""

    database: str
    schema: str
    name: str
    dialect: str
    columns: tuple[str, ...]
    """Those that an INSERT can write."""
    key: tuple[str, ...]
    surplus: int
    """How many rows must go to leave one for each key."""
    keys: int
    """How many values of the key are repeated."""
    differing: tuple[str, ...] = ()
    """The columns in which some copies differ."""
    times: tuple[str, ...] = ()
    """The date and time columns."""
    loaded_at: str | None = None
    """The column that dbt names as `loaded_at_field`."""
    is_view: bool = False
    bound: Conditions = ()
    """What keeps the measuring and the cleanup to a part of the table."""
    alias: str | None = None
    """What the table must be called in a query, for a column of its own name to be found."""

    def table(self, name: str | None = None) -> exp.Table:
        """The relation, or another called `name` in the same schema."""
        return exp.table_(name or self.name, self.schema, self.database, quoted=True)

    def rows(self) -> exp.Select:
        """A query, with no columns yet, over the rows that can be duplicates."""
        table = self.table().as_(self.alias) if self.alias else self.table()
        rows = exp.Select().from_(table).where(whole_key(self.key))
        return rows.where(without_alias(self.bound)) if self.bound else rows

    @property
    def can_be_cleaned(self) -> bool:
        """Not if a pseudo-column bounds it: a row that is put back would land in another partition."""
        columns = {column.lower() for column in self.columns}
        return not self.is_view and all(name.lower() in columns for name in column_names(self.bound))

    @property
    def conflicts(self) -> tuple[str, ...]:
        """The differing columns that are more than a loader's own notes."""
        return tuple(column for column in self.differing if not self._is_loader_column(column))

    @property
    def order(self) -> tuple[SortColumn, ...] | None:
        """The order that puts the copy to keep first. Empty if any will do, None if only the owner knows."""
        load_time = self._load_time()
        if not self.conflicts:
            return (SortColumn(load_time, descending=False),) if load_time else ()
        update_time = self._update_time()
        latest_first = []
        if update_time:
            latest_first.append(SortColumn(update_time, descending=True))
        if load_time and load_time != update_time:
            latest_first.append(SortColumn(load_time, descending=True))
        return tuple(latest_first) or None

    @property
    def choice(self) -> str:
        """`order` in sentences: which copy is kept, and why."""
        if not self.differing:
            return "The copies are identical, and one of each is kept."
        if not self.conflicts:
            survivor = f"the first by {self.order[0].name}" if self.order else "one of each"
            return f"The copies differ only in {some(self.differing, 5)}, and {survivor} is kept."
        if self.order:
            return (
                f"The copies differ in {some(self.conflicts, 5)}. "
                f"The latest by {self.order[0].name} is kept: check that this is right."
            )
        return (
            f"The copies differ in {some(self.conflicts, 5)}, and nothing says which is right. "
            f"Replace {FILL_IN} with an order that puts the one to keep first."
        )

    def _load_time(self) -> str | None:
        """A loader's time column in which copies differ. The one that dbt names comes first."""
        if self.loaded_at in self.times and self.loaded_at in self.differing:
            return self.loaded_at
        for column in self.times:
            if column in self.differing and self._is_loader_column(column):
                return column
        return None

    def _update_time(self) -> str | None:
        """A time column that is named like `updated_at`, and in which copies differ."""
        for column in self.times:
            if column in self.differing and _UPDATED_AT.search(column):
                return column
        return None

    def _is_loader_column(self, column: str) -> bool:
        return column == self.loaded_at or _LOADER_COLUMN.search(column) is not None


def named(column: str, table: str | None = None) -> exp.Column:
    """The column in quotes, so that it is taken exactly as spelt."""
    return exp.column(exp.to_identifier(column, quoted=True), table)


def all_named(columns: tuple[str, ...]) -> list[exp.Column]:
    """Each of the columns in quotes."""
    return [named(column) for column in columns]


def whole_key(key: tuple[str, ...]) -> exp.Expr:
    """The condition that no part of the key is NULL. Other rows are not duplicates."""
    filled = [named(column).is_(exp.null()).not_() for column in key]
    return exp.and_(*filled)


def repeats_query(duplicates: DuplicateRows, others: list[str]) -> exp.Select:
    """A query for one row: surplus rows, repeated keys, and for each of `others` 1 if copies differ in it."""
    count = exp.Count(this=exp.Star())
    per_key = [count.as_("dw_copies")]
    totals = ["coalesce(sum(dw_copies - 1), 0)", "count(*)"]
    for number, column in enumerate(others):
        per_key.append(_differs(column, duplicates.dialect).as_(f"dw_m{number}"))
        totals.append(f"max(dw_m{number})")
    repeated = duplicates.rows().select(*per_key).group_by(*all_named(duplicates.key)).having(count > 1)
    return exp.select(*totals).from_(repeated.subquery("repeated"))


def surplus_query(duplicates: DuplicateRows) -> str:
    """SQL for the number of surplus rows alone, which is zero once the table is clean."""
    query = repeats_query(duplicates, [])
    return query.select(query.selects[0], append=False).sql(duplicates.dialect)


def _differs(column: str, dialect: str) -> exp.Case:
    """1 if the rows of a group differ in the column, and otherwise 0."""
    traits = traits_of(dialect)
    value = named(column)
    # As text, where JSON and the like cannot be compared.
    comparable = value if traits.compares_every_type else traits.as_text(value)
    some_null = exp.Count(this=value.copy()).between(1, exp.Count(this=exp.Star()) - 1)
    several_values = exp.Count(this=exp.Distinct(expressions=[comparable])) > 1
    return exp.case().when(exp.or_(several_values, some_null), "1").else_("0")
