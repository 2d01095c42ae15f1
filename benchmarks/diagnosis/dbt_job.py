"""A team's daily job, run as a script in the project's folder: build everything, and then test it.

The arguments are the seeds to load. Tests come last, so that a failed one does not keep a fault from the
marts. Both commands share a process, because starting dbt takes longer than most of these builds.
"""

import shutil
import sys
from pathlib import Path

from dbt.cli.main import dbtRunner

TARGET = Path("target")
OPTIONS = ["--profiles-dir", ".", "--quiet", "--log-level-file", "none", "--no-version-check"]


def main(seeds: list[str]) -> None:
    selection = ["--select", "resource_type:model", "resource_type:snapshot", *seeds]
    no_tests = ["--exclude-resource-types", "test", "unit_test"]
    build = dbtRunner().invoke(["build", *selection, *no_tests, *OPTIONS])
    if not build.success:
        sys.exit(f"dbt build failed. {build.exception or ''}")
    shutil.copy(TARGET / "run_results.json", TARGET / "build_results.json")

    # `dbt test` writes a manifest that lacks the models' compiled SQL, so the build's is put back.
    manifest = (TARGET / "manifest.json").read_bytes()
    tests = dbtRunner().invoke(["test", *OPTIONS])
    if tests.exception is not None:
        sys.exit(f"dbt test could not run. {tests.exception}")
    (TARGET / "manifest.json").write_bytes(manifest)


if __name__ == "__main__":
    main(sys.argv[1:])
