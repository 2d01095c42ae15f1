"""Whether two tables hold the same rows, in one warehouse or in two."""

from dw_core.parity.comparison import compare
from dw_core.parity.difference import Difference, Options, Retyped, SampleRow, Side

__all__ = ["Difference", "Options", "Retyped", "SampleRow", "Side", "compare"]
