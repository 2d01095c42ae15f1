"""One side's values and rows as SQL expressions that can be set against the other side's."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from dw_core.parity.columns import Form, Layout, Pair
from dw_core.warehouse.engines.base import call
from dw_core.warehouse.engines.canonical import number, text
from dw_core.warehouse.family import Family

_MOST_ARGUMENTS = 16  # Engines limit both a function's arguments and an expression's depth.
_EXTRA_BITS = 29  # What an 8-byte float's fraction has beyond a 4-byte one's.
_CELLS = 2**40  # Up to here, a double's rounding is a negligible part of a cell.


def concatenated(parts: Sequence[exp.Expr]) -> exp.Expr:
    """Any number of texts as one. None may be NULL."""
    while len(parts) > _MOST_ARGUMENTS:
        starts = range(0, len(parts), _MOST_ARGUMENTS)
        parts = [call("CONCAT", *parts[start : start + _MOST_ARGUMENTS]) for start in starts]
    return call("CONCAT", *parts)


class Encoder:
    """Builds expressions over one side's table, which a query must read as `table()`."""

    def __init__(self, layout: Layout, index: int) -> None:
        self.layout = layout
        self.index = index
        self.warehouse = layout.sides[index].warehouse
        self.relation = layout.sides[index].relation
        self.canonical = self.warehouse.engine.canonical()
        self.alias = ("dw_left", "dw_right")[index]

    def table(self) -> exp.Expr:
        return self.relation.table().as_(self.alias)

    def column(self, pair: Pair) -> exp.Expr:
        return exp.column(exp.to_identifier(pair.columns[self.index].name, quoted=True), self.alias)

    def number(self, pair: Pair) -> exp.Expr:
        """A numeric column, as a double unless both sides are exact."""
        value = self.column(pair)
        if pair.form is Form.EXACT:
            return value
        if pair.families[self.index] is Family.DECIMAL:  # Engines round text alike, but not decimals.
            value = self.canonical.text(value)
        return self.canonical.double(value)

    def text(self, pair: Pair) -> exp.Expr:
        """A value as the text that the other side gives for an equal one. JSON may differ in layout."""
        canonical, family, value = self.canonical, pair.families[self.index], self.column(pair)
        if pair.form in (Form.DOUBLE, Form.SINGLE):
            return self._float(pair)
        if family is Family.DATE and pair.form is Form.TIMESTAMP:
            return canonical.midnight(value)
        if family is Family.BOOLEAN:
            return exp.case().when(value, text("true")).when(value.not_(), text("false"))
        writers = {
            Family.INTEGER: canonical.text,
            Family.TEXT: canonical.text,
            Family.DECIMAL: canonical.decimal,
            Family.DATE: canonical.date,
            Family.TIMESTAMP: canonical.timestamp,
            Family.INSTANT: canonical.instant,
            Family.TIME: canonical.time,
            Family.BINARY: canonical.binary,
            Family.JSON: canonical.json,
            Family.ARRAY: canonical.nested,
            Family.STRUCT: canonical.nested,
        }
        return writers.get(family, self.warehouse.engine.as_text)(value)

    def comparable(self, pair: Pair, *, in_join: bool = False) -> exp.Expr:
        """The cheapest expression that is equal to the other side's in one warehouse just where it should."""
        family = pair.families[self.index]
        is_one_type = pair.has_one_type or set(pair.families) == {Family.INTEGER}
        if is_one_type and family.comparable and family is not Family.TEXT:
            may_be_nan = family is Family.FLOAT  # Which is not equal to itself everywhere.
            if not (in_join and may_be_nan):
                return self.column(pair)
        if pair.has_one_type and pair.columns[self.index].type.lower() == "uuid":
            return self.column(pair)
        return self.canonical.without_collation(self.text(pair))

    def digest(self, pairs: Sequence[Pair], *, tolerant: bool = False) -> exp.Expr:
        """The MD5 of some columns. If `tolerant`, numbers that are very close mostly give the same one."""
        parts = [self._part(pair, tolerant=tolerant) for pair in pairs] or [text("")]
        separated = []
        for part in parts:
            separated += [part, text("|")]
        return self.canonical.digest(concatenated(separated))

    def _part(self, pair: Pair, *, tolerant: bool) -> exp.Expr:
        """A value within a row. Free text is escaped, so that it cannot pass for a NULL or a separator."""
        written = self._cell(pair) if tolerant and pair.tolerance else self.text(pair)
        if pair.form is Form.JSON or {Family.TEXT, Family.OTHER} & set(pair.families):
            written = self.canonical.for_replacing(written)
            for character, escaped in (("~", "~~"), ("|", "~!")):
                written = call("REPLACE", written, text(character), text(escaped))
        return call("COALESCE", written, text("~"))

    def _cell(self, pair: Pair) -> exp.Expr:
        """Which of a row of cells, each narrower than the tolerance, holds a number.

        The odd width and offset keep round numbers away from the edges.
        """
        width = float(pair.tolerance) * 0.9817
        double = self.canonical.double(self.number(pair))
        scaled = double / self.canonical.double(text(repr(width))) + number("0.3183")
        cell = call("CONCAT", text("c"), self.canonical.text(exp.cast(call("FLOOR", scaled), "bigint")))
        is_small = call("ABS", double) < self.canonical.double(text(repr(width * _CELLS)))
        return exp.case().when(is_small, cell).else_(self.text(pair))

    def _float(self, pair: Pair) -> exp.Expr:
        """A float by its sign and bits. Both zeros are one value, and so are all NaNs."""
        canonical, value = self.canonical, self.number(pair)
        bits = canonical.float_bits(call("ABS", value.copy()))
        if pair.form is Form.SINGLE:  # Rounded half to even, as a cast would, but with no overflow.
            is_odd = call("MOD", canonical.shift_right(bits, _EXTRA_BITS), number(2))
            bits = canonical.shift_right(bits + is_odd + (2 ** (_EXTRA_BITS - 1) - 1), _EXTRA_BITS)
        written = exp.case().when(canonical.is_nan(value), text("nan"), copy=False)
        for special in ("0", "inf", "-inf"):
            written = written.when(value.eq(canonical.double(text(special))), text(special), copy=False)
        sign = exp.case().when(value < 0, text("-")).else_(text(""))
        signed = call("CONCAT", sign, canonical.text(bits))
        return written.when(value.is_(exp.null()).not_(), signed, copy=False)
