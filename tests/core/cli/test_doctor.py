import pytest

from dw_core.demo.processes import free_port
from tests.support.receivers import HttpReceiver, MailReceiver

pytestmark = pytest.mark.slow


def test_a_sound_set_up_passes_and_sends_only_when_asked(shop):
    with HttpReceiver() as http, MailReceiver() as mail:
        routes = {"hook": {"webhook": http.url}, "mail": {"email": "ops@example.com"}}
        shop.configure(alerts={"smtp": mail.settings, "routes": routes})
        assert (shop.dw("doctor").status, http.requests, mail.mails) == (0, [], [])
        assert (shop.dw("doctor", "--send").status, len(http.requests), len(mail.mails)) == (0, 1, 1)


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"holidays": "Atlantis"}, "config: dw.yml line"),
        ({"store": "postgresql://dw@127.0.0.1:65432/dw"}, "Check `store`"),
        ({"warehouse": "duckdb:///other.duckdb"}, "warehouse: "),
        ({"dbt": {"manifest": "target/manifest.json"}}, "Run `dbt parse`"),
        ({"table": {"key": "orderid"}}, 'Did you mean "order_id"'),
        ({"table": {"metrics": {"m": {"sql": "drop table orders"}}}}, "table main.orders"),
        ({"consumers": {"board": {"reads": "main.ordres"}}}, 'Did you mean "main.orders"'),
        ({"alerts": {"routes": {"hook": {"webhook": "http://127.0.0.1:65432/"}}}}, "`alerts.routes.hook`"),
        (
            {"alerts": {"routes": {"chat": {"slack_webhook": "http://127.0.0.1:65432/", "buttons": True}}}},
            "Set `serve.slack`",
        ),
    ],
)
def test_each_problem_comes_with_its_remedy(shop, change, remedy):
    shop.configure(**change)
    # A port that nothing listens on stands in for the one written above.
    file = shop.folder / "dw.yml"
    file.write_text(file.read_text().replace("65432", str(free_port())))
    done = shop.dw("doctor")
    (problem,) = [line for line in done.out.splitlines() if line.startswith("problem")]
    assert (done.status, remedy in problem) == (2, True), problem


def test_only_a_domain_that_rebuilds_in_airflow_is_pointed_to_its_sign_in(shop):
    shop.configure(domain={"allow_self_asserted": False, "rebuild": {"airflow_dag": "build"}})
    assert "Airflow's sign-in" in shop.dw("doctor").out
    shop.configure(domain={"rebuild": {"prefect_deployment": "build/nightly"}})
    assert "Decisions need proof of identity. Set `serve`" in shop.dw("doctor").out
