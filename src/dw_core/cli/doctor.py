"""`dw doctor`."""

from __future__ import annotations

from typing import Annotated

import typer

from dw_core.cli.options import ConfigOption, JsonOption, open_project
from dw_core.cli.output import print_json, say
from dw_core.views.doctor import trials_json
from dw_core.workflows.operating.doctor import try_everything

_COLOURS = {"ok": "green", "note": None, "problem": "red"}


def doctor(
    context: typer.Context,
    send: Annotated[bool, typer.Option("--send", help="Send a test message on each alert route.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Test the config, store, manifest, warehouse and alert routes. Exits 2 on a problem."""
    trials = []
    for trial in try_everything(open_project(context, config), send=send):
        trials.append(trial)
        if not as_json:
            say(f"{trial.status:8} {trial.subject}: {trial.detail}", _COLOURS[trial.status])
    if as_json:
        print_json(trials_json(trials))
    statuses = {trial.status for trial in trials}
    raise typer.Exit(2 if "problem" in statuses else 0)
