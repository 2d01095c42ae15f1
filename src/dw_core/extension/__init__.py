"""What an orchestrator's integration needs beyond `dw_core`'s own names. Each is imported on first use."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dw_core.dbt.event_times import event_time_args, joined_windows
    from dw_core.extension.abandoned import abandoned_rebuilds
    from dw_core.extension.datasets import openlineage_names
    from dw_core.extension.decisions import approved_by
    from dw_core.extension.files import read_yaml_bytes
    from dw_core.extension.gates import GateQuestion, gate_all
    from dw_core.extension.grants import grants_left_to_writer
    from dw_core.extension.orchestrator import Orchestrator, RunState, RunStatus, advance_rebuild
    from dw_core.extension.publications import is_published, published_since, tables_to_publish
    from dw_core.extension.selectors import is_selection, select_among
    from dw_core.extension.settings import get_setting, pages_url, store_is_local
    from dw_core.extension.writing_runs import set_run_finder
    from dw_core.incidents.decisions import require_recorded
    from dw_core.incidents.diagnosis import WritingRun
    from dw_core.views.summary import IncidentSummary, markdown_list, summarize
    from dw_core.warehouse.engines.saved_connection import SavedConnection
    from dw_core.warehouse.fingerprint import Connector
    from dw_core.web import PageRequest, PageResponse, Visitor, respond
    from dw_core.workflows.publishing.publish import publish_kept_back

_MODULES = {
    "dbt.event_times": ("event_time_args", "joined_windows"),
    "extension.abandoned": ("abandoned_rebuilds",),
    "extension.datasets": ("openlineage_names",),
    "extension.decisions": ("approved_by",),
    "extension.gates": ("GateQuestion", "gate_all"),
    "extension.grants": ("grants_left_to_writer",),
    "extension.files": ("read_yaml_bytes",),
    "extension.orchestrator": ("Orchestrator", "RunState", "RunStatus", "advance_rebuild"),
    "extension.publications": ("is_published", "published_since", "tables_to_publish"),
    "extension.selectors": ("is_selection", "select_among"),
    "extension.settings": ("get_setting", "pages_url", "store_is_local"),
    "extension.writing_runs": ("set_run_finder",),
    "incidents.decisions": ("require_recorded",),
    "incidents.diagnosis": ("WritingRun",),
    "views.summary": ("IncidentSummary", "markdown_list", "summarize"),
    "warehouse.engines.saved_connection": ("SavedConnection",),
    "warehouse.fingerprint": ("Connector",),
    "web": ("PageRequest", "PageResponse", "Visitor", "respond"),
    "workflows.publishing.publish": ("publish_kept_back",),
}

__all__ = [
    "Connector",
    "GateQuestion",
    "IncidentSummary",
    "Orchestrator",
    "PageRequest",
    "PageResponse",
    "RunState",
    "RunStatus",
    "SavedConnection",
    "Visitor",
    "WritingRun",
    "abandoned_rebuilds",
    "advance_rebuild",
    "approved_by",
    "event_time_args",
    "gate_all",
    "get_setting",
    "grants_left_to_writer",
    "is_published",
    "is_selection",
    "joined_windows",
    "markdown_list",
    "openlineage_names",
    "pages_url",
    "publish_kept_back",
    "published_since",
    "read_yaml_bytes",
    "require_recorded",
    "respond",
    "select_among",
    "set_run_finder",
    "store_is_local",
    "summarize",
    "tables_to_publish",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"dw_core.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
