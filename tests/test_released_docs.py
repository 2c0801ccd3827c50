"""The examples in the docs of release 0.1.0 still run and give their figures, in order. More may be printed."""

import re
import subprocess

import pytest
from examples import ROOT, needs_posix, run_examples

RELEASE = "e361c83"
MESSAGE = re.compile(r"Note:|Warning:|Error:|  For ")
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


# The changelog explains these.
CHANGED = {
    "1.5213, p = 0.2174": "1.4798, p = 0.2238",
    "-0.0687  0.3021": "-0.0713  0.3047",
    "-0.069, 0.302, 0.217]": "-0.071, 0.305, 0.224]",
    "-0.087, 'not enough data to tell'": "-0.087, 'worse, perhaps within the margin'",
    "227 subjects": "226 subjects",
    "113  0.2901  0.5460  0.8362": "113  0.2892  0.5480  0.8372",
    "227  0.1998  0.5951  0.7949": "226  0.1996  0.5967  0.7963",
    "454  0.1387  0.6275  0.7661": "452  0.1385  0.6291  0.7676",
}


def git(*arguments):
    """What git prints, or nothing where there is no git, no clone or no such commit."""
    try:
        return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, encoding="utf-8", check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""


PAGES = [
    name for name in git("ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs").split() if name.endswith(".md")
]


def figures(text):
    return [number for line in text.splitlines() if not MESSAGE.match(line) for number in NUMBER.findall(line)]


def stops(text):
    return any(line.startswith(("Error:", "Traceback")) for line in text.splitlines())


@needs_posix
@pytest.mark.skipif(not PAGES, reason="release 0.1.0 is not in this clone")
@pytest.mark.parametrize("page", PAGES)
def test_released_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = git("show", f"{RELEASE}:{page}")
    assert text
    for old, new in CHANGED.items():
        text = text.replace(old, new)
    for command in run_examples(text, page):
        assert stops(command.printed) == stops(command.expected), command
        assert command.status == (1 if stops(command.expected) else 0), command
        printed = iter(figures(command.printed))
        assert all(figure in printed for figure in figures(command.expected)), command
