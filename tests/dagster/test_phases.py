import pytest

from dw_dagster.dbt.build import event_time_args
from dw_dagster.dbt.phases import Manifest
from tests.support.mart import day


def manifest(**models):
    """Each model is its materialization, then its parents."""
    nodes = {
        name: {
            "config": {"materialized": kind},
            "depends_on": {"nodes": parents},
            "fqn": ["shop", *name.split("__")],
            "original_file_path": f"models/{name.replace('__', '/')}.sql",
        }
        for name, (kind, *parents) in models.items()
    }
    return Manifest({"nodes": nodes})


def phases(graph, checked=""):
    remaining = {uid for uid in graph.nodes if graph.materialization(uid) != "ephemeral"}
    found = []
    while remaining:
        phase = graph.next_phase(remaining, set(checked))
        assert phase
        found.append("".join(sorted(phase)))
        remaining -= phase
    return found


def test_dbt_starts_once_more_for_each_level_of_checks_and_not_for_a_leaf():
    graph = manifest(
        a=["view"], e=["ephemeral", "a"], b=["table", "e"], c=["table", "b"], x=["view"], y=["view", "x"]
    )
    assert phases(graph) == phases(graph, checked="cy") == ["abcxy"]
    assert phases(graph, checked="ax") == ["ax", "bcy"]
    assert phases(graph, checked="ab") == ["axy", "b", "c"]


def test_a_model_is_not_mistaken_for_a_folder_of_its_name():
    graph = manifest(sales=["view"], sales__daily=["view"])
    assert graph.selectors(graph.nodes) == "shop.sale[s] shop.sales.daily"
    assert graph.strays({"sales"}) == {"sales__daily"}
    assert graph.strays({"sales", "sales__daily"}) == graph.strays({"sales__daily"}) == set()


def test_a_selector_survives_being_split_at_spaces_and_commas():
    graph = manifest(**{"old, unused__sales": ["view"]})
    assert graph.selectors(graph.nodes) == "shop.old??unused.sales"


@pytest.mark.parametrize(
    ("args", "added"),
    [
        (["build"], "--event-time-start 2026-03-02T00:00:00 --event-time-end 2026-03-05T00:00:00"),
        (["build", "--event-time-start", "2026-03-02"], ""),
        (["seed"], ""),
    ],
)
def test_a_rebuild_of_batches_gets_their_times_unless_the_asset_has_its_own(args, added):
    assert event_time_args([day(4), day(2)], args) == added.split()
