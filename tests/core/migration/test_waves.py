import random
from dataclasses import replace

import pytest

from dw_core.errors import ConfigError
from dw_core.lineage.graph import Graph, Node
from dw_core.migration.records import Closure
from dw_core.migration.waves import differences, plan_waves


def plan(edges, selected, pinned=None, earlier=None):
    """Each letter is a table, and `ab` means that b reads a."""
    graph = Graph()
    for name in {*selected, *"".join(edges.split())}:
        graph.add(Node(name, relation=name))
    for parent, child in edges.split():
        graph.link(parent, child)
    return plan_waves("move", graph, list(selected), pinned or {}, earlier)


def waves(migration):
    return {wave.number: "".join(wave.tables) for wave in migration.waves}


def closing_first(migration):
    return migration.with_wave(replace(migration.waves[0], closure=Closure("digest", 1, "{}")))


@pytest.mark.parametrize(
    ("edges", "selected", "pinned", "expected"),
    [
        ("ab bc ac", "abcd", None, {1: "ad", 2: "b", 3: "c"}),
        ("ab bc", "ac", None, {1: "a", 2: "c"}),
        ("ab bc cb cd", "abcd", None, {1: "a", 2: "bc", 3: "d"}),
        ("ab bc", "abc", {"b": 1}, {1: "ab", 2: "c"}),
        ("ab", "abc", {"a": 5}, {1: "c", 5: "a", 6: "b"}),
    ],
)
def test_upstream_comes_first(edges, selected, pinned, expected):
    assert waves(plan(edges, selected, pinned)) == expected


def test_no_table_precedes_what_it_reads_in_any_graph():
    chance = random.Random(1)
    for _ in range(200):
        edges = ["".join(chance.sample("abcdefgh", 2)) for _ in range(chance.randrange(12))]
        numbers = plan(" ".join(edges), "abcdefgh").wave_numbers
        assert all(numbers[parent] <= numbers[child] for parent, child in edges), edges


def test_a_table_cannot_be_pinned_before_its_input_or_into_a_closed_wave():
    with pytest.raises(ConfigError, match="c cannot be in wave 1: it reads b"):
        plan("ab bc", "abc", {"c": 1})
    with pytest.raises(ConfigError, match="wave 1, which is closed"):
        plan("ab", "abc", {"c": 1}, closing_first(plan("ab", "ab")))


def test_an_update_leaves_closed_waves_and_moves_only_what_it_must():
    earlier = closing_first(plan("ab bc ad", "abcd"))
    fresh = plan("nd", "bcdn", earlier=earlier)
    assert waves(fresh) == {1: "a", 2: "bn", 3: "cd"}
    assert "d would move from wave 2 to wave 3." in differences(earlier, fresh)
    assert not list(differences(fresh, plan("nd", "bcdn", earlier=fresh)))
