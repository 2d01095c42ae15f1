"""A warehouse URL, taken apart. No error here repeats any of it that could be a secret."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from dw_core.errors import ConfigError, did_you_mean
from dw_core.warehouse.engines import all_engines
from dw_core.warehouse.engines.base import Engine
from dw_core.warehouse.engines.unsupported import redshift_refused

DEFAULT_TIMEOUT = 1800.0
_LONGEST_TIMEOUT = 7 * 86400
_URL = re.compile(r"([a-z]+)(?:\+\w+)?://(?:([^/?]*)@)?([^/?]*)([^?]*)(?:\?(.*))?", re.DOTALL | re.IGNORECASE)
_SECRET = re.compile(r"password|pwd|passcode|token(?!_uri|s)|secret|private_key$|credentials_base64")
_PROJECT_IN_DOMAIN = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+:[a-z][a-z0-9-]+")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True, repr=False)
class Url:
    """The parts of a warehouse URL. It has no repr, since it holds credentials."""

    engine: Engine
    user: str
    password: str
    host: str
    """With its port, and still percent-encoded."""
    path: str
    """What follows the host and its slash, still percent-encoded."""
    options: Mapping[str, str]
    """All but `statement_timeout`, which is `timeout`, in seconds."""
    timeout: float
    text: str

    @property
    def segments(self) -> list[str]:
        """The parts of the path, decoded."""
        return [unquote(segment) for segment in self.path.split("/") if segment]

    @property
    def secrets(self) -> list[str]:
        """The values that no message may show."""
        in_options = [value for name, value in self.options.items() if _SECRET.search(name)]
        return [self.password, *in_options]

    def allow(self, known: Collection[str]) -> None:
        """Raise ConfigError for any other option, since a misspelt byte cap or role must not be ignored."""
        for name in self.options:
            if name not in known:
                # What looks like an option may be the tail of a secret with a bare & in it.
                hint = did_you_mean(name, [*known, "statement_timeout"])
                raise ConfigError(
                    f"`warehouse` has an option that dw-gate does not know for {self.engine.name}.{hint} "
                    f"It knows {', '.join(sorted([*known, 'statement_timeout']))}."
                )

    def number(self, option: str) -> int:
        """An option as a whole number, in which underscores may group the digits."""
        if not re.fullmatch(r"[0-9]+(_[0-9]+)*", self.options[option]):
            raise ConfigError(f"`{option}` in `warehouse` must be a whole number.")
        return int(self.options[option])

    def file(self, option: str, root: Path) -> bytes:
        """The content of the file that an option names. A relative path starts at `root`."""
        try:
            return (root / Path(self.options[option]).expanduser()).read_bytes()
        except OSError as error:
            # The path is not shown: people paste the key itself there.
            raise ConfigError(
                f"Cannot read the file that `{option}` in `warehouse` names: {error.strerror}. "
                f"A relative path starts at {root}."
            ) from None


def parse_url(text: str) -> Url:
    """Take a warehouse URL apart. Raises ConfigError if it is malformed, or for no registered engine."""
    match = _URL.fullmatch(text.strip())
    if not match:
        raise _unknown_scheme()
    scheme, sign_in, host, path, query = match.groups("")
    engine = _engine_for(scheme.lower())
    user, _, password = sign_in.partition(":")
    if not engine.is_file:
        _refuse_unencoded_password(engine, password, host, path)
    options = _read_options(query)
    timeout = DEFAULT_TIMEOUT
    if "statement_timeout" in options:
        timeout = _seconds(options.pop("statement_timeout"))
    return Url(engine, unquote(user), unquote(password), host, path[1:], options, timeout, text.strip())


def _refuse_unencoded_password(engine: Engine, password: str, host: str, path: str) -> None:
    """Raise if part of a password may have been read as the host or the database, which errors show."""
    has_odd_port = ":" in host and not re.search(r"(:\d*|\])$", host)
    if engine.has_project_domains and _PROJECT_IN_DOMAIN.fullmatch(host):
        has_odd_port = False
    if has_odd_port or "@" in path or re.search("[@?]", password):
        raise ConfigError(
            "`warehouse` cannot be read as a URL. Percent-encode special characters in the password: "
            "@ is %40, / is %2F and ? is %3F."
        )


def _read_options(query: str) -> dict[str, str]:
    """A URL's options. Unlike in `parse_qsl`, a plus stays a plus: keys in base64 are full of them."""
    options = {}
    for pair in query.split("&"):
        if pair:
            name, _, value = pair.partition("=")
            options[unquote(name)] = unquote(value)
    return options


def _engine_for(scheme: str) -> Engine:
    for engine in all_engines():
        if scheme in engine.schemes:
            return engine
    if scheme == "redshift":
        raise redshift_refused()
    raise _unknown_scheme()


def _unknown_scheme() -> ConfigError:
    starts = []
    for engine in all_engines():
        slashes = "///" if engine.is_file else "//"
        starts.append(f"{engine.schemes[0]}:{slashes}")
    *others, last = starts
    return ConfigError(
        f"`warehouse` is not a URL that dw-gate knows. Start it with {', '.join(others)} or {last}."
    )


def _seconds(text: str) -> float:
    """Read a `statement_timeout` such as `90s`, `10m` or `2h`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([smh]?)", text)
    seconds = float(match[1]) * _SECONDS[match[2]] if match else 0
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise ConfigError(
            "`statement_timeout` in `warehouse` must be a time above zero and within a week, "
            "such as 90s, 10m or 2h."
        )
    return seconds
