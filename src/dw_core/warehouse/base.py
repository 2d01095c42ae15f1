"""What every warehouse offers: a catalogue to resolve names against, and queries."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from dw_core.checks.facts import Column
from dw_core.errors import AmbiguousName, UnknownName, did_you_mean
from dw_core.names import quote, split_name


@dataclass(frozen=True)
class Relation:
    """A table or view, spelt as the catalogue spells it."""

    database: str
    schema: str
    name: str
    columns: tuple[Column, ...]

    def __str__(self) -> str:
        return ".".join(map(quote, (self.database, self.schema, self.name)))

    def table(self) -> exp.Table:
        return exp.table_(self.name, self.schema, self.database, quoted=True)

    def column(self, name: str) -> Column:
        wanted = name.strip('"`').lower()
        if found := next((column for column in self.columns if column.name.lower() == wanted), None):
            return found
        hint = did_you_mean(name, (column.name for column in self.columns)) or " Correct it in dw.yml."
        raise UnknownName(f'{self.name} has no column "{name}".{hint}')


class Warehouse(ABC):
    dialect: str
    default_schema: str

    @abstractmethod
    def run(self, sql: str) -> list[tuple[Any, ...]]:
        """Raises QueryError if the query is refused, and Unreachable if the connection is lost."""

    @abstractmethod
    def close(self) -> None: ...

    def query(self, query: exp.Expr) -> list[tuple[Any, ...]]:
        return self.run(query.sql(self.dialect))

    def describe(self, name: str) -> Relation:
        wanted = tuple(part.text.lower() for part in split_name(name))
        tables = self.query(
            exp.select("table_catalog", "table_schema", "table_name").from_("information_schema.tables")
        )
        matches = [
            table for table in tables if tuple(part.lower() for part in table[-len(wanted) :]) == wanted
        ]
        if not matches:
            hint = did_you_mean(name, (".".join(table[1:]) for table in tables))
            raise UnknownName(
                f'The warehouse has no table "{name}".{hint or " Build it, or correct the name."}'
            )
        if len(matches) > 1:
            spelt = " or ".join(sorted(".".join(table[1:]) for table in matches))
            raise AmbiguousName(f'"{name}" could be {spelt}. Use one of those names.')
        database, schema, table = matches[0]
        where = {"table_catalog": database, "table_schema": schema, "table_name": table}
        columns = self.query(
            exp.select("column_name", "data_type")
            .from_("information_schema.columns")
            .where(*(exp.column(field).eq(exp.Literal.string(value)) for field, value in where.items()))
            .order_by("ordinal_position")
        )
        return Relation(database, schema, table, tuple(Column(*column) for column in columns))
