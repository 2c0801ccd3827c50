"""The result that shows the intraclass correlations, with the variances and the measurement error."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from agreekit._util.arrays import Floats, renumber
from agreekit._util.text import capital
from agreekit.inference.intervals import NORMAL, PUBLISHED, check_level
from agreekit.inference.mean_squares import RATER, SUBJECT, FTest, central
from agreekit.inference.p_values import p_in_words
from agreekit.measures.icc.forms import FORMS, IccRules
from agreekit.measures.icc.notices import term_names
from agreekit.measures.result import Frozen, Intervals, Result
from agreekit.measures.scores import listed, scores_of
from agreekit.results.numbers import Named, alone, p_in_print
from agreekit.results.report import Report, Table

# The change that error alone exceeds one time in twenty, in standard errors of measurement.
_MDC = 1.96 * math.sqrt(2)
_SHOWN_MEANS = 24
_TESTED = {"Two-way": "ICC(A,1)", "One-way": "ICC(1,1)"}


@dataclass(frozen=True, repr=False, eq=False)
class IccResult(Result):
    """A `Result` with the variances, the measurement error and the F tests."""

    _shows_other_raters = True

    @property
    def _rules(self) -> IccRules:
        assert isinstance(self._evidence.rules, IccRules)
        return self._evidence.rules

    @property
    def k(self) -> float:
        """The number of raters behind the k forms: the harmonic mean over the subjects."""
        return self._rules.each

    @property
    def _terms(self) -> dict[str, Floats]:
        """Each variance's weights, the subjects' first."""
        terms = self._rules.main.squares.terms
        named = dict(zip(term_names(terms), np.eye(len(terms)), strict=True))
        return {name: named[name] for name in (SUBJECT, RATER, "interaction", *named) if name in named}

    def _noise(self, name: str) -> Floats:
        is_one_way = next(iter(self._rules.fits)) and name == self.headline
        ratio = self._rules.ratios.get("ICC(1,1)" if is_one_way else name)
        return np.full(len(self._terms), math.nan) if ratio is None else ratio.noise

    def _variance(self, weights: Floats) -> float:
        return float(np.maximum(weights @ self._rules.main.squares.variances, 0)) * self._rules.unit**2

    @property
    def variances(self) -> Mapping[str, float]:
        """Of subjects, raters and error, and with sessions the terms that those add; in the square of the unit."""
        return Frozen({name: self._variance(weights) for name, weights in self._terms.items()})

    @property
    def sem(self) -> float:
        """The standard error of measurement: the root of the variance between raters who measure the same thing."""
        return math.sqrt(self._variance(self._noise(self.headline)))

    @property
    def mdc(self) -> float:
        """The minimal detectable change: the difference between two measurements that error exceeds one time in 20."""
        return _MDC * self.sem

    @property
    def sem_within(self) -> float:
        """The same as `sem` for one rater's sessions. NaN if no rater measured a subject twice."""
        return math.sqrt(self._variance(self._noise("within")))

    @property
    def mdc_within(self) -> float:
        """The same as `mdc` for one rater's sessions."""
        return _MDC * self.sem_within

    @property
    def f_tests(self) -> Mapping[str, FTest]:
        """For each form, the test that it is 0. With gaps it is approximate, and it ignores clusters.

        Under weighting there is none.
        """
        names = [name for name, ratio in self._rules.ratios.items() if ratio and name != "within"]
        tested = {name: self._rules.of(name) for name in names if self._rules.has_normal_theory}
        return Frozen({name: squares.f_test(ratio) for name, (squares, ratio) in tested.items()})

    @cached_property
    def _mean(self) -> float:
        """Of all scores. NaN unless they are all positive, since a share of it then means nothing."""
        row, _, code = listed(store := self._given.store)
        scores = scores_of(self._setting)[code]
        return float(np.average(scores, weights=store.frequency[row])) if scores.min() > 0 else math.nan

    @property
    def cv(self) -> float:
        """The coefficient of variation: the SEM in percent of the mean. NaN unless all scores are positive."""
        return 100 * self.sem / self._mean

    def _error_beside(self, name: str) -> dict[str, Any]:
        fit, ratio = self._rules.fits[FORMS[name].one_way], self._rules.ratios[name]
        if ratio is None or math.isnan(self.estimate[name]):
            return {}
        noise = max(float(ratio.noise @ fit.squares.variances), 0.0) / (self.k if FORMS[name].averaged else 1)
        sem = math.sqrt(noise) * self._rules.unit
        return {"sem": sem, "mdc": _MDC * sem, "cv": 100 * sem / self._mean if self._mean > 0 else None}

    def _means(self, of_one_rater: bool = False) -> Table | None:
        ratings = self._given
        if ratings.raters is None:
            return None
        row, rater, code = ratings.store.entries()
        without = np.array([None]), np.zeros(ratings.store.rows, np.intp)
        sessions, session = ratings.occasions()[:2] if ratings.sessions else without
        cells, cell = renumber(
            rater.astype(np.int64) * len(sessions) + session[row], len(ratings.raters) * len(sessions)
        )
        scores, weights = scores_of(self._setting)[code], ratings.store.frequency[row]
        sizes = np.bincount(cell, weights)
        means = np.bincount(cell, weights * scores) / sizes
        sds = np.sqrt(np.bincount(cell, weights * (scores - means[cell]) ** 2) / np.where(sizes > 1, sizes - 1, np.nan))
        names = [np.array(ratings.raters)[cells // len(sessions)], sessions[cells % len(sessions)]]
        if of_one_rater or any(notice.code == "one-rater-sessions" for notice in self._first_notices):
            names.reverse()
        rows = list(zip(*(one.tolist() for one in (*names, sizes.round().astype(int), means, sds)), strict=True))
        return Table(("rater", "session", "n", "mean", "sd"), rows, caption="Measurements by each rater")

    def _error_table(self, level: float = 0.95, generalize: bool = False) -> Table:
        """The variances, SEM and MDC, with normal-theory intervals where the subjects are independent."""
        check_level(level)

        def with_limits(weights: Floats) -> Floats:
            ends = math.nan, math.nan
            if self._evidence.has_normal_theory:
                ends = central(
                    weights @ self._rules.main.squares.drawn((SUBJECT, RATER) if generalize else (SUBJECT,)), level
                )
            return np.array([self._variance(weights), *np.maximum(ends, 0) * self._rules.unit**2])

        rows = {f"{name} variance": with_limits(weights) for name, weights in self._terms.items()}
        for suffix, name in (("", self.headline), (" within a rater", "within")):
            if name in self.coefficients:
                sem = np.sqrt(with_limits(self._noise(name)))
                rows |= {f"SEM{suffix}": sem, f"MDC{suffix}": _MDC * sem}
                rows |= {f"CV{suffix}, %": 100 * sem / self._mean} if self._mean > 0 else {}
        cells = [(Named(name, capital(name.replace(":", " \u00d7 "))), *row.tolist()) for name, row in rows.items()]
        return Table(("figure", "estimate", "lower", "upper"), cells, caption="Variances and measurement error")

    def _for_other_raters(self, level: float = 0.95, alternative: str = "two-sided") -> Intervals | None:
        """Two raters say so little of others that this interval would reach down to 0 in any study."""
        if not self._rules.is_two_way or (self.raters or 0) < 3:
            return None
        return self._generalized(level, alternative)

    def _beside(self, intervals: Intervals) -> dict[str, Intervals]:
        found = super()._beside(intervals)
        if intervals.method in (NORMAL, PUBLISHED) or not self._evidence.has_normal_theory:
            return found
        return {"Published": self.confint(intervals.level, PUBLISHED, alternative=intervals.alternative), **found}

    def _rule_in_words(self, name: str, rule: str, generalize: bool) -> str:
        if rule != NORMAL:
            return super()._rule_in_words(name, rule, generalize)
        implied = ", on the mean squares that the REML variances imply" if self.estimator == "reml" else ""
        if generalize and self._rules.by_pivot(name):
            return f"generalized pivotal quantities for normal scores{implied}"
        sessions = ", extended to sessions" if self._given.sessions else ""
        return f"the F distribution for normal scores (McGraw & Wong, 1996){sessions}{implied}"

    @property
    def _published_in_words(self) -> str:
        is_theirs = self.estimator == "anova" and not self._given.sessions
        ending = "which other programs print" if is_theirs else "as agreekit extends it to gaps and sessions"
        return f"McGraw and Wong's interval for normal scores, {ending}"

    def _compared_for(self, name: str) -> int:
        return round(self._evidence.points[name][0].informative) if name == "within" else self.compared_subjects

    def _naming(self) -> Table:
        return Table(("coefficient", "shrout_fleiss"), [(name, FORMS[name].also_called) for name in self.coefficients])

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        report = super().to_report(level, method, **options)
        errors = self._error_table(level, bool(options.get("generalize")))
        tested = self.f_tests if self._evidence.has_normal_theory else {}
        tests = Table(("coefficient", *FTest._fields), [(name, *_whole(test)) for name, test in tested.items()])
        facts = {
            title: f"F({test.df1:.0f}, {test.df2:.0f}) = {test.F:.4f}, {p_in_words(test.p_value)}, against an ICC of 0"
            for title, name in _TESTED.items()
            if (test := tested.get(name)) and not math.isnan(test.F)
        }
        if "Published" in report.facts:
            facts["Published"] = self._published_in_words
        facts["Variances"] = (
            f"two-sided {NORMAL} intervals, also for the SEM and the MDC"
            if self._evidence.has_normal_theory
            else "no intervals, since they would be too short with clusters or weighting"
        )
        names = (
            "k",
            "variances",
            "sem",
            "mdc",
            "cv",
            *(("sem_within", "mdc_within") if "within" in self.coefficients else ()),
        )
        values = {name: getattr(self, name) for name in names} | {"error": errors.records(), "tests": tests.records()}
        (shown,) = report.shown
        if {"published_lower", "general_lower"} <= set(shown.columns):
            # Three intervals fill the screen.
            shown = shown.select([column for column in shown.columns if column != "se"])
        means = (self._means() or Table((), [])).without_empty_columns()
        report = report.adding(facts, values | {"means": means.records()}, error=errors, tests=tests, means=means)
        overview = [shown, errors, *([means.head(_SHOWN_MEANS)] if means.rows else [])]
        return replace(report, overview=overview, in_print={**report.in_print, **self._more_in_print(tested)})

    def _more_in_print(self, tests: Mapping[str, FTest]) -> dict[str, str]:
        limits = (
            "These intervals assume normal scores." if tests else "With clusters or weighting these have no intervals."
        )
        cv = "; CV, coefficient of variation, the SEM over the mean" if self._mean > 0 else ""
        found = {
            "Published": f"The published interval is {self._published_in_words}.",
            "Variances": (
                "SEM, standard error of measurement; MDC, minimal detectable change, which the difference between two "
                f"measurements of one subject exceeds one time in 20{cv}. {limits}"
            ),
        }
        for title, name in _TESTED.items():
            if test := tests.get(name):
                outcome = f"F({test.df1:.0f}, {test.df2:.0f}) = {alone(test.F)}, {p_in_print(test.p_value)}"
                found[title] = f"{title} test against an ICC of 0: {outcome}."
        return found


def _whole(test: FTest) -> FTest:
    return test._replace(df1=round(test.df1), df2=round(test.df2))
