"""Every field and property that a program can reach from a public class, or from a function's result.

They are listed by attribute path, because the names of the nested classes are private.
"""

import dataclasses
import inspect
from collections.abc import Mapping
from enum import Enum
from functools import cached_property
from types import UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import dw_core
from dw_core import baselines, extension

PUBLIC = {
    **{name: getattr(dw_core, name) for name in dw_core.__all__},
    **{f"baselines.{name}": getattr(baselines, name) for name in baselines.__all__},
    "extension.IncidentSummary": extension.IncidentSummary,
}


def pins():
    for name, value in PUBLIC.items():
        if inspect.isfunction(value):
            yield from _inside(f"{name}()", get_type_hints(value, localns=PUBLIC)["return"])
        elif dataclasses.is_dataclass(value):
            yield from _attributes(name, value)


def _attributes(path, kind):
    hints = dict(get_type_hints(kind, localns=PUBLIC))
    for name, member in inspect.getmembers(kind):
        if isinstance(member, property):
            hints[name] = get_type_hints(member.fget)["return"]
        elif isinstance(member, cached_property):
            hints[name] = get_type_hints(member.func)["return"]
    for name, hint in hints.items():
        if not name.startswith("_") and name != "unsaved":
            yield f"{path}.{name}"
            yield from _inside(f"{path}.{name}", hint)


def _inside(path, hint):
    """What lies inside a value of the type `hint`. A public class is named, and listed on its own."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return
    if origin in (Union, UnionType):
        for option in arguments:
            yield from _inside(path, option)
    elif origin is not None:
        for item in arguments[1:] if issubclass(origin, Mapping) else arguments:
            yield from _inside(f"{path}[]", item)
    elif inspect.isclass(hint) and hint.__module__.startswith("dw_"):
        if hint in PUBLIC.values():
            yield f"{path} is {hint.__name__}"
        elif issubclass(hint, Enum):
            yield from (f"{path} = {member.value}" for member in hint)
        else:
            yield from _attributes(path, hint)
