"""What the extension offers, and that the integrations keep to it."""

import ast
import json
import subprocess
import sys
import warnings

import pytest

import dw_core
from dw_core import extension
from dw_core.config.model import Config
from tests.support.manual import ROOT, prose

INTEGRATIONS = sorted([*ROOT.glob("src/dw_airflow/**/*.py"), *ROOT.glob("src/dw_dagster/**/*.py")])
PUBLIC_ON_PROJECT = {"load", "close"}
# These are no Project, and have an attribute that Project has too.
NAMESAKES = {"self", "hook", "node", "extension", "datetime", "example", "job"}


def attributes_read():
    """Each `owner.name` in the integrations, with its place."""
    for path in INTEGRATIONS:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute):
                yield ast.unparse(node.value), node.attr, f"{path.relative_to(ROOT)}:{node.lineno}"


def test_the_integrations_touch_no_private_attribute_of_project(shop):
    private = {name for name in dir(shop.project) if not name.startswith("__")} - PUBLIC_ON_PROJECT
    assert {"config", "now"} <= private
    touched = [
        f"{place} {owner}.{name}"
        for owner, name, place in attributes_read()
        if name in private and owner not in NAMESAKES
    ]
    assert touched == []


def test_the_integrations_reach_no_private_module_through_an_attribute():
    """import-linter cannot see `dw_core.web` after a plain `import dw_core`."""
    public = {"dw_core": dw_core.__all__, "extension": extension.__all__}
    touched = [
        f"{place} {owner}.{name}"
        for owner, name, place in attributes_read()
        if owner in public and name not in public[owner]
    ]
    assert touched == []


def test_every_name_exists_and_is_in_the_manual():
    for name in extension.__all__:
        assert getattr(extension, name)
        assert f"`{name}`" in prose("docs/extending.md")


def test_importing_the_extension_loads_nothing_else():
    script = "import sys, dw_core.extension.demo; print(*sorted(m for m in sys.modules if 'dw_core' in m))"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert loaded.stdout.split() == ["dw_core", "dw_core.extension", "dw_core.extension.demo"]


def test_a_setting_is_plain_data_under_the_keys_of_dw_yml(shop):
    shop.configure(lineage={"export": {"reads": "main.orders", "table": "main.export"}})
    assert extension.get_setting(shop.project, "warehouse") == "duckdb:///shop.duckdb"
    assert extension.get_setting(shop.project, "dbt") is None
    export = extension.get_setting(shop.project, "lineage")["export"]
    assert (export["reads"], export["table"]) == (["main.orders"], "main.export")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for key in Config.model_fields:
            json.dumps(extension.get_setting(shop.project, key))


def test_an_unknown_setting_is_refused_with_the_nearest(shop):
    with pytest.raises(dw_core.DwError, match='Did you mean "lineage"'):
        extension.get_setting(shop.project, "linage")


def test_only_an_approval_names_its_approver(shop):
    incident = shop.break_orders()
    assert extension.approved_by(shop.decide(incident, "reject", reason="Not yet.")) == ()
    assert extension.approved_by(shop.decide(incident)) == ("sales_lead",)
