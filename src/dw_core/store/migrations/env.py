"""Alembic's entry. It runs inside the caller's transaction, which holds the store's write lock."""

from alembic import context

from dw_core.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
