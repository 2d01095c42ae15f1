"""Keys come from openssl. The auditor has a folder with the receipt and the public key, and nothing else."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest

import dw_core
from dw_core.store import audit
from dw_core.views.receipts.seal import fingerprint
from tests.support.manual import example
from tests.support.programs import require
from tests.support.receivers import MailReceiver
from tests.support.shop import run_dw

FORMATS = ("json", "md", "html")
FROM_THE_RELEASE = Path(__file__).parents[1] / "store/release/sqlite/INC-1.json"


def openssl(folder, line):
    subprocess.run([require("openssl", package="openssl"), *line.split()], cwd=folder, check=True)


@pytest.fixture
def auditor(shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("auditor")
    for name in ("receipts", "other"):
        openssl(shop.folder, f"genpkey -algorithm ed25519 -out {name}.key")
        openssl(shop.folder, f"pkey -in {name}.key -pubout -out {folder}/{name}.pub")
    shop.configure(signing={"key": "receipts.key"})
    shop.decide(shop.break_orders(), "release", reason="The café can wait.")
    return folder


def verify(auditor, text, *keys):
    (auditor / "receipt").write_bytes(text.encode())
    options = [word for key in keys or ["receipts.pub"] for word in ("--public-key", key)]
    done = run_dw(auditor, "receipt", "--check", "receipt", *options)
    return done.status, done.out + done.err


@pytest.mark.parametrize("format", FORMATS)
def test_only_the_file_as_it_was_signed_verifies(shop, auditor, format):
    text = dw_core.receipt(shop.project, "INC-1", format)
    assert text == dw_core.receipt(shop.project, "INC-1", format)
    for same in (text, "\ufeff" + text.replace("\n", "\r\n")):
        assert verify(auditor, same)[0] == 0
    assert verify(auditor, text, "other.pub", "receipts.pub")[0] == 0
    assert sorted(path.name for path in auditor.iterdir()) == ["other.pub", "receipt", "receipts.pub"]
    assert shop.dw("receipt", "--check", auditor / "receipt").status == 0

    first, signature, rest = text.split("\n", 2)
    shop.configure(signing={"key": "other.key"})
    by_another = dw_core.receipt(shop.project, "INC-1", format)
    our_id, their_id = (signed.split("ed25519 ")[1][:16] for signed in (text, by_another))
    for forged, said in [
        (text.replace("can wait", "can't wait"), "edited or cut short"),
        (text[:-40], "edited or cut short"),
        (text + "Approved.", "edited or cut short"),
        (f"{first}\n{rest}", "has no signature"),
        (f"{first}\n{signature} Approved.\n{rest}", "has no signature"),
        (by_another, f"names the key {their_id}, and you gave {our_id}"),
        (by_another.replace(their_id, our_id), "does not match"),
        ("", "not a dw-gate receipt"),
    ]:
        status, output = verify(auditor, forged)
        assert (status, said in output) == (1, True), output
        assert forged == by_another or shop.dw("receipt", "--check", auditor / "receipt").status == 1


def test_a_forgery_that_was_hashed_into_the_store_fails_its_signature(shop, auditor):
    forged = dw_core.receipt(shop.project, "INC-1", "md").replace("can wait", "agreed")
    with shop.project.store.write() as connection:
        issued = audit.read(connection, incident="INC-1")[-1]
        issued.data["sha256"]["md"] = fingerprint(forged)
        audit.append(connection, issued)
    assert verify(auditor, forged)[0] == 1
    assert shop.dw("receipt", "--check", auditor / "receipt").status == 0


@pytest.mark.parametrize(
    "edit", ["dw_incidents set body = replace(body, 'can wait', 'agreed')", "dw_events set actor = 'cfo'"]
)
def test_an_altered_record_is_not_signed(shop, auditor, edit):
    with closing(sqlite3.connect(shop.folder / ".dw/store.db")) as store, store:
        store.execute(f"update {edit}")
    done = shop.dw("receipt", "INC-1")
    assert (done.status, done.out, "is not signed" in done.err) == (2, "", True)


def test_signed_json_fits_the_schema_and_the_manual_s_openssl_lines_verify_it(shop, auditor):
    schema = json.loads(shop.dw("receipt", "--schema").out)
    jsonschema.validate(json.loads(dw_core.receipt(shop.project, "INC-1")), schema)
    for format in FORMATS:
        text = dw_core.receipt(shop.project, "INC-1", format)
        for saved, status in ((text, 0), (text + " ", 1)):
            (auditor / "INC-7.html").write_bytes(saved.encode())
            lines = example("docs/receipts.md", "sh", "pkeyutl")
            assert subprocess.run(["sh", "-c", lines], cwd=auditor).returncode == status


def test_a_receipt_of_the_release_is_called_unsigned(auditor):
    status, output = verify(auditor, FROM_THE_RELEASE.read_text())
    assert (status, "can only be checked against its store" in output) == (1, True)


def test_keys_may_be_encrypted_or_der(shop, auditor):
    openssl(shop.folder, "pkey -in receipts.key -aes256 -passout pass:sesame -out locked.key")
    openssl(shop.folder, "pkey -in receipts.key -outform DER -out der.key")
    openssl(auditor, "pkey -pubin -in receipts.pub -outform DER -out der.pub")
    for signing in ({"key": "locked.key", "passphrase": "sesame"}, {"key": "der.key"}):
        shop.configure(signing=signing)
        assert verify(auditor, dw_core.receipt(shop.project, "INC-1"), "der.pub")[0] == 0


def test_a_key_that_cannot_be_used_is_an_error_with_its_remedy(shop, auditor):
    text = dw_core.receipt(shop.project, "INC-1")
    openssl(shop.folder, "genpkey -algorithm ed448 -out ed448.key")
    openssl(shop.folder, f"pkey -in ed448.key -pubout -out {auditor}/ed448.pub")
    openssl(shop.folder, "pkey -in receipts.key -aes256 -passout pass:sesame -out locked.key")
    for key in ("ed448.pub", "receipt", shop.folder / "receipts.key"):
        status, output = verify(auditor, text, key)
        assert (status, "is not an Ed25519 public key" in output) == (2, True)
    for signing, said in [
        ({"key": "missing.key"}, "Cannot read the signing key"),
        ({"key": "ed448.key"}, "is not an Ed25519 private key"),
        ({"key": "locked.key"}, "is encrypted"),
        ({"key": "locked.key", "passphrase": "barley"}, "`signing.passphrase` is wrong"),
    ]:
        shop.configure(signing=signing)
        for done in (shop.dw("receipt", "INC-1"), shop.dw("doctor")):
            assert (done.status, said in done.out + done.err) == (2, True)
    with pytest.raises(dw_core.DwError, match="not the key itself") as raised:
        shop.configure(signing={"key": (shop.folder / "receipts.key").read_text()})
    assert "BEGIN" not in str(raised.value)


@pytest.mark.slow
def test_an_alert_goes_out_where_the_key_is_missing(shop):
    with MailReceiver() as mail:
        alerts = {"smtp": mail.settings, "routes": {"mail": {"email": "ops@example.com"}}}
        shop.configure(alerts=alerts, signing={"key": "missing.key"})
        incident = shop.break_orders()
        shop.decide(incident)
        shop.build()
        assert dw_core.verify(shop.project, incident).state == "resolved"
    assert "resolved" in mail.mails[-1]["Subject"].lower()
    assert list(mail.mails[-1].iter_attachments()) == []
