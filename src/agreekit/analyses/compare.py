"""Wald tests of one coefficient against a value, and of equality across fits."""

import math
from collections.abc import Mapping, Sequence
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
from agreekit.findings import Report, Table
from agreekit.inference.intervals import Point, check_level, wald
from agreekit.inference.pairing import pair
from agreekit.inference.result import Frozen, Result
from agreekit.notices import Notice, Remedy, warning
from agreekit.text import count, listing, quote, show


@dataclass(frozen=True)
class Difference:
    name: str
    estimate: float
    se: float
    lower: float
    upper: float


@dataclass(frozen=True, repr=False)
class Comparison(Exportable):
    """`statistic` is chi-square with `df` degrees of freedom, or with clusters F with `df` and `denominator_df`."""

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

    def to_report(self) -> Report:
        test = f"chi-square({self.df})" if self.denominator_df is None else f"F({self.df}, {self.denominator_df})"
        p_value = "p < 0.0001" if self.p_value < 1e-4 else f"p = {self.p_value:.4f}"
        facts = {
            "Hypothesis": self.hypothesis,
            "Design": self.design,
            "Wald test": f"{test} = {self.statistic:.4f}, {p_value}" if math.isfinite(self.statistic) else "undefined",
            "Interval": f"{100 * self.level:g}% wald",
        }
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
    level: float = 0.95,
) -> Comparison:
    """Test whether two or more fits have the same coefficient, or whether one fit's equals `value`.

    Args:
        fits: Results by name, a list of them, or one result.
        paired: Whether the fits share subjects. They are matched by id, or without ids by position.
        coefficient: By default the first that all fits have.
        value: The value to test one fit against.
        level: The confidence level of the differences' intervals.

    Returns:
        A `Comparison` with the test, its `p_value`, and each difference with its interval.

    Example:
        >>> import agreekit as ak
        >>> first, second = (ak.kappa(ak.read(ak.EXAMPLE, raters=names)) for names in ("reader_[ab]", "reader_[de]"))
        >>> test = ak.compare({"a, b": first, "d, e": second})
        >>> round(test.difference, 3), round(test.p_value, 3)
        (0.117, 0.217)
    """
    check_level(level)
    named = _named(fits, value)
    name = _common_coefficient(named, coefficient)
    estimates = np.array([fit.estimate[name] for fit in named.values()])
    covariance, units, design, notices = _joint_covariance(list(named.values()), name, paired)
    if value is None:
        hypothesis = f"{name} is the same for {listing(map(quote, named), most=12)}"
        pairs = list(combinations(range(len(named)), 2))
        labels = [" - ".join(list(named)[place] for place in places) for places in pairs]
        contrasts = np.array([np.eye(len(named))[first] - np.eye(len(named))[second] for first, second in pairs])
    else:
        hypothesis, labels, contrasts = f"{name} is {value:g}", [f"{name} - {value:g}"], np.ones((1, 1))
    gaps, variances = contrasts @ estimates - (value or 0), (contrasts @ covariance * contrasts).sum(axis=1)
    points = [
        Point(gap, math.sqrt(max(variance, 0)), units or math.inf, units is not None)
        for gap, variance in zip(gaps.tolist(), variances, strict=True)
    ]
    # The contrasts of the first fit with each other one span all the rest.
    tested = contrasts[: max(1, len(named) - 1)]
    spread = tested @ covariance @ tested.T
    statistic, df, p_value = _wald_test(gaps[: len(tested)], spread, covariance.diagonal().max(), units)
    notices += _cautions(named, name, statistic)
    warn_of_doubts(notices)
    return Comparison(
        hypothesis=hypothesis,
        design=design,
        coefficient=name,
        estimates=Frozen({key: fit.estimate[name] for key, fit in named.items()}),
        se=Frozen({key: fit.se[name] for key, fit in named.items()}),
        differences=tuple(
            Difference(label, point.estimate, point.se, *wald(point, level))
            for label, point in zip(labels, points, strict=True)
        ),
        statistic=statistic,
        df=df,
        denominator_df=None if units is None else units - 1,
        p_value=p_value,
        level=level,
        notices=tuple(notices),
        sources=tuple(source for fit in named.values() for source in fit.evidence.sample.ratings.sources),
    )


def _named(fits: Any, value: float | None) -> dict[str, Result]:
    if not isinstance(fits, Mapping):
        fits = (
            {f"fit {place}": fit for place, fit in enumerate(fits, 1)}
            if isinstance(fits, list | tuple)
            else {"fit": fits}
        )
    if not all(isinstance(fit, Result) for fit in fits.values()):
        raise AgreementError("compare takes the results of kappa, krippendorff_alpha or cronbach_alpha.")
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


def _cautions(fits: dict[str, Result], name: str, statistic: float) -> list[Notice]:
    notices: list[Notice] = []
    if math.isnan(statistic):
        notices.append(
            warning(
                "zero-se",
                "The difference has a standard error of zero, as with perfect agreement, so the test is undefined. "
                "Go by each fit's own interval.",
            )
        )
    elif flat := [key for key, fit in fits.items() if fit.se[name] < 1e-12]:
        notices.append(
            warning(
                "zero-se",
                f"The standard error is zero for {listing(flat)}, so the test is too sure of itself. Go by each fit's "
                "own interval.",
            )
        )
    if loose := [key for key, fit in fits.items() if name in fit.range]:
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
