import pytest

from dw_core.repairs.edits.filters import remove_filter
from dw_core.repairs.edits.text import UnsafeEdit
from dw_core.repairs.edits.tokens import tokens_of, without_jinja

NESTED = "{{ config(meta={'a': {'b': 1}}) }}"


def texts(source):
    return [token.text for token in tokens_of(source, "duckdb")]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("jinja", "kind"),
    [
        (NESTED, "value"),
        ("{{ var('closing', '}}') }}", "value"),
        ("{% set pattern = '%}' %}", "tag"),
        ("{{-\n ref('a')\n-}}", "value"),
        ("{%- if a -%}", "tag"),
        ("{%+ if a +%}", "tag"),
        ("{% raw %}\n{{ {% ' {% endraw %}", "tag"),
        ("{%- raw -%}\n {{ a }}\n {%- endraw -%}", "tag"),
    ],
)
def test_a_piece_of_jinja_is_one_token_in_its_place(jinja, kind, newline):
    jinja = jinja.replace("\n", newline)
    above = f"{{#- a{newline}note -#}}{newline} select {newline}{newline} "
    source = f"{above}{jinja} {newline} x{newline}"
    assert texts(source) == ["select", jinja, "x"]
    token = tokens_of(source, "duckdb")[1]
    assert (token.kind, token.start, token.end) == (kind, len(above), len(above + jinja))


def test_jinja_is_replaced_without_the_space_around_it():
    assert without_jinja(f"a {NESTED} {{#- b -#}} {{{{- c -}}}} d", "?") == "a ?   ? d"


def test_a_filter_with_nested_braces_is_taken_out():
    source = "select 1 from t\r\nwhere a = {{ pick({'a': {'b': 1}}) }}\r\n  and b\r\n"
    assert remove_filter(source, "a = 1", "duckdb") == "select 1 from t\r\nwhere b\r\n"


def test_broken_jinja_is_not_edited():
    with pytest.raises(UnsafeEdit, match="line 2"):
        texts("select\r\n{{ ref('a')) }}")
