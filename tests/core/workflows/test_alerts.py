import re

import pytest

from dw_core import Person, Refused, claim_rebuilds, finish_rebuild, send_code, tick, verify
from dw_core.runtime.delivery import MOST_ATTEMPTS
from dw_core.runtime.outbox import alerts_grouped
from dw_core.workflows.reading.audit import audit_trail
from tests.support.receivers import HttpReceiver, MailReceiver
from tests.support.shop import DUPLICATES, LOST_REGIONS

pytestmark = pytest.mark.slow


@pytest.fixture
def http(shop):
    with HttpReceiver() as receiver:
        link = "https://airflow.example.com/dw/{incident}"
        shop.configure(alerts={"link": link, "routes": {"all": {"webhook": receiver.url}}})
        yield receiver


@pytest.fixture
def mail(shop):
    with MailReceiver() as receiver:
        people = {
            name: {"email": f"{name}@example.com"} for name in ("sales_lead", "head_of_data", "hr_lead")
        }
        shop.configure(alerts={"smtp": receiver.settings}, people=people)
        yield receiver


def kinds(http):
    return [alert["kind"] for request in http.requests for alert in request.json["alerts"]]


def test_one_message_for_each_change_of_state(shop, http):
    shop.configure(domain={"autonomy": "L1"})
    shop.break_orders()
    shop.run_days(11)
    shop.build()
    shop.run_days(1)
    shop.build(DUPLICATES)
    shop.run_days(1)
    assert kinds(http) == ["opened", "recovered", "opened"]


def test_a_message_says_what_broke_what_is_held_and_who_decides(shop, http):
    shop.break_orders()
    (alert,) = http.requests[0].json["alerts"]
    for part in (
        "unique order_id is 20",
        "Cause: ",
        "Held: sales_report, main.orders",
        "decision by sales_lead",
    ):
        assert part in alert["text"]
    assert alert["link"] == "https://airflow.example.com/dw/INC-1"


def test_a_voided_approval_and_a_check_that_cannot_run_are_news(shop, http):
    shop.decide(shop.break_orders())
    shop.build(DUPLICATES, LOST_REGIONS)
    shop.check()
    shop.sql("drop table orders")
    shop.check()
    shop.check()
    assert kinds(http) == ["opened", "approved", "plan_proposed", "check_error"]


def test_routes_follow_domains_and_owners(shop, http):
    shop.config["domains"]["hr"] = {}
    routes = {"sales": {"domains": "Sales"}, "hr": {"domains": "hr"}, "ops": {"owners": "sales_ops"}}
    shop.configure(alerts={"routes": {n: {"webhook": http.url + n, **r} for n, r in routes.items()}})
    shop.break_orders()
    assert sorted(request.path.rpartition("/")[2] for request in http.requests) == ["ops", "sales"]


def test_after_a_rate_limit_the_backlog_goes_as_one_message_and_no_sooner(shop, http):
    shop.configure(alerts={"routes": {"slack": {"slack_webhook": http.url}}})
    http.answers = [(429, "rate_limited", {"Retry-After": "2"})]
    shop.sql(*(f"create table empty_{n} (a int)" for n in range(20)))
    for n in range(20):
        shop.check(f"empty_{n}")
    shop.wait(seconds=1.9)
    tick(shop.project)
    assert len(http.requests) == 1
    shop.wait(seconds=0.1)
    tick(shop.project)
    tick(shop.project)
    assert [request.json["text"] for request in http.requests[1:]] == ["20 updates from dw-gate"]


def test_a_check_of_many_tables_can_send_one_message(shop, http):
    shop.sql("delete from orders", "delete from stores")
    with alerts_grouped(shop.project):
        shop.check("orders")
        shop.check("stores")
    assert (len(http.requests), kinds(http)) == (1, ["opened", "opened"])


def test_failed_delivery_is_retried_within_bounds_and_changes_no_hold(shop, http):
    http.answers = [(500, "", {})] * 100
    shop.configure(domain={"expires_after": "30d"})
    shop.break_orders()
    for _ in range(MOST_ATTEMPTS + 3):
        shop.wait(hours=1)
        tick(shop.project)
    assert (len(http.requests), shop.gate()) == (MOST_ATTEMPTS, "held")
    assert "the webhook answered 500" in audit_trail(shop.project)[-1].text
    assert b"secret-path" not in (shop.folder / ".dw/store.db").read_bytes()


def test_a_change_made_without_the_route_is_announced_by_the_next_tick(shop, http):
    incident, alerts = shop.break_orders(), shop.config["alerts"]
    shop.configure(alerts={})
    shop.decide(incident)
    shop.configure(alerts=alerts)
    shop.wait(hours=3)
    tick(shop.project)
    assert kinds(http) == ["opened", "approved"]


def test_approvers_are_mailed_reminded_and_escalated(shop, mail):
    shop.configure(domain={"remind_every": "5h", "expires_after": "8h", "escalate_to": "head_of_data"})
    shop.break_orders()
    for _ in range(9):
        shop.wait(hours=1)
        tick(shop.project)
    assert sorted((m["To"].partition("@")[0], m["Subject"].split(":")[0][16:]) for m in mail.mails) == [
        ("head_of_data", "is overdue"),
        ("sales_lead", "is overdue"),
        ("sales_lead", "opened"),
        ("sales_lead", "still needs a decision"),
    ]


def test_at_l4_the_receipt_is_posted_for_review(shop, mail):
    shop.configure(domain={"autonomy": "L4", "rebuild": {"airflow_dag": "build"}})
    incident = shop.break_orders("delete from orders")
    (rebuild,) = claim_rebuilds(shop.project, "airflow")
    shop.build()
    finish_rebuild(shop.project, rebuild, succeeded=True)
    verify(shop.project, incident)
    assert "This ran without an approval" in mail.mails[-1].get_body().get_content()
    assert [part.get_filename() for part in mail.mails[-1].iter_attachments()] == ["INC-1.html"]


def code_for(shop, mail, incident):
    send_code(shop.project, incident, "sales_lead")
    assert mail.mails[-1]["To"] == "sales_lead@example.com"
    return re.search(r"Your code: (\S+)", mail.mails[-1].get_content())[1]


def test_a_personal_code_proves_a_name_once(shop, mail):
    shop.configure(domain={"allow_self_asserted": False, "approvers": ["sales_lead", "hr_lead"]})
    incident = shop.break_orders()
    code = code_for(shop, mail, incident)
    assert code.replace("-", "").encode() not in (shop.folder / ".dw/store.db").read_bytes().replace(
        b"-", b""
    )
    assert shop.dw("approve", incident, "--as", "sales_lead").status == 2
    with pytest.raises(Refused, match="That code is wrong"):
        shop.decide(incident, person=Person("hr_lead"), code=code)
    with pytest.raises(Refused, match="needs a reason"):
        shop.decide(incident, "release", code=code)
    assert shop.decide(incident, code=code.lower()).decisions[0].person.identity == "personal_code"
    with pytest.raises(Refused, match="That code is wrong"):
        shop.decide(incident, "accept", code=code)


def test_a_code_dies_with_its_plan_or_after_a_day(shop, mail):
    incident = shop.break_orders()
    code = code_for(shop, mail, incident)
    shop.build(DUPLICATES, LOST_REGIONS)
    shop.check()
    with pytest.raises(Refused, match="earlier plan"):
        shop.decide(incident, code=code)
    code = code_for(shop, mail, incident)
    shop.wait(hours=25)
    with pytest.raises(Refused, match="expired"):
        shop.decide(incident, code=code)
    with pytest.raises(Refused, match="not an approver"):
        send_code(shop.project, incident, "hr_lead")
