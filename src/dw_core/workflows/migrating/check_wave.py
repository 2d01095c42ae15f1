"""Compare each table of a wave with its copy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dw_core import progress
from dw_core.errors import UnknownName, did_you_mean
from dw_core.migration.comparing import compare_table
from dw_core.migration.definition import Definition
from dw_core.migration.progress import Progress, changing
from dw_core.migration.records import Comparison, Wave
from dw_core.migration.report import WaveReport
from dw_core.migration.standing import Standing
from dw_core.runtime.project import Project


def check_wave(
    project: Project, migration: str, wave: int | None = None, *, tables: Sequence[str] = ()
) -> WaveReport:
    """Compare a wave's tables with their copies, and store the counts. Both warehouses are only read.

    A difference voids the wave's approvals, and opens it again if it was closed.

    Args:
        project: From `Project.load`.
        migration: An entry under `migrations` in dw.yml, which `dw migrate plan` has planned.
        wave: Its number. The default is the first that is not closed. If all are, nothing is compared.
        tables: Only these of its tables. The report still covers the whole wave.

    Raises:
        DwError: There is no such migration, plan, wave or table. A table that cannot be compared raises
            nothing, and makes the outcome `unknown`.
    """
    definition = Definition(project, migration)
    stored = definition.stored()
    conditions = definition.conditions(stored)
    chosen = stored.next_wave if wave is None else stored.wave(wave)
    if chosen is None:
        return WaveReport(Standing(stored, stored.waves[-1], conditions))

    wanted = sorted({_table_in(chosen, name) for name in tables}) or chosen.tables
    urgent = _voiding_outcomes(Standing(stored, chosen, conditions))
    found: dict[str, Comparison] = {}
    with progress.step(f"Checking wave {chosen.number}", len(wanted)) as checking:
        for table in wanted:
            checking.advance()
            found[table] = compare_table(
                project, table, conditions.terms[table], definition.settings.max_rows
            )
            if found[table].outcome in urgent and table != wanted[-1]:
                _store(definition, found)  # At once, so that no sign-off or crash comes before it.
                found, urgent = {}, set()
    return WaveReport(_store(definition, found).standing(chosen.number))


def _voiding_outcomes(standing: Standing) -> set[str]:
    """The outcomes that would undo the wave's sign-off, or its being fit for one."""
    if standing.wave.closure:
        return {"different"}
    if all(standing.state_of(table) == "same" for table in standing.wave.tables):
        return {"different", "error"}
    return set()


def _store(definition: Definition, found: Mapping[str, Comparison]) -> Progress:
    with changing(definition) as progress:
        numbers = progress.migration.wave_numbers  # The plan may have been updated meanwhile.
        for number in sorted({numbers[table] for table in found if table in numbers}):
            progress.record(number, {table: found[table] for table in found if numbers.get(table) == number})
    return progress


def _table_in(wave: Wave, name: str) -> str:
    typed = name.strip().lower()
    matches = [table for table in wave.tables if typed in (table, table.rpartition(".")[2])]
    if len(matches) != 1:
        hint = did_you_mean(name, wave.tables) or " `dw migrate status` lists its tables."
        raise UnknownName(f'"{name}" does not name one table of wave {wave.number}.{hint}')
    return matches[0]
