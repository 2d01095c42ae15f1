"""The first format."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_TYPES: dict[str, Any] = {
    "int": sa.Integer(),
    "big": sa.BigInteger(),
    "real": sa.Float(53),
    "text": sa.Text(),
}


def _create(name: str, key: str, columns: str, *, serial: bool = False, **options: Any) -> None:
    """`columns` reads `name:type`, with `?` after a type that may be NULL."""
    built: list[sa.Column[Any]] = []
    for column, kind in (entry.split(":") for entry in columns.split()):
        numbered = serial and column == key
        built.append(
            sa.Column(column, _TYPES[kind.rstrip("?")], nullable="?" in kind, autoincrement=numbered)
        )
    op.create_table(name, *built, sa.PrimaryKeyConstraint(*key.split()), **options)


def upgrade() -> None:
    _create(
        "dw_tables",
        "number",
        "number:int id:text relation:text learned:text? learned_if_accepted:text?",
        serial=True,
    )
    op.create_index("ix_dw_tables_id", "dw_tables", ["id"], unique=True)
    _create(
        "dw_series",
        "number",
        "number:int table_number:int check_kind:text subject:text segment:text? definition:text",
        serial=True,
    )
    _create(
        "dw_observations",
        "table_number at series_number",
        "table_number:int at:big series_number:int value:real outcome:text low:real? high:real?",
        sqlite_with_rowid=False,
    )
    _create(
        "dw_runs",
        "table_id source at",
        "table_id:text source:text at:big checked_at:big outcome:text body:text?",
    )
    _create("dw_incidents", "number", "number:int state:text body:text")
    _create("dw_incident_nodes", "node incident", "node:text incident:int")
    _create("dw_holds", "node cause", "node:text cause:text incident:int? table_id:text detail:text")
    _create(
        "dw_events", "seq", "seq:big at:big kind:text incident:text? actor:text text:text data:text hash:text"
    )
    _create(
        "dw_outbox",
        "number",
        "number:int route:text event_seq:big state:text attempts:int due_at:big detail:text?",
        serial=True,
    )
    _create("dw_facts", "name", "name:text value:text")
    for table, column in (
        ("dw_series", "table_number"),
        ("dw_incidents", "state"),
        ("dw_incident_nodes", "incident"),
        ("dw_holds", "cause"),
        ("dw_events", "kind"),
        ("dw_events", "incident"),
        ("dw_outbox", "state"),
    ):
        op.create_index(f"ix_{table}_{column}", table, [column])
