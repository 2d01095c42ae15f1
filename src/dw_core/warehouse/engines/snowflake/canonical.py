"""Snowflake's values as the text that every engine agrees on, whatever formats the session has."""

from __future__ import annotations

from sqlglot import exp

from dw_core.warehouse.engines.base import call
from dw_core.warehouse.engines.canonical import Canonical, text


class SnowflakeCanonical(Canonical):
    def for_replacing(self, value: exp.Expr) -> exp.Expr:
        return call("COLLATE", value, text(""))

    def date(self, value: exp.Expr) -> exp.Expr:
        return call("TO_CHAR", value, text("YYYY-MM-DD"))

    def timestamp(self, value: exp.Expr) -> exp.Expr:
        return self.trim_fraction(call("TO_CHAR", value, text("YYYY-MM-DD HH24:MI:SS.FF9")))

    def instant(self, value: exp.Expr) -> exp.Expr:
        return self.timestamp(call("CONVERT_TIMEZONE", text("UTC"), value))

    def time(self, value: exp.Expr) -> exp.Expr:
        on_a_day = call("TIMESTAMP_NTZ_FROM_PARTS", exp.cast(text("2000-01-01"), "date"), value)
        return self.trim_fraction(call("TO_CHAR", on_a_day, text("HH24:MI:SS.FF9")))

    def trim_fraction(self, written: exp.Expr) -> exp.Expr:
        shortened = call("REGEXP_REPLACE", written, text("([.][0-9]*[1-9])0+$"), text(r"\1"))
        return call("REGEXP_REPLACE", shortened, text("[.]0+$"), text(""))

    def total(self, integer: exp.Expr) -> exp.Expr:
        return call("SUM", exp.cast(integer, "decimal(38, 0)"))

    def binary(self, value: exp.Expr) -> exp.Expr:
        return call("LOWER", call("HEX_ENCODE", value))

    def nested(self, value: exp.Expr) -> exp.Expr:
        return self.json(value)

    def json(self, value: exp.Expr) -> exp.Expr:
        return call("TO_JSON", exp.cast(value, "variant"))
