"""The differences between two raters' scores, as Bland and Altman (1986, 2007) and Lin (1989) sum them up."""

import math
from dataclasses import dataclass

import numpy as np

from agreekit._util.arrays import Floats, ratio
from agreekit.inference.delta import Statistic, chance_corrected, chance_corrected_each, ratio_of_sums
from agreekit.inference.from_sums import TRUSTED, FromSums, sums_of, together
from agreekit.inference.intervals import Interval, student
from agreekit.messages.errors import NotIdentifiedError

MULTIPLIER = 1.96
# Beyond this many subjects the exact limits equal the approximate ones, and cost much more.
_LARGE = 20_000


@dataclass(frozen=True)
class Spread:
    """Plain numbers that fix the normal-theory intervals. The variance is a sum of `terms`, each with its df."""

    subjects: float
    bias: float
    bias_variance: float
    terms: tuple[tuple[float, float], ...]
    concordance: float
    # Of its inverse hyperbolic tangent.
    concordance_variance: float
    slope: float
    slope_p_value: float

    @property
    def sd(self) -> float:
        return math.sqrt(sum(term for term, _ in self.terms))

    def of_bias(self, level: float) -> Interval:
        margin = student(level, self.subjects - 1) * math.sqrt(self.bias_variance)
        return self.bias - margin, self.bias + margin

    def of_limit(self, sign: int, level: float) -> Interval:
        """The interval of bias + sign * 1.96 sd. Without repeats it is exact, from the noncentral t distribution.

        With them, it is recovered from the limits for the mean and for each variance (Zou, 2013).
        """
        from scipy.special import chdtri, nctdtrit

        tails, root = np.array([(1 - level) / 2, (1 + level) / 2]), math.sqrt(self.subjects)
        if len(self.terms) == 1 and self.subjects <= _LARGE:
            near, far = self.sd * nctdtrit(self.subjects - 1, MULTIPLIER * root, tails) / root
        else:
            gaps = np.hypot.reduce([term * (df / chdtri(df, tails) - 1) for term, df in self.terms], initial=0)
            ends = np.sqrt(np.maximum(self.sd**2 + gaps * (-1, 1), 0))
            margins = np.hypot(MULTIPLIER * (ends - self.sd), student(level, math.inf) * math.sqrt(self.bias_variance))
            near, far = MULTIPLIER * self.sd + margins * (-1, 1)
        lower, upper = sorted((self.bias + sign * float(near), self.bias + sign * float(far)))
        return lower, upper

    def of_concordance(self, level: float) -> Interval:
        if abs(self.concordance) >= 1:
            return self.concordance, self.concordance
        margin = student(level, math.inf) * math.sqrt(self.concordance_variance)
        return math.tanh(math.atanh(self.concordance) - margin), math.tanh(math.atanh(self.concordance) + margin)


@dataclass(frozen=True)
class Differences:
    bias: Statistic
    sd: Statistic
    concordance: Statistic
    spread: Spread


def differences(first: Floats, second: Floats, frequency: Floats, paired: bool) -> Differences:
    """The bias, the standard deviation of one difference and the concordance, from scores (sessions, rows).

    Gaps are NaN. If the scores are `paired`, those of one session are compared, the true value may change between
    sessions, and each pair counts once. Otherwise it is taken to be constant, and each rater's mean is compared.
    """
    met, weights, x, y, repeated = _compared(first, second, paired)
    if (subjects := float(frequency @ met)) < 3:
        raise NotIdentifiedError("Limits of agreement need three or more subjects that both raters measured.")
    apart = x.means - y.means
    bias, total = ratio_of_sums(frequency, weights * apart, weights), ratio_of_sums(frequency, weights, met)
    # The weight of a random pair's subject, as a share of all. With equal weights it is 1 / n.
    own_share = ratio_of_sums(frequency, weights**2, weights).times(total.through(1 / total.value, -1 / total.value**2))
    own_share *= 1 / subjects
    scatter = ratio_of_sums(frequency, weights * (apart - bias.value) ** 2, weights)
    between = scatter.times(own_share.through(1 / (1 - own_share.value), 1 / (1 - own_share.value) ** 2))
    # Averaging over sessions hides part of the scatter of a single measurement, which is added back.
    shown = (subjects - 1) / (subjects * total.value * (1 - own_share.value))
    shares = [shown] if paired else [ratio_of_sums(frequency, ratio(met, one.counts), met).value for one in repeated]
    within = [(one.variance(frequency, met), share) for one, share in zip(repeated, shares, strict=True)]
    hidden = [(variance * (1 - share), df) for (variance, df), share in within if df]
    terms, unseen = [(between, subjects - 1), *hidden], sum((term for term, _ in hidden), Statistic(0.0))
    concordance, its_variance = _concordance(x, y, frequency, weights, bias, scatter + unseen)
    # Unequal numbers of pairs make the mean of all differences less certain than their scatter alone would.
    uneven = within[0][0][0].value * (1 / (subjects * total.value) - shown * own_share.value) if paired else 0.0
    spread = Spread(
        subjects,
        bias.value,
        max(between.value * own_share.value + uneven, between.value / subjects),
        tuple((term.value, df) for term, df in terms),
        concordance.value,
        its_variance,
        *_slope(apart, (x.means + y.means) / 2, frequency * met),
    )
    return Differences(bias, (between + unseen).sqrt(), concordance, spread)


def differences_from_sums(
    first: Floats, second: Floats, frequency: Floats, paired: bool
) -> FromSums[tuple[Floats, Floats, Floats]]:
    """The bias, the standard deviation and the concordance in resamples."""
    met, weights, x, y, repeated = _compared(first, second, paired)
    size = max(float(frequency @ weights), 1.0)
    # Sums about the whole sample's means lose few digits.
    centres = [(frequency * weights) @ one.means / size for one in (x, y)]
    own, other = (met * (one.means - centre) for one, centre in zip((x, y), centres, strict=True))
    apart = own - other
    least_between, least_total = (
        TRUSTED * float((frequency * weights) @ squares) / size for squares in (apart**2, own**2 + other**2)
    )

    def figures(sums: list[Floats]) -> tuple[Floats, Floats, Floats]:
        subjects, total = np.where(sums[0][:1] < 3, np.nan, sums[0][:2])
        typical, own_mean, other_mean, product, shift, square = sums[0][2:] / total
        scatter = np.where(square - shift**2 > least_between, square - shift**2, np.nan)
        shown = (subjects - 1) / (total - typical)
        hidden = sum(
            ratio(squares, df) * (1 - (shown if paired else inverses / subjects)) for squares, df, inverses in sums[1:]
        )
        bias = centres[0] - centres[1] + shift
        disagreement = scatter + hidden + bias**2
        by_chance = disagreement + 2 * (product - own_mean * other_mean)
        sd = np.sqrt(scatter / (1 - typical / total) + hidden)
        return bias, sd, chance_corrected_each(disagreement, by_chance, least_total)[0]

    within = (sums_of(one.squares, one.counts - met, ratio(met, one.counts)) for one in repeated)
    weighted = (weights * values for values in (weights, own, other, own * other, apart, apart**2))
    return together(sums_of(met, weights, *weighted), *within).then(figures)


def _compared(
    first: Floats, second: Floats, paired: bool
) -> tuple[Floats, Floats, "Repeats", "Repeats", list["Repeats"]]:
    """The rows that both raters measured, their weights, each rater's scores, and those whose repeats add scatter."""
    if paired:
        both = np.isfinite(first + second)
        first, second = np.where(both, first, np.nan), np.where(both, second, np.nan)
    met = (np.isfinite(first).any(axis=0) & np.isfinite(second).any(axis=0)).astype(float)
    x, y = (Repeats.of(scores, met) for scores in (first, second))
    return met, x.counts if paired else met, x, y, [Repeats.of(first - second, met)] if paired else [x, y]


@dataclass(frozen=True)
class Repeats:
    """For each row, the mean, the number and the summed squared deviations of its repeated scores."""

    means: Floats
    counts: Floats
    squares: Floats

    @classmethod
    def of(cls, scores: Floats, met: Floats) -> "Repeats":
        given = np.isfinite(scores) * met
        scores, counts = np.nan_to_num(scores) * given, given.sum(axis=0)
        means = ratio(scores.sum(axis=0), counts)
        return cls(means, counts, (given * (scores - means) ** 2).sum(axis=0))

    def variance(self, frequency: Floats, met: Floats) -> tuple[Statistic, float]:
        """Within subjects, with its df."""
        df = float(frequency @ (self.counts - met))
        return ratio_of_sums(frequency, self.squares, self.counts - met) if df else Statistic(0.0), df


def _concordance(
    x: Repeats, y: Repeats, frequency: Floats, weights: Floats, bias: Statistic, scatter: Statistic
) -> tuple[Statistic, float]:
    """Lin's coefficient for single measurements, and the variance of its transform, as corrected in Lin (2000).

    It is 1 - D/E, where D is the mean squared difference and E is D plus twice the covariance.
    """
    own, other = (one.means - ratio_of_sums(frequency, weights * one.means, weights).value for one in (x, y))
    covariance, subjects = ratio_of_sums(frequency, weights * own * other, weights), float(frequency @ (weights > 0))
    disagreement = scatter + bias.through(bias.value**2, 2 * bias.value)
    found = chance_corrected(disagreement, disagreement + covariance * 2, resolution=0.0)
    product = math.sqrt(
        ratio_of_sums(frequency, weights * own**2, weights).value
        * ratio_of_sums(frequency, weights * other**2, weights).value
    )
    if not (product and abs(found.value) < 1):
        return found, math.nan
    c, r, shift = found.value, covariance.value / product, bias.value**2 / product
    # The ratio of c to r is well defined even where both are 0.
    accuracy, rest = 2 * product / (disagreement.value + 2 * covariance.value), 1 - c**2
    total = (1 - r**2) * accuracy**2 / rest + c**2 * accuracy * shift * (2 * (1 - c) - accuracy * shift / 2) / rest**2
    return found, max(total, 0.0) / (subjects - 2)


def _slope(apart: Floats, level: Floats, weights: Floats) -> tuple[float, float]:
    """The slope of the difference on the mean, and its p-value. The error allows the scatter to change (HC3)."""
    from scipy.special import stdtr

    level, apart = (values - np.average(values, weights=weights) for values in (level, apart))
    squares, subjects = float(weights @ level**2), float(weights.sum())
    if squares <= 1e-24 * subjects:
        return math.nan, math.nan
    slope = float(weights @ (level * apart)) / squares
    residuals = ratio(apart - slope * level, 1 - 1 / subjects - level**2 / squares)
    se = math.sqrt(weights @ (level * residuals) ** 2) / squares
    if se < 1e-12:
        return slope, float(abs(slope) < 1e-9)
    return slope, float(2 * stdtr(subjects - 2, -abs(slope) / se))
