import pytest

from dw_core.repairs.edits.seeds import add_rows, drop_repeats
from dw_core.repairs.edits.text import UnsafeEdit


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("id,region\n1,A\n", "id,region\n1,A\n7,FILL_IN\n"),
        ("id,region\r\n1,A", "id,region\r\n1,A\r\n7,FILL_IN"),
        ("\ufeffID,region\n1,A\n\n\n", "\ufeffID,region\n1,A\n7,FILL_IN\n\n\n"),
        (
            '"region","id","note"\n"A","1","x\ny"\n',
            '"region","id","note"\n"A","1","x\ny"\n"FILL_IN","7","FILL_IN"\n',
        ),
        ("id,region", "id,region\n7,FILL_IN"),
        ("id,region\n7,A\n", "id,region\n7,A\n"),
    ],
)
def test_a_missing_key_gets_a_row_in_the_files_own_style(before, after):
    assert add_rows(before, ["id"], [("7",)]) == after


def test_keys_of_several_columns_are_quoted_for_the_delimiter():
    added = add_rows("a;v;b\n", ["b", "a"], [("x;y", 'q"')], ";")
    assert added == 'a;v;b\n"q""";FILL_IN;"x;y"\n'


@pytest.mark.parametrize(
    ("text", "key"),
    [("", "7"), ("code,region\n", "7"), ('id,region\n"1,A\n', "7"), ("id\n", " "), ("id\n", "null")],
)
def test_a_seed_that_cannot_take_the_key_is_left_alone(text, key):
    with pytest.raises(UnsafeEdit):
        add_rows(text, ["id"], [(key,)])


def test_only_exact_repeats_are_dropped():
    assert drop_repeats("id,v\r\n1,a\r\n,x\r\n1,a\r\n,y\r\n", ["id"]) == "id,v\r\n1,a\r\n,x\r\n,y\r\n"
    with pytest.raises(UnsafeEdit, match="only the owner knows"):
        drop_repeats("id,v\n1,a\n1,b\n", ["id"])
