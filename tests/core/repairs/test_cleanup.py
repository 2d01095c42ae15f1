"""The cleanup, its undo and the guard, run on real engines."""

from contextlib import ExitStack, contextmanager
from dataclasses import replace

import duckdb
import psycopg
import pytest
import sqlglot

import dw_core
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.graph import Graph, Node
from dw_core.repairs.edits.cleanup import cleanup_of
from dw_core.repairs.edits.duplicate_rows import DuplicateRows
from dw_core.repairs.edits.guards import add_guard
from dw_core.repairs.edits.text import UnsafeEdit
from dw_core.runtime.repair.plan_inputs import WarehouseMeasures

TABLE = '"Order Lines"'
CREATE = f'create table {TABLE} ("order" int, "Line" int, amount int, doc json, _loaded_at timestamp)'
KEY = ("order", "Line")
ROWS = "(1, 1, 10, '{}', '2026-01-01'), (1, 2, 20, null, '2026-01-01')" + ", (null, 1, 5, null, null)" * 2
ALL = f'select "order", "Line", amount, cast(extract(day from _loaded_at) as int) from {TABLE}'
KEYLESS = [(None, 1, 5, None)] * 2
COPIES = DuplicateRows(
    "db", "raw", "t", "duckdb", ("id", "v", "at"), ("id",), 3, 2, times=("at",), loaded_at="at"
)


class Engine:
    def __init__(self, url, folder):
        self.url, self.folder = url, folder

    @contextmanager
    def connect(self):
        is_file = self.url.startswith("duckdb")
        with (
            duckdb.connect(self.folder / "w.duckdb")
            if is_file
            else psycopg.connect(self.url, autocommit=True) as c
        ):
            yield c

    def run(self, sql):
        with self.connect() as connection:
            connection.execute(sql)

    def rows(self, sql=ALL):
        with self.connect() as connection:
            return sorted(connection.execute(sql).fetchall(), key=str)

    def copies(self, key=KEY):
        graph = Graph()
        graph.add(Node("t", relation=TABLE))
        (self.folder / "dw.yml").write_text(f"warehouse: {self.url}")
        with dw_core.Project.load(self.folder / "dw.yml") as project, ExitStack() as stack:
            return WarehouseMeasures(project, None, graph, DbtProject(), stack).duplicates("t", key)


@pytest.fixture(params=["duckdb", pytest.param("postgres", marks=pytest.mark.slow)])
def engine(request, tmp_path):
    is_file = request.param == "duckdb"
    return Engine(
        "duckdb:///w.duckdb" if is_file else request.getfixturevalue("postgres").database(), tmp_path
    )


@pytest.mark.parametrize(
    ("extra", "kept", "choice"),
    [
        ("(1, 1, 10, '{}', '2026-01-01'), (1, 1, 10, '{}', '2026-01-01')", (1, 1, 10, 1), "are identical"),
        (
            "(1, 1, 10, '{}', '2026-01-03'), (1, 1, 10, '{}', null)",
            (1, 1, 10, 1),
            "differ only in _loaded_at",
        ),
        ("(1, 1, null, '{}', '2026-01-03'), (1, 1, 10, '{}', null)", (1, 1, None, 3), "differ in amount"),
    ],
)
def test_the_cleanup_keeps_one_row_per_key_and_the_undo_returns_the_rest(engine, extra, kept, choice):
    engine.run(f"{CREATE}; insert into {TABLE} values {ROWS}, {extra}")
    before, copies = engine.rows(), engine.copies()
    assert (copies.surplus, copies.keys) == (2, 1)
    assert choice in copies.choice
    clean = [kept, (1, 2, 20, 1), *KEYLESS]
    guarded = add_guard(ALL.replace(TABLE, "{{ source('a', 'b') }}"), ("a", "b"), copies)
    assert engine.rows(guarded.replace("{{ source('a', 'b') }}", TABLE)) == clean

    cleanup = cleanup_of(copies, "inc1")
    engine.run(cleanup.sql)
    assert engine.rows() == clean
    assert engine.rows('select count(*) from "Order Lines__dw_inc1"') == [(2,)]
    with pytest.raises((duckdb.Error, psycopg.Error), match="already exists"):
        engine.run(cleanup.sql)

    engine.run(cleanup.undo)
    with pytest.raises((duckdb.Error, psycopg.Error), match="does not exist"):
        engine.run(cleanup.undo)
    assert engine.rows() == before


def test_copies_that_disagree_are_not_deleted_until_the_owner_gives_an_order(engine):
    engine.run(f"{CREATE}; insert into {TABLE} values {ROWS}, (1, 1, 99, '{{}}', '2026-01-01')")
    before, copies = engine.rows(), engine.copies()
    with pytest.raises((duckdb.Error, psycopg.Error), match=r"(?i)FILL_IN"):
        engine.run(cleanup_of(copies, "inc1").sql)
    assert engine.rows() == before
    engine.run(cleanup_of(copies, "inc1").sql.replace("FILL_IN", "amount desc"))
    assert engine.rows() == [(1, 1, 99, 1), (1, 2, 20, 1), *KEYLESS]


@pytest.mark.slow
def test_postgres_partitions_identities_and_generated_columns_survive(postgres, tmp_path):
    engine = Engine(postgres.database(), tmp_path)
    engine.run(
        f"create table {TABLE} (id int, _row int generated always as identity,"
        " twice int generated always as (id * 2) stored) partition by list (id);"
        f"create table one partition of {TABLE} for values in (1);"
        f"create table rest partition of {TABLE} default; insert into {TABLE} values (1), (1), (2), (3)"
    )
    before, cleanup = engine.rows(f"table {TABLE}"), cleanup_of(engine.copies(("id",)), "inc1")
    engine.run(cleanup.sql)
    assert engine.rows(f"table {TABLE}") == [(1, 1, 2), (2, 3, 4), (3, 4, 6)]
    engine.run(cleanup.undo)
    assert engine.rows(f"table {TABLE}") == before


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery"])
def test_the_hosted_dialects_parse_and_do_the_same_when_translated_to_duckdb(dialect):
    cleanup = cleanup_of(replace(COPIES, dialect=dialect, differing=("at",)), "inc1")
    rows = [(1, "a", 1), (1, "a", 2), (1, "a", 3), (2, "b", 1), (2, "b", 2), (3, "c", 1), (None, "d", 1)]
    with duckdb.connect() as db:
        db.execute("attach ':memory:' as db; create schema db.raw")
        db.execute('create table db.raw.t (id int, v text, "at" int)')
        db.executemany("insert into db.raw.t values (?, ?, ?)", rows)
        for script, expected in ((cleanup.sql, [row for row in rows if row[2] == 1]), (cleanup.undo, rows)):
            db.execute(";".join(sqlglot.transpile(script, dialect, "duckdb")))
            assert db.execute("from db.raw.t order by all").fetchall() == expected


def test_a_long_name_leaves_room_for_the_saved_copys_suffix():
    assert cleanup_of(replace(COPIES, name="x" * 63), "inc1").saved == f"raw.{'x' * 54}__dw_inc1"


@pytest.mark.parametrize(
    ("tail", "ending"),
    [("", ") as t"), (" s", ") s"), (" as s", ") as s"), ("\r\nwhere t.v", ") as t\r\nwhere t.v")],
)
def test_the_guard_keeps_the_alias_or_supplies_the_tables_name(tail, ending):
    source = '-- {{ ref(\'t\') }}\r\nselect * from {{ ref("pkg", "t", v=2) }}' + tail
    guarded = add_guard(source, ("t",), COPIES)
    assert guarded.endswith(ending)
    assert guarded.count("\n") == guarded.count("\r\n")
    assert add_guard(guarded, ("t",), COPIES) == guarded


@pytest.mark.parametrize(
    "source",
    [
        "{{ dbt_utils.star(ref('t')) }}",
        "select * from {{ source('a', 't') }}",
        "select * from {{ ref('t') }} union all select * from {{ ref('t') }}",
        "select {{ ref('t') }}.id from x",
        "select * from {{ ref('t') }} tablesample system (1)",
    ],
)
def test_a_model_that_reads_the_table_in_another_way_gets_no_guard(source):
    with pytest.raises(UnsafeEdit):
        add_guard(source, ("t",), COPIES)
