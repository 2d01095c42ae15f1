"""An invented helpdesk. The same day always gives the same rows.

python generate.py 2025-03-18 --fault
"""

import argparse
import random
from datetime import date, timedelta
from pathlib import Path

import duckdb

FAULT_DAY = date(2025, 3, 18)
HEALTHY_DAYS = [FAULT_DAY - timedelta(days=back) for back in range(30, 0, -1)]

GROUPS = {
    101: "US East",
    102: "US West",
    103: "Latin America",
    201: "UK and Ireland",
    202: "Continental Europe",
    203: "Middle East and Africa",
    301: "Japan and Korea",
    302: "Oceania",
}
# The fault: support moves most of EMEA's tickets into two groups that the seed has never heard of.
NEW_GROUPS = {204: "EMEA Enterprise", 205: "EMEA Self-serve"}
MOVED_TICKETS = 2410

BACKLOGS = {1: 3450, 2: 2790, 3: 1700}  # on the fault day, by the first digit of the region's groups
WEEKDAY_LOAD = [1.02, 1.0, 0.99, 0.98, 0.97, 0.98, 1.0]  # the backlog grows over the weekend

# A region's tickets are numbered as they arrive. The newest $backlog are open, and older ones are solved.
TICKETS = """
insert into raw.tickets
select
    n * 10 + $region,
    $region * 100 + 1 + n % $groups,
    case when place > $backlog then 'solved' when n % 5 = 0 then 'pending' else 'open' end,
    case when n % 23 = 0 then 'urgent' when n % 7 = 0 then 'high' else 'normal' end,
    $midnight - to_seconds(place * 86400 // $daily),
    $midnight - to_seconds(place * 86400 // $daily // (1 + n % 4)),
    $midnight
from (select range as place, $newest - range as n from range(1, $backlog + 2 * $daily))
"""
MOVE = """
update raw.tickets set group_id = case when id // 10 % 3 = 0 then 204 else 205 end
where id in (select id from raw.tickets where group_id // 100 = 2 order by id desc limit ?)
"""


def load(database: Path, day: date, fault: bool = False) -> None:
    """Replace the raw tables with the helpdesk as it stood at the start of `day`."""
    groups = GROUPS | NEW_GROUPS if fault else GROUPS
    with duckdb.connect(database) as warehouse:
        warehouse.execute("""
            begin;
            create schema if not exists raw;
            create or replace table raw.groups (id integer, name varchar);
            create or replace table raw.tickets (
                id bigint, group_id integer, status varchar, priority varchar,
                created_at timestamp, updated_at timestamp, loaded_at timestamp
            )""")
        warehouse.executemany("insert into raw.groups values (?, ?)", list(groups.items()))
        for region, usual in BACKLOGS.items():
            noise = 1 if day == FAULT_DAY else random.Random(f"{day} {region}").uniform(0.98, 1.02)
            daily = usual // 8
            warehouse.execute(
                TICKETS,
                {
                    "region": region,
                    "groups": sum(group // 100 == region for group in GROUPS),
                    "backlog": round(usual * WEEKDAY_LOAD[day.weekday()] * noise),
                    "daily": daily,
                    "newest": (day - date(2020, 1, 1)).days * daily,
                    "midnight": day,
                },
            )
        if fault:
            warehouse.execute(MOVE, [MOVED_TICKETS])
        warehouse.commit()


def fix(dbt_project: Path) -> None:
    """What the seed's owner does: give the new groups their region."""
    with (dbt_project / "seeds" / "group_regions.csv").open("a") as seed:
        seed.writelines(f"{group},EMEA\n" for group in NEW_GROUPS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Load one day of the helpdesk into warehouse.duckdb.")
    parser.add_argument("day", type=date.fromisoformat)
    parser.add_argument("--fault", action="store_true", help="move tickets into two new groups")
    arguments = parser.parse_args()
    load(Path(__file__).with_name("warehouse.duckdb"), arguments.day, arguments.fault)
