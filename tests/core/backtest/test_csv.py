"""A history from a file, however it was saved."""

import json
from datetime import date, timedelta

import pytest

from dw_core.backtest.from_csv import CsvFile
from dw_core.workflows.operating.backtest import BacktestOptions, backtest
from tests.support.manual import example
from tests.support.shop import run_dw

DAYS = [(date(2026, 2, 1) + timedelta(n), 400 if n == 20 else 1200 + n * 7 % 11, 10.5) for n in range(30)]


def sheet(day="%Y-%m-%d", rows="{}", price=str, gap=",", end="\n", above=(), below=(), days=DAYS):
    lines = [gap.join((f"{d:{day}}", rows.format(n), price(p))) for d, n, p in days]
    return end.join([*above, gap.join(("day", "row_count", "price")), *lines, *below, ""])


def comma(number):
    return str(number).replace(".", ",")


def replay(folder, content, *options):
    (folder / "past.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return run_dw(folder, "backtest", "--csv", "past.csv", "--to", "2026-06-01", "--json", *options)


def test_a_file_alone_is_judged_with_no_configuration_and_leaves_nothing(tmp_path):
    (hold,) = json.loads(replay(tmp_path, sheet()).out)["holds"]
    assert (hold["first"][:10], hold["results"][0]["value"]) == ("2026-02-21", 400)
    assert [path.name for path in tmp_path.iterdir()] == ["past.csv"]


SAVED = {
    "byte order mark": sheet().encode("utf-8-sig"),
    "UTF-16 with tabs": sheet(gap="\t").encode("utf-16"),
    "CRLF": sheet(end="\r\n"),
    "CR": sheet(end="\r"),
    "German": sheet(day="%d.%m.%Y", gap=";", price=comma, above=["sep=;"]),
    "American": sheet(day="%m/%d/%y", rows='"{:,}"', price="${}".format),
    "month names": sheet(day="%d %b %Y"),
    "digits only": sheet(day="%Y%m%d"),
    "with midnight": sheet(day="%Y-%m-%dT00:00:00Z"),
    "titles and totals": sheet(
        above=["Orders,,", "Exported 2026-03-03", ",,"], below=["Total,9,9", "", "End"]
    ),
    "a row of units": sheet().replace("price\n", "price\n-,-,EUR\n"),
    "a row of groups": sheet(above=["When,Orders,Orders"]),
    "spaces": sheet(gap=" , "),
    "newest first": sheet(days=DAYS[::-1]),
    "a line twice": sheet(days=[*DAYS, DAYS[3]]),
    "other letter case": sheet().replace("day,row_count", "DAY,Row Count"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_gives_the_same_result(tmp_path, how):
    assert replay(tmp_path, SAVED[how]) == replay(tmp_path, sheet())


@pytest.mark.parametrize(
    ("content", "option"),
    [
        (sheet(day="%d/%m/%Y", days=DAYS[:12]), ("--date-order", "dmy")),
        (sheet(gap=";", rows="{:,}", price=lambda _: "", days=DAYS[:12]), ("--decimal", "point")),
    ],
    ids=["date", "number"],
)
def test_what_could_be_read_two_ways_is_never_guessed(tmp_path, content, option):
    refused = replay(tmp_path, content)
    assert (refused.status, " ".join(option) in refused.err) == (2, True)
    first = json.loads(replay(tmp_path, content, *option).out)["series"][0]["points"][0]
    assert (first["period"][:10], first["value"]) == ("2026-02-01", 1200)


BAD = {
    "no header": "",
    'line 32: "2026-02-30" is not a date': sheet(below=["2026-02-30,1,1"]),
    '"many" is not a number': sheet(below=["2026-03-20,many,1"]),
    "not a count of rows": sheet(below=["2026-03-20,-1,1"]),
    "comes again": sheet(below=["2026-02-01,7,10.5"]),
    "another order of day and month": sheet(day="%d/%m/%Y", below=["03/20/2026,1,1"]),
    "another decimal mark": sheet(gap=";", below=["2026-03-20;1;10,5"]),
    "beyond the header": sheet(price=comma),
    "names two columns": sheet().replace("price", "Row_Count"),
    "not a null rate": sheet().replace("price", "null_rate region"),
    "CSV UTF-8": sheet().replace("price", "café").encode("cp1252"),
    "200,000 lines": "\n" * 200_001,
}


@pytest.mark.parametrize("cause", BAD)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, cause):
    refused = replay(tmp_path, BAD[cause])
    assert (refused.status, refused.out) == (2, "")
    assert cause in refused.err


def test_a_kept_file_teaches_the_table_s_own_checks(shop):
    shop.configure(table={"metrics": {"orders": {"expr": "count(*)", "by": "region"}}})
    lines = [f"{day},1000,0%,{region},500" for day, _, _ in DAYS[:29] for region in ("north", "south")]
    (shop.folder / "past.csv").write_text("\n".join(["day,row_count,null_rate REGION,region,orders", *lines]))
    backtest(shop.project, BacktestOptions("orders", CsvFile(shop.folder / "past.csv"), keep=True))
    shop.build("update orders set region = 'south' where order_id < 800")
    outcomes = {result.label: result.outcome for result in shop.check().results}
    assert (outcomes["row_count"], outcomes["null_rate region"]) == ("pass", "pass")
    assert [label for label, outcome in outcomes.items() if outcome == "fail" and "north" in label]


def test_a_file_that_would_fail_the_table_as_it_stands_is_not_kept(shop):
    (shop.folder / "past.csv").write_text(sheet(rows="{}00", price=lambda _: "", days=DAYS[:29]))
    found = backtest(shop.project, BacktestOptions("orders", CsvFile(shop.folder / "past.csv"), keep=True))
    assert "a check now would fail" in found.keeping.doubts["row_count"]
    assert shop.check().outcome == "learning"


def test_the_manual_s_file_is_read(tmp_path):
    series = json.loads(replay(tmp_path, example("docs/backtest.md", "csv", "row_count")).out)["series"]
    assert [each["check"] for each in series] == ["row_count", "null_rate", "metric"]


def test_rows_may_leave_out_their_last_cells_under_lines_that_are_no_part_of_the_table(tmp_path):
    title = ["Source: orders; daily", "Owner: data | finance"]
    padded = sheet(price=lambda _: "", days=DAYS[:20], below=["2026-02-21,1200,10.5"], above=title)
    short = replay(tmp_path, padded.replace(",\n", "\n"))
    assert short.status == 0
    assert short == replay(tmp_path, padded)
