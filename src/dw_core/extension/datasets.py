"""The names by which OpenLineage knows tables."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import zip_longest

from dw_core.config.credentials import is_unset
from dw_core.names import Case, Part, split_name
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.members.names import locate
from dw_core.runtime.project import Project
from dw_core.store import tables as stored_tables
from dw_core.warehouse.url import Url, parse_url


def openlineage_names(
    project: Project, tables: Iterable[str], *, published: bool = False
) -> dict[str, tuple[str, str]]:
    """Each table's namespace and name in OpenLineage. They hold no credential, and no warehouse is asked.

    Args:
        project: From `Project.load`.
        tables: Their ids, as a `Report` or a `Publication` has them.
        published: For a table that has a candidate, name what readers see, and not what is checked.

    Returns:
        The pair for each table. One is left out if it is unknown, or no URL tells where its warehouse is.
    """
    names = {}
    seen: dict[Project, dict[str, str]] = {}
    for table in dict.fromkeys(tables):
        member, local_name = locate(project, table)
        if member.source is None or not member.source.url or is_unset(member.source.url):
            continue
        catalog = catalog_of(member)
        node = catalog.graph.get(local_name)
        if node is None or node.relation is None:
            continue
        relation = node.relation
        if published and node.id in catalog.published.by_id:
            relation = catalog.published.by_id[node.id].relation
        if member not in seen:
            with member.store.read() as connection:
                seen[member] = stored_tables.relations(connection)
        url = parse_url(member.source.url)
        namespace = url.engine.openlineage_namespace(url)
        name = _full_name(url, relation, seen[member].get(node.id))
        if namespace and name:
            names[table] = namespace, name
    return names


def _full_name(url: Url, relation: str, as_seen: str | None) -> str | None:
    """`database.schema.table` without quotes, as the catalogue spells it.

    `as_seen` is what the catalogue gave for the table or for its candidate. It lends its spelling to the
    parts that the two share, and fills in those that `relation` leaves out.
    """
    case = url.engine.case
    written = list(split_name(relation))
    home = url.engine.home_database(url)
    if len(written) == 2 and home:
        # Only an engine that folds to upper case reads the database of a URL as it reads SQL.
        written.insert(0, Part(home, quoted=case is not Case.UPPER))
    seen = split_name(as_seen) if as_seen else ()
    parts = []
    for part, seen_part in zip_longest(reversed(written), reversed(seen)):
        if part is None or (seen_part and seen_part.text.lower() == part.text.lower()):
            part = seen_part
        parts.append(case.stored(part))
    return ".".join(reversed(parts)) if len(parts) == 3 else None
