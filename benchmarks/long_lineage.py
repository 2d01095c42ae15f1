"""A gate's CPU time in a running process, on SQLite, with 10,000 tables upstream, beside one with 10.

Usage: python benchmarks/long_lineage.py
"""

from __future__ import annotations

import random
import statistics
import tempfile
import time

import dw_core
from dw_core.runtime.catalog import catalog_of
from dw_core.store import holds

TABLES = 10_000
ROUNDS = 100


def build(store: str) -> dw_core.Project:
    """Each table reads the one before it, and up to two more of the 200 before it."""
    lineage = {}
    for number in range(TABLES):
        earlier = range(max(0, number - 200), number)
        parents = {*earlier[-1:], *random.sample(earlier, min(number, random.randint(0, 2)))}
        lineage[f"s.t{number}"] = {"reads": [f"s.t{parent}" for parent in sorted(parents)]}
    consumers = {"near": {"reads": ["s.t9"]}, "far": {"reads": [f"s.t{TABLES - 1}"]}}
    return dw_core.Project.load(store=store, overrides={"lineage": lineage, "consumers": consumers})


def medians(project: dw_core.Project, status: str) -> list[float]:
    """Milliseconds for the consumer with 10 tables upstream, and for the one with 10,000."""
    timings: dict[str, list[float]] = {"near": [], "far": []}
    for _ in range(ROUNDS):
        for name, taken in timings.items():
            started = time.process_time()
            answer = dw_core.gate(project, name)
            taken.append((time.process_time() - started) * 1000)
            assert answer.status == status
    return [statistics.median(taken) for taken in timings.values()]


def main() -> None:
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        project = build(f"sqlite:///{folder}/store.db")
        everything = list(catalog_of(project).graph.nodes)
        rows = {"Nothing is held": medians(project, "clear")}

        with project.store.write() as connection:
            holds.put(connection, "INC-1", everything, "s.t0", "no rows", 1)
        rows["The first table holds them all"] = medians(project, "held")

        with project.store.write() as connection:
            holds.lift(connection, "INC-1")
            for number in range(2, 1002):
                nodes = [f"other.t{number}_{level}" for level in range(5)]
                holds.put(connection, f"INC-{number}", nodes, nodes[0], "no rows", number)
        rows["1,000 incidents hold 5,000 other tables"] = medians(project, "clear")
        project.close()

    print(f"| | 10 upstream | {TABLES:,} upstream | Ratio |\n|---|---|---|---|")
    for label, (near, far) in rows.items():
        print(f"| {label} | {near:.1f} ms | {far:.1f} ms | {far / near:.1f} |")


if __name__ == "__main__":
    main()
