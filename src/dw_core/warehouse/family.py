"""The families into which each engine sorts its column types."""

from enum import Enum


class Family(Enum):
    """What a column's type can do, whatever the engine calls it."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    TEXT = "text"
    """Also enums and UUIDs: cast them before using a string function."""
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    """A date and time with no zone."""
    INSTANT = "instant"
    """A point in time."""
    TIME = "time"
    BINARY = "binary"
    JSON = "json"
    ARRAY = "array"
    STRUCT = "struct"
    OTHER = "other"

    @property
    def numeric(self) -> bool:
        return self in (Family.INTEGER, Family.DECIMAL, Family.FLOAT)

    @property
    def temporal(self) -> bool:
        return self in (Family.DATE, Family.TIMESTAMP, Family.INSTANT)

    @property
    def comparable(self) -> bool:
        """Whether every engine can group and count distinct values of it."""
        return self not in (Family.JSON, Family.ARRAY, Family.STRUCT, Family.OTHER)
