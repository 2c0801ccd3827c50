"""The rows of the agreement table, as they are worked out."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from agreekit._util.progress import one_by_one
from agreekit._util.text import show
from agreekit.analyses.groups import ABOUT_OTHER_FIGURES, equality_test, gathered, no_estimate, of_a_group
from agreekit.analyses.per_label import label_by_label, labels_in_sets
from agreekit.data.ratings import Ratings
from agreekit.data.study import Study
from agreekit.estimators import named_estimator
from agreekit.kernels.chance import CHANCE_MODELS, coefficient_called
from agreekit.measures.choice import Choice, RowPlan, plans_for, takes_order_as_grades
from agreekit.measures.icc import Icc
from agreekit.measures.kappa import Kappa
from agreekit.measures.kappa.default_estimator import with_one_estimator
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note
from agreekit.reading.api import as_ratings
from agreekit.reading.remembered import MISFIT
from agreekit.results.benchmark_words import in_words

BETWEEN, WITHIN = "between raters", "within raters"
_MOST_RATERS_SINGLY = 20
_THESE_RATERS = note(
    "within-these-raters",
    "Within raters, the intervals hold for these raters only, except that of the ICC pooled over raters.",
)
_ORDER_AS_GRADES = note(
    "order-as-grades",
    "The categories were taken for grades in the order given, so a near miss gets credit.",
    Remedy("If they have no order, add", scale="nominal"),
    Remedy("For the same weights in other analyses, add", scale="ordinal"),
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

    @property
    def can_generalize(self) -> bool:
        """A fit within raters has sessions in the place of raters, unless it is the ICC's own form."""
        return self.comparison == BETWEEN or self.coefficient == "within"


@dataclass
class Draft:
    level: float
    generalize: bool
    benchmark: str | None
    rows: list[Row] = field(default_factory=list)
    fits: list[Result | None] = field(default_factory=list)
    tests: list[tuple[Any, ...]] = field(default_factory=list)
    notices: dict[str, list[Notice]] = field(default_factory=dict)
    errors: list[AgreementError] = field(default_factory=list)
    sources: tuple[Path, ...] = ()
    # Whether the labels of some variable have rows of their own.
    has_labels: bool = False

    def add_variable(
        self, name: str, study: Study, parts: Mapping[str, Study], choice: Choice, per_label: bool
    ) -> None:
        self.notices[name] = []
        try:
            ratings = study[name]
            ratings = ratings if isinstance(ratings, Ratings) else as_ratings(ratings, reduce=Kappa().reduce)
            choice = choice.completed(ratings.choices)
            plans = [replace(plan, interval=choice.interval) for plan in plans_for(ratings, choice)]
            labels = labels_in_sets(ratings) if per_label or not plans else []
            if not (plans or labels):
                raise AgreementError("Every set of labels is empty.", code="undefined")
        except AgreementError as error:
            if error.notice.code == MISFIT:
                raise
            self.notices[name] += self._add_problem(Row(name), error)
            return
        self.sources, self.has_labels = ratings.sources, self.has_labels or bool(labels)
        self.notices[name] += [_ORDER_AS_GRADES] * takes_order_as_grades(ratings, choice)
        coefficient = choice.coefficient if choice.coefficient in CHANCE_MODELS else None
        of_label = RowPlan("nominal", Kappa(choice.estimator, "nominal"), coefficient, choice.interval)
        for condition, own in ratings.by_condition().items() or [(None, ratings)]:
            groups = {group: partial(_part, part, name, condition) for group, part in parts.items()}
            self._add_comparisons(Row(name, condition=condition), own, groups, plans)
            self._add_labels(Row(name, condition=condition), own, groups, labels, of_label)

    def _add_labels(
        self, blank: Row, ratings: Ratings, groups: Mapping[str, Reader], labels: list[Any], plan: RowPlan
    ) -> None:
        in_group = cache(lambda group: list(label_by_label(groups[group](), labels)))
        with one_by_one("Labels", range(len(labels))) as places:
            for place, presence in zip(places, label_by_label(ratings, labels), strict=False):
                own = {group: partial(lambda group, place: in_group(group)[place], group, place) for group in groups}
                name = f"{blank.variable}: {show(labels[place])}"
                self._add_comparisons(replace(blank, variable=name), presence, own, [plan])

    def _add_comparisons(
        self, first: Row, ratings: Ratings, groups: Mapping[str, Reader], plans: list[RowPlan]
    ) -> None:
        notices: list[Notice] = []
        for comparison, rater in _comparisons(ratings):
            for plan in plans:
                blank, own_plan, view = replace(first, comparison=comparison, scale=plan.scale), plan, _as_given
                if comparison == WITHIN and isinstance(plan.measure, Icc) and len(ratings.raters or ()) > 1:
                    own_plan = replace(plan, coefficient="within")
                elif comparison != BETWEEN:
                    view = partial(Ratings.within_raters, rater=rater)
                raters = None if comparison == BETWEEN else 1 if rater else _repeating(ratings)
                overall = self._add(replace(blank, raters=raters), own_plan, _fitted(own_plan, view, lambda: ratings))
                notices += overall
                if groups:
                    notices += self._add_groups(replace(blank, raters=raters), own_plan, view, groups, overall)
        self.notices.setdefault(first.variable, []).extend(
            one if first.condition is None or one in ratings.notices else one.about(first.condition) for one in notices
        )

    def _add_groups(
        self,
        blank: Row,
        plan: RowPlan,
        view: Callable[[Ratings], Ratings],
        groups: Mapping[str, Reader],
        said: list[Notice],
    ) -> list[Notice]:
        if isinstance(plan.measure, Kappa) and plan.coefficient is None:
            plan = replace(plan, measure=replace(plan.measure, headline_only=True))
        with one_by_one("Groups", groups.items()) as each:
            found = {group: _fitted(plan, view, read) for group, read in each}
        fits = {group: fit for group, fit in found.items() if isinstance(fit, Result)}
        if isinstance(measure := plan.measure, Kappa | Icc) and measure.estimator in (None, "auto"):

            def refit(group: str, name: str) -> Result:
                own = Icc(name) if isinstance(measure, Icc) else replace(measure, estimator=named_estimator(name))
                return run(own, view(groups[group]()))

            fits = with_one_estimator(fits, refit, self.fits[-1])
        start = len(self.rows)
        by_group = {
            group: self._add(replace(blank, group=group), plan, fits.get(group, one)) for group, one in found.items()
        }
        named = [row for row in self.rows[start:] if row.problem is None]
        test, cautions = equality_test(
            {str(row.group): fits[str(row.group)] for row in named},
            named[0].coefficient if named else None,
            method=plan.interval,
            generalize=self.generalize and all(row.can_generalize for row in named),
        )
        if test is not None:
            outcome = test.coefficient, test.statistic, test.df, test.p_value
            self.tests.append((blank.variable, blank.condition, blank.comparison, blank.scale, *outcome))
        own = {group: [one for one in of_a_group(found) if one not in said] for group, found in by_group.items()}
        return [*gathered(own), *cautions]

    def _add(self, blank: Row, plan: RowPlan, fit: Result | AgreementError) -> list[Notice]:
        if isinstance(fit, AgreementError):
            return self._add_problem(blank, fit)
        try:
            if plan.coefficient == "within" and "within" not in fit.coefficients:
                raise AgreementError("No rater measured a subject twice, so there is no agreement within raters.")
            name = coefficient_called(plan.coefficient, fit.coefficients) if plan.coefficient else _first_defined(fit)
            generalize = self.generalize and replace(blank, coefficient=name).can_generalize
            fit = fit.with_interval(plan.interval)
            _, rules, on_interval = fit.interval_rules(None, generalize)
            lower, upper = rules[name](self.level)
        except AgreementError as error:
            return self._add_problem(blank, error)
        undefined = (one.sentence for one in fit.first_notices if one.code == "undefined")
        row = replace(
            blank,
            subjects=fit.compared_subjects,
            raters=blank.raters or fit.raters,
            exact_agreement=None if math.isnan(fit.exact_agreement) else fit.exact_agreement,
            coefficient=name,
            weight=fit.weight,
            estimator=fit.estimator,
            estimate=fit.estimate[name],
            se=fit.se[name],
            lower=lower,
            upper=upper,
            benchmark=in_words(self.benchmark, lower, upper) if self.benchmark and fit.suits_benchmarks(name) else None,
            problem=next(undefined, None) if math.isnan(fit.estimate[name]) else None,
        )
        self.rows.append(row)
        self.fits.append(fit)
        unsaid = (*ABOUT_OTHER_FIGURES, *["raters-differ"] * (generalize or row.comparison != BETWEEN))
        unsaid += ("undefined", "sessions-apart", "raters-not-linked") if name == "within" and not row.problem else ()
        notices = [notice for notice in (*fit.first_notices, *on_interval) if notice.code not in unsaid]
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


def _repeating(ratings: Ratings) -> int:
    return len(ratings.repeating_raters())


def _as_given(ratings: Ratings) -> Ratings:
    return ratings


def _fitted(plan: RowPlan, view: Callable[[Ratings], Ratings], read: Reader) -> Result | AgreementError:
    try:
        return run(plan.measure, view(read()))
    except AgreementError as error:
        return error


def _first_defined(fit: Result) -> str:
    """Where raters are not linked, only the one-way ICC has a value."""
    is_unlinked = any(notice.code == "raters-not-linked" for notice in fit.first_notices)
    return "ICC(1,1)" if is_unlinked and "ICC(1,1)" in fit.coefficients else fit.headline
