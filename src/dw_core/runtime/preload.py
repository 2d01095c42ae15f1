"""Get ready to judge and store a run, while the warehouse is still measuring it."""

from __future__ import annotations

from importlib import import_module

from dw_core.checks.inputs import LearnedShape
from dw_core.checks.results import Run
from dw_core.incidents.policy import Policy
from dw_core.store import codec

MODULES = ("dw_core.baselines.baseline", "dw_core.runtime.builds.remember", "dw_core.runtime.react")
"""What every check needs after its query, and none before. They are imported where they are used."""


def preload() -> None:
    """Import `MODULES`, and prepare the store for the values that a check writes.

    This only saves time. Whatever fails here is done again where it is needed, and raises there.
    """
    for module in MODULES:
        import_module(module)
    codec.prepare(Run, LearnedShape, Policy)
