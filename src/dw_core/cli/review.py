"""`dw review`."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from dw_core.cli.options import ConfigOption, JsonOption
from dw_core.cli.output import print_json, say, section
from dw_core.config.document import Document
from dw_core.config.github import GitHub
from dw_core.config.load import validate
from dw_core.errors import DwError
from dw_core.review import view
from dw_core.review.findings import Review
from dw_core.review.settings import load_for_review
from dw_core.runtime.project import Project
from dw_core.workflows.reading import review as workflow

_ENDINGS = {"clear": (0, "green"), "blocked": (1, "red"), "unknown": (2, "magenta")}
_LONGEST_SUMMARY = 900_000
"""GitHub drops a step's summary that is over 1 MiB."""


def review(
    context: typer.Context,
    base: Annotated[
        Path, typer.Option(metavar="MANIFEST", help="The manifest.json of production, or of the main branch.")
    ],
    manifest: Annotated[
        Path | None,
        typer.Option(help="The branch's. The default is that of dw.yml, else target/manifest.json."),
    ] = None,
    data: Annotated[
        bool, typer.Option("--data", help="Also diff and check the branch's build, in its own schema.")
    ] = False,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="MODEL", help="Its change is meant, and does not block.")
    ] = None,
    comment: Annotated[
        int | None, typer.Option(metavar="NUMBER", min=1, help="Keep one comment on this pull request.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Review a dbt change before it merges. Exits 1 if something blocks, 2 if it cannot tell."""
    project = load_for_review(config or context.obj, ("store", "warehouse") if data else ())
    context.call_on_close(project.close)
    found = workflow.review(project, base, manifest, data=data, allow=allow or ())
    status, colour = _ENDINGS[found.status]
    if as_json:
        print_json(view.review_json(found))
    else:
        say(view.headline(found), colour, bold=True)
        for title, items in view.sections(found):
            section(title, map(_lines, items))
    _write_summary(found)
    if comment:
        _comment(project, comment, found)
    raise typer.Exit(status)


def _lines(item: view.Item) -> list[str]:
    """GitHub's runner obeys a line that starts with `::` or holds `##[`, so none does."""
    lines = [f"{item.label}  {item.name}", *(f"  - {line}" for line in view.shortened(item.lines))]
    return [line.replace("##[", "## [") for line in lines]


def _write_summary(found: Review) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("a", encoding="utf-8") as summary:
                summary.write(view.markdown(found, _LONGEST_SUMMARY))
        except OSError as error:
            _warn(DwError(f"No step summary was written: {error.strerror}. Check GITHUB_STEP_SUMMARY."))


def _comment(project: Project, number: int, found: Review) -> None:
    """A fork has no token that may write, so a failure here leaves the exit status alone."""
    from dw_core.github.comments import LONGEST_COMMENT, keep_comment

    try:
        keep_comment(_github(project), number, found.project, view.markdown(found, LONGEST_COMMENT))
    except DwError as error:
        _warn(DwError(f"No comment was written. {error}"))


def _github(project: Project) -> GitHub:
    """The run's own token goes only where the run's own variables say, never where a branch's dw.yml does."""
    token, repository = os.environ.get("GITHUB_TOKEN"), os.environ.get("GITHUB_REPOSITORY")
    if token and repository:
        api = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        settings = {"token": token, "repository": repository, "api": api}
        return validate(GitHub, settings, Document(Path("GitHub's environment variables")))
    if project.config.github:
        return project.config.github
    raise DwError("Set GITHUB_TOKEN and GITHUB_REPOSITORY, or `github` in dw.yml.")


def _warn(error: DwError) -> None:
    print(f"dw: {error}", file=sys.stderr)
