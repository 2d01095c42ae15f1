"""A model that is taken apart for diagnosis, and put together again, gives the rows that it gave before."""

import pytest
from sqlglot import exp

import dw_core
from dw_core.sql.expressions import output_columns
from dw_core.sql.fragments import from_output
from dw_core.sql.query_graph import QueryGraph, StoredTable, TableName
from dw_core.warehouse.engines import traits_of
from dw_core.warehouse.user_sql import parse_query

ROWS = [(1, 3, "A"), (1, 4, "a"), (2, 9, None), (2, -9, "b")]
VALUES = ", ".join(exp.convert(row).sql() for row in ROWS)
HAVING = [
    "select coalesce(s, 'x') as s, count(*) as n from t group by t.s having s is not null",
    "select -amount as amount, count(*) as n from t group by t.amount having sum(amount) > 0",
    "select id, sum(amount) as amount from t group by id having max(amount) > 5",
]
QUALIFY = (
    "select id, -amount as amount from t qualify row_number() over (partition by id order by amount) = 1"
)
ALIASES = ["select id, sum(amount) as amount from t group by id having amount > 5", QUALIFY]


class Model:
    def __init__(self, sql, dialect):
        self.sql, self.dialect = sql, dialect

    def identify(self, name):
        return TableName("t", name)

    def describe(self, name):
        fold = str.upper if self.dialect == "snowflake" else str
        return StoredTable(exp.table_("t"), tuple(map(fold, ("id", "amount", "s", "doc"))))

    def query_of(self, model):
        return parse_query(self.sql, self.dialect)


def rewritten(sql, dialect):
    traits = traits_of(dialect)
    graph = QueryGraph(Model(sql, dialect), dialect, traits.first_values_column)
    node = graph.definition("model")
    return traits.write(graph.expand(from_output(node).select(*output_columns(node.columns))))


def assert_same_rows(run, sql, dialect):
    before = run(sql)
    assert before
    assert sorted(run(rewritten(sql, dialect)), key=str) == sorted(before, key=str)


@pytest.mark.parametrize(
    "sql",
    [
        *HAVING,
        *ALIASES,
        "select doc.Name as a, t.doc.Items[0].Sku as b from t",
        "select to_json({'Key': id}) as a from t",
        "select col0 + id as a from t, (values (1, 2))",
    ],
)
def test_on_duckdb(sql):
    import duckdb

    with duckdb.connect() as database:
        doc = """'{"Name": "n", "Items": [{"Sku": 7}]}'::json as doc"""
        database.execute(f"create table t as select *, {doc} from (values {VALUES}) v (id, amount, s)")
        assert_same_rows(lambda query: database.execute(query).fetchall(), sql, "duckdb")


@pytest.mark.slow
def test_on_postgres(on_postgres):
    on_postgres.native(
        f"create table t as select * from (values {VALUES}) v (id, amount, s)",
        """create function "Twice"(int) returns int as 'select 2 * $1' language sql""",
    )
    others = ['select "Twice"(id) as a from t', "select column2 + id as a from t, (values (1, 2)) as v"]
    with on_postgres.open() as warehouse:
        for sql in (*HAVING, *others):
            assert_same_rows(warehouse.run, sql, "postgres")
    report = on_postgres.check("public.t", {"metrics": {"m": {"expr": 'max("Twice"(id))'}}})
    assert [result.value for result in report.results if result.check == "metric"] == [4]


@pytest.mark.slow
def test_on_bigquerys_own_evaluator(zetasql):
    def run(sql):
        return zetasql.rows(sql, "t", {"id": "INT64", "amount": "INT64", "s": "STRING"}, ROWS)

    document = """parse_json('{"Name": "n", "Items": [{"Sku": "k"}]}') as j"""
    others = [
        "select lower(s) as s, count(*) as n from t group by 1 having s = 'a'",
        f"select string(j.Name) as a, string(d.j.Items[0].Sku) as b from (select {document}) as d",
        f"select string(x.Sku) as a from (select {document}) as d, unnest(json_query_array(j.Items)) as x",
        "select to_json_string(struct(id as UserId)) as a from t",
    ]
    for sql in (*HAVING[:2], *ALIASES, *others):
        assert_same_rows(run, sql, "bigquery")


@pytest.mark.parametrize(
    ("dialect", "sql", "kept"),
    [
        ("bigquery", "select Utils.MyFunc(id) as a from t", " Utils.MyFunc("),
        ("bigquery", "select `My-Project.Utils.MyFunc`(id) as a from t", "`My-Project.Utils.MyFunc`("),
        ("snowflake", 'select "myFunc"(id) as a from t', '"myFunc"('),
        ("snowflake", "select doc[0].Name as a from t", "[0].Name "),
        ("snowflake", "select {'Key': id} as a from t", "'Key'"),
        ("snowflake", "select column2 as a from values (1, 2)", '("COLUMN1", "COLUMN2")'),
    ],
)
def test_names_that_no_stand_in_reads_by_case_stay_as_written(dialect, sql, kept):
    assert kept in rewritten(sql, dialect)


@pytest.mark.parametrize(
    "model",
    [
        "select (doc.Id)::int as id from shop.loaded",
        "select coalesce(id, 5) * 0 as id from shop.loaded group by loaded.id having id is null or id = 1",
        "select id from shop.loaded join (values (1)) on id = col0 cross join range(2)",
    ],
)
def test_a_model_that_gives_its_tables_duplicates_is_not_called_out_of_date(on_duckdb, model):
    on_duckdb.native(
        "create table shop.loaded as"
        """ from (values (1, '{"Id": 1}'::json), (null, '{"Id": 1}')) v (id, doc)""",
        f"create table shop.orders as {model}",
    )
    with on_duckdb.dbt_project(["loaded"], {"orders": model}, {"orders": {"key": "id"}}) as project:
        diagnosis = dw_core.get_incident(project, dw_core.check(project, "orders").incident).diagnosis
    assert "not_rebuilt" not in [finding.kind for finding in diagnosis.findings]
    assert not [line for line in diagnosis.ruled_out if "could not be measured" in line]
