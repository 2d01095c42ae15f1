"""dw-gate's core. These names are its whole public surface; each is imported on first use."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dw_core.checks.results import Outcome, Result, Window
    from dw_core.checks.wording import describe
    from dw_core.errors import DwError, Refused, Unreachable
    from dw_core.incidents.incident import Incident, State
    from dw_core.incidents.people import Identity, Person
    from dw_core.incidents.records import Rebuild
    from dw_core.incidents.status import standing
    from dw_core.workflows.codes import send_code
    from dw_core.workflows.decide import decide, mark_done
    from dw_core.workflows.dispatch import claim_rebuilds, finish_rebuild, rebuild_launched
    from dw_core.workflows.gate import Clearance, gate, list_holds
    from dw_core.workflows.import_dbt import import_dbt_results
    from dw_core.workflows.ledger import get_incident, list_incidents
    from dw_core.workflows.observe import Report, check
    from dw_core.workflows.project import Project
    from dw_core.workflows.receipt import receipt, write_receipts
    from dw_core.workflows.record import record
    from dw_core.workflows.tick import tick
    from dw_core.workflows.trace import trace
    from dw_core.workflows.trail import add_remark, list_remarks
    from dw_core.workflows.verify import verify

_MODULES = {
    "checks.results": ("Outcome", "Result", "Window"),
    "checks.wording": ("describe",),
    "errors": ("DwError", "Refused", "Unreachable"),
    "incidents.incident": ("Incident", "State"),
    "incidents.people": ("Identity", "Person"),
    "incidents.records": ("Rebuild",),
    "incidents.status": ("standing",),
    "workflows.codes": ("send_code",),
    "workflows.decide": ("decide", "mark_done"),
    "workflows.dispatch": ("claim_rebuilds", "finish_rebuild", "rebuild_launched"),
    "workflows.gate": ("Clearance", "gate", "list_holds"),
    "workflows.import_dbt": ("import_dbt_results",),
    "workflows.ledger": ("get_incident", "list_incidents"),
    "workflows.observe": ("Report", "check"),
    "workflows.project": ("Project",),
    "workflows.receipt": ("receipt", "write_receipts"),
    "workflows.record": ("record",),
    "workflows.tick": ("tick",),
    "workflows.trace": ("trace",),
    "workflows.trail": ("add_remark", "list_remarks"),
    "workflows.verify": ("verify",),
}

__all__ = [
    "Clearance",
    "DwError",
    "Identity",
    "Incident",
    "Outcome",
    "Person",
    "Project",
    "Rebuild",
    "Refused",
    "Report",
    "Result",
    "State",
    "Unreachable",
    "Window",
    "add_remark",
    "check",
    "claim_rebuilds",
    "decide",
    "describe",
    "finish_rebuild",
    "gate",
    "get_incident",
    "import_dbt_results",
    "list_holds",
    "list_incidents",
    "list_remarks",
    "mark_done",
    "rebuild_launched",
    "receipt",
    "record",
    "send_code",
    "standing",
    "tick",
    "trace",
    "verify",
    "write_receipts",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"dw_core.{module}"), name)
        raise AttributeError(f"module 'dw_core' has no attribute {name!r}")
