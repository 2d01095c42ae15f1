"""Send messages by whichever means a route names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dw_core.config.alerts import Route, Smtp
from dw_core.notify.message import Message, Undelivered


def deliver(route: Route, smtp: Smtp | None, messages: Sequence[Message]) -> None:
    """All of `messages` go as one. Raises Undelivered, and nothing else."""
    with undelivered():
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
def undelivered() -> Iterator[None]:
    """A library's own message may hold the route's secret address, so only the kind of error is kept."""
    try:
        yield
    except Undelivered:
        raise
    except Exception as error:
        cause = getattr(error, "reason", None)
        kind = type(cause if isinstance(cause, Exception) else error).__name__
        raise Undelivered(f"the connection failed ({kind})") from None
