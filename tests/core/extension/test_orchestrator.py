"""Launching and following a rebuild, on the manual's own orchestrator and on a scripted one."""

import shutil
import sys
import time
from pathlib import Path

import pytest
import yaml

import dw_core
from dw_core.extension import RunState, RunStatus, advance_rebuild
from tests.support.manual import example

PAGE = "docs/extending.md"
DEDUPLICATE = (
    f'"{sys.executable}" -c "import duckdb; '
    "duckdb.connect('shop.duckdb')"
    ".execute('create or replace table orders as select distinct * from orders')\""
)


@pytest.fixture
def incident(shop, monkeypatch):
    monkeypatch.chdir(shop.folder)
    shop.configure(
        **yaml.safe_load(example(PAGE, "yaml", "orchestrator: shell")), table={"key": ["order_id"]}
    )
    return shop.break_orders()


def approve(shop, incident):
    """On the real clock, which the example's own project reads."""
    with dw_core.Project.load("dw.yml") as project:
        approved = dw_core.decide(project, incident, "approve", dw_core.Person("sales_lead"))
        for step in approved.waiting_steps:
            dw_core.mark_done(project, incident, step.id, dw_core.Person("sales_lead"))


def cron():
    exec(example(PAGE, "python", "class Shell"), {})


def write_job(*lines):
    Path("jobs").mkdir()
    Path("jobs/build_sales.sh").write_text("\n".join(['echo "$@" >> launches', *lines]))


def wait_for_the_script():
    deadline = time.monotonic() + 60
    while not list(Path().glob("runs/*/exit")):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_example_takes_a_fault_through_one_launch_to_verification(shop, incident):
    write_job("for _ in $(seq 600); do [ -e go ] || sleep 0.1; done", DEDUPLICATE)
    cron()
    assert not Path("runs").exists()

    approve(shop, incident)
    cron()
    cron()
    assert shop.incident(incident).rebuilds[0].launched
    assert (shop.incident(incident).state, shop.gate()) == ("rebuilding", "held")

    Path("go").touch()
    wait_for_the_script()
    cron()
    cron()
    resolved = shop.incident(incident)
    assert (resolved.state, resolved.verifications[-1].outcome, shop.gate()) == ("resolved", "pass", "clear")
    assert Path("launches").read_text() == "main.orders\n"


@pytest.mark.parametrize(
    ("script", "deleted", "succeeded", "detail"),
    [("exit 3", False, False, "the script failed"), ("", True, False, "was deleted"), ("", False, True, "")],
    ids=["failed", "lost", "green but useless"],
)
def test_the_example_keeps_the_hold_and_launches_nothing_more(
    shop, incident, script, deleted, succeeded, detail
):
    write_job(script)
    approve(shop, incident)
    cron()
    wait_for_the_script()
    if deleted:
        shutil.rmtree("runs")
    cron()
    cron()

    (rebuild,) = shop.incident(incident).rebuilds
    assert (shop.incident(incident).state, shop.gate(), rebuild.succeeded) == ("open", "held", succeeded)
    assert detail in rebuild.detail
    assert Path("launches").read_text() == "main.orders\n"


def test_the_example_refuses_a_missing_script(shop, incident):
    approve(shop, incident)
    cron()

    (rebuild,) = shop.incident(incident).rebuilds
    assert (rebuild.launched, rebuild.succeeded) == (False, False)
    assert "there is no jobs/build_sales.sh" in rebuild.detail


class Scripted:
    """Has no run, and answers a launch as it was told to."""

    def __init__(self, answer, name="shell"):
        self.answer = answer
        self.name = name

    def launch(self, rebuild):
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer

    def status(self, rebuild):
        return None


@pytest.fixture
def advance(shop, incident):
    approve(shop, incident)

    def once(orchestrator, **options):
        (rebuild,) = dw_core.claim_rebuilds(shop.project, "shell")
        return advance_rebuild(shop.project, rebuild, orchestrator, **options)

    return once


def test_a_launch_that_breaks_or_is_only_asked_for_is_tried_again(shop, incident, advance):
    with pytest.raises(dw_core.Unreachable):
        advance(Scripted(dw_core.Unreachable("down")))
    assert advance(Scripted(None)) is None
    assert not shop.incident(incident).rebuilds[0].launched

    advance(Scripted(RunStatus(RunState.RUNNING, "https://example.com/1")))
    assert shop.incident(incident).rebuilds[0].url == "https://example.com/1"


def test_verification_can_wait_for_a_later_call(shop, incident, advance):
    shop.build()
    advance(Scripted(RunStatus(RunState.SKIPPED)), verify=False)
    assert (shop.incident(incident).state, shop.incident(incident).rebuilds[0].launched) == (
        "verifying",
        False,
    )

    assert advance(Scripted(AssertionError("launched again"))) is None
    assert shop.incident(incident).state == "resolved"


def test_another_orchestrators_rebuild_is_not_launched(advance):
    with pytest.raises(dw_core.DwError, match="is for shell, not for other"):
        advance(Scripted(AssertionError("launched"), name="other"))
