import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from dw_core.config.github import GitHub as Settings
from dw_core.errors import DwError, Unreachable
from dw_core.github.pulls import Proposal, merged_into, open_pull, pull_number
from dw_core.repairs.edits.diffs import Edit, write_diff
from tests.support.github import TOKEN, GitHub

FILES = {"README.md": "Hello\n", "dbt/seeds/my regions.csv": "id\r\n1"}
EDITS = [Edit("seeds/my regions.csv", "id\r\n1", "id\r\n1\r\n2"), Edit("tests/new.sql", None, "select 1\n")]
PROPOSAL = Proposal("dw-gate/inc-1", "Repair", "x" * 70_000, write_diff(EDITS, "dbt"))
REPAIRED = {**FILES, **{f"dbt/{edit.path}": edit.after for edit in EDITS}}


@pytest.fixture
def github():
    with GitHub(FILES) as server:
        yield server


def settings(github, **changes):
    return Settings(**{**github.settings, **changes})


@pytest.mark.parametrize("folder", ["dbt", None])
def test_the_diff_goes_on_a_branch_of_its_own_and_the_default_branch_stays(github, folder):
    proposal = Proposal(PROPOSAL.branch, "Repair", "Why", write_diff(EDITS, folder))
    url = open_pull(settings(github, folder="./dbt/"), proposal)
    assert github.files(proposal.branch) == REPAIRED
    assert github.files("trunk") == FILES
    assert [(pull["html_url"], pull["base"]["ref"]) for pull in github.pulls] == [(url, "trunk")]


def test_racing_and_later_calls_open_one_pull_request_even_after_it_is_closed(github):
    with ThreadPoolExecutor(4) as pool:
        (url,) = set(pool.map(lambda _: open_pull(settings(github), PROPOSAL), range(4)))
    github.pulls[0]["state"] = "closed"
    assert open_pull(settings(github), PROPOSAL) == url
    assert len(github.pulls) == 1
    assert merged_into(settings(github), 1) is None


@pytest.mark.parametrize("path", ["/git/trees", "/git/commits", "/git/refs", "/pulls"])
def test_a_lost_reply_is_made_good_by_the_next_call(github, path):
    github.failures["POST", path] = None
    with pytest.raises(Unreachable):
        open_pull(settings(github), PROPOSAL)
    open_pull(settings(github), PROPOSAL)
    assert len(github.pulls) == 1
    assert github.files(PROPOSAL.branch) == REPAIRED


def test_what_was_pushed_since_the_plan_is_kept_even_in_a_large_file(github):
    large = f"{'#' * 2**20}\nid\n1"
    github.push("trunk", {"dbt/seeds/my regions.csv": large})
    open_pull(settings(github), PROPOSAL)
    assert github.files(PROPOSAL.branch)["dbt/seeds/my regions.csv"] == large + "\n2"


def test_nothing_is_written_if_the_diff_no_longer_applies(github):
    github.push("trunk", {"dbt/seeds/my regions.csv": "code\n9\n"})
    with pytest.raises(DwError, match="does not apply"):
        open_pull(settings(github), PROPOSAL)
    assert {method for method, _ in github.requests} == {"GET"}


@pytest.mark.parametrize(
    ("changes", "failure", "remedy"),
    [
        ({"token": "expired-token"}, (), "github.token"),
        ({"base": "main"}, (), "has no branch main"),
        ({"repository": "acme/other"}, (), "github.repository"),
        ({}, (403, {"message": f"Not for {TOKEN}"}), "write access"),
        ({}, (403, {"message": "Slow down"}, ("Retry-After", "90")), "rate limit"),
        ({}, (301, {}, ("Location", "/elsewhere")), "has moved"),
        ({}, (200, "A login page"), "github.api"),
    ],
)
def test_a_refusal_names_its_remedy_and_never_the_token(github, changes, failure, remedy):
    github.failures["GET", "/pulls"] = failure
    with pytest.raises(DwError, match=remedy) as raised:
        open_pull(settings(github, **changes), PROPOSAL)
    assert changes.get("token", TOKEN) not in str(raised.value)


def test_only_a_merge_into_the_base_branch_counts(github):
    open_pull(settings(github), PROPOSAL)
    github.merge()
    assert merged_into(settings(github), 1) == "trunk"
    assert merged_into(settings(github, base="release"), 1) is None


def test_only_links_to_the_configured_repository_are_followed():
    hosted = Settings(repository="https://github.com/acme/analytics.git", token="t")
    assert pull_number(hosted, "https://github.com/Acme/analytics/pull/12/files") == 12
    assert pull_number(hosted, "https://github.com/acme/other/pull/12") is None
    assert pull_number(hosted, "https://git.example.com/acme/analytics/pull/12") is None


@pytest.mark.parametrize(
    "wrong", [{"repository": "analytics"}, {"api": "http://git.example.com"}, {"folder": "../x"}]
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(ValidationError, match=next(iter(wrong))):
        Settings(**{"repository": "a/b", "token": "t", **wrong})


def test_a_file_that_is_only_renamed_moves_on_the_branch(github):
    rename = "diff --git a/README.md b/HELLO.md\nrename from README.md\nrename to HELLO.md\n"
    open_pull(settings(github), Proposal("moved", "Repair", "Why", rename + PROPOSAL.diff))
    expected = {**REPAIRED, "HELLO.md": "Hello\n"}
    del expected["README.md"]
    assert github.files("moved") == expected


def test_the_commit_descends_from_the_base_branch(github):
    open_pull(settings(github), PROPOSAL)
    assert github.objects[github.refs[PROPOSAL.branch]]["parents"] == [github.refs["trunk"]]


@pytest.mark.parametrize("status", [301, 302, 307])
@pytest.mark.parametrize("path", ["/pulls", "/contents/dbt/tests/new.sql"])
def test_no_redirect_is_followed(github, status, path):
    with GitHub(FILES) as other:
        github.failures["GET", path] = (status, {}, ("Location", f"{other.url}/repos/acme/moved{path}"))
        with pytest.raises(DwError, match=f"answered {status}"):
            open_pull(settings(github), PROPOSAL)
        assert (github.requests[-1], other.requests) == (("GET", path), [])


@pytest.mark.parametrize(
    ("failure", "wait"),
    [
        ((202, {}), None),
        ((503, {}, ("Retry-After", "90")), None),
        ((429, {}, ("Retry-After", "90")), 90),
        ((403, {"message": "Slow down"}, ("Retry-After", "9" * 30)), 3600),
        ((403, {"message": "You have exceeded a secondary rate limit."}), 60),
        ((403, {"message": "API rate limit exceeded"}, ("X-RateLimit-Remaining", "0")), 60),
    ],
)
def test_a_busy_github_is_asked_once_and_never_waited_for(github, monkeypatch, failure, wait):
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("The client slept."))
    github.failures["POST", "/pulls"] = failure
    with pytest.raises(Unreachable) as raised:
        open_pull(settings(github), PROPOSAL)
    assert getattr(raised.value, "seconds", None) == wait
    assert github.requests.index(("POST", "/pulls")) == len(github.requests) - 1


def test_the_library_is_not_loaded_by_a_check_or_a_gate():
    modules = "dw_core.cli, dw_core.runtime.repair.pull_requests, dw_core.runtime.repair.signals"
    code = f"import sys, {modules}; sys.exit('github' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("path", ["/git/trees", "/git/commits"])
def test_no_branch_is_pushed_from_an_answer_that_lacks_its_sha(github, path):
    github.failures["POST", path] = (201, {})
    with pytest.raises(Unreachable, match=r"github\.api"):
        open_pull(settings(github), PROPOSAL)
    assert list(github.refs) == ["trunk"]
