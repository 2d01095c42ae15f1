import pytest

from dw_core.errors import QueryError
from dw_core.warehouse.user_sql import parse_expression, parse_query

DIALECTS = ("postgres", "duckdb", "snowflake", "bigquery")


@pytest.mark.parametrize(
    "sql",
    [
        "select 1; select 2",
        "select 1; -- then\ndrop table t",
        "delete from t",
        "insert into t select 1",
        "update t set a = 1",
        "create table u as select 1",
        "truncate table t",
        "call mend()",
        "commit",
        "set x = 1",
        "explain analyze delete from t",
        "copy t to 'out.csv'",
        "with gone as (delete from t returning 1) select count(*) from gone",
        "select * into u from t",
        "select * from t for update",
        "select nextval('s')",
        "select pg_catalog.pg_terminate_backend(1)",
        """select "set_config"('a', 'b', false)""",
        "select system$cancel_all_queries(1)",
        "select * from checkpoint()",
        "select 'unclosed",
        "select",
        "-- nothing",
        "",
        pytest.param("select " + "(" * 600 + "1" + ")" * 600, id="deep"),
    ],
)
def test_what_is_not_one_query_that_reads_is_refused(sql):
    for dialect in DIALECTS:
        if dialect == "bigquery" and '"' in sql:
            continue
        for parse in (parse_query, parse_expression):
            with pytest.raises(QueryError, match="Write one"):
                parse(sql, dialect)


@pytest.mark.parametrize(
    ("sql", "sent"),
    [
        ("select 1; -- done", "SELECT 1"),
        ("(select ';' as deleted)", "SELECT ';' AS deleted"),
        ("select 1 -- */ ; drop table t", "SELECT 1"),
        (
            "with a as (select 1) select 2 union all select 3",
            "WITH a AS (SELECT 1) SELECT 2 UNION ALL SELECT 3",
        ),
    ],
)
def test_a_query_is_sent_as_it_was_parsed(sql, sent):
    for dialect in DIALECTS:
        assert parse_query(sql, dialect).sql(dialect) == sent


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "COUNT(*) FILTER(WHERE a > 0)"),
        ("postgres", "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY a)"),
        ("postgres", "SUM(a) / (SELECT COUNT(*) FROM t)"),
        ("postgres", "(SELECT 1)"),
        ("postgres", "doc ->> 'k' IS DISTINCT FROM 'x'"),
        ("postgres", "a AT TIME ZONE 'UTC'"),
        ("postgres", "NOT EXISTS(SELECT 1)"),
        ("postgres", "shop.margin(a)"),
        ("duckdb", "CASE WHEN a THEN 1 END"),
        ("duckdb", "a LIKE 'x!%' ESCAPE '!'"),
        ("snowflake", "COUNT_IF(a ILIKE ANY ('x', 'y'))"),
        ("bigquery", "APPROX_QUANTILES(a, 2)[OFFSET(1)]"),
        ("bigquery", "SAFE.LOG(a)"),
        ("bigquery", "_PARTITIONDATE BETWEEN '2026-01-01' AND '2026-02-01'"),
    ],
)
def test_each_engines_expressions_are_taken(dialect, sql):
    assert parse_expression(sql, dialect).sql(dialect).replace(" ", "") == sql.replace(" ", "")


@pytest.mark.parametrize("sql", ["1, 2", "1 from t", "true) or (true", "select 1", "sum(a) total", "*"])
def test_an_expression_cannot_reach_outside_its_place(sql):
    with pytest.raises(QueryError, match="one SQL expression"):
        parse_expression(sql, "postgres")
