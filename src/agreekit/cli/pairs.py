"""The command for two raters."""

from typing import Annotated

from cyclopts import Parameter

import agreekit as ak
from agreekit.cli.input import Input
from agreekit.cli.options import OUTPUT, Files, Level
from agreekit.cli.printing import Output
from agreekit.reading.api import Expected


def crosstab(
    *files: Files,
    reference: str | None = None,
    table: Annotated[str | None, Parameter(group=OUTPUT)] = None,
    source: Input | None = None,
    level: Level = 0.95,
    output: Output | None = None,
) -> None:
    """Two raters' counts and agreement per category, or accuracy against a reference.

    Parameters
    ----------
    reference
        The rater who is taken to be right. Each of the others is set against this one.
    table
        Show one table: figures, counts or tests.
    """
    output = output or Output()
    output.check(files)
    ratings = (source or Input()).read(files, Expected(raters=() if reference is None else (reference,)))
    output.emit(ak.crosstab(ratings, reference, level=level).to_report(), table)
