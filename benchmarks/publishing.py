"""What publishing costs on Postgres, beside a plain check and a plain copy. Prints Markdown.

    .venv/bin/python benchmarks/publishing.py [--rounds 5] [--rows 2000000]

Before each turn the published table is filled again and vacuumed, so that all replace as many rows.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from checks import BIN, NOW, Cost, Postgres, Table, compare

COPY = "import sys, psycopg; c = psycopg.connect(sys.argv[1]); c.execute(sys.argv[2]); c.commit()"
INSERT = "insert into published select * from candidate"


def start_afresh(table):
    shutil.rmtree(table.folder / "store", ignore_errors=True)
    shutil.copytree(table.folder / "known", table.folder / "store")
    table.sql(f"truncate published; {INSERT}")
    table.sql("vacuum (analyze) published")
    table.sql("checkpoint")


def check_and_copy(table, emptying):
    start_afresh(table)
    check = table.dw("store")
    copy = table.run(sys.executable, "-c", COPY, table.url, f"{emptying}; {INSERT}")
    megabytes = max(check.megabytes, copy.megabytes)
    return Cost(check.seconds + copy.seconds, check.cpu + copy.cpu, megabytes, check.passes + copy.passes)


def publish(table):
    start_afresh(table)
    settings = {"public.published": {"key": "id", "publish": {"from": "public.candidate"}}}
    document = {"warehouse": table.url, "writer": table.url, "store": "sqlite:///store/store.db"}
    config = table.write("publish.yml", {**document, "tables": settings})
    return table.run(BIN / "dw", "publish", "public.published", "--at", NOW.isoformat(), "--config", config)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", type=int, default=2_000_000)
    options = parser.parse_args()
    with Postgres() as server, tempfile.TemporaryDirectory() as folder:
        table = Table(server.database(), Path(folder), "candidate", options.rows, 30)
        table.sql("create table published (like candidate) with (autovacuum_enabled = false)")
        # Both start from a store that exists, and that has no history of either table.
        table.run(BIN / "dw", "status", "--config", table.config("known"))
        contenders = {
            "`dw check`, then `DELETE` and `INSERT`": lambda: check_and_copy(table, "delete from published"),
            "`dw publish`": lambda: publish(table),
            "`dw check`, then `TRUNCATE` and `INSERT`": lambda: check_and_copy(table, "truncate published"),
        }
        compare(f"{options.rows:,} rows by 30 columns", options.rounds, contenders)


if __name__ == "__main__":
    main()
