"""Sources as loaders leave them, and a way to ask which load a finding about one gets."""

from datetime import datetime, timezone

from dw_core.checks.builds import GoodBuild
from dw_core.config.lineage import DiagnosisSettings
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.search.loads import with_load
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Duplicates, Finding
from dw_core.runtime.catalog import catalog_of, dbt_of

GOOD_AT = datetime(2026, 3, 3, 6, tzinfo=timezone.utc)
FAILED_AT = datetime(2026, 3, 4, 6, tzinfo=timezone.utc)
NULLS = Finding("source_nulls", "shop.orders", "Cause.", column="amount")
LOST = Finding("rows_lost", "shop.orders", "Cause.")


def duplicates(differing=()):
    return Finding(
        "source_duplicates", "shop.orders", "Cause.", duplicates=Duplicates(("id",), 0, 0, differing)
    )


def explained(project, finding, wrong_rows=None, *, named=(), good_at=GOOD_AT, max_queries=3):
    good = good_at and GoodBuild(good_at, good_at)
    history = BuildHistory(FAILED_AT, good, {}, frozenset(), lambda _: (), lambda _: ())
    with project.warehouse() as warehouse:
        limits = DiagnosisSettings(max_queries=max_queries)
        probe = Probe(warehouse, catalog_of(project).graph, dbt_of(project), limits)
        return with_load(probe, finding, wrong_rows, history, named)
