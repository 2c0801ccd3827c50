"""The report: which kind suits the data, and which format the file's name asks for."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from agreekit._util.writing import refuse_input_as_output, write_whole
from agreekit.analyses.table import AgreementTable, table
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.data.study import Study, group_columns
from agreekit.estimators.base import Estimator
from agreekit.inference.intervals import check_level
from agreekit.kernels.weights import Weight
from agreekit.measures.choice import analyses_for, analysis_of, chosen, refuse_unfollowed
from agreekit.measures.result import Result
from agreekit.messages.errors import AgreementError, collected, warn_of_doubts
from agreekit.messages.notices import note
from agreekit.messages.syntax import IN_PYTHON, Syntax
from agreekit.output.formats import FORMATS, extension_of
from agreekit.output.report.html import as_page
from agreekit.output.report.pages import fit_page, study_page
from agreekit.reading.api import as_ratings, as_study
from agreekit.reading.layout import for_variable
from agreekit.reading.shapes.placing import ONLY_VARIABLE
from agreekit.results.blocks import Block, Text
from agreekit.results.calls import Call, made_with
from agreekit.results.pictures import NO_GLYPHS

TITLE = "Agreement report"
_ONLY_TABLE = {"by", "coefficient", "per_label", "benchmark", "generalize"}
_ONLY_KAPPA = ("g", "feature_weights", "categories", "values")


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

    Each variable is analysed as in `table`. Several variables, categories rated in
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
    options: dict[str, Any] = {"by": by, "coefficient": coefficient, "per_label": per_label, "iou": iou}
    options |= {"benchmark": benchmark, "method": method, "generalize": generalize, "estimator": estimator}
    options |= {
        "weight": weight,
        "g": g,
        "categories": categories,
        "values": values,
        "feature_weights": feature_weights,
    }
    options = {name: list(one) if isinstance(one, Iterator) else one for name, one in options.items()}
    study, given = _study_of(data, group_columns(by), cluster), _given(options | {"cluster": cluster})
    call = Call.of("report", data, given | ({} if level == 0.95 else {"level": level}))
    with collected() as said:
        found = write_page(study, path, title, level, IN_PYTHON, call.text, **options)
    warn_of_doubts([*found.notices, *({NO_GLYPHS} & set(said))])
    return found


def write_page(
    study: Study,
    path: str | os.PathLike[str],
    title: str | None,
    level: float,
    syntax: Syntax,
    command: Callable[[tuple[Path, ...]], str],
    **options: Any,
) -> Result | AgreementTable:
    """`options` are those of `table` and of `kappa`. `command` gives what was typed, from the files that were read."""
    check_level(level)
    options, name = _given(options), study.variables[0]
    if not os.path.exists(path):
        # A name that cannot be used should not cost the wait. One that exists may be an input, which matters more.
        renderer_for(path)
    of_kappa = [one for one in _ONLY_KAPPA if one in options]
    found: Result | AgreementTable | None = None
    if len(study) == 1 and not (options.keys() & _ONLY_TABLE or study.by or study.conditions):
        own = {key: one if key in _ONLY_KAPPA else for_variable(one, name, [name]) for key, one in options.items()}
        scale = own.pop("categories", None), own.pop("values", None)
        ratings, choices = as_ratings(study), chosen({"interval": own.pop("method", None), **own})
        if of_kappa or _has_one_row(ratings, choices):
            analysis = analysis_of(ratings, *scale, **choices)
            refuse_unfollowed(choices, [analysis])
            if of_kappa and ratings.sessions and len(ratings.raters or ()) > 1 and analysis.measure.within is None:
                sentence = f"With `{of_kappa[0]}`, the report has no rows for the agreement within raters."
                ratings = ratings.noting([note("no-within-rows", sentence)])
            found = analysis.fit(ratings.noting(analysis.notices), *scale)
            sources, blocks = ratings.sources, fit_page(found, name, analysis, level, syntax)
    if found is None:
        if of_kappa:
            raise AgreementError(
                f"A report with the agreement table does not take `{of_kappa[0]}`. Leave it out, or report on one "
                "variable, without the options that only `table()` has."
                + (" For the table, give `categories` when reading." if of_kappa[0] == "categories" else ""),
                code="bad-option",
            )
        found = table(study, level=level, **options)
        sources, blocks = found._sources, study_page(found, syntax)
    if title is None:
        title = f"{TITLE}: {name}" if len(study) == 1 and name != ONLY_VARIABLE else TITLE
    refuse_input_as_output(path, sources)
    write_whole(path, renderer_for(path)(title, [*blocks, Text(made_with(command(sources)), is_hint=True)]))
    return found


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    unset = {"estimator": "auto", "g": 2, "per_label": False, "generalize": False, "by": []}
    return {
        name: one for name, one in options.items() if one is not None and not (name in unset and unset[name] == one)
    }


def _has_one_row(ratings: Ratings, choices: Mapping[str, Any]) -> bool:
    """Whether one fit, under its headline, says all that the agreement table would."""
    first = analyses_for(ratings, **choices)[0]
    is_by_label = first.scale == "sets" and "weight" not in choices
    return not (is_by_label or first.coefficient) and (ratings.sessions is None or first.scale == "measurement")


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
