"""Looking up what Elementary's tests found, of which dbt tells only that they failed."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from dw_core.checks.results import Outcome
from dw_core.dbt.results import DbtResult, Entry
from dw_core.errors import DwError
from dw_core.runtime.project import Project

log = logging.getLogger("dw_core")

MOST_SECONDS = 10
"""The diagnosis and the alerts wait for this query."""


def anomaly_details(
    project: Project, tested: Sequence[DbtResult], results: Entry, manifest: Entry
) -> dict[str, str]:
    """A detail by the key of each anomaly test that did not pass. Without one, the warehouse is not asked."""
    invocation = (results.get("metadata") or {}).get("invocation_id")
    keys = {test.unique_id: test.result.key for test in tested if _is_anomaly(test)}
    if not invocation or not keys or not project.has_warehouse:
        return {}
    try:
        details = _details(project, str(invocation), manifest)
    except (DwError, KeyError, TypeError, ValueError) as error:
        why = str(error) if isinstance(error, DwError) else "They are not as Elementary writes them."
        log.warning("Elementary's tables could not be read, so its failed tests have no details. %s", why)
        return {}
    return {key: details[test] for test, key in keys.items() if test in details}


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
