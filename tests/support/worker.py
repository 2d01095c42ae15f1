"""One worker's part in a repair, as a process of its own, for the race and crash tests.

A folder stands in for the orchestrator: like a run id, a file in it can be created only once.
"""

import contextlib
import os
import signal
from pathlib import Path

import dw_core


def launch(folder, run_id):
    try:
        (Path(folder) / f"run {run_id}").touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def runs(folder):
    return list(Path(folder).glob("run *"))


def race(folder, barrier, results):
    """Check, approve and dispatch in step with the other workers."""
    with dw_core.Project.load(folder) as project:
        barrier.wait(300)
        incident = dw_core.check(project, "main.orders").incident
        barrier.wait(300)
        dw_core.decide(project, incident, "approve", dw_core.Person("sales_lead"))
        (rebuild,) = dw_core.claim_rebuilds(project, "airflow")
        results.put((incident, rebuild.run_id, launch(folder, rebuild.run_id)))


def repair(folder, incident, at_commit=None):
    """From approval to receipt. `at_commit` is called just before and just after each write commits."""
    with dw_core.Project.load(folder) as project:
        if at_commit:
            _around_commits(project.store, at_commit)
        dw_core.decide(project, incident, "approve", dw_core.Person("sales_lead"), once="the approval")
        for rebuild in dw_core.claim_rebuilds(project, "airflow"):
            launch(folder, rebuild.run_id)
            dw_core.rebuild_launched(project, rebuild)
            dw_core.finish_rebuild(project, rebuild, succeeded=True)
            dw_core.verify(project, incident)
        dw_core.write_receipts(project, incident)


def repair_until_killed(folder, incident, moment):
    moments = iter(range(moment))
    repair(folder, incident, lambda: next(moments, None) is None and os.kill(os.getpid(), signal.SIGKILL))


def _around_commits(store, call):
    write = store.write

    @contextlib.contextmanager
    def watched():
        with write() as connection:
            yield connection
            call()
        call()

    store.write = watched


def publish(folder, tables, now, barrier=None, moment=None):
    """Publish, in step with others, or killed at that step: around a statement or a commit of the store."""
    from dw_core.warehouse.writing.writer import Writer

    with dw_core.Project.load(folder, clock=lambda: now) as project:
        if moment is not None:
            moments, write = iter(range(moment)), Writer.write

            def step():
                if next(moments, None) is None:
                    os.kill(os.getpid(), signal.SIGKILL)

            _around_commits(project.store, step)
            Writer.write = lambda writer, sql: (write(writer, sql), step())
        if barrier:
            barrier.wait(300)
        publication = dw_core.publish(project, *tables)
        assert publication.status == "published", publication.summary
