"""The multivariate normal likelihood of scores with gaps, summed over the patterns of gaps."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from agreekit.arrays import Bools, Floats, spans

_BATCH_CELLS = 1 << 18
_upper_triangle = lru_cache(maxsize=1)(np.triu_indices)


@dataclass(frozen=True)
class GapPatterns:
    """Per pattern of gaps: who rated, and the subjects' sums of cross-products. Gaps count as zero.

    Each row of scores ends in a one, so the last row of `products` has the sums of the scores, and then the weight.
    """

    rated: Bools
    products: Floats

    @classmethod
    def of(cls, scores: Floats, rated: Bools, runs: list[slice], frequency: Floats | None) -> "GapPatterns":
        """`rated` is patterns x raters, and each pattern has one run of the rows of `scores`."""
        weighted = (scores if frequency is None else scores * frequency[:, None]).T
        products = np.empty((len(runs), scores.shape[1], scores.shape[1]))
        for run, product in zip(runs, products, strict=True):
            weighted[:, run].dot(scores[run], product)
        return cls(rated, products)

    @cached_property
    def weight(self) -> Floats:
        return self.products[:, -1, -1].copy()

    @cached_property
    def both_rated(self) -> Bools:
        return self.rated[:, :, None] & self.rated[:, None, :]

    def pairwise_moments(self) -> tuple[Floats, Floats]:
        shared = (self.rated.T * self.weight) @ self.rated
        # Each rater's sum over the subjects that each other rater rated too.
        sums = self.products[:, -1, :-1].T @ self.rated
        mean: Floats = sums.diagonal() / shared.diagonal()
        half = (sums - shared * mean[:, None] / 2) * mean
        return mean, (self.products.sum(axis=0)[:-1, :-1] - half - half.T) / shared


def _inverted(lower: Floats, rated: Bools) -> Floats:
    """In place, the inverses of many triangular matrices, with zeros at the gaps. NumPy has only the general one."""
    reciprocals = rated / lower.diagonal(axis1=1, axis2=2)
    for row in range(lower.shape[1]):
        before = lower[:, row, None, :row] @ lower[:, :row, :row]
        np.multiply(before[:, 0], -reciprocals[:, row, None], out=lower[:, row, :row])
        lower[:, row, row] = reciprocals[:, row]
    return lower


class NormalPoint:
    """The likelihood and its derivatives at one point. Parameters are the mean, then the upper triangle."""

    def __init__(self, data: GapPatterns, mean: Floats, covariance: Floats) -> None:
        self.data, self.mean, self.covariance = data, mean, covariance
        self.upper = _upper_triangle(len(mean))
        # With ones on the diagonal at the gaps, one batched inverse serves all patterns.
        roots = np.linalg.cholesky(np.where(data.both_rated, covariance, np.eye(len(mean))))
        log_determinants = 2 * np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        inverses = _inverted(roots, data.rated)
        self.precision = inverses.swapaxes(1, 2).copy() @ inverses
        # A row of scores times these gives its deviations from the mean, and the precision matrix times those.
        centring = np.vstack([np.eye(len(mean)), -mean])
        self._whitening = centring @ self.precision
        whitened = data.products @ self._whitening
        squares = np.vdot(centring, whitened.sum(axis=0))
        self.log_likelihood = -float(data.weight @ log_determinants + squares) / 2
        self._pulls = whitened[:, -1].copy()
        self._spreads = self._whitening.swapaxes(1, 2).copy() @ whitened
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
        precision, spreads = (
            one.reshape(len(one), -1).take(a * raters + b, 1) for one in (self.precision, self._spreads)
        )
        products = precision.T @ (spreads - self.data.weight[:, None] * precision / 2)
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

    def whiten(self, scores: Floats, runs: list[slice]) -> Floats:
        """In place: each row's precision matrix times its deviations from the mean, and then the one as before."""
        matrices = np.zeros_like(self.data.products)
        matrices[:, :, :-1], matrices[:, -1, -1] = self._whitening, 1
        for run, matrix in zip(runs, matrices, strict=True):
            scores[run] = scores[run].dot(matrix)
        return scores
