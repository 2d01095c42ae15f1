"""Read the files that dbt wrote, and move their times to the simulated day."""

import json
import os
import re
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

MANIFEST = "target/manifest.json"
BUILD_RESULTS = "target/build_results.json"
TEST_RESULTS = "target/run_results.json"
TIMES = re.compile(r'"(generated_at|invocation_started_at|run_started_at|started_at|completed_at)": "[^"]+"')
INVOCATION = re.compile(r'"invocation_id": "[^"]+"')


def move_to(copy: Path, built_at: datetime) -> None:
    """Make a saved build look as if dbt had made it at that time, to agree with the commits and checks."""
    _set_time(copy / MANIFEST, built_at)
    _set_time(copy / BUILD_RESULTS, built_at)
    _set_time(copy / TEST_RESULTS, built_at + timedelta(minutes=1))


def read_nodes(copy: Path) -> dict[str, dict[str, Any]]:
    """Give the sources, seeds, snapshots and models by their unique ids."""
    manifest = json.loads((copy / MANIFEST).read_text())
    nodes = dict(manifest["sources"])
    for unique_id, node in manifest["nodes"].items():
        if node["resource_type"] in ("seed", "snapshot", "model"):
            nodes[unique_id] = node
    return nodes


def _set_time(path: Path, at: datetime) -> None:
    written = at.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    invocation = uuid.uuid5(uuid.NAMESPACE_OID, written)
    text = TIMES.sub(rf'"\1": "{written}"', path.read_text())
    text = INVOCATION.sub(f'"invocation_id": "{invocation}"', text)
    path.write_text(text)
    os.utime(path, (at.timestamp(), at.timestamp()))
