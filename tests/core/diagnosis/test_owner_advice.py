"""What an owner is given to run and to do."""

import pytest

from tests.support.dbt_pipeline import Pipeline

SALES = """
    with visits as (select shop_id, count(*) as n from @visits group by shop_id),
    busy as (select o.id, o.shop_id, v.n from @orders as o left join visits as v on o.shop_id = v.shop_id)
    select b.id, b.n, s.region from busy as b left join @shops as s on b.shop_id = s.shop_id
"""


@pytest.fixture
def p(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        pipeline.source("orders", "select range as id, range % 4 as shop_id from range(400)")
        pipeline.source("visits", "select range % 4 as shop_id from range(40)")
        pipeline.seed("shops", "select range as shop_id, 'north' as region from range(4)")
        yield pipeline


@pytest.mark.parametrize(("grouping", "is_kept"), [("shop_id", False), ("shop_id, shop_id + 1", True)])
def test_a_query_leaves_out_a_join_only_if_that_cannot_matter(p, grouping, is_kept):
    p.model("sales", SALES.replace("group by shop_id", f"group by {grouping}"))
    p.good_days("sales", columns={"region": {"null_rate": {"max": 0}}})
    diagnosis = p.diagnosis("sales", "update raw.orders set shop_id = 9 where id < 100")
    missing = [finding for finding in diagnosis.findings if finding.kind == "missing_keys"]
    (finding,) = [finding for finding in missing if finding.failed_column == "region"]
    assert p.query(finding.query) == [(9, 100)]
    assert ("visits" in finding.query) == is_kept


def test_a_new_type_is_traced_to_a_column_and_not_to_the_rows(p):
    p.model("stg", "select shop_id, id / 100 as amount from @orders", "view")
    p.model("sales", "select shop_id, sum(amount) as total, count(*) + sum(amount) as n from @stg group by 1")
    p.good_days("sales")
    p.model("stg", "select shop_id, id as amount from @orders", "view")
    findings = [finding for finding in p.diagnosis("sales").findings if finding.kind == "schema"]
    assert {finding.column for finding in findings} == {"amount"}
