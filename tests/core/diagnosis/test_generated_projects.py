"""Random projects, each with one fault, through the real check and diagnosis."""

from datetime import timedelta

import pytest

from tests.support.dbt_pipeline import Pipeline
from tests.support.random_pipeline import RandomProject

BATCHES, CASES = 4, 50


def try_case(folder, seed):
    """The fault, and its diagnosis if that is not right."""
    folder.mkdir()
    with Pipeline(folder, compiled=seed % 4 > 0) as pipeline:
        project = RandomProject(pipeline, seed)
        pipeline.good_days(project.table, **project.settings())
        fault = project.fault()
        if fault.kind in ("stale", "not_rebuilt"):
            pipeline.now += timedelta(days=8)
        diagnosis = pipeline.diagnosis(project.table, *fault.statements, skip=fault.skip)
        origins = {pipeline.id(name) for name in fault.changed or [fault.origin]}
        found = {(each.kind, each.table) for each in diagnosis.findings}
        # Beside the place where it shows, there is only a finding for each source that has changed.
        others = {table for _, table in found - {(fault.kind, pipeline.id(fault.origin))}}
        is_right = len(others) < len(found) and others == (origins if fault.changed else set())
        return fault, None if is_right and set(diagnosis.origins) == origins else diagnosis


@pytest.mark.slow
@pytest.mark.parametrize("batch", range(BATCHES))
def test_the_origin_and_kind_of_every_injected_fault_are_found(tmp_path, batch):
    seeds = range(batch * CASES, (batch + 1) * CASES)
    cases = {seed: try_case(tmp_path / str(seed), seed) for seed in seeds}
    misses = [f"{seed}: {fault} {diagnosis}" for seed, (fault, diagnosis) in cases.items() if diagnosis]
    assert not misses, "\n".join(misses)
    assert len({fault.kind for fault, _ in cases.values()}) >= 9
