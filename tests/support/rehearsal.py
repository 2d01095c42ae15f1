"""Importing this plays an incident and a publication, for a process that is about to fork workers.

That loads dw-gate and builds its validators, which each of them would otherwise spend a second or two on.
"""

import tempfile
from importlib import import_module
from pathlib import Path

import dw_core
from tests.support.airflow_warehouse import Scenarios, execute

POSTGRES = ("psycopg", "sqlalchemy.dialects.postgresql", "dw_core.warehouse.engines.postgres.writer")


def _rehearse(folder):
    data = Scenarios(folder, ["orders"])
    incident = data.open_incident("orders")
    data.decide(incident)
    data.build("orders")
    execute(folder, "create table candidate as from orders")
    data.settings["tables"]["main.published"] = {"publish": {"from": "main.candidate"}}
    data.save()
    with data.project() as project:
        dw_core.gate(project, "orders_report")
        dw_core.tick(project)
        dw_core.verify(project, incident)
        dw_core.write_receipts(project, incident)
        dw_core.publish(project, "main.published")


for _module in POSTGRES:
    import_module(_module)
with tempfile.TemporaryDirectory() as _folder:
    _rehearse(Path(_folder))
