"""Runs the examples on a page of the docs.

Blocks run in order in the current folder: `csv NAME` and `json NAME` write a file, `pycon` is a doctest, and in
`console` each line after "$ " is a command, with what it prints below it. `sh` blocks are too slow to run here.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)

needs_posix = pytest.mark.skipif(os.name == "nt", reason="the commands are written for a POSIX shell")


class Command(NamedTuple):
    line: str
    expected: str
    printed: str
    status: int


def shell(line, expected):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ran = subprocess.run(line, shell=True, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return Command(line, expected, ran.stdout, ran.returncode)


def run_examples(text, page_name):
    """Asserts that the doctests pass, and yields each command that ran for the caller to judge."""
    names = {}
    for language, name, body in BLOCK.findall(text):
        assert language in ("csv", "json", "pycon", "console", "sh", "text")
        if language in ("csv", "json"):
            Path(name).write_text(body, encoding="utf-8")
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(body, names, page_name, page_name, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            assert runner.run(example, clear_globs=False).failed == 0
            names = example.globs
        elif language == "console":
            for line, expected in COMMAND.findall(body):
                yield shell(line, expected)
