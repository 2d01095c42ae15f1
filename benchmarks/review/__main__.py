"""Review real commits of public dbt projects, and compare the answers with commits.toml.

    python benchmarks/review --clones FOLDER --work FOLDER

`--clones` holds a clone of each project there, and of dbt-labs/dbt-utils. Manifests are kept in `--work`.
"""

import argparse
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
from collections import Counter
from pathlib import Path

import tomllib
import yaml

KINDS = ("cosmetic", "additive", "changed", "breaking", "new", "removed")
COMMANDS = ("parse", "compile")
PAIRINGS = (("parse", "parse"), ("compile", "parse"), ("compile", "compile"))
OLD_SETTINGS = {"source-paths": "model-paths", "data-paths": "seed-paths"}


def export(clone: Path, commit: str, paths: list[str], into: Path) -> None:
    command = ["git", "-C", str(clone), "archive", commit, *paths, ":!*.duckdb"]
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(command))) as files:
        files.extractall(into)


def port(project: dict, folder: Path, clones: Path, schema: str) -> None:
    """Make the project readable by today's dbt on DuckDB, with no network."""
    for pattern in ("packages.yml", "package-lock.yml", *project.get("remove", ())):
        for file in folder.glob(pattern):
            file.unlink()
    for pattern, find, put in project.get("port", ()):
        for file in folder.glob(pattern):
            file.write_text(re.sub(find, put, file.read_text()))
    if "dbt_utils" in project:
        export(clones / "dbt-utils", project["dbt_utils"], ["."], folder / "dbt_packages/dbt_utils")
    settings = yaml.safe_load((folder / "dbt_project.yml").read_text())
    settings = {OLD_SETTINGS.get(key, key): value for key, value in settings.items()}
    settings.pop("require-dbt-version", None)
    (folder / "dbt_project.yml").write_text(yaml.safe_dump(settings))
    output = {"type": "duckdb", "path": ":memory:", "schema": schema}
    profiles = {settings["profile"]: {"target": "dev", "outputs": {"dev": output}}}
    (folder / "profiles.yml").write_text(yaml.safe_dump(profiles))


def write_manifests(project: dict, folder: Path) -> None:
    """Leave parse.json and compile.json in the folder."""
    from dbt.cli.main import dbtRunner

    options = ["--project-dir", str(folder), "--profiles-dir", str(folder), "--quiet", "--no-version-check"]
    for command in COMMANDS:
        result = dbtRunner().invoke([command, *options])
        if not result.success:
            sys.exit(f"dbt {command} failed in {folder}: {result.exception}")
        manifest = json.loads((folder / "target/manifest.json").read_text())
        manifest["metadata"]["adapter_type"] = project.get("adapter", "duckdb")
        (folder / f"{command}.json").write_text(json.dumps(manifest))


def prepare(name: str, project: dict, case: dict, side: str, clones: Path, work: Path) -> Path:
    """The folder of one side of a case. The two sides build in different schemas."""
    commit, undo = case["commit"], case.get("undo", [])
    root = work / "-".join([name, commit, *(Path(file).stem for file in undo), side])
    folder = root / project.get("folder", "")
    if not (folder / "compile.json").exists():
        shutil.rmtree(root, ignore_errors=True)
        is_before = side == "base" and not undo
        export(clones / name, f"{commit}^" if is_before else commit, [project.get("folder", ".")], root)
        if undo and side == "head":
            export(clones / name, f"{commit}^", undo, root)
        port(project, folder, clones, "analytics" if side == "base" else "pr_1")
        write_manifests(project, folder)
    return folder


def review(base: Path, head: Path) -> tuple[dict[str, str], int]:
    """The kind of each change by name, and the exit status."""
    command = ["dw", "review", "--base", str(base), "--manifest", str(head), "--json"]
    done = subprocess.run(command, cwd=head.parent, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr)
    changes = json.loads(done.stdout)["changes"]
    return {change["id"].rpartition(".")[2]: change["kind"] for change in changes}, done.returncode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", default="", help="Only projects whose name contains this.")
    parser.add_argument("--prepare", action="store_true", help="Only write the manifests.")
    arguments = parser.parse_args()
    os.environ["DO_NOT_TRACK"] = "1"
    answers: dict[tuple[str, str], Counter] = {pairing: Counter() for pairing in PAIRINGS}
    seconds = []
    for name, project in tomllib.loads(Path(__file__).with_name("commits.toml").read_text()).items():
        for case in project["commits"] if arguments.only in name else ():
            places = arguments.clones.resolve(), arguments.work.resolve()
            base, head = (prepare(name, project, case, side, *places) for side in ("base", "head"))
            labels = {model: kind for kind in KINDS for model in case.get(kind, ())}
            for pairing in () if arguments.prepare else PAIRINGS:
                start = time.perf_counter()
                kinds, status = review(base / f"{pairing[0]}.json", head / f"{pairing[1]}.json")
                seconds.append(time.perf_counter() - start)
                answers[pairing][f"exit {status}"] += 1
                for model in sorted({*labels, *kinds}):
                    label, kind = labels.get(model, "unchanged"), kinds.get(model, "unchanged")
                    answers[pairing][f"{label} as {kind}"] += 1
                    if label != kind or status == 2:
                        print(name, case["commit"], *pairing, f"{model}: {label} as {kind}, exit {status}")
    for pairing, counts in answers.items():
        print(f"base from dbt {pairing[0]}, branch from dbt {pairing[1]}:", dict(sorted(counts.items())))
    if seconds:
        print(f"A review took {sorted(seconds)[len(seconds) // 2]:.1f} s at the median.")


if __name__ == "__main__":
    main()
