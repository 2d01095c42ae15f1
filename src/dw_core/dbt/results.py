"""Test and freshness results from dbt's run_results.json and sources.json.

dbt's messages are never kept: a database error or a custom test can quote a row.
"""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from dw_core.checks.results import Outcome, Result
from dw_core.dbt.data_tests import tested_by
from dw_core.errors import DwError

TESTS, FRESHNESS = "dbt tests", "dbt freshness"
Artifact = str | os.PathLike[str] | Mapping[str, Any]
Entry = Mapping[str, Any]

_TEST_OUTCOMES = {"pass": Outcome.PASS, "success": Outcome.PASS, "warn": Outcome.WARN, "fail": Outcome.FAIL}
_SOURCE_OUTCOMES = {"pass": Outcome.PASS, "warn": Outcome.WARN, "error": Outcome.FAIL}
_PERIODS = {"minute": 60, "hour": 3600, "day": 86400}
_NOT_RUN = "dbt could not run it; see dbt's log"


@dataclass(frozen=True)
class DbtResult:
    """The result of one of dbt's tests or freshness checks."""

    source: str
    """TESTS or FRESHNESS."""
    nodes: tuple[str, ...]
    """The unique id of what was tested. A hand-written test can read several."""
    result: Result
    unique_id: str = ""
    """The test's own."""
    package: str | None = None
    """The package that a generic test comes from, such as `elementary`."""


def load(artifact: Artifact, needs: str, kind: str) -> Entry:
    """An artifact as parsed JSON. Raises DwError, naming its `kind`, unless it has the key `needs`."""
    if isinstance(artifact, Mapping):
        document, name = artifact, "What was passed"
    else:
        document, name = _read_json(artifact, kind), str(artifact)
    if not isinstance(document, Mapping) or not isinstance(document.get(needs), (list, dict)):
        raise DwError(f"{name} is not a whole {kind}. Run dbt again, and pass the file that it writes.")
    return document


def _read_json(path: str | os.PathLike[str], kind: str) -> Any:
    """The file's content, or None if it is not JSON."""
    try:
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise DwError(f"Cannot read {path}: {error.strerror}. Give the path of dbt's {kind}.") from None
    except (ValueError, RecursionError):
        return None


def parse_time(text: str) -> datetime:
    """A time as dbt writes it, which is in UTC unless it says otherwise. Raises ValueError."""
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def generated_at(document: Entry) -> datetime | None:
    """When dbt wrote the artifact, if it says."""
    try:
        return parse_time(document["metadata"]["generated_at"])
    except (KeyError, TypeError, AttributeError, ValueError):
        return None


def entries_of(document: Entry) -> list[Entry]:
    """The artifact's results. A command that only compiled, or that read no rows, has none."""
    entries = document["results"]
    if not all(isinstance(entry, Mapping) and isinstance(entry.get("unique_id"), str) for entry in entries):
        raise DwError("The results are not as dbt writes them. Pass its run_results.json or sources.json.")
    arguments = document.get("args") or {}
    if arguments.get("which") in ("compile", "generate", "show") or arguments.get("empty"):
        return []
    return list(entries)


def entries_that_ran(document: Entry) -> list[Entry]:
    """The tests and freshness checks that ran. One that was skipped or only compiled is no proof."""
    return [entry for entry in entries_of(document) if _is_test_that_ran(entry)]


def _is_test_that_ran(entry: Entry) -> bool:
    is_test = entry["unique_id"].startswith(("test.", "source."))
    return is_test and entry.get("status") not in ("skipped", "no-op")


def is_freshness(document: Entry) -> bool:
    """Whether the artifact is a sources.json, which is empty if every query broke."""
    schema = (document.get("metadata") or {}).get("dbt_schema_version")
    if schema:
        return "/sources/" in str(schema)
    return any(entry["unique_id"].startswith("source.") for entry in entries_of(document))


def sources_with_freshness(manifest: Entry) -> list[str]:
    """The unique ids of the sources that `dbt source freshness` tests."""
    # Before 1.7, dbt passed over a source that names no column.
    needs_column = re.match(r"1\.[0-6]\.", str((manifest.get("metadata") or {}).get("dbt_version")))
    found = []
    for uid, source in (manifest.get("sources") or {}).items():
        config = source.get("config") or {}
        if config.get("enabled") is False or (needs_column and not source.get("loaded_at_field")):
            continue
        freshness = source.get("freshness") or {}
        limits = [freshness.get(name) or {} for name in ("warn_after", "error_after")]
        if any(limit.get("count") is not None and limit.get("period") for limit in limits):
            found.append(uid)
    return found


def untested(uid: str) -> DbtResult:
    """The result for a source that sources.json should have. dbt leaves out one whose query broke."""
    detail = "sources.json has no result for it; see dbt's log, or import with the --select that dbt had"
    return DbtResult(FRESHNESS, (uid,), Result("freshness", Outcome.ERROR, name="in dbt", detail=detail))


def results_of(entries: list[Entry], manifest: Entry) -> Iterator[DbtResult]:
    """Each entry as a result. Raises DwError for a test that `manifest` does not have."""
    for entry in entries:
        uid = entry["unique_id"]
        if uid.startswith("source."):
            yield DbtResult(FRESHNESS, (uid,), _freshness_result(entry))
        elif test := manifest["nodes"].get(uid):
            package = (test.get("test_metadata") or {}).get("namespace")
            yield DbtResult(TESTS, tested_by(test), _test_result(entry, test), uid, package)
        else:
            raise DwError(f"The dbt manifest has no {uid}. Pass the manifest.json of the same dbt run.")


def _test_result(entry: Entry, test: Entry) -> Result:
    """The result for an entry of run_results.json, whose `test` is the manifest's entry."""
    outcome = _TEST_OUTCOMES.get(str(entry.get("status")), Outcome.ERROR)
    details = {Outcome.ERROR: _NOT_RUN, Outcome.PASS: ""}
    return Result(
        "dbt_test",
        outcome,
        None if outcome is Outcome.ERROR else _finite(entry.get("failures")),
        column=(test.get("column_name") or "").strip('"`') or None,
        name=test.get("name") or entry["unique_id"],
        detail=details.get(outcome, "rows that the test returned"),
        test=(test.get("test_metadata") or {}).get("name"),
    )


def _freshness_result(entry: Entry) -> Result:
    """The result for an entry of sources.json."""
    outcome = _SOURCE_OUTCOMES.get(str(entry.get("status")), Outcome.ERROR)
    if outcome is Outcome.ERROR:
        return Result("freshness", outcome, name="in dbt", detail=_NOT_RUN)
    criterion = "warn_after" if outcome is Outcome.WARN else "error_after"
    limit = (entry.get("criteria") or {}).get(criterion) or {}
    count, period = _finite(limit.get("count")), _PERIODS.get(limit.get("period") or "")
    age = _finite(entry.get("max_loaded_at_time_ago_in_s"))
    max_age = count * period if count and period else None
    return Result("freshness", outcome, age, name="in dbt", high=max_age)


def _finite(value: object) -> float | None:
    return value if isinstance(value, (int, float)) and math.isfinite(value) else None
