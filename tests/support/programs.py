"""System programs that tests need."""

import os
import shutil

import pytest


def require(*names, package, path=None):
    """The first of `names` that is installed. Without one the test is skipped, or in CI fails."""
    for name in names:
        if found := shutil.which(name) or (path and shutil.which(name, path=path)):
            return found
    message = f"{names[0]} is not installed. Get it with: sudo apt-get install {package}"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def chromium():
    return require("chromium", "google-chrome", package="chromium")
