"""A configuration, and the systems that it points to."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dw_core.config.document import Document
from dw_core.config.environments import Environment
from dw_core.config.load import load_config
from dw_core.config.model import Config
from dw_core.errors import ConfigError
from dw_core.incidents.policy import fallback_policy, policies_of
from dw_core.inert import inert_record
from dw_core.runtime.scoped_store import ScopedStore
from dw_core.warehouse.source import WarehouseSource

if TYPE_CHECKING:
    from dw_core.incidents.diagnosis import WritingRun
    from dw_core.lineage.dbt_project import DbtProject
    from dw_core.runtime.catalog import Catalog
    from dw_core.warehouse.base import Warehouse

logging.getLogger("dw_core").addFilter(inert_record)


def _utc_now() -> datetime:
    return datetime.now(timezone.utc)


class Project:
    """What every workflow takes first. Loading one reads `dw.yml` and connects to nothing.

    Its attributes are for dw-gate's own use, and may change between releases.
    """

    def __init__(
        self,
        config: Config,
        document: Document,
        clock: Callable[[], datetime],
        connection: object,
        environment: Environment | None = None,
    ) -> None:
        self.environment = environment or Environment()
        self.config = config
        self.document = document
        self.root: Path = document.path.parent
        self.now = clock
        self.policies = policies_of(config)
        self.fallback_policy = fallback_policy(config)
        self.source: WarehouseSource | None = None
        if connection is not None or config.warehouse is not None:
            self.source = WarehouseSource(config.warehouse, connection, self.root)
        self.writer: object = config.writer
        """What publishing connects with. It may be anything that `warehouse` may be."""
        self.store = ScopedStore(config.store, self.root, config.store_pin, config.store_timeout)
        self.store.work_for(self.source, config.warehouse_name, self.environment)
        self.cached_catalog: Catalog | None = None
        self.cached_dbt: DbtProject | None = None
        self.pinned_catalog: Catalog | None = None
        self.find_runs: Callable[[str, datetime], Iterable[WritingRun]] | None = None
        self.alerts_deferred = False
        self.takes_any_manifest = False
        """Set to draw the lineage of a manifest that need not be this environment's."""

    @classmethod
    def load(
        cls,
        config: str | os.PathLike[str] | None = None,
        *,
        store: str | None = None,
        warehouse: object = None,
        overrides: Mapping[str, Any] | None = None,
        clock: Callable[[], datetime] = _utc_now,
        environment: str | None = None,
        writer: object = None,
    ) -> Project:
        """Read dw.yml. `store`, `warehouse` and `overrides` are laid over the file, or stand in for it.

        Args:
            config: The path of dw.yml. The default is DW_CONFIG, else ./dw.yml.
            store: The URL of the store.
            warehouse: A URL; or an open connection or client, which stays the caller's; or a function that
                gives one, or a context manager of one.
            overrides: Any other settings, with the keys of dw.yml.
            clock: Gives the present time, with its zone.
            environment: An entry under `environments`. The default is DW_ENVIRONMENT, else the top level.
            writer: As `warehouse`, for a role that may change published tables. Only publishing uses it.

        Raises:
            DwError: The file is missing or has a mistake. The message names the line.
        """
        settings = dict(overrides or {})
        connection = None
        if store:
            settings["store"] = store
        if not isinstance(warehouse, str):
            connection = warehouse
        elif warehouse:
            settings["warehouse"] = warehouse
        file_is_optional = bool(settings) or connection is not None
        validated, document, chosen = load_config(
            config, settings, optional=file_is_optional, environment=environment
        )
        project = cls(validated, document, clock, connection, chosen)
        if writer is not None:
            project.writer = writer
        return project

    @property
    def store_is_local(self) -> bool:
        """Whether the store is a file, which workers on other machines would not share."""
        return self.config.store.startswith("sqlite")

    @property
    def has_warehouse(self) -> bool:
        """Whether a warehouse is set. Gates, lineage and decisions work without one."""
        return self.source is not None

    @contextmanager
    def warehouse(self) -> Iterator[Warehouse]:
        """A connection to the warehouse, for the length of a `with` block."""
        if self.source is None:
            raise ConfigError(
                "No warehouse is set. Add `warehouse: duckdb:///warehouse.duckdb` or the like to dw.yml."
            )
        with self.source.open() as warehouse:
            dbt_folder = self.config.dbt.folder_from(self.root) if self.config.dbt else None
            warehouse.read_files_from(dbt_folder or self.root)
            yield warehouse

    def close(self) -> None:
        """Close the connections to the store. Leaving a `with` block does the same."""
        self.store.close()

    def __enter__(self) -> Project:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
