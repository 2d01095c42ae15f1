"""The loads that the checks of values learn from, and the key of their labels' digests."""

import json
import secrets

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "dw_loads",
        sa.Column("table_number", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("definition", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("table_number", "definition", "at"),
    )
    named_values = sa.table("dw_facts", sa.column("name"), sa.column("value"))
    op.bulk_insert(named_values, [{"name": "label key", "value": json.dumps(secrets.token_hex(32))}])
