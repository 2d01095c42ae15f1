"""The `dw` command. Each command parses, calls one workflow and shows the result."""

from __future__ import annotations

import atexit
import gc
import os
import sys


def main() -> None:
    """Run the command line. Any error ends with status 2 and a message, and no traceback."""
    # Start-up makes many objects and little garbage, and the exit need not collect any.
    # The threshold is above what a check of an ordinary table makes in all.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)

    from dw_core.cli.app import build_app, command_in
    from dw_core.errors import DwError

    if command_in(sys.argv[1:]) in ("check", "gate"):
        # Pydantic would search every installed package for plugins, which only watch what it validates.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        build_app(sys.argv[1:])()
    except DwError as error:
        print(f"dw: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:  # Python's own status 1 would read as "a check failed" or "held".
        if os.environ.get("DW_DEBUG"):
            raise
        print(
            f"dw: unexpected {type(error).__name__}: {error}\n"
            "This is a fault in dw-gate. Run it again with DW_DEBUG=1, and report the output.",
            file=sys.stderr,
        )
        sys.exit(2)
