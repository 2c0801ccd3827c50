"""Each rater against the other raters of the same subjects, for all raters at once."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Bools, Floats, Ints, ratio, spans
from agreekit._util.progress import progress
from agreekit.data.store import Store
from agreekit.data.sums import category_counts
from agreekit.kernels.base import Loss

_SMALLER_JOB = "Round the scores, or pick `raters`."


@dataclass(frozen=True)
class AgainstOthers:
    """A subject counts once for each of its raters, however many others there are.

    A rater's D is the mean of their `losses`, and E = p'Lq for their own shares p and the others' shares q on the same
    subjects. See docs/methods.md, under Diagnostics.
    """

    # One entry per rating of a subject with two or more.
    row: Ints
    rater: Ints
    # The rating's mean loss against the subject's other ratings. Then its mean loss against q, plus theirs against p.
    losses: Floats
    chance_terms: Floats
    # One entry per rater. The shares are (raters, categories).
    subjects: Floats
    own_shares: Floats
    other_shares: Floats
    observed: Floats
    expected: Floats

    def influences(self) -> tuple[Floats, Floats]:
        """Each rating's influence on its rater's observed and chance disagreement."""
        return self.losses - self.observed[self.rater], self.chance_terms - 2 * self.expected[self.rater]

    def expected_under(self, loss: Loss) -> Floats:
        """Each rater's E under another loss, (raters,)."""
        expected: Floats = np.einsum("rc,rc->r", self.own_shares, loss.apply(self.other_shares))
        return expected


def against_others(store: Store, loss: Loss, wanted: Bools | None = None) -> AgainstOthers:
    """If only some raters are `wanted`, they are numbered anew."""
    wanted = np.ones(len(store.names), dtype=bool) if wanted is None else wanted
    place, shape = np.cumsum(wanted) - 1, (int(wanted.sum()), store.categories)
    limits.require(math.prod(shape), limits.MARGIN_CELLS, "combinations of a rater and a distinct rating", _SMALLER_JOB)
    others = np.maximum(store.sizes - 1, 1)
    weights, (own, other) = store.frequency * (store.sizes > 1), np.zeros((2, math.prod(shape)))
    for part in co_ratings(store, wanted):
        start, weight = place[part.rater] * store.categories, weights[part.row]
        np.add.at(own, start + part.code, weight)
        np.add.at(other, (start + part.others).ravel(), (part.times * (weight / others[part.row])).ravel())
    subjects = own.reshape(shape).sum(axis=1)
    own_shares, other_shares = (ratio(totals.reshape(shape), subjects[:, None]) for totals in (own, other))
    against_own, against_other, found = loss.apply(own_shares), loss.apply(other_shares), []
    for part in co_ratings(store, wanted):
        rater, size = place[part.rater], others[part.row]
        beside = part.total(against_own[rater, part.others]) / size
        terms = part.row, rater, part.losses(loss) / size, against_other[rater, part.code] + beside
        found.append([values[store.sizes[part.row] > 1] for values in terms])
    row, rater, losses, chance_terms = map(np.concatenate, zip(*found, strict=True))
    observed = ratio(np.bincount(rater, weights[row] * losses, len(subjects)), subjects)
    expected = np.einsum("rc,rc->r", own_shares, against_other)
    return AgainstOthers(row, rater, losses, chance_terms, subjects, own_shares, other_shares, observed, expected)


@dataclass(frozen=True)
class CoRatings:
    """Some ratings, each with the other ratings of its row.

    `row`, `rater` and `code` are (ratings,). The others gave the codes `others` so many `times`, both (slots, ratings).
    """

    row: Ints
    rater: Ints
    code: Ints
    others: Ints
    times: Ints

    def total(self, values: Floats) -> Floats:
        return np.asarray((self.times * values).sum(axis=0))

    def losses(self, loss: Loss) -> Floats:
        """Each rating's summed loss against the others, (ratings,)."""
        return self.total(loss.of(np.stack(np.broadcast_arrays(self.code, self.others))))


def co_ratings(store: Store, wanted: Bools | None = None) -> Iterator[CoRatings]:
    """Each rating of the `wanted` raters. The work for one is the lesser of the row's ratings and the categories."""
    size = store.categories
    chosen = [(block.codes < size) & (True if wanted is None else wanted[block.raters]) for block in store.blocks]
    steps = sum(int(np.count_nonzero(own)) * min(len(own), size) for own in chosen)
    limits.require(5 * steps, limits.STEPS, "steps to compare each rater with the others", _SMALLER_JOB)
    numbers = np.arange(store.rows)
    with progress("Comparing raters", steps) as advance:
        for block, own in zip(store.blocks, chosen, strict=True):
            counts = category_counts(block, size) if size < block.slots else None
            rows, cells = numbers[block.rows], np.flatnonzero(own)
            codes, raters = (np.broadcast_to(values, own.shape)[own] for values in (block.codes, block.raters))
            for span in spans(len(cells), min(block.slots, size)):
                slot, code = cells[span] // block.length, codes[span]
                column = cells[span] - slot * block.length
                times: Ints
                itself: Ints
                if counts is None:
                    others = block.codes.take(column, axis=1, mode="clip")
                    others, times, itself = np.minimum(others, size - 1), (others < size).view(np.uint8), slot
                else:
                    others, times, itself = np.arange(size)[:, None], counts.take(column, axis=1), code
                times -= np.arange(len(times))[:, None] == itself
                yield CoRatings(rows[column], raters[span], code, others, times)
                advance(times.size)
