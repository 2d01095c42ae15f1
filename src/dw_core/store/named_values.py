"""Small values that are stored as JSON under a name, in the table `dw_facts`.

Every kind is declared here with its type, and its shape is part of the store's format: a new field needs a
default, and any other change needs a migration.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Generic, NamedTuple, TypeVar

import sqlalchemy as sa
from pydantic import PlainSerializer
from sqlalchemy.engine import Connection

from dw_core.approvals.approval import OpenRequest
from dw_core.approvals.codes import StoredCode
from dw_core.checks.builds import GoodBuild, SourceLog
from dw_core.incidents.planned_changes import PlannedChange
from dw_core.incidents.policy import Policy
from dw_core.store.codec import decode, encode, plain
from dw_core.store.schema import named_values
from dw_core.store.scope import claim, stored_name
from dw_core.values.layout import Layout

T = TypeVar("T")


@dataclass(frozen=True)
class NamedValue(Generic[T]):
    """One kind of value. If there are many of a kind, a `key` tells them apart."""

    prefix: str
    type: type[T]
    as_json_string: bool = False
    """Whether the JSON is itself wrapped in a JSON string."""
    per_warehouse: bool = False
    """Whether each warehouse that shares the store has its own."""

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
        return self.prefix if key is None else f"{self.prefix} {key}"


class Head(NamedTuple):
    """The newest event of the audit trail."""

    seq: int = 0
    hash: str = ""


@dataclass(frozen=True)
class PullRequestFailure:
    """Why a pull request could not be opened, and when to try again."""

    # Not pydantic's spelling with a Z: earlier releases on Python 3.10 could not read that.
    retry_at: Annotated[datetime, PlainSerializer(datetime.isoformat)]
    error: str


AUDIT_HEAD = NamedValue("audit_head", Head)

ALERT_CURSORS = NamedValue("alert cursors", dict[str, int])
"""For each alert route, the last audit event that it has seen."""

STOP_NOTICE = NamedValue("stopped", str)
"""Who stopped rebuilds and why. Absent while they may run."""

DOMAIN_RULES = NamedValue("rules", Policy, as_json_string=True, per_warehouse=True)
"""By domain: its rules as they were last put on the audit trail."""

VERIFIED_REPAIRS = NamedValue("verified", int, per_warehouse=True)
"""By domain and class of rebuild: how many were verified since one last failed."""

GOOD_BUILD = NamedValue("good build", GoodBuild, per_warehouse=True)
"""By table: its last build whose checks passed."""

SOURCE_LOG = NamedValue("source", SourceLog, per_warehouse=True)
"""By source: its row counts and columns at good builds downstream."""

PERSONAL_CODE = NamedValue("code", StoredCode)
"""By `CodeScope.key`."""

PULL_REQUEST_FAILURE = NamedValue("pull request", PullRequestFailure)
"""By branch."""

TABLE_LAYOUT = NamedValue("layout", Layout, per_warehouse=True)
"""By table: how its new rows are told from its old ones."""

SELECTED = NamedValue("selected", list[str], per_warehouse=True)
"""By a digest of a selector: the tables that it stood for when it was last checked."""

REQUEST = NamedValue("request", OpenRequest)
"""By `Act.key`: the votes for a waiver or a resumption that still lacks its quorum."""

PLANNED_CHANGES = NamedValue("planned changes", list[PlannedChange], per_warehouse=True)
"""Under one key: those that approvers have announced."""

LABEL_KEY = NamedValue("label key", str)
"""The store's own random key, in hexadecimal, for the digests that stand for labels."""
