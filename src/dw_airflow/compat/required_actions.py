"""Required Actions, on Airflow 3.1.2 and later. An answer has the keys of Airflow's own resume event."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dw_airflow.compat import AIRFLOW_VERSION, Param


def ask(ti_id: Any, subject: str, body: str, options: list[str], fields: Mapping[str, Param]) -> None:
    """Create the task's request. Asking again keeps the first wording and erases the answer."""
    from airflow.sdk.execution_time.hitl import upsert_hitl_detail

    source = {"source": "task"} if AIRFLOW_VERSION >= (3, 2) else {}
    params = {name: field.serialize() | source for name, field in fields.items()}
    upsert_hitl_detail(ti_id=ti_id, options=options, subject=subject, body=body, params=params)


def read_answer(ti_id: Any) -> dict[str, Any] | None:
    """Return the answer to the task's request, or None while there is none. Only in the triggerer."""
    from airflow.sdk.execution_time.hitl import get_hitl_detail_content_detail

    found = get_hitl_detail_content_detail(ti_id)
    if not found.response_received:
        return None
    return found.model_dump(mode="json")


def close_request(ti_id: Any, outcome: str, fields: dict[str, str]) -> None:
    """Take a request off the list of pending ones. Only in the triggerer."""
    from airflow.sdk.execution_time.hitl import update_hitl_detail_response

    update_hitl_detail_response(ti_id, [outcome], fields)
