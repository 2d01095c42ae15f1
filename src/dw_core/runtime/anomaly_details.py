"""Adding what Elementary found to the results of its tests, of which dbt tells only that they failed."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dw_core.checks.results import Outcome
from dw_core.dbt.results import DbtResult, Entry
from dw_core.errors import DwError
from dw_core.runtime.project import Project

log = logging.getLogger("dw_core")

MOST_SECONDS = 10
"""The hold waits for this query."""


def with_anomaly_details(
    project: Project, tested: Sequence[DbtResult], results: Entry, manifest: Entry
) -> list[DbtResult]:
    """The warehouse is asked only if an anomaly test did not pass. If it does not tell, nothing changes."""
    invocation = (results.get("metadata") or {}).get("invocation_id")
    if not invocation or not project.has_warehouse or not any(map(_is_anomaly, tested)):
        return list(tested)
    try:
        details = _details(project, str(invocation), manifest)
    except (DwError, KeyError, TypeError, ValueError) as error:
        why = str(error) if isinstance(error, DwError) else "They are not as Elementary writes them."
        log.warning("Elementary's tables could not be read, so its failed tests have no details. %s", why)
        return list(tested)
    detailed = []
    for test in tested:
        detail = details.get(test.unique_id) if _is_anomaly(test) else None
        detailed.append(replace(test, result=replace(test.result, detail=detail)) if detail else test)
    return detailed


def _is_anomaly(test: DbtResult) -> bool:
    found_rows = test.result.outcome in (Outcome.FAIL, Outcome.WARN)
    return found_rows and test.package == "elementary" and (test.result.test or "").endswith("_anomalies")


def _details(project: Project, invocation: str, manifest: Entry) -> dict[str, str]:
    """By the unique id of each test that found anomalies in this run of dbt."""
    from dw_core.dbt.column_hints import sensitive_columns_of
    from dw_core.dbt.data_tests import tested_by
    from dw_core.elementary.tables import RESULT_ROWS, RESULTS, ElementaryTables
    from dw_core.elementary.wording import describe_anomalies

    nodes = {**manifest["nodes"], **(manifest.get("sources") or {})}
    relations = {uid: nodes.get(uid, {}).get("relation_name") for uid in (RESULTS, RESULT_ROWS)}
    rows_by_test: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    details = {}
    with project.warehouse() as warehouse:
        for anomaly in ElementaryTables(warehouse, relations).anomalies(
            "invocation_id", invocation, MOST_SECONDS
        ):
            if anomaly.row and anomaly.test in nodes:
                rows_by_test[anomaly.test].append(anomaly.row)
        for test, rows in rows_by_test.items():
            sensitive: set[str] = set()
            for table in (nodes[uid] for uid in tested_by(nodes[test])):
                sensitive.update(sensitive_columns_of(table))
                if table.get("relation_name"):
                    sensitive.update(warehouse.describe(table["relation_name"]).masked)
            details[test] = describe_anomalies(rows, {name.strip('"`').lower() for name in sensitive})
    return details
