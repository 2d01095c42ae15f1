import random
from itertools import combinations
from xml.etree import ElementTree

import pytest

from dw_core.incidents.records import ImpactedNode
from dw_core.views.receipts import lineage
from dw_core.views.receipts.chart import HEIGHT, WIDTH, chart
from dw_core.views.receipts.render import render
from tests.support.browser import new_page, open_browser
from tests.support.receipts import full_receipt, points

TABLE, ORIGIN = "table plain", "origin plain"


def drawn(series, check="metric", **options):
    svg = ElementTree.fromstring(chart("label", check, series, **options))
    return lambda role: [part for part in svg if set(role.split()) <= set(part.get("class").split())]


def heights(shape):
    return [float(pair.split(",")[1]) for pair in shape.get("points").split()]


def test_a_failure_is_drawn_outside_its_band_and_the_repair_inside():
    find = drawn(points(100, 104, 96, 20), after=101)
    band = heights(find("band")[0])
    *healthy, failed = heights(find("line")[0])
    assert all(min(band) < y < max(band) for y in (*healthy, float(find("dot after")[0].get("cy"))))
    assert failed > max(band)
    assert [callout.text for callout in find("callout")] == ["20", "101"]


def test_the_axis_is_in_round_numbers_and_shares_in_percent():
    find = drawn(points(0, 0.001, 0.3035, low=0, high=0.01), "null_rate")
    assert [tick.text for tick in find("tick") if "%" in tick.text] == ["0%", "10%", "20%", "30%", "40%"]


def test_a_series_that_is_still_learning_has_no_band():
    assert not drawn(points(1, 2, 3, low=None, high=None))("band")


@pytest.mark.parametrize(
    "values",
    [(0,), (5, 5), (-3, -3), (-5, 5), (1e-300, 0), (1.7e308, -1.7e308), (1e17, 1e17 + 16), (1e9, 1e9 + 3)],
)
def test_any_values_stay_inside_the_frame(values):
    for dot in drawn(points(*values, low=None, high=None))("dot"):
        assert 0 < float(dot.get("cx")) < WIDTH
        assert 0 < float(dot.get("cy")) < HEIGHT


def tangle(size, reach):
    """Each table reads two of the `reach` before it, and a sixth of the nodes are consumers."""
    chance = random.Random(1)
    nodes = [ImpactedNode(ORIGIN, "seed", held=False), ImpactedNode(TABLE, "model", parents=(ORIGIN,))]
    for n in range(size - 2):
        tables = [node.id for node in nodes[1:] if not node.consumer][-reach:]
        consumer = n >= size * 5 / 6
        parents = tuple({chance.choice(tables): None for _ in range(2)})
        nodes.append(
            ImpactedNode(
                f"analytics.node_{n:03}", "dashboard" if consumer else "model", consumer, (), parents
            )
        )
    return tuple(nodes)


@pytest.mark.parametrize("reach", [1, 10, 300])
def test_a_lineage_of_300_nodes_fits_a_page_and_loses_none(reach):
    impact = tangle(300, reach)
    receipt = full_receipt(impact=impact)
    drawing = lineage.draw(receipt)
    assert drawing.height < 620
    assert sorted(name for box in drawing.boxes for name in box.members) == sorted(node.id for node in impact)
    assert {box.name: box.role for box in drawing.boxes}.items() >= {
        ORIGIN: "origin",
        TABLE: "failed",
    }.items()
    assert all(0 <= box.x <= lineage.WIDTH - lineage.BOX_WIDTH for box in drawing.boxes)
    assert all(a.y != b.y or abs(a.x - b.x) > lineage.BOX_WIDTH for a, b in combinations(drawing.boxes, 2))
    listing = render(receipt, "html").partition('class="lineage"')[2].partition("</svg>")[2]
    assert all(node.id in listing for node in impact)


def test_a_small_lineage_is_drawn_whole_from_origin_to_consumer():
    drawing = lineage.draw(full_receipt())
    assert [box.name for box in sorted(drawing.boxes, key=lambda box: box.y)] == [ORIGIN, TABLE, "plain"]
    assert len(drawing.edges) == 2


def test_a_cycle_and_an_origin_outside_the_impact_are_still_drawn():
    impact = (ImpactedNode(TABLE, "table", parents=("b",)), ImpactedNode("b", "table", parents=(TABLE,)))
    assert {box.name for box in lineage.draw(full_receipt(impact=impact)).boxes} == {ORIGIN, TABLE, "b"}


def test_the_chart_of_a_repaired_series_shows_the_verified_value():
    assert '<text class="callout after middle"' in render(full_receipt(), "html")
    assert '<text class="callout after middle"' not in render(full_receipt(verifications=()), "html")


@pytest.mark.slow
def test_in_a_browser_nothing_is_fetched_and_nothing_runs_off_the_paper():
    with open_browser() as browser:
        page = new_page(browser, viewport={"width": 680, "height": 1000})  # A4 less its margins
        fetched = []
        page.on("request", fetched.append)
        page.emulate_media(media="print")
        for receipt in (full_receipt("a_very_long_name" * 8), full_receipt(impact=tangle(300, 10))):
            page.set_content(render(receipt, "html"))
            assert page.evaluate("document.documentElement.scrollWidth") == 680
            widths = page.locator(".lineage text").evaluate_all("all => all.map(t => t.getBBox().width)")
            assert 0 < max(widths) < lineage.BOX_WIDTH
        assert not fetched
