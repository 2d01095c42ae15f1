"""Another target moves most models, or a whole schema. Fewer moves are renames."""

import pytest

from dw_core.dbt.targets import change_of_target, schema_matching


def places(text):
    return {f"model.shop.m{number}": relation for number, relation in enumerate(text.split())}


BEFORE = places("db.core.a db.core.b db.core.c db.marts.d db.marts.e db.audit.f")


@pytest.mark.parametrize(
    ("after", "is_another"),
    [
        ('"DB"."CORE"."A" db.core.b db.core.c db.marts.d db.marts.e db.audit.f', False),
        ("db.core.x db.core.b db.marts.c db.marts.d db.marts.e db.audit.f", False),
        ("db.core.a db.core.b db.core.c db.marts.d db.marts.e db.checks.f", False),
        ("db.core.a db.core.b db.core.c db.dev.d db.dev.e db.audit.f", True),
        ("dev.core.a dev.core.b dev.core.c dev.marts.d dev.marts.e dev.audit.f", True),
        ("db.core.my_a db.core.my_b db.core.my_c db.marts.my_d db.marts.my_e db.audit.my_f", True),
        ("db.dev.a", True),
    ],
)
def test_a_change_of_target(after, is_another):
    assert bool(change_of_target(BEFORE, places(after))) is is_another


def test_a_renamed_database_is_no_change_if_the_warehouse_has_that_name():
    after = {unique_id: relation.replace("db.", "new.") for unique_id, relation in BEFORE.items()}
    assert change_of_target(BEFORE, after, home="new") is None


def test_a_schema_is_matched_whole_and_not_by_a_snapshot():
    dev = {"model.shop.a": '"db"."Analytics_Dev"."a"', "snapshot.shop.b": "db.analytics.b"}
    assert schema_matching(dev, "analytics") is None
    assert (
        schema_matching(dev, "analytics_*") == schema_matching(dev, "DB.analytics_dev") == "db.analytics_dev"
    )
