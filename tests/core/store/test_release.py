"""Real stores of release 0.1.0, on SQLite and Postgres, carry on after the upgrade."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import dw_core
from dw_core.extension import RunState, RunStatus, advance_rebuild
from dw_core.store.schema import VERSION_TABLE, metadata
from dw_core.views.status import overview_json
from dw_core.workflows.reading.status import overview
from tests.core.store.release import pipeline
from tests.core.store.release.restore import HELD, Released
from tests.core.store.test_formats import holds_all_of
from tests.support.receivers import HttpReceiver


@pytest.fixture
def receiver():
    with HttpReceiver() as opened:
        yield opened


@pytest.fixture
def released(tmp_path, store_url, receiver):
    return Released(tmp_path, store_url, receiver.url)


class Scheduler:
    """Mends a table when it is asked to, and notes each time that it is."""

    name = "airflow"

    def __init__(self, folder, running):
        self.folder, self.runs, self.launches = folder, set(running), []

    def launch(self, rebuild):
        self.launches.append(rebuild.incident)
        self.runs.add(rebuild.run_id)
        return RunStatus(RunState.RUNNING)

    def status(self, rebuild):
        if rebuild.run_id not in self.runs:
            return None
        pipeline.build(self.folder, *rebuild.tables)
        return RunStatus(RunState.SUCCEEDED)


def test_it_says_what_the_release_said_and_its_record_verifies(released):
    with released.open() as project:
        gates = {name: dw_core.gate(project, f"{name}_report").status for name in pipeline.TABLES}
        status = overview_json(overview(project))
        with project.store.read() as connection:
            context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
            assert compare_metadata(context, metadata) == []
    assert [name for name, answer in gates.items() if answer != "clear"] == [*HELD, "unchecked"]
    for key in ("would_have_held", "waiting_for_checks", "undelivered_alerts"):
        assert holds_all_of(status[key], released.seen["status"][key]), key
    for now, then in zip(status["incidents"], released.seen["status"]["incidents"], strict=True):
        assert (now["id"], now["state"], now["plan"]["digest"]) == (
            then["id"],
            then["state"],
            then["plan"]["digest"],
        )

    assert released.dw("audit", "--verify").status == 0
    assert [released.dw("receipt", "--check", path).status for path in released.saved.glob("INC-*")] == [
        0
    ] * 6


def test_each_incident_is_carried_on_to_resolved_with_one_launch(released, receiver):
    with released.open() as project:
        scheduler = Scheduler(released.folder, [dw_core.get_incident(project, "INC-5").active_rebuild.run_id])
        dw_core.decide(project, "INC-2", "approve", dw_core.Person("sales_lead"))
        for _ in range(3):
            released.now += timedelta(minutes=1)
            for rebuild in dw_core.claim_rebuilds(project, "airflow"):
                advance_rebuild(project, rebuild, scheduler)
        ended = dw_core.list_incidents(project, open_only=False)[:6]
        assert [(incident.state, len(incident.rebuilds)) for incident in ended] == [("resolved", 1)] * 6
        assert sorted(scheduler.launches) == ["INC-2", "INC-3", "INC-4"]  # The release launched the others.

        pipeline.build(released.folder, "unchecked", "watched")
        dw_core.check(project, "main.unchecked")
        dw_core.check(project, "main.watched")
        assert dw_core.list_holds(project) == ()
        assert [held.incidents for held in overview(project).would_have_held] == [("INC-7", "INC-8", "INC-9")]

        pipeline.build(released.folder, "sound", duplicates=20)
        assert dw_core.check(project, "main.sound").incident == "INC-10"
    assert "main.unchecked" in str(receiver.requests[0].json)  # The alert that the release could not send.
    assert released.dw("audit", "--verify").status == 0
    assert released.dw("receipt", "--check", released.saved / "INC-5.json").status == 0


def test_an_upgrade_that_fails_leaves_the_release_s_store(released):
    with released.open() as project:
        with project.store.as_it_is(write=True) as connection:
            connection.exec_driver_sql("create table dw_l1_totals (in_the_way integer)")
        with pytest.raises(dw_core.Unreachable, match="dw_l1_totals"):
            dw_core.gate(project, "sound_report")
        with project.store.as_it_is(write=False) as connection:
            assert connection.exec_driver_sql(f"select * from {VERSION_TABLE}").all() == [("0001",)]
            assert not sa.inspect(connection).has_table("dw_store")


@pytest.mark.slow
def test_workers_that_race_through_a_pooler_upgrade_it_once(tmp_path, postgres, pgbouncer, receiver):
    released = Released(tmp_path, postgres.database(), receiver.url)
    released.point_to(pgbouncer.route(released.url))

    def gate(name):
        with released.open() as project:
            return dw_core.gate(project, f"{name}_report").status

    with ThreadPoolExecutor(len(HELD)) as workers:
        assert set(workers.map(gate, HELD)) == {"held"}
