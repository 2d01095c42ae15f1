"""What lineage costs with 10,000 dbt tables, beside `json.load` of the same manifest. Prints Markdown.

    .venv/bin/python benchmarks/lineage.py [--tables 10000] [--rounds 5]

Each table also has a dbt test. The contenders take turns, each in a new process, and each figure is a median.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

DW = str(Path(sys.executable).parent / "dw")
COLUMNS = ["id", "account_id", "status", "amount", "created_at", "updated_at"]
CONFIG = {
    **dict.fromkeys(("alias", "schema", "database", "group", "unique_key", "full_refresh", "lookback")),
    **{name: {} for name in ("meta", "persist_docs", "quoting", "column_types", "grants")},
    **{name: [] for name in ("tags", "pre-hook", "post-hook", "packages")},
    "enabled": True,
    "materialized": "table",
    "on_schema_change": "ignore",
    "docs": {"show": True, "node_color": None},
    "contract": {"enforced": False, "alias_types": True},
}
# Runs a script, and notes how often it opens the manifest.
WATCHED = """
import atexit, runpy, sys
reads = []
sys.addaudithook(lambda event, args: event == "open" and "manifest.json" in str(args[0]) and reads.append(1))
atexit.register(lambda: open("reads.txt", "w").write(str(len(reads))))
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
SCRIPTS = {
    "plain.py": "import json; json.load(open('manifest.json'))",
    "polls.py": "import dw_core; p = dw_core.Project.load()\n"
    "assert all(dw_core.gate(p, 'board').status == 'clear' for _ in range(100))",
}


def entry(kind, name, parents, sql, **more):
    uid = f"{kind}.shop.{name}"
    return uid, {
        "unique_id": uid,
        "resource_type": kind,
        "name": name,
        "package_name": "shop",
        "database": "shop",
        "schema": "main",
        "relation_name": f'"shop"."main"."{name}"',
        "fqn": ["shop", "marts", name],
        "original_file_path": f"models/marts/{name}.sql",
        "checksum": {"name": "sha256", "checksum": f"{random.getrandbits(256):064x}"},
        "config": CONFIG,
        "depends_on": {"nodes": parents, "macros": []},
        "raw_code": sql,
        "compiled_code": sql,
        **more,
    }


def nodes(tables):
    """Each model reads one to three of the 200 before it, so the first reaches them all."""
    described = {"meta": {}, "data_type": None, "constraints": [], "quote": None, "tags": []}
    columns = {c: {"name": c, "description": f"The {c} of the row.", **described} for c in COLUMNS}
    for number in range(tables):
        name, earlier = f"m{number}", range(max(0, number - 200), number)
        parents = [f"m{n}" for n in random.sample(earlier, min(number, random.randint(1, 3)))]
        sql = "\nunion all\n".join(f'select {", ".join(COLUMNS)} from "shop"."main"."{p}"' for p in parents)
        reads = [f"model.shop.{parent}" for parent in parents]
        uid, model = entry("model", name, reads, sql, columns=columns, meta={"owner": f"team_{number % 40}"})
        yield uid, model
        test = {"name": "unique", "kwargs": {"column_name": "id"}}
        sql = f'select id, count(*) from "shop"."main"."{name}" group by id having count(*) > 1'
        yield entry("test", f"unique_{name}_id", [uid], sql, test_metadata=test, attached_node=uid)


def write_project(tables):
    """A node at a time, as a child's peak memory starts from this process's."""
    with Path("manifest.json").open("w") as file:
        file.write('{"metadata": {"project_name": "shop", "adapter_type": "duckdb"}, "nodes": {')
        for index, (uid, node) in enumerate(nodes(tables)):
            file.write(f'{"," * bool(index)}"{uid}": {json.dumps(node)}')
        file.write("}}")
    board = f"consumers: {{board: {{reads: [m{tables - 1}]}}}}"
    Path("dw.yml").write_text(f"dbt: {{manifest: manifest.json}}\n{board}\n")
    for name, script in SCRIPTS.items():
        Path(name).write_text(script)


def cost(command, cold=False):
    """Seconds, CPU seconds, peak megabytes and reads of the manifest."""
    if cold:
        shutil.rmtree(".dw/cache", ignore_errors=True)
    output = [(os.POSIX_SPAWN_OPEN, 1, "out.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)]
    began = time.perf_counter()
    child = os.posix_spawn(
        sys.executable, [sys.executable, "-c", WATCHED, *command], os.environ, file_actions=output
    )
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"{' '.join(command)} failed:\n{Path('out.txt').read_text()}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return seconds, usage.ru_utime + usage.ru_stime, megabytes, int(Path("reads.txt").read_text())


def compare(tables, rounds):
    write_project(tables)
    cost([DW, "impact", "m0"])
    assert f"Tables reached: {tables - 1}" in Path("out.txt").read_text()
    contenders = {
        "`json.load` alone": (["plain.py"], False),
        "`dw impact`, new manifest": ([DW, "impact", "m0"], True),
        "`dw impact --json`, new manifest": ([DW, "impact", "m0", "--json"], True),
        "`dw impact`, same manifest": ([DW, "impact", "m0"], False),
        "`dw gate`, same manifest": ([DW, "gate", "board"], False),
        "100 gate polls in one process": (["polls.py"], False),
    }
    turns = [[cost(*contender) for contender in contenders.values()] for _ in range(rounds)]
    medians = [list(map(statistics.median, zip(*costs, strict=True))) for costs in zip(*turns, strict=True)]
    title = f"{tables:,} models and {tables:,} tests, {Path('manifest.json').stat().st_size / 2**20:.0f} MB"
    print(f"| {title} | Seconds | Ratio | CPU seconds | Peak MB | Manifest reads |\n{'|---' * 6}|")
    for label, (seconds, cpu, megabytes, reads) in zip(contenders, medians, strict=True):
        ratio = seconds / medians[0][0]
        print(f"| {label} | {seconds:.2f} | {ratio:.2f} | {cpu:.2f} | {megabytes:.0f} | {reads:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    random.seed(1)
    os.environ.pop("DW_CONFIG", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        compare(options.tables, options.rounds)


if __name__ == "__main__":
    main()
