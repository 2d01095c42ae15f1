"""What a check costs on Postgres, beside one plain SQL statement and Soda Core. Prints Markdown.

    .venv/bin/python benchmarks/checks.py [--rounds 3] [--only tall|growing|wide|history|segments]

Every tool computes the row count, the nulls of every column and the duplicates of one key. The contenders
take turns, and each figure is a median. Soda is installed under .venvs/soda on the first run.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

import psycopg
import yaml

import dw_core
from dw_core.store import schema, tables
from dw_core.store.codec import to_micros

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
from tests.support.postgres import Postgres  # noqa: E402

BIN, SODA = Path(sys.executable).parent, ROOT / ".venvs/soda"
NOW = datetime(2026, 6, 10, 6, tzinfo=timezone.utc)
PLAIN = "import sys, psycopg; psycopg.connect(sys.argv[1]).execute(open(sys.argv[2]).read()).fetchall()"
# A child's peak memory starts from its parent's, so a small process does the starting.
LAUNCHER = """
import os, sys, time
began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, "out.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
print([os.waitstatus_to_exitcode(status), seconds, cpu, megabytes])
"""


@dataclass
class Cost:
    seconds: float
    cpu: float = 0.0
    megabytes: float = 0.0
    passes: float = 0.0


class Table:
    """A table whose columns each have their own share of nulls, and each tool's way to check it.

    With `days`, its last column is a time, and the rows are spread evenly over that many days before NOW.
    """

    def __init__(self, url, folder, name, rows, columns, types=("int",), days=0):
        self.url, self.name, self.rows, self.folder = url, name, rows, folder / name
        self.folder.mkdir()
        self.columns = ["id", *(f"c{n}" for n in range(1, columns))]
        values = [
            f"(case when n % {20 + n % 80} > 0 then n % 9973 end)::{types[n % len(types)]} as c{n}"
            for n in range(1, columns)
        ]
        if days:
            step = f"interval '{days} days' / {rows + 1}"
            values[-1] = f"timestamp '{NOW:%F}' - ({rows + 1} - n) * ({step}) as c{columns - 1}"
        self.sql(
            f"create table {name} as select n as id, {', '.join(values)} from generate_series(1, {rows}) n"
        )
        self.sql(f"vacuum (freeze, analyze) {name}")
        counts = ", ".join(f"count({column})" for column in self.columns)
        self.statement = f"select count(*), count(distinct id), {counts} from {name}"
        (self.folder / "plain.sql").write_text(self.statement)

    def sql(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def write(self, name, document):
        (self.folder / name).write_text(yaml.safe_dump(document))
        return name

    def config(self, store, **settings):
        table = {f"public.{self.name}": {"key": "id", **settings}}
        document = {"warehouse": self.url, "store": f"sqlite:///{store}/store.db", "tables": table}
        return self.folder / self.write(f"{store}.yml", document)

    def plain(self):
        return self.run(sys.executable, "-c", PLAIN, self.url, "plain.sql")

    def dw(self, store, status=0, **settings):
        config = self.config(store, **settings)
        arguments = "check", f"public.{self.name}", "--at", NOW.isoformat(), "--json", "--config", config
        return self.run(BIN / "dw", *arguments, status=status)

    def dw_first(self):
        shutil.rmtree(self.folder / "new", ignore_errors=True)
        return self.dw("new")

    def soda(self):
        place = psycopg.conninfo.conninfo_to_dict(self.url)
        connection = {"host": place["host"], "port": int(place["port"]), "database": place["dbname"]}
        source = {
            "type": "postgres",
            "name": "pg",
            "connection": {**connection, "user": "postgres", "password": "-"},
        }
        nulls = {"missing": {"threshold": {"metric": "percent", "must_be_less_than": 10}}}
        contract = {
            "dataset": f"pg/{place['dbname']}/public/{self.name}",
            "checks": [{"row_count": None}],
            "columns": [
                {"name": c, "checks": [nulls, {"duplicate": None}] if c == "id" else [nulls]}
                for c in self.columns
            ],
        }
        # Through JSON, so that the file has no YAML aliases.
        files = self.write("source.yml", source), self.write("contract.yml", json.loads(json.dumps(contract)))
        return self.run(SODA / "bin/soda", "contract", "verify", "-ds", files[0], "-c", files[1])

    def run(self, *command, status=0):
        before = self.rows_read()
        done = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=True,
        )
        ended, *cost = json.loads(done.stdout)
        if ended != status:
            sys.exit(
                f"{command[0]} exited with {ended}:\n{done.stderr}" + (self.folder / "out.txt").read_text()
            )
        return Cost(*cost, passes=(self.rows_read() - before) / self.rows)

    def rows_read(self):
        """A session reports its reads as it ends."""
        while self.sql("select count(*) from pg_stat_activity where datname = current_database()")[0][0] > 1:
            time.sleep(0.02)
        return self.sql(f"select seq_tup_read from pg_stat_user_tables where relname = '{self.name}'")[0][0]

    def seed(self, store, runs, step, **settings):
        """Give every series a noisy history around today's value. A flat one is far cheaper to judge."""
        noise = random.Random(0)
        with dw_core.Project.load(self.config(store, **settings)) as project:
            report = dw_core.check(project, f"public.{self.name}", at=NOW)
            with project.store.write() as connection:
                number = tables.number_of(connection, report.table)
                today = connection.execute(schema.observations.select()).all()
                for ago in range(1, runs + 1):
                    at = to_micros(NOW - ago * step)
                    points = [
                        (
                            number,
                            at,
                            p.series_number,
                            round(p.value * noise.uniform(0.9, 1.1), 0 if p.value > 1 else 4),
                        )
                        for p in today
                    ]
                    connection.exec_driver_sql(
                        "insert into dw_observations (table_number, at, series_number, value, outcome)"
                        " values (?, ?, ?, ?, 'pass')",
                        points,
                    )
                    connection.exec_driver_sql(
                        "insert into dw_runs (table_id, source, at, checked_at, outcome)"
                        " values (?, 'checks', ?, ?, 'pass')",
                        (report.table, at, at),
                    )
            self.seed_loads(project, runs, step)
        return runs * len(today)

    def seed_loads(self, project, runs, step):
        """Give the checks of values as many loads. A table that grows has learned its own past already."""
        with project.store.write() as connection:
            loads = [dict(row) for row in connection.execute(schema.loads.select()).mappings()]
            if len(loads) == 1:
                earlier = [{**loads[0], "at": to_micros(NOW - ago * step)} for ago in range(1, runs + 1)]
                connection.execute(schema.loads.insert(), earlier)


def compare(title, rounds, contenders):
    """Prints each contender beside the first, and returns their median seconds."""
    costs = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            costs[name].append(run())
    print(
        f"\n| {title} | Seconds | Ratio | Client CPU seconds | Peak MB | Passes |\n|---|---|---|---|---|---|"
    )
    seconds = []
    for name, each in costs.items():
        cost = Cost(*map(statistics.median, zip(*(vars(one).values() for one in each), strict=True)))
        seconds.append(cost.seconds)
        process = f"{cost.megabytes:.0f} | {cost.passes:.2g}" if cost.megabytes else "- | -"
        print(
            f"| {name} | {cost.seconds:.2f} | {cost.seconds / seconds[0]:.2f} | {cost.cpu:.2f} | {process} |",
            flush=True,
        )
    return seconds


def timed(call):
    began, cpu = time.perf_counter(), time.process_time()
    call()
    return Cost(time.perf_counter() - began, time.process_time() - cpu)


def tall(table, rounds):
    rounds = 2 * rounds + 1  # These ratios are close, so they need more turns.
    table.seed("daily", 90, timedelta(days=1))
    table.seed("off", 90, timedelta(days=1), values="off")
    processes = {
        "One plain statement": table.plain,
        "`dw check`, with `values: off`": lambda: table.dw("off", values="off"),
        "`dw check`": lambda: table.dw("daily"),
        "Soda Core": table.soda,
    }
    compare("2,000,000 rows by 30 columns, replaced daily", rounds, processes)
    with dw_core.Project.load(table.config("daily")) as project:
        calls = {
            "One plain statement": lambda: timed(lambda: table.sql(table.statement)),
            "`dw_core.check`": lambda: timed(lambda: dw_core.check(project, f"public.{table.name}", at=NOW)),
        }
        compare("The same, in a running process", rounds, calls)


def growing(table, rounds):
    """Yesterday's check saw all but the last of 90 days. The first check also learns the past."""
    yesterday = NOW - timedelta(hours=30)
    with dw_core.Project.load(table.config("daily"), clock=lambda: yesterday) as project:
        dw_core.check(project, f"public.{table.name}")
    processes = {
        "One plain statement": table.plain,
        "`dw check`": lambda: table.dw("daily"),
        "`dw check`, first run, learning 8 weeks": table.dw_first,
    }
    compare(f"{table.rows:,} rows by 30 columns, growing for 90 days", rounds, processes)
    with dw_core.Project.load(table.config("daily")) as project, project.store.read() as connection:
        size = connection.exec_driver_sql("select length(body) from dw_loads order by at desc").scalar()
    print(f"\nOne load takes {size:,} bytes in the store.")


def segments(table, rounds):
    by_id = {"per_id": {"expr": "count(*)", "by": "id"}}
    table.dw("segments")
    contenders = {
        "`dw check` without the metric": lambda: table.dw("segments"),
        "`dw check`, refusing the metric": lambda: table.dw("segments", status=2, metrics=by_id),
    }
    compare("A metric with 2,000,000 segments", rounds, contenders)


def wide(table, rounds):
    table.seed("daily", 90, timedelta(days=1))
    contenders = {
        "`dw check`, first run, making its store": table.dw_first,
        "`dw check`, with 90 days of history": lambda: table.dw("daily"),
        "One plain statement": table.plain,
        "Soda Core": table.soda,
    }
    compare("1,000 rows by 1,500 columns", rounds, contenders)


def history(table, rounds):
    contenders = {}
    for size in (100_000, 1_000_000):
        stored = table.seed(f"s{size}", -(-size // 31), timedelta(hours=1))
        contenders[f"{round(stored, -3):,} observations"] = lambda size=size: table.dw(f"s{size}")
    compare("1,000 rows by 30 columns, checked hourly", rounds, contenders)
    on_disk = (table.folder / f"s{size}/store.db").stat().st_size
    print(f"\nA year of daily checks takes {365 * on_disk / (stored / 31) / 1e6:.2f} MB in the store.")


def install_soda():
    if not (SODA / "bin/soda").exists():
        subprocess.run([BIN / "uv", "venv", "-q", "--python", sys.executable, SODA], check=True)
        install = "pip", "install", "-q", "--compile-bytecode", "--python", SODA / "bin/python"
        subprocess.run([BIN / "uv", *install, "soda-postgres==4.28.0"], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=("tall", "growing", "wide", "history", "segments"))
    options = parser.parse_args()
    os.environ.update(SODA_CORE_TELEMETRY_ENABLED="false", DO_NOT_TRACK="1")
    install_soda()
    # An installed package has its bytecode, as Soda does here.
    subprocess.run([sys.executable, "-m", "compileall", "-q", ROOT / "src/dw_core"], check=True)
    shapes = {
        "tall": (2_000_000, 30, ("int", "text", "float8")),
        "long": (2_000_000, 30, ("int", "text", "float8"), 90),
        "tenth": (200_000, 30, ("int", "text", "float8"), 90),
        "wide": (1000, 1500),
        "small": (1000, 30),
    }
    with Postgres() as server, tempfile.TemporaryDirectory() as folder:
        url, made = server.database(), {}
        scenarios = [(tall, "tall"), (segments, "tall"), (growing, "long"), (growing, "tenth")]
        for scenario, shape in (*scenarios, (wide, "wide"), (history, "small")):
            if options.only in (None, scenario.__name__):
                if shape not in made:
                    made[shape] = Table(url, Path(folder), shape, *shapes[shape])
                scenario(made[shape], options.rounds)


if __name__ == "__main__":
    main()
