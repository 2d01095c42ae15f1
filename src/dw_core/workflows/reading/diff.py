"""Tell how two tables differ."""

from __future__ import annotations

from dw_core.errors import DwError
from dw_core.parity import Difference, Options
from dw_core.parity.tables import compare_tables
from dw_core.runtime.project import Project


def diff(project: Project, left: str, right: str, options: Options, *, no_key: bool = False) -> Difference:
    """Compare two tables, for the command line. Nothing is held, and the result is not stored."""
    if no_key and options.key:
        raise DwError("--key and --no-key contradict each other. Give one of them.")
    return compare_tables(project, left, right, options, by_key=not no_key, is_alone=True)
