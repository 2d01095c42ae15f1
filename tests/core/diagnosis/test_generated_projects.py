"""Random projects, each with one fault, through the real check and diagnosis."""

from collections import Counter
from datetime import timedelta

import pytest

from tests.support.dbt_pipeline import Pipeline
from tests.support.random_pipeline import RandomProject

BATCHES, CASES = 4, 50


def try_case(folder, seed):
    """The fault, the diagnosis, and `right`, `wrong` or `not found`."""
    folder.mkdir()
    with Pipeline(folder, compiled=seed % 4 > 0) as pipeline:
        project = RandomProject(pipeline, seed)
        pipeline.good_days(project.table, **project.settings())
        fault = project.fault()
        if fault.kind in ("stale", "not_rebuilt"):
            pipeline.now += timedelta(days=8)
        diagnosis = pipeline.diagnosis(project.table, *fault.statements, skip=fault.skip)
        found = {(finding.kind, finding.table) for finding in diagnosis.findings}
        verdict = "right" if found == {(fault.kind, pipeline.id(fault.origin))} else "wrong"
        return fault, diagnosis, verdict if found else "not found"


@pytest.mark.slow
@pytest.mark.parametrize("batch", range(BATCHES))
def test_the_origin_and_kind_of_an_injected_fault_are_found(tmp_path, batch):
    seeds = range(batch * CASES, (batch + 1) * CASES)
    cases = {seed: try_case(tmp_path / str(seed), seed) for seed in seeds}
    verdicts = Counter(verdict for _, _, verdict in cases.values())
    misses = "\n".join(f"{seed}: {case}" for seed, case in cases.items() if case[2] != "right")
    assert verdicts["right"] >= 0.95 * CASES, misses
    assert verdicts["wrong"] <= 0.01 * CASES, misses
    assert len({fault.kind for fault, _, _ in cases.values()}) >= 9
