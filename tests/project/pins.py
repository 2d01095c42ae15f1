"""Prints one of the lists in this folder: python -m tests.project.pins json_keys|nested_values|web_routes"""

import os
import sys
import tempfile
from pathlib import Path

import tests.conftest  # noqa: F401  It turns telemetry off.
from tests.project import json_keys, nested_values, web_routes

LISTS = {
    "json_keys": json_keys.pins,
    "nested_values": lambda _: nested_values.pins(),
    "web_routes": web_routes.pins,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AIRFLOW_HOME"] = f"{scratch}/airflow"
        print(*sorted(set(LISTS[sys.argv[1]](Path(scratch)))), sep="\n")
