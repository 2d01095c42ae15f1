"""`dw schema`."""

from __future__ import annotations

import sys


def schema() -> None:
    """Print the JSON schema of dw.yml, for an editor's completion and hints."""
    from dw_core.config.schema import config_schema

    sys.stdout.write(config_schema())
