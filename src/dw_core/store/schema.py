"""The tables as the newest migration leaves them. A test holds the two together."""

from __future__ import annotations

from typing import Any

import sqlalchemy as sa

REVISION = "0005"
VERSION_TABLE = "dw_version"

metadata = sa.MetaData()


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


# One row: the id that a team pins, and where `dw store copy` has moved this store, if it has.
identity = sa.Table(
    "dw_store",
    metadata,
    _required("id", sa.Text, primary_key=True),
    sa.Column("moved_to", sa.Text),
)

# The warehouses that share this store. `databases` is a JSON list of those that table ids leave out.
warehouses = sa.Table(
    "dw_warehouses",
    metadata,
    _required("number", sa.Integer, primary_key=True, autoincrement=False),
    _required("name", sa.Text),
    _required("name_is_chosen", sa.Integer),
    _required("account", sa.Text),
    _required("databases", sa.Text),
)

# The addresses and fingerprints by which they are recognised.
warehouse_marks = sa.Table(
    "dw_warehouse_marks",
    metadata,
    _required("mark", sa.Text, primary_key=True),
    _required("warehouse", sa.Integer),
)

# What a warehouse's table, domain or alert route is called in the tables below. See scope.py.
stored_names = sa.Table(
    "dw_stored_names",
    metadata,
    _required("stored", sa.Text, primary_key=True),
    _required("name", sa.Text, index=True),
    _required("warehouse", sa.Integer),
)

# Times are microseconds since 1970 in UTC: exact, quick to load, and the same in every database.
tables = sa.Table(
    "dw_tables",
    metadata,
    _required("number", sa.Integer, primary_key=True),
    _required("id", sa.Text, unique=True, index=True),
    _required("relation", sa.Text),
    sa.Column("learned", sa.Text),
    sa.Column("learned_if_accepted", sa.Text),
)

series = sa.Table(
    "dw_series",
    metadata,
    _required("number", sa.Integer, primary_key=True),
    _required("table_number", sa.Integer, index=True),
    _required("check_kind", sa.Text),
    _required("subject", sa.Text),
    sa.Column("segment", sa.Text),
    _required("definition", sa.Text),
)

observations = sa.Table(
    "dw_observations",
    metadata,
    _required("table_number", sa.Integer, primary_key=True),
    _required("at", sa.BigInteger, primary_key=True),
    _required("series_number", sa.Integer, primary_key=True),
    _required("value", sa.Float(53)),
    _required("outcome", sa.Text),
    sa.Column("low", sa.Float(53)),
    sa.Column("high", sa.Float(53)),
    sqlite_with_rowid=False,
)

loads = sa.Table(
    "dw_loads",
    metadata,
    _required("table_number", sa.Integer, primary_key=True),
    _required("definition", sa.Text, primary_key=True),
    _required("at", sa.BigInteger, primary_key=True),
    _required("status", sa.Text),
    _required("body", sa.LargeBinary),
)

runs = sa.Table(
    "dw_runs",
    metadata,
    _required("table_id", sa.Text, primary_key=True),
    _required("source", sa.Text, primary_key=True),
    _required("at", sa.BigInteger, primary_key=True),
    _required("checked_at", sa.BigInteger),
    _required("outcome", sa.Text),
    sa.Column("body", sa.Text),
)
# Its migration limits this index to runs with a body. Saying so here would import both dialects.
sa.Index("ix_dw_runs_latest", runs.c.table_id, runs.c.source)

incidents = sa.Table(
    "dw_incidents",
    metadata,
    _required("number", sa.Integer, primary_key=True, autoincrement=False),
    _required("state", sa.Text, index=True),
    _required("body", sa.Text),
    _required("warehouse", sa.Integer, server_default="0"),
)

# For lists and their search. See briefs.py.
incident_briefs = sa.Table(
    "dw_incident_briefs",
    metadata,
    _required("number", sa.Integer, primary_key=True, autoincrement=False),
    _required("warehouse", sa.Integer),
    _required("brief", sa.Text),
    _required("words", sa.Text),
)

# Which incidents, open or closed, touch a table or consumer.
incident_nodes = sa.Table(
    "dw_incident_nodes",
    metadata,
    _required("node", sa.Text, primary_key=True),
    _required("incident", sa.Integer, primary_key=True, index=True),
)

# For each consumer or table, the ended incidents at L1 that would have held it, and their sum.
l1_spans = sa.Table(
    "dw_l1_spans",
    metadata,
    _required("name", sa.Text, primary_key=True),
    _required("incident", sa.Integer, primary_key=True),
    _required("opened_at", sa.BigInteger),
    _required("closed_at", sa.BigInteger),
    sa.Index("ix_dw_l1_spans_closed_at", "name", "closed_at"),
)

l1_totals = sa.Table(
    "dw_l1_totals",
    metadata,
    _required("name", sa.Text, primary_key=True),
    _required("incidents", sa.Integer),
    _required("micros", sa.BigInteger),
)

holds = sa.Table(
    "dw_holds",
    metadata,
    _required("node", sa.Text, primary_key=True),
    _required("cause", sa.Text, primary_key=True, index=True),
    sa.Column("incident", sa.Integer),
    _required("table_id", sa.Text),
    _required("detail", sa.Text),
    _required("warehouse", sa.Integer, server_default="0"),
)

events = sa.Table(
    "dw_events",
    metadata,
    _required("seq", sa.BigInteger, primary_key=True, autoincrement=False),
    _required("at", sa.BigInteger),
    _required("kind", sa.Text, index=True),
    sa.Column("incident", sa.Text, index=True),
    _required("actor", sa.Text),
    _required("text", sa.Text),
    _required("data", sa.Text),
    _required("hash", sa.Text),
)

outbox = sa.Table(
    "dw_outbox",
    metadata,
    _required("number", sa.Integer, primary_key=True),
    _required("route", sa.Text),
    _required("event_seq", sa.BigInteger, index=True),
    _required("state", sa.Text, index=True),
    _required("attempts", sa.Integer),
    _required("due_at", sa.BigInteger),
    sa.Column("detail", sa.Text),
)

# named_values.py declares each kind of row, with the type of its value.
named_values = sa.Table(
    "dw_facts",
    metadata,
    _required("name", sa.Text, primary_key=True),
    _required("value", sa.Text),
)
