"""What a column holds, as far as its type and name tell. That decides what is measured of it."""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IDENTIFYING = _words(
    "id key pk sk fk uuid guid hash ref no nr num number seq sequence index idx sku ean upc"
)
_CODED = _words("code zip zipcode postcode phone status state type kind category flag")
_CALENDAR = _words("year quarter month week weekday day date dow wday doy period season weekend holiday")
_RATE_OR_SPAN = _words("per last this next previous")
_SHORT_LIVED = _words("version release build batch run job sync load file filename partition campaign")
_LIFE_CYCLE = _words("status state stage phase")
_SENSITIVE = _words(
    "email mail phone mobile ssn nino passport iban card account password secret token salary birth dob"
    " address street zip postcode ip surname firstname lastname username gender sex race"
    " ethnicity religion diagnosis"
)
_PERSON = _words("first last full given family middle customer user patient employee person contact")


class Role(Enum):
    """What is judged of a column, besides its NULLs."""

    AMOUNT = "amount"
    """Zeros, negatives, level and spread."""
    LABEL = "label"
    """Blanks, variety and the mix of labels. Free text has no label that is common enough to track."""
    IDENTIFIER = "identifier"
    """As a label, but it makes no segments and its values are never named."""
    SHORT_LIVED = "short-lived"
    """Only blanks: a month, a version or a batch is new by nature."""
    OTHER = "other"
    """Nothing more."""


@lru_cache(maxsize=8192)
def words_of(name: str) -> tuple[str, ...]:
    """The words of `order_id`, `orderId` or `Order ID`, in lower case."""
    return tuple(word.lower() for word in _WORD.findall(name))


def role_of_number(name: str, *, whole: bool) -> Role:
    """The role of a numeric column. `whole` says that its type has no fractions."""
    words = words_of(name) or ("",)
    if (whole or len(words) == 1) and _is_short_lived(words):
        return Role.SHORT_LIVED
    if words[-1] in _IDENTIFYING or words[0] == "id":
        return Role.IDENTIFIER
    if words[-1] in _CODED or words[0] in ("is", "has"):
        return Role.LABEL
    return Role.AMOUNT


def role_of_text(name: str) -> Role:
    """The role of a column of text or booleans."""
    words = words_of(name) or ("",)
    if _is_short_lived(words):
        return Role.SHORT_LIVED
    if words[-1] in _IDENTIFYING or words[0] == "id":
        return Role.IDENTIFIER
    return Role.LABEL


def follows_life_cycle(name: str) -> bool:
    """Whether a column is named like one that changes as its row ages: a status, or a flag like is_paid."""
    words = words_of(name) or ("",)
    return words[-1] in _LIFE_CYCLE or words[0] in ("is", "has")


def looks_sensitive(name: str) -> bool:
    """Whether a column is named like personal data or a secret."""
    words = set(words_of(name))
    names_a_person = "name" in words and (len(words) == 1 or not _PERSON.isdisjoint(words))
    return names_a_person or not _SENSITIVE.isdisjoint(words)


def _is_short_lived(words: tuple[str, ...]) -> bool:
    if not _RATE_OR_SPAN.isdisjoint(words):
        return False
    if len(words) > 1 and (words[-1] in _IDENTIFYING or words[-1] == "name"):  # date_key, month_name
        words = words[:-1]
    return words[-1] in _CALENDAR or words[-1] in _SHORT_LIVED
