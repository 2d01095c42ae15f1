"""Edits since the last good build: each is tested by measuring its last good SQL on today's inputs."""

import pytest

from dw_core.store.named_values import CODE_VERSIONS
from tests.support.dbt_pipeline import Pipeline, causes

pytestmark = pytest.mark.slow
LATEST = "select * from @orders qualify row_number() over (partition by id order by version desc) = 1"
SALES = "select o.id, o.amount, s.region from @stg o left join @shops s on o.shop_id = s.shop_id"
REVENUE = {"revenue": {"expr": "sum(amount)", "min": 9000, "max": 11000}}


@pytest.fixture
def p(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        pipeline.source(
            "orders",
            "select range // 2 as id, range % 2 as version, range // 2 % 10 as shop_id,"
            " [1, 10][range % 2 + 1] as amount from range(2000)",
        )
        pipeline.seed("shops", "select range as shop_id, 'r' || range % 3 as region from range(8)")
        pipeline.model("stg", LATEST, "view")
        pipeline.model("sales", SALES)
        yield pipeline


def test_a_join_made_inner_is_the_cause_and_not_the_keys_that_its_lookup_always_lacked(p):
    p.good_days("sales", row_count={"min": 900})
    p.model("sales", SALES.replace("left join", "join"))
    (finding,) = p.diagnosis("sales").findings
    assert (finding.kind, finding.table, finding.join) == ("edit", "main.sales", None)
    assert "the row count is 1,000 with the last good SQL, and 800 with the edit" in finding.summary
    assert [line[0] for line in finding.edit.lines] == ["-", "+"]
    assert "left join" in finding.edit.lines[0]
    assert "left join" not in finding.edit.lines[1]


def test_a_column_added_to_a_grouping_is_the_cause_and_not_the_source(p):
    totals = "select id, sum(amount) as amount from @orders group by id"
    p.model("totals", totals)
    p.good_days("totals", key=["id"])
    p.model("totals", f"{totals}, version")
    assert p.diagnosis("totals").origins == ("main.totals",)


@pytest.mark.parametrize("materialized", ["view", "ephemeral", "incremental"])
@pytest.mark.parametrize("compiled", [True, False])
def test_an_edit_to_a_window_is_told_from_a_harmless_one_beside_it(p, materialized, compiled):
    p.compiled = compiled
    p.model("stg", LATEST, materialized)
    p.good_days("sales", metrics=REVENUE)
    p.model("stg", LATEST.replace(" desc", ""), materialized)
    p.model("sales", SALES.replace("s.region", "upper(s.region) as region"))
    assert causes(p.diagnosis("sales")) == [("edit", p.id("stg"))]


def test_a_harmless_edit_does_not_take_the_blame_for_a_source(p):
    p.good_days("sales", metrics=REVENUE)
    p.model("stg", f"-- The latest version.\n{LATEST.upper().replace('@ORDERS', '@orders')}", "view")
    p.model("sales", f"{SALES} where o.id <> 7")
    diagnosis = p.diagnosis("sales", "update raw.orders set amount = amount * 100 where id < 50")
    assert causes(diagnosis) == [("source_values", "raw.orders")]
    assert diagnosis.ruled_out[-2:] == (
        "The edit to main.stg leaves the query of a full build as it was.",
        "metric revenue fails just the same with the last good SQL of main.sales.",
    )


def test_two_edits_that_only_fail_together_are_both_named(p):
    p.good_days("sales", metrics=REVENUE)
    p.model("stg", LATEST.replace("*", "id, shop_id, amount / 2 as amount"), "view")
    p.model("sales", SALES.replace("o.amount", "o.amount::int // 2 as amount"))
    p.config["tables"]["main.sales"]["schema"] = False
    assert set(p.diagnosis("sales").origins) == {"main.stg", "main.sales"}


def test_one_edit_among_many_is_found_by_halves(p):
    def chain(limit, broken=None):
        for number in range(24):
            above = f"@step_{number - 1}" if number else "@sales"
            amount = "amount * 3 as amount" if number == broken else "amount"
            p.model(f"step_{number}", f"select id, {amount} from {above} where id < {limit}", "view")

    chain(5000)
    p.good_days("step_23", metrics=REVENUE)
    chain(6000, broken=17)
    assert p.diagnosis("step_23").origins == ("main.step_17",)


def test_an_edit_that_a_check_saw_before_any_build_ran_it_is_still_found(p):
    p.good_days("sales", metrics=REVENUE)
    p.model("stg", LATEST.replace(" desc", ""), "view")
    p.write_manifest()
    p.good_days("sales")
    (finding,) = p.diagnosis("sales").findings
    assert (finding.table, finding.evidence) == (
        "main.stg",
        ("The edit is older than the last build that passed.",),
    )


def test_an_edit_to_an_incremental_filter_goes_with_the_rows_that_it_kept(p):
    ledger = (
        "select id, amount from @stg {% if is_incremental() %}"
        " where id > (select max(id) from {{ this }}) {% endif %}"
    )
    p.model("ledger", ledger, "incremental")
    p.good_days("ledger", key=["id"])
    p.model("ledger", ledger.replace("id >", "id + 50 >"), "incremental")
    (finding,) = p.diagnosis("ledger").findings
    assert (finding.kind, finding.table, len(finding.edit.lines)) == ("not_rebuilt", "main.ledger", 2)


@pytest.mark.parametrize(
    ("before", "after", "origin"),
    [("'9'", "'5'", "main.stg"), ("'2026-03-01'", "'2026-03-02'", "raw.orders")],
)
def test_a_variable_is_an_edit_unless_it_is_the_date_of_the_run(p, before, after, origin):
    p.source("orders", "select range as id, ['9', '2026-03-01'][range % 2 + 1] as batch from range(1000)")
    del p.nodes["sales"]
    p.model("stg", "select id from @orders where batch = {{ var('batch') }}")
    p.variables["batch"] = before
    p.good_days("stg", row_count={"min": 400})
    p.variables["batch"] = after
    late = ["delete from raw.orders where id = 0"] if origin == "raw.orders" else []
    findings = p.diagnosis("stg", *late).findings
    assert [each.table for each in findings if each.edit] == [origin] * (origin == "main.stg")


def test_sql_that_may_hold_a_secret_is_not_stored(p):
    p.model("stg", LATEST.replace("*", "*, md5({{ env_var('SALT') }}) as hashed"), "ephemeral")
    p.variables["SALT"] = "'hunter2'"
    p.good_days("sales")
    with p.project.store.read() as connection:
        stored = [CODE_VERSIONS.get(connection, f"model.shop.{name}") for name in ("stg", "sales")]
    assert "hunter2" in p.nodes["sales"]["compiled_code"]
    assert all(stored)
    assert "hunter2" not in str(stored)


def test_the_search_of_500_models_stays_within_the_default_budget(p):
    """Fifty sources, each under a chain of nine models, meet in one mart."""
    for source in range(50):
        p.source(
            f"feed_{source}", f"select range + {source * 100} as id, 10 + range % 5 as amount from range(20)"
        )
        for step in range(9):
            above = f"m_{source}_{step - 1}" if step else f"feed_{source}"
            p.model(f"m_{source}_{step}", f"select id, amount from @{above} where amount > 0", "table")
    for group in range(49):
        above = f"u_{group - 1}" if group else "m_49_8"
        p.model(f"u_{group}", f"select * from @{above} union all select * from @m_{group}_8")
    p.model("mart", "select id, amount from @u_48")
    p.good_days("mart", metrics={"revenue": {"expr": "sum(amount)", "max": 13000}})

    diagnosis = p.diagnosis("mart", "update raw.feed_3 set amount = amount * 100")
    assert (diagnosis.origins, diagnosis.queries < 200) == (("raw.feed_3",), True)
    assert not any("max_" in line for line in diagnosis.ruled_out)
