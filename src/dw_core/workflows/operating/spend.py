"""Find what each dbt model cost, tell its owner of a jump, and draft savings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from dw_core import progress
from dw_core.dbt import results as dbt
from dw_core.errors import DwError, UnknownName, did_you_mean
from dw_core.names import DEFAULT_WAREHOUSE
from dw_core.runtime.catalog import catalog_of, dbt_of, manifest_path
from dw_core.runtime.dbt_runs import manifest_for
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.results_target import require_own_results
from dw_core.runtime.run_times import record_run_times
from dw_core.spend.accounts import accounts_of
from dw_core.spend.alerts import store_report
from dw_core.spend.attribution import Attribution
from dw_core.spend.edits import edits_between
from dw_core.spend.jumps import new_jumps
from dw_core.spend.metered import Metered
from dw_core.spend.readers import Readers
from dw_core.spend.report import DEFAULT_DAYS, MOST_DAYS, Jump, SpendReport, stored_report
from dw_core.spend.savings import Savings
from dw_core.spend.view import spend_json
from dw_core.spend.wording import NOTHING_YET
from dw_core.store import run_times
from dw_core.views.json_values import Json
from dw_core.warehouse.engines.meter import Days, Meter, Reading, Usage
from dw_core.words import listed

DAYS_LEARNED = 49
MOST_UNMATCHED = 0.05
DEPLOY_TIME = timedelta(days=2)
"""How long before a model's last usual build an edit may have been committed, and not yet have run."""
_RUN_TIME = (
    "This is run time, from the results of dbt that dw-gate has taken in. Other people's queries and "
    "dw-gate's own are not in it."
)


def track_spend(
    project: Project,
    *,
    days: int = DEFAULT_DAYS,
    results: Sequence[dbt.Artifact] = (),
    warehouse: str | None = None,
) -> Json:
    """Read what the account spent, store it for the page, and alert the owners of models that jumped.

    Call it daily. It holds nothing, and a second call alerts nobody again.

    Args:
        project: From `Project.load`.
        days: How many days to report, up to today. At most 90.
        results: Paths of run_results.json, for a warehouse whose spend is run time. The default is the one
            beside the manifest.
        warehouse: An entry of `warehouses`, in place of the default one.

    Returns:
        What `dw spend --json` prints.

    Raises:
        DwError: The account's usage cannot be read. The message names the grant, if one is missing.
    """
    return spend_json(read_spend(project, days, results, warehouse))


def read_spend(
    project: Project, days: int, results: Sequence[dbt.Artifact], warehouse: str | None
) -> SpendReport:
    """As `track_spend`, but gives the report itself."""
    if not 1 <= days <= MOST_DAYS:
        raise DwError(f"Spend cannot be shown for {days} days. Give a number from 1 to {MOST_DAYS}.")
    project = _member(project, warehouse)
    now, zone = project.now(), ZoneInfo(project.config.timezone)
    period = Days(now.astimezone(zone).date(), max(days, DAYS_LEARNED), project.config.timezone)
    graph = catalog_of(project).graph

    with progress.step("Reading what was spent"), _meter_of(project) as meter:
        if meter and results:
            raise DwError("This warehouse meters its own spend, so dbt's results are not read. Pass none.")
        metered = Metered(project, meter) if meter else None
        left_out = () if meter else _take_in(project, results)
        reading = metered.read(period) if metered else _run_time(project, period)
        ready_until = now - meter.lag if meter else now
        complete_through = ready_until.astimezone(zone).date() - timedelta(days=1)
        whose = Attribution(dbt_of(project), reading.usage, project.config.spend.targets)
        notes = (
            meter.covers if meter else _RUN_TIME,
            *left_out,
            *_notes(project, whose, reading, complete_through),
        )
        jumps = _jumps(project, reading, whose, replace(period, count=DAYS_LEARNED), complete_through)

        reports, readers = {}, Readers(project, period, whose, metered)
        for count in {DEFAULT_DAYS, days}:
            shown = replace(period, count=count)
            savings = Savings(project, shown, readers, meter, reading.computes)
            accounts = accounts_of(reading, shown.dates, whose, graph)
            with_savings = tuple(replace(account, savings=savings.of(account)) for account in accounts)
            reports[count] = SpendReport(
                now, shown.zone, tuple(shown.dates), complete_through, with_savings, jumps, notes
            )

    stored = store_report(project, reports[DEFAULT_DAYS])
    send_alerts(project)
    report = reports[days]
    return replace(report, jumps=tuple(jump for jump in stored.jumps if jump.day >= report.days[0]))


def last_spend(project: Project, warehouse: str | None) -> SpendReport:
    """The stored report. Raises DwError if there is none."""
    report = stored_report(_member(project, warehouse))
    if report is None:
        raise DwError(NOTHING_YET)
    return report


def _member(project: Project, name: str | None) -> Project:
    members = project.members or {DEFAULT_WAREHOUSE: project}
    name = name or project.member_name
    if name not in members:
        hint = did_you_mean(name, members) or " Name an entry of `warehouses` in dw.yml."
        raise UnknownName(f'No warehouse "{name}".{hint}')
    return members[name]


@contextmanager
def _meter_of(project: Project) -> Iterator[Meter | None]:
    if not project.has_warehouse:
        yield None
        return
    with project.warehouse() as warehouse:
        yield warehouse.meter()


def _take_in(project: Project, results: Sequence[dbt.Artifact]) -> tuple[str, ...]:
    """Record their run times. Gives a note if the file beside the manifest, which nobody named, is unfit."""
    manifest = manifest_path(project)
    if manifest is None:
        raise DwError("Run time comes from dbt. Add `dbt: {manifest: target/manifest.json}` to dw.yml.")
    beside = manifest.with_name("run_results.json")
    try:
        for artifact in results or ([beside] if beside.exists() else []):
            document = dbt.load(artifact, "results", "run_results.json")
            if dbt.entries_of(document):
                its_manifest = dbt.load(manifest_for(project, artifact) or manifest, "nodes", "manifest.json")
                require_own_results(project, document, its_manifest)
                record_run_times(project, document)
    except DwError as error:
        if results:
            raise
        return (f"The run_results.json beside the manifest is left out. {error}",)
    return ()


def _run_time(project: Project, period: Days) -> Reading:
    usage = []
    with project.store.read() as connection:
        for day in period.dates:
            for node, seconds in run_times.on(connection, day).items():
                usage.append(Usage(day, "seconds", seconds, node=node))
    return Reading(usage)


def _notes(project: Project, whose: Attribution, reading: Reading, complete_through: date) -> Iterator[str]:
    complete = [usage for usage in reading.usage if usage.day <= complete_through]
    unmatched = sum(usage.amount for usage in complete if usage.kind == "unmatched")
    if abs(unmatched) > MOST_UNMATCHED * abs(sum(usage.amount for usage in complete)):
        yield (
            f"Over the complete days, the queries and the meter differ by more than {MOST_UNMATCHED:.0%}, so "
            "the models' amounts may be off. An adaptive warehouse's queries, for one, are not read."
        )
    if set(whose.targets_seen) - set(whose.targets):
        yield (
            f"dbt ran as {listed(whose.targets_seen)}. Only {listed(whose.targets)} counts as this project; "
            "`spend.targets` in dw.yml sets that."
        )
    if project.config.dbt is None:
        yield "dw.yml names no dbt manifest, so no query counts as a model's."
    elif reading.usage and not any(usage.node for usage in reading.usage):
        yield "No query names a dbt node. Keep `node_id` in dbt's `query-comment`."


def _jumps(
    project: Project, reading: Reading, whose: Attribution, period: Days, complete_through: date
) -> tuple[Jump, ...]:
    """The new ones, each with the edits since shortly before the model's previous build."""
    stored = stored_report(project)
    known = stored.jumps if stored else ()
    jumps = []
    for account in accounts_of(reading, period.dates, whose, catalog_of(project).graph):
        daily = {model.unique_id: model.daily for model in account.models}
        for jump in new_jumps(account, period, complete_through, project.config, known):
            spent = zip(period.dates, daily[jump.unique_id], strict=True)
            previous = max(day for day, amount in spent if amount > 0 and day < jump.day)
            since, until = period.start_of(previous), period.end_of(jump.day)
            between = partial(edits_between, project, dbt_of(project), jump.unique_id)
            # An earlier edit most likely ran in the previous build, at the usual cost.
            edits = between(since, until) or between(since - DEPLOY_TIME, since)
            jumps.append(replace(jump, edits=edits))
    return tuple(jumps)
