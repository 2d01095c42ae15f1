"""Models over a source, whose columns no manifest tells. Every supported sqlglot must read them alike."""

import pytest

from tests.core.review.test_changes import STG, WITHOUT_NOTE, incremental
from tests.support.branches import review, write_branch

SHAPES = (
    "select cast(at as date) as day, count(*) as n from {} group by day",
    "select amount * 100 as amount from {} where amount > 0",
    "select amount * 2 as twice, twice + 1 as more, twice as again from {}",
    "select id from {0} where shop_id in (select shop_id from {0} where note = 'open')",
    "select id, row_number() over (order by at) as place from {} qualify place = 1",
    "select id as k from {} order by k, at limit 3",
)
# No release of sqlglot is asked to follow a recursive query.
UNFOLLOWED = (
    "select id from @stg {% if is_incremental() %} where note > '' and id in ("
    "with recursive r(n) as (select 1 union all select n + 1 from r where n < 3) select n from r) {% endif %}"
)


def over_source(shape, through_cte):
    if through_cte:
        return "with source as (select * from @raw) " + shape.format("source")
    return shape.format("@raw")


@pytest.mark.parametrize("through_cte", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_new_column_is_told_from_a_change(tmp_path, shape, through_cte):
    after = shape.replace(" from {", ", 1 as one from {", 1)
    models = {"other": STG, "mart": over_source(shape, through_cte)}
    write_branch(tmp_path, models, {"mart": over_source(after, through_cte)})
    found = review(tmp_path)
    assert (found["kinds"], found["exit"]) == ({"mart": "additive"}, 0)


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        (
            "cosmetic",
            "select id from @raw join @stg using (id) where note = ''",
            "select id from @raw inner join @stg using (id) where (note = '')",
        ),
        ("cosmetic", "select id from @raw where note = ''", "select o.id from @raw o where o.note = ''"),
        (
            "changed",  # The source's own `amount` comes before the alias.
            "select amount - 5 as amount from @raw cross join @shops where amount > 0",
            "select amount - 5 as amount from @raw cross join @shops where amount - 5 > 0",
        ),
        (
            "changed",
            "with a as (select *, 1 as k from @raw) select to_json(a) j from a",
            "with a as (select *, 2 as k from @raw) select to_json(a) j from a",
        ),
        (
            "changed",
            "select id from @raw where id in (select id from @raw where amount > 0)",
            "select id from @raw where id in (select id from @raw where shop_id > 0)",
        ),
    ],
)
def test_a_name_is_given_a_meaning_only_if_it_has_one(tmp_path, kind, before, after):
    models = {"stg": STG, "shops": "select region from @raw", "mart": before}
    write_branch(tmp_path, models, {"mart": after})
    assert review(tmp_path)["kinds"] == {"mart": kind}


@pytest.mark.parametrize(
    "columns", ["upper(nickname) as label", "lower(nickname) as step, upper(step) as label"]
)
@pytest.mark.parametrize("beside", ["", "cross join @shops"])
def test_a_sensitive_column_is_followed_through_a_star_and_an_alias(tmp_path, columns, beside):
    sql = "with source as (select * from @raw) select id{} from source " + beside
    models = {"shops": "select region from @raw", "mart": sql.format("")}
    marked = {"nickname": {"meta": {"pii": True}}}
    write_branch(tmp_path, models, {"mart": sql.format(f", {columns}")}, source_columns=marked)
    assert "label" in [each["column"] for each in review(tmp_path)["sensitive"]]


def test_an_edit_in_an_incremental_branch_that_cannot_be_followed_is_not_cosmetic(tmp_path):
    edited = incremental(UNFOLLOWED.replace("n < 3", "n < 4"))
    write_branch(tmp_path, {"stg": STG, "mart": incremental(UNFOLLOWED)}, {"mart": edited})
    assert review(tmp_path)["kinds"] == {"mart": "changed"}


def test_taking_away_a_column_that_such_a_branch_reads_does_not_pass(tmp_path):
    write_branch(tmp_path, {"stg": STG, "mart": incremental(UNFOLLOWED)}, {"stg": WITHOUT_NOTE})
    assert review(tmp_path)["exit"] != 0
