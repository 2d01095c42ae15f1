"""An invented billing system and its nightly sync. The same day always gives the same rows.

python generate.py 2025-03-18 --fault
"""

import argparse
import os
import random
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any

FAULT_DAY = date(2025, 3, 18)
FIRST_DAY = date(2025, 1, 1)
HEALTHY_DAYS = [FAULT_DAY - timedelta(days=back) for back in range(30, 0, -1)]
CUSTOMERS = 6000
# The fault: the sync changes from "append what is new" to "append everything", and copies these again.
INVOICES_BEFORE_FAULT = 14_882

TABLES = """
create schema if not exists raw;
create table if not exists raw.customers (id integer, country varchar);
create table if not exists raw.invoices (
    id bigint, customer_id integer, plan varchar, amount numeric(12, 2), invoiced_on date,
    sync_row_id bigint, synced_at timestamp
);
insert into raw.customers
select n, case when n % 2 = 0 then 'US' when n % 3 = 0 then 'DE' when n % 5 = 0 then 'JP' else 'GB' end
from generate_series(1, {customers}) as numbers(n)
where not exists (select 1 from raw.customers)
"""
# The sync that runs at the start of a day brings the invoices of the day before.
SYNC = """
insert into raw.invoices
select
    n,
    customer,
    case when customer % 20 = 0 then 'enterprise' when customer % 4 = 0 then 'team' else 'starter' end,
    case when customer % 20 = 0 then 499 when customer % 4 = 0 then 99 else 29 end,
    date '{invoiced_on}',
    {batch} + n,
    timestamp '{day}'
from (select n, 1 + n % {customers} as customer from generate_series({first}, {last}) as numbers(n)) as issued
"""
SYNC_EVERYTHING_AGAIN = """
insert into raw.invoices
select id, customer_id, plan, amount, invoiced_on, {batch} + id, timestamp '{day}'
from raw.invoices
where synced_at < timestamp '{day}'
    and not exists (select 1 from raw.invoices where sync_row_id = {batch} + 1)
"""


@contextmanager
def connect(folder: Path, url: str | None) -> Iterator[Any]:
    """A connection that commits each statement: to Postgres if there is a URL, else to the DuckDB file."""
    if url:
        import psycopg

        connection = psycopg.connect(url, autocommit=True)
    else:
        import duckdb

        connection = duckdb.connect(folder / "warehouse.duckdb")
    with closing(connection):
        yield connection


def invoices_until(day: date) -> int:
    """How many invoices were issued before `day`: about 200 a day, give or take."""
    if day == FIRST_DAY:
        return 0
    eve = FAULT_DAY - timedelta(days=1)
    wobble = 0 if day == eve else random.Random(str(day)).randint(-6, 6)
    return INVOICES_BEFORE_FAULT * (day - FIRST_DAY).days // (eve - FIRST_DAY).days + wobble


def load(warehouse: Any, day: date, fault: bool = False) -> None:
    """Run the syncs up to the one at the start of `day`. Those that have run already add nothing."""
    warehouse.execute(TABLES.format(customers=CUSTOMERS))
    ((newest,),) = warehouse.execute("select max(synced_at) from raw.invoices").fetchall()
    eve = newest.date() if newest else FIRST_DAY
    while eve < day:
        night = eve + timedelta(days=1)
        numbers = {"first": invoices_until(eve) + 1, "last": invoices_until(night)}
        warehouse.execute(
            SYNC.format(invoiced_on=eve, day=night, batch=_batch(night), customers=CUSTOMERS, **numbers)
        )
        eve = night
    if fault:
        warehouse.execute(SYNC_EVERYTHING_AGAIN.format(day=day, batch=_batch(day)))


def _batch(day: date) -> int:
    return (day - FIRST_DAY).days * 1_000_000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run the billing sync up to a day.")
    parser.add_argument("day", type=date.fromisoformat)
    parser.add_argument("--fault", action="store_true", help="append every invoice a second time")
    arguments = parser.parse_args()
    with connect(Path(__file__).parent, os.environ.get("REVENUE_WAREHOUSE")) as connection:
        load(connection, arguments.day, arguments.fault)
