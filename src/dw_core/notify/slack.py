"""Slack, by incoming webhook or bot token."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.webhook import WebhookClient

from dw_core.config.alerts import Route
from dw_core.notify.message import Message, Undelivered, title_of

TIMEOUT_SECONDS = 10
# Slack allows 50 blocks of 3,000 characters, but refuses messages of about 13,000 in all.
LONGEST_FIELD = 1200
LONGEST_MESSAGE = 9000
MOST_BLOCKS = 45
MOST_IN_FULL = 3
"""Of more messages than this, each is cut to its title and first field."""
LONGEST_TITLE = 300
LONGEST_BRIEF_FIELD = 200
LONGEST_PLAIN_TEXT = 3000
_BAD_BLOCKS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long")


def send(route: Route, messages: Sequence[Message]) -> None:
    """Post messages as one, in blocks. If Slack refuses that form, post them as plain text."""
    if _post(route, {"text": _escaped(title_of(messages), LONGEST_TITLE), "blocks": _blocks(messages)}):
        return
    plain_text = "\n\n".join(message.text for message in messages)
    if not _post(route, {"text": _escaped(plain_text, LONGEST_PLAIN_TEXT)}):
        raise Undelivered("Slack refused the message, also as plain text")


def _blocks(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Lay out as many messages as fit, and count the rest. The first always goes."""
    parts: list[dict[str, Any]] = []
    room = LONGEST_MESSAGE
    for index, message in enumerate(messages):
        own_parts = _parts(message, brief=len(messages) > MOST_IN_FULL)
        room -= sum(len(part["text"]) for part in own_parts)
        if index > 0 and (room < 0 or len(parts) + len(own_parts) > MOST_BLOCKS):
            rest = f"{len(messages) - index} more left out. `dw incidents` lists them."
            parts.append({"type": "mrkdwn", "text": rest})
            break
        parts += own_parts
    return [{"type": "section", "text": part} for part in parts]


def _parts(message: Message, *, brief: bool) -> list[dict[str, Any]]:
    """One message's text objects.

    Whatever came from the warehouse or a person goes in plain_text, where Slack formats nothing.
    """
    title = _escaped(message.title, LONGEST_TITLE)
    if brief:
        texts = ["\n".join([title, *_field_lines(message.fields[:1], LONGEST_BRIEF_FIELD)])]
    else:
        texts = [title, *_field_lines(message.fields, LONGEST_FIELD)]
    parts: list[dict[str, Any]] = [{"type": "plain_text", "text": text, "emoji": False} for text in texts]
    if message.link:
        link = escape(message.link, quote=False).replace("|", "%7C")
        parts.append({"type": "mrkdwn", "text": f"<{link}|Open {message.incident}>", "verbatim": True})
    return parts


def _field_lines(fields: Sequence[tuple[str, str]], limit: int) -> list[str]:
    return [f"{label}: {_escaped(value, limit)}" for label, value in fields]


def _escaped(text: str, limit: int) -> str:
    """Escape text, so that `<!channel>` stays text, and cut it to `limit` as counted after escaping."""
    whole = escape(text, quote=False)
    if len(whole) <= limit:
        return whole
    room = limit - 40  # The rest is for saying how much was cut.
    start = text[:room]
    while len(escape(start, quote=False)) > room:
        start = start[: len(start) * 9 // 10]
    return f"{escape(start, quote=False)}… ({len(text) - len(start):,} characters left out)"


def _post(route: Route, payload: dict[str, Any]) -> bool:
    """Post once, as the outbox retries. Returns False if Slack could not take the payload's form."""
    if route.slack_webhook:
        reply = WebhookClient(route.slack_webhook, TIMEOUT_SECONDS, retry_handlers=[]).send_dict(payload)
        if reply.status_code == 200:
            return True
        _raise_unless_malformed(reply.status_code, reply.body[:80], reply.headers)
        return False
    client = WebClient(route.slack_token, route.slack_api, TIMEOUT_SECONDS, retry_handlers=[])
    try:
        client.chat_postMessage(channel=str(route.slack_channel), unfurl_links=False, mrkdwn=False, **payload)
    except SlackApiError as refusal:
        answer = refusal.response
    else:
        return True
    _raise_unless_malformed(answer.status_code, str(answer.get("error"))[:80], answer.headers)
    return False


def _raise_unless_malformed(status: int, error: str, headers: Mapping[str, Any]) -> None:
    """Raise Undelivered for a refusal that a simpler payload would meet too."""
    if status in (400, 413) or error in _BAD_BLOCKS:
        return
    reason = f"Slack answered {status}"
    # Only an error code is passed on. A proxy's error page could repeat the secret address.
    if error.isidentifier():
        reason += f" {error}"
    for name, value in headers.items():
        if name.lower() == "retry-after":
            raise Undelivered(reason, str(value))
    raise Undelivered(reason)
