"""docs/versions.md, the floors in pyproject.toml and the tested environments say the same."""

import os
import re
import subprocess
import sys

import pytest
import tomllib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.support.manual import ROOT, prose

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PARTS = {"core": PROJECT["dependencies"], **PROJECT["optional-dependencies"]}
ENVIRONMENTS = tomllib.loads((ROOT / "constraints/environments.toml").read_text())
PYTHONS = sorted(Version(environment["python"]) for environment in ENVIRONMENTS.values())
REFUSED_AIRFLOWS = ["2.10.5", "3.0.0", "3.0.1", "3.0.2", "3.0.2+astro.1"]
IMPORT_AS_EACH_RELEASE = """
import sys, airflow
for airflow.__version__ in sys.argv[1:]:
    try:
        import dw_airflow.compat
    except ImportError as error:
        print(error)
"""


def locked(name):
    lines = (ROOT / f"constraints/versions/{name}.txt").read_text().split()
    return {package: Version(version) for package, version in (line.split("==") for line in lines)}


def requirements(part):
    return {canonicalize_name(each.name): each for each in map(Requirement, PARTS[part])}


def floor(requirement):
    (lowest,) = (each.version for each in requirement.specifier if each.operator == ">=")
    return Version(lowest)


def table(heading):
    """The rows of the first table under a heading, without the names of the columns."""
    section = prose("docs/versions.md").partition(f"# {heading}\n")[2]
    lines = re.search(r"(^\|.*\n)+", section, re.M)[0].splitlines()[2:]
    return [[cell.strip().replace("`", "") for cell in line.strip("|").split("|")] for line in lines]


@pytest.mark.parametrize("part", PARTS)
def test_each_floor_is_installed_in_an_environment_that_has_its_extra(part):
    having = [name for name, fields in ENVIRONMENTS.items() if part in ("core", *fields["extras"])]
    for package, requirement in requirements(part).items():
        assert floor(requirement) in [locked(name).get(package) for name in having], requirement


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_each_lock_fits_its_environment(name):
    environment, versions = ENVIRONMENTS[name], locked(name)
    wanted = [Requirement(each) for each in environment.get("packages", ())]
    if "airflow" in environment:
        wanted.append(Requirement(f"apache-airflow=={environment['airflow']}"))
    for part in ("core", *environment["extras"]):
        wanted += requirements(part).values()
    unmet = [
        str(requirement)
        for requirement in wanted
        if versions.get(canonicalize_name(requirement.name), "0") not in requirement.specifier
    ]
    assert unmet == [], "Run: make constraints"
    for path in (each for run in environment["tests"] for each in run if each.startswith("tests/")):
        assert (ROOT / path).exists()


def test_the_supported_table_gives_each_floor_and_the_newest_that_is_tested():
    python, *rows = table("Supported versions")
    assert python[:5] == ["Python", "", str(PYTHONS[0]), str(PYTHONS[-1]), ""]
    assert PROJECT["requires-python"] == f">={PYTHONS[0]}"
    assert {row[1] for row in rows} == set(PARTS)
    for package, part, lowest, newest, refused in rows:
        requirement = requirements(part)[package]
        tested = [locked(name).get(package) for name in ENVIRONMENTS]
        assert (Version(lowest), Version(newest)) == (floor(requirement), max(filter(None, tested))), package
        excluded = {each.version for each in requirement.specifier if each.operator == "!="}
        assert set(re.findall(r"\d[\d.]*\d", refused)) == excluded, package


def test_the_table_of_environments_lists_each_with_its_python_and_extras():
    rows = table("What is tested")
    assert {row[0] for row in rows} == set(ENVIRONMENTS)
    for name, python, versions, extras in rows:
        environment = ENVIRONMENTS[name]
        assert (python, extras.split(", ")) == (environment["python"], environment["extras"]), name
        for release in re.findall(r"Airflow (\d[\d.]*\d)", versions):
            assert Version(release) == locked(name)["apache-airflow"]
        published = "airflow" in environment and "as_of" not in environment
        assert ("published" in versions) == published, name


def test_every_series_of_airflow_is_tested_up_to_the_newest():
    tested = {locked(name).get("apache-airflow") for name in ENVIRONMENTS} - {None}
    series = {version.release[:2] for version in tested}
    assert series == {(2, 11), *((3, minor) for minor in range(max(tested).minor + 1))}
    assert f"apache-airflow=={max(tested)}\n" in (ROOT / "constraints/main.txt").read_text()


@pytest.mark.parametrize("release", REFUSED_AIRFLOWS)
def test_the_extra_refuses_an_airflow_that_cannot_work(release):
    assert release not in requirements("airflow")["apache-airflow"].specifier


@pytest.mark.slow
def test_an_airflow_that_cannot_work_is_refused_on_import(tmp_path):
    command = [sys.executable, "-c", IMPORT_AS_EACH_RELEASE, *REFUSED_AIRFLOWS]
    said = subprocess.check_output(command, env=os.environ | {"AIRFLOW_HOME": str(tmp_path)}, text=True)
    assert re.findall(r"does not work on Airflow (\S+)\. Upgrade to", said) == REFUSED_AIRFLOWS
