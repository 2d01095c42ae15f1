"""What 1,000 deferred gates cost a triggerer, beside a version in which each gate polled for itself.

The real triggers run in one event loop on a real Postgres store. Airflow's supervisor is left out.

Usage: python benchmarks/deferred_gates.py [git revision to compare with]
"""

from __future__ import annotations

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.support.postgres import Postgres  # noqa: E402
from tests.support.waiting_gates import WaitingGates, start, store_traffic  # noqa: E402

RELEASE = "257fb90"
GATES, INCIDENTS = 1000, 10
NAMES = 30, 1000
"""How many different tables and consumers the gates wait for, and so how long dw.yml is."""
INTERVAL, INTERVALS = 15, 2


def count_answers() -> list[int]:
    """Return a list that gets the number of gates that each look at the store has answered."""
    from dw_airflow.gate import GateTrigger

    answered: list[int] = []
    name = "poll" if hasattr(GateTrigger, "poll") else "changed"
    look = getattr(GateTrigger, name)

    def counted(*arguments: Any) -> Any:
        answers = look(*arguments)
        answered.append(len(answers) if name == "poll" else 1)
        return answers

    setattr(GateTrigger, name, staticmethod(counted) if name == "poll" else counted)
    return answered


async def durations(action: Callable[[], Awaitable[Any]], seconds: float, pause: float) -> list[float]:
    """Time what another trigger might do, over and over. An unfinished last try counts as it stands."""
    taken, end = [], time.monotonic() + seconds
    while (started := time.monotonic()) < end:
        await asyncio.wait([asyncio.ensure_future(action())], timeout=max(end - started, 1))
        taken.append(time.monotonic() - started)
        await asyncio.sleep(pause)
    return taken


async def measure(gates: WaitingGates) -> dict[str, float]:
    answered = count_answers()
    waiting = [start(gates.trigger(number % gates.gates, INTERVAL)) for number in range(GATES)]
    await asyncio.sleep(INTERVAL - 1)
    seconds, cpu = INTERVAL * INTERVALS, time.process_time()
    with store_traffic() as traffic:
        sleeps, threads = await asyncio.gather(
            durations(lambda: asyncio.sleep(0.05), seconds, pause=0),
            durations(lambda: asyncio.to_thread(int), seconds, pause=0.5),
        )
        on_time = sum(answered) / GATES
        assert not any(task.done() for task in waiting)
        # Polls that are under way finish, so that all the work counted belongs to a poll that is counted.
        for task in waiting:
            task.cancel()
        await asyncio.wait(waiting)
        await asyncio.get_running_loop().shutdown_default_executor()
    cpu, rounds = time.process_time() - cpu, sum(answered) / GATES
    lags = [(slept - 0.05) * 1000 for slept in sleeps]
    return {
        "Gates polled in an interval": GATES * on_time / INTERVALS,
        "CPU seconds to poll every gate once": cpu / rounds,
        "Queries to poll every gate once": traffic.queries / rounds,
        "Connections opened": traffic.connections,
        "Most connections at a time": traffic.most_open,
        "Event-loop lag, 99th percentile, ms": statistics.quantiles(lags, n=100, method="inclusive")[-1],
        "Event-loop lag, worst, ms": max(lags),
        "Another trigger's wait for a thread, worst, ms": max(threads) * 1000,
    }


def run_with(source: Path, store: str, folder: Path, names: int) -> dict[str, float]:
    """Measure in a new process, which imports dw-gate from `source`."""
    environment = os.environ | {"PYTHONPATH": str(source), "AIRFLOW_HOME": str(folder / "airflow")}
    command = [sys.executable, __file__, "--measure", store, str(folder), str(names)]
    output = subprocess.check_output(command, env=environment, text=True)
    return dict(json.loads(output.splitlines()[-1]))


def main(revision: str = RELEASE) -> None:
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        folder = Path(name)
        archive = subprocess.check_output(["git", "archive", revision, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        for names in NAMES:
            before = run_with(folder / "src", postgres.database(), folder / f"before{names}", names)
            after = run_with(ROOT / "src", postgres.database(), folder / f"after{names}", names)
            print(f"| {GATES:,} gates on {names:,} names | A poll for each | One shared poll | Ratio |")
            print("|---|---|---|---|")
            for figure, value in after.items():
                print(
                    f"| {figure} | {show(before[figure])} | {show(value)} | {show(value / before[figure])} |"
                )
            print(flush=True)


def show(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        project = WaitingGates(Path(sys.argv[3]), sys.argv[2], int(sys.argv[4]), INCIDENTS)
        print(json.dumps(asyncio.run(measure(project))))
    else:
        main(*sys.argv[1:])
