"""Invented card payments. The same day always gives the same rows.

python generate.py 2025-03-18 --fault
"""

import argparse
from datetime import date, timedelta
from pathlib import Path

import duckdb

FIRST_DAY = date(2025, 2, 1)
FAULT_DAY = date(2025, 3, 18)
# A few checks will do, since the first one learns from the weeks that the table already holds.
HEALTHY_DAYS = [FAULT_DAY - timedelta(days=back) for back in range(3, 0, -1)]

# About 1,200 payments a day, of 5 to 250 euros. The fault gives those of the last day in cents.
PAYMENTS = """
create or replace table raw.payments as
select
    id,
    ['card', 'card', 'wallet', 'transfer'][1 + cast(hash(id, 'method') % 4 as integer)] as method,
    cast(round(5 * pow(50, hash(id, 'amount') % 10000 / 10000), 2) as decimal(12, 2))
        * case when $fault and paid_at >= $midnight - interval 1 day then 100 else 1 end as amount,
    paid_at
from (select range as id, $first_day + to_seconds(range * 60) as paid_at from range($days * 1440))
where hash(id, 'paid') % 6 > 0
"""
IN_EUROS = f"""\
    -- The provider has sent cents since this day.
    cast(
        case when paid_at >= '{FAULT_DAY - timedelta(days=1)}' then amount / 100 else amount end
        as decimal(12, 2)
    ) as amount,
"""


def load(database: Path, day: date, fault: bool = False) -> None:
    """Replace the raw table with the payments up to the start of `day`."""
    parameters = {"first_day": FIRST_DAY, "days": (day - FIRST_DAY).days, "midnight": day, "fault": fault}
    with duckdb.connect(database) as warehouse:
        warehouse.execute("create schema if not exists raw")
        warehouse.execute(PAYMENTS, parameters)


def fix(dbt_project: Path) -> None:
    """What the model's owner does: turn the cents back into euros."""
    model = dbt_project / "models" / "staging" / "stg_payments.sql"
    model.write_text(model.read_text().replace("    cast(amount as decimal(12, 2)) as amount,\n", IN_EUROS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Load the payments up to a day into warehouse.duckdb.")
    parser.add_argument("day", type=date.fromisoformat)
    parser.add_argument("--fault", action="store_true", help="give the last day's amounts in cents")
    arguments = parser.parse_args()
    load(Path(__file__).with_name("warehouse.duckdb"), arguments.day, arguments.fault)
