"""The command for spans and boxes."""

from typing import Annotated

from cyclopts import Parameter

import agreekit as ak
from agreekit.cli.input import Input
from agreekit.cli.options import OUTPUT, By, Files, Iou, Uncertainty, columns
from agreekit.cli.printing import Output


def objects(
    *files: Files,
    by: By = None,
    iou: Iou = None,
    source: Input | None = None,
    uncertainty: Uncertainty | None = None,
    table: Annotated[str | None, Parameter(group=OUTPUT)] = None,
    output: Output | None = None,
) -> None:
    """Agreement on spans of text or on boxes (F1), with where it is lost.

    Parameters
    ----------
    table
        Show all of one table: coefficients, labels, raters, pairs or subjects.
    """
    output = output or Output()
    output.check(files)
    study = (source or Input()).study(files, by)
    fit = ak.by_group(ak.object_agreement, study, columns(by), iou=iou) if by else ak.object_agreement(study, iou=iou)
    output.emit(fit.to_report(**(uncertainty or Uncertainty()).keywords()), table)
