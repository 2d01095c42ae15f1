"""Long work says what it is doing. No test waits for time to pass: each waits for a line."""

import fcntl
import logging
import os
import pty
import queue
import struct
import sys
import termios
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout

import pytest
import typer

from dw_core import progress
from dw_core.cli.output import say
from dw_core.cli.progress import LiveLine, PlainLines, display_for_stderr
from dw_core.runtime import checking
from tests.support.shop import DUPLICATES

ERASE = "\r\x1b[K"


class Eager(progress.Display):
    after, every = 0, 0.001

    def __init__(self, clock):
        super().__init__(clock)
        self.lines = queue.Queue()

    def show(self, line):
        self.lines.put(line)

    def wait_for(self, line):
        assert line in (self.lines.get(timeout=60) for _ in range(10_000))


@contextmanager
def terminal(columns=80):
    """Make a pseudo-terminal standard output and error. Yields a list that gets what it was sent."""
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    sent = []
    with os.fdopen(screen, "rb", buffering=0) as reader, os.fdopen(device, "w", encoding="utf-8") as stream:
        with redirect_stdout(stream), redirect_stderr(stream):
            yield sent
        stream.write("\0")
        stream.flush()
        received = b""
        while not received.endswith(b"\0"):
            received += reader.read(4096)
    sent.append(received.decode().removesuffix("\0"))


def test_the_line_goes_on_while_the_work_is_blocked_and_names_stay_text():
    now = 100
    display = Eager(lambda: now)
    with progress.shown_on(display), progress.step("Checking", 1200) as tables:
        tables.advance("[red]%s\x1b[2J\n")
        display.wait_for(r"[0:00] Checking [red]%s\x1b[2J\n (1 of 1,200)")
        tables.advance("orders")
        with progress.step("Diagnosing INC-1"):
            now += 65
            display.wait_for("[1:05] Checking orders (2 of 1,200) > Diagnosing INC-1")
        now += 1
        display.wait_for("[1:06] Checking orders (2 of 1,200)")
    assert "dw-gate progress" not in [thread.name for thread in threading.enumerate()]


def test_by_default_it_goes_to_the_log(caplog):
    with caplog.at_level(logging.INFO, "dw_core"):
        progress.Display().show("[0:15] Checking 100%s")
    assert caplog.record_tuples == [("dw_core", logging.INFO, "[0:15] Checking 100%s")]


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_a_live_line_makes_way_for_output_and_is_erased_however_the_work_ends(error):
    line = LiveLine()

    def work():
        with line.opened():
            line.show("one")
            say("main.orders passed", "green", bold=True)
            line.show("two")
            print("Code: ", end="", file=sys.stderr)
            line.show("not over a prompt")
            print(file=sys.stderr)
            line.show("[b]注文注文注文注文注文注文注文")
            raise error

    with terminal(columns=20) as sent:
        streams = sys.stdout, sys.stderr
        with pytest.raises(error):
            work()
        assert (sys.stdout, sys.stderr) == streams
    assert sent[0].split(ERASE) == [
        *("", "one", typer.style("main.orders passed", "green", bold=True) + "\r\n"),
        *("two", "Code: \r\n"),
        *("[b]注文注文注文 …", ""),
    ]


@pytest.mark.parametrize(("kind", "display"), [("xterm", LiveLine), ("dumb", PlainLines)])
def test_only_a_terminal_that_can_erase_gets_a_live_line(monkeypatch, kind, display):
    monkeypatch.setitem(os.environ, "TERM", kind)
    with terminal():
        assert type(display_for_stderr()) is display


def test_a_command_tells_standard_error_and_leaves_its_json_alone(shop, monkeypatch):
    shop.run_days(1)
    shop.build(DUPLICATES)
    shown, show, examine = queue.Queue(), PlainLines.show, checking.examine

    def slow_examine(project, node, *arguments, **options):
        assert any(node.id in shown.get(timeout=60) for _ in range(3000))
        return examine(project, node, *arguments, **options)

    monkeypatch.setattr(PlainLines, "after", 0)
    monkeypatch.setattr(PlainLines, "every", 0.01)
    monkeypatch.setattr(PlainLines, "show", lambda self, line: (show(self, line), shown.put(line)))
    monkeypatch.setattr(checking, "examine", slow_examine)
    done = shop.dw("check", "main.orders", "main.stores", "--json")
    assert done.status == 1
    assert "Checking" not in done.out
    assert "] Checking main.orders (1 of 2)\n" in done.err
    assert "] Checking main.stores (2 of 2)\n" in done.err
