"""The wheel, in an environment of its own that has only the `duckdb` extra."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.manual import ROOT
from tests.support.shop import DUPLICATES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")

    def uv(*arguments):
        subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *arguments], cwd=folder, check=True)

    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", "-c", ROOT / "constraints/main.txt", f"{wheel}[duckdb]")
    return wheel


def dw(wheel, folder, *arguments):
    command = [wheel.with_name("venv") / "bin/dw", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_wheel_carries_every_source_and_example_file(installed):
    places = {
        "src/": "",
        "example_dags/": "dw_airflow/demo/example_dags/",
        "example_dagster_project/": "dw_dagster/demo/example_dagster_project/",
    }
    wanted = {
        inside + path.relative_to(ROOT / folder).as_posix()
        for folder, inside in places.items()
        for path in (ROOT / folder).rglob("*.*")
        if path.suffix in (".py", ".typed", ".html", ".css", ".jinja", ".json", ".md", ".sql", ".yml", ".csv")
        and not {"target", ".dw", ".user.yml"} & set(path.parts)
    }
    assert wanted - set(zipfile.ZipFile(installed).namelist()) == set()


def test_a_table_is_checked_held_and_given_a_receipt(installed, shop):
    assert dw(installed, shop.folder, "check", "orders").returncode == 0
    shop.build(DUPLICATES)
    assert dw(installed, shop.folder, "check", "orders").returncode == 1
    assert dw(installed, shop.folder, "gate", "sales_report").returncode == 1
    assert "sales_report" in dw(installed, shop.folder, "receipt", "INC-1", "--format", "html").stdout


def test_importing_dw_prefect_without_prefect_says_what_to_install(installed):
    command = [installed.with_name("venv") / "bin/python", "-I", "-c", "import dw_prefect"]
    assert 'pip install ".[prefect]"' in subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("extra", "arguments", "config"),
    [
        ("airflow", ["demo", "--yes"], {}),
        ("dagster", ["demo", "--dagster", "--yes"], {}),
        ("mcp", ["mcp"], {}),
        ("postgres", ["status"], {"store": "postgresql://dw@127.0.0.1/dw"}),
        ("postgres", ["check", "a.b"], {"warehouse": "postgresql://dw@127.0.0.1/dw"}),
        ("snowflake", ["check", "a.b"], {"warehouse": "snowflake://dw:x@acme/db"}),
        ("databricks", ["check", "a.b"], {"warehouse": "databricks://token:x@127.0.0.1/main"}),
        ("bigquery", ["check", "a.b"], {"warehouse": "bigquery://acme/marts"}),
    ],
)
def test_asking_for_a_missing_extra_says_what_to_install(installed, shop, extra, arguments, config):
    shop.configure(**config)
    done = dw(installed, shop.folder, *arguments)
    assert (done.returncode, "pip install" in done.stderr, extra in done.stderr) == (2, True, True), (
        done.stderr
    )
