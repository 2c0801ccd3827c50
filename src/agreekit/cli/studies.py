"""The commands that take a whole study."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import agreekit as ak
from agreekit.analyses.inspection import inspection_of
from agreekit.analyses.table_plans import COEFFICIENTS
from agreekit.cli.input import Input
from agreekit.cli.options import (
    COEFFICIENT,
    OUTPUT,
    Benchmark,
    By,
    Files,
    Iou,
    Level,
    by_variable,
    columns,
    weight_from,
)
from agreekit.cli.printing import Output
from agreekit.estimators import ESTIMATORS
from agreekit.kernels.weights import WEIGHTS
from agreekit.output.files import refuse_input_as_output
from agreekit.reading.formats.paths import files_of
from agreekit.syntax import ON_COMMAND_LINE

_Weights = Annotated[
    list[str] | None,
    Parameter(
        group=COEFFICIENT, help=f"{', '.join(WEIGHTS)}, or a file with a matrix. For one variable: grade=linear."
    ),
]


_Coefficients = Annotated[
    list[str] | None,
    Parameter(group=COEFFICIENT, help=f"{', '.join(COEFFICIENTS)}. For one variable: grade=Gwet."),
]
_Estimators = Annotated[
    list[str] | None, Parameter(group=COEFFICIENT, help=f"How the kappas handle gaps: auto, {', '.join(ESTIMATORS)}.")
]


def table(
    *files: Files,
    by: By = None,
    coefficient: _Coefficients = None,
    weight: _Weights = None,
    estimator: _Estimators = None,
    per_label: Annotated[bool, Parameter(group=COEFFICIENT)] = False,
    iou: Iou = None,
    source: Input | None = None,
    level: Level = 0.95,
    generalize: Annotated[bool, Parameter(group=OUTPUT)] = False,
    benchmark: Benchmark = None,
    output: Output | None = None,
) -> None:
    """The agreement on each variable of a study, with a coefficient that suits its scale.

    Parameters
    ----------
    per_label
        For sets of labels, also give a kappa for each label.
    generalize
        Give intervals that also hold for other raters like these.
    """
    output = output or Output()
    output.check(files)
    if output.output is not None:
        refuse_input_as_output(output.output, [Path(text.rpartition("=")[2]) for text in weight or ()])
    result = ak.table(
        (source or Input()).study(files, by),
        by=columns(by) or None,
        coefficient=by_variable(coefficient, str),
        weight=by_variable(weight, weight_from),
        estimator=by_variable(estimator, str) or "auto",
        per_label=per_label,
        iou=iou,
        benchmark=benchmark,
        generalize=generalize,
        level=level,
    )
    output.emit(result.to_report())


def inspect(*files: Files, source: Input | None = None, output: Output | None = None) -> None:
    """How a file is read: what each column is taken for, and why."""
    output = output or Output()
    output.check(files)
    output.emit(inspection_of(files_of(files), (source or Input()).layout()).to_report(ON_COMMAND_LINE))
