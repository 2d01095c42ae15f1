"""The Airflow side of `dw demo`. Nothing heavy is imported until its preconditions hold."""

from __future__ import annotations

from dw_core.extension.demo import require_extras, require_terminal


def demo(*, yes: bool = False, ui: bool = False, story: str | None = None) -> None:
    """Play a story on a local Airflow. `yes` approves without asking, and `ui` leaves Airflow running."""
    require_extras("airflow")
    if not (yes or ui):
        require_terminal()

    from dw_airflow.demo.play import play

    play(story, yes=yes, ui=ui)
