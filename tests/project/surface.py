"""All that programs may rely on, one fact to a line. `make snapshots` writes it to public_api.txt."""

import ast
import inspect
from enum import Enum
from importlib import import_module

import typer
from pydantic import BaseModel

from dw_airflow.provider import OPTIONS
from dw_core.cli.app import build_app
from dw_core.config.load import _models_in
from dw_core.config.model import Config
from dw_core.mcp.tools import PROPOSING, READING
from tests.support.manual import ROOT

PACKAGES = ("dw_core", "dw_core.baselines", "dw_core.extension", "dw_airflow", "dw_dagster")
METHODS = {
    "Baseline": ("fit", "judge"),
    "DwHook": ("project",),
    "DwResource": ("dbt", "gate", "clear_assets", "project"),
    "Orchestrator": ("launch", "status"),
    "Project": ("load", "close"),
    "Report": ("to_json",),
    "Result": ("to_json",),
}
CONSTRUCTED = (
    "Person",
    "Window",
    "RunStatus",
    "PageRequest",
    "Visitor",
    "DwCheckOperator",
    "DwDbtOperator",
    "DwGateSensor",
    "DwApprovalSensor",
    "DwHook",
)


def surface():
    lines = [*_commands(), *_keys(Config, "dw.yml "), *(f"airflow.cfg [dw] {name}" for name in OPTIONS)]
    for tool in (*READING, *PROPOSING):
        lines += (line for line in _arguments(f"mcp {tool.__name__}", tool) if "(0 project" not in line)
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            lines += _parts(f"{package.__name__}.{name}", getattr(package, name))
    return sorted({*lines, *_prefect()})


def _prefect():
    """Prefect has an environment of its own, so its functions are read and not imported."""
    statements = [
        node for file in ROOT.glob("src/dw_prefect/*.py") for node in ast.parse(file.read_text()).body
    ]
    functions = {node.name: node.args for node in statements if isinstance(node, ast.FunctionDef)}
    (names,) = (node.value for node in statements if ast.unparse(node).startswith("__all__"))
    for name in ast.literal_eval(names):
        arguments, called = functions[name], f"dw_prefect.{name}"
        yield called
        required = len(arguments.args) - len(arguments.defaults)
        for position, argument in enumerate(arguments.args):
            yield f"{called}({position} {argument.arg}{'' if position < required else '='})"
        for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
            yield f"{called}({argument.arg}{'=' if default else ''})"


def _parts(name, value):
    if not inspect.isclass(value):
        yield from _arguments(name, value)
        return
    yield name
    for method in METHODS.get(value.__name__, ()):
        yield from _arguments(f"{name}.{method}", getattr(value, method))
    ours = [base for base in value.__mro__ if base.__module__.startswith("dw_")]
    if value.__name__ in CONSTRUCTED:
        for base in (base for base in ours if "__init__" in vars(base)):
            yield from _arguments(name, base.__init__)
    if issubclass(value, Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in value)
    elif issubclass(value, BaseModel) or "__dataclass_fields__" in vars(value):
        for base in ours:
            properties = (key for key, member in vars(base).items() if isinstance(member, property))
            fields = (*vars(base).get("__annotations__", ()), *properties)
            yield from (f"{name}.{key}" for key in fields if key[0] != "_" and key != "unsaved")


def _arguments(name, function):
    yield name
    parameters = (p for p in inspect.signature(function).parameters.values() if p.name != "self")
    for position, parameter in enumerate(parameters):
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            place = "" if parameter.kind is parameter.KEYWORD_ONLY else f"{position} "
            yield f"{name}({place}{parameter.name}{'' if parameter.default is parameter.empty else '='})"


def _commands(group=None, prefix="dw"):
    for name, command in (group or typer.main.get_command(build_app())).commands.items():
        called = f"{prefix} {name}"
        yield called
        yield from (f"{called} {flag}" for p in command.params for flag in p.opts if flag.startswith("-"))
        if hasattr(command, "commands"):
            yield from _commands(command, called)


def _keys(model, prefix):
    for key, field in model.model_fields.items():
        yield prefix + (field.alias or key)
        by_name = "*." if getattr(field.annotation, "__origin__", None) is dict else ""
        for inner in _models_in(field.annotation):
            yield from _keys(inner, f"{prefix}{key}.{by_name}")


if __name__ == "__main__":
    print(*surface(), sep="\n")
