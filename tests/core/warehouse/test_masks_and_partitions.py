"""What the catalogue says of masks and partitions, and what checks make of it."""

import pytest

from tests.core.warehouse.test_bigquery import report_table

pytestmark = pytest.mark.slow


def label(column, text):
    """SECURITY LABEL needs a provider's library, so write the row that it would."""
    return (
        f"insert into pg_seclabel values ('shop.people'::regclass, 'pg_class'::regclass, {column},"
        f" 'anon', '{text}')"
    )


def test_postgres_finds_new_rows_by_the_range_partition_key(on_postgres):
    on_postgres.native(
        "create table shop.visits (created_at date, day date) partition by range (day)",
        "create table shop.all_visits partition of shop.visits default",
        "insert into shop.visits select date '2026-03-01' - n, date '2026-03-01' - n"
        " from generate_series(0, 9) n",
    )
    details = {result.check: result.detail for result in on_postgres.check("shop.visits").results}
    assert details["new_rows"] == "new rows are found by day, as the table is partitioned by it"


@pytest.mark.parametrize(
    ("text", "value", "check", "outcome"),
    [
        ("MASKED WITH VALUE NULL", "null", "null_rate", "warn"),
        ("masked with value 0", "0", "unique", "warn"),
        ("MASKED WITH VALUE 0", "n / 2", "unique", "fail"),
        ("MASKED WITH VALUE NULL", "nullif(n % 2, 0) * n", "null_rate", "fail"),
        ("NOT MASKED", "0", "unique", "fail"),
    ],
)
def test_only_a_failure_that_a_mask_explains_is_a_warning(on_postgres, text, value, check, outcome):
    on_postgres.native(
        f"create table shop.people as select ({value})::int as badge from generate_series(1, 50) n",
        label(1, text),
    )
    report = on_postgres.check("shop.people", {"key": "badge", "null_rate": {"max": "5%"}})
    result = next(result for result in report.results if result.check == check)
    assert (result.outcome, "badge is masked" in result.detail) == (outcome, outcome == "warn")
    assert report.outcome == outcome


def test_bigquery_gives_policies_and_the_partition_column(on_bigquery):
    fields = [
        {"name": "day", "type": "DATE", "policyTags": {"names": []}},
        {"name": "tagged", "type": "STRING", "policyTags": {"names": ["taxonomies/1/policyTags/2"]}},
        {"name": "ruled", "type": "STRING", "dataPolicies": [{"name": "dataPolicies/3"}]},
    ]
    partitioning = {"type": "DAY", "field": "day"}
    report_table(on_bigquery, "people", schema={"fields": fields}, timePartitioning=partitioning)
    with on_bigquery.open() as warehouse:
        relation = warehouse.describe("shop.people")
    assert (relation.masked, relation.partition_column) == ({"tagged", "ruled"}, "day")


def test_snowflake_gives_the_columns_that_have_a_policy(on_snowflake, monkeypatch):
    """The stand-in has no policies, so one is put into its answer, under the heading that it gives."""
    on_snowflake.native("create table shop.people (id int, badge text)")
    with on_snowflake.connect() as connection:
        headings = [
            each.name for each in connection.cursor().execute("describe table shop.people").description
        ]
    with on_snowflake.open() as warehouse:
        run = warehouse.run

        def run_with_policy(sql, **options):
            rows = [list(row) for row in run(sql, **options)]
            if sql.startswith("DESCRIBE"):
                rows[1][headings.index("policy name")] = "SHOP.HIDE"
            return rows

        monkeypatch.setattr(warehouse, "run", run_with_policy)
        assert warehouse.describe("shop.people").masked == {"BADGE"}
