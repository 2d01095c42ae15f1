"""The test that a plan derives from a failed check finds rows now, and none after the repair."""

import re
from dataclasses import replace

import pytest

from dw_core.checks.results import Outcome, Result
from dw_core.incidents.diagnosis import Diagnosis, Finding
from dw_core.repairs.edits.diffs import apply_patch, read_diff
from dw_core.runtime.repair.planning import plan_repair
from tests.support.depot import NEW_HUB, Depot

pytestmark = pytest.mark.slow
GOOD = """
    create or replace table parcel_log as
    select range as id, range % 2 as hub, 'north' as zone, 10.0::double + range % 3 as weight,
        date '2026-03-01' + (range // 100)::int as day
    from range(400)
"""
SETTINGS = {
    "columns": {
        "weight": {"min": 0, "max": 50, "tolerance": 2},
        "zone": {"accepted_values": ["north", "l'est"]},
        "hub": {"references": {"table": "zones", "column": "hub", "filter": "zone <> 'closed'"}},
    },
    "metrics": {
        "mean": {"expr": "avg(weight)"},
        "by_zone": {"expr": "avg(weight)", "by": "zone"},
        "jinja": {"expr": "avg(weight)", "filter": "zone <> '{{ x }}'"},
    },
    "window": "day",
}
NEWEST = "where day = '2026-03-04'"


def failed(check, value, column=None, name=None, **bounds):
    return Result(check, Outcome.FAIL, value, column, name, **bounds)


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    with Depot(tmp_path_factory.mktemp("depot")) as made:
        made.break_with(NEW_HUB)
        yield made


def steps_for(depot, fault, result, settings=SETTINGS):
    depot.sql(f"{GOOD}; {fault}")
    failure = replace(depot.incident.failures[0], results=(result,), settings=settings)
    finding = Finding("source_values", "raw.parcels", "", failed_table=failure.table, failed_check=result.key)
    incident = replace(depot.incident, failures=(failure,), diagnosis=Diagnosis(findings=(finding,)))
    return {step.id: step for step in plan_repair(depot.project, incident).steps}


def update(change, rows=NEWEST):
    return f"update parcel_log set {change} {rows}"


@pytest.mark.parametrize(
    ("fault", "result"),
    [
        (update("weight = -1"), failed("range", 100, "weight", high=2)),
        (update("zone = 'secret'"), failed("accepted_values", 100, "zone", high=0)),
        (update("hub = 98765"), failed("references", 100, "hub", high=0)),
        (update("zone = null"), failed("null_rate", 1, "zone", expected=0, high=0.01)),
        (update("weight = null", ""), failed("null_rate", 1, "weight", expected=0.1, high=0.2)),
        (update("zone = ' '"), failed("values", 1, "zone", "blanks", expected=0, high=0.06)),
        (update("weight = 0"), failed("values", 1, "weight", "zeros", expected=0, high=0.06)),
        (update("weight = -weight"), failed("values", 1, "weight", "sign", expected=0, high=0.06)),
        (update("weight = weight * 100"), failed("values", 1097, "weight", "level", expected=11, high=17)),
        (update("weight = weight / 10"), failed("metric", 1.1, name="mean", expected=11, low=9, high=13)),
        (update("weight = weight * 10", ""), failed("metric", 110, name="mean", high=20)),
        ("delete from parcel_log where id < 150", failed("row_count", 250, expected=400, low=380)),
        ("delete from parcel_log where id > 319", failed("new_rows", 20, expected=100, low=70)),
        ("delete from parcel_log where id < 90", failed("old_rows", 0.3, name="lost", expected=0, high=0.01)),
    ],
)
def test_it_fails_now_and_passes_after_the_repair(depot, fault, result):
    steps = steps_for(depot, fault, result)
    assert not re.search("secret|98765", repr(steps))
    (patch,) = read_diff(steps["diff"].body)
    query = re.sub(r"\{\{ ref\('(\w+)'\) }}", r"\1", apply_patch(patch, None))
    assert depot.sql(query)
    depot.sql(GOOD)
    assert not depot.sql(query)


@pytest.mark.parametrize(
    ("column", "rule", "check", "expected"),
    [
        ("zone", {"accepted_values": ["north", "true"]}, "accepted_values", '"true"'),
        ("hub", {"accepted_values": [0, 1]}, "accepted_values", "quote: false"),
        ("hub", {"references": "zones.hub"}, "references", "to: ref('zones')"),
    ],
)
def test_dbts_own_test_is_used_where_it_says_the_same(depot, column, rule, check, expected):
    result = failed(check, 100, column, high=0)
    steps = steps_for(depot, update(f"{column} = 9"), result, {"columns": {column: rule}})
    assert "models/_parcel_log.yml" in steps["diff"].body
    assert expected in steps["diff"].body


@pytest.mark.parametrize(
    "result",
    [
        failed("metric", 500, name="mean", expected=11, high=13),
        failed("metric", 110, name="by_zone", segment="north", expected=11, high=13),
        failed("metric", 110, name="jinja", expected=11, high=13),
        failed("values", 1, "zone", "renamed label", expected=0, high=0.1),
    ],
)
def test_none_is_written_that_would_measure_something_else_or_name_a_label(depot, result):
    assert "diff" not in steps_for(depot, update("weight = weight * 10", ""), result)
