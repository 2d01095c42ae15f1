"""Whatever ends or weakens a hold takes the proof and the quorum of a decision."""

import json
import re

import pytest

import dw_core
from dw_core.workflows.deciding.stop import resume, stop
from tests.support.receivers import MailReceiver
from tests.support.shop import LEAD

ACTS = {"waive": ("main.orders", ["waive", "main.orders"]), "resume": ("resume", ["resume"])}


@pytest.fixture(params=ACTS)
def act(request, shop):
    """Readers wait for a check, and rebuilds are stopped. Calling it asks to end one of the two."""
    shop.configure(domain={"approvers": ["sales_lead", "head_of_data"]})
    shop.dw("check", "main.orders")
    shop.sql("drop table orders")
    shop.dw("check", "main.orders")
    assert shop.dw("stop", "--as", "on_call", "--reason", "A bad release.").status == 0
    subject, command = ACTS[request.param]

    def run(name, *options):
        return shop.dw(*command, "--as", name, "--reason", "It is over.", *options)

    def is_done():
        status = json.loads(shop.dw("status", "--json").out)
        return not status["waiting_for_checks" if request.param == "waive" else "stopped"]

    run.subject, run.is_done = subject, is_done
    return run


@pytest.fixture
def code_for(shop):
    with MailReceiver() as receiver:
        people = {name: {"email": f"{name}@example.com"} for name in ("sales_lead", "head_of_data")}
        shop.configure(alerts={"smtp": receiver.settings}, people=people)

        def get(subject, name):
            assert shop.dw("code", subject, "--as", name).status == 0
            letters = [mail.get_content() for mail in receiver.mails if "Your code" in mail["Subject"]]
            return re.search(r"Your code: (\S+)", letters[-1])[1]

        yield get


def test_a_self_asserted_name_is_refused_where_the_domain_asks_for_proof(shop, act):
    shop.configure(domain={"allow_self_asserted": False})
    refused = act("sales_lead")
    assert (refused.status, act.is_done()) == (2, False)
    assert "--code" in refused.err


def test_a_personal_code_proves_the_name_and_is_on_the_record(shop, act, code_for):
    shop.configure(domain={"allow_self_asserted": False})
    code = code_for(act.subject, "sales_lead")
    assert act("head_of_data", "--code", code).status == 2

    assert (act("sales_lead", "--code", code).status, act.is_done()) == (0, True)
    assert "sales_lead (personal code)" in shop.dw("audit").out


def test_a_code_for_one_act_is_no_good_for_another(act, code_for):
    (other,) = {"main.orders", "resume"} - {act.subject}
    assert (act("sales_lead", "--code", code_for(other, "sales_lead")).status, act.is_done()) == (2, False)


def test_it_takes_as_many_people_as_the_domain_requires(shop, act):
    shop.configure(domain={"required_approvals": 2})
    for _ in range(2):
        first = act("sales_lead")
        assert (first.status, act.is_done()) == (0, False)
        assert "1 more approver" in first.out
    assert act("on_call").status == 2
    assert (act("Head_Of_Data").status, act.is_done()) == (0, True)


def test_votes_and_codes_lapse_when_there_is_a_new_reason_to_wait(shop, act, code_for):
    shop.configure(domain={"required_approvals": 2})
    act("sales_lead")
    code = code_for(act.subject, "head_of_data")
    shop.build()
    shop.dw("check", "main.orders")
    shop.sql("drop table orders")
    shop.dw("check", "main.orders")
    shop.dw("stop", "--as", "on_call", "--reason", "Another bad release.")

    assert act("head_of_data", "--code", code).status == 2
    assert (act("head_of_data").status, act.is_done()) == (0, False)


def test_votes_lapse_with_the_request(shop):
    shop.configure(domain={"approvers": ["sales_lead", "head_of_data"], "required_approvals": 2})
    stop(shop.project, LEAD, "A bad release.")
    assert resume(shop.project, LEAD, "It is over.") == 1
    shop.wait(hours=25)
    assert resume(shop.project, dw_core.Person("head_of_data"), "It is over.") == 1


def test_a_lax_domain_is_no_way_to_resume_the_rebuilds_of_a_strict_one(shop):
    strict = {"approvers": ["finance_lead"], "allow_self_asserted": False}
    shop.configure(domains={"sales": {}, "finance": strict})
    shop.dw("stop", "--as", "on_call", "--reason", "A bad release.")
    assert shop.dw("resume", "--as", "on_call", "--reason", "It is over.").status == 2


def test_a_planned_change_takes_a_personal_code_once(shop, code_for):
    shop.configure(domain={"allow_self_asserted": False})
    expect = ["expect", "main.orders", "--until", "2h", "--as", "sales_lead", "--reason", "A backfill."]
    assert "--code" in shop.dw(*expect).err
    code = code_for("expect", "sales_lead")
    assert [shop.dw(*expect, "--code", code).status for _ in range(2)] == [0, 2]
    assert "sales_lead (personal code) planned CHG-" in shop.dw("audit").out
