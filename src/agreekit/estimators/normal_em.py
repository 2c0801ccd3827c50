"""The multivariate normal likelihood of scores with gaps, summed over the patterns of gaps.

A row z is a one and then the R raters' scores, so its width is W = R + 1. The parameter is the matrix of `moments`
E[z z'], whose first row holds the means. A normal z with mean zero and that covariance has the likelihood of the
scores, times a factor that is greatest where the first moment is 1. So the means need no formulas of their own.

Several samples are fitted at once, along a first axis. They have the same rows, each with its own frequencies.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from agreekit._util.arrays import Bools, Floats, Ints, spans

BATCH_CELLS = 1 << 18
_upper_triangle = lru_cache(maxsize=1)(np.triu_indices)


@dataclass(frozen=True)
class GapPatterns:
    """The rows z as the columns of `scores` (W, rows), in order of their pattern of gaps. Gaps count as zero.

    `rated` (W, patterns) says what each pattern has, and `sizes` (patterns,) counts its rows.
    """

    scores: Floats
    rated: Bools
    sizes: Ints

    def products(self, frequencies: Floats | None) -> Floats:
        """Each pattern's sum of z z', (samples, patterns, W, W). `frequencies` is (samples, rows), or None for ones."""
        width = len(self.scores)
        products = np.empty((1 if frequencies is None else len(frequencies), len(self.sizes), width, width))
        for patterns, rows, stack in self._stacks:
            weighted = stack if frequencies is None else stack * frequencies[:, rows].reshape(-1, *stack[:, :1].shape)
            np.matmul(weighted, stack.mT, out=products[:, patterns])
        return products

    def multiplied(self, matrices: Floats) -> Floats:
        """In place, `scores` with each row times its pattern's matrix, from (patterns, W, W)."""
        for patterns, _, stack in self._stacks:
            np.matmul(matrices[patterns], stack, out=stack)
        return self.scores

    @cached_property
    def _stacks(self) -> list[tuple[slice, slice, Floats]]:
        """Neighbouring patterns with equally many rows, those rows, and a view of them as (patterns, W, rows each)."""
        ends = np.flatnonzero(np.diff(self.sizes, append=0)) + 1
        stacks, row = [], 0
        for start, end in pairwise([0, *ends.tolist()]):
            size = self.sizes.item(start)
            rows = slice(row, row + (end - start) * size)
            stacks.append((slice(start, end), rows, self.scores[:, rows].reshape(-1, end - start, size).swapaxes(0, 1)))
            row = rows.stop
        return stacks


def _precisions(moments: Floats, rated: Bools) -> tuple[Floats, Floats]:
    """The inverse of each pattern's moments, (samples, patterns, W, W) with zeros at the gaps, and its log determinant.

    The inverse grows by one rater at a time in all patterns at once, which LAPACK cannot do. If u'z is the residual of
    the new score's regression on the earlier ones, and has the variance v, the inverse gains u u' / v.
    """
    samples, (width, patterns) = len(moments), rated.shape
    precisions, log_determinants = np.empty((samples, patterns, width, width)), np.empty((samples, patterns))
    for span in spans(patterns, moments.size, BATCH_CELLS):
        present = rated[:, span]
        inverse, variances = np.zeros((samples, width, *present.shape)), np.ones((width, samples, present.shape[1]))
        for new, variance in enumerate(variances):
            so_far, column = inverse[:, : new + 1, : new + 1], moments[:, new, None, : new + 1]
            residual = (-column[:, None] @ so_far)[:, :, 0]
            residual[:, new] = 1
            variance[:] = np.where(present[new], (column @ residual)[:, 0], 1)
            if not variance.min() > 0:
                raise np.linalg.LinAlgError("The covariance is not positive definite.")
            residual *= (present[new] / np.sqrt(variance))[:, None]
            so_far += residual[:, None] * residual[:, :, None]
        precisions[:, span] = inverse.transpose(0, 3, 1, 2)
        log_determinants[:, span] = np.log(variances).sum(axis=0)
    return precisions, log_determinants


class NormalPoint:
    """The log-likelihood and its derivatives at each sample's `moments` (samples, W, W).

    With P the precision of a subject's pattern and w = P z, the sums over the subjects are

        log-likelihood = sum (log det P - z'w) / 2    slope = sum (w w' - P) / 2

    In the information matrix, the parameters are the upper triangle of the moments.
    """

    def __init__(self, rated: Bools, products: Floats, moments: Floats) -> None:
        self.moments, self._weight = moments, products[:, :, 0, 0]
        self.precision, log_determinants = _precisions(moments, rated)
        samples, patterns, width, _ = products.shape
        # Long sums go to einsum, since waking BLAS's threads for them takes longer than they do.
        squares = np.einsum("spij,spij->s", self.precision, products)
        self.log_likelihood = -(np.vecdot(self._weight, log_determinants) + squares) / 2
        # Each pattern's upper triangle of P, of its sum of P, and of its sum of w w' - P.
        self._upper = a, b = _upper_triangle(width)
        self._own, spreads = (
            one.reshape(samples, patterns, -1).take(a * width + b, axis=2)
            for one in (self.precision, self.precision @ (products @ self.precision))
        )
        self._expected = self._own * self._weight[:, :, None]
        self._excess = spreads - self._expected
        self._place = np.zeros((width, width), dtype=np.intp)
        self._place[a, b] = self._place[b, a] = np.arange(len(a))
        self._slope = np.einsum("spu->su", self._excess)[:, self._place] / 2

    def em_step(self) -> Floats:
        """The change that one EM step makes to the moments."""
        change: Floats = self.moments @ self._slope @ self.moments / self._weight.sum(axis=1)[:, None, None]
        return change + change.mT

    def newton_step(self) -> Floats:
        return self.solve(self._slope)

    def scoring_step(self) -> Floats:
        """The step with the expected information. From a rough start it lands nearer than Newton's."""
        return self._solved(self._information_root(self._expected), self._slope)

    def solve(self, slope: Floats) -> Floats:
        """The inverse observed information times a gradient. Raises `LinAlgError` away from a maximum."""
        return self._solved(self._observed_root, slope)

    def _solved(self, roots: Floats, slope: Floats) -> Floats:
        from scipy.linalg.lapack import dpotrs

        solutions = np.array([dpotrs(root.T, own[self._upper])[0] for root, own in zip(roots, slope, strict=True)])
        # An unknown of the system is a parameter times the number of its places in the matrix.
        return np.asarray(solutions[:, self._place] * (1 + np.eye(len(self._place))) / 2)

    @cached_property
    def _observed_root(self) -> Floats:
        return self._information_root(self._expected + 2 * self._excess)

    def _information_root(self, spreads: Floats) -> Floats:
        """Cholesky's factor of the information sum P (x) S / 2, given each pattern's S = sum (2 w w' - P)."""
        (a, b), place = self._upper, self._place
        products = self._own.mT @ spreads
        products = (products + products.mT).reshape(len(products), -1) / 8
        information = np.empty((len(products), len(a), len(a)))
        for rows in spans(len(a), len(a), BATCH_CELLS):
            first, second = place[a[rows]] * len(a), place[b[rows]]
            straight, crossed = first[:, a] + second[:, b], first[:, b] + second[:, a]
            information[:, rows] = products.take(straight, axis=1) + products.take(crossed, axis=1)
        # SciPy's own threads would fight NumPy's, which have just been at work.
        return np.asarray(np.linalg.cholesky(information), dtype=float)
