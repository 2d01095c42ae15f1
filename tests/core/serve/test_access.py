"""A request for access, decided by people who have signed in."""

import random

import pytest

from tests.support.office import TABLE, Office

pytestmark = pytest.mark.slow
ALPHABET = [chr(code) for code in range(0x4E00, 0x5E00)]


@pytest.fixture
def shop(tmp_path, postgres):
    with Office(tmp_path, postgres) as office:
        yield office


def test_an_owner_who_is_only_a_viewer_approves_and_the_requester_can_only_end_it(shop, served, provider):
    shop.configure(lineage={TABLE: {"owner": "first_owner@example.com"}})
    shop.request(by="analyst@example.com")
    served.start(oidc=provider.settings, viewers=["group:data-owners", "group:analysts"])
    owner, analyst = served.signed_in("first_owner"), served.signed_in("analyst")
    for client, decision, status, can_read in (
        (analyst, "approve", 403, False),
        (owner, "approve", 200, True),
        (analyst, "revoke", 200, False),
    ):
        form = client.fields(client.get("/access/ACC-1")) | {"decision": decision, "reason": "For the case"}
        assert client.post("/access/ACC-1", data=form).status_code == status
        shop.tick(minutes=1)
        assert shop.can_read() == can_read
    assert owner.get("/access/ACC-1/receipt.json").json()["state"] == "ended"


@pytest.mark.parametrize("is_long", [False, True], ids=["in a cookie", "on the page"])
def test_a_typed_reason_outlives_the_sign_in_and_comes_back_to_its_author_alone(
    shop, served, provider, is_long
):
    shop.configure(lineage={TABLE: {"owner": "first_owner@example.com"}})
    shop.request(by="analyst@example.com")
    served.start(oidc=provider.settings, viewers=["group:data-owners", "group:analysts"])
    reason = "".join(random.Random(1).choices(ALPHABET, k=1900 if is_long else 20))
    client, path = served.signed_in("first_owner"), "/access/ACC-1"
    form = client.fields(client.get(path)) | {"decision": "reject", "reason": reason}
    client.cookies.clear()
    refused = client.post(path, data=form)
    assert (refused.status_code, "Your text is kept" in refused.text) == (401, True)
    assert ("dw_draft" in client.fields(refused)) == is_long

    def text_shown_to(account):
        returning = served.signed_in(account)
        if is_long:
            return returning.post(path, data=client.fields(refused)).text
        returning.cookies.update(client.cookies)
        return returning.get(path).text

    assert reason not in text_shown_to("analyst")
    assert f">{reason}</textarea>" in text_shown_to("first_owner")
    assert served.signed_in("first_owner").get(f"{path}/receipt.json").json()["state"] == "requested"
