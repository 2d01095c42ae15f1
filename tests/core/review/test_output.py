import pytest
from markdown_it import MarkdownIt

from tests.support.branches import write_branch
from tests.support.github import REPOSITORY, TOKEN, GitHub
from tests.support.shop import run_dw

BASE = {"stg": "select id, note from @raw", "mart": "select note from @stg"}
REVIEW = ("review", "--base", "base/manifest.json")


@pytest.fixture
def github(monkeypatch):
    with GitHub({}) as server:
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
        monkeypatch.setenv("GITHUB_REPOSITORY", REPOSITORY)
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        yield server


@pytest.fixture(autouse=True)
def summary(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return tmp_path / "summary.md"


@pytest.mark.parametrize("login", [None, "review_bot"])
def test_one_comment_is_kept_and_a_copy_by_someone_else_is_left_alone(tmp_path, github, login):
    github.login = login
    write_branch(tmp_path, BASE, {"stg": "select id from @raw"})
    assert run_dw(tmp_path, *REVIEW, "--comment", 7).status == 1
    first = github.comments[0]["body"]
    assert "Breaks mart, which reads stg.note" in first

    copies = [{"id": number, "body": first, "user": {"login": "contributor"}} for number in range(100)]
    github.comments = [*copies, {**github.comments[0], "id": 100}]
    write_branch(tmp_path, BASE, {})
    assert run_dw(tmp_path, *REVIEW, "--comment", 7).status == 0
    assert [comment["body"] == first for comment in github.comments] == [True] * 100 + [False]
    assert "Nothing blocks" in github.comments[-1]["body"]


@pytest.mark.parametrize("token", ["", "expired"])
def test_without_a_token_that_works_the_summary_and_the_status_remain(
    tmp_path, github, summary, monkeypatch, token
):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    write_branch(tmp_path, BASE, {"stg": "select id from @raw"})
    shown = run_dw(tmp_path, *REVIEW, "--comment", 7)
    assert (shown.status, github.comments) == (1, [])
    assert "No comment was written" in shown.err
    assert "Something blocks: 1 breaking." in summary.read_text()


def test_a_large_review_fits_in_a_comment(tmp_path, github):
    write_branch(tmp_path, BASE, {f"{'m' * 400}{number}": {"resource_type": "seed"} for number in range(200)})
    assert run_dw(tmp_path, *REVIEW, "--comment", 7).err == ""
    assert "more, which `--json` lists" in github.comments[0]["body"]


def test_text_from_the_branch_stays_text(tmp_path, summary):
    name = "`` <img src=x> [a](https://example.com)\n\n# b\n::error::c ##[error]d \x1b[2J"
    write_branch(tmp_path, BASE, {"stg": f'select id, note, 1 as "{name}" from @raw'})
    shown = run_dw(tmp_path, *REVIEW)
    page = MarkdownIt().render(summary.read_text())
    assert "&lt;img src=x&gt;" in page
    assert not any(tag in page for tag in ("<img", "<a ", "<h1"))
    assert "::error::c" in shown.out
    assert not any(line.strip().startswith("::") for line in shown.out.splitlines())
    assert "\x1b" not in shown.out
    assert "##[" not in shown.out


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (("--base", "nowhere.json"), "Give --base the manifest.json of the main branch"),
        (("--base", "target"), "is the branch's own manifest"),
        (("--base", "broken.json"), "is not a whole dbt manifest"),
        (("--base", "base", "--manifest", "nowhere.json"), "Run `dbt parse` on the branch"),
        (("--base", "base", "--allow", "stgg"), 'no model "stgg"'),
        (("--base", "base", "--data"), "dw.yml"),
    ],
)
def test_bad_input_cannot_be_told_and_says_what_to_do(tmp_path, arguments, remedy):
    write_branch(tmp_path, BASE, {})
    (tmp_path / "broken.json").write_text("[]")
    shown = run_dw(tmp_path, "review", *arguments)
    assert shown.status == 2
    assert remedy in shown.err
