import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dw_core.errors import DwError
from dw_core.repairs.edits.diffs import Edit, apply_patch, read_diff, write_diff

EDITS = [
    Edit("seeds/crlf.csv", "a,b\r\n1,2\r\n", "a,b\r\n1,2\r\n3,4\r\n"),
    Edit("seeds/no newline.csv", "a,b\r\n1,2", "a,b\r\n1,2\r\n3,4"),
    Edit("models/größe.sql", "\ufeffselect 1\n\x0c\n-- a\u2028b\n", "\ufeffselect 2\n\x0c\n-- a\u2028b\n"),
    Edit('models/a"b.sql', "-- x\n++ y\nselect 1\n", "select 1\n"),
    Edit("tests/new.sql", None, "select 1\n"),
]


def git(folder, *arguments, given=""):
    return subprocess.run(
        ["git", *arguments], cwd=folder, input=given.encode(), capture_output=True, check=True
    )


@pytest.mark.parametrize(
    ("is_repository", "folder", "run_in"),
    [
        (True, "data/dbt", "."),
        (True, "data/dbt", "data/dbt"),
        (True, None, "data/dbt"),
        (False, None, "data/dbt"),
    ],
)
def test_git_applies_the_diff_byte_for_byte_and_takes_it_back(tmp_path, is_repository, folder, run_in):
    project = tmp_path / "data/dbt"
    for edit in EDITS[:-1]:
        (project / edit.path).parent.mkdir(parents=True, exist_ok=True)
        (project / edit.path).write_bytes(edit.before.encode())
    if is_repository:
        git(tmp_path, "init")
    diff = write_diff(EDITS, folder)

    git(tmp_path / run_in, "apply", given=diff)
    assert [(project / edit.path).read_bytes().decode() for edit in EDITS] == [edit.after for edit in EDITS]
    git(tmp_path / run_in, "apply", "-R", given=diff)
    assert [(project / edit.path).read_bytes().decode() for edit in EDITS[:-1]] == [
        e.before for e in EDITS[:-1]
    ]
    assert {patch.path for patch in read_diff(diff)} == {
        f"{folder}/{e.path}" if folder else e.path for e in EDITS
    }


TEXTS = st.lists(
    st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "++ d\n", "@@ e\n", "\\ f\n", "g"]), max_size=25
).map("".join)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(TEXTS, TEXTS, st.sampled_from(["\n", "\r\n"]))
def test_a_written_diff_reads_back_and_applies(before, after, newline):
    before, after = before.replace("\n", newline), f"{after}z".replace("\n", newline)
    (patch,) = read_diff(write_diff([Edit("a.sql", before, after)], ""))
    assert apply_patch(patch, before) == after


def test_a_patch_follows_lines_that_moved_and_keeps_the_files_line_endings():
    (patch,) = read_diff(write_diff([Edit("a", "1\r\n2\r\n", "1\r\nx\r\n2\r\n")], None))
    assert apply_patch(patch, "0\n1\n2\n") == "0\n1\nx\n2\n"
    with pytest.raises(DwError, match="a differs near line 1"):
        apply_patch(patch, "1\n3\n")


@pytest.mark.parametrize(
    ("diff", "complaint"),
    [
        ("", "not a unified diff"),
        ("select 1\nfrom t\n", "not a unified diff"),
        ("--- a/x\n+++ b/x\n", "has no change"),
        ("--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n-a\n", "cut short"),
        ("--- a/../x\n+++ b/../x\n@@ -1 +1 @@\n-a\n+b\n", "not a file of the repository"),
        ("--- /tmp/x\n+++ /tmp/x\n@@ -1 +1 @@\n-a\n+b\n", "not a file of the repository"),
    ],
)
def test_a_broken_diff_is_refused(diff, complaint):
    with pytest.raises(DwError, match=complaint):
        read_diff(diff)


EDIT = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"


@pytest.mark.parametrize("options", [(), ("--no-prefix",)])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_section_that_only_renames_a_file_is_read(tmp_path, options, newline):
    (tmp_path / "a").mkdir()
    before = {"a/old name.sql": "select 1\n", "both.sql": "1\n2\n3\n4\n5\n", "edited.sql": "a\n"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    tree = git(tmp_path, "write-tree").stdout.decode().strip()
    git(tmp_path, "mv", "a/old name.sql", "a/größe.sql")
    git(tmp_path, "mv", "both.sql", "both moved.sql")
    (tmp_path / "both moved.sql").write_text("1\n2\n3\n4\n6\n")
    (tmp_path / "edited.sql").write_text("b\n")
    diff = git(tmp_path, "diff", "--find-renames", *options, tree).stdout.decode().replace("\n", newline)

    patched = [(p.old_path, p.new_path, apply_patch(p, before[p.old_path])) for p in read_diff(diff)]
    assert patched == [
        ("a/old name.sql", "a/größe.sql", "select 1\n"),
        ("both.sql", "both moved.sql", "1\n2\n3\n4\n6\n"),
        ("edited.sql", "edited.sql", "b\n"),
    ]


@pytest.mark.parametrize(
    ("diff", "complaint"),
    [
        ("diff --git a/x b/y\nrename from x\nrename to ../y\n", "not a file of the repository"),
        (EDIT + EDIT.removesuffix("+b\n") + EDIT, "cut short at line 12"),
        (EDIT + "a stray line\n@@ -5 +5 @@\n-c\n+d\n", "cannot be read at line 8"),
    ],
)
def test_a_fault_in_any_section_refuses_the_whole_diff(diff, complaint):
    with pytest.raises(DwError, match=complaint):
        read_diff(diff)
