"""The multivariate normal likelihood of scores with gaps, summed over the patterns of gaps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreekit.arrays import Bools, Floats, spans

_BATCH_CELLS = 1 << 18


@dataclass(frozen=True)
class GapPatterns:
    """Per pattern of gaps: who rated, and the subjects' total weight, sums and cross-products. Gaps count as zero."""

    rated: Bools
    weight: Floats
    sums: Floats
    products: Floats

    @classmethod
    def of(cls, scores: Floats, rated: Bools, runs: list[slice], frequency: Floats) -> "GapPatterns":
        """`scores` is rows x raters, `rated` is patterns x raters, and each pattern has one run of rows."""
        weighted, starts = scores * frequency[:, None], [run.start for run in runs]
        products = np.empty((len(runs), scores.shape[1], scores.shape[1]))
        for run, product in zip(runs, products, strict=True):
            np.dot(weighted[run].T, scores[run], out=product)
        return cls(rated, np.add.reduceat(frequency, starts), np.add.reduceat(weighted, starts), products)

    @cached_property
    def both_rated(self) -> Bools:
        return self.rated[:, :, None] & self.rated[:, None, :]

    def pairwise_moments(self) -> tuple[Floats, Floats]:
        mean: Floats = self.sums.sum(axis=0) / (self.weight @ self.rated)
        shared = np.tensordot(self.weight, self.both_rated, 1)
        return mean, self.scatter(mean).sum(axis=0) / shared

    def deviations(self, mean: Floats) -> Floats:
        deviations: Floats = self.sums - self.weight[:, None] * self.rated * mean
        return deviations

    def scatter(self, mean: Floats) -> Floats:
        own_mean = self.rated * mean
        half = (self.sums - self.weight[:, None] * own_mean / 2)[:, :, None] * own_mean[:, None, :]
        scatter: Floats = self.products - half - half.swapaxes(1, 2)
        return scatter


class NormalPoint:
    """The likelihood and its derivatives at one point. Parameters are the mean, then the upper triangle."""

    def __init__(self, data: GapPatterns, mean: Floats, covariance: Floats) -> None:
        self.data, self.mean, self.covariance = data, mean, covariance
        self.upper = np.triu_indices(len(mean))
        # With ones on the diagonal at the gaps, one batched inverse serves all patterns.
        padded = np.where(data.both_rated, covariance, np.eye(len(mean)))
        log_determinants = 2 * np.log(np.linalg.cholesky(padded).diagonal(axis1=1, axis2=2)).sum(axis=1)
        self.precision = np.linalg.inv(padded) * data.both_rated
        scatter = data.scatter(mean)
        self.log_likelihood = -float(data.weight @ log_determinants + np.vdot(self.precision, scatter)) / 2
        self._pulls = np.einsum("pab,pb->pa", self.precision, data.deviations(mean))
        self._spreads = self.precision @ scatter @ self.precision
        self._mean_slope = self._pulls.sum(axis=0)
        self._covariance_slope = (self._spreads.sum(axis=0) - np.tensordot(data.weight, self.precision, 1)) / 2

    def em_step(self) -> tuple[Floats, Floats]:
        """The changes that one EM step makes to the mean and the covariance."""
        subjects = self.data.weight.sum()
        shift = self.covariance @ self._mean_slope / subjects
        change = 2 * self.covariance @ self._covariance_slope @ self.covariance / subjects - np.outer(shift, shift)
        return shift, (change + change.T) / 2

    def newton_step(self) -> tuple[Floats, Floats]:
        return self.solve(self._mean_slope, self._covariance_slope)

    def solve(self, mean_slope: Floats, covariance_slope: Floats) -> tuple[Floats, Floats]:
        """The inverse observed information times a gradient. Raises `LinAlgError` away from a maximum."""
        from scipy.linalg import cho_solve

        solution = cho_solve(
            self._factored_information, np.concatenate([mean_slope, covariance_slope[self.upper] * self._copies])
        )
        matrix = np.zeros_like(self.covariance)
        matrix[self.upper] = matrix.T[self.upper] = solution[len(self.mean) :]
        return solution[: len(self.mean)], matrix

    @cached_property
    def _copies(self) -> Floats:
        """How often each parameter stands in the covariance matrix."""
        return np.where(self.upper[0] == self.upper[1], 1.0, 2.0)

    @cached_property
    def _factored_information(self) -> tuple[Floats, bool]:
        from scipy.linalg import cho_factor

        (a, b), raters, half = self.upper, len(self.mean), self._copies / 2
        place = np.zeros((raters, raters), dtype=np.intp)
        place[a, b] = place[b, a] = np.arange(len(a))
        precision = self.precision[:, a, b]
        products = precision.T @ (self._spreads[:, a, b] - self.data.weight[:, None] * precision / 2)
        products += products.T.copy()
        information = np.empty((raters + len(a),) * 2)
        for rows in spans(len(a), len(a), _BATCH_CELLS):
            first, second = a[rows, None], b[rows, None]
            block = products[place[first, a], place[second, b]] + products[place[first, b], place[second, a]]
            information[raters:, raters:][rows] = block * np.outer(half[rows], half)
        crossed = (precision.T @ self._pulls)[place]
        information[:raters, raters:] = (crossed[:, a, b] + crossed[:, b, a]) * half
        information[raters:, :raters] = information[:raters, raters:].T
        information[:raters, :raters] = np.tensordot(self.data.weight, self.precision, 1)
        return cho_factor(information, overwrite_a=True)

    def whitened(self, scores: Floats, runs: list[slice]) -> Floats:
        """Rows x raters: each row's precision matrix times its deviations from the mean."""
        deviations, whitened = scores - self.mean, np.empty_like(scores)
        for run, precision in zip(runs, self.precision, strict=True):
            np.dot(deviations[run], precision, out=whitened[run])
        return whitened
