"""The list of commands. Only the one that is called gets imported, to keep `dw check` quick."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from dw_core.errors import DwError

# By panel of the help, each command's `module:function` in this package.
COMMANDS = {
    "Start": {"demo": "demo:demo", "init": "init:init", "doctor": "doctor:doctor", "schema": "schema:schema"},
    "Check and gate": {
        "check": "check:check",
        "publish": "publish:publish",
        "gate": "gate:gate",
        "backtest": "backtest:backtest",
        "record": "record:record",
        "check-dbt": "record:check_dbt",
        "import-dbt": "record:import_dbt",
    },
    "Look": {
        "status": "status:status",
        "incidents": "incidents:incidents",
        "show": "incidents:show",
        "lineage": "lineage:lineage",
        "impact": "lineage:impact",
        "diff": "diff:diff",
        "review": "review:review",
        "spend": "spend:spend",
        "receipt": "receipt:receipt",
        "audit": "audit:audit",
        "mcp": "mcp:mcp",
    },
    "Decide and repair": {
        "plan": "plan:plan",
        "approve": "decide:approve",
        "reject": "decide:reject",
        "accept": "decide:accept",
        "release": "decide:release",
        "hold": "expect:hold",
        "restore": "publish:restore",
        "expect": "expect:expect",
        "cancel": "expect:cancel",
        "code": "decide:code",
        "done": "decide:done",
        "note": "decide:note",
        "verify": "verify:verify",
        "access": "access:access",
    },
    "Operate": {
        "waive": "operate:waive",
        "rename": "renames:rename",
        "retire": "renames:retire",
        "adopt": "renames:adopt",
        "stop": "operate:stop",
        "resume": "operate:resume",
        "prune": "prune:prune",
        "import-consumers": "consumers:import_consumers",
        "tick": "operate:tick",
        "serve": "serve:serve",
        "store": "store:store",
        "migrate": "migrate:migrate",
    },
}


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """Make the app with the one command that `arguments` call, or else with every command."""
    app = typer.Typer(name="dw", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    called = command_in(arguments)
    for panel, commands in COMMANDS.items():
        if called in commands:
            _add_command(app, panel, called)
            return app
    for panel, commands in COMMANDS.items():
        for name in commands:
            _add_command(app, panel, name)
    _add_integrations_commands(app)
    return app


def command_in(arguments: Sequence[str]) -> str:
    """The first argument, after any `--config` or `--environment`. Empty if there is none."""
    first = arguments[0] if arguments else ""
    if first in ("--config", "--environment"):
        return command_in(arguments[2:])
    if first.startswith(("--config=", "--environment=")):
        return command_in(arguments[1:])
    return first


def _add_command(app: typer.Typer, panel: str, name: str) -> None:
    module_name, function_name = COMMANDS[panel][name].split(":")
    module = import_module(f"dw_core.cli.{module_name}")
    command = getattr(module, function_name)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name, rich_help_panel=panel)
    else:
        app.command(name, rich_help_panel=panel)(command)


def _add_integrations_commands(app: typer.Typer) -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group="dw_gate.commands"):
        app.command(entry.name, rich_help_panel="Look")(entry.load())


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"dw-gate {version('dw-gate')}")
        raise typer.Exit


def _root(
    context: typer.Context,
    config: Annotated[Path | None, typer.Option(help="The path of dw.yml. Also read from DW_CONFIG.")] = None,
    environment: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="An environment of dw.yml. Also read from DW_ENVIRONMENT."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Catch wrong warehouse tables, hold their readers, and see the repair through."""
    context.obj = config
    if environment is not None:
        if not environment.strip():
            raise DwError("--environment is empty. Name an environment of dw.yml, or leave the option out.")
        # As a variable it also reaches the integrations' commands, and the processes that they start.
        context.call_on_close(partial(_set_environment, os.environ.get("DW_ENVIRONMENT")))
        _set_environment(environment)


def _set_environment(name: str | None) -> None:
    if name is None:
        del os.environ["DW_ENVIRONMENT"]
    else:
        os.environ["DW_ENVIRONMENT"] = name
