"""Test and freshness results from dbt's run_results.json and sources.json.

dbt's messages are never kept: a database error or a custom test can quote a row.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from dw_core.checks.results import Outcome, Result
from dw_core.dbt.entries import tested_by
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
    source: str
    nodes: tuple[str, ...]
    """The unique id of what was tested. A hand-written test can read several."""
    result: Result


def load(artifact: Artifact, needs: str, kind: str) -> Entry:
    """The parsed file, which must have the key `needs`."""
    document: Any = artifact
    name = "What was passed" if isinstance(artifact, Mapping) else str(artifact)
    if not isinstance(artifact, Mapping):
        try:
            document = json.loads(Path(artifact).read_bytes())
        except OSError as error:
            raise DwError(f"Cannot read {name}: {error.strerror}. Give the path of dbt's {kind}.") from None
        except ValueError:
            document = None
    if not isinstance(document, Mapping) or not isinstance(document.get(needs), (list, dict)):
        raise DwError(f"{name} is not a whole {kind}. Run dbt again, and pass the file that it writes.")
    return document


def generated_at(document: Entry) -> datetime | None:
    try:
        moment = datetime.fromisoformat(document["metadata"]["generated_at"].replace("Z", "+00:00"))
    except (KeyError, TypeError, AttributeError, ValueError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def entries_that_ran(document: Entry) -> list[Entry]:
    """A test that was skipped, or only compiled, says nothing and so must not count as proof."""
    entries = document["results"]
    if not all(isinstance(entry, Mapping) and isinstance(entry.get("unique_id"), str) for entry in entries):
        raise DwError("The results are not as dbt writes them. Pass its run_results.json or sources.json.")
    arguments = document.get("args") or {}
    if arguments.get("which") in ("compile", "generate", "show") or arguments.get("empty"):
        return []
    return [
        entry
        for entry in entries
        if entry["unique_id"].startswith(("test.", "source."))
        and entry.get("status") not in ("skipped", "no-op")
    ]


def findings(entries: list[Entry], manifest: Entry) -> Iterator[DbtResult]:
    for entry in entries:
        uid = entry["unique_id"]
        if uid.startswith("source."):
            yield DbtResult(FRESHNESS, (uid,), _freshness(entry))
        elif test := manifest["nodes"].get(uid):
            yield DbtResult(TESTS, tested_by(test), _test(entry, test))
        else:
            raise DwError(f"The dbt manifest has no {uid}. Pass the manifest.json of the same dbt run.")


def _test(entry: Entry, test: Entry) -> Result:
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


def _freshness(entry: Entry) -> Result:
    outcome = _SOURCE_OUTCOMES.get(str(entry.get("status")), Outcome.ERROR)
    if outcome is Outcome.ERROR:
        return Result("freshness", outcome, name="in dbt", detail=_NOT_RUN)
    limit = (entry.get("criteria") or {}).get(
        "warn_after" if outcome is Outcome.WARN else "error_after"
    ) or {}
    count, period = _finite(limit.get("count")), _PERIODS.get(limit.get("period") or "")
    age = _finite(entry.get("max_loaded_at_time_ago_in_s"))
    return Result("freshness", outcome, age, name="in dbt", high=count * period if count and period else None)


def _finite(value: object) -> float | None:
    return value if isinstance(value, (int, float)) and math.isfinite(value) else None
