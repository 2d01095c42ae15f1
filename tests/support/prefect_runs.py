"""Deployments on the tests' Prefect server, whose runs Prefect's engine executes in this process."""

from unittest import mock
from uuid import uuid4

from prefect import flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import ArtifactFilter, DeploymentFilter
from prefect.flow_engine import run_flow
from prefect.states import Pending


class Deployed:
    def __init__(self, client, function, flow_name=None, **options):
        self.client = client
        self.flow = flow(function, name=flow_name or f"flow-{uuid4().hex[:8]}")
        deployment = f"nightly-{uuid4().hex[:8]}"
        self.name = f"{self.flow.name}/{deployment}"
        self.id = self.flow.to_deployment(deployment, **options).apply()

    def runs(self):
        return runs_of(self.client, self.id)

    def create_run(self, **options):
        return self.client.create_flow_run_from_deployment(self.id, **options)

    def execute(self, run):
        """Take the run as a runner would. Returns its last state."""
        self.client.set_flow_run_state(run.id, Pending())
        return run_flow(self.flow, flow_run=self.client.read_flow_run(run.id), return_type="state")


def runs_of(client, deployment_id):
    runs = client.read_flow_runs(deployment_filter=DeploymentFilter(id={"any_": [deployment_id]}))
    return sorted(runs, key=lambda run: run.created)


def artifacts_of(client, run_id):
    wanted = ArtifactFilter(flow_run_id={"any_": [run_id]}, type={"any_": ["markdown"]})
    return client.read_artifacts(artifact_filter=wanted)


def prefect_down():
    """Within this, dw_prefect's own questions go to a port where nothing listens."""
    nowhere = "http://127.0.0.1:1/api"
    return mock.patch("dw_prefect.flow_runs.get_client", side_effect=lambda **_: SyncPrefectClient(nowhere))


def in_flow(function, **options):
    """Run a function as a flow. Returns its last state."""
    return flow(function, name="pipeline", **options)(return_state=True)
