"""The multivariate normal likelihood of scores with gaps, summed over the patterns of gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from agreekit._util.arrays import Bools, Floats, Ints, spans

_BATCH_CELLS = 1 << 18
_upper_triangle = lru_cache(maxsize=1)(np.triu_indices)


@dataclass(frozen=True)
class GapPatterns:
    """For each pattern of gaps, who `rated` (patterns, R), and the summed `products` (patterns, R + 1, R + 1).

    Gaps count as zero. Each row of scores ends in a one, so the last row of products has the sums of the scores, and
    then the number of subjects.
    """

    rated: Bools
    products: Floats

    @classmethod
    def of(cls, scores: Floats, rated: Bools, sizes: Ints, frequency: Floats | None) -> "GapPatterns":
        """`rated` is patterns x raters. The rows of `scores` are in order of pattern, and `sizes` count them."""
        weighted = scores if frequency is None else scores * frequency[:, None]
        products = np.empty((len(sizes), scores.shape[1], scores.shape[1]))
        for patterns, rows, shape in _stacks(sizes, scores.shape[1]):
            np.matmul(weighted[rows].reshape(shape).mT, scores[rows].reshape(shape), out=products[patterns])
        return cls(rated, products)

    @cached_property
    def weight(self) -> Floats:
        return self.products[:, -1, -1].copy()

    def pairwise_moments(self) -> tuple[Floats, Floats]:
        """A start for EM: the means (R,), and each covariance (R, R) from the subjects that the pair shares."""
        shared = (self.rated.T * self.weight) @ self.rated
        # Each rater's sum over the subjects that each other rater rated too.
        sums = self.products[:, -1, :-1].T @ self.rated
        mean: Floats = sums.diagonal() / shared.diagonal()
        half = (sums - shared * mean[:, None] / 2) * mean
        return mean, (self.products.sum(axis=0)[:-1, :-1] - half - half.T) / shared


def _stacks(sizes: Ints, width: int) -> Iterator[tuple[slice, slice, tuple[int, int, int]]]:
    """Neighbouring patterns with equally many rows, those rows, and their shape as a stack of matrices."""
    ends, row = np.flatnonzero(np.diff(sizes, append=0)) + 1, 0
    for start, end in pairwise([0, *ends.tolist()]):
        patterns, size = end - start, sizes.item(start)
        yield slice(start, end), slice(row, row + patterns * size), (patterns, size, width)
        row += patterns * size


def _precisions(covariance: Floats, rated: Bools) -> tuple[Floats, Floats]:
    """The inverse of each pattern's covariance, (patterns, R, R) with zeros at the gaps, and its log determinant.

    The inverse of Cholesky's factor grows by one rater at a time in all patterns at once, which LAPACK cannot do.
    """
    raters = len(covariance)
    precisions, log_determinants = np.empty((len(rated), raters, raters)), np.empty(len(rated))
    for span in spans(len(rated), raters**2, _BATCH_CELLS):
        present = rated[span].T
        inverse, variances = np.zeros((raters, *present.shape)), np.ones(present.shape)
        for rater, (column, variance) in enumerate(zip(covariance, variances, strict=True)):
            earlier = inverse[:rater, :rater]
            loadings = column[:rater] @ earlier
            np.subtract(column[rater], np.einsum("ip,ip->p", loadings, loadings), out=variance, where=present[rater])
            if not variance.min() > 0:
                raise np.linalg.LinAlgError("The covariance is not positive definite.")
            inverse[rater, rater] = present[rater] / np.sqrt(variance)
            inverse[rater, :rater] = np.einsum("ip,ijp->jp", loadings, earlier) * -inverse[rater, rater]
        np.matmul(inverse.T.copy(), inverse.transpose(2, 0, 1).copy(), out=precisions[span])
        log_determinants[span] = np.log(variances).sum(axis=0)
    return precisions, log_determinants


class NormalPoint:
    """The log-likelihood and its derivatives at one mean (R,) and covariance (R, R).

    With P the precision of a subject's pattern and w = P (x - mean), the sums over the subjects are

        log-likelihood = sum (log det P - (x - mean)'w) / 2
        slope in the mean = sum w    slope in the covariance = sum (w w' - P) / 2

    In the information matrix, the parameters are the mean and then the covariance's upper triangle.
    """

    def __init__(self, data: GapPatterns, mean: Floats, covariance: Floats) -> None:
        self.data, self.mean, self.covariance = data, mean, covariance
        self.upper = _upper_triangle(len(mean))
        self.precision, log_determinants = _precisions(covariance, data.rated)
        # A row of scores times `_whitening` is the precision matrix times the row's deviations from the mean.
        on_mean = (self.precision.reshape(-1, len(mean)) @ -mean).reshape(-1, 1, len(mean))
        self._whitening = np.concatenate([self.precision, on_mean], axis=1)
        whitened = data.products @ self._whitening
        total = whitened.sum(axis=0)
        squares = total.trace() - total[-1] @ mean
        self.log_likelihood = -float(data.weight @ log_determinants + squares) / 2
        self._pulls = whitened[:, -1].copy()
        self._spreads = self._whitening.swapaxes(1, 2).copy() @ whitened
        self._mean_slope = total[-1]
        self._covariance_slope = (self._spreads.sum(axis=0) - np.tensordot(data.weight, self.precision, 1)) / 2

    def em_step(self) -> tuple[Floats, Floats]:
        """The changes that one EM step makes to the mean and the covariance."""
        subjects = self.data.weight.sum()
        shift = self.covariance @ self._mean_slope / subjects
        change = 2 * self.covariance @ self._covariance_slope @ self.covariance / subjects - np.outer(shift, shift)
        return shift, (change + change.T) / 2

    def newton_step(self) -> tuple[Floats, Floats]:
        return self.solve(self._mean_slope, self._covariance_slope)

    def scoring_step(self) -> tuple[Floats, Floats]:
        """The step with the expected information. From a rough start it lands nearer than Newton's."""
        root = self._information_root(self.data.weight[:, None, None] * self.precision, np.zeros_like(self._pulls))
        return self._solved(root, self._mean_slope, self._covariance_slope)

    def solve(self, mean_slope: Floats, covariance_slope: Floats) -> tuple[Floats, Floats]:
        """The inverse observed information times a gradient. Raises `LinAlgError` away from a maximum."""
        return self._solved(self._observed_root, mean_slope, covariance_slope)

    def _solved(self, root: Floats, mean_slope: Floats, covariance_slope: Floats) -> tuple[Floats, Floats]:
        from scipy.linalg import cho_solve

        solution = cho_solve((root.T, False), np.concatenate([mean_slope, covariance_slope[self.upper] * self._copies]))
        matrix = np.zeros_like(self.covariance)
        matrix[self.upper] = matrix.T[self.upper] = solution[len(self.mean) :]
        return solution[: len(self.mean)], matrix

    @cached_property
    def _copies(self) -> Floats:
        """How often each parameter stands in the covariance matrix."""
        return np.where(self.upper[0] == self.upper[1], 1.0, 2.0)

    @cached_property
    def _observed_root(self) -> Floats:
        return self._information_root(self._spreads, self._pulls)

    def _information_root(self, spreads: Floats, pulls: Floats) -> Floats:
        """Cholesky's factor of the information, given each pattern's sums of whitened squares and of whitened rows."""
        (a, b), raters, half = self.upper, len(self.mean), self._copies / 2
        place = np.zeros((raters, raters), dtype=np.intp)
        place[a, b] = place[b, a] = np.arange(len(a))
        precision, spreads = (one.reshape(len(one), -1).take(a * raters + b, 1) for one in (self.precision, spreads))
        products = precision.T @ (spreads - self.data.weight[:, None] * precision / 2)
        products += products.T.copy()
        information = np.empty((raters + len(a),) * 2)
        for rows in spans(len(a), len(a), _BATCH_CELLS):
            first, second = a[rows, None], b[rows, None]
            block = products[place[first, a], place[second, b]] + products[place[first, b], place[second, a]]
            information[raters:, raters:][rows] = block * np.outer(half[rows], half)
        crossed = (precision.T @ pulls)[place]
        information[:raters, raters:] = (crossed[:, a, b] + crossed[:, b, a]) * half
        information[raters:, :raters] = information[:raters, raters:].T
        information[:raters, :raters] = np.tensordot(self.data.weight, self.precision, 1)
        # SciPy's own threads would fight NumPy's, which have just been at work.
        return np.asarray(np.linalg.cholesky(information), dtype=float)

    def whiten(self, scores: Floats, sizes: Ints) -> Floats:
        """In place: each row's precision matrix times its deviations from the mean, and then the one as before."""
        matrices = np.zeros_like(self.data.products)
        matrices[:, :, :-1], matrices[:, -1, -1] = self._whitening, 1
        for patterns, rows, shape in _stacks(sizes, scores.shape[1]):
            stack = scores[rows].reshape(shape)
            stack[:] = stack @ matrices[patterns]
        return scores
