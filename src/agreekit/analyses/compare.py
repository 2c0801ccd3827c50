"""Tests of one coefficient against a value, and of equality across fits."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from itertools import combinations
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from agreekit import limits
from agreekit.arrays import Floats
from agreekit.chance import CHANCE_MODELS, coefficient_called
from agreekit.errors import AgreementError, warn_of_doubts
from agreekit.exports import Exportable
from agreekit.figures import confidence
from agreekit.findings import Report, Table
from agreekit.inference.intervals import Point, check_level, holds_for, student, wald
from agreekit.inference.p_values import one_sided, p_in_words, reach, sided, two_sided_level
from agreekit.inference.pairing import pair
from agreekit.inference.result import Frozen, Result
from agreekit.notices import Notice, Remedy, warning
from agreekit.text import count, listing, quote, show

_NULL_SIDE = {"two-sided": "", "greater": ", or less", "less": ", or greater"}


@dataclass(frozen=True)
class Difference:
    name: str
    estimate: float
    se: float
    lower: float
    upper: float


@dataclass(frozen=True, repr=False)
class Comparison(Exportable):
    """`statistic` is chi-square with `df` degrees of freedom, or with clusters F with `df` and `denominator_df`.

    Against a value it is the one that gives `p_value`. `null_z` is the z test against 0 that other software prints.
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
    sources: tuple[Path, ...]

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

    def outcome(self) -> str:
        test = f"chi-square({self.df})" if self.denominator_df is None else f"F({self.df}, {self.denominator_df})"
        found = f"{test} = {self.statistic:.4f}, {self._sides}{p_in_words(self.p_value)}"
        return found if math.isfinite(self.p_value) else "undefined"

    def to_report(self) -> Report:
        sides = self._sides
        facts = {
            "Hypothesis": self.hypothesis,
            "Design": self.design,
            "Wald test" if self.interval == "wald" else "Test": self.outcome(),
        }
        if self.null_z is not None and self.null_p_value is not None:
            facts["Null z test"] = f"z = {self.null_z:.4f}, {sides}{p_in_words(self.null_p_value)}"
        facts["Interval"] = f"{confidence(self.level)} {sides}{self.interval}, {holds_for(self.generalize)}"
        fits = Table(
            ("fit", "estimate", "se"), [(name, value, self.se[name]) for name, value in self.estimates.items()]
        )
        differences = Table(("difference", "estimate", "se", "lower", "upper"), list(map(astuple, self.differences)))
        tables = {"differences": differences, "fits": fits}
        return Report(facts, tables, self.notices, [fits, differences], self._values, self.sources)

    def _values(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name not in ("notices", "sources")}
        only = {"difference": self.difference, "lower": self.lower, "upper": self.upper}
        return values | only | {"differences": list(map(asdict, self.differences))}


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
        method: The interval that the test is read from, as in `confint`. "wald" gives the textbook Wald test, and is
            the only choice for two or more fits.
        generalize: Against a value, whether the test should also hold for other raters like these.
        resamples: As in `confint`.
        seed: As in `confint`.

    Returns:
        A `Comparison` with the test, its `p_value`, and each difference with its interval.

    Example:
        >>> import agreekit as ak
        >>> first, second = (ak.kappa(ak.read(ak.EXAMPLE, raters=names)) for names in ("reader_[ab]", "reader_[de]"))
        >>> test = ak.compare({"a, b": first, "d, e": second})
        >>> round(test.difference, 3), round(test.p_value, 2)
        (0.117, 0.22)
    """
    check_level(level)
    both_sides = two_sided_level(level, alternative)
    named = _named(fits, value)
    name = _common_coefficient(named, coefficient)
    for one, other in combinations(named.values(), 2):
        one.check_comparable(other)
    covariance, units, design, notices = _joint_covariance(list(named.values()), name, paired)
    if value is not None:
        (fit,) = named.values()
        fit.check_testable(value)
        interval = {"method": method, "generalize": generalize, "resamples": resamples, "seed": seed}
        test = _against_value(fit, name, value, alternative, both_sides, **interval)
        null_z = _null_z(fit, name) if value == 0 and not generalize else None
    else:
        _check_options_between_fits(len(named), alternative, method, generalize or (resamples, seed) != (None, None))
        test, null_z = _between_fits(named, name, covariance, units, alternative, both_sides, method == "wald"), None
    notices += [*test.notices, *_cautions(named, name, test)]
    warn_of_doubts(notices)
    return Comparison(
        hypothesis=test.hypothesis
        + _NULL_SIDE[alternative]
        + " for the first" * (value is None and alternative != "two-sided"),
        design=design,
        coefficient=name,
        estimates=Frozen({key: fit.estimate[name] for key, fit in named.items()}),
        se=Frozen({key: fit.se[name] for key, fit in named.items()}),
        differences=test.differences,
        statistic=test.statistic,
        df=test.df,
        denominator_df=None if units is None else units - 1,
        p_value=test.p_value,
        level=level,
        interval=test.interval,
        alternative=alternative,
        generalize=generalize,
        null_z=null_z,
        null_p_value=None if null_z is None else sided(math.erfc(abs(null_z) / math.sqrt(2)), null_z, alternative),
        notices=tuple(notices),
        sources=tuple(source for fit in named.values() for source in fit.evidence.sample.ratings.sources),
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


def _against_value(fit: Result, name: str, value: float, alternative: str, level: float, **interval: Any) -> _Test:
    from scipy.special import chdtri

    method, at_level, notices = fit.interval_rules(**interval)
    rule, gap = at_level[name], fit.estimate[name] - value
    lower, upper = one_sided(rule(level), alternative, *fit.bounds(name))
    difference = Difference(f"{name} - {value:g}", gap, fit.se[name], lower - value, upper - value)
    if method == "wald" and not interval["generalize"] and name not in fit.range:
        unit = _unit([fit], name)
        variance = (fit.se[name] / unit) ** 2
        statistic, _, both = _wald_test(np.array([gap / unit]), np.array([[variance]]), variance, fit.clusters)
    else:
        both, gap = reach(rule, value)
        statistic = student(1 - both, fit.clusters - 1) ** 2 if fit.clusters else float(chdtri(1, both))
    return _Test(f"{name} is {value:g}", method, (difference,), statistic, 1, sided(both, gap, alternative), notices)


def _unit(fits: Iterable[Result], name: str) -> float:
    """What rounding error is measured against: 1, unless the coefficient is in the unit of the ratings."""
    sizes = (max(abs(fit.estimate[name]), fit.se[name]) for fit in fits if math.isinf(fit.bounds(name)[1]))
    return min(max(sizes, default=1.0), 1.0) or 1.0


def _null_z(fit: Result, name: str) -> float | None:
    if fit.clusters or not fit.evidence.sample.stores[0].complete or fit.convergence is not None:
        return None
    variance = fit.evidence.refit(fit.evidence.sample.stores)[name].null_variance()
    return fit.estimate[name] / math.sqrt(variance) if variance > 1e-24 else None


def _check_options_between_fits(fits: int, alternative: str, method: str | None, has_others: bool) -> None:
    if has_others or method not in (None, "wald"):
        raise AgreementError(
            "A test between fits takes the default interval or the wald one, for these raters. The other intervals, "
            "and `generalize`, go with a test against `value`.",
            code="bad-option",
        )
    if fits > 2 and alternative != "two-sided":
        raise AgreementError("A one-sided test takes two fits, or one fit and a value.", code="bad-option")


def _between_fits(
    fits: dict[str, Result],
    name: str,
    covariance: Floats,
    units: int | None,
    alternative: str,
    level: float,
    textbook: bool,
) -> _Test:
    """Unless it is the `textbook` test, each difference gets one pseudo-subject on which the two fits differ wholly."""
    keys, estimates = list(fits), np.array([fit.estimate[name] for fit in fits.values()])
    added = np.array(
        [
            0.0 if textbook or math.isinf(fit.bounds(name)[1]) else (fit.evidence.worth[name] + 1) ** -2
            for fit in fits.values()
        ]
    )
    differences = []
    for a, b in combinations(range(len(fits)), 2):
        variance = max(covariance[a, a] + covariance[b, b] - 2 * covariance[a, b], 0)
        se = math.sqrt(variance + max(added[a], added[b]))
        point = Point(float(estimates[a] - estimates[b]), se, units or math.inf, units is not None)
        ends = one_sided(wald(point, level), alternative)
        differences.append(Difference(f"{keys[a]} - {keys[b]}", point.estimate, math.sqrt(variance), *ends))
    # The contrasts of the first fit with each other one span all the rest.
    contrasts = np.eye(len(fits))[:1] - np.eye(len(fits))[1:]
    widened = covariance + np.diag(added if len(fits) > 2 else [added.max(), 0])
    unit = _unit(fits.values(), name)
    gaps, spread = contrasts @ estimates / unit, contrasts @ widened @ contrasts.T / unit**2
    statistic, df, both = _wald_test(gaps, spread, covariance.diagonal().max() / unit**2, units)
    hypothesis = f"{name} is the same for {listing(map(quote, fits), most=12)}"
    interval = "wald" if textbook else "adjusted"
    return _Test(hypothesis, interval, tuple(differences), statistic, df, sided(both, gaps[0], alternative))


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


def _joint_covariance(fits: list[Result], name: str, paired: bool) -> tuple[Floats, int | None, str, list[Notice]]:
    """The estimates' covariance, its degrees of freedom plus one if clustered, the design in words, and notices."""
    samples = [fit.evidence.sample for fit in fits]
    if paired and len(fits) > 1:
        pairing = pair(samples)
        covariance = pairing.covariance([fit.evidence.influence[fit.coefficients.index(name)] for fit in fits])
        unit = "cluster" if pairing.clustered else "subject"
        notices: list[Notice] = (
            []
            if pairing.shared
            else [
                warning(
                    "nothing-shared",
                    f"These fits share no {unit}, so they count as independent. If they should, check the ids.",
                )
            ]
        )
        return (
            covariance,
            pairing.size if pairing.clustered else None,
            f"paired on {count(pairing.shared, f'shared {unit}')}",
            notices,
        )
    clustered = any(sample.clusters for sample in samples)
    units = round(sum(sample.units - 1 for sample in samples)) + 1 if clustered else None
    design = ("one sample" if len(fits) == 1 else "independent samples") + (", clustered" if clustered else "")
    return np.diag([fit.se[name] ** 2 for fit in fits]), units, design, []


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


def _cautions(fits: dict[str, Result], name: str, test: _Test) -> list[Notice]:
    notices: list[Notice] = []
    if math.isnan(test.p_value) and test.interval == "wald":
        notices.append(
            warning(
                "zero-se",
                "The difference has a standard error of zero, as with perfect agreement, so the test is undefined. "
                "Go by each fit's own interval.",
            )
        )
    elif test.interval == "wald" and (
        flat := [key for key, fit in fits.items() if fit.se[name] < 1e-12 * _unit([fit], name)]
    ):
        notices.append(
            warning(
                "zero-se",
                f"The standard error is zero for {listing(flat)}, so the test is too sure of itself. Go by each fit's "
                "own interval.",
            )
        )
    estimators = {key: fit.estimator for key, fit in fits.items() if not fit.evidence.sample.stores[0].complete}
    if len(set(estimators.values())) > 1:
        used = listing(f"{estimator} for {quote(key)}" for key, estimator in estimators.items())
        sentence = f"These fits handle gaps in different ways ({used}), which by itself can make them differ."
        notices.append(warning("unlike-estimators", sentence, Remedy("Fit them all with one", estimator=...)))
    if loose := [key for key, fit in fits.items() if name in fit.range and len(fits) > 1]:
        notices.append(
            warning(
                "several-fits", f"Other values of {name} fit {listing(loose)} equally well, which the test ignores."
            )
        )
    if (
        name in CHANCE_MODELS
        and CHANCE_MODELS[name].needs_categories
        and len({fit.evidence.sample.ratings.scale.size for fit in fits.values()}) > 1
    ):
        notices.append(
            warning(
                "unlike-scales",
                f"{name} depends on the number of categories, which differs between these fits.",
                Remedy("Declare one scale with", categories=...),
            )
        )
    return notices
