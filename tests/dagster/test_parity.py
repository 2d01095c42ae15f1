import dagster as dg

from dw_dagster import DwResource, build_dw_definitions, build_dw_parity_job
from tests.support.dagster_site import Site, failure
from tests.support.move import Move
from tests.support.warehouses import DuckDbSite


def test_the_job_proves_the_next_wave_and_fails_on_a_difference(tmp_path):
    move = Move(DuckDbSite(tmp_path))
    move.copy()
    move.json("plan")
    jobs = [build_dw_parity_job("to_next"), build_dw_parity_job("to_next", 2)]
    site = Site(build_dw_definitions(dg.Definitions(jobs=jobs), DwResource(config=tmp_path / "dw.yml")))
    assert site.run(job="dw_parity_to_next").success
    assert site.run(job="dw_parity_to_next_2").success
    assert move.states() == ["ready", "waiting"]
    move.spoil()
    assert "1 row changed in note" in failure(site.run(job="dw_parity_to_next"))
