"""A diagnosis as public JSON."""

from __future__ import annotations

from dw_core.incidents.diagnosis import (
    AffectedIncremental,
    Diagnosis,
    Duplicates,
    Edit,
    Finding,
    Join,
    Load,
    Precedent,
    WritingRun,
)
from dw_core.views.json_values import Json, time_json


def diagnosis_json(diagnosis: Diagnosis | None) -> Json | None:
    """The cause and its evidence, or None while the diagnosis is still to be made."""
    if diagnosis is None:
        return None
    return {
        "summary": diagnosis.summary,
        "origins": list(diagnosis.origins),
        "findings": [_finding_json(finding) for finding in diagnosis.findings],
        "ruled_out": list(diagnosis.ruled_out),
        "changes": list(diagnosis.changes),
        "precedents": [_precedent_json(precedent) for precedent in diagnosis.precedents],
        "queries": diagnosis.queries,
    }


def _finding_json(finding: Finding) -> Json:
    return {
        "kind": finding.kind,
        "table": finding.table,
        "summary": finding.summary,
        "evidence": list(finding.evidence),
        "query": finding.query,
        "column": finding.column,
        "rows": finding.rows,
        "failed_table": finding.failed_table,
        "failed_column": finding.failed_column,
        "join": _join_json(finding.join),
        "duplicates": _duplicates_json(finding.duplicates),
        "absorbed": [_incremental_json(incremental) for incremental in finding.absorbed],
        "segment": finding.segment,
        "segment_column": finding.segment_column,
        "load": _load_json(finding.load),
        "dependents": list(finding.dependents),
        "edit": _edit_json(finding.edit),
        "effect_of": finding.effect_of,
    }


def _edit_json(edit: Edit | None) -> Json | None:
    if edit is None:
        return None
    return {
        "changed": [code.unique_id for code in edit.code],
        "lines": list(edit.lines),
        "commits": list(edit.commits),
        "uncommitted": edit.uncommitted,
    }


def _load_json(load: Load | None) -> Json | None:
    if load is None:
        return None
    return {
        "loader": load.loader,
        "column": load.column,
        "started_at": time_json(load.started_at),
        "ended_at": time_json(load.ended_at),
        "loads": load.loads,
        "load_id": load.load_id,
        "generation": load.generation,
        "rows": load.rows,
        "wrong_rows": load.wrong_rows,
        "before_good_build": load.before_good_build,
        "written_by": _writing_run_json(load.written_by),
    }


def _writing_run_json(run: WritingRun | None) -> Json | None:
    if run is None:
        return None
    return {
        "orchestrator": run.orchestrator,
        "name": run.name,
        "run_id": run.run_id,
        "started_at": time_json(run.started_at),
        "ended_at": time_json(run.ended_at),
        "url": run.url,
    }


def _join_json(join: Join | None) -> Json | None:
    if join is None:
        return None
    return {
        "lookup": join.lookup,
        "alias": join.alias,
        "keys": list(join.keys),
        "lookup_keys": list(join.lookup_keys),
        "outer": join.outer,
        "condition": join.condition,
        "keys_from": join.keys_from,
        "output_keys": list(join.output_keys),
        "root": join.root,
        "root_keys": list(join.root_keys),
        "filters": list(join.filters),
        "filter_table": join.filter_table,
        "filter_clause": join.filter_clause,
        "missing_rows": join.missing_rows,
        "missing_count": join.missing_count,
        "filtered_rows": join.filtered_rows,
        "filtered_count": join.filtered_count,
        "null_key_rows": join.null_key_rows,
        "missing_keys": [list(key) for key in join.missing_keys],
    }


def _duplicates_json(duplicates: Duplicates | None) -> Json | None:
    if duplicates is None:
        return None
    return {
        "key": list(duplicates.key),
        "rows": duplicates.rows,
        "surplus": duplicates.surplus,
        "differing": None if duplicates.differing is None else list(duplicates.differing),
        "path": [[table, list(key)] for table, key in duplicates.path],
        "in_scope": duplicates.in_scope,
    }


def _incremental_json(incremental: AffectedIncremental) -> Json:
    return {
        "table": incremental.table,
        "kind": incremental.kind,
        "key": list(incremental.key),
        "surplus": incremental.surplus,
    }


def _precedent_json(precedent: Precedent) -> Json:
    return {
        "incident": precedent.incident,
        "closed_at": time_json(precedent.closed_at),
        "state": precedent.state,
        "summary": precedent.summary,
        "fix": list(precedent.fix),
        "notes": list(precedent.notes),
    }
