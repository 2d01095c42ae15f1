"""Frozen values and times to what the store holds, and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from sqlalchemy.engine import Connection
from sqlalchemy.sql.expression import Executable

from dw_core.errors import DwError

T = TypeVar("T")
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def encode(value: object) -> str:
    kind: type = type(value)
    return _adapter(kind).dump_json(value, exclude={"unsaved"}).decode()


def plain(value: object) -> Any:
    """The value as JSON's dicts, lists and scalars."""
    kind: type = type(value)
    return _adapter(kind).dump_python(value, mode="json", exclude={"unsaved"})


def decode(kind: type[T], text: str) -> T:
    hashable: type = kind
    try:
        value: T = _adapter(hashable).validate_json(text)
    except ValidationError:
        raise DwError(
            f"The store holds an unreadable {kind.__name__.lower()}. "
            "Run `dw audit --verify`, and restore a backup."
        ) from None
    return value


def fetch(connection: Connection, query: Executable) -> Sequence[Any]:
    """All rows, typed alike under SQLAlchemy 1.4 and 2."""
    return connection.execute(query).all()


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Few enough for one IN list on any SQLite build."""
    return (items[start : start + 900] for start in range(0, len(items), 900))
