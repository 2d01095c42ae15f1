"""A dbt project in a git repository of its own, with its warehouse beside it."""

import io
import os
import re
import shutil
import subprocess
import tarfile
from collections.abc import Collection
from datetime import datetime, timedelta
from pathlib import Path

import yaml

from . import raw_data
from .definitions import BenchmarkError, Remove, Replace, Repository, Scenario, Step, digest

IGNORED = ("target", "logs", "dbt_packages", ".dw", "dw.yml", ".user.yml", "*.duckdb", "*.wal")
GIT_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Analyst",
    "GIT_AUTHOR_EMAIL": "analyst@example.com",
    "GIT_COMMITTER_NAME": "Analyst",
    "GIT_COMMITTER_EMAIL": "analyst@example.com",
}


def export(repository: Repository, clones: Path, exports: Path) -> Path:
    """Give a folder with the repository's files at its recorded commit."""
    name = repository.github.split("/")[1]
    folder = exports / f"{name}-{repository.commit[:8]}"
    if not folder.exists():
        if not (clones / name).is_dir():
            raise BenchmarkError(f"Clone github.com/{repository.github} into {clones}, or set --clones.")
        archive = _git(clones / name, "archive", repository.commit, repository.folder or ".", ":!*.duckdb")
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder)
    return folder / repository.folder


def create(scenario: Scenario, original: Path, packages: dict[str, Path], copy: Path) -> None:
    """Copy the project, and make it build on DuckDB with no network."""
    shutil.rmtree(copy, ignore_errors=True)
    unwanted = shutil.ignore_patterns(*IGNORED, "packages.yml", "package-lock.yml")
    shutil.copytree(original, copy, ignore=unwanted)
    (copy / ".gitignore").write_text("\n".join(IGNORED) + "\n")
    (copy / "dbt_packages").mkdir()
    for name, folder in packages.items():
        (copy / "dbt_packages" / name).symlink_to(folder)
    for step in scenario.project.port:
        apply(step, scenario, 0, copy)
    _write_profile(copy)
    _git(copy, "init", "--quiet", "--template=", "--initial-branch=main")


def apply(step: Step, scenario: Scenario, day: int, copy: Path) -> None:
    raw = scenario.project.raw
    if isinstance(step, Replace):
        _replace(step, copy / step.file)
    elif isinstance(step, Remove):
        _remove(copy / step.remove)
    elif step.seed is None:
        raw_data.change_sources(raw, copy, scenario.fill_dates(step.sql, day))
    else:
        raw_data.change_seed(raw, copy, step.seed, scenario.fill_dates(step.sql, day))


def commit_all(copy: Path, built_at: datetime) -> None:
    _git(copy, "add", "--all")
    _commit(copy, "Start the project", built_at - timedelta(hours=3))


def commit_each_file(copy: Path, built_at: datetime) -> list[Path]:
    """Commit the changed files one by one, and give them. Neither order nor message marks the fault."""
    names = _git(copy, "diff", "--name-only").decode().splitlines()
    names.sort(key=digest)
    for position, name in enumerate(names):
        _git(copy, "add", name)
        _commit(copy, f"Update {Path(name).name}", built_at - timedelta(hours=3, minutes=-position))
    return [Path(name) for name in names]


def restore(saved: Path, copy: Path, keep: Collection[str] = ()) -> None:
    """Make `copy` the same as `saved`, but for the entries named in `keep`."""
    copy.mkdir(parents=True, exist_ok=True)
    for entry in copy.iterdir():
        if entry.name not in keep:
            _remove(entry)
    shutil.copytree(saved, copy, symlinks=True, dirs_exist_ok=True)


def save(copy: Path, saved: Path) -> None:
    """Copy the state to `saved`, which appears only once it is whole."""
    unfinished = saved.with_name("unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    shutil.copytree(copy, unfinished, symlinks=True, ignore=shutil.ignore_patterns("logs"))
    unfinished.rename(saved)


def _replace(step: Replace, path: Path) -> None:
    text, matches = re.subn(step.find, step.put, path.read_text(), count=step.count)
    if matches == 0:
        raise BenchmarkError(f"Nothing in {step.file} matches {step.find!r}.")
    path.write_text(text)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def _write_profile(copy: Path) -> None:
    name = yaml.safe_load((copy / "dbt_project.yml").read_text())["profile"]
    output = {"type": "duckdb", "path": str(copy / raw_data.WAREHOUSE), "threads": 1}
    profiles = {name: {"target": "dev", "outputs": {"dev": output}}}
    (copy / "profiles.yml").write_text(yaml.safe_dump(profiles))


def _commit(copy: Path, message: str, at: datetime) -> None:
    dates = {"GIT_AUTHOR_DATE": at.isoformat(), "GIT_COMMITTER_DATE": at.isoformat()}
    _git(copy, "commit", "--quiet", "--message", message, variables=dates)


def _git(folder: Path, *arguments: str, variables: dict[str, str] | None = None) -> bytes:
    environment = os.environ | GIT_SETTINGS | (variables or {})
    done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True)
    if done.returncode != 0:
        raise BenchmarkError(f"git {arguments[0]} failed in {folder}: {done.stderr.decode()}")
    return done.stdout
