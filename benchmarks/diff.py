"""What `dw diff` costs, beside a hand-written join in Postgres and beside reladiff. Prints Markdown.

    .venv/bin/python benchmarks/diff.py [--rows 10000000] [--rounds 3] [--only within|across] [--no-index]

Ten rows differ. The contenders take turns, each must find those ten, and each figure is a median.
reladiff is installed under .venvs/reladiff on the first run.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import psutil
import psycopg
import yaml
from checks import BIN, LAUNCHER, ROOT, Postgres

CHANGED = 10
COLUMNS = ("customer_id", "status", "note", "amount", "ratio", "is_paid", "made_at")
ORDERS = """
    select n as id, (n * 7919 % 100003)::int as customer_id,
      case n % 3 when 0 then 'placed' when 1 then 'shipped' else 'returned' end as status,
      case when n % 10 > 0 then 'order ' || n end as note,
      (n % 99991 * 0.01)::decimal(12, 2) as amount, n % 1009 / 8::float8 as ratio, n % 7 > 0 as is_paid,
      timestamp '2026-01-01' + n * interval '1 second' as made_at
    from generate_series(1::bigint, {rows}) as numbers (n)"""
DIFFERS = [f"a.{column} is distinct from b.{column}" for column in COLUMNS]
JOIN = f"""
    select count(*) filter (where b.id is null), count(*) filter (where a.id is null),
      count(*) filter (where a.id = b.id and ({" or ".join(DIFFERS)})),
      {", ".join(f"count(*) filter (where a.id = b.id and {differs})" for differs in DIFFERS)}
    from orders a full outer join copied b on a.id = b.id"""
PLAIN = "import sys, psycopg; print(psycopg.connect(sys.argv[1]).execute(sys.argv[2]).fetchone()[2])"


class Bench:
    """`orders` in Postgres, and `copied` both there and in DuckDB."""

    def __init__(self, server, folder, rows, reladiff, *, has_index):
        self.url, self.folder, self.reladiff_program = server.database(), folder, reladiff
        self.server = psutil.Process(int((server.folder / "data/postmaster.pid").read_text().split()[0]))
        ids = ", ".join(str(rows * (2 * n + 1) // (2 * CHANGED)) for n in range(CHANGED))
        change = f"update copied set amount = amount + 0.01 where id in ({ids})"
        with psycopg.connect(self.url, autocommit=True) as postgres:
            for table in ("orders", "copied"):
                postgres.execute(f"create unlogged table {table} as {ORDERS.format(rows=rows)}")
                if has_index:
                    postgres.execute(f"alter table {table} add primary key (id)")
            postgres.execute(change)
            postgres.execute("vacuum (freeze, analyze)")
        with duckdb.connect(folder / "next.duckdb") as file:
            file.execute(f"create table copied as {ORDERS.format(rows=rows)}; {change}")
        warehouses = {"next": "duckdb:///next.duckdb"}
        config = {"warehouse": self.url, "warehouses": warehouses}
        (folder / "dw.yml").write_text(yaml.safe_dump(config))

    def plain(self):
        return self.run(int, sys.executable, "-c", PLAIN, self.url, JOIN)

    def dw(self, other):
        command = BIN / "dw", "diff", "public.orders", other, "--key", "id", "--json"
        return self.run(lambda out: json.loads(out)["changed"], *command, status=1)

    def reladiff(self, threads):
        tables = self.url, "orders", f"duckdb://main:@{self.folder / 'next.duckdb'}", "copied"
        columns = [word for column in COLUMNS for word in ("-c", column)]
        command = self.reladiff_program, *tables, "-k", "id", *columns, "--json", "-j", threads
        return self.run(lambda out: out.count('["-", '), *command)

    def run(self, count_changed, *command, status=0):
        """Seconds, the client's CPU seconds, those of Postgres, and the client's peak MB."""
        before = self.server_cpu()
        launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, cwd=self.folder, capture_output=True, text=True, check=True)
        ended, seconds, cpu, megabytes = json.loads(done.stdout)
        out = (self.folder / "out.txt").read_text()
        if ended != status or count_changed(out) != CHANGED:
            sys.exit(f"{command[0]} exited with {ended}, and found:\n{out[:2000]}\n{done.stderr[-2000:]}")
        return seconds, cpu, self.server_cpu() - before, megabytes

    def server_cpu(self):
        """A session's time is counted once it has ended."""
        sessions = [child for child in self.server.children() if "127.0.0.1" in " ".join(title_of(child))]
        psutil.wait_procs(sessions, timeout=5)
        times = self.server.cpu_times()
        return times.children_user + times.children_system


def title_of(process):
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


def compare(title, rounds, contenders):
    costs = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            costs[name].append(run())
    print(f"\n| {title} | Seconds | Ratio | Client CPU seconds | Postgres CPU seconds | Peak MB |")
    print("|---|---|---|---|---|---|")
    medians = {name: list(map(statistics.median, zip(*each, strict=True))) for name, each in costs.items()}
    first = next(iter(medians.values()))[0]
    for name, (seconds, client, server, megabytes) in medians.items():
        figures = f"{seconds:.1f} | {seconds / first:.2f} | {client:.1f} | {server:.1f} | {megabytes:.0f}"
        print(f"| {name} | {figures} |", flush=True)


def install_reladiff(venv):
    if not (venv / "bin/reladiff").exists():
        subprocess.run([BIN / "uv", "venv", "-q", "--python", sys.executable, venv], check=True)
        install = "pip", "install", "-q", "--compile-bytecode", "--python", venv / "bin/python"
        packages = "reladiff==0.6.0", f"duckdb=={duckdb.__version__}", "psycopg2-binary"
        subprocess.run([BIN / "uv", *install, *packages], check=True)
    return venv / "bin/reladiff"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=("within", "across"))
    parser.add_argument("--venv", type=Path, default=ROOT / ".venvs/reladiff", help="Where reladiff goes.")
    parser.add_argument("--no-index", action="store_true", help="No primary keys, as dbt builds tables.")
    options = parser.parse_args()
    reladiff = None if options.only == "within" else install_reladiff(options.venv)
    subprocess.run([sys.executable, "-m", "compileall", "-q", ROOT / "src/dw_core"], check=True)
    with Postgres() as server, tempfile.TemporaryDirectory() as folder:
        bench = Bench(server, Path(folder), options.rows, reladiff, has_index=not options.no_index)
        size = f"{options.rows:,} rows"
        if options.only != "across":
            contenders = {"A full outer join": bench.plain, "`dw diff`": lambda: bench.dw("public.copied")}
            compare(f"{size} in Postgres", options.rounds, contenders)
        if options.only != "within":
            contenders = {
                "reladiff": lambda: bench.reladiff(1),
                "reladiff, 4 threads": lambda: bench.reladiff(4),
                "`dw diff`": lambda: bench.dw("next:main.copied"),
            }
            compare(f"{size}, Postgres against DuckDB", options.rounds, contenders)


if __name__ == "__main__":
    main()
