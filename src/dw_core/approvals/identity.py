"""Who acts, and how we know."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from dw_core.errors import Refused

SYSTEM = "dw-gate"


class Identity(str, Enum):
    SIGNED_IN = "signed_in"
    PERSONAL_CODE = "personal_code"
    SELF_ASSERTED = "self_asserted"
    SERVICE = "service"
    """An agent or other program. It may propose, and never decide."""

    def __str__(self) -> str:
        return self.value.replace("self_", "self-").replace("_", " ")


@dataclass(frozen=True)
class Person:
    name: str
    identity: Identity = Identity.SELF_ASSERTED

    def __post_init__(self) -> None:
        name = self.name.strip()
        if not name or len(name) > 200 or not name.isprintable():
            raise Refused("This needs a person's name, on one line and of at most 200 characters.")
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "identity", Identity(self.identity))

    def is_among(self, names: tuple[str, ...]) -> bool:
        return self.name.casefold() in map(str.casefold, names)
