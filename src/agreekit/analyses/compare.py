"""Tests of one coefficient against a value, and of equality across fits."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from functools import partial
from itertools import combinations
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats
from agreekit._util.text import count, listing, quote, show
from agreekit.inference.contrasts import Contrasts, LowerLimits
from agreekit.inference.intervals import IN_WORDS, check_level, holds_for, student
from agreekit.inference.p_values import one_sided, p_in_words, reach, sided, two_sided_level
from agreekit.inference.pairing import Pairing, pair
from agreekit.inference.resampling import bootstrap, undefined_resamples
from agreekit.kernels.chance import CHANCE_MODELS, coefficient_called
from agreekit.measures.result import RESAMPLES, Frozen, Result, check_interval
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.results.calls import public
from agreekit.results.exports import Exportable
from agreekit.results.numbers import confidence, p_in_print
from agreekit.results.pictures import Picture
from agreekit.results.preparation import filters_in_words
from agreekit.results.report import Report, Table

_NULL_SIDE = {"two-sided": "", "greater": ", or less", "less": ", or greater"}
_FOR_DIFFERENCES = {
    "adjusted": "one pseudo-subject at chance and one in full agreement in each fit, after Agresti and Caffo (2000)",
    "recovered": "the limits of each coefficient's own interval (Zou and Donner, 2008)",
    "t": "Student's t",
    "wald": IN_WORDS["wald"],
    "bootstrap": IN_WORDS["bootstrap"],
}


@dataclass(frozen=True)
class Difference:
    name: str
    estimate: float
    se: float
    lower: float
    upper: float


@dataclass(frozen=True, repr=False)
class Comparison(Exportable):
    """`statistic` is chi-square with `df` degrees of freedom, or F with `df` and `denominator_df` where there is one.

    It is the value that gives `p_value`. `null_z` is the z test against 0 that other software prints.
    """

    hypothesis: str
    design: str
    coefficient: str
    estimates: Mapping[str, float]
    se: Mapping[str, float]
    differences: tuple[Difference, ...]
    statistic: float
    df: int
    denominator_df: int | None
    p_value: float
    level: float
    interval: str
    alternative: str
    generalize: bool
    null_z: float | None
    null_p_value: float | None
    notices: tuple[Notice, ...]
    _sources: tuple[Path, ...]
    # By fit, the name of its coefficient in a journal.
    _called: Mapping[str, str]
    # Sentences on what was done to the data.
    _filters: tuple[str, ...]

    @property
    def difference(self) -> float | None:
        """The first fit minus the second, or minus the value. None for three or more fits: see `differences`."""
        return self.differences[0].estimate if len(self.differences) == 1 else None

    @property
    def lower(self) -> float | None:
        return self.differences[0].lower if len(self.differences) == 1 else None

    @property
    def upper(self) -> float | None:
        return self.differences[0].upper if len(self.differences) == 1 else None

    @property
    def _sides(self) -> str:
        return "" if self.alternative == "two-sided" else "one-sided "

    @property
    def _in_words(self) -> str:
        """It completes "tested by ..."."""
        if self.interval == "wald" and not self.generalize:
            return "a Wald test"
        if len(self.differences) > 1:
            return "the intervals of the differences between pairs, with Bonferroni's correction"
        return "the interval of the difference"

    @property
    def _rule_in_words(self) -> str:
        rules = IN_WORDS if len(self.estimates) == 1 else _FOR_DIFFERENCES
        return rules.get(self.interval.split()[0], "the textbook rule")

    def _outcome(self, in_print: bool = False) -> str:
        test = f"chi-square({self.df})" if self.denominator_df is None else f"F({self.df}, {self.denominator_df})"
        if not math.isfinite(self.p_value):
            return "undefined"
        if in_print:
            return f"{self._sides}{p_in_print(self.p_value)}, by {self._in_words}"
        if len(self.differences) > 1 and (self.interval != "wald" or self.generalize):
            # Bonferroni's p-value has no statistic of the data behind it.
            return f"{self._sides}{p_in_words(self.p_value)}, by {self._in_words}"
        return f"{test} = {self.statistic:.4f}, {self._sides}{p_in_words(self.p_value)}"

    def to_report(self) -> Report:
        sides, test = self._sides, "Wald test" if self.interval == "wald" else "Test"
        called = " and ".join(dict.fromkeys(self._called.values()))
        hypothesis = self.hypothesis.replace(self.coefficient, called.partition(", ")[0], 1)
        facts = {"Hypothesis": hypothesis, "Design": self.design, test: self._outcome()}
        if self.null_z is not None and self.null_p_value is not None:
            facts["Null z test"] = f"z = {self.null_z:.4f}, {sides}{p_in_words(self.null_p_value)}"
        facts["Interval"] = f"{confidence(self.level)} {sides}{self.interval}, {holds_for(self.generalize)}"
        fits = Table(
            ("fit", "estimate", "se"), [(name, value, self.se[name]) for name, value in self.estimates.items()]
        )
        differences = Table(("difference", "estimate", "se", "lower", "upper"), list(map(astuple, self.differences)))
        in_print = {
            "Hypothesis": (
                f"The null hypothesis is that {self.hypothesis.replace(self.coefficient, 'the coefficient', 1)}."
            ),
            "Design": " ".join([f"The design is {self.design}.", *self._filters]),
            test: f"The test gives {self._outcome(in_print=True)}.",
            "Interval": (
                f"CI, {sides}confidence interval, which holds {holds_for(self.generalize)}. It uses "
                f"{self._rule_in_words}."
            ),
        }
        lines = [(one.name, one.estimate, one.lower, one.upper) for one in self.differences]
        axis = f"Difference in {called},\nwith its {sides}{confidence(self.level)} interval"
        return Report(
            facts,
            {"differences": differences, "fits": fits},
            self.notices,
            [replace(fits, caption=called), replace(differences, caption=f"Differences in {called}")],
            self._values,
            self._sources,
            in_print=in_print,
            picture=partial(Picture.of_intervals, lines, axis, up_to_one=False),
        )

    def _values(self) -> dict[str, Any]:
        only = {"difference": self.difference, "lower": self.lower, "upper": self.upper}
        return self._public_fields() | only | {"differences": list(map(asdict, self.differences))}


@public
def compare(
    fits: Result | Mapping[Any, Result] | Sequence[Result],
    *,
    paired: bool = True,
    coefficient: str | None = None,
    value: float | None = None,
    alternative: str = "two-sided",
    level: float = 0.95,
    method: str | None = None,
    generalize: bool = False,
    resamples: int | None = None,
    seed: int | None = None,
) -> Comparison:
    """Test whether two or more fits have the same coefficient, or whether one fit's equals `value`.

    Args:
        fits: Results by name, a list of them, or one result.
        paired: Whether the fits share subjects. They are matched by id, or without ids by position.
        coefficient: By default the first that all fits have.
        value: The value to test one fit against.
        alternative: "greater" or "less" for a one-sided test of the first fit against the second, or the value.
        level: The confidence level of the differences' intervals.
        method: The interval that the test is read from, as in `confint`. "wald" gives the textbook Wald test.
        generalize: Whether the test should also hold for other raters like these.
        resamples: As in `confint`.
        seed: As in `confint`.

    Returns:
        A `Comparison` with the test, its `p_value`, and each difference with its interval.

    Example:
        >>> import agreekit as ak
        >>> first, second = (ak.kappa(ak.read(ak.EXAMPLE, raters=names)) for names in ("reader_[ab]", "reader_[de]"))
        >>> test = ak.compare({"a, b": first, "d, e": second})
        >>> round(test.difference, 3), round(test.p_value, 2)
        (0.117, 0.23)
    """
    check_level(level)
    both_sides = two_sided_level(level, alternative)
    named = _named(fits, value)
    name = _common_coefficient(named, coefficient)
    for one, other in combinations(named.values(), 2):
        one._check_comparable(other)
    design = _Design.of(list(named.values()), name, paired)
    method = method or next(iter(named.values()))._chosen_interval
    interval: dict[str, Any] = {"method": method, "generalize": generalize, "resamples": resamples, "seed": seed}
    if value is not None:
        (fit,) = named.values()
        fit._check_testable(value)
        test = _against_value(fit, name, value, alternative, both_sides, **interval)
        null_z = _null_z(fit, name) if value == 0 and not generalize else None
    else:
        test, null_z = _between_fits(named, name, design, alternative, both_sides, **interval), None
    notices = [*design.notices, *test.notices, *_cautions(named, name, test)]
    return Comparison(
        hypothesis=test.hypothesis
        + _NULL_SIDE[alternative]
        + (" for the first" if value is None and alternative != "two-sided" else ""),
        design=design.in_words,
        coefficient=name,
        estimates=Frozen({key: fit.estimate[name] for key, fit in named.items()}),
        se=Frozen({key: fit.se[name] for key, fit in named.items()}),
        differences=test.differences,
        statistic=test.statistic,
        df=test.df,
        denominator_df=test.denominator_df,
        p_value=test.p_value,
        level=level,
        interval=test.interval,
        alternative=alternative,
        generalize=generalize,
        null_z=null_z,
        null_p_value=None if null_z is None else sided(math.erfc(abs(null_z) / math.sqrt(2)), null_z, alternative),
        notices=tuple(notices),
        _sources=tuple(source for fit in named.values() for source in fit._evidence.sample.ratings.sources),
        _called={key: fit._family.called(fit, name) for key, fit in named.items()},
        _filters=tuple(filters_in_words(fit._given for fit in named.values())),
    )


@dataclass(frozen=True)
class _Test:
    hypothesis: str
    interval: str
    differences: tuple[Difference, ...]
    statistic: float
    df: int
    p_value: float
    notices: tuple[Notice, ...] = ()
    denominator_df: int | None = None


@dataclass(frozen=True)
class _Design:
    """`clusters` is the degrees of freedom plus one, where there are clusters."""

    covariance: Floats
    clusters: int | None
    in_words: str
    pairing: Pairing | None = None
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, fits: list[Result], name: str, paired: bool) -> "_Design":
        samples = [fit._evidence.sample for fit in fits]
        if paired and len(fits) > 1:
            pairing = pair(samples)
            covariance = pairing.covariance([fit._evidence.influence[fit.coefficients.index(name)] for fit in fits])
            unit, clusters = ("cluster", pairing.size) if pairing.clustered else ("subject", None)
            in_words = f"paired on {count(pairing.shared, f'shared {unit}')}"
            if pairing.shared:
                return cls(covariance, clusters, in_words, pairing)
            sentence = f"These fits share no {unit}, so they count as independent. If they should, check the ids."
            return cls(covariance, clusters, in_words, None, (warning("nothing-shared", sentence),))
        clustered = any(sample.clusters for sample in samples)
        clusters = round(sum(sample.units - 1 for sample in samples)) + 1 if clustered else None
        in_words = ("one sample" if len(fits) == 1 else "independent samples") + (", clustered" if clustered else "")
        return cls(np.diag([fit.se[name] ** 2 for fit in fits]), clusters, in_words)


def _against_value(fit: Result, name: str, value: float, alternative: str, level: float, **interval: Any) -> _Test:
    from scipy.special import chdtri

    method, at_level, notices = fit._interval_rules(**interval)
    rule, gap = at_level[name], fit.estimate[name] - value
    lower, upper = one_sided(rule(level), alternative, *fit._bounds(name))
    difference = Difference(f"{name} - {value:g}", gap, fit.se[name], lower - value, upper - value)
    if fit._evidence.rule_called(method) == "wald" and not interval["generalize"] and name not in fit.range:
        unit = _unit([fit], name)
        variance = (fit.se[name] / unit) ** 2
        statistic, _, both = _wald_test(np.array([gap / unit]), np.array([[variance]]), variance, fit.clusters)
    else:
        both, gap = reach(rule, value)
        statistic = student(1 - both, fit.clusters - 1) ** 2 if fit.clusters else float(chdtri(1, both))
    p_value, denominator_df = sided(both, gap, alternative), fit.clusters and fit.clusters - 1
    return _Test(f"{name} is {value:g}", method, (difference,), statistic, 1, p_value, notices, denominator_df)


def _unit(fits: Iterable[Result], name: str) -> float:
    """What rounding error is measured against: 1, unless the coefficient is in the unit of the ratings."""
    sizes = (max(abs(fit.estimate[name]), fit.se[name]) for fit in fits if math.isinf(fit._bounds(name)[1]))
    return min(max(sizes, default=1.0), 1.0) or 1.0


def _null_z(fit: Result, name: str) -> float | None:
    if fit.clusters or not fit._evidence.sample.stores[0].complete or fit.convergence is not None:
        return None
    variance = fit._evidence.refit(fit._evidence.sample.stores)[name].null_variance()
    return fit.estimate[name] / math.sqrt(variance) if variance > 1e-24 else None


def _between_fits(
    fits: dict[str, Result], name: str, design: _Design, alternative: str, level: float, **interval: Any
) -> _Test:
    from scipy.special import chdtri

    if len(fits) > 2 and alternative != "two-sided":
        raise AgreementError("A one-sided test takes two fits, or one fit and a value.", code="bad-option")
    contrasts = Contrasts([(fit._evidence, name) for fit in fits.values()], design.covariance, bool(design.pairing))
    method, lower_limits, least_p, notices = _rule(list(fits.values()), name, contrasts, design, **interval)
    keys, estimates, lower, differences = list(fits), contrasts.estimates, lower_limits(level).tolist(), []
    for a, b in combinations(range(len(fits)), 2):
        ends = one_sided((lower[a][b], -lower[b][a]), alternative)
        gap = float(estimates[a] - estimates[b])
        differences.append(Difference(f"{keys[a]} - {keys[b]}", gap, float(contrasts.se[a, b]), *ends))
    df, denominator_df, unit = len(fits) - 1, None, _unit(fits.values(), name)
    if method == "wald" and not interval["generalize"]:
        # The contrasts of the first fit with each other one span all the rest.
        first, scaled = np.eye(len(fits))[:1] - np.eye(len(fits))[1:], design.covariance / unit**2
        spread, denominator_df = first @ scaled @ first.T, design.clusters and design.clusters - 1
        statistic, df, both = _wald_test(first @ estimates / unit, spread, scaled.diagonal().max(), design.clusters)
    else:
        # Bonferroni: the level at which the first pair stands apart by more than rounding, times the number of pairs.
        pairs = ~np.eye(len(fits), dtype=bool)
        least = reach(lambda level: (float(lower_limits(level)[pairs].max()), math.inf), 1e-12 * unit)[0]
        both = float(np.minimum(np.maximum(least, least_p) * len(differences), 1))
        statistic = float(chdtri(df, both))
    hypothesis = f"{name} is the same for {listing(map(quote, fits), most=12)}"
    p_value = sided(both, differences[0].estimate, alternative)
    return _Test(hypothesis, method, tuple(differences), statistic, df, p_value, notices, denominator_df)


def _rule(
    fits: list[Result],
    name: str,
    contrasts: Contrasts,
    design: _Design,
    method: str | None,
    generalize: bool,
    resamples: int | None,
    seed: int | None,
) -> tuple[str, LowerLimits, float, tuple[Notice, ...]]:
    """The rule's name, its limits, the least p-value that it can show, and what there is to say."""
    check_interval(method, generalize, resamples, seed)
    if method == "bootstrap":
        values = _bootstrapped(fits, name, design.pairing, RESAMPLES if resamples is None else resamples, seed or 0)
        kept = values[:, np.isfinite(values).all(axis=0)]
        notices = undefined_resamples(name, method, values.shape[1] - kept.shape[1], values.shape[1])
        if kept.size and np.ptp(kept, axis=1).min() > 1e-12 * _unit(fits, name):
            return method, contrasts.resampled(kept), 2 / (kept.shape[1] + 1), notices
        plain = [replace(fit, _chosen_interval=None) for fit in fits]
        sentence = f"In some fit {name} is the same in every bootstrap resample, so the test is the default one."
        return *_rule(plain, name, contrasts, design, None, False, None, None)[:3], (note("no-spread", sentence),)
    found = [fit._interval_rules(method, generalize) for fit in fits]
    notices = tuple(dict.fromkeys(notice for *_, own in found for notice in own))
    rules = {fit._evidence.rule_called(own) for fit, (own, *_) in zip(fits, found, strict=True)}
    if method is None and contrasts.have_a_unit and not generalize:
        return "t", contrasts.student(), 0.0, notices
    if rules == {"adjusted"} and not contrasts.have_a_unit:
        return "adjusted", contrasts.adjusted(generalize), 0.0, notices
    if rules == {"wald"} and method is not None and not generalize:
        return "wald", contrasts.wald(math.inf if design.clusters is None else design.clusters - 1), 0.0, notices
    these = [fit._interval_rules(method)[1][name] for fit in fits]
    limits = contrasts.recovered(these, [own[name] for _, own, _ in found] if generalize else None)
    return f"recovered {' and '.join(sorted(rules))}", limits, 0.0, notices


def _bootstrapped(fits: list[Result], name: str, pairing: Pairing | None, resamples: int, seed: int) -> Floats:
    """Fits x resamples. Paired fits are refitted on the same draws of subjects, and others on draws of their own."""
    found = []
    for place, fit in enumerate(fits):
        own = (seed + place, None) if pairing is None else (seed, (pairing.units[place], pairing.copies))
        found.append(bootstrap(fit._evidence.sample, fit._evidence.refit, {name: fit.estimate[name]}, resamples, *own))
    return np.array([one[name].values for one in found])


def _named(fits: Any, value: float | None) -> dict[str, Result]:
    if not isinstance(fits, Mapping):
        fits = (
            {f"fit {place}": fit for place, fit in enumerate(fits, 1)}
            if isinstance(fits, list | tuple)
            else {"fit": fits}
        )
    if not all(isinstance(fit, Result) for fit in fits.values()):
        raise AgreementError("compare takes fits, such as the results of `kappa()`, `krippendorff_alpha()` or `icc()`.")
    if (
        not fits
        or (len(fits) == 1) == (value is None)
        or not (isinstance(value or 0, Real) and math.isfinite(value or 0))
    ):
        raise AgreementError(
            "Give two or more fits to compare, or one fit and a number.",
            Remedy("To test one fit against 0.6, add", value=0.6),
            code="bad-option",
        )
    limits.require(len(fits), limits.COMPARED_FITS, "fits", "Compare fewer groups.")
    return {show(name): fit for name, fit in fits.items()}


def _common_coefficient(fits: dict[str, Result], wanted: str | None) -> str:
    first, *others = fits.values()
    common = [name for name in first.coefficients if all(name in fit.coefficients for fit in others)]
    if not common:
        raise AgreementError("These fits have no coefficient in common. Fit the same one to each.")
    name = coefficient_called(wanted or common[0], common)
    for key, fit in fits.items():
        if math.isnan(fit.se[name]):
            raise AgreementError(
                f"{name} or its standard error is undefined for {quote(key)}, so there is nothing to test. "
                + " ".join(notice.sentence for notice in fit.notices),
                *(remedy for notice in fit.notices for remedy in notice.remedies),
                code="undefined",
            )
    return name


def _wald_test(gaps: Floats, spread: Floats, largest_variance: float, units: int | None) -> tuple[float, int, float]:
    from scipy.special import chdtrc, fdtrc

    variances, directions = np.linalg.eigh(spread)
    along, varies = gaps @ directions, variances > max(1e-12 * largest_variance, 1e-24)
    df = int(varies.sum()) or len(gaps)
    if (np.abs(along[~varies]) > 1e-9).any():
        return math.nan, df, math.nan
    statistic = float((along[varies] ** 2 / variances[varies]).sum())
    if units is None:
        return statistic, df, float(chdtrc(df, statistic))
    return statistic / df, df, float(fdtrc(df, units - 1, statistic / df))


def _cautions(fits: dict[str, Result], name: str, test: _Test) -> Iterator[Notice]:
    flat = [key for key, fit in fits.items() if fit.se[name] < 1e-12 * _unit([fit], name)]
    if test.interval == "wald" and (math.isnan(test.p_value) or flat):
        finding = (
            "The difference has a standard error of zero, as with perfect agreement, so the test is undefined."
            if math.isnan(test.p_value)
            else f"The standard error is zero for {listing(flat)}, so the test is too sure of itself."
        )
        yield warning("zero-se", f"{finding} Go by each fit's own interval.")
    estimators = {key: fit.estimator for key, fit in fits.items() if not fit._evidence.sample.stores[0].complete}
    if len(set(estimators.values())) > 1:
        used = listing(f"{estimator} for {quote(key)}" for key, estimator in estimators.items())
        sentence = f"These fits handle gaps in different ways ({used}), which by itself can make them differ."
        yield warning("unlike-estimators", sentence, Remedy("Fit them all with one", estimator=...))
    if loose := [key for key, fit in fits.items() if name in fit.range and len(fits) > 1]:
        sentence = f"Other values of {name} fit {listing(loose)} equally well, which the test ignores."
        yield warning("several-fits", sentence)
    sizes = {fit._evidence.sample.ratings.scale.size for fit in fits.values()}
    if name in CHANCE_MODELS and CHANCE_MODELS[name].needs_categories and len(sizes) > 1:
        sentence = f"{name} depends on the number of categories, which differs between these fits."
        yield warning("unlike-scales", sentence, Remedy("Declare one scale with", categories=...))
