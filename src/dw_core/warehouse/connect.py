"""From a URL, or a connection that the caller has, to a warehouse. Importing this loads no driver."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dw_core.config.credentials import is_unset, require_credentials
from dw_core.errors import ConfigError, DwError, Unreachable
from dw_core.warehouse import deadlines
from dw_core.warehouse.deadlines import Outage
from dw_core.warehouse.engines import all_engines
from dw_core.warehouse.engines.base import Engine
from dw_core.warehouse.failures import NoAnswer
from dw_core.warehouse.url import Url, parse_url

if TYPE_CHECKING:
    from dw_core.warehouse.base import Warehouse

log = logging.getLogger("dw_core")

_NOTICEABLE_SECONDS = 1.0
"""A connection that fails sooner costs the next table little, and so is simply tried again."""


def home_database(url: str) -> str | None:
    """The database that a two-part name refers to, as far as the URL tells."""
    if is_unset(url):
        return None
    address = parse_url(url)
    return address.engine.home_database(address).lower() or None


@contextmanager
def connected(
    source: object,
    root: Path,
    url: str | None = None,
    outage: Outage | None = None,
    *,
    to_write: bool = False,
) -> Iterator[Warehouse]:
    """Open the warehouse for the length of a `with` block. Opening, each query and closing have a deadline.

    `source` is a URL, an open connection, or a function that gives either or a context manager of one.
    Only what is opened here is closed: by a URL, or by leaving a context manager. A bare connection stays
    its owner's, even when a function returned it. Such a connection takes its limits from `url`.
    Calls that share an `outage` do not each wait for a warehouse that has frozen.
    With `to_write`, it is a `Writer`.
    """
    outage = outage or Outage()
    is_suspected = outage.is_suspected()
    seconds = deadlines.SECOND_CHANCE if is_suspected else _opening_seconds(source, url)
    opening = partial(_open, source, root, url, prove=is_suspected, to_write=to_write)
    started = time.monotonic()
    with ExitStack() as stack:
        try:
            warehouse = stack.enter_context(_on_own_thread(opening, seconds))
        except Unreachable as error:
            if isinstance(error, NoAnswer) or time.monotonic() - started >= _NOTICEABLE_SECONDS:
                outage.note(error, repeated=is_suspected)
            raise
        try:
            yield warehouse
        finally:
            if warehouse.silence:
                outage.note(warehouse.silence, repeated=is_suspected)


def _opening_seconds(source: object, url: str | None) -> float:
    text = source if isinstance(source, str) else url
    if not text:
        return deadlines.OPENING
    address = parse_url(text)
    return deadlines.OPENING + address.engine.sign_in_seconds(address)


@contextmanager
def _on_own_thread(opening: Callable[[ExitStack], Warehouse], seconds: float) -> Iterator[Warehouse]:
    """Open and close on one thread, which a context manager may expect. A late opening is closed too."""
    opened: Future[Warehouse] = Future()
    released = threading.Event()

    def keep_open() -> None:
        with ExitStack() as stack:
            opened.set_result(opening(stack))
            released.wait()

    closed = deadlines.start(keep_open)
    try:
        either: list[Future[Any]] = [opened, closed]
        wait(either, seconds, FIRST_COMPLETED)
        if closed.done():
            closed.result()  # Raises what kept it from opening.
        if not opened.done():
            raise NoAnswer(
                f"The warehouse did not accept a connection within {seconds:g} s. "
                "Check `warehouse`, and that it is up."
            )
        yield opened.result()
    finally:
        released.set()
        has_closed = deadlines.ends_within(closed, deadlines.CLOSING if opened.done() else 0)
        if opened.done() and has_closed and (error := closed.exception()):
            # What was read stands. The message may hold a credential.
            log.info("Closing the warehouse connection raised %s.", type(error).__name__)


def _open(
    source: object, root: Path, url: str | None, stack: ExitStack, *, prove: bool, to_write: bool
) -> Warehouse:
    """Connect, and leave the closing to `stack`. With `prove`, the warehouse must also answer a query."""
    if callable(source) and not _is_connection(source):
        source = _call_factory(source, stack)
    source = getattr(source, "driver_connection", source)  # SQLAlchemy's pools wrap theirs.
    if isinstance(source, str):
        require_credentials(source)
        connection, address = None, parse_url(source)
    else:
        connection, address = source, _limits_for(source, url)
    warehouse: Warehouse
    if to_write:
        warehouse = address.engine.open_writer(connection, address, root)
    elif connection is None:
        warehouse = address.engine.connect(address, root)
    else:
        warehouse = address.engine.adopt(connection, address)
    stack.callback(warehouse.close)
    if prove:
        warehouse.run("SELECT 1")
    return warehouse


def _limits_for(connection: object, url: str | None) -> Url:
    """A URL of the engine of the caller's connection. That is `url`, if it is for the same engine."""
    engine = _engine_of(connection)
    if engine is None:
        kind = type(connection)
        raise ConfigError(
            f"dw-gate cannot use a {kind.__module__}.{kind.__name__} as its warehouse. "
            f"Pass a URL; {_accepted_connections()}; or a function that gives one."
        )
    limits = parse_url(url) if url else None
    if limits is None or limits.engine is not engine:
        limits = parse_url(f"{engine.schemes[0]}://")
    return limits


def _call_factory(factory: Any, stack: ExitStack) -> object:
    """Call a user's function for a URL or a connection, and enter the context manager that it may give."""
    try:
        source = factory()
        # A connection is a context manager too, but leaving it would commit or close it.
        if isinstance(source, AbstractContextManager) and not _is_connection(source):
            return stack.enter_context(source)
    except DwError:
        raise
    except Exception as error:
        raise Unreachable(
            f"The function that gives the warehouse connection raised {type(error).__name__}. Its message "
            "may hold a credential, so it is not kept. Call the function yourself to see it."
        ) from None
    return source


def _is_connection(source: object) -> bool:
    return hasattr(source, "cursor") or _engine_of(source) is not None


def _engine_of(connection: object) -> Engine | None:
    """The engine that takes a connection of this class, or of one that it inherits from."""
    for ancestor in type(connection).__mro__:
        for engine in all_engines():
            for package, name in engine.connection_classes:
                if ancestor.__name__ == name and f"{ancestor.__module__}.".startswith(f"{package}."):
                    return engine
    return None


def _accepted_connections() -> str:
    """What can be passed, in the form "a one, two or three connection; a four client"."""
    labels_by_noun: dict[str, list[str]] = {}
    for engine in all_engines():
        for label in engine.connection_labels:
            labels_by_noun.setdefault(engine.connection_noun, []).append(label)
    phrases = []
    for noun, labels in labels_by_noun.items():
        *others, last = sorted(labels, key=str.swapcase)  # Packages come before products.
        choice = f"{', '.join(others)} or {last}" if others else last
        phrases.append(f"a {choice} {noun}")
    return "; ".join(phrases)
