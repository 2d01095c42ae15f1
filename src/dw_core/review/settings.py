"""Loading dw.yml for a review, which may run on a fork: with no secrets, or with no such file."""

from __future__ import annotations

import os
from collections.abc import Collection
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from dw_core.config.document import Document, read_document, require_variables
from dw_core.config.environments import choose
from dw_core.config.lineage import Dbt
from dw_core.config.load import validate
from dw_core.config.model import Config
from dw_core.errors import ConfigError, log_handled
from dw_core.names import DEFAULT_WAREHOUSE
from dw_core.runtime.project import Project
from dw_core.store.upgrade import revision_of

_WITH_SECRETS = (
    "store",
    "warehouse",
    "warehouse_name",
    "warehouses",
    "github",
    "import_consumers",
    "alerts",
    "signing",
    "airflow",
    "people",
)


def load_for_review(path: Path | None, needed: Collection[str] = ()) -> Project:
    """As `Project.load`, but a section whose secrets are not set is left out, unless it is `needed`."""
    named = path or os.environ.get("DW_CONFIG")
    file = Path(named or "dw.yml").expanduser().absolute()
    if file.is_dir():
        file /= "dw.yml"
    if not file.exists() and not named and not needed:
        return Project(Config(), Document(file), partial(datetime.now, timezone.utc), None)
    document = read_document(file) if file.exists() else None
    if document is None or not isinstance(document.data, dict):
        return Project.load(path)  # It says what is wrong.
    environment, settings = choose(document.data, None, document)
    usable = {}
    for key, section in settings.items():
        try:
            require_variables(section)
            usable[key] = section
        except ConfigError:
            if key in needed or key not in _WITH_SECRETS:
                raise
            log_handled()
    config = validate(Config, usable, document)
    return Project(config, document, partial(datetime.now, timezone.utc), None, environment)


def has_store(project: Project) -> bool:
    """False until a first check has set one up. Raises DwError if its database cannot be reached."""
    if project.store.file:
        return project.store.file.exists()
    with project.store.as_it_is(write=False) as connection:
        return revision_of(connection) is not None


def production_of(project: Project, base: Path, folder: Path | None) -> Project:
    """The default warehouse's project, with the base as its manifest and a store that refuses writes."""
    dbt = project.config.dbt or Dbt(manifest=base)
    dbt = dbt.model_copy(update={"manifest": base.absolute(), "project": folder or dbt.project})
    config = project.config.model_copy(update={"dbt": dbt})
    connection = project.source.passed if project.source else None
    production = Project(config, project.document, project.now, connection, project.environment)
    for each in (production, *production.members.values()):
        each.store.read_only = True
    return production.members.get(DEFAULT_WAREHOUSE, production)
