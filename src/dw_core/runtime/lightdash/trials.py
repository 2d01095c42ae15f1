"""What `dw doctor` says of Lightdash's metrics and row filters. No row is read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from dw_core.checks.results import Window
from dw_core.config.tables import TableSettings
from dw_core.errors import AmbiguousName, QueryError, UnknownName
from dw_core.lightdash.model import Model
from dw_core.lightdash.row_filter import hiding_columns
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.lightdash.metrics import LightdashMetrics
from dw_core.runtime.project import Project
from dw_core.views.doctor import Trial
from dw_core.warehouse.base import Warehouse
from dw_core.warehouse.measure.scope import scope_of
from dw_core.words import count


def lightdash_trials(project: Project, warehouse: Warehouse) -> Iterator[Trial]:
    """How many metrics are watched, and a note for each reason to leave some out. None is a problem."""
    catalog = catalog_of(project)
    taken = defined = 0
    for table, packed in catalog.lightdash.items():
        subject, model = f"lightdash {table}", Model.unpack(packed)
        try:
            hiding_columns(model, warehouse.parse_expression)
        except QueryError:
            yield Trial(
                subject, "note", "Its `sql_filter` cannot be read, so no incident tells of hidden rows."
            )
        settings = catalog.settings.get(table) or TableSettings()
        relation = catalog.graph.nodes[table].relation
        is_off = (settings.lightdash_metrics or project.config.lightdash_metrics) == "off"
        if is_off or not relation or not model.metrics:
            continue
        defined += len(model.metrics)
        last_day = Window(project.now() - timedelta(days=1), project.now())
        try:
            scope = scope_of(
                warehouse, warehouse.describe(relation), settings, last_day, project.config.timezone
            )
        except (QueryError, UnknownName, AmbiguousName) as error:
            yield Trial(subject, "note", f"Its metrics could not be tried. {error}")
            continue
        choice = LightdashMetrics(project, table, scope, settings).choice
        taken += len(choice.taken)
        by_reason = defaultdict(list)
        for name, reason in choice.left_out.items():
            by_reason[reason].append(name)
        for reason, names in by_reason.items():
            yield Trial(subject, "note", f"Left out, as {reason}: {', '.join(names)}.")
    if defined:
        yield Trial("lightdash", "ok", f"checks watch {taken:,} of {count(defined, 'metric')}")
