"""Send messages by whichever means a route names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dw_core.config.alerts import Route, Smtp
from dw_core.notify.message import Message, Undelivered


def deliver(route: Route, smtp: Smtp | None, messages: Sequence[Message]) -> None:
    """Send all of `messages` as one. Raises Undelivered, and nothing else."""
    with errors_as_undelivered():
        if route.email and smtp:
            from dw_core.notify import mail

            mail.send(smtp, route.email, messages)
        elif route.webhook:
            from dw_core.notify import webhook

            webhook.send(route, messages)
        else:
            from dw_core.notify import slack

            slack.send(route, messages)


@contextmanager
def errors_as_undelivered() -> Iterator[None]:
    """Raise any error as Undelivered. Its text may hold a secret address, so only its kind stays."""
    try:
        yield
    except Undelivered:
        raise
    except Exception as error:
        cause = getattr(error, "reason", None)
        if not isinstance(cause, Exception):
            cause = error
        raise Undelivered(f"the connection failed ({type(cause).__name__})") from None
