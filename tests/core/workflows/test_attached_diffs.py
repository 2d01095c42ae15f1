"""Diffs that git itself writes, from attaching them to their pull request."""

import subprocess

import pytest

from tests.support.depot import FILES, NEW_HUB, SEED, Depot
from tests.support.github import GitHub

pytestmark = pytest.mark.slow
MORE = {"macros/old name.sql": "-- a macro\n", "load it.sh": "true\n", "macros/.keep": ""}


@pytest.fixture
def github():
    with GitHub(FILES | MORE) as server:
        yield server


@pytest.fixture
def depot(tmp_path, github):
    (tmp_path / "depot").mkdir()
    with Depot(tmp_path / "depot", github=github.settings) as made:
        made.break_with(NEW_HUB)
        yield made


def attach(depot, folder, script):
    """Attach the diff of a mended seed and of what `script` does. Returns the outcome, and the files."""
    clone = folder / "clone"
    for name, text in (FILES | MORE).items():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).write_text(text)
    steps = f"""
        git init -q; git add .; before=$(git write-tree)
        echo 7,east >> {SEED}; {script}
        git add -A; git diff --cached -C --find-copies-harder $before > ../fix.diff; rm -rf .git
    """
    subprocess.run(["sh", "-ec", steps], cwd=clone, check=True)
    return depot.dw("plan", "INC-1", "--as", "seed_owner", "--attach", str(folder / "fix.diff")), clone


@pytest.mark.parametrize(
    "script",
    [
        "mv 'macros/old name.sql' 'macros/new name.sql'",
        "cp models/stg_parcels.sql models/t.sql; cp models/zone_list.sql z.sql; echo >> z.sql",
        "chmod +x 'load it.sh'; rm macros/.keep",
        "touch 'seeds/empty größe.md'; echo x >> macros/.keep",
    ],
    ids=["rename", "copy", "mode and an empty file", "a new empty file"],
)
def test_the_pull_request_has_all_that_the_diff_does(depot, github, tmp_path, script):
    done, clone = attach(depot, tmp_path, script)
    assert done.status == 0, done.err
    depot.approve()
    depot.dw("tick")
    files = [file for file in clone.rglob("*") if file.is_file()]
    pushed = github.files(github.pulls[-1]["head"]["ref"])
    assert pushed == {str(file.relative_to(clone)): file.read_text() for file in files}
    executable = [file.name for file in files if file.stat().st_mode & 0o100]
    assert [path for path, mode in github.modes.items() if mode == "100755"] == executable


@pytest.mark.parametrize("script", ["printf '\\0\\1' > logo.png", "ln -s zones.csv seeds/link.csv"])
def test_a_diff_that_cannot_be_carried_whole_is_refused(depot, tmp_path, script):
    done, _ = attach(depot, tmp_path, script)
    assert done.status == 2
    assert "attach its address instead" in done.err
