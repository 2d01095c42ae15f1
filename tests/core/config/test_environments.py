"""An environment's entry is laid over the top level of dw.yml."""

import pytest

from dw_core import DwError, Project

FILE = """
default_environment: prod
warehouse: postgresql://checker@${PROD_HOST}/analytics
warehouse_name: main
store_pin: {id: 0123456789abcdef}
dbt: {manifest: target/manifest.json, schema: analytics}
domains:
  finance: {approvers: [finance_lead], autonomy: L3, rebuild: {airflow_dag: daily}}
alerts: {routes: {team: {webhook: "${PROD_WEBHOOK}"}}}
environments:
  Dev:
    warehouse: duckdb:///dev.duckdb
    store: sqlite:///dev.db
    domains: {finance: {autonomy: L1}}
  ci:
    warehouse: ${CI_URL}
    timezone: Mars/Olympus
"""


@pytest.fixture
def load(tmp_path):
    def load(environment=None, text=FILE):
        (tmp_path / "dw.yml").write_text(text)
        return Project.load(tmp_path, environment=environment)

    return load


def test_an_environment_inherits_the_rules_and_nothing_that_reaches_production(load):
    config = load("dev").config
    finance = config.domains["finance"]
    assert (finance.approvers, finance.autonomy, finance.rebuild) == (("finance_lead",), "L1", None)
    assert (config.alerts.routes, config.warehouse_name, config.store_pin) == ({}, None, None)
    assert (config.dbt.manifest.name, config.dbt.target_schema) == ("manifest.json", None)
    assert config.receipts.as_posix() == ".dw/receipts/dev"


def test_only_the_chosen_environment_s_variables_must_be_set(load, monkeypatch):
    with pytest.raises(DwError, match="line 3: the environment variable PROD_HOST is not set"):
        load()
    monkeypatch.setenv("PROD_HOST", "db")
    monkeypatch.setenv("PROD_WEBHOOK", "https://example.com/hook")
    assert load().config == load("PROD").config == load("default").config


def test_the_argument_wins_over_the_variable(load, monkeypatch):
    monkeypatch.setenv("DW_ENVIRONMENT", "dev")
    monkeypatch.setenv("CI_URL", "duckdb:///ci.duckdb")
    assert load().config.warehouse == "duckdb:///dev.duckdb"
    with pytest.raises(DwError, match="line 17: timezone"):
        load("ci")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", 'no environment "dev". It has default'),
        ("environments: {devv: }", 'Did you mean "devv"'),
        ("environments: [dev]", "expected names"),
        ("environments: {dev: yes}", "expected keys"),
        ("environments: {dev: , DEV: }", "listed twice"),
        ("environments: {dev: , a b: }", "letters, digits"),
        ("environments: {dev: , ci: {warehose: x}}", 'in environments.ci. Did you mean "warehouse"'),
        ("environments: {dev: {airflow: {}}}", "for the whole file"),
        ("{default_environment: dev, environments: {dev: }}", "is the top level"),
    ],
)
def test_a_mistake_is_an_error_with_its_remedy(load, text, message):
    with pytest.raises(DwError, match=message):
        load("dev", text)
