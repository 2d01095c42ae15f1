"""Finding `dw.yml`, validating it, and putting what is wrong with it into words."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dw_core.config.document import Document, Place, merge, read_document, require_variables
from dw_core.config.environments import Environment, choose
from dw_core.config.model import Config
from dw_core.errors import ConfigError, did_you_mean
from dw_core.names import DEFAULT_WAREHOUSE

Model = TypeVar("Model", bound=BaseModel)
MOST_PROBLEMS = 10


def load_config(
    path: str | os.PathLike[str] | None,
    overrides: Mapping[str, Any],
    *,
    optional: bool = False,
    environment: str | None = None,
) -> tuple[Config, Document, Environment]:
    """Read the file that `path`, DW_CONFIG or the working folder names, with `overrides` laid over it.

    The entry of the `environment`, or else of DW_ENVIRONMENT, lies between the two.
    With `optional`, the working folder need not have a `dw.yml`. Any mistake raises a ConfigError.
    """
    document = _find_and_read(path, optional=optional)
    if document.data is not None and not isinstance(document.data, dict):
        raise document.error((), "expected keys such as `warehouse:` and `tables:` at the top level.")
    overrides = dict(overrides)
    listed = {key: overrides.pop(key) for key in ("environments", "default_environment") if key in overrides}
    chosen, settings = choose(merge(document.data, listed), environment, document)
    settings = merge(settings, overrides)
    require_variables(settings)
    config = validate(Config, settings, document)
    _require_known_domains(config, document)
    _require_known_warehouses(config, document)
    return config, document, chosen


def _find_and_read(path: str | os.PathLike[str] | None, *, optional: bool) -> Document:
    named = path or os.environ.get("DW_CONFIG")
    file = Path(named or "dw.yml").expanduser().absolute()
    if file.is_dir():
        file /= "dw.yml"
    if file.exists():
        return read_document(file)
    if optional and not named:
        return Document(file)
    raise ConfigError(
        f"There is no {file}. Create it (`dw init` writes one from a dbt project), "
        "or point to yours with --config or DW_CONFIG."
    )


def _require_known_domains(config: Config, document: Document) -> None:
    """Refuse a table or an alert route that names a domain which is not defined."""
    known = {"default", *map(str.lower, config.domains)}
    for place, domain in _domain_references(config):
        if domain.lower() not in known:
            hint = did_you_mean(domain, config.domains) or " Add it under `domains`."
            raise document.error(place, f'no domain "{domain}".{hint}')


def _require_known_warehouses(config: Config, document: Document) -> None:
    """Refuse a tool whose `warehouse` is no entry of `warehouses`."""
    for tool, source in config.import_consumers.by_tool.items() if config.import_consumers else ():
        if source.warehouse and source.warehouse.lower() not in (DEFAULT_WAREHOUSE, *config.warehouses):
            problem = "`warehouse` is the name of an entry under `warehouses`. Correct it, or leave it out."
            raise document.error(("import_consumers", tool, "warehouse"), problem)


def _domain_references(config: Config) -> Iterator[tuple[Place, str]]:
    """Each place that names a domain, with that name."""
    for name, table in config.tables.items():
        if table.domain:
            yield ("tables", name, "domain"), table.domain
    for name, route in config.alerts.routes.items():
        for domain in route.domains:
            yield ("alerts", "routes", name, "domains"), domain


def validate(model: type[Model], data: Any, document: Document) -> Model:
    """Build `model` from `data`, or raise a ConfigError that gives each problem with its line."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [_explain(model, detail, document) for detail in error.errors()]
        raise ConfigError(*problems[:MOST_PROBLEMS]) from None


def _explain(model: type[BaseModel], detail: ErrorDetails, document: Document) -> str:
    """Put one of pydantic's errors into words, without its input: that may be a URL with a password."""
    place = detail["loc"]
    if detail["type"] == "extra_forbidden":
        problem = _explain_unknown_key(model, place)
    elif detail["type"] == "missing":
        section = _dotted(place[:-1]) or "the file"
        problem = f'{section} needs "{place[-1]}". Add it.'
    else:
        problem = _explain_bad_value(detail)
    return f"{document.where(place)}: {problem}"


def _explain_unknown_key(model: type[BaseModel], place: Place) -> str:
    key, section = str(place[-1]), _dotted(place[:-1])
    if key.count(")") > key.count("("):
        hint = " Inside braces a comma ends a value, so put quotes round the SQL."
    else:
        known = _keys_at(model, place[:-1])
        # Of `warehouse` and `warehouses`, only the one with the same ending is meant.
        unlike = "warehouse" if key.endswith("es") else "warehouses"
        near = [name for name in known if name != unlike]
        hint = did_you_mean(key, near) or f" The keys here are: {', '.join(known)}."
    if section:
        return f'unknown key "{key}" in {section}.{hint}'
    return f'unknown key "{key}".{hint}'


def _explain_bad_value(detail: ErrorDetails) -> str:
    if detail["type"] in ("dict_type", "model_type"):
        message = "expected keys and values, written as `key: value`"
    elif detail["type"] == "tuple_type":
        message = "expected a list, written as [a, b]"
    else:
        message = detail["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    if not message.endswith((".", "?")):
        message += "."
    if detail["loc"]:
        return f"{_dotted(detail['loc'])}: {message}"
    return message


def _dotted(place: Place) -> str:
    return ".".join(map(str, place))


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    """The keys that the section at `place` may have."""
    is_entry_name = False
    for key in place:
        if is_entry_name:  # The user's own name for an entry, which may equal a key.
            is_entry_name = False
            continue
        field = model.model_fields.get(str(key))
        if field:
            model = next(_models_in(field.annotation), model)
            is_entry_name = get_origin(field.annotation) is dict
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models that a type mentions, such as `Route` in `dict[str, Route]`."""
    arguments = get_args(annotation)
    if arguments:
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
