"""The queries that find a source's load and segment run on each warehouse."""

from tests.support.loads import NULLS, duplicates, explained

JSON = {"duckdb": "'{}'::json", "postgres": "'{}'::jsonb"}


def test_the_sync_and_the_segment_are_found(site):
    def sync(number, day, channel, amount):
        meta = JSON.get(site.dialect, "parse_json('{}')").format(f'{{"sync_id": {number}}}')
        return (
            f"select '{channel}' as channel, {amount} as amount, 12 as _airbyte_generation_id, "
            f"timestamptz '{day} 02:10:00+00:00' as _airbyte_extracted_at, {meta} as _airbyte_meta"
        )

    first, second = sync(839, "2026-03-03", "shop", 1), sync(840, "2026-03-04", "web", "null")
    ids = " union all ".join(f"select {number} as id" for number in range(30))
    rows = (
        f"select * from ({first} union all {second}) syncs cross join ({ids}) ids where amount = 1 or id < 20"
    )
    if site.dialect == "postgres":
        site.native(f"create table shop.orders as {rows}")
    elif site.dialect == "bigquery":  # The emulator keeps only declared types.
        columns = (
            "channel string, amount int64, _airbyte_generation_id int64, _airbyte_extracted_at timestamp, "
            "_airbyte_meta json, id int64"
        )
        site.native(f"create table shop.orders ({columns})")
        site.sql(
            f"insert into shop.orders (channel, amount, _airbyte_generation_id, _airbyte_extracted_at, _airbyte_meta, id) {rows}"
        )
    else:
        site.sql(f"create table shop.orders as {rows}")
    with site.dbt_project(["orders"], {}, {}) as project:
        nulls = explained(project, NULLS, named=["channel"])
        copies = explained(project, duplicates())

    named = "One Airbyte sync (id 840, generation 12, 2026-03-04 02:10 UTC)"
    assert f"{named} wrote" in nulls.summary
    assert (nulls.load.wrong_rows, nulls.segment) == (20, "web")
    assert f"{named} appended 20 rows that were already there." in copies.summary
    if site.dialect in ("snowflake", "bigquery"):
        assert sum(">= '2026-02-17'" in sql for sql in site.statements()) >= 2
