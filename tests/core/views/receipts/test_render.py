import json
from dataclasses import replace
from datetime import timedelta, timezone
from html.parser import HTMLParser

import jsonschema
import pytest
from markdown_it import MarkdownIt

from dw_core import Outcome, Result
from dw_core.incidents.records import Failure
from dw_core.views.receipts.document import Receipt
from dw_core.views.receipts.render import render, schema
from dw_core.views.receipts.wording import diff_lines, link
from tests.support.receipts import AT, DIFF, full_receipt

AWKWARD = [
    '"><script>alert(1)</script><img src=x onerror=a> &amp; </pre></title> --> {{ 7 }}',
    "3*4*5 __b__ _i_ a_ ~~s~~ `c` [l](javascript:x) ![i](u) <b> a|b \\ $x$ #",
    "# heading\n\n- item\n\n```\n| a |\n````\n---",
    "1. first",
    "- dash",
    "javascript:alert(1)",
]


class Outline(HTMLParser):
    """A page's elements with the names of their attributes, and its text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        if tag != "span":  # A diff has one for each line.
            fitting = ("textlength", "lengthadjust")  # A long label has these.
            self.tags.append((tag, [name for name, _ in attrs if name not in fitting]))

    def handle_data(self, data):
        self.text += data


def shown(receipt, format):
    text = render(receipt, format)
    return Outline(MarkdownIt().enable(["table", "strikethrough"]).render(text) if format == "md" else text)


def test_the_json_follows_the_published_schema():
    document = json.loads(render(full_receipt(), "json"))
    jsonschema.validate(document, json.loads(schema()))
    assert document["decisions"][0]["by"] == {"name": "lead plain", "identity": "signed_in"}
    (compared,) = document["verifications"][0]["results"]
    assert (compared["before"]["value"], compared["after"]["value"]) == (12.5, 101)
    del document["plan"]["digest"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, json.loads(schema()))


def test_the_published_schema_is_that_of_the_code():
    def bare(part):
        if isinstance(part, dict):
            return {key: bare(value) for key, value in part.items() if key not in ("title", "$schema", "$id")}
        return part

    assert json.loads(schema()).keys() >= {"$schema", "$id"}
    assert bare(json.loads(schema())) == bare(Receipt.model_json_schema())


def test_times_are_in_utc():
    receipt = full_receipt(opened_at=AT.astimezone(timezone(timedelta(hours=9))))
    assert json.loads(render(receipt, "json"))["opened_at"] == "2026-03-02T06:00:00Z"


@pytest.mark.parametrize("format", ["json", "md", "html"])
def test_every_digit_is_kept(format):
    large = Result("metric", Outcome.FAIL, 12345678901234567.89, name="mrr", exact="12345678901234567.89")
    results = (large, replace(large, value=1234.56, exact=None))
    text = render(full_receipt(failures=(Failure("t", "checks", None, AT, AT, results),)), format)
    assert "12345678901234567.89" in text
    assert "234.56" in text


@pytest.mark.parametrize("format", ["md", "html"])
@pytest.mark.parametrize("text", AWKWARD)
def test_names_labels_and_reasons_stay_text(text, format):
    plain, awkward = shown(full_receipt("QQ"), format), shown(full_receipt(text), format)
    assert awkward.tags == plain.tags
    # The drawing shortens two names and a kind.
    shortened = 4 if format == "html" else 0
    assert " ".join(awkward.text.split()).count(" ".join(text.split())) >= plain.text.count("QQ") - shortened


@pytest.mark.parametrize("format", ["json", "md", "html"])
def test_characters_that_hide_or_reorder_text_are_made_visible(format):
    failed = Result("metric", Outcome.FAIL, 1, name="m", segment="a\u202eb\x1b[2Jc")
    text = render(full_receipt(failures=(Failure("t", "checks", None, AT, AT, (failed,)),)), format)
    assert not {"\u202e", "\x1b"} & set(text)
    assert ("a\\u202eb" if format == "json" else "a\ufffdb") in text


def test_markdown_leaves_names_searchable():
    assert "| dw__INC-1__0a1b__1 |" in render(full_receipt("dw__INC-1__0a1b__1"), "md")


def test_the_html_is_one_file_without_scripts():
    tags = shown(full_receipt(), "html").tags
    assert [name for name, _ in tags].count("svg") == 2
    assert not {name for name, _ in tags} & {"script", "link", "img", "iframe"}
    assert "url(" not in render(full_receipt(), "html")


def test_only_web_addresses_become_links():
    good = ["https://bi.example/d?a=1", "/dags/build/runs/1"]
    bad = ["javascript:x", " javascript:x", "data:text/html,x", "//bi.example", "/\\bi.example", None]
    assert [url for url in good + bad if link(url)] == good


def test_a_removed_sql_comment_is_not_taken_for_a_file_name():
    roles = [role for role, _ in diff_lines(DIFF + DIFF)]
    assert roles == ["file", "file", "hunk", "same", "removed", "added"] * 2
