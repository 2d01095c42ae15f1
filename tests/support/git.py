"""Commits in a scratch repository."""

import subprocess

_SETTINGS = ("user.name=Ana", "user.email=ana@example.com", "commit.gpgsign=false", "core.autocrlf=false")


def git(folder, *arguments, given=None):
    options = [part for setting in _SETTINGS for part in ("-c", setting)]
    done = subprocess.run(
        ["git", *options, *arguments], cwd=folder, input=given, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, subject, files):
    """Write the files, commit them alone, and give the short hash."""
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
    git(folder, "--literal-pathspecs", "add", "--", *files)
    git(folder, "commit", "-m", subject)
    return git(folder, "rev-parse", "--short", "HEAD")
