import json

import pytest

import dw_core
from dw_airflow import DwCheckOperator
from dw_airflow.compat import AirflowException, AirflowFailException
from tests.support.airflow_tasks import NOON, context, dag


def check(data, table="main.orders", **kwargs):
    return DwCheckOperator(task_id="check", table=table, config=data.config, dag=dag(), **kwargs)


def spoil(data):
    data.spoil("orders")
    data.build("orders")


def test_the_report_is_the_xcom(data):
    report = json.loads(json.dumps(check(data).execute(context())))
    assert (report["table"], report["at"], report["incident"]) == ("main.orders", NOON.isoformat(), None)
    assert {r["check"]: r["value"] for r in report["results"]}["row_count"] == 100


def test_bad_data_fails_for_good_and_still_leaves_its_report(data):
    spoil(data)
    run = context()
    with pytest.raises(AirflowFailException, match="INC-1"):
        check(data).execute(run)
    assert run["ti"].xcom["incident"] == "INC-1"
    assert run["ti"].xcom["return_value"]["outcome"] == "fail"


def test_a_lost_store_is_worth_a_retry(data, closed_port):
    data.settings["store"] = f"postgresql://dw@127.0.0.1:{closed_port}/dw"
    data.save()
    with pytest.raises(AirflowException) as raised:
        check(data).execute(context())
    assert not isinstance(raised.value, AirflowFailException)


def test_a_misspelt_table_fails_for_good(data):
    with pytest.raises(AirflowFailException, match=r"main\.ordres"):
        check(data, "main.ordres").execute(context())


@pytest.mark.parametrize("level", ["L0", "L1"])
def test_bad_data_stops_nothing_below_l2(data, level):
    data.settings["domains"]["orders"]["autonomy"] = level
    data.save()
    spoil(data)
    assert check(data).execute(context())["outcome"] == "fail"


def test_a_check_declared_in_the_dag_is_repeated_by_verification(data):
    with pytest.raises(AirflowFailException):
        check(data, checks={"key": ["region"]}).execute(context())
    data.decide("INC-1")
    with data.project() as project:
        assert dw_core.verify(project, "INC-1").state is dw_core.State.OPEN


def test_a_misspelt_declaration_is_refused(data):
    with pytest.raises(AirflowFailException, match='Did you mean "metrics"'):
        check(data, checks={"metric": {}}).execute(context())
