from dw_core.checks.results import Outcome, Result


def test_json_has_every_field_but_the_definition():
    result = Result("metric", Outcome.PASS, 1, "c", "n", "s", 2, 0, 3, "why", "1.0", "digest", "unique")
    keys = "check outcome value column name segment expected low high detail exact test"
    assert list(result.to_json()) == keys.split()


def test_json_leaves_out_what_is_none_except_the_value():
    written = Result("schema", Outcome.ERROR).to_json()
    assert list(written.items()) == [
        ("check", "schema"),
        ("outcome", "error"),
        ("detail", ""),
        ("value", None),
    ]
