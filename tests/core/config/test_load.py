from datetime import timedelta

import pytest

from dw_core import Project
from dw_core.config.load import load_config
from dw_core.errors import ConfigError
from tests.support.shop import run_dw


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "dw.yml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "dw.yml", {})[0]

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_save_them(load, encoding):
    text = "holidays: NO\r\ntimezone: europe/oslo\r\ndomains:\r\n  größe: {autonomy: l3, approvers: lead}\r\n"
    config = load(text, encoding)
    domain = config.domains["größe"]
    assert (config.holidays, config.timezone) == ("NO", "Europe/Oslo")
    assert (domain.autonomy, domain.approvers) == ("L3", ("lead",))


@pytest.mark.parametrize("text", ["24h", "1 day", "1D", "1440 min", "23h 60m", "0.5d 12 Hours"])
def test_durations(load, text):
    assert load(f"domains: {{a: {{expires_after: {text}}}}}").domains["a"].expires_after == timedelta(days=1)


def test_naming_a_table_is_enough_and_anchors_merge(load):
    config = load("tables:\n  a:\n  b: &keyed {key: id}\n  c: {<<: *keyed, allow_empty: yes}")
    assert [(t.key, t.allow_empty) for t in config.tables.values()] == [
        ((), False),
        (("id",), False),
        (("id",), True),
    ]


def test_the_environment_is_read_and_a_password_is_escaped(load, monkeypatch):
    monkeypatch.setenv("PASSWORD", "p@ss/word")
    config = load("store: postgresql://dw:${PASSWORD}@${DW_TEST_HOST:-localhost}/dw")
    assert config.store == "postgresql://dw:p%40ss%2Fword@localhost/dw"
    assert "p%40ss" not in repr(config)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("warehuose: x", 'line 1: unknown key "warehuose". Did you mean "warehouse"?'),
        (
            "tables:\n  key:\n    freshnes: {}",
            'line 3: unknown key "freshnes" in tables.key. Did you mean "fres',
        ),
        ("tables:\n  a:\n  a:", 'line 3: "a" is already set on line 2'),
        (
            "tables:\n  a: {domain: sale}\ndomains: {sales: }",
            'line 2: no domain "sale". Did you mean "sales"?',
        ),
        ("domains:\n  a: {autonomy: L7}", "line 2: domains.a.autonomy: expected 'L0'"),
        ("domains:\n  a: {expires_after: 24}", "Write it with a unit"),
        ("domains:\n  a: {rebuild: {}}", "name either airflow_dag or dagster_job"),
        ("consumers:\n  a: {kind: model}", 'line 2: consumers.a needs "reads"'),
        ("store: ${DW_TEST_UNSET}", "line 1: the environment variable DW_TEST_UNSET is not set"),
        ("timezone: Europe/Olso", 'Did you mean "Europe/Oslo"'),
        ("tables:\n\ta:", "line 2: not valid YAML"),
        ("domains:\n  a:\n    approvers: lead, deputy", "line 3: domains.a.approvers: a list takes brackets"),
        ("tables:\n  a:\n    metrics: {m: {expr: round(sum(x), 2)}}", "put quotes round the SQL"),
        ("- a list", "expected keys such as"),
        ("a: &a [*a]", "anchors expand without end"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, text, message):
    with pytest.raises(ConfigError) as raised:
        load(text)
    assert message in str(raised.value)


@pytest.mark.parametrize("store", ["mysql://u:secret@h/db", "postgresql://u:secret@x@h/db", "u:secret"])
def test_a_wrong_store_url_is_not_echoed(store):
    with pytest.raises(ConfigError, match="`store`") as raised:
        Project.load(store=store)
    assert "secret" not in str(raised.value)


def test_relative_paths_start_at_the_file(shop, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DW_CONFIG", str(shop.folder / "dw.yml"))
    assert run_dw(tmp_path_factory.mktemp("elsewhere"), "check", "orders").status == 0
    assert (shop.folder / ".dw/store.db").exists()
