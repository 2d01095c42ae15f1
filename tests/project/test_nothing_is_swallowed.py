"""Diagnosis and planning carry on after an error, so each that they catch must leave a trace."""

import ast
import re
from pathlib import Path

import dw_core

CORE = Path(dw_core.__file__).parent


def test_every_error_that_diagnosis_catches_is_logged_or_raised():
    silent = []
    for folder in "diagnosis", "repairs", "runtime/repair", "sql":
        for file in (CORE / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text())):
                if isinstance(node, ast.ExceptHandler):
                    if not re.search(r"\braise\b|\b_?log[._]", ast.unparse(node)):
                        silent.append(f"{file.name}:{node.lineno}")
                # Text that does not parse as a time is a value, and no error.
                elif isinstance(node, ast.withitem) and re.match(
                    r"suppress\((?!ValueError)", ast.unparse(node)
                ):
                    silent.append(f"{file.name}:{node.context_expr.lineno}")
    assert silent == []
