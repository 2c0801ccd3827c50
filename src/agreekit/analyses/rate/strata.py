"""A mean over all subjects, from the checked ones in each group of the model's answers. See docs/methods.md, Rates."""

import math
from dataclasses import dataclass, replace

import numpy as np

from agreekit._util.arrays import Floats, Ints, ratio
from agreekit.inference.intervals import Interval, student

# Neighbouring scores are merged until a group has this many checked subjects.
_LEAST_CHECKED = 10


@dataclass(frozen=True)
class Strata:
    """For each group: its `subjects`, how many were `checked`, and the people's mean there with its variance.

    For a share of labels the variances follow from the means, and `variances` is None.
    """

    subjects: Floats
    checked: Floats
    means: Floats
    variances: Floats | None
    bounds: Interval
    # The variance from estimating a slope within the groups, and from the model's own spread along it.
    of_slope: float = 0.0
    # The skewness of the estimate, for scores.
    skew: float = 0.0

    @property
    def weights(self) -> Floats:
        return self.subjects / float(self.subjects.sum())

    @property
    def estimate(self) -> float:
        return float(self.weights @ self.means)

    def _limits(self, level: float) -> tuple[Floats, Floats]:
        """Of each group's mean: Wilson's for a share, and Student's for scores. With no check, the whole range."""
        n, p, z = np.maximum(self.checked, 1), self.means, student(level, math.inf)
        if self.variances is None:
            centre, reach = (n * p + z**2 / 2) / (n + z**2), z * np.sqrt(n * p * (1 - p) + z**2 / 4) / (n + z**2)
        else:
            centre, reach = p, np.array([student(level, max(one - 1, 1)) for one in n]) * np.sqrt(self.variances / n)
        return np.where(self.checked > 0, centre - reach, self.bounds[0]), np.where(
            self.checked > 0, centre + reach, self.bounds[1]
        )

    def interval(self, level: float, inflation: float = 1.0) -> Interval:
        """The groups' distances to their limits add up as squares, with the doubt about the groups' sizes."""
        value, weights, z = self.estimate, self.weights, student(level, math.inf)
        between = weights @ (self.means - value) ** 2 / self.subjects.sum() + self.of_slope
        below, above = (
            math.sqrt(inflation * (weights**2 @ (self.means - ends) ** 2 + z**2 * between))
            for ends in self._limits(level)
        )
        # A long tail that the checks show only in part lengthens its own side (Johnson, 1978).
        stretch = abs(self.skew) * (2 * z**2 + 1) / (6 * max(z, 1))
        below, above = below * (1 + stretch * (self.skew < 0)), above * (1 + stretch * (self.skew > 0))
        return max(value - below, min(value, self.bounds[0])), min(value + above, max(value, self.bounds[1]))

    def checks_for(self, width: float, level: float, inflation: float) -> Floats | None:
        """How many to check in each group, in proportion to its size and spread (Neyman). None if all would not do."""
        # A group in which the people have always agreed may not go on so.
        means = (self.checked * self.means + 1) / (self.checked + 2) if self.variances is None else self.means
        spread = np.sqrt(means * (1 - means) if self.variances is None else self.variances)
        pull = np.maximum(self.weights * spread, 1e-9 * self.weights)

        def checked(effort: float) -> Floats:
            return np.asarray(np.clip(np.ceil(effort * pull / pull.sum()), self.checked, self.subjects))

        def is_enough(effort: float) -> bool:
            return bool(np.ptp(replace(self, checked=checked(effort), means=means).interval(level, inflation)) <= width)

        if np.ptp(self.interval(level, inflation)) <= width:
            return self.checked
        low, high = 0.0, float(self.subjects.sum() * pull.sum() / pull[pull > 0].min())
        if not is_enough(high):
            return None
        while high - low > 0.5:
            middle = (low + high) / 2
            low, high = (low, middle) if is_enough(middle) else (middle, high)
        return checked(high)


def merged(checked: Floats) -> Ints:
    """For each of the model's scores, from the lowest, a group of neighbours. `checked` is each one's checks."""
    group, counted, place = np.empty(len(checked), np.intp), 0.0, 0
    for at, own in enumerate(checked.tolist()):
        place, counted = (place + 1, 0.0) if counted >= _LEAST_CHECKED else (place, counted)
        group[at], counted = place, counted + own
    return np.minimum(group, max(place - (counted < _LEAST_CHECKED), 0))


def stratified(
    group: Ints, subjects: Floats, frequency: Floats, people: Floats, bounds: Interval, model: Floats | None = None
) -> tuple[Strata, Floats]:
    """With each row's influence. `people` is NaN for a row that nobody checked, and `model` has its score, if any.

    Merged scores differ, and the checks may favour some. So a group's mean is moved along one slope for all groups,
    from the model's mean among the checked subjects to its mean among all.
    """
    size, copies, given = len(subjects), frequency * np.isfinite(people), np.nan_to_num(people)
    checked = np.bincount(group, copies, size).astype(float)

    def means_of(values: Floats, weights: Floats, otherwise: float = 0.0) -> Floats:
        return ratio(np.bincount(group, weights * values, size), np.bincount(group, weights, size), otherwise)

    means = means_of(given, copies, float(np.average(given, weights=copies)))
    fitted, variances, of_slope = means[group], None, 0.0
    if model is not None:
        apart = model - means_of(model, copies)[group] * (checked > 0)[group]
        squares, shifts = float(copies @ apart**2), means_of(apart, frequency) * (checked > 0)
        slope = float(copies @ (apart * given)) / squares if squares > 1e-12 * float(copies @ model**2) else 0.0
        fitted, means = fitted + slope * apart * (checked > 0)[group], means + slope * shifts
        errors, df = np.bincount(group, copies * (given - fitted) ** 2, size), np.maximum(checked - 1, 0)
        pooled = float(ratio(errors.sum(), df.sum() - bool(slope), (bounds[1] - bounds[0]) ** 2 / 4))
        # One more check with the usual error keeps a group whose few scores are all the same from having none.
        variances = (errors + pooled) / (df + 1)
        of_slope = float(frequency @ (fitted - means[group]) ** 2) / subjects.sum() ** 2
        if slope:
            # The estimate is a weighted sum of the checks. Those far along the slope weigh most, and often err most.
            plain, along = ratio(subjects / subjects.sum(), checked)[group], apart / squares
            weights = plain + along * (subjects @ shifts / subjects.sum())
            kept = np.maximum(1 - ratio(1.0, checked)[group] - along * apart, 0.1)
            robust = copies @ ((weights**2 - plain**2) * ((given - fitted) / kept) ** 2)
            of_slope += max(float(robust), pooled * float(subjects @ shifts / subjects.sum()) ** 2 / squares)
    errs = ratio(subjects, checked)[group] * (given - fitted)
    # Rounding error has a skew of its own.
    is_exact = not (copies * np.abs(errs)).max() > 1e-9 * (bounds[1] - bounds[0])
    skew = 0.0 if model is None or is_exact else float(ratio(copies @ errs**3, (copies @ errs**2) ** 1.5))
    strata = Strata(subjects, checked, means, variances, bounds, of_slope, skew)
    moves = fitted - strata.estimate + np.isfinite(people) * errs
    return strata, (moves - np.average(moves, weights=frequency)) * frequency.sum() / subjects.sum()
