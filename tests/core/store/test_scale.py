"""What is read often grows with neither ended incidents nor lineage, and gives the same answers."""

import json
from datetime import timedelta

import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

import dw_core
from dw_core.incidents.records import ImpactedNode
from dw_core.mcp import tools
from dw_core.store import holds, l1_totals, schema
from dw_core.store.engine import Store
from tests.support.receipts import AT, full_incident


def steps_of(work):
    """How many instructions SQLite runs for it."""
    steps = []

    def count(connection, _):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    sa.event.listen(sa.pool.Pool, "connect", count)
    try:
        work()
    finally:
        sa.event.remove(sa.pool.Pool, "connect", count)
    return len(steps)


def repeat_rows(connection, table, column, shifts, *conditions):
    rows = connection.execute(sa.select(table).where(*conditions)).mappings().all()
    connection.execute(table.insert(), [{**row, column: row[column] + by} for by in shifts for row in rows])


def test_ended_incidents_are_not_read(shop):
    shop.configure(domain={"autonomy": "L1"})
    shop.break_orders()
    shop.build()
    shop.check()
    shop.break_orders()

    def add_ended(shifts):
        with shop.project.store.write() as connection:
            repeat_rows(connection, schema.incidents, "number", shifts, schema.incidents.c.number == 1)
            for table in (schema.incident_nodes, schema.l1_spans):
                repeat_rows(connection, table, "incident", shifts, table.c.incident == 1)

    def read():
        for command in ("status", "incidents", "tick"):
            assert shop.dw(command).status == 0
        assert len(dw_core.list_incidents(shop.project, touching="main.orders")) == 1
        assert len(tools.get_incident_history(shop.project, "main.orders", 5)["incidents"]) == 5

    add_ended(range(10, 30))
    read()
    few = steps_of(read)
    add_ended(range(30, 2000))
    assert steps_of(read) < 1.1 * few


def test_status_names_the_first_incidents_at_l1_and_its_json_names_all(shop):
    shop.configure(domain={"autonomy": "L1"})
    for _ in range(10):
        shop.break_orders()
    assert "by INC-1, INC-2, INC-3, INC-4, INC-5, INC-6, INC-7, INC-8, and 2 more" in shop.dw("status").out
    (held,) = json.loads(shop.dw("status", "--json").out)["would_have_held"]
    assert held["incidents"] == [f"INC-{number}" for number in range(1, 11)]


def test_the_total_at_l1_is_the_time_that_any_was_open_in_whatever_order_they_ended(tmp_path):
    store = Store("sqlite:///store.db", tmp_path)
    board = (ImpactedNode("board", "dashboard", consumer=True),)
    hour = timedelta(hours=1)

    @settings(max_examples=30, deadline=None)
    @given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9), st.booleans()), min_size=1, max_size=8))
    def check(spans):
        still_open, hours = [], set()
        with store.write() as connection:
            for number, (start, length, ended) in enumerate(spans):
                end = start + length if ended else 40
                hours.update(range(start, end))
                times = {"opened_at": AT + start * hour, "closed_at": AT + end * hour if ended else None}
                incident = full_incident(number=number, holding=False, impact=board, **times)
                if ended:
                    l1_totals.add(connection, incident)
                    l1_totals.add(connection, incident)
                else:
                    still_open.append(incident)
            total = l1_totals.read(connection, still_open, AT + 40 * hour, None)["board"]
            for table in (schema.l1_spans, schema.l1_totals):
                connection.execute(table.delete())
        assert total == (len(spans), len(hours) * hour, list(range(len(spans))))

    check()


def test_a_gate_with_a_long_lineage_finds_every_hold_on_it_and_no_other(store_url):
    lineage = {f"s.t{n}": {"reads": [f"s.t{n - 1}"] if n else []} for n in range(600)}
    with dw_core.Project.load(store=store_url, overrides={"lineage": lineage}) as project:

        def hold(number, nodes):
            with project.store.write() as connection:
                holds.put(connection, f"INC-{number}", nodes, nodes[0], "no rows", number)
            return [hold.incident for hold in dw_core.gate(project, "s.t598").holds]

        assert hold(1, ["s.t599"]) == []
        assert hold(2, list(lineage)) == ["INC-2"]
        assert hold(3, ["s.t7"]) == ["INC-2", "INC-3"]  # From a project that knows less of the lineage.
        assert hold(4, ["a.t\ns.t9"]) == ["INC-2", "INC-3"]
        assert hold(4, [f"a.t{n}" for n in range(6000)]) == ["INC-2", "INC-3"]
        assert hold(5, ["s.t8"]) == ["INC-2", "INC-3", "INC-5"]
