"""BigQuery's values as the text that every engine agrees on."""

from __future__ import annotations

from sqlglot import exp

from dw_core.warehouse.engines.base import call
from dw_core.warehouse.engines.canonical import HEX_DIGITS, Canonical, number, text

_TO_MICROSECONDS = "%Y-%m-%d %H:%M:%E6S"


class BigQueryCanonical(Canonical):
    def is_nan(self, double: exp.Expr) -> exp.Expr:
        return call("IS_NAN", double.copy())

    def timestamp(self, value: exp.Expr) -> exp.Expr:
        return self.trim_fraction(call("FORMAT_DATETIME", text(_TO_MICROSECONDS), value))

    def instant(self, value: exp.Expr) -> exp.Expr:
        return self.trim_fraction(call("FORMAT_TIMESTAMP", text(_TO_MICROSECONDS), value, text("UTC")))

    def time(self, value: exp.Expr) -> exp.Expr:
        return self.trim_fraction(call("FORMAT_TIME", text("%H:%M:%E6S"), value))

    def binary(self, value: exp.Expr) -> exp.Expr:
        return call("TO_HEX", value)

    def nested(self, value: exp.Expr) -> exp.Expr:
        return self.json(value)

    def json(self, value: exp.Expr) -> exp.Expr:
        return exp.case().when(value.is_(exp.null()).not_(), call("TO_JSON_STRING", value))

    def digest(self, value: exp.Expr) -> exp.Expr:
        return call("TO_HEX", call("MD5", value))

    def digest_number(self, digest: exp.Expr) -> exp.Expr:
        digits = call("SUBSTR", digest, number(1), number(HEX_DIGITS))
        return exp.cast(call("CONCAT", text("0x"), digits), "bigint")

    def total(self, integer: exp.Expr) -> exp.Expr:
        return call("SUM", exp.cast(integer, "bigdecimal"))
