"""What has not changed, or works by design, is not named as the origin."""

import pytest

import dw_core
from tests.support.dbt_pipeline import Pipeline

JOINED = (
    "select o.id, o.amount, a.country from @orders o left join @accounts a on o.account_id = a.account_id"
)
NO_NULLS = {"columns": {"country": {"null_rate": {"max": 0}}}}


@pytest.fixture
def p(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        yield pipeline


def orders(first, last, account="'a' || range % 20"):
    return f"select range as id, {account} as account_id, 10 as amount from range({first}, {last})"


def accounts(first, last):
    return f"select range as id, 'a' || range as account_id, 'fr' as country from range({first}, {last})"


def grow(p, table, days, **settings):
    """Each day brings 100 orders and 20 accounts."""
    for number in range(1, days + 1):
        p.sql(
            f"insert into raw.orders {orders(100 * number, 100 * number + 100)}",
            f"insert into raw.accounts {accounts(20 * number, 20 * number + 20)}",
        )
        p.good_days(table, **settings)


@pytest.mark.parametrize("kind", ["source", "seed"])
def test_keys_in_another_case_are_the_fault_of_the_table_that_brings_them(p, kind):
    p.source("orders", orders(0, 100))
    getattr(p, kind)("accounts", accounts(0, 20))
    p.model("sales", JOINED)
    p.good_days("sales", **NO_NULLS)
    diagnosis = p.diagnosis("sales", f"insert into raw.orders {orders(100, 104, account=repr('A7'))}")
    assert diagnosis.origins == ("raw.orders",)
    assert p.query(diagnosis.findings[0].query)


def test_strange_keys_beside_a_lookup_that_grows_as_ever_are_the_fault_of_their_table(p):
    p.source("orders", orders(0, 100))
    p.source("accounts", accounts(0, 20))
    p.model("sales", JOINED)
    grow(p, "sales", 4, **NO_NULLS)
    strange = orders(500, 600, account="'a' || range + 5000")
    new_accounts = f"insert into raw.accounts {accounts(100, 120)}"
    assert p.diagnosis("sales", f"insert into raw.orders {strange}", new_accounts).origins == ("raw.orders",)


def test_new_rows_that_add_nothing_to_a_growing_total_are_not_cleared_by_that(p):
    p.source("orders", orders(0, 100))
    p.source("accounts", accounts(0, 20))
    p.model("sales", "select sum(amount) as total from @orders where account_id like 'a%'")
    grow(p, "sales", 9, metrics={"total": {"expr": "sum(total)"}})
    renamed = orders(1000, 1100, account="'b' || range")
    assert p.diagnosis("sales", f"insert into raw.orders {renamed}").origins == ("raw.orders",)


def test_nulls_that_a_lookup_always_had_are_no_cause(p):
    p.source("orders", orders(0, 400, account="range % 200").replace("10 as", "range % 7 as"))
    p.seed("accounts", "select range as account_id, if(range < 300, 'fr', null) as country from range(400)")
    p.model("sales", JOINED)
    p.good_days("sales", **NO_NULLS)
    moved = orders(400, 404, account="300 + range % 4").replace("10 as", "range % 7 as")
    assert p.diagnosis("sales", f"insert into raw.orders {moved}").origins == ("raw.orders",)


def test_a_snapshot_that_gains_versions_is_no_cause(p):
    p.source("plans", "select range as id, 10 as price from range(200)")
    p.model("history", "select * from @plans", "snapshot")
    p.model("moves", "select price from @history")
    p.good_days("moves", row_count={"max": 220})
    p.sql(
        "update raw.plans set price = 0 where id < 80",
        "insert into main.history select * from raw.plans where id < 80",
    )
    p.build(skip=["history"])
    incident = dw_core.get_incident(p.project, dw_core.check(p.project, "moves").incident)
    assert incident.diagnosis.origins == ("raw.plans",)


def test_a_filter_over_unchanged_inputs_is_no_cause_of_a_share_that_rose(p):
    p.source("visits", "select range as id, range % 2 = 0 as is_kept, 'fr' as country from range(200)")
    p.source("orders", "select range as id from range(200)")
    p.source("shown", "select range as id from range(200)")
    lookup = "left join @visits v on o.id = v.id and (v.is_kept or o.id >= 40)"
    p.model("placed", f"select o.id, v.country from @orders o {lookup}")
    p.model("sales", "select s.id, s.country from @placed s join @shown using (id)")
    p.good_days("sales", columns={"country": {"null_rate": {"max": "15%"}}})
    assert p.diagnosis("sales", "delete from raw.shown where id >= 50").origins == ("raw.shown",)


@pytest.mark.parametrize(("is_run", "origin"), [(True, "raw.orders"), (False, "main.sales")])
def test_a_load_behind_the_watermark_is_at_fault_and_else_the_model_that_did_not_run(p, is_run, origin):
    p.source("orders", orders(0, 100))
    p.source("accounts", accounts(0, 20))
    newer = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
    p.model("sales", f"select id, amount from @orders {newer}", "incremental")
    grow(p, "sales", 9)
    load = orders(-100, 0) if is_run else orders(1000, 1100)
    diagnosis = p.diagnosis("sales", f"insert into raw.orders {load}", skip=() if is_run else ["sales"])
    assert diagnosis.origins == (origin,)


def test_an_edit_that_moves_rows_to_another_label_in_the_failed_table_is_the_origin(p):
    p.source("accounts", accounts(0, 200).replace("'fr'", "if(range % 2 = 0, 'fr', 'no')"))
    p.model("places", "select id, coalesce(country, 'none') as country from @accounts")
    p.good_days("places", days=9, metrics={"n": {"expr": "count(*)", "by": "country"}})
    p.model("places", "select id, coalesce('none', country) as country from @accounts")
    assert p.diagnosis("places").origins == ("main.places",)
