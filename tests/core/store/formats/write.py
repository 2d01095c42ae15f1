"""Writes the fixture of a new store format, once: python -m tests.core.store.formats.write

A fixture that has been released is never written again.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import dw_core
from dw_airflow.demo.example import Example, midnight
from dw_core.store.schema import REVISION
from tests.support.shop import DUPLICATES, Shop


def repair_with_dbt(shop):
    """INC-1 has a cause, a diff, a rebuild and a verification."""
    example = Example.copy("support_tickets", shop.folder)
    example.healthy_days = example.healthy_days[-9:]
    store, at = f"sqlite:///{shop.folder}/.dw/store.db", midnight(example.fault_day)
    with dw_core.Project.load(example.config, store=store, clock=lambda: shop.now) as project:
        example.measure_history(project)
        example.load(example.fault_day, fault=True)
        example.refresh_tables()
        incident = dw_core.check(project, "fct_open_tickets", at=at).incident
        example.apply_diffs(dw_core.get_incident(project, incident))
        lead = dw_core.Person("support_lead", dw_core.Identity.SIGNED_IN)
        dw_core.decide(project, incident, "approve", lead, reason="Both are in EMEA.", note="Ask support.")
        (rebuild,) = dw_core.claim_rebuilds(project, "airflow")
        example.dbt("build")
        dw_core.finish_rebuild(project, rebuild, succeeded=True)
        dw_core.verify(project, incident)
        return dw_core.write_receipts(project, incident)


def leave_work_open(shop):
    """INC-2 made 2,000 rows normal. INC-3 is approved, and not yet rebuilt."""
    shop.configure(domain={"rebuild": {"airflow_dag": "build_shop"}})
    shop.run_days(8)
    shop.build(rows=2000)
    shop.decide(shop.check().incident, "accept")
    shop.wait(days=1)
    shop.run_days(4)
    shop.build(DUPLICATES, rows=2000)
    shop.decide(shop.check().incident)


if __name__ == "__main__":
    folder = Path(__file__).with_name(REVISION)
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, Shop(Path(scratch)) as shop:
        for receipt in repair_with_dbt(shop).values():
            (folder / receipt.name).write_bytes(receipt.read_bytes())
        leave_work_open(shop)
        with closing(sqlite3.connect(shop.folder / ".dw/store.db")) as store:
            (folder / "store.sql").write_text("\n".join(store.iterdump()) + "\n")
