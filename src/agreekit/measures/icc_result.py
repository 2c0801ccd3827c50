"""The forms of the intraclass correlation, their intervals, and the result that shows them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from agreekit.arrays import Floats
from agreekit.findings import Report, Table
from agreekit.inference.evidence import hull
from agreekit.inference.intervals import NORMAL, Interval, check_level
from agreekit.inference.mean_squares import ERROR, INTERACTION, RATER, SUBJECT, FTest, MeanSquares, components
from agreekit.inference.p_values import p_in_words
from agreekit.inference.result import Frozen, Intervals, Result
from agreekit.notices import Notice, note

# The change that error alone exceeds one time in twenty, in standard errors of measurement.
_MDC = 1.96 * math.sqrt(2)
_ALL_NOISE = (RATER, INTERACTION, ERROR)


class Form(NamedTuple):
    """A form is signal / (signal + noise), with the noise divided by the number of raters if it is `averaged`."""

    also_called: str
    noise: tuple[str, ...]
    signal: tuple[str, ...] = (SUBJECT,)
    averaged: bool = False
    one_way: bool = False
    needs_repeats: bool = False


FORMS = {
    "ICC(A,1)": Form("ICC(2,1)", _ALL_NOISE),
    "ICC(C,1)": Form("ICC(3,1)", (INTERACTION, ERROR)),
    "ICC(1,1)": Form("ICC(1,1)", (ERROR,), one_way=True),
    "ICC(A,k)": Form("ICC(2,k)", _ALL_NOISE, averaged=True),
    "ICC(C,k)": Form("ICC(3,k)", (INTERACTION, ERROR), averaged=True),
    "ICC(1,k)": Form("ICC(1,k)", (ERROR,), averaged=True, one_way=True),
    "between": Form("", _ALL_NOISE, needs_repeats=True),
    "within": Form("", (ERROR,), (SUBJECT, RATER, INTERACTION), needs_repeats=True),
}
_QUESTIONS = {
    "ICC(A,1)": (
        "ICC(A,1) says whether one rater's measurement can stand in for another's, and is usually the one to report."
    ),
    "ICC(C,1)": "ICC(C,1) forgives a rater who is always higher or lower.",
    "ICC(1,1)": "ICC(1,1) is for subjects who each had their own raters.",
    "within": "Between is ICC(A,1), and within says whether a rater repeats their own measurement.",
}


@dataclass(frozen=True)
class IccRules:
    """The mean squares are of scores divided by `unit`, and a subject has `each` raters."""

    two_way: MeanSquares | None
    one_way: MeanSquares | None
    each: float
    unit: float

    @property
    def main(self) -> MeanSquares:
        found = self.two_way or self.one_way
        assert found is not None
        return found

    def of(self, name: str) -> MeanSquares:
        return self.one_way if FORMS[name].one_way and self.one_way else self.main

    def by_pivot(self, name: str, generalize: bool) -> bool:
        """Whether the interval comes from the generalised pivot, as against the F distribution."""
        form, squares = FORMS[name], self.of(name)
        if form.one_way:
            return generalize and self.two_way is not None
        return INTERACTION in squares.squares or (RATER in form.noise and (generalize or not squares.exact))

    def interval(self, name: str, level: float, generalize: bool) -> Interval:
        if generalize and FORMS[name].one_way and self.two_way:
            # Where raters rate many subjects, the one-way model's errors are not independent. Its target is agreement.
            # The one-way estimate falls short of that where raters differ in level, so its own interval is covered too.
            agreement = self.interval(name.replace("(1", "(A"), level, generalize)
            return hull([agreement, self.interval(name, level, generalize=False)])
        form, squares = FORMS[name], self.of(name)
        if self.by_pivot(name, generalize):
            ends = squares.pivot(f"{form.signal} {form.noise}", partial(_share, form), level, generalize)
        else:
            ends = squares.published_agreement(level) if RATER in form.noise else squares.consistency(level)
        lower, upper = (self._stepped_up(end) if form.averaged else end for end in ends)
        return lower, upper

    def _stepped_up(self, single: float) -> float:
        """The formula of Spearman and Brown."""
        if math.isinf(single):
            return single
        total = 1 + (self.each - 1) * single
        return -math.inf if total <= 0 else self.each * single / total


def which_form(names: Collection[str], each: float) -> Notice:
    guide = [sentence for name, sentence in _QUESTIONS.items() if name in names]
    return note("which-form", " ".join([*guide, f"The k forms are for the mean of {each:.3g} raters."]))


def _sum(names: tuple[str, ...], variances: Mapping[str, Floats]) -> Floats:
    return np.asarray(sum(variances[name] for name in names if name in variances))


def _share(form: Form, variances: Mapping[str, Floats]) -> Floats:
    return _sum(form.signal, variances) / _sum(form.signal + form.noise, variances)


@dataclass(frozen=True, repr=False, eq=False)
class IccResult(Result):
    """A `Result` with the variances, the measurement error and the F tests."""

    @property
    def _rules(self) -> IccRules:
        assert isinstance(self.evidence.rules, IccRules)
        return self.evidence.rules

    def by_pivot(self, name: str, generalize: bool) -> bool:
        return self._rules.by_pivot(name, generalize)

    @property
    def k(self) -> float:
        """The number of raters behind the k forms: the harmonic mean over the subjects."""
        return self._rules.each

    @property
    def variances(self) -> Mapping[str, float]:
        """Of subjects, raters, with sessions their interaction, and error; in the square of the ratings' unit."""
        squares = self._rules.main
        found = components(squares.squares, squares.counts)
        order = (SUBJECT, *_ALL_NOISE)
        return Frozen({name: max(found[name], 0.0) * self._rules.unit**2 for name in order if name in found})

    @property
    def sem(self) -> float:
        """The standard error of measurement: the root of all the variance that is not the subjects'."""
        return math.sqrt(sum(value for name, value in self.variances.items() if name != SUBJECT))

    @property
    def mdc(self) -> float:
        """The minimal detectable change: the difference between two measurements that error exceeds one time in 20."""
        return _MDC * self.sem

    @property
    def f_tests(self) -> Mapping[str, FTest]:
        """For each form, the test that it is 0. With gaps it is approximate, and it ignores clusters."""
        return Frozen({name: self._rules.of(name).f_test() for name in self.coefficients if name != "within"})

    def error_table(self, level: float = 0.95, generalize: bool = False) -> Table:
        """The variances, SEM and MDC, with normal-theory intervals. With clusters these would be too short."""
        check_level(level)

        def ends(*names: str) -> Floats:
            if self.clusters:
                return np.full(2, math.nan)
            found = self._rules.main.pivot(str(names), partial(_kept_sum, names), level, generalize)
            return np.array([end * self._rules.unit**2 for end in found])

        rows: list[tuple[Any, ...]] = [
            (f"{name} variance", value, *ends(name)) for name, value in self.variances.items()
        ]
        errors = {"": (self.sem, np.sqrt(ends(*_ALL_NOISE)))}
        if "within" in self.coefficients:
            errors[" within a rater"] = math.sqrt(self.variances[ERROR]), np.sqrt(ends(ERROR))
        for suffix, (sem, limits) in errors.items():
            rows += [(f"SEM{suffix}", sem, *limits), (f"MDC{suffix}", _MDC * sem, *(_MDC * limits))]
        return Table(("figure", "estimate", "lower", "upper"), [(name, *map(float, rest)) for name, *rest in rows])

    def for_other_raters(self, level: float = 0.95, alternative: str = "two-sided") -> Intervals | None:
        if self.default_interval != NORMAL or self._rules.two_way is None:
            return None
        return self.confint(level, generalize=True, alternative=alternative)

    @property
    def _shows_other_raters(self) -> bool:
        return True

    def _naming(self) -> Table:
        return Table(("coefficient", "shrout_fleiss"), [(name, FORMS[name].also_called) for name in self.coefficients])

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        report = super().to_report(level, method, **options)
        errors = self.error_table(level, bool(options.get("generalize")))
        tested = {} if self.clusters else self.f_tests
        tests = Table(("coefficient", *FTest._fields), [(name, *_whole(test)) for name, test in tested.items()])
        facts = {
            title: f"F({test.df1:.0f}, {test.df2:.0f}) = {test.F:.4f}, {p_in_words(test.p_value)}, against an ICC of 0"
            for title, name in (("Two-way", "ICC(A,1)"), ("One-way", "ICC(1,1)"))
            if (test := tested.get(name)) and not math.isnan(test.F)
        }
        if self.clusters:
            facts["Variances"] = "no intervals, since those for a bell curve would be too short with clusters"
        elif method not in (None, NORMAL) or options.get("alternative", "two-sided") != "two-sided":
            facts["Variances"] = f"two-sided {NORMAL} intervals, also for the SEM and the MDC"
        values = {name: getattr(self, name) for name in ("k", "variances", "sem", "mdc")}
        values |= {"error": errors.records(), "tests": tests.records()}
        return replace(
            report.adding(facts, values, error=errors, tests=tests),
            overview=[report.table(), errors],
        )


def _kept_sum(names: tuple[str, ...], variances: Mapping[str, Floats]) -> Floats:
    return _sum(names, {name: np.maximum(values, 0) for name, values in variances.items()})


def _whole(test: FTest) -> FTest:
    return test._replace(df1=round(test.df1), df2=round(test.df2))
