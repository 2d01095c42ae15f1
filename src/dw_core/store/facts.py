"""Small named facts, as JSON."""

from __future__ import annotations

import json
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.store.schema import facts


def get(connection: Connection, name: str) -> Any:
    text = connection.execute(sa.select(facts.c.value).where(facts.c.name == name)).scalar()
    return None if text is None else json.loads(text)


def put(connection: Connection, name: str, value: Any) -> None:
    """None removes the fact."""
    connection.execute(facts.delete().where(facts.c.name == name))
    if value is not None:
        connection.execute(facts.insert().values(name=name, value=json.dumps(value)))
