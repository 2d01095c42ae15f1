"""Email by SMTP."""

from __future__ import annotations

import smtplib
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from dw_core.config.alerts import Smtp
from dw_core.notify.message import Message, PartlyDelivered, Undelivered, title_of

TIMEOUT_SECONDS = 10
LONGEST_SUBJECT = 200
LONGEST_BODY = 200_000
SHORT_BODY = 2_000
MOST_ATTACHMENTS = 5
_TOO_LARGE = 552
_PORTS = {"starttls": 587, "tls": 465, "none": 25}


def send(smtp: Smtp, recipients: Sequence[str], messages: Sequence[Message]) -> None:
    """Send messages as one mail. If it is too large, send a short one without the receipts."""
    subject = title_of(messages)
    body = "\n\n".join(message.text for message in messages)
    mail = letter(smtp, recipients, subject, _cut(body, LONGEST_BODY))
    with_receipts = [message for message in messages if message.receipt]
    for message in with_receipts[:MOST_ATTACHMENTS]:
        mail.add_attachment(message.receipt, subtype="html", filename=f"{message.incident}.html")
    if post(smtp, mail):
        return
    short_mail = letter(smtp, recipients, subject, _cut(body, SHORT_BODY))
    if not post(smtp, short_mail):
        raise Undelivered("the mail server refused the message for its size, also when shortened")


def letter(smtp: Smtp, recipients: Sequence[str], subject: str, body: str) -> EmailMessage:
    """Make a plain-text mail with its headers."""
    mail = EmailMessage()
    # A line break would start a header of its own, and "=?" an encoded word that can hide one.
    one_line = " ".join(subject.replace("=?", "= ?").split())
    mail["Subject"] = f"[dw-gate] {one_line[:LONGEST_SUBJECT]}"
    mail["From"] = smtp.sender
    mail["To"] = ", ".join(recipients)
    mail["Date"] = formatdate()
    mail["Message-ID"] = make_msgid(domain=smtp.sender.rpartition("@")[2])
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(body, cte="quoted-printable")
    return mail


def post(smtp: Smtp, mail: EmailMessage) -> bool:
    """Hand a mail to the server. Returns False if it is too large; any other refusal raises Undelivered."""
    try:
        with closing(connect(smtp)) as server:
            refused = server.send_message(mail)
            with suppress(OSError):  # The mail is taken, so it is not to fail on the wait for an answer.
                server.putcmd("quit")
    except smtplib.SMTPResponseException as refusal:
        if refusal.smtp_code == _TOO_LARGE:
            return False
        raise Undelivered(f"the mail server answered {refusal.smtp_code}") from None
    except OSError as error:
        raise Undelivered(f"the mail server did not take the message ({type(error).__name__})") from None
    if refused:
        raise PartlyDelivered({address: code for address, (code, _) in refused.items()})
    return True


def connect(smtp: Smtp) -> smtplib.SMTP:
    """Open a connection, secured and signed in as the settings say."""
    address = smtp.host, smtp.port or _PORTS[smtp.security]
    context = ssl.create_default_context() if smtp.security != "none" else None
    server: smtplib.SMTP
    if smtp.security == "tls":
        server = smtplib.SMTP_SSL(*address, timeout=TIMEOUT_SECONDS, context=context)
    else:
        server = smtplib.SMTP(*address, timeout=TIMEOUT_SECONDS)
    try:
        if smtp.security == "starttls":
            server.starttls(context=context)
        if smtp.username:
            server.login(smtp.username, smtp.password)
    except OSError:
        server.close()
        raise
    return server


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n\n{len(text) - limit:,} characters left out. `dw incidents` has the rest."
