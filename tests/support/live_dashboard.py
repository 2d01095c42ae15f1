"""A reader with no gate. It repeats a query, and prints each answer that differs from the last."""

import sys
import time

import duckdb


def poll(database, query):
    last = None
    while True:
        try:
            with duckdb.connect(database, read_only=True, config={"threads": 1}) as warehouse:
                answer = warehouse.execute(query).fetchone()
        except duckdb.IOException:  # A writer has the file. Any other error ends this process.
            answer = last
        if answer != last:
            print(*answer, flush=True)
        last = answer
        time.sleep(0.25)


if __name__ == "__main__":
    poll(*sys.argv[1:])
