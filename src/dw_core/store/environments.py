"""The environments that share this store, each with the number that its scopes are made from."""

from __future__ import annotations

from collections.abc import Collection

from sqlalchemy.engine import Connection

from dw_core.store.value_kind import NamedValue

DEFAULT = 0
"""The number of the top level of a dw.yml, which has all that was stored before there were environments."""

NUMBERS = NamedValue("environments", dict[str, int])
"""By name. The default environment is in it only under the names that `default_environment` gave it."""


def number_of(connection: Connection, name: str) -> int | None:
    """An environment's number, if it has one."""
    return (NUMBERS.get(connection) or {}).get(name)


def name_of(connection: Connection, number: int) -> str:
    """What people call the environment with this number."""
    names = [name for name, its_number in (NUMBERS.get(connection) or {}).items() if its_number == number]
    return names[-1] if names else "default"


def register(connection: Connection, name: str, *, is_default: bool, others: Collection[str]) -> int:
    """An environment's number. It is given one if it has none, and keeps it wherever dw.yml lists it later.

    `others` are the other environments of its dw.yml, one of which may have been the top level before.
    """
    numbers = NUMBERS.get(connection) or {}
    if name not in numbers:
        if is_default and DEFAULT not in map(numbers.get, others):
            numbers[name] = DEFAULT
        else:
            numbers[name] = max(numbers.values(), default=DEFAULT) + 1
        NUMBERS.put(connection, numbers)
    return numbers[name]
