"""From one variable's ratings to a value for each row. See docs/methods.md, under Consensus.

`held` (rows,) has the rows' known values, and NaN for the others.
"""

from dataclasses import dataclass

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, ratio, sparse
from agreekit._util.progress import progress
from agreekit.data.store import Store
from agreekit.data.sums import category_counts
from agreekit.messages.notices import Remedy

# Each rater is taken to have given this many more ratings, in the manner of all raters together.
_PSEUDO_RATINGS = 2.0
_MOST_ROUNDS = 500
# The rounds stop when the log-likelihood for each rating, or each rater's variance in proportion, moves by less.
_TOLERANCE = 1e-5
_TIE = 1e-9


@dataclass(frozen=True)
class Shares:
    """How strongly each category (rows) is supported for each subject (columns)."""

    values: Floats
    converged: bool = True

    def credit(self) -> Floats:
        """One for each subject's best category, split evenly in a tie."""
        best = self.values >= self.values.max(axis=0) - _TIE
        return np.asarray(best / best.sum(axis=0))


def vote(store: Store, held: Floats) -> Shares:
    limits.require(store.rows * store.categories, limits.CONSENSUS_CELLS, "subjects x labels", "Merge rare labels.")
    counts = np.zeros((store.categories, store.rows))
    for block in store.blocks:
        counts[:, block.rows] = category_counts(block, store.categories)
    return Shares(_holding(counts / store.sizes, held))


def _holding(shares: Floats, held: Floats) -> Floats:
    known = np.flatnonzero(~np.isnan(held))
    shares[:, known] = 0
    shares[held[known].astype(int), known] = 1
    return shares


def dawid_skene(store: Store, held: Floats, start: Shares) -> Shares:
    """Each row's posterior under the Dawid-Skene model, by EM from the vote shares.

    It is proportional to a label's prevalence times each rater's chance of their rating, given that label. Each rater's
    confusion matrix is shrunk towards the pooled one.
    """
    size, raters = store.categories, len(store.names)
    remedy = Remedy("To count votes instead, use", method="vote")
    limits.require(raters * size**2, limits.CONSENSUS_CELLS, "raters x pairs of labels", "", remedy)
    row, rater, code = store.entries()
    given = sparse(row, rater.astype(np.intp) * size + code, (store.rows, raters * size))
    shares, last, is_open = _holding(start.values.copy(), held), -np.inf, np.isnan(held)
    enough = _TOLERANCE * store.sizes.sum(where=is_open)
    with progress("Fitting the error rates") as advance:
        for _ in range(_MOST_ROUNDS):
            advance(1)
            # The axes are the rater, the label given and the true label.
            counts = np.asarray(given.T @ shares.T).reshape(raters, size, size)
            pooled = counts.sum(axis=0) + 1 / size**2
            counts += _PSEUDO_RATINGS * pooled / pooled.sum(axis=0)
            errors = np.log(counts / counts.sum(axis=1, keepdims=True))
            prevalences = (shares.sum(axis=1, keepdims=True) + 1 / size) / (store.rows + 1)
            shares = np.add((given @ errors.reshape(-1, size)).T, np.log(prevalences), order="C")
            top = shares.max(axis=0)
            shares -= top
            totals = np.exp(shares, out=shares).sum(axis=0)
            shares /= totals
            _holding(shares, held)
            likelihood = float((top + np.log(totals)).sum(where=is_open))
            if abs(likelihood - last) <= enough:
                return Shares(shares)
            last = likelihood
    return Shares(shares, converged=False)


@dataclass(frozen=True)
class Means:
    values: Floats
    support: Floats
    converged: bool = True


def mean(store: Store, scores: Floats, held: Floats, weighted: bool) -> Means:
    """Each row's mean score. With `weighted`, a rater counts by the inverse of their mean squared error, from EM.

    The support is V / (V + S), where V is the variance of all ratings and S the row's mean squared error.
    """
    row, rater, code, times = store.cells(
        lambda block: (block.raters, block.codes, np.ones((1, 1)) if block.counts is None else block.counts)
    )
    given, is_open = scores[code], np.isnan(held)
    rater = rater if weighted else np.zeros_like(rater)
    # A lone rating says nothing about its rater's error.
    telling = times * ((store.sizes > 1) | ~is_open)[row]
    whole = float(np.average((given - np.average(given, weights=times)) ** 2, weights=times)) or 1.0
    variances, converged = np.full(rater.max() + 1, whole), False
    for _ in range(_MOST_ROUNDS):
        weights = times / variances[rater]
        precision = np.bincount(row, weights)
        values = np.where(is_open, np.bincount(row, weights * given) / precision, held)
        # The consensus's own variance is added, or the rater with the most weight would take it all.
        squares = (given - values[row]) ** 2 + (is_open / precision)[row]
        pooled = max(float(ratio(telling @ squares, telling.sum(), whole)), 1e-12 * whole)
        last = variances
        variances = (np.bincount(rater, telling * squares) + _PSEUDO_RATINGS * pooled) / (
            np.bincount(rater, telling) + _PSEUDO_RATINGS
        )
        if converged := bool(np.abs(variances / last - 1).max() < _TOLERANCE):
            break
    doubt = np.bincount(row, times * squares) / store.sizes
    return Means(values, np.where(is_open, whole / (whole + doubt), 1.0), converged)
