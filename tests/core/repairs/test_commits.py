"""Which commits are named for an edit, in real git repositories."""

import hashlib
import subprocess

import pytest

from dw_core.incidents.diagnosis import Edit, EditedCode, Finding
from dw_core.runtime.repair import git_history
from dw_core.runtime.repair.commits import with_commits
from tests.support.git import commit, git

MODEL = EditedCode("model.shop.sales", "models/sales.sql", "select 1\nas n", "select 2\nas n")
OLD, NEW = "{% macro rate() %}1{% endmacro %}", "{% macro rate() %}2{% endmacro %}"


def edit_in(folder, *code, lines=()):
    return with_commits(Finding("edit", "main.sales", "", edit=Edit(code, lines)), folder).edit


def subjects(edit):
    return [line.split(" ", 1)[1] for line in edit.commits]


@pytest.fixture
def folder(tmp_path):
    """A dbt project in a subfolder of its repository."""
    git(tmp_path, "init")
    commit(tmp_path / "dbt", "Start", {MODEL.path: MODEL.before + "\n"})
    return tmp_path / "dbt"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_commits_from_the_good_text_to_the_faulty_one_are_named(folder, newline):
    commit(folder, "Try", {MODEL.path: "select 3"})
    commit(folder, "Elsewhere", {"models/other.sql": "select 0"})
    commit(folder, "Double", {MODEL.path: MODEL.after.replace("\n", newline)})
    commit(folder, "Not built yet", {MODEL.path: "select 4"})
    edit = edit_in(folder, MODEL)
    assert (subjects(edit), edit.uncommitted) == (["Try", "Double"], False)


def test_an_edit_in_no_commit_is_said_to_be_so(folder):
    (folder / MODEL.path).write_text(MODEL.after)
    edit = edit_in(folder, MODEL)
    assert (edit.commits, edit.uncommitted) == ((), True)


def test_a_commit_to_another_macro_of_the_file_is_not_named(folder):
    for subject, text in [("Add", OLD), ("Before", f"a {OLD}"), ("Rate", f"a {NEW}"), ("After", f"b {NEW}")]:
        commit(folder, subject, {"macros/m.sql": text})
    assert subjects(edit_in(folder, EditedCode("macro.shop.rate", "macros/m.sql", OLD, NEW))) == ["Rate"]


def test_a_seed_is_known_by_dbts_checksum_in_any_line_ending(folder):
    good = commit(folder, "Add", {"seeds/[z].csv": "a\n1\n"})
    commit(folder, "Rename", {"seeds/[z].csv": "a\n2\n"})
    checksum = hashlib.sha256(b"a\r\n1").hexdigest()
    edit = edit_in(folder, EditedCode("seed.shop.z", "seeds/[z].csv", checksum_before=checksum))
    assert (subjects(edit), edit.code[0].commit_before) == (["Rename"], good)


def test_a_variables_commit_is_named_only_if_the_sql_shows_its_values(folder):
    commit(folder, "Add", {"dbt_project.yml": "vars: {days: 30}"})
    commit(folder, "Shorten", {"dbt_project.yml": "vars: {days: 3}"})
    commit(folder, "Name", {"dbt_project.yml": "name: shop\nvars: {days: 3}"})
    assert subjects(edit_in(folder, lines=("- where age < 30", "+ where age < 3"))) == ["Shorten"]
    assert edit_in(folder, lines=("- where age < 3", "+ where age < 1")).commits == ()


def test_a_subject_stays_one_short_and_inert_line(folder):
    commit(folder, "\x1b[2J\u202e" + "x" * 500, {MODEL.path: MODEL.after})
    (line,) = edit_in(folder, MODEL).commits
    assert line.isprintable()
    assert len(line) < 150


@pytest.mark.parametrize("trouble", ["shallow", "no repository", "no git", "no time", "no folder"])
def test_without_a_history_nothing_is_claimed(folder, tmp_path_factory, monkeypatch, trouble):
    commit(folder, "Double", {MODEL.path: MODEL.after})
    if trouble == "shallow":
        clone = tmp_path_factory.mktemp("clone")
        git(clone, "clone", "--depth=1", folder.parent.as_uri(), ".")
        folder = clone / "dbt"
    elif trouble == "no repository":
        (folder.parent / ".git").rename(folder.parent / "gone")
    elif trouble == "no git":
        monkeypatch.setenv("PATH", "")
    elif trouble == "no time":

        def too_slow(command, *, timeout, **_):
            raise subprocess.TimeoutExpired(command, timeout)

        monkeypatch.setattr(git_history.subprocess, "run", too_slow)
    else:
        folder = None
    assert edit_in(folder, MODEL) == Edit((MODEL,))
