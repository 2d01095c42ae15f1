"""Real dbt inside `dw_dbt`."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent

import pytest
from prefect import flow

from dw_core.extension.demo import run_dbt
from dw_prefect import dw_dbt, dw_repair
from tests.support.dbt_project import write_project
from tests.support.prefect_runs import in_flow, prefect_down
from tests.support.shop import DUPLICATES

pytestmark = pytest.mark.slow
FILES = {
    "models/sales.sql": "{{ config(materialized='table') }} select order_id, amount from main.orders",
}


def test_readers_wait_however_dbt_ends_and_a_held_build_is_published_later(shop):
    write_project(shop.folder, FILES)
    sales = {"domain": "sales", "key": ["order_id"], "publish": {"to": "main.live_sales"}}
    shop.configure(dbt={"manifest": "target/manifest.json"}, tables={"main.sales": sales})

    def build(dbt=lambda: run_dbt(shop.folder, "build")):
        with dw_dbt("sales", publish=True):
            dbt()

    shop.build("alter table orders drop column amount")
    assert "dbt build failed" in in_flow(lambda: build()).message
    assert "waits until main.live_sales has been built" in shop.dw("gate", "sales").out

    shop.build(DUPLICATES)
    with ExitStack() as outage:

        def dbt_as_prefect_goes_down():
            run_dbt(shop.folder, "build")
            outage.enter_context(prefect_down())

        subflow = flow(lambda: build(dbt_as_prefect_goes_down))
        assert "Kept back by INC-1" in in_flow(lambda: subflow()).message
    shop.decide("INC-1", "release", reason="Known.")
    dw_repair()
    assert shop.sql("select count(*) from live_sales") == [(1020,)]
    assert shop.gate("sales") == "clear"

    assert "no results of this dbt run" in in_flow(lambda: build(dbt=lambda: None)).message
    assert shop.gate("sales") == "unknown"


def test_the_lines_that_dw_init_prints_build_check_and_gate(shop, monkeypatch):
    write_project(shop.folder, FILES)
    run_dbt(shop.folder, "parse")
    (shop.folder / "dw.yml").unlink()
    printed = shop.dw("init").out.partition("In Prefect")[2].partition("In Dagster")[0]
    code = dedent(printed.partition("\n")[2])

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    state = in_flow(lambda: exec(code, {"subprocess": subprocess}))
    assert state.is_completed(), state.message
    (sales,) = json.loads(shop.dw("status", "--json").out)["tables"]
    assert (sales["table"], sales["outcome"]) == ("main.sales", "learning")
