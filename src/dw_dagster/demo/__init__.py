"""The Dagster side of `dw demo`. Nothing heavy is imported until its preconditions hold."""

from __future__ import annotations

from dw_core.extension.demo import require_extras, require_terminal


def demo(*, yes: bool = False, ui: bool = False) -> None:
    """Play the story on a local Dagster. `yes` approves without asking, and `ui` leaves Dagster running."""
    require_extras("dagster")
    if not (yes or ui):
        require_terminal()

    from dw_dagster.demo.play import play

    play(yes=yes, ui=ui)
