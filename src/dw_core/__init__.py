"""dw-gate's core. These names are its whole public surface; each is imported on first use."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dw_core.approvals.identity import Identity, Person
    from dw_core.checks.results import Outcome, Result, Window
    from dw_core.checks.wording import describe
    from dw_core.errors import DwError, Refused, Unreachable
    from dw_core.incidents.incident import Incident, State
    from dw_core.incidents.records import Rebuild
    from dw_core.incidents.status import standing
    from dw_core.migration.report import WaveReport
    from dw_core.runtime.ledger import get_incident, list_incidents
    from dw_core.runtime.project import Project
    from dw_core.views.clearance import Clearance
    from dw_core.views.publication import Publication, PublishedState
    from dw_core.views.report import Report
    from dw_core.workflows.checking.check import check, check_all
    from dw_core.workflows.checking.check_dbt_run import check_dbt_run
    from dw_core.workflows.checking.explain import explain_holds
    from dw_core.workflows.checking.gate import gate, list_holds
    from dw_core.workflows.checking.import_dbt import import_dbt_results
    from dw_core.workflows.checking.record import record
    from dw_core.workflows.deciding.decide import decide, mark_done
    from dw_core.workflows.deciding.send_code import send_code
    from dw_core.workflows.migrating.check_wave import check_wave
    from dw_core.workflows.operating.import_consumers import import_consumers
    from dw_core.workflows.operating.spend import track_spend
    from dw_core.workflows.publishing.publish import publish
    from dw_core.workflows.reading.receipt import receipt, write_receipts
    from dw_core.workflows.reading.trace import trace
    from dw_core.workflows.rebuilding.dispatch import claim_rebuilds, finish_rebuild, rebuild_launched
    from dw_core.workflows.rebuilding.remarks import add_remark, list_remarks
    from dw_core.workflows.rebuilding.tick import tick
    from dw_core.workflows.rebuilding.verify import verify

_MODULES = {
    "approvals.identity": ("Identity", "Person"),
    "checks.results": ("Outcome", "Result", "Window"),
    "checks.wording": ("describe",),
    "errors": ("DwError", "Refused", "Unreachable"),
    "incidents.incident": ("Incident", "State"),
    "incidents.records": ("Rebuild",),
    "incidents.status": ("standing",),
    "migration.report": ("WaveReport",),
    "runtime.ledger": ("get_incident", "list_incidents"),
    "runtime.project": ("Project",),
    "views.clearance": ("Clearance",),
    "views.publication": ("Publication", "PublishedState"),
    "views.report": ("Report",),
    "workflows.checking.check": ("check", "check_all"),
    "workflows.checking.check_dbt_run": ("check_dbt_run",),
    "workflows.checking.explain": ("explain_holds",),
    "workflows.checking.gate": ("gate", "list_holds"),
    "workflows.checking.import_dbt": ("import_dbt_results",),
    "workflows.checking.record": ("record",),
    "workflows.deciding.decide": ("decide", "mark_done"),
    "workflows.deciding.send_code": ("send_code",),
    "workflows.migrating.check_wave": ("check_wave",),
    "workflows.operating.import_consumers": ("import_consumers",),
    "workflows.operating.spend": ("track_spend",),
    "workflows.publishing.publish": ("publish",),
    "workflows.reading.receipt": ("receipt", "write_receipts"),
    "workflows.reading.trace": ("trace",),
    "workflows.rebuilding.dispatch": ("claim_rebuilds", "finish_rebuild", "rebuild_launched"),
    "workflows.rebuilding.remarks": ("add_remark", "list_remarks"),
    "workflows.rebuilding.tick": ("tick",),
    "workflows.rebuilding.verify": ("verify",),
}

__all__ = [
    "Clearance",
    "DwError",
    "Identity",
    "Incident",
    "Outcome",
    "Person",
    "Project",
    "Publication",
    "PublishedState",
    "Rebuild",
    "Refused",
    "Report",
    "Result",
    "State",
    "Unreachable",
    "WaveReport",
    "Window",
    "add_remark",
    "check",
    "check_all",
    "check_dbt_run",
    "check_wave",
    "claim_rebuilds",
    "decide",
    "describe",
    "explain_holds",
    "finish_rebuild",
    "gate",
    "get_incident",
    "import_consumers",
    "import_dbt_results",
    "list_holds",
    "list_incidents",
    "list_remarks",
    "mark_done",
    "publish",
    "rebuild_launched",
    "receipt",
    "record",
    "send_code",
    "standing",
    "tick",
    "trace",
    "track_spend",
    "verify",
    "write_receipts",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"dw_core.{module}"), name)
        raise AttributeError(f"module 'dw_core' has no attribute {name!r}")
