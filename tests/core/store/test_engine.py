import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dw_core import DwError, Unreachable
from dw_core.demo.processes import free_port
from dw_core.store.engine import Store
from dw_core.store.named_values import STOP_NOTICE
from dw_core.store.schema import VERSION_TABLE, metadata


@pytest.fixture
def store(store_url, tmp_path):
    opened = Store(store_url, tmp_path)
    yield opened
    opened.close()


def test_the_migrations_build_the_schema_that_the_code_uses(store):
    with store.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_a_write_that_fails_leaves_nothing(store):
    def write_and_fail():
        with store.write() as connection:
            STOP_NOTICE.put(connection, "half written")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_fail()
    with store.read() as connection:
        assert STOP_NOTICE.get(connection) is None


def test_a_store_from_a_newer_release_is_refused_and_left_alone(store, store_url, tmp_path):
    with store.write() as connection:
        connection.execute(sa.text(f"update {VERSION_TABLE} set version_num = '9999'"))
    for opened in (store, Store(store_url, tmp_path)):
        with pytest.raises(DwError, match="A newer dw-gate wrote this store"), opened.write():
            pass
        with opened._engine.connect() as connection:
            assert connection.execute(sa.text(f"select * from {VERSION_TABLE}")).all() == [("9999",)]
        opened.close()


def test_an_unreachable_server_is_named_without_its_password(tmp_path):
    store = Store(f"postgresql://dw:secret@127.0.0.1:{free_port()}/dw", tmp_path)
    with pytest.raises(Unreachable, match=r"Cannot use the store at 127\.0\.0\.1") as raised, store.read():
        pass
    assert "secret" not in str(raised.value)
