"""One Python form for each kind of value, whichever driver fetched it."""

from __future__ import annotations

import json
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from numbers import Integral


def normalize_value(value: object) -> object:
    """A driver's value as a number, string, bytes, date or time: instants in UTC, nested values as JSON."""
    if value is None or isinstance(value, (int, float, str, bytes, time, timedelta)):
        return value
    if isinstance(value, Integral):  # A caller's connection may be set to give numpy's.
        return int(value)
    if isinstance(value, Decimal):
        # Engines differ on whether a sum of integers is an integer.
        is_integer = value.is_finite() and int(value.as_tuple().exponent) >= 0
        return int(value) if is_integer else value
    if isinstance(value, datetime):
        return value.astimezone(timezone.utc) if value.tzinfo else value
    if isinstance(value, date):
        return value
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, (dict, list, tuple)):
        return json.dumps(value, default=str, ensure_ascii=False, separators=(",", ":"), skipkeys=True)
    return str(value)
