"""A command is offered only if the command line reads it back as the options that the app used."""

import shlex

import pytest

from agreekit.app.job import Job
from agreekit.cli.options import by_variable
from agreekit.messages.syntax import split

NAMES = ["grade", "pain, left", 'size: "mm"', "-x", "pain (0=no, 1=yes)", "size >=5", "urgent!", '"a" or b', 'a, "b"']
LABELS = [["7"], ["-1", "a, b"], ["<=5", ">=6"], ["9=unknown"], ["1=low", "2=high"]]


@pytest.mark.parametrize("name", [None, *NAMES])
def test_a_command_is_withheld_just_when_it_would_be_misread(name):
    for labels in LABELS:
        value = labels if name is None else {name: labels}
        job = Job("table", (), {"categories": value}, {})
        text = shlex.split(job.command)[-1].removeprefix("--categories=")
        assert (job.beyond_the_command is None) == (by_variable([text], split) == value), labels
