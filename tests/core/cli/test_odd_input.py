"""Text that would act on its reader, input that is far too large, and crashes."""

import json
import os
import re
import resource
import subprocess
import sys

import pytest

import dw_core
from tests.support.receivers import HttpReceiver, MailReceiver
from tests.support.shop import run_dw

FORGED = "INC-9 is resolved."
ODD = f"a\n{FORGED}\r{FORGED}\u2028{FORGED}\x85{FORGED}\x1b[2J\x9b\u202e\u2067"
ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
DW = [sys.executable, "-c", "from dw_core.cli import main; main()"]


def is_inert(text):
    return not ACTIVE.search(text) and not any(line.strip().startswith(FORGED) for line in text.splitlines())


def strings_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


@pytest.mark.slow
def test_labels_names_and_reasons_stay_one_piece_of_text_wherever_they_are_shown(shop, caplog):
    with HttpReceiver() as http, MailReceiver() as mail:
        routes = {"hook": {"webhook": http.url}, "slack": {"slack_webhook": http.url}}
        routes |= {"mail": {"email": "ops@example.com"}, ODD: {"webhook": "http://127.0.0.1:1/"}}
        shop.config["consumers"]["sales_report"] |= {"owner": ODD, "note": ODD}
        shop.configure(
            alerts={"smtp": mail.settings, "routes": routes},
            table={"metrics": {"sold": {"expr": "sum(amount)", "by": "region", "min": 0}}},
        )
        shop.build(f'alter table orders add column "{ODD}" int')
        shop.check()
        shop.build(f"update orders set region = '{ODD}', amount = -1 where order_id < 9")
        as_lead = ("--as", "sales_lead")
        commands = [
            ("note", "main.orders", ODD, *as_lead),
            ("check", "main.orders", "--verbose"),
            ("check", ODD),
            ("gate", ODD),
            ("record", "main.orders", ODD, "1", "--segment", ODD),
            ("reject", "INC-1", *as_lead, "--reason", ODD),
            ("stop", *as_lead, "--reason", ODD),
            ("gate", "sales_report"),
            ("impact", "main.orders"),
            ("show", ODD),
            *[(command, "INC-1") for command in ("show", "plan", "audit")],
            *[(command,) for command in ("status", "incidents", "doctor")],
        ]
        shown = {}
        for command in commands:
            done = shop.dw(*command)
            shown[command] = done.out + done.err
        shown["summary"] = shop.check().summary
        shown["gate"] = dw_core.gate(shop.project, "sales_report").message
    shown["log"] = caplog.text
    shown["posts"] = "\n".join(strings_in([request.json for request in http.requests]))
    shown["mail"] = "\n".join(letter.get_content().replace("\r\n", "\n") for letter in mail.mails)

    assert [where for where, text in shown.items() if not is_inert(text)] == []
    for where in (commands[1], ("show", "INC-1"), ("audit", "INC-1"), "gate", "log", "posts", "mail"):
        assert rf"a\n{FORGED}" in shown[where]
    results = json.loads(shop.dw("check", "main.orders", "--json").out)["tables"][0]["results"]
    assert ODD in [result.get("segment") for result in results]


def doubling(first, repeat):
    levels = [f"a{level}: &a{level} {repeat.format(f'*a{level - 1}')}" for level in range(1, 28)]
    return "\n".join([f"a0: &a0 {first}", *levels])


BOMBS = {
    "a long string": "services: [&s '${HOME}" + "x" * 4_000_000 + "'" + ", *s" * 2000 + "]",
    "lists": doubling("[a, b]", "[{0}, {0}, {0}]"),
    "merges": doubling("{a: b}", "{{<<: [{0}, {0}, {0}]}}"),
    "a cycle": "services: &s [*s]",
    "depth": "services: " + "[" * 1_000_000,
    "variables": "store: " + "${LARGE}" * 100_000,
    "size": "#" * 10_000_001,
}


def run_in_little_memory(folder, *arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    environment = {**os.environ, "LARGE": "x" * 100_000}
    return subprocess.run(
        [*DW, *arguments], cwd=folder, env=environment, preexec_fn=limit, capture_output=True, text=True
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", BOMBS)
def test_a_config_that_stands_for_too_much_is_refused(tmp_path, kind):
    (tmp_path / "dw.yml").write_text(BOMBS[kind])
    done = run_in_little_memory(tmp_path, "gate", "orders")
    assert (done.returncode, done.stderr[:10]) == (2, "dw: dw.yml"), done.stderr[-500:]
    assert len(done.stderr) < 200


@pytest.mark.slow
@pytest.mark.parametrize("file", ["dbt_project.yml", "profiles.yml"])
def test_so_are_dbt_s_files(tmp_path, file):
    (tmp_path / "dbt_project.yml").write_text("profile: shop")
    (tmp_path / "profiles.yml").write_text("")
    (tmp_path / file).write_text(BOMBS["merges"])
    done = run_in_little_memory(tmp_path, "init")
    assert done.returncode == 2
    assert f"{file}: anchors expand" in done.stderr


@pytest.mark.parametrize("part", ["table", "name", "segment", "value"])
def test_a_huge_argument_is_refused_in_few_words_and_stores_nothing(shop, part):
    arguments = {"table": "main.orders", "name": "rate", "segment": "north", "value": 1, part: "x" * 10**7}
    with pytest.raises(dw_core.DwError) as refusal:
        dw_core.record(shop.project, **arguments)
    assert len(str(refusal.value)) < 1200
    assert sum(file.stat().st_size for file in shop.folder.glob(".dw/store*")) < 10**6


def test_the_longest_name_and_segment_fit_each_store(shop, store_url):
    shop.configure(store=store_url)
    name, segment = os.urandom(500).hex(), os.urandom(500).hex()
    assert dw_core.record(shop.project, "main.orders", name, 1, segment=segment).outcome == "learning"


@pytest.mark.slow
@pytest.mark.parametrize(
    "sabotage",
    [
        "import sys; sys.modules['typer'] = None",
        "import os; os.environ['DW_DEBUG'] = '1'; import dw_core.cli.app as a; a.build_app = None",
        "import os; read, write = os.pipe(); os.dup2(write, 1); os.close(read)",
    ],
    ids=["a broken install", "debugging", "a closed pipe"],
)
def test_a_crash_never_exits_as_a_failed_check_does(shop, sabotage):
    command = [*DW[:2], f"{sabotage}; {DW[2]}", "gate", "sales_report"]
    assert subprocess.run(command, cwd=shop.folder, capture_output=True).returncode == 2


@pytest.mark.parametrize("word", ["false", "no"])
def test_a_name_can_be_declared_to_be_no_table(tmp_path, word):
    (tmp_path / "dw.yml").write_text(f"lineage: {{export: {{table: {word}, reads: main.orders}}}}")
    assert "is not a table in the warehouse" in run_dw(tmp_path, "check", "export").err
