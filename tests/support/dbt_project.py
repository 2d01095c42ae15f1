"""Small projects that real dbt runs on DuckDB."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import yaml

PROJECT = {
    "dbt_project.yml": "{name: shop, profile: shop}",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}",
}
_RUNNER = """
import json, os, shutil, sys
from dbt.cli.main import dbtRunner
for name, (command, variables) in json.loads(sys.argv[1]).items():
    os.environ.update(variables)
    result = dbtRunner().invoke(["--quiet", *command.split()])
    if result.exception:
        raise result.exception
    shutil.copytree("target", f"runs/{name}", ignore=shutil.ignore_patterns("compiled", "run", "*.msgpack"))
    for variable in variables:
        del os.environ[variable]
"""


def write_project(folder, files):
    for name, content in {**PROJECT, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(content) if isinstance(content, str) else yaml.safe_dump(content))


def run_dbt(folder, **runs):
    """Run each command, or (command, environment), in one process. Its artifacts are kept in runs/NAME."""
    steps = {name: (run, {}) if isinstance(run, str) else run for name, run in runs.items()}
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).with_name("startup"))}
    command = [sys.executable, "-c", _RUNNER, json.dumps(steps)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
