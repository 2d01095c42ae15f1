import pytest

import dw_core


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("metrics: {m: {by: region}}", "give either `expr`"),
        ("metrics: {m: {expr: count(*), sql: select 1}}", "give either `expr`"),
        ("metrics: {m: {sql: select 1, filter: a > 1}}", "`filter` goes with `expr`"),
        ("row_count: {min: 10, max: 5}", "`min` is above `max`"),
        ("row_count: {min: lots}", '"lots" is not a number'),
        ("row_count: {min_change: -5}", '"-5" is negative'),
        ("row_count: {direction: sideways}", "'both', 'up' or 'down'"),
        ("null_rate: {max: 10}", '"10" is not a share'),
        ("columns: {a: {references: stores}}", "Write it as table.column"),
        ("columns: {a: {accepted_values: [x, null]}}", "NULLs are left to `null_rate`"),
        ("columns: {a: {accepted_value: [x]}}", 'Did you mean "accepted_values"'),
        ("columns: {a: {min: 5, max: 1}}", "`min` is above `max`"),
        ("window: {column: t, length: 0h}", "`length` is zero"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_remedy(tmp_path, entry, message):
    (tmp_path / "dw.yml").write_text(f"tables:\n  main.orders:\n    {entry}\n")
    with pytest.raises(dw_core.DwError, match="line 3") as raised:
        dw_core.Project.load(tmp_path)
    assert message in str(raised.value)
