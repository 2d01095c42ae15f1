import pytest

from dw_core.checks.inputs import Column
from dw_core.errors import AmbiguousName, UnknownName
from dw_core.names import Case
from dw_core.warehouse.relation import Relation


def relation(case, *names):
    return Relation("db", "shop", "t", tuple(Column(name, "int") for name in names), case=case)


@pytest.mark.parametrize(
    ("case", "stored", "written", "meant"),
    [
        (Case.UPPER, ["id", "ID"], "id", "ID"),
        (Case.UPPER, ["id", "ID"], '"id"', "id"),
        (Case.UPPER, ["site_id"], "SITE_ID", "site_id"),
        (Case.LOWER, ["ID", "id"], "ID", "id"),
        (Case.LOWER, ["SiteCode", "SITECODE"], "SiteCode", "SiteCode"),
        (Case.IGNORED, ["SiteCode"], '"sitecode"', "SiteCode"),
        (Case.LOWER, ['a"b'], '"a""b"', 'a"b'),
        (Case.LOWER, ['"a"'], '"a"', '"a"'),
        (Case.LOWER, ["addr", "addr.city"], "addr.city", "addr.city"),
        (Case.UPPER, ["größe"], "größe", "größe"),
    ],
)
def test_a_column_is_found_by_the_engines_rule(case, stored, written, meant):
    assert relation(case, *stored).column(written).name == meant


def test_a_column_is_never_picked_at_random():
    with pytest.raises(AmbiguousName, match='"Id" or "iD"'):
        relation(Case.UPPER, "iD", "Id").column("id")


def test_a_quoted_column_means_its_own_spelling_alone():
    with pytest.raises(UnknownName, match='Did you mean "SITECODE"'):
        relation(Case.UPPER, "SITECODE").column('"SiteCode"')
