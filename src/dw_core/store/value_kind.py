"""Reading and writing one kind of the small values in the table `dw_facts`."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Generic, TypeVar

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.store.codec import decode, encode, plain
from dw_core.store.schema import named_values
from dw_core.store.scope import claim, in_environment, stored_name

T = TypeVar("T")


@dataclass(frozen=True)
class NamedValue(Generic[T]):
    """One kind of value. If there are many of a kind, a `key` tells them apart."""

    prefix: str
    type: type[T]
    as_json_string: bool = False
    """Whether the JSON is itself wrapped in a JSON string."""
    per_warehouse: bool = False
    """Whether each warehouse that shares the store has its own, in each environment."""
    per_environment: bool = False
    """Whether each environment has its own, for all of its warehouses."""

    def get(self, connection: Connection, key: str | None = None) -> T | None:
        query = sa.select(named_values.c.value).where(named_values.c.name == self._name(connection, key))
        text = connection.execute(query).scalar()
        if text is None:
            return None
        if self.as_json_string:
            text = decode(str, text)
        return decode(self.type, text)

    def put(self, connection: Connection, value: T, key: str | None = None) -> None:
        document = encode(value) if self.as_json_string else plain(value)
        if self.per_warehouse and key:
            claim(connection, key)
        self.delete(connection, key)
        row = {"name": self._name(connection, key), "value": json.dumps(document)}
        connection.execute(named_values.insert().values(row))

    def delete(self, connection: Connection, key: str | None = None) -> None:
        connection.execute(named_values.delete().where(named_values.c.name == self._name(connection, key)))

    def _name(self, connection: Connection, key: str | None) -> str:
        if self.per_warehouse and key:
            key = stored_name(connection, key)
        name = self.prefix if key is None else f"{self.prefix} {key}"
        return in_environment(connection, name) if self.per_environment else name
