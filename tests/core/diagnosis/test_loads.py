"""Which load brought a source's wrong rows, and which segment has them."""

import json

import pytest

from dw_core.incidents.diagnosis import Diagnosis
from dw_core.sql.expressions import output_column
from dw_core.views.diagnosis import diagnosis_json
from tests.support.loads import LOST, NULLS, duplicates, explained
from tests.support.warehouses import DuckDbSite

# Four nightly loads of 100 rows, from March 1 to 4. Each takes five minutes.
ROWS = """
select day, n, day * 100 + n as id,
    timestamp '2026-02-28 02:10:00' + to_days(day::int) + to_seconds(3 * n) as t
from range(1, 5) days(day), range(100) numbers(n)
"""
AIRBYTE = """t as _airbyte_extracted_at, 12 as _airbyte_generation_id,
    json_object('changes', [], 'sync_id', 836 + day) as _airbyte_meta"""
FIVETRAN = "t::timestamptz as _fivetran_synced"
DLT = "(1772244600 + day * 86400) || '.25' as _dlt_load_id"
LAST_LOAD = "day = 4 and n < 30"


@pytest.fixture
def ask(tmp_path):
    def ask(stamps, finding=NULLS, *, nulls=LAST_LOAD, key="id", loaded_at_field=None, **options):
        site = DuckDbSite(tmp_path)
        site.native(
            "set timezone = 'UTC'",
            f"create table shop.orders as select {key} as id, "
            f"case when not ({nulls}) then n end as amount, {stamps} from ({ROWS})",
        )
        source = {"name": "orders", "source_name": "raw", "relation_name": "shop.orders"}
        source |= {"resource_type": "source", "loaded_at_field": loaded_at_field}
        manifest = {"nodes": {}, "sources": {"source.p.raw.orders": source}}
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        with site.project(dbt={"manifest": "manifest.json"}) as project:
            return explained(project, finding, **options)

    return ask


@pytest.mark.parametrize(
    ("stamps", "named"),
    [
        (AIRBYTE, "Airbyte sync (id 840, generation 12, 2026-03-04 02:10 UTC)"),
        (
            "t as _airbyte_extracted_at, 3 as _airbyte_generation_id",
            "Airbyte sync (generation 3, 2026-03-04 02:10 UTC)",
        ),
        ("t as _airbyte_extracted_at, '{' as _airbyte_meta", "Airbyte sync (2026-03-04 02:10 UTC)"),
        ("t as _airbyte_emitted_at", "Airbyte sync (2026-03-04 02:10 UTC)"),
        (DLT, "dlt load (id 1772590200.25, 2026-03-04 02:10 UTC)"),
        (FIVETRAN, "Fivetran sync (2026-03-04 02:10 UTC)"),
        ("strftime(t, '%Y-%m-%dT%H:%M:%SZ') as _sdc_batched_at", "Singer load (2026-03-04 02:10 UTC)"),
        ("t as updated_at, t as ingested_at", "load (2026-03-04 02:10 UTC, going by ingested_at)"),
    ],
)
def test_the_load_is_named_from_what_its_loader_left(ask, stamps, named):
    assert ask(stamps).summary == f"Cause. One {named} wrote all 30 wrong rows, among its 100 rows."


def test_dbts_loaded_at_field_may_be_an_expression(ask):
    found = ask("t::text as seen", loaded_at_field="seen::timestamp")
    assert "One load (2026-03-04 02:10 UTC, going by seen::timestamp)" in found.summary


@pytest.mark.parametrize(
    ("key", "differing", "said"),
    [
        ("if(day = 4, id - 200, id)", ("_airbyte_meta",), "appended 100 rows that were already there."),
        ("if(day = 4, id - 200, id)", ("amount",), "appended 100 rows whose key was already there."),
        ("if(day = 4, 400 + n // 2, id)", (), "wrote 50 rows with a repeated key, and at least one"),
        ("case when n < 9 then null when day = 4 then id - 200 else id end", (), "appended 91 rows"),
    ],
)
def test_duplicates_are_put_down_to_the_later_copies(ask, key, differing, said):
    assert (
        f"generation 12, 2026-03-04 02:10 UTC) {said}" in ask(AIRBYTE, duplicates(differing), key=key).summary
    )


def test_rows_from_many_loads_are_dated_from_the_first(ask):
    found = ask(AIRBYTE, nulls="day > 1 and n < 30")
    assert "3 Airbyte syncs wrote all 90 wrong rows, from 2026-03-02 02:10 UTC to 2026-03-04" in found.summary
    assert (found.load.loads, found.load.load_id) == (3, None)


def test_a_load_stands_out_from_the_nulls_that_every_load_has(ask):
    found = ask(DLT, nulls="n < 5 or day = 4 and n < 60")
    assert "wrote 60 of the 75 wrong rows" in found.summary
    assert found.evidence == ("Such rows are 60.0% of what was loaded then, and usually 5.0%.",)


def test_an_old_fault_does_not_date_a_new_one(ask):
    assert "02:10 UTC) wrote 30 of the 60 wrong rows" in ask(DLT, nulls="day in (1, 4) and n < 30").summary


def test_a_load_before_the_last_good_build_is_not_blamed(ask):
    found = ask(DLT, nulls="day = 1")
    assert found.load.before_good_build
    assert "may have been changed in place" in found.summary


def test_a_table_that_is_replaced_does_not_tell_when_the_fault_came(ask):
    assert "wrote the whole table" in ask("'1772590200.25' as _dlt_load_id").summary


@pytest.mark.parametrize(
    ("stamps", "said"),
    [
        ("t::date as load_date", "Going by load_date, all 30 wrong rows came on 2026-03-04."),
        (
            "timestamp '2026-03-03' + to_minutes(5 * id) as _fivetran_synced",
            "all 30 wrong rows came from 2026-03-04 09:00 UTC to 2026-03-04 11:55 UTC.",
        ),
    ],
)
def test_days_and_streams_are_not_called_one_load(ask, stamps, said):
    found = ask(stamps)
    assert said in found.summary
    assert found.load.loads is None


def test_without_wrong_rows_the_recent_loads_are_evidence_only(ask):
    found = ask(f"{FIVETRAN}, {LAST_LOAD} as _fivetran_deleted", LOST)
    assert found.summary == "Cause."
    assert found.evidence == (
        "Since the last good build, one Fivetran sync (2026-03-04 02:10 UTC) wrote 100 rows. "
        "The table has 100 rows from a typical earlier one. "
        "Fivetran has marked 30 of the 100 rows as deleted.",
    )


def test_the_caller_may_say_which_rows_are_wrong(ask):
    found = ask(AIRBYTE, LOST, wrong_rows=output_column("id") >= 490)
    (finding,) = diagnosis_json(Diagnosis(findings=(found,)))["findings"]
    assert (finding["load"]["load_id"], finding["load"]["wrong_rows"]) == ("840", 10)


def test_an_id_that_is_no_number_is_not_repeated(ask):
    found = ask("t as _airbyte_extracted_at, json_object('sync_id', '<b>' || day) as _airbyte_meta")
    assert found.load.loads == 1
    assert "<b>" not in repr(found)


@pytest.mark.parametrize(
    ("column", "named", "said"),
    [
        ("channel", ["channel"], 'channel "web\\n"'),
        ("channel", [], "one label of channel"),
        ("gender", ["gender"], "one label of gender"),
    ],
)
def test_a_label_is_named_only_where_that_is_allowed(ask, column, named, said):
    found = ask(f"if(n < 30, 'web' || chr(10), 'shop') as {column}", named=named)
    assert found.summary == f"Cause. All 30 wrong rows have {said}, which 30.0% of all rows have."
    assert found.segment_column == column
    assert ("web" in repr(found)) == ("web" in said)


@pytest.mark.parametrize(
    "labels",
    ["if(n < 80, 'a', 'b')", "if(n < 25, 'a', 'b')", "if(n < 30, 'a', id::text)", "if(n < 30, null, 'b')"],
)
def test_a_common_or_partial_label_or_free_text_is_no_segment(ask, labels):
    assert ask(f"{labels} as channel") == NULLS


@pytest.mark.parametrize(
    ("stamps", "options"),
    [
        (AIRBYTE, {"max_queries": 1}),
        (AIRBYTE, {"wrong_rows": output_column("gone") > 0}),
        ("'soon' as _dlt_load_id", {}),
        ("null::timestamp as _fivetran_synced", {}),
        ("t as updated_at", {}),
        ("t", {"loaded_at_field": "t +"}),
    ],
)
def test_what_cannot_be_measured_leaves_the_finding_as_it_was(ask, stamps, options):
    assert ask(stamps, **options) == NULLS
