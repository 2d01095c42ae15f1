"""The settings of the store."""

from __future__ import annotations

from datetime import timedelta
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from dw_core.config.values import Duration, Section, Text

DEFAULT_URL = "sqlite:///.dw/store.db"
DEFAULT_TIMEOUT = timedelta(seconds=20)


def _sensible(timeout: timedelta) -> timedelta:
    if not timedelta(seconds=1) <= timeout <= timedelta(days=1):
        raise ValueError("expected a duration from 1s to 1d")
    return timeout


Timeout = Annotated[Duration, AfterValidator(_sensible)]


class StorePin(Section):
    """The one store that may be used. `dw store pin` writes this."""

    id: Text
    only_at: Path | None = None
    """The pin counts only where the store is this SQLite file, so that other checkouts can have their own."""

    def applies_to(self, file: Path | None) -> bool:
        """Whether a store in `file`, or with None in Postgres, must have the id."""
        if self.only_at is None:
            return True
        return file is not None and file.resolve() == self.only_at.expanduser().resolve()
