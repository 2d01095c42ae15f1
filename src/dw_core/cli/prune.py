"""`dw prune`."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.cli.common import ConfigOption, open_project, say
from dw_core.errors import DwError


def prune(
    context: typer.Context,
    older_than: Annotated[str, typer.Option(metavar="AGE", help="Such as 180d or 26 weeks.")] = "400d",
    config: ConfigOption = None,
) -> None:
    """Delete old observations. Keeps what baselines need, every incident, and the audit trail."""
    from dw_core.config.values import parse_duration
    from dw_core.workflows.prune import prune as prune_store

    try:
        age = parse_duration(older_than)
    except ValueError as error:
        raise DwError(f"--older-than: {error}.") from None
    pruned = prune_store(open_project(context, config), age)
    say(f"Deleted {pruned.observations:,} observations and {pruned.runs:,} runs.")
