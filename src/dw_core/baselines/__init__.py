"""What a series should be at a given time, learned from its past. Pure: no I/O, the time passed in.

`baseline` is the way in, and one verdict passes through the other modules in this order:

    history, timeline, days    which points count, and where each lies in the week and the calendar
    scales                     turns values into *positions*, on which noise is alike at every level
    level, growth              forecast the next position, from `pattern`, `replay` and `noise`
    band, verdict              turn the forecast into bounds, and compare the value with them

A *run* is a point's index in the history. A *slot* is a place in a cycle, such as Tuesdays at 09:00, and its
*season* is how far it usually lies from the level. One check may judge thousands of series, so loops over
runs avoid function calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dw_core.baselines.baseline import Baseline
    from dw_core.baselines.verdict import Verdict

__all__ = ["Baseline", "Verdict"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import these on first use, so that a small module such as `days` can be had without the models."""
        if name in __all__:
            return getattr(import_module(f"{__name__}.{name.lower()}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
