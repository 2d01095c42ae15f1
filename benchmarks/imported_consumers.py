"""What a gate costs with 5,000 imported consumers over 500 tables, beside the same gate with none.

Usage: python benchmarks/imported_consumers.py
"""

from __future__ import annotations

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import dw_core
from dw_core.consumers.found import Found, Reads
from dw_core.workflows.operating import import_consumers

TABLES, CONSUMERS = 500, 5000
COLUMNS = ("amount", "created_at", "region", "status")
DW = [sys.executable, "-c", "from dw_core.cli import main; main()"]


def notebook(number: int) -> Found:
    """It uses four columns of each of two tables."""
    reads = Reads({f"s.t{(number + step) % TABLES}": set(COLUMNS) for step in (0, 7)})
    return Found(f"{number:036}", f"Notebook {number}", "notebook", reads, "analyst", None, "In Hex.")


def build(folder: Path, *, imports: bool) -> dw_core.Project:
    settings = {"lineage": {f"s.t{number}": {} for number in range(TABLES)}}
    folder.mkdir()
    section = {"import_consumers": {"hex": {"token": "unused"}}} if imports else {}
    (folder / "dw.yml").write_text(json.dumps({**settings, **section}))
    project = dw_core.Project.load(folder)
    dw_core.gate(project, "s.t1")
    if imports:
        with mock.patch.object(
            import_consumers, "_read", return_value=([*map(notebook, range(CONSUMERS))], [])
        ):
            started = time.process_time()
            dw_core.import_consumers(project)
            print(f"Storing the first import: {time.process_time() - started:.2f} s of CPU")
    return project


def command_seconds(folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*DW, "gate", "s.t1"], cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        projects = {name: build(Path(folder, name), imports=name == "with") for name in ("without", "with")}
        commands: dict[str, list[float]] = {name: [] for name in projects}
        for _ in range(7):
            for name, project in projects.items():
                commands[name].append(command_seconds(project.root))
        for name, project in projects.items():
            started = time.process_time()
            for _ in range(300):
                dw_core.gate(project, "s.t1")
            call = (time.process_time() - started) / 300
            command = statistics.median(commands[name])
            print(f"{name}: dw gate {command:.2f} s, gate() {call * 1000:.2f} ms of CPU")
            project.close()


if __name__ == "__main__":
    main()
