"""The key that signs receipts."""

from __future__ import annotations

from pathlib import Path

from pydantic import Field, field_validator

from dw_core.config.values import Section


class Signing(Section):
    """Sign each receipt, so that it can be verified without the store."""

    key: Path
    """The file of an Ed25519 private key, as openssl writes it."""
    passphrase: str | None = Field(default=None, repr=False)

    @field_validator("key")
    @classmethod
    def _is_a_path(cls, key: Path) -> Path:
        # An error about the file would print the key.
        if "-----BEGIN" in str(key):
            raise ValueError("expected the path of the key's file, and not the key itself")
        return key
