"""What each released format stored still opens, whole. Never edit a fixture to make this pass."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

import dw_core
from dw_core.store.engine import Store
from dw_core.store.schema import REVISION, VERSION_TABLE
from dw_core.store.upgrade import MIGRATIONS
from dw_core.workflows.reading.audit import verify_audit
from dw_core.workflows.reading.receipt import check_receipt

FORMATS = sorted(Path(__file__).with_name("formats").glob("[0-9]*"))


def restore(folder, url):
    is_file = url.startswith("sqlite")
    with closing(sqlite3.connect(url.removeprefix("sqlite:///") if is_file else ":memory:")) as dump:
        dump.executescript((folder / "store.sql").read_text())
        if not is_file:
            copy_to_postgres(dump, folder, Store(url, folder)._engine)


def copy_to_postgres(dump, folder, engine):
    dump.row_factory = sqlite3.Row
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, folder.name)
        (tables := sa.MetaData()).reflect(connection)
        for name, table in tables.tables.items():
            rows = [dict(row) for row in dump.execute(f"select * from {name}")]
            if rows and name != VERSION_TABLE:
                connection.execute(table.delete())  # A migration may have put in a row of its own.
                connection.execute(table.insert(), rows)
            if "number" in table.c:
                last = f"pg_get_serial_sequence('{name}', 'number'), max(number)"
                connection.exec_driver_sql(f"select setval({last}) from {name}")
    engine.dispose()


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def folder(request, shop, store_url):
    restore(request.param, store_url)
    shop.configure(store=store_url, domain={"rebuild": {"airflow_dag": "build_shop"}})
    shop.wait(days=13)
    return request.param


def test_the_present_format_has_a_fixture():
    assert FORMATS[-1].name == REVISION


def holds_all_of(new, old):
    """Fields may have been added."""
    if isinstance(old, dict):
        return all(key in new and holds_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


def test_the_record_and_its_receipts_are_intact(folder, shop):
    with dw_core.Project.load(shop.folder / "dw.yml", overrides={"warehouse": None}) as of_all_warehouses:
        incidents = dw_core.list_incidents(of_all_warehouses, open_only=False)
    assert [incident.state for incident in incidents] == ["resolved", "accepted", "approved"]
    assert verify_audit(shop.project) == []
    for format in ("json", "md", "html"):
        assert check_receipt(shop.project, folder / f"INC-1.{format}").problems == ()
    then = json.loads((folder / "INC-1.json").read_text())
    now = json.loads(dw_core.receipt(shop.project, "INC-1"))
    for part in ("failures", "cause", "impact", "plan", "decisions", "rebuilds", "verifications"):
        assert then[part]
        assert holds_all_of(now[part], then[part]), part


def test_the_hold_the_approval_and_the_baseline_carry_on(folder, shop):
    assert (shop.gate(), shop.gate("store_map")) == ("held", "clear")
    (rebuild,) = dw_core.claim_rebuilds(shop.project, "airflow")
    assert rebuild.plan == shop.incident("INC-3").decisions[0].plan
    shop.build(rows=2000)
    dw_core.finish_rebuild(shop.project, rebuild, succeeded=True)
    assert dw_core.verify(shop.project, "INC-3").state == "resolved"

    shop.wait(days=1)
    shop.build(rows=500)
    report = shop.check()
    assert (report.incident, report.results[0].expected) == ("INC-4", pytest.approx(2000))


def test_a_table_of_the_first_format_takes_up_the_checks_of_values_with_no_hold(shop, store_url):
    """Its rows have a past, and its newest day is unlike that past. It only warns, and is learned."""
    restore(FORMATS[0], store_url)
    shop.configure(store=store_url, table={"row_count": {"baseline": False}, "schema_changes": "warn"})
    shop.wait(days=13)
    shop.decide("INC-3", "release", reason="It is mended.")
    shop.build(
        f"alter table orders add made_at timestamp default timestamp '{shop.now:%F}'",
        "update orders set made_at = made_at - to_minutes((1 + order_id * 15)::int)",
        "update orders set region = '' where order_id < 96",
        rows=2000,
    )
    report = shop.check()
    assert (report.incident, [r.outcome for r in report.results if r.check == "values"]) == (None, ["warn"])
