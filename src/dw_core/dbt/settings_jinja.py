"""The Jinja in dbt's settings: as dbt renders it, and as text for dw.yml that follows the environment."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from dw_core.errors import ConfigError

SECRET_PREFIX = "DBT_ENV_SECRET_"
_DBT_FILTERS = ("as_bool", "as_native", "as_number", "as_text")
_CONVERSIONS = "|".join((*_DBT_FILTERS, "int", "string"))
_PLAIN_CALL = re.compile(
    r"""\{\{-?\s*env_var\(\s*(['"])\w+\1\s*(,\s*(default\s*=\s*)?('[^']*'|"[^"]*"|[\w.]+)\s*)?\)"""
    rf"(\s*\|\s*({_CONVERSIONS}))*\s*-?\}}\}}"
)
_JINJA = re.compile(r"\{[{%#]")


class Unset(ConfigError):
    """A setting needs an environment variable that has no value here."""


def rendered(value: object, where: str) -> str:
    """A setting's value as dbt has it in this environment. `where` names the setting in errors."""
    return _render(str(value), where, _env_value)


def for_config(value: object, where: str) -> str:
    """A setting as text for dw.yml. A plain `env_var('X')` becomes `${X}`; anything else is computed now."""
    text = str(value)
    if _JINJA.search(_PLAIN_CALL.sub("", text)):
        return _render(text, where, _unless_secret)
    return _render(text, where, _env_reference, converts=False)


def variable_behind(value: object, where: str) -> str | None:
    """A reference to the one variable that a secret comes from, if it does. Its default is never copied."""

    def reference(var: str, default: object = None) -> str:
        if var not in os.environ and re.fullmatch(r"\$\{\w+(:-)?\}", str(default)):
            return str(default)  # The default is another `env_var`, which is the one in force.
        return f"${{{var}:-}}" if "" in (default, os.environ.get(var)) else f"${{{var}}}"

    text = str(value)
    if not re.fullmatch(r"\s*\{\{.*\}\}\s*", text, re.DOTALL) or re.search(r"\b(if|or|and)\b", text):
        return None
    try:
        found = _render(text, where, reference, converts=False)
    except ConfigError:
        return None
    is_plain = not re.search(rf"\|(?!\s*({_CONVERSIONS})\b)|\)\s*[.\[]", text)
    return found if is_plain and re.fullmatch(r"\$\{\w+(:-)?\}", found) else None


def _env_value(var: str, default: object = None) -> object:
    value = os.environ.get(var, default)
    if value is None:
        raise Unset(f"dbt's settings need the environment variable {var}. Set it.")
    return value


def _unless_secret(var: str, default: object = None) -> object:
    if var.startswith(SECRET_PREFIX):
        raise ConfigError(f"dbt's profile computes a value from {var}, and no secret is copied.")
    return _env_value(var, default)


def _env_reference(var: str, default: object = None) -> str:
    if os.environ.get(var) == "":  # dbt takes that for a value, and dw.yml for none.
        return f"${{{var}:-}}"
    if default is None:
        return f"${{{var}}}"
    if "}" in str(default):
        return f"${{{var}}}" if var in os.environ else str(default)
    return f"${{{var}:-{default}}}"


def _var(name: str, default: object = None) -> object:
    if default is None:
        raise ConfigError(f"dbt's settings need --vars for {name}, which dw-gate does not take.")
    return default


def _render(text: str, where: str, env_var: Callable[..., object], *, converts: bool = True) -> str:
    if not _JINJA.search(text):
        return text
    environment = SandboxedEnvironment(undefined=StrictUndefined)
    for name in _DBT_FILTERS if converts else _CONVERSIONS.split("|"):
        environment.filters[name] = lambda unchanged: unchanged
    try:
        return environment.from_string(text).render(env_var=env_var, var=_var).strip()
    except (TemplateError, TypeError, ValueError, ArithmeticError):
        raise ConfigError(f"{where} uses more than Jinja's own filters, env_var() and var().") from None
