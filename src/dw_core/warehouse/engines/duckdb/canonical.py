"""DuckDB's values as the text that every engine agrees on."""

from __future__ import annotations

from sqlglot import exp

from dw_core.warehouse.engines.base import call
from dw_core.warehouse.engines.canonical import HEX_DIGITS, Canonical, number, text


class DuckDbCanonical(Canonical):
    single_floats = ("FLOAT",)

    def without_collation(self, value: exp.Expr) -> exp.Expr:
        return call("ENCODE", value)

    def float_bits(self, magnitude: exp.Expr) -> exp.Expr:
        return exp.cast(exp.cast(magnitude, "bit", dialect="duckdb"), "bigint")

    def digest_number(self, digest: exp.Expr) -> exp.Expr:
        digits = call("SUBSTR", digest, number(1), number(HEX_DIGITS))
        return exp.cast(exp.DPipe(this=text("0x"), expression=digits), "bigint")
