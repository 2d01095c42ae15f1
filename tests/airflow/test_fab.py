"""Who may see which page under the real FAB auth manager, where rights are given DAG by DAG."""

import pytest

import dw_core
from dw_airflow.compat import AIRFLOW_3, AIRFLOW_VERSION
from tests.support.airflow_warehouse import Scenarios
from tests.support.fab_airflow import FabAirflow
from tests.support.shop import run_dw

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not AIRFLOW_3, reason="For FAB as Airflow 3 uses it")]

_RUNS = [("can_read", "Website"), ("can_read", "DAG Runs"), ("can_create", "DAG Runs")]
RIGHTS = {
    "admin": "Admin",
    "guest": "Viewer",
    "support_lead": [*_RUNS, ("can_read", "DAG:orders_build"), ("can_edit", "DAG:orders_build")],
    "outsider": [*_RUNS, ("can_read", "DAG:something_else")],
}


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, postgres):
    """orders_build rebuilds INC-1, salaries_build INC-2, and no DAG INC-3. A check of main.gone broke."""
    pytest.importorskip("airflow.providers.fab")
    folder = tmp_path_factory.mktemp("fab")
    data = Scenarios(folder / "project", ["orders", "salaries", "bonuses"])
    del data.settings["domains"]["bonuses"]["rebuild"]
    data.settings["tables"]["main.gone"] = {}
    data.save()
    for name in "orders", "salaries", "bonuses":
        data.open_incident(name)
    with data.project() as project:
        assert dw_core.check(project, "main.gone").outcome == "error"
    run_dw(data.folder, "stop", "--as", "support_lead", "--reason", "Payroll is wrong")
    env = {"AIRFLOW__DW__CONFIG": str(data.config)}
    with FabAirflow(folder, postgres, rights=RIGHTS, env=env, runs_tasks=False) as running:
        yield running


@pytest.mark.parametrize(
    ("path", "secret"),
    [
        ("/tables", "main.salaries"),
        ("/history?table=main.salaries", "<svg"),
        ("/incidents/INC-2", "main.salaries"),
        ("/incidents/INC-3", "main.bonuses"),
        ("/incidents/INC-3/receipt.json", "main.bonuses"),
        ("/incidents/INC-3/receipt.md", "main.bonuses"),
        ("/incidents/INC-3/receipt.html", "main.bonuses"),
    ],
)
def test_a_reader_of_one_dag_is_refused_what_a_reader_of_all_sees(airflow, path, secret):
    status, text = airflow.page("guest", path)
    assert (status, secret in text) == (200, True)
    status, text = airflow.page("support_lead", path)
    assert (status, secret in text) == (403, False)


@pytest.mark.parametrize(
    ("path", "others"), [("/", ["salaries", "bonuses", "main.gone"]), ("/receipts", ["salaries", "bonuses"])]
)
def test_lists_show_a_reader_of_one_dag_only_its_incidents(airflow, path, others):
    everything, own = airflow.page("guest", path)[1], airflow.page("support_lead", path)[1]
    assert "main.orders" in own
    assert [name for name in others if name in everything] == others
    assert [name for name in others if name in own] == []


def test_an_approver_with_rights_on_one_dag_decides_only_its_incidents(airflow):
    assert "Record my decision" in airflow.page("support_lead", "/incidents/INC-1")[1]
    status, text = airflow.page("support_lead", "/incidents/INC-3", form=b"decision=accept")
    assert (status, "may not read the DAGs of INC-3" in text) == (403, True)


def test_why_rebuilds_are_stopped_is_kept_from_one_who_sees_no_incident(airflow):
    assert "Payroll is wrong" in airflow.page("support_lead", "/")[1]
    assert "Payroll" not in airflow.page("outsider", "/")[1]


def test_with_several_teams_only_a_member_of_all_reads_what_belongs_to_no_dag(monkeypatch):
    """Under the simple auth manager, which is the one of Airflow's own that knows teams."""
    if AIRFLOW_VERSION < (3, 3):
        pytest.skip("The simple auth manager has no teams yet")
    from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager
    from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser
    from airflow.models.team import Team

    from dw_airflow.plugin import airflow3

    monkeypatch.setenv("AIRFLOW__CORE__MULTI_TEAM", "True")
    monkeypatch.setattr(Team, "get_all_team_names", lambda: {"sales", "payroll"})
    monkeypatch.setattr(airflow3, "get_auth_manager", SimpleAuthManager)

    def reads_all(*teams):
        return airflow3._permits(
            SimpleAuthManagerUser(username="user", role="viewer", teams=teams), "GET", None
        )

    assert (reads_all("sales"), reads_all("sales", "payroll")) == (False, True)
