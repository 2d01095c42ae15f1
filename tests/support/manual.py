"""The pages that users read, and the examples in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("example_*/README.md")])
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def blocks(page, *languages):
    return [text for language, text in _BLOCK.findall((ROOT / page).read_text()) if language in languages]


def example(page, language, containing):
    (found,) = (text for text in blocks(page, language) if containing in text)
    return found


def prose(page):
    return _BLOCK.sub("", (ROOT / page).read_text())
