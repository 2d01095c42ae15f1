"""Measuring a small table's `Contents`, and which of its earlier rows have changed, in one query."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from dw_core.checks.contents import ColumnContents, Contents
from dw_core.sql.expressions import count_star, count_where, is_blank
from dw_core.values.amounts import FEWEST_VALUES
from dw_core.values.columns import Role, role_of_number
from dw_core.values.layout import candidates
from dw_core.warehouse.base import Family, Relation, Warehouse
from dw_core.warehouse.measure.scope import Scope, stored_column

MOST_CELLS = 1_000_000
MOST_COLUMNS = 100
"""Postgres takes no more arguments in one call. The later columns of a wider table are left out."""
_MODULUS = 1_000_000_007
"""Keeps a sum of hashes within 64 bits."""
_LARGEST_AMOUNT = 1e100
_WITH_LABELS = (Family.TEXT, Family.BOOLEAN, Family.INTEGER)

Runner = Callable[[exp.Select], Sequence[tuple[Any, ...]]]


def order_columns(relation: Relation) -> list[str]:
    """The columns by which a table's new rows may come last: its likeliest time, and a leading number."""
    readable = [column for column in relation.columns if column.name not in relation.unreadable]
    times = [column.name for column in readable if relation.family(column).temporal]
    numbers = [column.name for column in readable[:1] if relation.family(column) is Family.INTEGER]
    return [*candidates(times, {}, ())[:1], *numbers]


def row_number_by(column: str) -> exp.Expr:
    """Each row's place by a stored column, from 1."""
    order = exp.Order(expressions=[exp.Ordered(this=stored_column(column), nulls_first=True)])
    return exp.Window(this=exp.RowNumber(), order=order)


def checksum_of(warehouse: Warehouse, names: Sequence[str]) -> exp.Expr:
    """An aggregate that depends on what these stored columns hold, in whatever order the rows come."""
    return exp.Sum(this=_small_hash(warehouse, names[:MOST_COLUMNS]))


class ContentsReader:
    """Measures one table. Checksums are keyed, so that no value can be guessed from a small table's."""

    def __init__(self, warehouse: Warehouse, relation: Relation, key: bytes, run: Runner) -> None:
        self._scope, self._key, self._run = Scope(warehouse, relation), key, run
        readable = [column for column in relation.columns if column.name not in relation.unreadable]
        self._families = {column.name: relation.family(column) for column in readable[:MOST_COLUMNS]}
        self.most_rows = MOST_CELLS // max(1, len(self._families))
        """The size up to which the table is measured. 0 if it cannot be."""
        if not self._families or relation.required_filter or not warehouse.engine.row_hash([exp.null()]):
            self.most_rows = 0

    def is_unchanged(self, before: Contents) -> bool:
        """Whether the table still holds just that. This costs far less than `read`."""
        ((total,),) = self._run(self._scope.select(checksum_of(self._scope.warehouse, [*self._families])))
        return self._checksum(total) == before.checksum

    def read(self, before: Contents | None) -> Contents | None:
        """The table as it is now, and how it differs from `before`. None if it is too large."""
        orders = []
        if before:
            orders = [name for name in order_columns(self._scope.relation) if name in self._families]
        wanted = self._aggregates(len(orders), before.rows if before else 0)
        named = [exp.alias_(value, f"m{number}", copy=False) for number, value in enumerate(wanted.values())]
        query = exp.Select(expressions=named).from_(self._hashed_rows(orders).subquery("dw_rows"), copy=False)
        found = dict(zip(wanted, self._run(query)[0], strict=True))
        rows = int(found["rows"])
        if rows > self.most_rows:
            return None

        columns = {name: self._column(name, found) for name in self._families}
        rewritten, order = None, None
        if before and rows == before.rows:
            rewritten = _differing(before, {name: column.checksum for name, column in columns.items()})
        elif before and rows > before.rows:
            rewritten, order = self._compare_first_rows(before, orders, found)
        repeats = rows - int(found["distinct rows"])
        return Contents(rows, self._checksum(found["checksum"]), columns, repeats, rewritten, order)

    def _hashed_rows(self, orders: Sequence[str]) -> exp.Select:
        """Each value with its hash, each row's hash, and its place by each of `orders`."""
        values: list[exp.Expr] = [exp.alias_(self._hash(*self._families), "h", copy=False)]
        for number, name in enumerate(self._families):
            values.append(exp.alias_(stored_column(name), f"v{number}", copy=False))
            values.append(exp.alias_(self._hash(name), f"h{number}", copy=False))
        for number, name in enumerate(orders):
            values.append(exp.alias_(row_number_by(name), f"n{number}", copy=False))
        return self._scope.select(*values).limit(self.most_rows + 1, copy=False)

    def _aggregates(self, orders: int, earlier_rows: int) -> dict[Hashable, exp.Expr]:
        wanted: dict[Hashable, exp.Expr] = {
            "rows": count_star(),
            "checksum": exp.Sum(this=exp.column("h")),
            "distinct rows": exp.Count(this=_distinct("h")),
        }
        for number, (name, family) in enumerate(self._families.items()):
            for label, aggregate in _column_aggregates(number, name, family).items():
                wanted[label, name] = aggregate
            for order in range(orders):
                earlier = exp.case().when(exp.column(f"n{order}") <= earlier_rows, exp.column(f"h{number}"))
                wanted[order, name] = exp.Sum(this=earlier)
        return wanted

    def _column(self, name: str, found: Mapping[Hashable, Any]) -> ColumnContents:
        filled = int(found["filled", name])
        distinct = found.get(("distinct", name))
        return ColumnContents(
            checksum=self._checksum(found["checksum", name]),
            filled=filled,
            distinct=None if distinct is None else int(distinct),
            labels=self._checksum(found["labels", name]) if ("labels", name) in found else "",
            blanks=int(found.get(("blanks", name), 0)),
            zeros=int(found.get(("zeros", name), 0)),
            negatives=int(found.get(("negatives", name), 0)),
            mean=_rounded(found.get(("mean", name)), filled),
            deviation=_rounded(found.get(("deviation", name)), filled),
        )

    def _compare_first_rows(
        self, before: Contents, orders: Sequence[str], found: Mapping[Hashable, Any]
    ) -> tuple[tuple[str, ...] | None, str | None]:
        """The first rows by a column are the earlier ones if that column is the same in both."""
        best: tuple[tuple[str, ...] | None, str | None] = None, None
        for number, order in enumerate(orders):
            differing = _differing(
                before, {name: self._checksum(found[number, name]) for name in self._families}
            )
            if order not in differing and (best[0] is None or len(differing) < len(best[0])):
                best = differing, order
        return best

    def _hash(self, *names: str) -> exp.Expr:
        return _small_hash(self._scope.warehouse, names)

    def _checksum(self, total: Any) -> str:
        return hashlib.blake2b(str(int(total or 0)).encode(), key=self._key, digest_size=5).hexdigest()


def _small_hash(warehouse: Warehouse, names: Sequence[str]) -> exp.Expr:
    row_hash = warehouse.engine.row_hash([stored_column(name) for name in names]) if names else None
    return exp.Mod(this=row_hash or exp.Literal.number(0), expression=exp.Literal.number(_MODULUS))


def _column_aggregates(number: int, name: str, family: Family) -> dict[str, exp.Expr]:
    value = exp.column(f"v{number}")
    wanted: dict[str, exp.Expr] = {
        "checksum": exp.Sum(this=exp.column(f"h{number}")),
        "filled": exp.Count(this=value.copy()),
    }
    if family in _WITH_LABELS:
        wanted["distinct"] = exp.Count(this=_distinct(f"v{number}"))
        filled_hash = exp.case().when(value.is_(exp.null()).not_(), exp.column(f"h{number}"))
        wanted["labels"] = exp.Sum(this=exp.Distinct(expressions=[filled_hash]))
    if family is Family.TEXT:
        wanted["blanks"] = count_where(is_blank(value))
    if family.numeric:
        wanted["zeros"] = count_where(value.eq(0))
        wanted["negatives"] = count_where(value < 0)
    if family.numeric and role_of_number(name, whole=family is Family.INTEGER) is Role.AMOUNT:
        amount = exp.cast(value, exp.DataType.Type.DOUBLE)
        finite = exp.case().when(exp.Abs(this=amount) < _LARGEST_AMOUNT, amount)
        wanted["mean"] = exp.Avg(this=finite)
        wanted["deviation"] = exp.StddevPop(this=finite.copy())
    return wanted


def _distinct(name: str) -> exp.Distinct:
    return exp.Distinct(expressions=[exp.column(name)])


def _differing(before: Contents, checksums: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(name for name, column in before.columns.items() if checksums.get(name) != column.checksum)


def _rounded(value: Any, values: int) -> float | None:
    """To four digits, and left out where it would tell of single rows."""
    if value is None or values < FEWEST_VALUES:
        return None
    return float(f"{float(value):.4g}")
