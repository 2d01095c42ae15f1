"""The job that compares a migration's wave with its copies."""

import dagster as dg

import dw_core
from dw_dagster import names


def build_dw_parity_job(migration: str, wave: int | None = None) -> dg.JobDefinition:
    """Build a job that runs `dw migrate check`, and fails unless parity holds for the whole wave.

    List it in the definitions that you pass to `build_dw_definitions`. Only a lost connection is retried.

    Args:
        migration: An entry under `migrations` in dw.yml.
        wave: Its number. The default is the first wave that is not closed.

    Returns:
        The job `dw_parity_MIGRATION`, or with a wave `dw_parity_MIGRATION_WAVE`.
    """
    name = f"dw_parity_{migration}" if wave is None else f"dw_parity_{migration}_{wave}"

    @dg.op(name=f"{name}_check", required_resource_keys={names.RESOURCE})
    def check(context: dg.OpExecutionContext) -> None:
        with getattr(context.resources, names.RESOURCE).guard(context) as guard:
            report = dw_core.check_wave(guard.project, migration, wave)
        context.log.info(report.summary)
        metadata = {"report": dg.MetadataValue.json(report.to_json())}
        if report.outcome != "same":
            raise dg.Failure(report.summary, metadata=metadata, allow_retries=report.retryable)
        context.add_output_metadata(metadata)

    @dg.job(name=name, description=f"Compares the tables of the migration {migration} with their copies.")
    def job() -> None:
        check()

    return job
