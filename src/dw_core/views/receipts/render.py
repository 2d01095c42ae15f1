"""A receipt as JSON, Markdown or HTML. Whatever came from outside stays text in each."""

from __future__ import annotations

import re
from functools import cache
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dw_core.views.receipts import lineage, wording
from dw_core.views.receipts.chart import chart
from dw_core.views.receipts.document import Receipt
from dw_core.views.receipts.seal import SHORT_HASH
from dw_core.words import count, some

_FILTERS = (
    wording.band,
    wording.census,
    count,
    wording.decided,
    wording.diff_lines,
    wording.identity,
    wording.kind,
    wording.link,
    wording.moment,
    wording.sentence,
    wording.since,
    some,
    wording.target,
    wording.value,
)
# Control characters, and those that reorder what follows them.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# An underscore within a word is no emphasis, so names stay searchable.
_MARKDOWN = re.compile(
    r"[\\`*\[\]<>|&~$#]|(?<![^\W_])(?<!_)_+|_+(?!\w)|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )",
    re.IGNORECASE,
)


class _Verbatim(str):
    """Markdown that is finished."""


def render(receipt: Receipt, format: str) -> str:
    if format == "json":
        return _UNSEEN.sub(lambda found: f"\\u{ord(found[0]):04x}", receipt.model_dump_json(indent=2)) + "\n"
    environment = html_environment() if format == "html" else _markdown_environment()
    return environment.get_template(f"receipt.{format}").render(r=receipt)


def schema() -> str:
    """The JSON schema of the current version, as published."""
    return (files("dw_core.views.receipts") / "receipt-1.schema.json").read_text(encoding="utf-8")


@cache
def html_environment(*packages: str) -> Environment:
    """Templates of these packages can use `style.css`, the macros of `parts.html` and `chart()`."""
    environment = _environment(packages, autoescape=True)
    environment.finalize = _html_text
    environment.filters["commands"] = _commands
    environment.globals.update(chart=chart, lineage=lineage)
    return environment


@cache
def _markdown_environment() -> Environment:
    environment = _environment((), autoescape=False)
    environment.finalize = _markdown_text
    environment.filters.update(fenced=_fenced)
    return environment


def _environment(packages: tuple[str, ...], *, autoescape: bool) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "dw_core.views.receipts")]),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update({function.__name__: function for function in _FILTERS})
    environment.globals["SHORT_HASH"] = SHORT_HASH
    return environment


def _html_text(value: object) -> object:
    if not isinstance(value, str):
        return value
    visible = _UNSEEN.sub("\ufffd", value)
    return Markup(visible) if isinstance(value, Markup) else visible


def _commands(text: str) -> Markup:
    """dw-gate's own sentences quote a command in backticks."""
    parts = re.split(r"`((?:dw|dbt|git) [^`]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in enumerate(parts))


def _markdown_text(value: object) -> str:
    if isinstance(value, _Verbatim):
        return value
    line = _UNSEEN.sub("\ufffd", " ".join(str(value).split()))
    return _MARKDOWN.sub(lambda found: "".join("\\" + character for character in found[0]), line)


def _fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    visible = _UNSEEN.sub("\ufffd", code).removesuffix("\n")
    return _Verbatim(f"{fence}{language}\n{visible}\n{fence}")
