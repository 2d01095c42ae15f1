import json
import shutil

import pytest
import sqlalchemy as sa

import dw_core
from dw_core.store import audit
from dw_core.store.named_values import AUDIT_HEAD
from dw_core.store.schema import events
from dw_core.workflows.reading.audit import audit_trail, verify_audit
from dw_core.workflows.reading.receipt import check_receipt


@pytest.fixture
def issued(shop, store_url):
    """The receipts of an incident that has been approved, by format."""
    shop.configure(store=store_url)
    shop.decide(shop.break_orders(), reason="the sync is mended")
    return dw_core.write_receipts(shop.project, "INC-1")


def problems(shop, path, text=None):
    if text is not None:
        path = path.with_name("copy")
        path.write_bytes(text.encode())
    return " ".join(check_receipt(shop.project, path).problems)


def cut_trail(shop, seq):
    """Remove the events from `seq` on, and cover the tracks as far as the store alone can tell."""
    with shop.project.store.write() as connection:
        connection.execute(events.delete().where(events.c.seq >= seq))
        AUDIT_HEAD.put(connection, audit.Head(seq - 1, audit.hash_at(connection, seq - 1)))


def test_a_receipt_checks_out_also_after_the_incident_has_moved_on(shop, issued):
    kept = shutil.copytree(issued["md"].parent, shop.folder / "kept")
    shop.build()
    assert dw_core.verify(shop.project, "INC-1").closed
    shop.break_orders()
    for path in (*dw_core.write_receipts(shop.project, "INC-1").values(), *kept.iterdir()):
        checked = check_receipt(shop.project, path)
        assert (checked.incident, checked.problems) == ("INC-1", ())
        assert bool(checked.later_events) == (path.parent == kept)
    assert "1 later event" in shop.dw("receipt", "--check", "kept/INC-1.html").out


def test_every_change_to_the_file_shows(shop, issued):
    for path in issued.values():
        text = path.read_text()
        assert "was edited" in problems(shop, path, text.replace("is mended", "is broken", 1))
        assert "cut short" in problems(shop, path, text[: len(text) // 2])
        assert "was edited" in problems(shop, path, text + "P.S.")
        assert "not a dw-gate receipt" in problems(shop, path, text[300:])
        assert not problems(shop, path, "\ufeff" + text.replace("\n", "\r\n"))
    opened = audit_trail(shop.project, "INC-1")[0]
    lines = issued["md"].read_text().splitlines(True)
    without = "".join(line for line in lines if opened.hash[:12] not in line)
    assert f"lacks event {opened.seq}: main.orders failed" in problems(shop, issued["md"], without)


@pytest.mark.slow
def test_events_that_were_altered_or_removed_in_the_store_show(shop, issued):
    seq = audit_trail(shop.project, "INC-1")[0].seq
    for change, expected in (
        (events.update().values(text="All was well."), f"Event {seq} was altered"),
        (events.update().values(data="{"), "cannot be read"),
        (events.delete(), "missing"),
    ):
        with shop.project.store.write() as connection:
            connection.execute(change.where(events.c.seq == seq))
        assert expected in problems(shop, issued["html"])


def test_a_cut_off_tail_shows_even_where_the_store_alone_looks_intact(shop, issued):
    remark = dw_core.add_remark(shop.project, "INC-1", "bypass", "A gate was marked successful.")
    path = dw_core.write_receipts(shop.project, "INC-1")["json"]
    assert json.loads(path.read_text())["audit_head"] == {"seq": remark.seq, "hash": remark.hash}
    cut_trail(shop, remark.seq + 1)
    assert "no record of issuing" in problems(shop, path)
    cut_trail(shop, remark.seq)
    assert not verify_audit(shop.project)
    assert f"names event {remark.seq}, which the store lacks" in problems(shop, path)
    dw_core.add_remark(shop.project, "INC-1", "bypass", "Nothing happened.")
    assert "The trail was rewritten" in problems(shop, path)


@pytest.mark.slow
def test_asking_again_gives_the_same_text_and_writes_nothing(shop, issued):
    shop.wait(minutes=5)
    assert dw_core.receipt(shop.project, "1", "html") == issued["html"].read_text()
    with shop.project.store.read() as connection:
        kinds = connection.execute(sa.select(events.c.kind)).scalars().all()
    assert kinds.count("receipt_issued") == 1


@pytest.mark.slow
def test_the_command_tells_intact_from_altered_from_misuse(shop, issued):
    (shop.folder / "saved.md").write_text(shop.dw("receipt", "INC-1").out)
    (shop.folder / "other.bin").write_bytes(bytes(range(256)))
    statuses = [
        shop.dw("receipt", "--check", name).status for name in ("saved.md", "other.bin", "absent", ".")
    ]
    assert statuses == [0, 1, 2, 2]
    assert "--check FILE" in shop.dw("receipt").err
    assert json.loads(shop.dw("receipt", "--schema").out)["properties"]["version"]["const"] == 1
