"""A configuration, and the systems that it points to."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dw_core.config.document import Document
from dw_core.config.load import load_config
from dw_core.config.model import Config
from dw_core.errors import ConfigError
from dw_core.incidents.policy import fallback_policy, policies_of
from dw_core.store.engine import Store
from dw_core.warehouse.address import open_warehouse

if TYPE_CHECKING:
    from dw_core.warehouse.base import Warehouse


def _utc_now() -> datetime:
    return datetime.now(timezone.utc)


class Project:
    """What every workflow takes first. Loading one reads `dw.yml` and connects to nothing.

    Its attributes are for dw-gate's own use, and may change between releases.
    """

    def __init__(self, config: Config, document: Document, clock: Callable[[], datetime]) -> None:
        self.config = config
        self.document = document
        self.root: Path = document.path.parent
        self.now = clock
        self.policies = policies_of(config)
        self.fallback_policy = fallback_policy(config)
        self.store = Store(config.store, self.root)
        self.cache: dict[str, Any] = {}

    @classmethod
    def load(
        cls,
        config: str | os.PathLike[str] | None = None,
        *,
        store: str | None = None,
        warehouse: str | None = None,
        overrides: Mapping[str, Any] | None = None,
        clock: Callable[[], datetime] = _utc_now,
    ) -> Project:
        """Read `config`, else DW_CONFIG, else ./dw.yml.

        `store`, `warehouse` and `overrides` (keys as in dw.yml) are laid over the file, or stand in for it.
        """
        urls = {key: url for key, url in (("store", store), ("warehouse", warehouse)) if url}
        return cls(*load_config(config, {**(overrides or {}), **urls}), clock)

    @property
    def store_is_local(self) -> bool:
        """Whether the store is a file, which workers on other machines would not share."""
        return self.config.store.startswith("sqlite")

    @property
    def has_warehouse(self) -> bool:
        return self.config.warehouse is not None

    @contextmanager
    def warehouse(self) -> Iterator[Warehouse]:
        if self.config.warehouse is None:
            raise ConfigError(
                "No warehouse is set. Add `warehouse: duckdb:///warehouse.duckdb` or the like to dw.yml."
            )
        with closing(open_warehouse(self.config.warehouse, self.root)) as warehouse:
            yield warehouse

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Project:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
