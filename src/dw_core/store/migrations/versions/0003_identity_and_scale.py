"""The store's id, and what keeps `dw status` and `dw tick` from reading ended incidents."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import Any

import sqlalchemy as sa
from alembic import op
from pydantic import TypeAdapter

revision = "0003"
down_revision = "0002"

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_TIME = TypeAdapter(datetime)
_NEXT_AT_L1 = sa.text(
    "SELECT number, body FROM dw_incidents WHERE number > :after AND body LIKE :pattern "
    "ORDER BY number LIMIT 500"
)


def upgrade() -> None:
    identity = op.create_table(
        "dw_store", sa.Column("id", sa.Text, primary_key=True), sa.Column("moved_to", sa.Text)
    )
    op.bulk_insert(identity, [{"id": str(uuid.uuid4())}])

    op.create_index("ix_dw_outbox_event_seq", "dw_outbox", ["event_seq"])
    latest = sa.text("body IS NOT NULL")
    op.create_index(
        "ix_dw_runs_latest", "dw_runs", ["table_id", "source"], sqlite_where=latest, postgresql_where=latest
    )

    spans = op.create_table(
        "dw_l1_spans",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("incident", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("opened_at", sa.BigInteger, nullable=False),
        sa.Column("closed_at", sa.BigInteger, nullable=False),
    )
    op.create_index("ix_dw_l1_spans_closed_at", "dw_l1_spans", ["name", "closed_at"])
    totals = op.create_table(
        "dw_l1_totals",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("incidents", sa.Integer, nullable=False),
        sa.Column("micros", sa.BigInteger, nullable=False),
    )
    for name, rows in _spans_by_name().items():
        for start in range(0, len(rows), 1000):
            op.bulk_insert(spans, rows[start : start + 1000])
        op.bulk_insert(totals, [{"name": name, "incidents": len(rows), "micros": _time_covered(rows)}])


def _spans_by_name() -> dict[str, list[dict[str, Any]]]:
    by_name = defaultdict(list)
    for number, body in _bodies_at_l1():
        try:
            incident = json.loads(body)
            if incident["holding"] or not incident["closed_at"]:
                continue
            times = {key: _micros(incident[key]) for key in ("opened_at", "closed_at")}
            consumers = {node["id"] for node in incident["impact"] if node["consumer"] and node["held"]}
            names = consumers or {failure["table"] for failure in incident["failures"]}
        except (ValueError, KeyError, TypeError):
            continue  # A damaged record must not keep the store shut. `dw audit --verify` names it.
        for name in names:
            by_name[name].append({"name": name, "incident": number, **times})
    return by_name


def _bodies_at_l1() -> Iterator[Any]:
    parameters: dict[str, Any] = {"after": 0, "pattern": '%"holding":false%'}
    while rows := op.get_bind().execute(_NEXT_AT_L1, parameters).all():
        yield from rows
        parameters["after"] = rows[-1].number


def _micros(text: str) -> int:
    return (_TIME.validate_python(text) - _EPOCH) // timedelta(microseconds=1)


def _time_covered(rows: list[dict[str, Any]]) -> int:
    spans = sorted((row["opened_at"], row["closed_at"]) for row in rows)
    total, counted_until = 0, spans[0][0]
    for opened_at, closed_at in spans:
        start = max(opened_at, counted_until)
        counted_until = max(closed_at, start)
        total += counted_until - start
    return total
