"""The `dw` command. Each command parses, calls one workflow and shows the result."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from contextlib import suppress

from dw_core.errors import DwError


def main() -> None:
    """Run the command line. Any error ends with status 2 and a message, and no traceback."""
    # Start-up makes many objects and little garbage, and the exit need not collect any.
    # The threshold is above what a check of an ordinary table makes in all.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)

    try:
        _run(sys.argv[1:])
    except KeyboardInterrupt:
        raise
    except SystemExit as end:
        from typer import Abort

        # Typer itself exits 1 for a closed pipe or input, which would read as "a check failed" or "held".
        if end.code == 1 and isinstance(end.__context__, (OSError, Abort)):
            sys.exit(2)
        raise
    except BaseException as error:  # So would Python's own status.
        with suppress(OSError):
            _report(error)
        sys.exit(2)


def _run(arguments: list[str]) -> None:
    from dw_core.cli.app import build_app, command_in
    from dw_core.cli.progress import display_for_stderr
    from dw_core.progress import shown_on

    if command_in(arguments) in ("check", "gate"):
        # Pydantic would search every installed package for plugins, which only watch what it validates.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    with shown_on(display_for_stderr()):
        build_app(arguments)()


def _report(error: BaseException) -> None:
    if not isinstance(error, DwError):
        if os.environ.get("DW_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        error = DwError(
            f"unexpected {type(error).__name__}: {error}",
            "This is a fault in dw-gate. Run it again with DW_DEBUG=1, and report the output.",
        )
    print(f"dw: {error}", file=sys.stderr)
