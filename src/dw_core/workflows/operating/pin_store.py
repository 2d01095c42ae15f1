"""Pin the store, so that no other can stand in for it."""

from __future__ import annotations

from dataclasses import dataclass

from dw_core.errors import ConfigError
from dw_core.runtime.pinning import write_pin
from dw_core.runtime.project import Project
from dw_core.store import audit, identity


@dataclass(frozen=True)
class Pinned:
    """The store that dw.yml now names, with enough to tell whether it is the right one."""

    id: str
    place: str
    events: int


def pin_store(project: Project) -> Pinned:
    """Write the id of the project's store into dw.yml, for every process that reads that file."""
    with project.store.read() as connection:
        events, store_id = audit.head(connection).seq, identity.read(connection).id
    if project.environment.has_own_store:
        raise ConfigError(
            f"The environment {project.environment.name} has a store of its own. Add this to its entry:",
            f"store_pin: {{id: {store_id}}}",
        )
    return Pinned(write_pin(project.document.path, project.store), project.store.place, events)
