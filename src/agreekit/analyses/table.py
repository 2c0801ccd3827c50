"""The agreement table: a row for each variable of a study."""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

from agreekit.analyses.table_layout import Layout
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.errors import AgreementError, warn_of_doubts
from agreekit.exports import Exportable
from agreekit.findings import Report, Table
from agreekit.inference.intervals import check_level, holds_for
from agreekit.inference.result import Result
from agreekit.kernels.weights import Weight, weight_name
from agreekit.measures.base import Measure
from agreekit.measures.icc import Icc
from agreekit.measures.kappa import WEIGHT_OF_KIND, Kappa
from agreekit.measures.krippendorff import Krippendorff
from agreekit.measures.lists import settle_lists
from agreekit.measures.near_misses import behave_as_codes
from agreekit.measures.run import run
from agreekit.notices import Notice, Remedy, note, warning
from agreekit.reading.api import as_ratings, read_study
from agreekit.reading.layout import for_variable
from agreekit.reading.lazy.ratings import LazyRatings
from agreekit.reading.shapes.placing import ONLY_VARIABLE
from agreekit.text import count, listing, quote

_NO_TESTS = Table(("variable", "comparison", "scale", "coefficient", "statistic", "df", "p_value"), [])
BETWEEN, WITHIN = "between raters", "within raters"


@dataclass(frozen=True)
class Row:
    """`subjects` were rated twice or more. A row with no estimate has a `problem`."""

    variable: str
    group: str | None = None
    comparison: str = BETWEEN
    scale: str | None = None
    subjects: int | None = None
    raters: int | None = None
    exact_agreement: float | None = None
    coefficient: str | None = None
    weight: str | None = None
    estimator: str | None = None
    estimate: float = math.nan
    se: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    benchmark: str | None = None
    problem: str | None = None


@dataclass(frozen=True, repr=False, eq=False)
class AgreementTable(Exportable):
    rows: tuple[Row, ...]
    level: float
    notices: tuple[Notice, ...]
    sources: tuple[Path, ...]
    # The fit behind each row, or None where it has a problem.
    fits: tuple[Result | None, ...] = ()
    # The columns that the groups come from, and for each variable the test that its groups agree equally well.
    by: tuple[str, ...] = ()
    tests: Table = _NO_TESTS

    def to_report(self) -> Report:
        table = Table(tuple(field.name for field in fields(Row)), [astuple(row) for row in self.rows])
        facts = {
            "Read": count(len({row.variable for row in self.rows}), "variable"),
            "Interval": f"{100 * self.level:g}%, {holds_for()}",
        }
        layout = Layout(self.rows, self.fits, self.level, self.by, self.tests)
        return Report(facts, {"rows": table}, self.notices, layout.on_screen(), None, self.sources, layout.published)


def table(study: Any, *, weight: Weight | None = None, level: float = 0.95) -> AgreementTable:
    """The agreement on each variable of a study, with a coefficient that suits its scale.

    Args:
        study: A `Study`, one variable's `Ratings`, or anything that `read_study` reads with no options.
        weight: A weight as for `kappa` in place of the scale's own, or a dict of them by variable.
        level: The confidence level.

    Returns:
        An `AgreementTable`, whose `rows` have a variable, a coefficient, its estimate and its interval.

    Example:
        >>> import agreekit as ak
        >>> sheet = {"cyst_rater1": [0, 1, 1, 0], "cyst_rater2": [0, 1, 0, 0]}
        >>> sheet |= {"edema_rater1": [1, 1, 0, 0], "edema_rater2": [1, 1, 0, 0]}
        >>> [(row.variable, row.estimate) for row in ak.table(sheet).rows]
        [('cyst', 0.5), ('edema', 1.0)]
    """
    check_level(level)
    if isinstance(study, Ratings | LazyRatings):
        ratings = study
        study = Study({ONLY_VARIABLE: lambda: ratings})
    elif not isinstance(study, Study):
        study = read_study(study)
    rows: list[Row] = []
    by_variable: dict[str, list[Notice]] = {}
    errors: list[AgreementError] = []
    sources: tuple[Path, ...] = ()
    for name in study:
        own_weight, notices = for_variable(weight, name, list(study.variables)), by_variable.setdefault(name, [])
        if own_weight is not None:
            weight_name(own_weight)
        try:
            ratings = as_ratings(study[name], reduce=Kappa().reduce)
            sources, plans = ratings.sources, _plans(ratings, own_weight)
        except AgreementError as error:
            errors.append(error)
            rows.append(Row(name, problem=error.notice.sentence))
            notices.append(_as_warning(error))
            continue
        for comparison, compared in _comparisons(ratings):
            for scale, measure in plans:
                try:
                    rows.append(_row(name, comparison, scale, measure, compared, ratings, level, notices))
                except AgreementError as error:
                    errors.append(error)
                    rows.append(Row(name, None, comparison, scale, problem=error.notice.sentence))
                    notices.append(_as_warning(error))
    if len(errors) == len(rows):
        raise errors[0]
    found = (*study.notices, *_gathered(by_variable, study.notices), *_if_two_scales(rows))
    warn_of_doubts(found)
    return AgreementTable(tuple(rows), level, found, sources)


def _plans(ratings: Ratings, weight: Weight | None) -> list[tuple[str, Measure]]:
    """The kinds of scale that the ratings may be on, each with its coefficient."""
    scale = settle_lists(ratings, Kappa(weight=weight).compares_lists).scale
    kind = scale.kind
    if kind == "measurement" and scale.stated_kind is None and weight is None and behave_as_codes(ratings):
        return [("nominal", Kappa(weight="nominal")), ("measurement", Icc())]
    if kind == "measurement" and weight is None:
        return [(kind, Icc())]
    if weight is not None:
        return [("ordinal" if scale.may_be_grades and weight_name(weight) != "nominal" else kind, Kappa(weight=weight))]
    if kind == "sets":
        return [(kind, Krippendorff("masi"))]
    return [(one, Kappa(weight=WEIGHT_OF_KIND.get(one))) for one in [kind, *["ordinal"] * scale.may_be_grades]]


def _comparisons(ratings: Ratings) -> Iterator[tuple[str, Ratings]]:
    if ratings.sessions is None or ratings.raters is None or len(ratings.raters) > 1:
        yield BETWEEN, ratings
    if ratings.sessions is not None and ratings.raters is not None:
        yield WITHIN, ratings.within_raters()


def _row(
    name: str,
    comparison: str,
    scale: str,
    measure: Measure,
    compared: Ratings,
    whole: Ratings,
    level: float,
    notices: list[Notice],
) -> Row:
    fit = run(measure, compared)
    notices += fit.first_notices
    raters = fit.raters if comparison == BETWEEN else len(whole.raters or ())
    return Row(
        name,
        None,
        comparison,
        scale,
        fit.compared_subjects,
        raters,
        None if math.isnan(fit.exact_agreement) else fit.exact_agreement,
        fit.headline,
        fit.weight,
        fit.estimator,
        float(fit),
        fit.se[fit.headline],
        *fit.confint(level)[fit.headline],
    )


def _as_warning(error: AgreementError) -> Notice:
    return warning(error.notice.code, f"There is no estimate. {error.notice.sentence}", *error.notice.remedies)


def _gathered(by_variable: dict[str, list[Notice]], shared: tuple[Notice, ...]) -> list[Notice]:
    """Each notice once, under the names of the variables that it is about."""
    about: dict[Notice, dict[str, None]] = {}
    for name, notices in by_variable.items():
        for notice in notices:
            if notice not in shared:
                about.setdefault(notice, {})[name] = None
    return [
        notice.about(listing(names, most=12)) if len(by_variable) > 1 else notice for notice, names in about.items()
    ]


def _if_two_scales(rows: list[Row]) -> list[Notice]:
    scales: dict[str, set[str | None]] = {}
    for row in rows:
        scales.setdefault(row.variable, set()).add(row.scale)
    if not (names := [name for name, kinds in scales.items() if len(kinds) > 1]):
        return []
    sentence = (
        f"The ratings of {listing(map(quote, names), most=12)} may be codes or may have an order, so there is a row "
        "for each case. Report the one that is true of the scale."
    )
    return [note("scale-open", sentence, Remedy("To get only that row, name the kind with", scale=...))]
