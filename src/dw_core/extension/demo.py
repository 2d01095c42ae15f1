"""What dw-gate's bundled demos take from the core. Not public: any release may change or remove it.

Each name is imported on first use, since a demo must be able to say that its extras are missing.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dw_core.demo.narrator import Narrator as Narrator
    from dw_core.demo.owner import apply_diffs as apply_diffs
    from dw_core.demo.preconditions import require_extras as require_extras
    from dw_core.demo.preconditions import require_terminal as require_terminal
    from dw_core.demo.processes import Processes as Processes
    from dw_core.demo.processes import free_port as free_port
    from dw_core.demo.processes import signals_unwind as signals_unwind
    from dw_core.demo.scratch import compiled_models as compiled_models
    from dw_core.demo.scratch import copy_example as copy_example
    from dw_core.demo.scratch import find_example as find_example
    from dw_core.demo.scratch import isolated_environment as isolated_environment
    from dw_core.demo.scratch import midnight as midnight
    from dw_core.demo.scratch import run_dbt as run_dbt

_MODULES = {
    "Narrator": "narrator",
    "apply_diffs": "owner",
    "require_extras": "preconditions",
    "require_terminal": "preconditions",
    "Processes": "processes",
    "free_port": "processes",
    "signals_unwind": "processes",
    "compiled_models": "scratch",
    "copy_example": "scratch",
    "find_example": "scratch",
    "isolated_environment": "scratch",
    "midnight": "scratch",
    "run_dbt": "scratch",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"dw_core.demo.{_MODULES[name]}"), name)
