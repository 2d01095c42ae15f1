import shutil
import sqlite3
from contextlib import closing

import psycopg
import pytest
import yaml

import dw_core
from tests.core.store.test_formats import FORMATS, restore


def pin(shop):
    done = shop.dw("store", "pin")
    assert done.status == 0, done.err
    shop.configure(store_pin=yaml.safe_load((shop.folder / "dw.yml").read_text())["store_pin"])


def test_a_deleted_file_is_cannot_tell_everywhere_and_is_not_made_again(shop):
    shop.break_orders()
    assert "Not pinned" in shop.dw("doctor").out
    pin(shop)
    assert (shop.gate(), "pinned to" in shop.dw("doctor").out) == ("held", True)
    shutil.move(shop.folder / ".dw", shop.folder / "backup")

    with pytest.raises(dw_core.Unreachable, match="no such file"):
        shop.gate()  # A process that had it open.
    for command in ("gate sales_report", "check orders", "status", "tick", "audit", "doctor", "store pin"):
        done = shop.dw(*command.split())
        assert (done.status, "The pinned store" in done.out + done.err) == (2, True), command
    assert not (shop.folder / ".dw/store.db").exists()

    shutil.copytree(shop.folder / "backup", shop.folder / ".dw", dirs_exist_ok=True)
    assert shop.gate() == "held"


def test_another_store_is_refused_even_if_it_is_swapped_in_later(shop):
    shop.configure(store="sqlite:///other.db")
    shop.run_days(1)
    shop.configure(store="sqlite:///ours.db")
    shop.break_orders()
    pin(shop)
    assert shop.gate() == "held"
    overridden = dw_core.Project.load(shop.folder / "dw.yml", store="sqlite:///other.db")
    with overridden, pytest.raises(dw_core.Unreachable, match="this one's id is"):
        dw_core.gate(overridden, "sales_report")
    shutil.copy(shop.folder / "other.db", shop.folder / "ours.db")
    with pytest.raises(dw_core.Unreachable, match="this one's id is"):
        shop.gate()


def test_someone_else_s_old_store_is_not_migrated(shop):
    pin(shop)
    restore(FORMATS[0], f"sqlite:///{shop.folder}/old.db")
    shop.configure(store="sqlite:///old.db")
    assert shop.dw("gate", "sales_report").status == 2
    with closing(sqlite3.connect(shop.folder / "old.db")) as old:
        assert old.execute("select * from dw_version").fetchall() == [("0001",)]


@pytest.mark.slow
def test_the_wrong_database_is_left_empty(shop, postgres):
    right, wrong = postgres.database(), postgres.database()
    assert shop.dw("store", "pin", "--store", right).status == 0
    shop.config = yaml.safe_load((shop.folder / "dw.yml").read_text())
    shop.configure(store=wrong)
    done = shop.dw("gate", "sales_report")
    assert (done.status, "the database has no store" in done.err) == (2, True)
    with psycopg.connect(wrong) as database:
        assert database.execute("select * from pg_tables where schemaname = 'public'").fetchall() == []
    shop.configure(store=right)
    assert shop.gate() == "clear"


@pytest.mark.parametrize(
    "text",
    [
        "# Ours.\r\nholidays: 'NO'  # Norway",
        "# Ours.\nstore_pin:\n  id: x\n  only_at: /elsewhere/store.db\nholidays: 'NO'  # Norway\n",
    ],
)
def test_pinning_changes_nothing_else_in_the_file(shop, text):
    file = shop.folder / "dw.yml"
    file.write_bytes(text.encode())
    assert shop.dw("store", "pin").status == 0
    pinned = file.read_bytes()
    assert pinned.startswith(text[:9].encode())
    assert b"holidays: 'NO'  # Norway" in pinned
    assert list(yaml.safe_load(pinned)["store_pin"]) == ["id"]
    assert (shop.dw("store", "pin").status, file.read_bytes()) == (0, pinned)


def test_a_file_that_cannot_be_edited_safely_is_left_with_the_line_to_add(shop):
    (shop.folder / "dw.yml").write_text("{holidays: US}")
    done = shop.dw("store", "pin")
    assert (done.status, "store_pin: {id: " in done.err) == (2, True)
    assert (shop.folder / "dw.yml").read_text() == "{holidays: US}"
