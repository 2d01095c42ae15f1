import os
import subprocess
import sys

import pytest

from tests.support.manual import ROOT
from tests.support.shop import run_dw


@pytest.mark.slow
def test_the_public_surface_is_the_one_that_was_agreed(tmp_path):
    listed = subprocess.run(
        [sys.executable, "-m", "tests.project.surface"],
        cwd=ROOT,
        env=os.environ | {"AIRFLOW_HOME": str(tmp_path)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    now = set(listed.stdout.splitlines())
    agreed = set((ROOT / "tests/project/public_api.txt").read_text().splitlines())
    assert sorted(agreed - now) == [], "Programs rely on these. Keep them working."
    assert sorted(now - agreed) == [], "These would be supported for good. If so, run `make snapshots`."


def test_the_published_schema_is_the_one_that_the_command_prints(tmp_path):
    assert run_dw(tmp_path, "schema").out == (ROOT / "docs/dw.schema.json").read_text(), (
        "Run `make snapshots`."
    )
