"""Who may decide a request for access, on the command line and on the page."""

import re
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace

import pytest

from dw_core import Identity, Person, web
from dw_core.access.deciders import Deciders
from dw_core.errors import Refused
from dw_core.workflows.granting import decide
from tests.support.office import LEAD, OWNER
from tests.support.pages import get, needs, text, visitor
from tests.support.receivers import MailReceiver

pytestmark = pytest.mark.slow


def test_the_owner_decides_once_and_only_what_was_shown(office):
    grant = office.request()
    assert office.request().id == grant.id
    for person in (LEAD, Person("analyst"), Person(OWNER.name, Identity.SERVICE)):
        with pytest.raises(Refused):
            office.approve(grant, person)
    with pytest.raises(Refused, match="not the digest"):
        decide.approve(office.project, grant.id, office.request(hours=1).terms.digest, OWNER)
    office.approve(grant)
    with pytest.raises(Refused, match="waits for no decision"):
        office.approve(grant)


def test_no_waiver_or_other_name_lets_someone_approve_their_own(office):
    domain = {"approvers": [LEAD.name, OWNER.name, office.analyst], "allow_self_approval": True}
    office.configure(domains={"sales": domain}, people={OWNER.name: {"email": "crm@example.com"}})
    grant = office.request(by="crm@example.com")
    for name in (OWNER.name.upper(), office.analyst):
        with pytest.raises(Refused, match="cannot approve"):
            office.approve(grant, Person(name))
    assert office.approve(grant, LEAD).state == "approved"


def test_quotes_around_the_reader_s_name_do_not_hide_that_it_is_the_owner_s(office):
    grant = office.request()
    target = replace(grant.terms.target, grantee='"CRM_OWNER"')  # As Snowflake takes it.
    quoted = replace(grant, terms=replace(grant.terms, target=target))
    assert Deciders(office.project, quoted).names == (LEAD.name,)


def test_without_an_owner_the_domain_decides_and_never_anyone(office):
    office.configure(lineage={})
    grant = office.request()
    assert "sales_lead, of the domain sales, as no owner is named" in office.dw("access", "show", "ACC-1").out
    office.configure(domains={})
    for attempt in (lambda: office.request(hours=1), lambda: office.approve(grant, Person("anyone"))):
        with pytest.raises(Refused, match="Name its owner"):
            attempt()


def test_a_quorum_takes_two_people_and_silence_escalates_then_lapses(office):
    domain = {"approvers": [LEAD.name, "deputy"], "required_approvals": 2, "escalate_to": "director"}
    office.configure(domains={"sales": domain})
    grant, ignored = office.request(), office.request(hours=1)
    for _ in range(2):
        assert office.approve(grant).state == "requested"
    office.tick(hours=24)
    assert "director" in office.events("access_reminded")[0].data["owners"]
    assert office.approve(grant, Person("director")).state == "requested"
    assert office.approve(grant).state == "approved"
    office.tick(days=13)
    assert office.grant(ignored.id).state == "withdrawn"


def test_a_code_proves_the_name_and_the_requester_may_end_it_early(office):
    with MailReceiver() as mail:
        people = {name: {"email": f"{name}@example.com"} for name in (OWNER.name, "analyst")}
        domain = {"approvers": [LEAD.name], "allow_self_asserted": False}
        office.configure(domains={"sales": domain}, people=people, alerts={"smtp": mail.settings})
        grant = office.request()
        with pytest.raises(Refused, match="no self-asserted"):
            office.approve(grant)
        for name, can_read in ((OWNER.name, True), ("analyst", False)):
            assert office.dw("code", "ACC-1", "--as", name).status == 0
            command = re.search(r" {4}dw (.*)", mail.mails[-1].get_content())[1]
            assert office.dw(*command.split()).status == 0
            assert office.can_read() == can_read


def test_the_page_asks_the_owner_and_takes_only_their_own_form(office):
    def post(who, **form):
        request = web.PageRequest("POST", "/dw", "/access/ACC-1", who, "secret", form=form)
        return web.respond(lambda: nullcontext(office.project), request)

    office.request(by="<b>analyst</b>")
    office.request(hours=1)
    decide.reject(office.project, "ACC-2", OWNER, "Twice")
    owner, lead = visitor(OWNER.name, decide=lambda dag: False, may_grant=True), visitor(LEAD.name)
    assert (needs(office.project, owner), needs(office.project, lead)) == ([("ACC-1", "Your decision")], [])
    assert "rejected" in text(get(office.project, "/access", lead).body)
    assert 'value="approve"' not in get(office.project, "/access/ACC-1", lead).body
    for path in ("/access", "/access/ACC-1", "/access/ACC-1/receipt.md"):
        assert get(office.project, path, visitor(read=lambda dag: dag is not None)).status == 403

    page = get(office.project, "/access/ACC-1", owner).body
    assert "<b>analyst</b>" not in page
    token = re.search(r'name="token" value="(.*?)"', page)[1]
    assert post(lead, token=token, decision="approve").status == 403
    assert post(visitor(OWNER.name, decide=lambda dag: False), token=token, decision="approve").status == 403
    assert post(owner, token="forged", decision="approve").status == 403
    assert post(owner, token=token, decision="reject").status == 400
    assert post(owner, token=token, decision="approve").status == 303
    assert not office.can_read()
    office.tick()
    assert (office.can_read(), needs(office.project, owner)) == (True, [])
    assert post(owner, token=token, decision="revoke", reason="Done.").status == 303
    office.tick()
    assert not office.can_read()


def test_a_tick_with_no_grants_loads_none_of_this_and_duckdb_has_none(shop):
    refused = shop.dw("access", "request", "orders", "--for", "1h", "--as", "analyst", "--reason", "Why")
    assert (refused.status, "cannot grant access on DuckDB" in refused.err) == (2, True)
    script = (
        "import sys, dw_core; dw_core.tick(dw_core.Project.load()); print('dw_core.access' in sys.modules)"
    )
    ticked = subprocess.run([sys.executable, "-c", script], cwd=shop.folder, capture_output=True, text=True)
    assert ticked.stdout == "False\n", ticked.stderr
