"""The demo from start to end."""

from __future__ import annotations

import math
import tempfile
from pathlib import Path

import typer

from dw_core.extension.demo import signals_unwind
from dw_dagster.demo.example import Example
from dw_dagster.demo.scenes import Scenes


def play(*, yes: bool, ui: bool) -> None:
    """Run the scenes in order, on a copy of the example in a temporary folder."""
    # Always on DuckDB: the demo deletes rows, which it must not do in a database that someone has set.
    example = Example.copy(Path(tempfile.mkdtemp(prefix="dw-demo-")).resolve())
    with signals_unwind(), example.project() as project:
        scenes = Scenes(example, project)
        with scenes.prepared():
            incident = scenes.load_bad_data()
            scenes.say.explain(incident)
            if yes or ui or typer.confirm(f"\nApprove this plan as {example.story.approver}?"):
                scenes.fix(incident)
                if ui:
                    scenes.invite()
                if ui and not yes:
                    scenes.follow(incident)
                else:
                    scenes.decide(incident, "approve")
                scenes.conclude(incident)
                scenes.catch_up()
            else:
                scenes.decide(incident, "reject")
                scenes.still_held(incident)
            scenes.say.receipt(project, incident)
            if ui:
                scenes.dagster.wait_for(lambda: False, "Ctrl-C", math.inf)
