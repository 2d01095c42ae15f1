"""Compare two tables of one warehouse there. Only counts come back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from sqlglot import exp

from dw_core.parity.columns import LEFT, RIGHT, Form, Layout, Pair
from dw_core.parity.difference import Tally
from dw_core.parity.encoding import Encoder
from dw_core.warehouse.engines.base import call
from dw_core.warehouse.engines.canonical import number, text

column = exp.column


class Join:
    """A full outer join if the key allows one, and else a grouping that also takes NULLs and repeats."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._left, self._right = Encoder(layout, LEFT), Encoder(layout, RIGHT)
        self._warehouse = self._left.warehouse

    def tally(self) -> Tally:
        joined = self._by_join() if self._layout.key else None
        return joined or self._by_grouping()

    def _by_join(self) -> Tally | None:
        """None if both sides have NULL keys, or if a row met two, which the join's size gives away."""
        left_rows, left_nulls = self._count(self._left)
        right_rows, right_nulls = self._count(self._right)
        if left_nulls and right_nulls:
            return None
        matches = []
        for pair in self._layout.key:
            matches.append(
                self._left.comparable(pair, in_join=True).eq(self._right.comparable(pair, in_join=True))
            )
        # A row with a NULL key meets none, so it has no key from either side.
        has_left, has_right = self._has_key(self._left), self._has_key(self._right)
        sides = [_flag(has_left).as_("has_left"), _flag(has_right).as_("has_right")]
        rows = exp.select(*sides, *self._flags()).from_(self._left.table(), copy=False)
        rows = rows.join(self._right.table(), on=exp.and_(*matches), join_type="full outer", copy=False)
        rows = rows.limit(left_rows + right_rows + 1, copy=False)  # Repeats could multiply without end.

        is_matched = (column("has_left") + column("has_right")).eq(2)
        totals = [_total(column("has_left")), _total(column("has_right")), _total(_flag(is_matched))]
        query = exp.select(call("COUNT", exp.Star()), *totals, *self._changes(is_matched))
        (found,) = self._warehouse.query(query.from_(rows.subquery("dw_rows", copy=False), copy=False))
        size, from_left, from_right, matched, *changes = map(int, found)
        is_one_to_one = (from_left + left_nulls, from_right + right_nulls) == (left_rows, right_rows)
        if not is_one_to_one or size != left_rows + right_rows - matched:
            return None
        tally = Tally(left_rows, right_rows, left_rows - matched, right_rows - matched)
        return self._with_changes(tally, changes)

    def _count(self, side: Encoder) -> tuple[int, int]:
        """All rows, and those with a NULL in the key."""
        keyed = call("COUNT", exp.case().when(self._has_key(side), "1"))
        ((rows, keyed_rows),) = self._warehouse.query(
            exp.select(call("COUNT", exp.Star()), keyed).from_(side.table())
        )
        return int(rows), int(rows - keyed_rows)

    def _has_key(self, side: Encoder) -> exp.Expr:
        return exp.and_(*(side.column(pair).is_(exp.null()).not_() for pair in self._layout.key))

    def _by_grouping(self) -> Tally:
        """Identical rows cancel out. A key that then has one row on each side is a changed row."""
        is_pair = self._is_pair()
        is_unpaired = exp.and_(column("left_over") > 0, column("right_over") > 0, is_pair.not_())
        unpaired = exp.case().when(is_unpaired, column("left_over") + column("right_over"))
        counts = [column(name) for name in ("left_rows", "right_rows", "left_over", "right_over")]
        query = exp.select(*map(_total, [*counts, _flag(is_pair), unpaired]))
        (found,) = self._warehouse.query(query.from_(self._keys(), copy=False))
        left_rows, right_rows, left_over, right_over, pairs, repeats = map(int, found)
        tally = Tally(left_rows, right_rows, left_over - pairs, right_over - pairs)
        if self._layout.key:
            tally.unpaired = repeats
        if not pairs:
            return tally

        rows = exp.select(column("key_digest", "dw_keys"), *self._flags()).distinct(copy=False)
        rows = rows.from_(self._keys(only_pairs=True), copy=False)
        for side, name in ((self._left, "left_digest"), (self._right, "right_digest")):
            is_the_row = side.digest(self._layout.pairs).eq(column(name, "dw_keys"))
            rows = rows.join(side.table(), on=is_the_row, copy=False)
        query = exp.select(*self._changes(exp.true())).from_(rows.subquery("dw_rows", copy=False), copy=False)
        (changes,) = self._warehouse.query(query)
        return self._with_changes(tally, [int(count) for count in changes])

    def _is_pair(self) -> exp.Expr:
        if not self._layout.key:
            return exp.false()
        return exp.and_(column("left_over").eq(1), column("right_over").eq(1))

    def _keys(self, *, only_pairs: bool = False) -> exp.Subquery:
        """For each key, its rows on each side, how many of them the other side lacks, and one such row."""
        halves = []
        for side in (self._left, self._right):
            half = exp.select(
                side.digest(self._layout.key).as_("key_digest", copy=False),
                side.digest(self._layout.pairs).as_("row_digest", copy=False),
                number(int(side is self._left)).as_("is_left"),
                number(int(side is self._right)).as_("is_right"),
            )
            halves.append(half.from_(side.table(), copy=False))
        both = exp.union(*halves, distinct=False, copy=False).subquery("dw_both", copy=False)
        copies = [_total(column(f"is_{side}")).as_(f"{side}_copies") for side in ("left", "right")]
        rows = exp.select("key_digest", "row_digest", *copies).from_(both, copy=False)
        rows = rows.group_by("key_digest", "row_digest", copy=False)

        keys = exp.select("key_digest").from_(rows.subquery("dw_distinct", copy=False), copy=False)
        for side, other in (("left", "right"), ("right", "left")):
            surplus = column(f"{side}_copies") - column(f"{other}_copies")
            keys = keys.select(
                _total(column(f"{side}_copies")).as_(f"{side}_rows"),
                _total(exp.case().when(surplus > 0, surplus)).as_(f"{side}_over"),
                call("MAX", exp.case().when(surplus > 0, column("row_digest"))).as_(f"{side}_digest"),
                copy=False,
            )
        keys = keys.group_by("key_digest", copy=False)
        if only_pairs:
            every_key = keys.subquery("dw_all_keys", copy=False)
            keys = exp.select("*").from_(every_key, copy=False).where(self._is_pair(), copy=False)
        return keys.subquery("dw_keys", copy=False)

    def _flags(self) -> list[exp.Expr]:
        """For each column outside the key, 1 where the two sides differ."""
        values = self._layout.values
        return [_flag(self._differs(pair)).as_(f"d{n}", copy=False) for n, pair in enumerate(values)]

    def _differs(self, pair: Pair) -> exp.Expr:
        differs = exp.NullSafeNEQ(this=self._left.comparable(pair), expression=self._right.comparable(pair))
        if not pair.tolerance:
            return differs
        left, right = self._left.number(pair), self._right.number(pair)
        margin: exp.Expr = number(format(pair.tolerance, "f"))
        if pair.form is not Form.EXACT:
            margin = self._left.canonical.double(text(pair.tolerance))
        is_close = exp.and_(left <= right + margin, right <= left + margin)
        return exp.and_(differs, _flag(is_close).eq(0))

    def _changes(self, is_matched: exp.Expr) -> list[exp.Expr]:
        """Aggregates over `_flags`: the rows that changed, and then those of each column."""
        flags: list[exp.Expr] = [column(f"d{n}") for n in range(len(self._layout.values))]
        has_changed = call("GREATEST", number(0), number(0), *flags)
        return [_total(exp.case().when(is_matched, flag)) for flag in (has_changed, *flags)]

    def _with_changes(self, tally: Tally, changes: Sequence[int]) -> Tally:
        tally.changed = changes[0]
        names = [pair.name for pair in self._layout.values]
        tally.columns = Counter(dict(zip(names, changes[1:], strict=True)))
        return tally


def _flag(condition: exp.Expr) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=condition.copy(), true=number(1))], default=number(0))


def _total(value: exp.Expr) -> exp.Expr:
    return call("COALESCE", call("SUM", value), number(0))
