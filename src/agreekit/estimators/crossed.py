"""The normal likelihood of scores that are a subject's part, a rater's part, their interaction and an error.

Variances are held as ratios to the error's. Once the subjects are eliminated, an evaluation takes one Cholesky factor
with a row for each rater.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreekit import limits
from agreekit.arrays import Floats, Ints, code_type, distinct_columns, renumber
from agreekit.estimators.links import linked_groups
from agreekit.inference.mean_squares import INTERACTION, RATER, SUBJECT
from agreekit.notices import Remedy

_FEWER = Remedy("Pick fewer with", raters=...)
# A matrix with up to this many places for each entry is multiplied faster whole than as a list of entries.
_DENSE = 4

# The values, rows and columns of a matrix's entries, as arrays that broadcast together.
_Entries = tuple[Floats, Ints, Ints]


@dataclass(frozen=True)
class Cells:
    """One entry for each subject and rater who met: the mean of that rater's `repeats` scores."""

    row: Ints
    rater: Ints
    mean: Floats
    repeats: Ints
    # By row: the subjects it stands for, and the sum of squares about its cells' means.
    frequency: Floats
    within: Floats
    raters: int

    @classmethod
    def of(cls, row: Ints, rater: Ints, scores: Floats, frequency: Floats, raters: int) -> "Cells":
        """With each score as a cell of its own."""
        return cls(row, rater, scores, np.ones(len(row), dtype=np.intp), frequency, np.zeros(len(frequency)), raters)

    def with_repeats_merged(self) -> "Cells":
        keys, cell = renumber(self.row.astype(np.int64) * self.raters + self.rater, len(self.frequency) * self.raters)
        repeats = np.bincount(cell)
        mean = np.bincount(cell, self.mean) / repeats
        row, rater = np.divmod(keys, self.raters)
        return Cells(row, rater, mean, repeats, self.frequency, self.by_row((self.mean - mean[cell]) ** 2), self.raters)

    def by_row(self, values: Floats | Ints | None = None) -> Floats:
        return np.bincount(self.row, values, len(self.frequency)).astype(float, copy=False)

    @cached_property
    def raters_by_row(self) -> Floats:
        return self.by_row()

    @cached_property
    def weight(self) -> Floats:
        """The subjects that each cell stands for."""
        return self.frequency.take(self.row)

    @cached_property
    def loads(self) -> Floats:
        """The subjects that each rater met."""
        return np.bincount(self.rater, self.weight, self.raters).astype(float, copy=False)

    @cached_property
    def has_repeats(self) -> bool:
        return bool(self.repeats.max() > 1)

    @cached_property
    def scores_by_row(self) -> Floats:
        return self.by_row(self.repeats) if self.has_repeats else self.raters_by_row

    @cached_property
    def scores(self) -> float:
        return float(self.frequency @ self.scores_by_row)

    def linked_raters(self) -> tuple[int, float]:
        """How many groups the raters fall into that no subject links, and the largest one's share of the cells."""
        limits.require(self.raters, limits.CROSSED_RATERS, "raters in a model of their levels", "", _FEWER)
        sizes = np.bincount(linked_groups(self.row, self.rater, self.raters)[self.rater])
        return int(np.count_nonzero(sizes)), float(sizes.max() / sizes.sum())


@dataclass(frozen=True)
class Solution:
    """The best fit at given ratios. `solve` applies the inverse of the fixed rater means' information."""

    ratios: Mapping[str, float]
    deviance: float
    error: float
    rater_means: Floats
    solve: Callable[[Floats], Floats]


@dataclass(frozen=True)
class Residuals:
    """About the raters' means: sums laid out sorts of cell x rows, and each cell's whitened residual."""

    totals: Floats
    squares: Floats
    whitened: Floats


class Crossed:
    """If `restricted`, this is REML, with a common mean; otherwise plain likelihood, with a mean for each rater."""

    def __init__(self, cells: Cells, restricted: bool) -> None:
        self.cells, self.restricted = cells, restricted
        rows, self._side = len(cells.frequency), cells.raters + 1
        # Cells with equally many repeats are of one sort, and subjects with equally many of each sort of one kind.
        repeats = cells.repeats if cells.has_repeats else cells.repeats[:1]
        self._repeats, self._sort = renumber(repeats, int(repeats.max()) + 1)
        sorts = len(self._repeats)
        self._place = cells.row + self._sort.astype(np.intp) * rows if sorts > 1 else cells.row
        held = np.bincount(self._place, minlength=sorts * rows).reshape(sorts, rows)
        example, self._kind = distinct_columns(held)
        self._held, self._subjects = held[:, example].T, np.bincount(self._kind, cells.frequency)
        products = np.minimum(self._subjects * self._held.sum(axis=1) ** 2, (sorts * self._side) ** 2).sum()
        limits.require(products, limits.CROSSED_CELLS, "sums over pairs of raters", "", _FEWER)
        self._term, self._target, self._product = self._products(held)
        bins = cells.rater + self._sort.astype(np.intp) * cells.raters if sorts > 1 else cells.rater
        weights, powers = cells.weight, []
        for _ in range(3):
            powers.append(np.bincount(bins, weights, sorts * cells.raters).reshape(sorts, -1))
            weights = weights * cells.mean
        self._powers, self._within = np.stack(powers), float(cells.frequency @ cells.within)

    @property
    def scores_by_rater(self) -> Floats:
        scores: Floats = self._repeats @ self._powers[0]
        return scores

    def _products(self, held: Ints) -> tuple[Ints, Ints, Floats]:
        """Sums of products of who rated and of the scores, apart for each kind of subject and two sorts of cell."""
        cells, (sorts, rows), side = self.cells, held.shape, self._side
        start, root = np.arange(sorts)[:, None] * side, np.sqrt(cells.frequency)
        who: _Entries
        if cells.raters == 1:
            who = root * held, np.arange(rows), start
        else:
            who = (
                np.sqrt(cells.weight),
                cells.row,
                cells.rater + self._sort.astype(np.intp) * side if sorts > 1 else cells.rater,
            )
        scores = root * self._by_sort(cells.mean), np.arange(rows), start + cells.raters
        products, left, right = _grams([who, scores], self._kind, sorts * side)
        (left, first), (right, second) = np.divmod(left, side), np.divmod(right, side)
        return left.astype(np.intp) * sorts + right % sorts, first.astype(np.intp) * side + second, products

    def _weights(self, ratios: Mapping[str, float]) -> tuple[Floats, Floats, Floats]:
        """Each sort of cell's weight, and for each kind of subject its shrinkage and its log determinant."""
        weights = 1 / (ratios.get(INTERACTION, 0.0) + 1 / self._repeats)
        inflation = 1 + ratios[SUBJECT] * (self._held @ weights)
        return weights, ratios[SUBJECT] / inflation, np.log(inflation) - self._held @ np.log(weights)

    def at(self, ratios: Mapping[str, float]) -> Solution:
        from scipy.linalg import cho_factor, cho_solve

        weights, shrinkage, log_determinants = self._weights(ratios)
        factors = np.multiply.outer(-shrinkage, np.outer(weights, weights)).ravel()
        sums: Floats = np.bincount(self._target, self._product * factors[self._term], self._side**2).astype(
            float, copy=False
        )
        sums = sums.reshape(self._side, -1)
        counts, totals, squares = weights @ self._powers
        information, scores = sums[:-1, :-1], sums[-1, :-1] + totals
        diagonal = np.einsum("rr->r", information)
        diagonal += counts
        residual, free = sums[-1, -1] + squares.sum() + self._within, self.cells.scores - self.restricted
        deviance = float(self._subjects @ log_determinants)
        if self.restricted:
            spread, common = ratios.get(RATER, 0.0), information.sum(axis=1)
            information *= spread
            diagonal += 1
            factor = cho_factor(information.T, overwrite_a=True, check_finite=False)
            on_common, on_scores = cho_solve(factor, np.stack([common, scores], axis=1), check_finite=False).T
            mean = on_scores.sum() / on_common.sum()
            residual -= spread * (scores @ on_scores) + mean * on_scores.sum()
            means = mean + spread * (on_scores - mean * on_common)
            deviance += 2 * np.log(factor[0].diagonal()).sum() + math.log(on_common.sum())
        else:
            # A resample may lack a rater, whose mean is then of no concern.
            diagonal += counts == 0
            factor = cho_factor(information, check_finite=False)
            means = cho_solve(factor, scores, check_finite=False)
            residual -= scores @ means
        error = max(float(residual) / free, 1e-300)
        return Solution(ratios, deviance + free * math.log(error), error, means, lambda given: cho_solve(factor, given))

    def residuals(self, solution: Solution) -> Residuals:
        cells, (weights, shrinkage, _) = self.cells, self._weights(solution.ratios)
        residuals: Floats = cells.mean - solution.rater_means[cells.rater]
        totals, squares = self._by_sort(residuals), self._by_sort(residuals * residuals)
        residuals -= (shrinkage[self._kind] * (weights @ totals))[cells.row]
        residuals *= weights[self._sort] if len(weights) > 1 else weights[0]
        return Residuals(totals, squares, residuals)

    def by_subject(self, solution: Solution, about: Residuals) -> tuple[Floats, Floats]:
        """Each row's share of the deviance, and its sum of squares, with the raters' means as in `about`."""
        weights, shrinkage, log_determinants = self._weights(solution.ratios)
        squares = weights @ about.squares - shrinkage[self._kind] * (weights @ about.totals) ** 2 + self.cells.within
        shares = self.cells.scores_by_row * math.log(solution.error) + log_determinants[self._kind]
        return shares + squares / solution.error, squares

    def _by_sort(self, values: Floats) -> Floats:
        rows = len(self.cells.frequency)
        return np.bincount(self._place, values, len(self._repeats) * rows).astype(float, copy=False).reshape(-1, rows)


def _grams(parts: list[_Entries], kind: Ints, width: int) -> _Entries:
    """X'X for the rows of each kind, as the blocks of one diagonal matrix."""
    from scipy.sparse import csr_array

    kinds = int(kind.max()) + 1
    if (len(kind) + kinds * width) * width <= _DENSE * sum(values.size for values, _, _ in parts):
        whole = np.zeros((width, len(kind)))
        for values, row, column in parts:
            whole[column, row] = values
        order, ends = np.argsort(kind.astype(code_type(kinds)), kind="stable"), np.cumsum(np.bincount(kind))
        blocks = np.stack([block @ block.T for block in np.split(whole.take(order, axis=1), ends[:-1], axis=1)])
        block, left, right = np.nonzero(blocks)
        return blocks[block, left, right], block * width + left, block * width + right
    listed = (np.broadcast_arrays(*part) for part in parts)
    values, row, column = (np.concatenate(arrays, axis=None) for arrays in zip(*listed, strict=True))
    stacked = csr_array((values, (row, kind[row].astype(np.int64) * width + column)), shape=(len(kind), kinds * width))
    gram = (stacked.T.tocsr() @ stacked).tocoo()
    return gram.data, gram.row, gram.col
