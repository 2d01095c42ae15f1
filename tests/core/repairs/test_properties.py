import difflib

import pytest
import yaml

from dw_core.repairs.edits.properties import DataTest, add_test
from dw_core.repairs.edits.text import UnsafeEdit

NOT_NULL = DataTest(("models", "orders"), "region", "not_null")
RELATED = DataTest(("models", "orders"), "region", {"relationships": {"to": "ref('r', v=2)", "field": "id"}})
HEAD = "version: 2\nmodels:\n  - name: orders\n"
REGION = HEAD + "    columns:\n      - name: region\n"
LAYOUTS = {
    "no models": "version: 2\nseeds:\n  - name: s\n",
    "other model": "models:\n  - name: other  # note\n\n# Exposures\nexposures: []\n",
    "no columns": HEAD + "    description: |\n      Text\n\n      # More\n\n  # Next\n  - name: z\n",
    "folded": HEAD + "    description: >-\n      {{ doc('x') }}\n      more\n",
    "plain over lines": HEAD + "    description: one\n      two\n",
    "empty columns": HEAD + "    columns:  # later\n    description: x\n",
    "null columns": "models:\n  - {name: orders, columns: null}\n",
    "empty flow columns": HEAD + "    columns: []\n",
    "other column": HEAD + "    columns:\n      - name: id\n        tests:\n          - unique\n",
    "bare column": REGION + "      # About z\n      - name: z\n",
    "empty last value": REGION + "        description:\n      - name: z\n",
    "empty tests": REGION + "        tests:\n",
    "flow tests": REGION + "        tests: [unique]  # keep\n",
    "flow with a comma": REGION + "        data_tests: [\n          unique,\n        ]\n",
    "nested tests": REGION + "        data_tests:\n          - accepted_values:\n              values: [a]\n",
    "flow column": HEAD + "    columns:\n      - {name: region, description: 'a, b'}\n",
    "unindented": "models:\n- name: orders\n  columns:\n  - name: REGION\n    tests:\n    - unique\n",
    "wide": "models:\n    -   name: orders\n        columns:\n            -   name: region\n",
    "name last": "models:\n  - columns:\n      - meta: ü😀\n        name: region\n    name: 'orders'\n",
    "dash alone": "---\nmodels:\n  -\n    name: orders\n    columns:\n      -\n        name: id\n...\n",
    "byte order mark": "\ufeff" + REGION,
    "alias before": "x: &d text\n" + REGION + "        description: *d\n",
    "json": '{"models": [{"name": "orders"}]}\n',
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_test_is_added_to_any_layout_and_nothing_else_changes(layout):
    plain = LAYOUTS[layout]
    for before, wanted in [(plain, NOT_NULL), (plain.replace("\n", "\r\n"), RELATED), (plain[:-1], RELATED)]:
        after = add_test(before, wanted, "data_tests")

        (model,) = (m for m in yaml.safe_load(after)["models"] if m["name"] == "orders")
        (column,) = (c for c in model["columns"] if c["name"].lower() == "region")
        assert (column.get("tests") or column["data_tests"])[-1] == wanted.test
        rest = iter(after)
        assert all(character in rest for character in before.replace("null}", "}"))
        assert after.count("\n") == after.count("\r\n") or "\r" not in before or layout == "json"
        assert after.endswith("\n") == before.endswith("\n")
        assert add_test(after, wanted, "data_tests") == after


def added(before, wanted=NOT_NULL, key="data_tests"):
    lines = difflib.ndiff(before.splitlines(), add_test(before, wanted, key).splitlines())
    return [line[2:] for line in lines if line[0] == "+"]


def test_the_files_own_key_and_indentation_are_followed():
    assert added(LAYOUTS["other column"]) == [
        "      - name: region",
        "        tests:",
        "          - not_null",
    ]
    assert added("models:\n- name: orders\n") == [
        "  columns:",
        "  - name: region",
        "    data_tests:",
        "    - not_null",
    ]


def test_a_comment_stays_with_what_follows_it():
    after = add_test(LAYOUTS["bare column"], NOT_NULL, "tests")
    assert after.endswith("          - not_null\n      # About z\n      - name: z\n")


def test_a_sources_table_gets_its_test():
    before = (
        "sources:\n  - name: a\n    tables:\n      - name: t\n  - name: b\n    tables:\n      - name: t\n"
    )
    after = add_test(before, DataTest(("sources", "a", "tables", "t"), "No", "unique", quote=True), "tests")
    first, second = yaml.safe_load(after)["sources"]
    assert first["tables"] == [{"name": "t", "columns": [{"name": "No", "quote": True, "tests": ["unique"]}]}]
    assert second["tables"] == [{"name": "t"}]


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "    columns: &shared\n      - name: region\n  - name: z\n    columns: *shared\n",
        "x: &base\n  columns:\n    - name: region\n" + HEAD + "    <<: *base\n",
        HEAD + "    columns: text\n",
        "models: [\n",
        "",
    ],
)
def test_shared_or_broken_yaml_is_left_alone(text):
    with pytest.raises(UnsafeEdit):
        add_test(text, NOT_NULL, "tests")
