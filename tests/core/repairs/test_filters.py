import re

import pytest

from dw_core.repairs.edits.filters import remove_filter
from dw_core.repairs.edits.text import UnsafeEdit

JOIN = "select * from {{ ref('e') }} e\nleft join {{ ref('t') }} as t\n"


# What stands between « and » is to go, and nothing else.
@pytest.mark.parametrize(
    ("marked", "condition"),
    [
        ("  on e.k = t.k\n«  and t.live\n»", "t.live"),
        ("  on e.k = t.k«\n  and t.live»", "t.live"),
        ("  on e.k = t.k« AND LIVE = TRUE» where e.x", '"t"."live" = TRUE'),
        ("  on «t.live and »e.k = t.k\n", "t.live"),
        ("  on e.k = t.k« and\n  t.live»\nleft join u using (k)", "t.live"),
        ("  on (e.k = t.k« and t.live»)\n", "t.live"),
        ("  on e.k = t.k« and (t.a = 1 or t.b != 2)» and e.z\n", "t.a = 1 OR t.b <> 2"),
        ("  on e.k = t.k« and e.day between t.a and t.b» and e.z\n", "e.day BETWEEN t.a AND t.b"),
        (
            "  on e.k = t.k« and case when t.a and t.b then 1 end = 1»\n",
            "CASE WHEN t.a AND t.b THEN 1 END = 1",
        ),
        ("  on e.k = t.k« and left(t.s, 1) = 'and'» order by 1", "LEFT(t.s, 1) = 'and'"),
        ("  on e.k = t.k« and t.end is null»", "t.end IS NULL"),
        ("  on e.k = t.k« and t.a is not null»", "NOT t.a IS NULL"),
        ("  on e.k = t.k -- and t.live\n  {# and t.live #}\n  «and t.live »-- isn't old\n", "t.live"),
        ("  on e.k = t.k« and t.v = {{ var('v', 'it\\'s') }}»\n", "t.v = 27"),
        ("  on e.k = t.k« and t.v = '{{ var(\"v\") }}'»\n", "t.v = 'x'"),
        ("  on e.k = t.k« and t.v in ({{ var('all') | join(', ') }})»\n", "t.v IN (1, 2)"),
        ("  on {{ same('k') }}« and t.live»\n{% if is_incremental() %} where 1 {% endif %}", "t.live"),
        ("  on e.k = t.k\n  {% if x %}\n«  and t.live\n»  {% endif %}\n", "t.live"),
        ("  on e.k = t.k« and t.live» join u on u.k = e.k and u.live", "t.live"),
        ("  on e.k = t.k join (select * from u« where live») u on true", "u.live"),
        ("  on e.k = t.k\n«where\n  t.live\n»group by 1", "t.live"),
        ("  on e.k = t.k\nwhere «t.live\n  and »e.x", "t.live"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_filter_goes(marked, condition, newline):
    marked = (JOIN + marked).replace("\n", newline)
    before, after = re.sub("[«»]", "", marked), re.sub("«[^»]*»", "", marked)
    assert remove_filter(before, condition, "duckdb") == after


@pytest.mark.parametrize(
    "text",
    [
        "on t.v = 1",
        "on e.k = t.k and {{ is_live('t') }}",
        "on e.k = t.k or e.z and t.v = 1",
        "on e.k = t.k and t.v = 2",
        "on e.k = t.k and t.v = {% if x %} 1 {% else %} 2 {% endif %}",
        "on e.k = t.k and t.v = 1 {% if x %} + 1 {% endif %}",
        "on e.k = t.k and t.v = 1 union all select * from e join t on e.k = t.k and t.v = 1",
        "on e.k = t.k where t.v = 1 {% if x %} and e.z {% endif %}",
        "on e.k = t.k where t.v = 1 {{ more_filters() }}",
        "on e.k = t.k where {% if x %} e.z and {% endif %} t.v = 1",
    ],
)
def test_a_filter_that_cannot_be_told_for_certain_is_left_alone(text):
    with pytest.raises(UnsafeEdit):
        remove_filter(JOIN + text, "t.v = 1", "duckdb")


def test_a_ctes_filter_goes_only_if_the_join_is_its_one_reader():
    model = "with live as (select * from t where v = 1) select * from e left join live using (k)"
    assert remove_filter(model, "t.v = 1", "duckdb", "where") == model.replace(" where v = 1", "")
    with pytest.raises(UnsafeEdit, match="reads more than once"):
        remove_filter(f"{model} cross join (select count(*) from live)", "t.v = 1", "duckdb", "where")
