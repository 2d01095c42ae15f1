"""Lock, install and test the environments of constraints/environments.toml.

python scripts/versions.py test [NAME]...      install each from its lock, run its tests and sum up
python scripts/versions.py install [NAME]...   only install
python scripts/versions.py lock [NAME]...      write constraints/versions/NAME.txt
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TextIO

import tomllib

ROOT = Path(__file__).resolve().parents[1]
VENVS = ROOT / ".venvs"
UV = Path(sys.executable).with_name("uv")
PUBLISHED = "https://raw.githubusercontent.com/apache/airflow/constraints-{airflow}/constraints-{python}.txt"
_getting_python = threading.Lock()


class Failed(Exception):
    """A step for one environment failed. The others go on."""


@dataclass(frozen=True)
class Environment:
    """One entry of environments.toml, which explains the fields."""

    name: str
    python: str
    extras: Sequence[str]
    tests: Sequence[Sequence[str]]
    packages: Sequence[str] = ()
    without: Sequence[str] = ()
    lowest: Sequence[str] = ()
    airflow: str | None = None
    as_of: date | None = None

    @property
    def folder(self) -> Path:
        return VENVS / self.name

    @property
    def lock(self) -> Path:
        return ROOT / "constraints/versions" / f"{self.name}.txt"


def read_environments() -> dict[str, Environment]:
    table = tomllib.loads((ROOT / "constraints/environments.toml").read_text())
    return {name: Environment(name, **fields) for name, fields in table.items()}


def floors(part: str) -> dict[str, str]:
    """Return the lowest allowed version of each requirement of an extra, or of "core"."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = {"core": project["dependencies"], **project["optional-dependencies"]}
    found = {}
    for requirement in requirements[part]:
        floor = re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement)
        if not floor:
            raise Failed(f'"{requirement}" in pyproject.toml has no floor. Write it as NAME>=VERSION.')
        found[floor[1]] = floor[2]
    return found


def lock(environment: Environment, log: TextIO) -> None:
    """Resolve the environment. A version that is locked already stays, where it still fits."""
    compile_ = [UV, "pip", "compile", "--quiet", "--no-header", "--no-annotate", "--no-emit-package=dw-gate"]
    compile_ += ["--python", sys.executable, "--python-version", environment.python]
    # dagster-dbt asks for the compiled sqlglot, which takes minutes to build where it has no wheel.
    compile_ += ["--only-binary=sqlglotc"]
    constraints = []
    for part in environment.lowest:
        constraints += [f"{name}=={version}" for name, version in floors(part).items()]
    if environment.as_of:
        then = environment.folder / "as-of.txt"
        wanted = _write(environment, "airflow.in", _packages(environment))
        _run([*compile_, wanted, "--upgrade", f"--exclude-newer={environment.as_of}", "-o", then], log)
        constraints.append(f"-c {then}")
    elif environment.airflow:
        constraints.append(f"-c {_published_constraints(environment)}")
    constraints_file = _write(environment, "constraints.txt", constraints)
    _run([*compile_, *_requirements(environment), "-c", constraints_file, "-o", environment.lock], log)


def _published_constraints(environment: Environment) -> Path:
    """Download the constraints that Airflow published with the release, once."""
    copy = VENVS / "published" / f"airflow-{environment.airflow}-python-{environment.python}.txt"
    if not copy.exists():
        url = PUBLISHED.format(airflow=environment.airflow, python=environment.python)
        copy.parent.mkdir(exist_ok=True)
        try:
            with urllib.request.urlopen(url, timeout=60) as response:
                copy.write_bytes(response.read())
        except OSError as error:
            raise Failed(f"Could not download {url} ({error}). Put a copy at {copy}.") from None
    return copy


def install(environment: Environment, log: TextIO) -> None:
    """Install dw-gate as a user would, with the lock as constraints: what no longer fits them fails."""
    _run(
        [
            UV,
            "venv",
            "--quiet",
            "--allow-existing",
            "--python",
            _python(environment, log),
            environment.folder,
        ],
        log,
    )
    command = [UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", environment.folder]
    _run([*command, "-c", environment.lock, "-r", *_requirements(environment)], log)


def _python(environment: Environment, log: TextIO) -> str | Path:
    """Get the environment's Python with micromamba. Without that, uv finds or downloads the version."""
    if not shutil.which("micromamba"):
        return environment.python
    prefix = VENVS / f"python-{environment.python}"
    with _getting_python:
        if not (prefix / "bin/python").exists():
            command = ["micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "-c", "conda-forge"]
            _run([*command, f"python={environment.python}"], log)
    return prefix / "bin/python"


def test(environment: Environment, log: TextIO) -> None:
    install(environment, log)
    pytest = [environment.folder / "bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    statuses = [_status([*pytest, *arguments], log) for arguments in environment.tests]
    if any(statuses):
        raise Failed("Its tests failed.")


def _packages(environment: Environment) -> list[str]:
    if environment.airflow:
        return [f"apache-airflow=={environment.airflow}", *environment.packages]
    return list(environment.packages)


def _requirements(environment: Environment) -> list[str | Path]:
    """Return uv's arguments for all that the environment holds. They start with a file of requirements."""
    project = f"-e .[{','.join(environment.extras)}]"
    return [
        _write(environment, "requirements.in", [project, *_packages(environment)]),
        *("--excludes", _write(environment, "without.txt", environment.without)),
        *("--group", "versions"),
    ]


def _write(environment: Environment, name: str, lines: Sequence[str]) -> Path:
    path = environment.folder / name
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def _status(command: Sequence[str | Path], log: TextIO) -> int:
    # With CI set, a test that would be skipped for a missing program fails instead.
    variables = {**os.environ, "CI": "true"}
    return subprocess.run(command, cwd=ROOT, env=variables, stdout=log, stderr=log, check=False).returncode


def _run(command: Sequence[str | Path], log: TextIO) -> None:
    if _status(command, log):
        raise Failed(f"{Path(command[0]).name} {command[1]} failed.")


def attempt(step: Callable[[Environment, TextIO], None], environment: Environment) -> tuple[bool, str]:
    """Run a step, with its output in a log. Return whether it worked, and its line of the summary."""
    environment.folder.mkdir(parents=True, exist_ok=True)
    path = environment.folder / f"{step.__name__}.log"
    started = time.monotonic()
    problem = None
    with path.open("w") as log:
        try:
            step(environment, log)
        except Failed as error:
            problem = error
    output = path.read_text(errors="replace")
    counts = "; ".join(re.findall(r"^(\d+ \w+.*?) in [\d.]+s", output, re.M))
    outcome = "FAILED" if problem else "ok"
    line = f"{environment.name:20} {outcome:6} {time.monotonic() - started:4.0f} s  {counts}".rstrip()
    if problem:
        print(f"\n{environment.name}: {problem}\n{output}", flush=True)
        line += f"  See {path.relative_to(ROOT)}"
    print(line, flush=True)
    return not problem, line


def main() -> int:
    steps = {"lock": lock, "install": install, "test": test}
    environments = read_environments()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=steps)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--jobs", type=int, default=2, help="environments at a time (default: 2)")
    arguments = parser.parse_intermixed_args()
    names = dict.fromkeys(arguments.names or environments)
    for name in names:
        if name not in environments:
            parser.error(f"there is no environment {name}. Choose from: {', '.join(environments)}")

    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(lambda name: attempt(steps[arguments.step], environments[name]), names))
    worked = sum(ok for ok, _ in results)
    if len(results) > 1:
        print(f"\n{worked} of {len(results)} environments are ok:", *(line for _, line in results), sep="\n")
    return 0 if worked == len(results) else 1


if __name__ == "__main__":
    sys.exit(main())
