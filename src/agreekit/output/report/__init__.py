"""The report: which kind suits the data, and which format the file's name asks for."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

from agreekit._util.writing import refuse_input_as_output, write_whole
from agreekit.analyses.diagnose.measurements import are_measurements
from agreekit.analyses.per_label import are_sets
from agreekit.analyses.table import AgreementTable, table
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.data.study import Study, group_columns
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import check_level
from agreekit.kernels.weights import Weight
from agreekit.measures.icc import icc
from agreekit.measures.kappa import kappa
from agreekit.measures.objects import is_marked, object_agreement
from agreekit.measures.result import Result
from agreekit.messages.errors import AgreementError, AgreementWarning, refuse_unused, warn_of_doubts
from agreekit.messages.syntax import IN_PYTHON, Syntax
from agreekit.output.formats import FORMATS, extension_of
from agreekit.output.report.categories import kappa_page
from agreekit.output.report.html import as_page
from agreekit.output.report.measurements import icc_page
from agreekit.output.report.objects import objects_page
from agreekit.output.report.study import study_page
from agreekit.reading.api import as_ratings, as_study
from agreekit.reading.layout import for_variable
from agreekit.reading.shapes.placing import ONLY_VARIABLE
from agreekit.results.blocks import Block

TITLE = "Agreement report"
_ONLY_TABLE = ("by", "coefficient", "per_label", "benchmark", "generalize")


def report(
    data: Any,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    by: str | Sequence[str] | None = None,
    coefficient: str | Mapping[str, str] | None = None,
    per_label: bool = False,
    iou: float | None = None,
    benchmark: str | None = None,
    method: str | Mapping[str, str] | None = None,
    generalize: bool = False,
    estimator: str | Estimator | Mapping[str, str] = "auto",
    weight: Weight | None = None,
    g: int = 2,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
    feature_weights: Any = None,
    level: float = 0.95,
) -> Result | AgreementTable:
    """Write the coefficients, plots, diagnostics and a methods paragraph as one web page or Word document.

    Measurements lead with the ICC, unless an option of `kappa` is given. Several variables, categories rated in
    sessions, sets of labels, and the options `by`, `coefficient`, `per_label`, `benchmark` and `generalize` give the
    agreement table, a forest plot and a section for each variable.

    Args:
        data: A `Study`, `Ratings`, or anything with a row per subject and a column per rater.
        path: The file to write, .html or .docx. It may not be an input.
        title: The heading.
        level: The confidence level.

    The other options are those of `table` and of `kappa`. A report with the agreement table takes only the former.

    Returns:
        What the report is about: the result of `kappa`, `icc` or `table`.

    Example:
        >>> import agreekit as ak
        >>> round(float(ak.report(ak.read(ak.EXAMPLE), "report.html")), 2)
        0.46
    """
    options: dict[str, Any] = {"estimator": estimator, "weight": weight, "g": g, "feature_weights": feature_weights}
    columns = group_columns(by)
    study = _study_of(data, columns, cluster)
    options |= {"categories": categories, "values": values, "by": columns, "coefficient": coefficient, "iou": iou}
    options |= {"per_label": per_label, "benchmark": benchmark, "generalize": generalize}
    found = write_page(study, path, title, level, IN_PYTHON, method=method, **options)
    warn_of_doubts(found.notices)
    return found


def write_page(
    study: Study,
    path: str | os.PathLike[str],
    title: str | None,
    level: float,
    syntax: Syntax,
    iou: float | None,
    method: str | Mapping[str, str] | None,
    **options: Any,
) -> Result | AgreementTable:
    """`options` are those of `table` and of `kappa`."""
    check_level(level)
    of_table = {name: options.pop(name) for name in _ONLY_TABLE}
    ratings = (
        as_ratings(study) if len(study) == 1 and not any((*of_table.values(), study.by, study.conditions)) else None
    )
    if len(study) == 1:
        variables = list(study.variables)
        options["weight"] = for_variable(options["weight"], variables[0], variables)
        options["estimator"] = for_variable(options["estimator"], variables[0], variables) or "auto"
        method = for_variable(method, variables[0], variables)
    refuse_input_as_output(path, ratings.sources if ratings else ())
    render = renderer_for(path)
    found: Result | AgreementTable | None = None
    only_kappa = [name for name in _changed(options) if name not in ("weight", "estimator")]
    name = study.variables[0] if len(study) == 1 else ONLY_VARIABLE
    with warnings.catch_warnings():
        # The page shows the main fit's doubts; those of the fits around it would only repeat them.
        warnings.simplefilter("ignore", AgreementWarning)
        if ratings is not None:
            by_label = options["weight"] is None and not only_kappa and are_sets(ratings)
            if not by_label and (only_kappa or ratings.sessions is None or are_measurements(ratings)):
                found, blocks = _on_one_variable(ratings, level, syntax, iou, cast(str | None, method), options)
        elif only_kappa:
            raise AgreementError(
                f"A report with the agreement table does not take `{only_kappa[0]}`. Leave it out, or report on one "
                "variable, without the options that only `table()` has."
                + " For the table, give `categories` when reading."
                * (only_kappa[0] == "categories"),
                code="bad-option",
            )
        if found is None:
            weight, estimator = options["weight"], options["estimator"]
            found = table(study, weight=weight, estimator=estimator, iou=iou, method=method, level=level, **of_table)
            refuse_input_as_output(path, found.sources)
            blocks = study_page(found, weight, syntax)
        if title is None:
            title = TITLE + f": {name}" * (name != ONLY_VARIABLE)
        write_whole(path, render(title, blocks))
    return found


def _study_of(data: Any, by: Sequence[str], cluster: Any) -> Study:
    if cluster is None and (by or isinstance(data, Study)):
        return as_study(data, by)
    try:
        return as_study(as_ratings(data, cluster))
    except AgreementError as error:
        if error.notice.code not in ("several-variables", "several-conditions") or cluster is not None:
            raise
    return as_study(data)


def renderer_for(path: str | os.PathLike[str]) -> Callable[[str, Sequence[Block]], bytes]:
    if (extension := extension_of(path)) == "docx":
        from agreekit.output.report.word import as_document

        return as_document
    if extension in FORMATS and extension != "html":
        raise AgreementError(
            f"The report is a web page or a Word document, so it cannot be saved as .{extension}. Choose a name that "
            "ends in .html or .docx.",
            code="unknown-format",
        )
    return as_page


def _on_one_variable(
    ratings: Ratings, level: float, syntax: Syntax, iou: float | None, method: str | None, options: dict[str, Any]
) -> tuple[Result, list[Block]]:
    if not _changed(options) and is_marked(ratings):
        matched = object_agreement(ratings, iou=iou).with_interval(method)
        return matched, objects_page(matched, level, syntax)
    if not is_marked(ratings):
        refuse_unused("spans and boxes", iou=iou)
    if not _changed(options) and are_measurements(ratings):
        measured = icc(ratings).with_interval(method)
        return measured, icc_page(measured, level, syntax)
    fit = kappa(ratings, **options).with_interval(method)
    return fit, kappa_page(fit, options["weight"], level, syntax)


def _changed(options: dict[str, Any]) -> list[str]:
    """The options of `kappa` that the user set."""
    defaults = {"estimator": "auto", "g": 2}
    return [
        name for name, value in options.items() if (value != defaults[name] if name in defaults else value is not None)
    ]
