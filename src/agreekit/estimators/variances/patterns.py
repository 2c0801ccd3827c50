"""Sums over the subjects that have the same covariance matrix, so that a fit never goes back to the ratings.

A subject's ratings that differ in no term but the residual form a *slot*. Their sum over the root of their number is
one coordinate of the subject, and their departures from their mean hold only residual variance. Without sessions a
subject is then one slot, however many raters it had. Subjects whose slots are laid out alike share a *pattern*.

A *cell* is a joint level of all facets. X has an indicator column for each of the c cells, and then the scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, code_type, distinct_columns, renumber, sparse
from agreekit.estimators.variances.design import Design
from agreekit.inference.mean_squares import SUBJECT, Term
from agreekit.messages.notices import Remedy

FEWER = Remedy("Pick fewer with", raters=...)
# A matrix with up to this many places for each entry is multiplied faster whole than as a list of entries.
_DENSE = 4


@dataclass(frozen=True)
class Group:
    """The rows with d slots."""

    rows: Ints
    # Rows x d.
    slots: Ints
    pattern: Ints
    # The number of subjects with each pattern.
    subjects: Floats
    # Terms x patterns x d x d: what one unit of each variance adds to the covariance of the slots.
    kernels: Floats


class Patterns:
    """A *block matrix* is given as a patterns x d x d array for each group, and one number for the departures."""

    def __init__(self, design: Design, terms: Sequence[Term]) -> None:
        """`terms` are those with the subject, and the last is the residual."""
        from scipy.sparse import coo_array

        self.design = design
        shared = (SUBJECT, *(name for name in design.facets if any(name in term for term in terms[:-1])))
        self.slot, self.slot_row = design.of_ratings(shared)
        self.sizes = np.bincount(self.slot, minlength=len(self.slot_row))
        self.groups = self._groups(terms[:-1])
        self.departures = design.size - float(design.frequency[self.slot_row].sum())
        cell_of_column, cells = design.of_columns(tuple(design.facets))
        self.cell, self.side = cell_of_column[design.column], cells + 1
        self._require_room()
        self._ends = np.cumsum([group.kernels[0].size for group in self.groups])
        products, entry, target = self._products()
        self._sums = coo_array((products, (target, entry)), shape=(self.side**2, self._ends[-1]))
        self._transposed = self._sums.T
        weights = design.frequency[design.row]
        weighted = weights * design.scores
        # X'X, which is a diagonal with a border.
        self._diagonal = np.append(np.bincount(self.cell, weights, cells), weighted @ design.scores).astype(float)
        self._border = np.bincount(self.cell, weighted, cells).astype(float)

    def _groups(self, terms: Sequence[Term]) -> list[Group]:
        design, rating = self.design, np.empty(len(self.sizes), dtype=np.intp)
        rating[self.slot] = np.arange(len(self.slot))
        levels = [design.of_ratings(term)[0][rating] for term in terms]
        depth = np.bincount(self.slot_row)
        first, groups = np.cumsum(depth) - depth, []
        for d in np.flatnonzero(np.bincount(depth)).tolist():
            rows = np.flatnonzero(depth == d)
            slots = first[rows] + np.arange(d)[:, None]
            layout = np.array([self.sizes[slots], *(own - own.min(axis=0) for own in (one[slots] for one in levels))])
            example, pattern = distinct_columns(layout.reshape(-1, len(rows)))
            limits.require(len(example) * d**3, limits.STEPS, "steps in one pass over the subjects", "", FEWER)
            sizes, *own = layout[:, :, example].transpose(0, 2, 1)
            weights = np.sqrt(sizes[:, :, None] * sizes[:, None, :])
            kernels = [weights * (level[:, :, None] == level[:, None, :]) for level in own]
            kernels.append(np.broadcast_to(np.eye(d), weights.shape))
            subjects = np.bincount(pattern, design.frequency[rows]).astype(float)
            groups.append(Group(rows, slots.T, pattern, subjects, np.array(kernels)))
        return groups

    def _require_room(self) -> None:
        products = 0.0
        for group in self.groups:
            d = group.slots.shape[1]
            listed = np.bincount(group.pattern, (self.sizes[group.slots].sum(axis=1) + d) ** 2.0)
            products += np.minimum(listed, float(d * self.side) ** 2).sum()
        limits.require(products, limits.CROSSED_CELLS, "sums over pairs of raters", "", FEWER)

    def _products(self) -> tuple[Floats, Ints, Ints]:
        """Sums of products of two slots' rows of X: their values, the entry (pattern, u, v) and the place in X'X."""
        design, side, rows = self.design, self.side, len(self.design.frequency)
        scale = np.sqrt(design.frequency[self.slot_row] / self.sizes)
        totals = np.bincount(self.slot, design.scores, len(scale))
        if len(scale) == rows and (rows + self._ends[-1] * side) * side <= _DENSE * (len(self.slot) + rows):
            whole = np.bincount(self.cell * rows + design.row, minlength=side * rows).astype(float).reshape(side, rows)
            whole *= scale
            whole[-1], pattern = totals * scale, self.groups[0].pattern
            order = np.argsort(pattern.astype(code_type(self._ends[-1])), kind="stable")
            blocks = np.split(whole.take(order, axis=1), np.cumsum(np.bincount(pattern))[:-1], axis=1)
            grams = np.array([(block @ block.T).ravel() for block in blocks])
            entry, target = grams.nonzero()
            return grams[entry, target], entry, target
        # A slot's place counts (pattern, u) over all groups, and the entry of two places is base[first] + second.
        place, bases, done = np.empty(len(scale), dtype=np.int64), [], 0
        for group, end in zip(self.groups, self._ends, strict=True):
            patterns, d = group.kernels.shape[1:3]
            place[group.slots] = done + group.pattern[:, None] * d + np.arange(d)
            own = np.arange(patterns * d)
            bases.append(end - patterns * d * d + own * d - (done + own // d * d))
            done += patterns * d
        keys, column = renumber(np.append(place[self.slot] * side + self.cell, place * side + side - 1), done * side)
        values, row = np.append(scale[self.slot], totals * scale), np.append(design.row, self.slot_row)
        listed = sparse(row, column, (rows, len(keys)), values)
        gram = listed.T.tocsr() @ listed
        (places, cells), lengths = np.divmod(keys, side), np.diff(gram.indptr)
        entry = np.repeat(np.concatenate(bases)[places], lengths) + places[gram.indices]
        return np.asarray(gram.data, dtype=float), entry, np.repeat(cells * side, lengths) + cells[gram.indices]

    def form(self, blocks: Sequence[Floats], departures: float) -> Floats:
        """X'BX for a block matrix B."""
        departures = departures if self.departures > 1e-6 else 0.0
        flat = np.concatenate([block - departures * np.eye(block.shape[1]) for block in blocks], axis=None)
        found: Floats = np.reshape(self._sums @ flat, (self.side, self.side))
        if departures:
            found[np.diag_indices(self.side)] += departures * self._diagonal
            found[-1, :-1] += departures * self._border
            found[:-1, -1] = found[-1, :-1]
        return found

    def scatter(self, inner: Floats) -> tuple[list[Floats], float]:
        """The blocks of XHX' for a symmetric H, summed within each pattern, and its trace over the departures."""
        flat = np.split(np.atleast_1d(self._transposed @ inner.ravel()), self._ends[:-1])
        blocks = [part.reshape(group.kernels[0].shape) for part, group in zip(flat, self.groups, strict=True)]
        whole = inner.diagonal() @ self._diagonal + 2 * inner[-1, :-1] @ self._border
        rest = float(whole - sum(np.einsum("kuu", block).sum() for block in blocks))
        return blocks, rest if self.departures > 1e-6 else 0.0
