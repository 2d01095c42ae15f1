"""A warehouse's credential is needed only to connect."""

import pytest
import yaml

import dw_core
from tests.support.shop import run_dw

TABLES = {"tables": {"public.orders": None}}


def write(folder, warehouse, **more):
    folder.mkdir(exist_ok=True)
    (folder / "dw.yml").write_text(yaml.safe_dump({"warehouse": warehouse, **TABLES, **more}))
    return folder


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://checker:${DW_TEST_UNSET}@127.0.0.1:1/shop",
        "postgresql://${DW_TEST_UNSET}:${DW_TEST_UNSET}@127.0.0.1:1/shop",
        "snowflake://checker@acme/shop?private_key_file=key.p8&private_key_file_pwd=${DW_TEST_UNSET}",
        "bigquery://acme/shop?credentials_base64=${DW_TEST_UNSET}",
    ],
)
def test_only_what_connects_needs_the_credential(tmp_path, url):
    write(tmp_path, url)
    for command in ("status", "incidents", "audit", "gate public.orders"):
        assert run_dw(tmp_path, *command.split()).status == 0, command
    for command in ("check public.orders", "gate public.never_seen", "doctor"):
        done = run_dw(tmp_path, *command.split())
        assert done.status == 2
        assert "variable DW_TEST_UNSET is not set" in done.out + done.err


@pytest.mark.parametrize(
    "url",
    [
        "${DW_TEST_UNSET}",
        "postgresql://checker@${DW_TEST_UNSET}/shop",
        "postgresql://checker@db/${DW_TEST_UNSET}",
        "postgresql:///shop?host=${DW_TEST_UNSET}",
        "duckdb:///${DW_TEST_UNSET}",
    ],
)
def test_a_variable_that_says_which_warehouse_is_meant_must_be_set(tmp_path, url):
    with pytest.raises(dw_core.DwError, match=r"line \d: the environment variable DW_TEST_UNSET is not set"):
        dw_core.Project.load(write(tmp_path, url))


@pytest.mark.slow
def test_without_the_password_holds_stand_and_stay_in_their_warehouse(tmp_path, postgres, monkeypatch):
    import psycopg
    from sqlalchemy.engine import make_url

    folders = {}
    for name in ("prod", "dev", "new"):
        url = postgres.database()
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("create table orders as select 1 as id" + " where false" * (name == "prod"))
        parts = make_url(url)
        monkeypatch.setenv("DW_TEST_PASSWORD", parts.password or "unused")
        place = f"{parts.host}:{parts.port}/{parts.database}"
        warehouse = f"postgresql://{parts.username}:${{DW_TEST_PASSWORD}}@{place}"
        folders[name] = write(tmp_path / name, warehouse, store=f"sqlite:///{tmp_path}/store.db")

    def status(name, command):
        return run_dw(folders[name], command, "public.orders").status

    assert (status("prod", "check"), status("dev", "check")) == (1, 0)
    monkeypatch.delenv("DW_TEST_PASSWORD")
    assert [status(name, "gate") for name in folders] == [1, 0, 1]
    assert status("new", "check") == 2
    assert status("dev", "gate") == 0
    assert status("dev", "check") == 2
    assert status("dev", "gate") == 2
