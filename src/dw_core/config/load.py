"""Finding `dw.yml`, validating it, and putting what is wrong with it into words."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dw_core.config.document import Document, Place, read_document
from dw_core.config.model import Config
from dw_core.errors import ConfigError, did_you_mean

S = TypeVar("S", bound=BaseModel)
MOST_PROBLEMS = 10


def load_config(
    path: str | os.PathLike[str] | None, overrides: Mapping[str, Any], *, optional: bool = False
) -> tuple[Config, Document]:
    """Read the file that `path`, DW_CONFIG or the working folder names, with `overrides` laid over it."""
    named = path or os.environ.get("DW_CONFIG")
    file = Path(named or "dw.yml").expanduser().absolute()
    if file.is_dir():
        file /= "dw.yml"
    if file.exists():
        document = read_document(file)
    elif optional and not named:
        document = Document(file)
    else:
        raise ConfigError(
            f"There is no {file}. Create it (`dw init` writes one from a dbt project), "
            "or point to yours with --config or DW_CONFIG."
        )
    if document.data is not None and not isinstance(document.data, dict):
        raise document.error((), "expected keys such as `warehouse:` and `tables:` at the top level.")
    config = validate(Config, _merge(document.data, overrides), document)
    references: list[tuple[Place, str | None]] = [
        *((("tables", name, "domain"), table.domain) for name, table in config.tables.items()),
        *(
            (("alerts", "routes", n, "domains"), d)
            for n, route in config.alerts.routes.items()
            for d in route.domains
        ),
    ]
    for place, domain in references:
        if domain and domain.lower() not in ("default", *map(str.lower, config.domains)):
            hint = did_you_mean(domain, config.domains) or " Add it under `domains`."
            raise document.error(place, f'no domain "{domain}".{hint}')
    return config, document


def validate(model: type[S], data: Any, document: Document) -> S:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [_explain(model, detail, document) for detail in error.errors()]
        raise ConfigError("\n".join(problems[:MOST_PROBLEMS])) from None


def _merge(base: Any, overrides: Any) -> Any:
    if not isinstance(base, Mapping) or not isinstance(overrides, Mapping):
        return overrides
    return {**base, **{key: _merge(base.get(key), value) for key, value in overrides.items()}}


def _explain(model: type[BaseModel], detail: ErrorDetails, document: Document) -> str:
    """Never echoes the input: it may be a URL with a password in it."""
    place, kind = detail["loc"], detail["type"]
    parent = ".".join(map(str, place[:-1]))
    if kind == "extra_forbidden":
        known = _keys_at(model, place[:-1])
        hint = did_you_mean(str(place[-1]), known) or f" The keys here are: {', '.join(known)}."
        if str(place[-1]).count(")") > str(place[-1]).count("("):
            hint = " Inside braces a comma ends a value, so put quotes round the SQL."
        problem = f'unknown key "{place[-1]}"{f" in {parent}" if parent else ""}.{hint}'
    elif kind == "missing":
        problem = f'{parent or "the file"} needs "{place[-1]}". Add it.'
    else:
        message = detail["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
        if kind in ("dict_type", "model_type"):
            message = "expected keys and values, written as `key: value`"
        elif kind == "tuple_type":
            message = "expected a list, written as [a, b]"
        subject = f"{'.'.join(map(str, place))}: " if place else ""
        problem = f"{subject}{message}{'' if message.endswith(('.', '?')) else '.'}"
    return f"{document.where(place)}: {problem}"


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    steps = iter(place)
    for step in steps:
        if field := model.model_fields.get(str(step)):
            model = next(_models_in(field.annotation), model)
            if getattr(field.annotation, "__origin__", None) is dict:
                next(steps, None)  # The user's own name for an entry, which may equal a key.
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
