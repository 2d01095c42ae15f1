import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from dw_core.errors import ConfigError, DwError, Unreachable
from dw_core.warehouse.connect import connected, home_database
from dw_core.warehouse.url import parse_url


@pytest.mark.parametrize(
    ("url", "home"),
    [
        ("duckdb:///data/My%20Shop.duckdb?statement_timeout=1m", "my shop"),
        ("duckdb:////srv/a@b/shop.duckdb", "shop"),
        ("postgresql+psycopg2://u:p%40ss@one:5432,two:5432/Shop?sslmode=require", "shop"),
        ("postgres:///?host=/run/postgresql&dbname=shop", "shop"),
        ("postgresql://[::1]", None),
        ("postgresql://host?user=me@example.com&dbname=shop", "shop"),
        ("snowflake://me@example.com@acme/ANALYTICS/PUBLIC?role=R", "analytics"),
        ("bigquery://my-project/shop", "my-project"),
    ],
)
def test_the_home_database_is_read_from_the_url(url, home):
    assert home_database(url) == home


@pytest.mark.parametrize(
    ("url", "remedy"),
    [
        ("mysql://u:hunter2@host/db", "Start it with"),
        ("host=db password=hunter2", "Start it with"),
        ("postgresql://u:a/hunter2@host/db", "Percent-encode"),
        ("postgresql://u:12/hunter2@host/db", "Percent-encode"),
        ("postgresql://u:a@hunter2@host/db", "Percent-encode"),
        ("snowflake://u:hunter2?a@acme/db", "Percent-encode"),
        ("postgresql://u:hunter2@host/db?statement_timeout=0", "above zero"),
        ("postgresql://u:hunter2@host/db?statement_timeout=soon", "such as 90s"),
    ],
)
def test_a_wrong_url_is_explained_without_being_repeated(url, remedy):
    with pytest.raises(ConfigError, match=remedy) as caught:
        parse_url(url)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "extra", "driver"),
    [
        ("duckdb:///shop.duckdb", "duckdb", "duckdb"),
        ("postgresql://?nothing=1", "postgres", "psycopg"),
        ("snowflake://", "snowflake", "snowflake"),
        ("bigquery://", "bigquery", "google.api_core"),
    ],
)
def test_a_missing_driver_names_its_extra(url, extra, driver, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, driver, None)
    monkeypatch.delitem(sys.modules, f"dw_core.warehouse.engines.{extra}.session", raising=False)
    with pytest.raises(DwError, match=f"needs the `{extra}` extra"), connected(url, tmp_path):
        pass


def test_importing_loads_no_driver_and_no_parser():
    heavy = {"sqlglot", "duckdb", "psycopg", "snowflake.connector", "google.cloud.bigquery"}
    code = f"import sys, dw_core.warehouse.connect; print(set(sys.modules) & {heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_connection_to_another_engine_is_refused(tmp_path):
    with closing(sqlite3.connect(":memory:")) as other:
        for source in (other, lambda: other):
            with pytest.raises(ConfigError, match=r"sqlite3\.Connection"), connected(source, tmp_path):
                pass


def test_a_function_that_fails_is_worth_a_retry_and_shows_no_secret(tmp_path):
    def get_connection():
        raise OSError("no route to postgresql://u:hunter2@host")

    with pytest.raises(Unreachable, match="OSError") as caught, connected(get_connection, tmp_path):
        pass
    assert "hunter2" not in str(caught.value)
