"""What public_api.txt cannot see in a signature: JSON keys, nested values and the pages' routes."""

import subprocess
import sys

import pytest

from tests.support.manual import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("name", ["json_keys", "nested_values", "web_routes"])
def test_what_programs_read_is_what_was_agreed(name):
    command = [sys.executable, "-m", "tests.project.pins", name]
    listed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert listed.returncode == 0, listed.stderr
    now = set(listed.stdout.splitlines())
    agreed = set((ROOT / f"tests/project/{name}.txt").read_text().splitlines())
    assert sorted(agreed - now) == [], "Programs rely on these. Keep them working."
    assert sorted(now - agreed) == [], "These would be supported for good. If so, run `make snapshots`."
