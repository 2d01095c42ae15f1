import pytest

from tests.support.mart import Mart
from tests.support.warehouses import DuckDbSite, PostgresSite


@pytest.fixture(scope="session")
def publishing_database(postgres):
    return postgres.database()


@pytest.fixture
def on_duckdb(tmp_path):
    return DuckDbSite(tmp_path)


@pytest.fixture
def on_postgres(tmp_path, publishing_database):
    return PostgresSite(tmp_path, publishing_database)


@pytest.fixture
def mart(on_duckdb):
    with Mart(on_duckdb, keep_previous=True) as made:
        yield made


@pytest.fixture(params=["duckdb", pytest.param("postgres", marks=pytest.mark.slow)])
def real_mart(request):
    """On each engine that runs here itself."""
    with Mart(request.getfixturevalue(f"on_{request.param}"), keep_previous=True) as made:
        yield made
