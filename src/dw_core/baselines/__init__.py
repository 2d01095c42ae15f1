"""What a series should be at a given time, learned from its past. Pure: no I/O, the time passed in."""

from dw_core.baselines.baseline import Baseline
from dw_core.baselines.verdict import Verdict

__all__ = ["Baseline", "Verdict"]
