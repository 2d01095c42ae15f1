import pytest

from dw_core.incidents.diagnosis import EditedCode
from dw_core.repairs.edits.reverts import put_back
from dw_core.repairs.edits.text import UnsafeEdit

MODEL = EditedCode("model.shop.m", "m.sql", "select 1\nfrom t", "select 2\nfrom t")
MACRO = EditedCode(
    "macro.shop.m", "m.sql", "{% macro m() %}1{% endmacro %}", "{% macro m() %}2{% endmacro %}"
)


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        (MODEL, "\nselect 2\nfrom t\n", "\nselect 1\nfrom t\n"),
        (MODEL, "select 2\r\nfrom t\r\n", "select 1\r\nfrom t\r\n"),
        (MODEL, "select 1\nfrom t\n", "select 1\nfrom t\n"),
        (MACRO, f"-- a\n{MACRO.after}\n-- b\n", f"-- a\n{MACRO.before}\n-- b\n"),
    ],
)
def test_only_the_edited_text_is_put_back(code, text, expected):
    assert put_back(text, code.before, code.after, is_whole_file=code.is_whole_file) == expected


@pytest.mark.parametrize(
    ("code", "text"), [(MODEL, f"{MODEL.after}\nwhere true"), (MACRO, MACRO.after * 2), (MACRO, "")]
)
def test_a_file_that_has_moved_on_is_left_alone(code, text):
    with pytest.raises(UnsafeEdit):
        put_back(text, code.before, code.after, is_whole_file=code.is_whole_file)
