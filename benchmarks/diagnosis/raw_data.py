"""Deliver a day's raw data to a working copy: as seed files, or as source tables in its warehouse."""

import re
from pathlib import Path

import duckdb

from .definitions import BenchmarkError, RawData, Scenario

WAREHOUSE = "warehouse.duckdb"
OFFLINE = {"autoinstall_known_extensions": False}
# Seeds are read as text, so that the values that nobody changed are written back as they were.
SEED_OPTIONS = "header = true, all_varchar = true, delim = ',', quote = '\"', escape = '\"'"


def deliver(scenario: Scenario, day: int, original: Path, copy: Path) -> None:
    """Put into `copy` those rows of the project in `original` that have arrived by that day."""
    if scenario.project.raw.source_schema is None:
        _write_seeds(scenario, day, original, copy)
    else:
        _load_sources(scenario, day, original, copy)


def change_seed(raw: RawData, copy: Path, seed: str, sql: str) -> None:
    """Run SQL on a seed's file, as a table of that name whose columns are all text."""
    files = _files(raw, copy)
    if seed not in files:
        raise BenchmarkError(f"There is no seed {seed}. Choose from {', '.join(files)}.")
    before = files[seed].read_bytes()
    with duckdb.connect(config=OFFLINE) as connection:
        connection.execute(f"create table \"{seed}\" as from read_csv('{files[seed]}', {SEED_OPTIONS})")
        connection.execute(sql)
        connection.execute(f"copy \"{seed}\" to '{files[seed]}' (header)")
    if files[seed].read_bytes() == before:
        raise BenchmarkError(f"This changed nothing in the seed {seed}: {sql}")


def change_sources(raw: RawData, copy: Path, sql: str) -> None:
    """Run SQL in the warehouse, in the schema of the sources."""
    if raw.source_schema is None:
        raise BenchmarkError("This project has no sources. Name a `seed` in the step.")
    with duckdb.connect(copy / WAREHOUSE, config=OFFLINE) as connection:
        connection.execute(f"use {raw.source_schema}")
        answer = connection.execute(sql).fetchall()
    if answer == [(0,)]:
        raise BenchmarkError(f"This changed no row: {sql}")


def _write_seeds(scenario: Scenario, day: int, original: Path, copy: Path) -> None:
    files = _files(scenario.project.raw, original)
    with duckdb.connect(config=OFFLINE) as connection:
        for table, path in files.items():
            connection.execute(f"create view \"{table}\" as from read_csv('{path}', {SEED_OPTIONS})")
        for table, path in files.items():
            destination = copy / path.relative_to(original)
            connection.execute(f"copy ({_arrived_rows(scenario, day, table)}) to '{destination}' (header)")


def _load_sources(scenario: Scenario, day: int, original: Path, copy: Path) -> None:
    raw = scenario.project.raw
    files = _files(raw, original)
    with duckdb.connect(config=OFFLINE) as connection:
        connection.execute(f"attach '{copy / WAREHOUSE}' as warehouse")
        connection.execute(f"create schema if not exists warehouse.{raw.source_schema}")
        for table, path in files.items():
            connection.execute(f"create table \"{table}\" as from read_csv('{path}', header = true)")
        for table in files:
            destination = f'warehouse.{raw.source_schema}."{table}"'
            rows = _arrived_rows(scenario, day, table)
            connection.execute(f"create or replace table {destination} as {rows}")
    for sql in raw.after_load:
        change_sources(raw, copy, sql)


def _arrived_rows(scenario: Scenario, day: int, table: str) -> str:
    query = f'select * from "{table}"'
    if scenario.growth is None or table not in scenario.growth.arrived:
        return query
    condition = scenario.fill_dates(scenario.growth.arrived[table], day)
    return f"{query} where {condition} order by all"


def _files(raw: RawData, folder: Path) -> dict[str, Path]:
    files = {}
    for path in sorted(folder.glob(raw.files)):
        table = re.sub(f"^{raw.table_name}$", r"\1", path.stem)
        files[table] = path
    return files
