"""Most of the time of `dw check` and `dw gate` goes to imports, so these tests say what they may not load."""

import json
import subprocess
import sys

import pytest

from dw_core.runtime import preload
from tests.support.shop import DUPLICATES

NOT_FOR_A_PASSING_CHECK = (
    "alembic",
    "github",
    "holidays",
    "jinja2",
    "rich",
    "slack_sdk",
    "smtplib",
    "sqlalchemy.dialects.postgresql",  # The store here is SQLite.
    "sqlalchemy.orm",
    "sqlglot.optimizer.optimizer",
    "urllib3",
    "dw_core.backtest",
    "dw_core.cli.incidents",
    "dw_core.consumers",
    "dw_core.dbt.manifest",
    "dw_core.diagnosis",
    "dw_core.elementary",
    "dw_core.github",
    "dw_core.lightdash",
    "dw_core.lineage.dbt_project",
    "dw_core.lineage.imported",
    "dw_core.notify",
    "dw_core.repairs",
    "dw_core.runtime.delivery",
    "dw_core.runtime.repair",
    "dw_core.views.receipts",
    "dw_core.web",
)
NOT_BEFORE_THE_QUERY = (*preload.MODULES, "dw_core.incidents.incident", "dw_core.incidents.records")
NOT_FOR_A_GATE = (
    *NOT_FOR_A_PASSING_CHECK,
    *NOT_BEFORE_THE_QUERY,
    "duckdb",
    "psycopg",
    "sqlglot",
    "dw_core.baselines",
    "dw_core.checks",
    "dw_core.warehouse.measure",
)
RUN_DW = """
import json, pathlib, sys
from dw_core.cli import main
try:
    main()
finally:
    pathlib.Path("modules.json").write_text(json.dumps(list(sys.modules)))
"""


def modules_of(shop, command, status=0):
    """What a new process has imported by the end of a command."""
    arguments = [sys.executable, "-c", RUN_DW, *command.split()]
    done = subprocess.run(arguments, cwd=shop.folder, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return set(json.loads((shop.folder / "modules.json").read_text()))


@pytest.mark.parametrize(
    "command", ["check main.orders", "--config dw.yml check main.orders", "--config=dw.yml check main.orders"]
)
def test_a_passing_check_loads_nothing_that_only_a_failure_needs(shop, command):
    shop.run_days(1)
    modules = modules_of(shop, command)
    assert modules.issuperset(preload.MODULES)
    assert not modules.intersection(NOT_FOR_A_PASSING_CHECK)


def test_what_follows_the_query_is_not_imported_before_it():
    code = "import sys, dw_core.cli.check, dw_core.warehouse.measure.profile; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not modules.intersection(NOT_BEFORE_THE_QUERY)


def test_a_gate_loads_no_driver_or_parser_and_a_clear_one_no_incident(shop):
    shop.run_days(1)
    assert not modules_of(shop, "gate sales_report").intersection(NOT_FOR_A_GATE)
    assert not modules_of(shop, "gate main.ord*").intersection(NOT_FOR_A_GATE)
    shop.build(DUPLICATES)
    assert "dw_core.runtime.repair" in modules_of(shop, "check main.orders", status=1)
    # To say why, a held one reads the incident.
    not_even_held = (*NOT_FOR_A_PASSING_CHECK, "duckdb", "psycopg", "sqlglot", "dw_core.warehouse.measure")
    assert not modules_of(shop, "gate sales_report", status=1).intersection(not_even_held)


def test_a_check_does_not_depend_on_its_preloading(shop, monkeypatch):
    monkeypatch.setattr(preload, "MODULES", ("dw_core.no_such_module",))
    assert shop.incident(shop.break_orders()).holding
