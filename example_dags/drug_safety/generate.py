"""Invented adverse events and an invented medical dictionary. The same day always gives the same rows.

python generate.py 2025-03-18 --fault
"""

import argparse
import random
from datetime import date, timedelta
from pathlib import Path

import duckdb

FAULT_DAY = date(2025, 3, 18)
HEALTHY_DAYS = [FAULT_DAY - timedelta(days=back) for back in range(30, 0, -1)]

EVENTS = 12_000  # on the fault day, of which
UNCODED = 36  # are still waiting for a coder

# Forty preferred terms with five synonyms each. Release 8 retires the first twelve terms.
TERMS = """
create or replace table raw.dictionary_terms as
select
    cast(70000 + range as integer) as term_code,
    pt_name || ', ' || ['unspecified', 'mild', 'acute', 'recurrent', 'severe'][1 + range // 40] as term_name,
    cast(500 + range % 40 as integer) as pt_code,
    pt_name,
    not ($release = 8 and range < 12) as is_current,
    cast($release as integer) as release,
    cast($loaded_at as timestamp) as loaded_at
from (
    select
        range,
        ['Scalp', 'Eyelid', 'Jaw', 'Shoulder', 'Wrist', 'Rib', 'Shin', 'Heel'][1 + range % 8]
        || [' tingle', ' flutter', ' glow', ' creak', ' chill'][1 + range % 40 // 8] as pt_name
    from range(200)
)
"""
# Events are numbered as they arrive. Three in fifty use one of the terms that will be retired.
ADVERSE_EVENTS = """
create or replace table raw.adverse_events as
select
    id,
    id * 2 // 3 as case_id,
    ['Examplol', 'Fictamine', 'Placebrex'][1 + id * 2 // 3 % 3] as product,
    cast(case
        when place <= $uncoded then null
        when id % 50 < 3 then 70000 + id // 50 % 12
        else 70012 + id * 37 % 188
    end as integer) as term_code,
    case when id % 11 = 0 then 'serious' else 'not serious' end as seriousness,
    $midnight - to_seconds(place * 86400 // 33) as received_at,
    cast($midnight as timestamp) as loaded_at
from (select range as place, $newest - range as id from range(1, $events + 1))
"""


def load(database: Path, day: date, fault: bool = False) -> None:
    """Replace the raw tables as they stood at the start of `day`. The fault is a new dictionary release."""
    chance = random.Random(str(day))
    spread = 0 if day == FAULT_DAY else 1
    with duckdb.connect(database) as warehouse:
        warehouse.execute("begin; create schema if not exists raw")
        warehouse.execute(
            TERMS, {"release": 8 if fault else 7, "loaded_at": day if fault else date(2024, 9, 2)}
        )
        warehouse.execute(
            ADVERSE_EVENTS,
            {
                "events": EVENTS + spread * chance.randint(-60, 60),
                "uncoded": UNCODED + spread * chance.randint(-6, 6),
                "newest": (day - date(2020, 1, 1)).days * 33,
                "midnight": day,
            },
        )
        warehouse.commit()


def fix(dbt_project: Path) -> None:
    """What the model's owner does: a retired term still has a preferred term, so join on the code alone."""
    model = dbt_project / "models" / "marts" / "fct_coded_events.sql"
    model.write_text(model.read_text().replace("    and terms.is_current\n", ""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Load one day of safety data into warehouse.duckdb.")
    parser.add_argument("day", type=date.fromisoformat)
    parser.add_argument("--fault", action="store_true", help="load the release that retires some terms")
    arguments = parser.parse_args()
    load(Path(__file__).with_name("warehouse.duckdb"), arguments.day, arguments.fault)
