"""What an engine may ask of a dbt profile's target, to write a URL for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol


class DbtTarget(Protocol):
    """Each answer is text for dw.yml, in which `env_var('X')` has become `${X}`. What is not set is empty."""

    def get(self, *keys: str) -> str:
        """The first of `keys` that is set."""

    def value(self, *keys: str) -> str:
        """The same as dbt renders it here, to decide by. It may be a secret, so it never goes in the URL."""

    def each(self, key: str) -> Sequence[DbtTarget]:
        """The entries of a list, such as DuckDB's `attach`."""

    def has(self, key: str) -> bool:
        """Whether `key` is set, without reading its value."""

    def path(self, key: str) -> str:
        """A path, made relative to the folder of dw.yml."""

    def secret(self, variable: str, *keys: str) -> str:
        """A reference to the profile's own environment variable, or else to DW_WAREHOUSE_`variable`."""

    def sign_in(self) -> str:
        """`user:password` as a URL has them, with a reference in place of the password."""

    def encode(self, text: str, safe: str = "/") -> str:
        """`text` percent-encoded, except for its references."""

    def query(self, options: Mapping[str, str]) -> str:
        """`?name=value&...` for the options that are set."""
