"""The examples in the README and docs. Those that need an orchestrator run beside its other tests."""

import json
import re
import shlex

import jsonschema
import pytest
import typer
import yaml

import dw_core
from dw_core.cli.app import build_app
from dw_core.cli.init import NEXT_STEPS
from dw_core.config.model import Config
from tests.support.manual import PAGES, ROOT, blocks, example, prose
from tests.support.shop import DUPLICATES

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
COMMANDS = typer.main.get_command(build_app()).commands
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/dw.schema.json").read_text()))


@every_page
def test_each_dw_yml_loads_and_fits_the_schema(page, tmp_path, monkeypatch):
    for text in blocks(page, "yaml"):
        if re.match(r"# (?!dw\.yml)\S+\.ya?ml", text):
            continue
        for name in re.findall(r"\$\{(\w+)\}", text):
            monkeypatch.setenv(name, "https://example.com/hook" if "WEBHOOK" in name else "secret")
        (tmp_path / "dw.yml").write_text(text)
        dw_core.Project.load(tmp_path / "dw.yml").close()
        SCHEMA.validate(yaml.safe_load(text))


@pytest.mark.parametrize("file", sorted(ROOT.glob("example_*/**/dw.yml")), ids=lambda file: file.parent.name)
def test_the_examples_fit_the_schema(file):
    SCHEMA.validate(yaml.safe_load(file.read_text()))


@pytest.mark.parametrize(
    "text", ["tabels:", "tables: {a: {freshness: {column: b}}}", "domains: {a: {autonomy: L9}}"]
)
def test_the_schema_shows_a_mistake(text):
    assert not SCHEMA.is_valid(yaml.safe_load(text))


def called_by(words):
    """The command, or the one in a group, and its arguments."""
    if words[0] == "--environment":
        return called_by(words[2:])
    command, arguments = COMMANDS[words[0]], words[1:]
    if arguments and hasattr(command, "commands"):
        return command.commands[arguments[0]], arguments[1:]
    return command, arguments


@every_page
def test_each_command_line_parses(page):
    shells = blocks(page, "sh") + re.findall(r"^\$ (.*)", "\n".join(blocks(page, "console", "")), re.M)
    script = "\n".join(shells).replace("\\\n", " ").replace("$?", "0")
    for line in re.findall(r"(?:^|[;&|] )dw ((?:'.*?'|\".*?\"|[^;&|>#\n])*)", script, re.M):
        command, arguments = called_by(shlex.split(line))
        command.make_context(command.name, arguments)
    for name, rest in re.findall(r"`dw ([a-z][a-z-]*)([^`]*)`", prose(page)):
        command, _ = called_by([name, *rest.split()])
        known = {flag for parameter in command.params for flag in parameter.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known, f"dw {name}{rest}"


@every_page
def test_each_piece_of_python_compiles_and_uses_public_names(page):
    for text in blocks(page, "python"):
        compile(text, page.name, "exec")
        assert set(re.findall(r"\bdw_core\.(\w+)", text)) <= {*dw_core.__all__, "baselines", "extension"}


def test_what_the_manual_and_dw_init_say_to_import_is_public():
    public = set((ROOT / "tests/project/public_api.txt").read_text().splitlines())
    texts = [NEXT_STEPS, *(text for page in PAGES for text in blocks(page, "python"))]
    imported = set()
    for package, names in re.findall(r"from (dw_[\w.]+) import (\([^)]*|.*)", "\n".join(texts)):
        imported.update(f"{package}.{name}" for name in re.findall(r"\w+", names.partition("#")[0]))
    assert "dw_prefect.dw_gate" in imported
    assert imported - public == set()


@every_page
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", prose(target), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_page_command_key_and_public_name_is_in_the_manual():
    expected = {
        "README.md": [f"(docs/{page.name})" for page in PAGES if page.parent.name == "docs"],
        "docs/commands.md": [f"`dw {name}" for name in COMMANDS],
        "docs/configuration.md": [f"`{key}`" for key in Config.model_fields],
        "docs/python.md": [f"`{name}" for name in dw_core.__all__],
    }
    assert [
        (page, word) for page, words in expected.items() for word in words if word not in prose(page)
    ] == []


def test_the_baseline_prints_what_its_page_says(capsys):
    text = example("docs/baselines.md", "python", "Baseline.fit")
    exec(text, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", text, re.M)


def test_the_python_example_goes_on_only_while_the_table_is_good(shop, monkeypatch, capsys):
    monkeypatch.chdir(shop.folder)
    text = example("docs/python.md", "python", "Project.load")
    exec(text, {})
    assert capsys.readouterr().out.startswith("main.orders: learning")
    shop.build(DUPLICATES)
    with pytest.raises(SystemExit, match="sales_report is held by INC-1"):
        exec(text, {})


def test_every_setting_on_the_page_of_checks_runs(shop):
    shop.sql(
        "create or replace table orders as select range as order_id, 1 as store_id, 'paid' as status,"
        " 10 as amount, 'north' as region, timestamp '2026-03-01 12:00' as created_at from range(1000)",
        "create or replace table stores as select 1 as id, false as closed",
        "create schema raw",
        "create table raw.payments as select amount, created_at as paid_at from orders",
    )
    shop.configure(**yaml.safe_load(example("docs/checks.md", "yaml", "reconcile:")))
    report = shop.check()
    assert {result.outcome for result in report.results} == {"pass", "learning"}, report.summary
    assert {result.check for result in report.results} >= {"accepted_values", "references", "reconcile"}


@pytest.mark.parametrize(
    ("consumer", "table"), [("signal_model", "fct_coded_events"), ("emea_support_ops", "sla_by_region")]
)
def test_a_recipe_s_consumer_is_held_by_what_it_reads(shop, consumer, table):
    names = ("fct_coded_events", "sla_by_region", "backlog_by_region")
    shop.sql("create schema marts", *(f"create table marts.{name} as from orders" for name in names))
    shop.configure(consumers=yaml.safe_load(example("docs/recipes.md", "yaml", consumer))["consumers"])
    assert shop.dw("gate", consumer).status == 0
    shop.sql(f"delete from marts.{table}")
    assert (shop.dw("check", table).status, shop.dw("gate", consumer).status) == (1, 1)
