"""The commands that take a whole study."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import agreekit as ak
from agreekit.analyses.inspection import inspection_of
from agreekit.cli.input import Input
from agreekit.cli.options import COEFFICIENT, Files, Level, by_variable, weight_from
from agreekit.cli.printing import Output
from agreekit.kernels.weights import WEIGHTS
from agreekit.output.files import refuse_input_as_output
from agreekit.reading.api import study_from
from agreekit.reading.formats.paths import files_of
from agreekit.syntax import ON_COMMAND_LINE

_Weights = Annotated[
    list[str] | None,
    Parameter(
        group=COEFFICIENT, help=f"{', '.join(WEIGHTS)}, or a file with a matrix. For one variable: grade=linear."
    ),
]


def table(
    *files: Files,
    weight: _Weights = None,
    source: Input | None = None,
    level: Level = 0.95,
    output: Output | None = None,
) -> None:
    """The agreement on each variable of a study, with a coefficient that suits its scale."""
    output = output or Output()
    output.check(files)
    if output.output is not None:
        refuse_input_as_output(output.output, [Path(text.rpartition("=")[2]) for text in weight or ()])
    study = study_from(files_of(files), (source or Input()).layout(), scan_large=True)
    output.emit(ak.table(study, weight=by_variable(weight, weight_from), level=level).to_report())


def inspect(*files: Files, source: Input | None = None, output: Output | None = None) -> None:
    """How a file is read: what each column is taken for, and why."""
    output = output or Output()
    output.check(files)
    output.emit(inspection_of(files_of(files), (source or Input()).layout()).to_report(ON_COMMAND_LINE))
