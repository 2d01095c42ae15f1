"""Several warehouses in one store. What was stored before belongs to warehouse 0, the unknown one."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "dw_warehouses",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("name_is_chosen", sa.Integer, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("databases", sa.Text, nullable=False),
    )
    op.create_table(
        "dw_warehouse_marks",
        sa.Column("mark", sa.Text, primary_key=True),
        sa.Column("warehouse", sa.Integer, nullable=False),
    )
    op.create_table(
        "dw_stored_names",
        sa.Column("stored", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, index=True),
        sa.Column("warehouse", sa.Integer, nullable=False),
    )
    for table in ("dw_incidents", "dw_holds"):
        op.add_column(table, sa.Column("warehouse", sa.Integer, nullable=False, server_default="0"))
