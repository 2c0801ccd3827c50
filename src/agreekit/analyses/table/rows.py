"""The rows of the agreement table, as they are worked out."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import Any

from agreekit._util.progress import one_by_one
from agreekit._util.text import show
from agreekit.analyses.compare import Comparison
from agreekit.analyses.groups import ABOUT_OTHER_FIGURES, equality_test, no_estimate, of_groups
from agreekit.analyses.per_label import label_by_label, labels_in_sets
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.kernels.chance import coefficient_called
from agreekit.measures.choice import Analysis, analyses_for
from agreekit.measures.kappa import Kappa
from agreekit.measures.result import Result
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note
from agreekit.reading.api import as_ratings
from agreekit.reading.remembered import MISFIT
from agreekit.results.benchmark_words import in_words

BETWEEN = "between raters"
WITHIN = "within raters"
_MOST_RATERS_SINGLY, _MOST_CONDITIONS = 20, 12
_THESE_RATERS = note(
    "within-these-raters",
    "Within raters, the intervals hold for these raters only, except that of the ICC pooled over raters.",
)

Reader = Callable[[], Ratings]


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
    condition: str | None = None
    # Beside an ICC: the measurement error, the minimal detectable change, and the error in percent of the mean.
    sem: float | None = None
    mdc: float | None = None
    cv: float | None = None

    @property
    def can_generalize(self) -> bool:
        """A fit within raters has sessions in the place of raters, unless it is the ICC's own form."""
        return self.comparison == BETWEEN or self.coefficient == "within"


@dataclass
class Draft:
    level: float
    generalize: bool = False
    benchmark: str | None = None
    rows: list[Row] = field(default_factory=list)
    fits: list[Result | None] = field(default_factory=list)
    # Each test that groups agree equally well, with the row of the whole.
    tests: list[tuple[Row, Comparison]] = field(default_factory=list)
    # Each comparison of two conditions, with their rows.
    differences: list[tuple[Row, Row, Comparison]] = field(default_factory=list)
    analyses: list[Analysis] = field(default_factory=list)
    notices: dict[str, list[Notice]] = field(default_factory=dict)
    errors: list[AgreementError] = field(default_factory=list)
    sources: tuple[Path, ...] = ()
    # Whether the labels of some variable have rows of their own.
    has_labels: bool = False

    def add_variable(
        self, name: str, study: Study, parts: Mapping[str, Study], choices: Mapping[str, Any], per_label: bool
    ) -> None:
        self.notices[name] = []
        try:
            ratings = study[name]
            ratings = ratings if isinstance(ratings, Ratings) else as_ratings(ratings, reduce=Kappa().reduce)
            analyses = analyses_for(ratings, **choices)
            labels = labels_in_sets(ratings) if per_label or analyses[0].by_label else []
            if analyses[0].by_label and not labels:
                raise AgreementError("Every set of labels is empty.", code="undefined")
        except AgreementError as error:
            if error.notice.code in (MISFIT, "bad-option"):
                raise
            self.notices[name] += self._add_problem(Row(name), error)
            return
        self.sources, self.has_labels = ratings.sources, self.has_labels or bool(labels)
        self.notices[name] += analyses[0].notices
        self.analyses += analyses
        start = len(self.rows)
        for condition, own in ratings.by_condition().items() or [(None, ratings)]:
            groups = {group: partial(_part, part, name, condition) for group, part in parts.items()}
            blank = Row(name, condition=condition)
            self._add_comparisons(blank, own, groups, [one for one in analyses if not one.by_label])
            if labels:
                self._add_labels(blank, own, groups, labels, analyses[0], choices)
        if len(ratings.conditions) > _MOST_CONDITIONS:
            sentence = (
                f"There are no differences between more than {_MOST_CONDITIONS} conditions. Pick some with `where`."
            )
            self.notices[name].append(note("no-test", sentence))
        elif ratings.conditions:
            self.notices[name] += self._add_differences(start)

    def _add_differences(self, start: int) -> list[Notice]:
        """Between each two of the rows from `start` on that differ only in their condition."""
        alike: dict[tuple[str | None, ...], list[tuple[Row, Result]]] = {}
        for row, fit in zip(self.rows[start:], self.fits[start:], strict=True):
            if fit is not None and row.problem is None:
                key = row.variable, row.group, row.comparison, row.scale, row.coefficient
                alike.setdefault(key, []).append((row, fit))
        notices = []
        for (first, one), (second, other) in (pair for rows in alike.values() for pair in combinations(rows, 2)):
            fits = {str(first.condition): one, str(second.condition): other}
            generalize = self.generalize and first.can_generalize
            test, cautions = equality_test(fits, first.coefficient, level=self.level, generalize=generalize)
            self.differences += [] if test is None else [(first, second, test)]
            notices += cautions
        return notices

    def _add_labels(
        self,
        blank: Row,
        ratings: Ratings,
        groups: Mapping[str, Reader],
        labels: list[Any],
        of_sets: Analysis,
        choices: Mapping[str, Any],
    ) -> None:
        in_group = cache(lambda group: list(label_by_label(groups[group](), labels)))
        choices = {**choices, "weight": "nominal", "coefficient": of_sets.coefficient or "kappa"}
        with one_by_one("Labels", range(len(labels))) as places:
            for place, presence in zip(places, label_by_label(ratings, labels), strict=False):
                own = {group: partial(lambda group, place: in_group(group)[place], group, place) for group in groups}
                name, analyses = f"{blank.variable}: {show(labels[place])}", analyses_for(presence, **choices)
                self.analyses += analyses
                self._add_comparisons(replace(blank, variable=name), presence, own, analyses)

    def _add_comparisons(
        self, first: Row, ratings: Ratings, groups: Mapping[str, Reader], analyses: list[Analysis]
    ) -> None:
        notices: list[Notice] = []
        is_whole = all(one.measure.has_facets for one in analyses)
        for comparison, rater in [(BETWEEN, None)] if is_whole else _comparisons(ratings):
            for analysis in analyses:
                blank, view = replace(first, comparison=comparison, scale=analysis.scale), _as_given
                if comparison == WITHIN and analysis.measure.within and len(ratings.raters or ()) > 1:
                    analysis = replace(analysis, coefficient=analysis.measure.within)
                elif comparison != BETWEEN:
                    view = partial(Ratings.within_raters, rater=rater)
                overall = self.add(
                    _with_raters(blank, lambda: ratings), analysis, _fitted(analysis, view, lambda: ratings)
                )
                own = {name: read for name, read in groups.items() if _has_comparison(read, comparison, rater)}
                notices += [*overall, *self._add_groups(blank, analysis, view, own, overall)] if own else overall
        self.notices.setdefault(first.variable, []).extend(
            one if first.condition is None or one in ratings.notices else one.about(first.condition) for one in notices
        )

    def _add_groups(
        self,
        blank: Row,
        analysis: Analysis,
        view: Callable[[Ratings], Ratings],
        groups: Mapping[str, Reader],
        said: list[Notice],
    ) -> list[Notice]:
        if isinstance(analysis.measure, Kappa) and analysis.coefficient is None:
            analysis = replace(analysis, measure=replace(analysis.measure, headline_only=True))
        with one_by_one("Groups", groups.items()) as each:
            found = {group: _fitted(analysis, view, read) for group, read in each}
        fits = {group: fit for group, fit in found.items() if isinstance(fit, Result)}
        fits = analysis.with_one_estimator(fits, lambda group: view(groups[group]()), self.fits[-1])
        start = len(self.rows)
        by_group = {
            group: self.add(_with_raters(replace(blank, group=group), groups[group]), analysis, fits.get(group, one))
            for group, one in found.items()
        }
        named = [row for row in self.rows[start:] if row.problem is None]
        test, cautions = equality_test(
            {str(row.group): fits[str(row.group)] for row in named},
            named[0].coefficient if named else None,
            method=analysis.interval,
            generalize=self.generalize and all(row.can_generalize for row in named),
        )
        if test is not None:
            self.tests.append((blank, test))
        return [*of_groups(by_group, said), *cautions]

    def add(self, blank: Row, analysis: Analysis, fit: Result | AgreementError) -> list[Notice]:
        """One row. Returns what there is to say about it."""
        if isinstance(fit, AgreementError):
            return self._add_problem(blank, fit)
        wanted, is_within = analysis.coefficient, analysis.coefficient == "within"
        try:
            if is_within and wanted not in fit.coefficients:
                raise AgreementError("No rater measured a subject twice, so there is no agreement within raters.")
            name = reported(analysis, fit)
            generalize = self.generalize and replace(blank, coefficient=name).can_generalize
            _, rules, on_interval = fit._interval_rules(None, generalize)
            lower, upper = rules[name](self.level)
        except AgreementError as error:
            return self._add_problem(blank, error)
        undefined = (one.sentence for one in fit._first_notices if one.code == "undefined")
        row = replace(
            blank,
            subjects=fit._compared_for(name),
            raters=blank.raters or fit.raters,
            exact_agreement=None if math.isnan(fit.exact_agreement) else fit.exact_agreement,
            coefficient=name,
            weight=fit.weight,
            estimator=fit.estimator,
            estimate=fit.estimate[name],
            se=fit.se[name],
            lower=lower,
            upper=upper,
            benchmark=in_words(self.benchmark, lower, upper)
            if self.benchmark and fit._suits_benchmarks(name)
            else None,
            **fit._error_beside(name),
            problem=next(undefined, None) if math.isnan(fit.estimate[name]) else None,
        )
        self.rows.append(row)
        self.fits.append(fit)
        unsaid = set(ABOUT_OTHER_FIGURES)
        if generalize or row.comparison != BETWEEN:
            unsaid.add("raters-differ")
        if is_within and not row.problem:
            unsaid |= {"undefined", "sessions-apart", "raters-not-linked"}
        notices = [notice for notice in (*fit._first_notices, *on_interval) if notice.code not in unsaid]
        return notices if generalize == self.generalize else [*notices, _THESE_RATERS]

    def _add_problem(self, blank: Row, error: AgreementError) -> list[Notice]:
        self.errors.append(error)
        self.rows.append(replace(blank, problem=error.notice.sentence))
        self.fits.append(None)
        return [no_estimate(error)]


def _comparisons(ratings: Ratings) -> Iterator[tuple[str, str | None]]:
    """Each with the one rater that it is about, if any."""
    raters = ratings.raters or ()
    if ratings.sessions is None or len(raters) != 1:
        yield BETWEEN, None
    if ratings.sessions is not None and raters:
        yield WITHIN, None
        if len(raters) > 1 and len(repeating := ratings.repeating_raters()) <= _MOST_RATERS_SINGLY:
            yield from ((f"within {rater}", rater) for rater in repeating)


def _part(group: Study, variable: str, condition: str | None) -> Ratings:
    ratings: Ratings | None = group[variable] if condition is None else group[variable].by_condition().get(condition)
    if ratings is None:
        raise AgreementError("This group has no ratings under this condition.", code="empty-group")
    return ratings


def _has_comparison(read: Reader, comparison: str, rater: str | None) -> bool:
    """A group has no row within raters who never repeated a rating there."""
    if comparison == BETWEEN:
        return True
    with suppress(AgreementError):
        return any(rater in (None, name) for name in read().repeating_raters())
    return False


def _with_raters(row: Row, read: Reader) -> Row:
    """Within raters, a fit counts the sessions as its raters."""
    if row.comparison == BETWEEN:
        return row
    return replace(row, raters=len(read().repeating_raters()) if row.comparison == WITHIN else 1)


def _as_given(ratings: Ratings) -> Ratings:
    return ratings


def _fitted(analysis: Analysis, view: Callable[[Ratings], Ratings], read: Reader) -> Result | AgreementError:
    try:
        return analysis.fit(view(read()))
    except AgreementError as error:
        return error


def reported(analysis: Analysis, fit: Result) -> str:
    """The coefficient that a row gives. Where raters are not linked, only the one-way ICC has a value."""
    if analysis.coefficient:
        return coefficient_called(analysis.coefficient, fit.coefficients)
    is_unlinked = any(notice.code == "raters-not-linked" for notice in fit._first_notices)
    return "ICC(1,1)" if is_unlinked and "ICC(1,1)" in fit.coefficients else fit.headline
