import sys

import pytest
import sqlalchemy as sa


@pytest.fixture(params=["psycopg2"] if sa.__version__.startswith("1.") else ["psycopg", "psycopg2"])
def driver(request, monkeypatch):
    """Each Postgres driver that the store can use here. It takes psycopg2 where psycopg is not installed."""
    if request.param == "psycopg2":
        monkeypatch.setitem(sys.modules, "psycopg", None)
    return request.param
