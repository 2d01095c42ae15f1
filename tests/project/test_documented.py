"""The code says what it is: public arguments are documented, and the architecture page names real files."""

import inspect
import re

import pytest

import dw_core
from dw_core import baselines, extension
from tests.support.manual import ROOT

PUBLIC = {
    name: getattr(package, name) for package in (dw_core, baselines, extension) for name in package.__all__
}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}
FUNCTIONS |= {"Project.load": dw_core.Project.load, "Baseline.fit": baselines.Baseline.fit}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_documents_each_argument(name):
    documented = re.findall(r"^\s+\**(\w+):", inspect.getdoc(FUNCTIONS[name]), re.M)
    assert set(inspect.signature(FUNCTIONS[name]).parameters) <= set(documented)


def test_the_architecture_page_names_every_package_and_only_what_exists():
    page, core = (ROOT / "docs/architecture.md").read_text(), ROOT / "src/dw_core"
    packages = [path.parent.name for path in core.glob("*/__init__.py")]
    assert [name for name in packages if f"`{name}/`" not in page] == []
    files = re.findall(r"`([\w/]+\.py)`", page)
    assert [name for name in files if not (core / name).exists() and not (ROOT / name).exists()] == []
