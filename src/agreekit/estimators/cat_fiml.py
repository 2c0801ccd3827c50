"""Full-information maximum likelihood for categories, with one probability theta per full rating pattern.

D and the margins are means over the patterns, so both are linear in theta. `simplex_em` finds theta and their
influence. See docs/methods.md, under Likelihood estimators.
"""

from dataclasses import dataclass, replace
from math import comb
from typing import TYPE_CHECKING

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import CACHE_CELLS, Floats, Ints, code_type, distinct_columns, log_choose, spans, sparse
from agreekit._util.text import count
from agreekit.data.store import Store
from agreekit.data.sums import add_up, count_matrix, tally
from agreekit.estimators.base import ManyObserved, Observed, subject_disagreement, subjects_with
from agreekit.estimators.likelihood import LikelihoodEstimator, converged, effective_subjects, textbook
from agreekit.estimators.overlap import require_meetings
from agreekit.estimators.simplex_em import Maximum, maximise
from agreekit.inference.delta import Statistic
from agreekit.inference.from_sums import FromSums, frequencies_of
from agreekit.kernels.base import Kernel
from agreekit.kernels.lattice import Lattice
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, warning

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_TILT = 30
# Fewer resamples than this are fitted no faster together, since each keeps the others' dead patterns in the products.
_LEAST_BATCH = 8


@dataclass(frozen=True, kw_only=True)
class CatFIML(LikelihoodEstimator):
    """Assumes nothing about how raters relate, so it needs many subjects for few raters.

    `panel_size` is, for counts, the number of raters in a full panel; by default the largest row total.
    """

    name = "cat_fiml"
    in_words = "full-information maximum likelihood under a saturated multinomial model"
    needs_raters = False
    needs_categories = True

    max_iter: int = 1000
    panel_size: int | None = None

    def has_gaps(self, store: Store) -> bool:
        if self.panel_size is not None and (store.raters is not None or self.panel_size < store.full_size):
            raise AgreementError("panel_size applies to counts, and is at least their largest row total.")
        return not store.complete or self.panel_size not in (None, store.full_size)

    def check_design(self, store: Store, g: int) -> None:
        if store.raters is not None:
            require_meetings(store, g)
        _require_room(store.distinct()[0], self.panel_size or store.full_size)

    def fit_with_gaps(self, store: Store, kernel: Kernel) -> Observed:
        compared = subjects_with(store, kernel.g)
        informative = effective_subjects(store, compared, saturated=True)
        rows, row_of = store.distinct()
        patterns, fits = _complete_rows(rows, self.panel_size or store.full_size)
        if store.raters is not None:
            require_meetings(store, kernel.g)
        best = self._maximise(fits, rows.frequency / rows.subjects, np.ones(patterns.rows))
        # Every maximiser lives on these patterns, so nothing below needs the others.
        usable = best.usable
        patterns = patterns.take(usable)
        best = replace(best, fits=best.fits[:, usable], theta=best.theta[usable], growth=best.growth[usable])
        disagreement = subject_disagreement(patterns, kernel)

        def observed(maximum: Maximum) -> Observed:
            theta = maximum.theta / maximum.theta.sum()
            return Observed(
                kernel,
                Statistic.measured(float(disagreement @ theta), lambda: maximum.influence(disagreement)[row_of]),
                tally(patterns, theta, by_rater=patterns.raters is not None),
                lambda gradient: maximum.influence(add_up(patterns, gradient))[row_of],
                informative,
            )

        def equally_likely() -> list[Observed]:
            if best.is_plainly_unique():
                return []
            # If there are several maximisers, starts that lean towards agreement and away from it find different ones.
            tilt = _TILT * disagreement / (disagreement.max() or 1.0)
            return [observed(self._maximise(best.fits, best.shares, np.exp(start))) for start in (-tilt, tilt - _TILT)]

        facts = converged(
            best.iterations,
            best.growth.max() - 1,
            log_likelihood=best.log_likelihood * store.subjects,
            patterns=len(usable),
        )
        return replace(
            observed(best),
            equally_likely=equally_likely,
            convergence=facts,
            notices=_sparse_table_warning(len(usable), store),
            may_miss_patterns=informative < effective_subjects(store, compared),
        )

    def from_sums_with_gaps(self, store: Store, kernel: Kernel) -> FromSums[ManyObserved] | None:
        """Every resample starts afresh: where there are several maximisers, the start decides which one is found."""
        patterns, fits = _complete_rows(store, self.panel_size or store.full_size)
        # Without a full row, a resample may have a smaller panel or raters who never meet.
        is_full = store.sizes == store.full_size
        if _LEAST_BATCH * patterns.rows > CACHE_CELLS or not is_full.any():
            return None
        filled, counts = textbook(patterns).from_sums(patterns, kernel), count_matrix(store)

        def observed(frequencies: Floats) -> ManyObserved:
            # One that lacks a category has other patterns, and gets its own fit too.
            has_all = np.count_nonzero(frequencies @ counts, axis=1) == len(np.unique(counts.indices))
            alike = np.flatnonzero(has_all & (frequencies @ is_full > 0))
            sums = np.full((len(frequencies), filled.terms.shape[1]), np.nan)
            for batch in spans(len(alike), patterns.rows):
                shares = frequencies[alike[batch]].T.copy()
                maxima = maximise(fits, shares / shares.sum(axis=0), np.ones(patterns.rows), self.max_iter, self.tol)
                theta = [np.full(patterns.rows, np.nan) if one is None else one.theta * one.usable for one in maxima]
                sums[alike[batch]] = np.array(theta) @ filled.terms
            return filled.figures(sums)

        return frequencies_of(np.arange(store.rows)).then(observed)

    def _maximise(self, fits: "csc_array", shares: Floats, start: Floats) -> Maximum:
        (maximum,) = maximise(fits, shares[:, None], start, self.max_iter, self.tol)
        if maximum is None:
            raise self.not_converged("latent_class")
        return maximum


def _sparse_table_warning(patterns: int, store: Store) -> tuple[Notice, ...]:
    if patterns <= store.subjects:
        return ()
    other = "fleiss_cuzick" if store.raters is None else "latent_class"
    return (
        warning(
            "sparse-table",
            f"cat_fiml weighs {count(patterns, 'rating pattern')} with only {count(store.subjects, 'subject')}, and "
            "then tends to come out too low.",
            Remedy("Compare with", estimator=other),
        ),
    )


def _complete_rows(rows: Store, full_size: int) -> tuple[Store, "csc_array"]:
    """The full patterns that could lie behind the rows, and A (rows, patterns), each row's chance given each.

    Gaps are filled only with categories that somebody used.
    """
    used, gaps = _require_room(rows, full_size), full_size - rows.sizes
    row, table, chance = _of_counts(rows, gaps, used) if rows.raters is None else _of_raters(rows, gaps, used)
    example, pattern = distinct_columns(table)
    table = table.take(example, axis=1)
    patterns = Store.from_counts(table) if rows.raters is None else Store.from_grid(table, rows.categories, rows.raters)
    return patterns, sparse(row, pattern, (rows.rows, len(example)), chance).tocsc()


def _require_room(rows: Store, full_size: int) -> Ints:
    """The categories in use, if filling the gaps with them is within the limits."""
    codes = np.flatnonzero(tally(rows, rows.frequency, by_rater=False)[0])
    used, gaps = len(codes), full_size - rows.sizes
    sizes, times = (found.tolist() for found in np.unique(gaps, return_counts=True))
    ways = [comb(size + used - 1, used - 1) if rows.raters is None else used ** min(size, 64) for size in sizes]
    total = sum(way * time for way, time in zip(ways, times, strict=True))
    remedy = Remedy("Use", estimator="fleiss_cuzick" if rows.raters is None else "latent_class")
    limits.require(total, limits.COMPLETIONS, "ways to fill the gaps for cat_fiml", "", remedy)
    width = rows.categories if rows.raters is None else len(rows.raters)
    limits.require(total * width, limits.CELLS, "cells for cat_fiml's patterns", "", remedy)
    return codes


def _of_raters(rows: Store, gaps: Ints, used: Ints) -> tuple[Ints, Ints, Floats]:
    """For each way to fill each row: the row, the pattern as a column of (raters, ways), and the chance 1."""
    ways = len(used) ** gaps
    row = np.repeat(np.arange(rows.rows, dtype=np.int32), ways)
    # A row's fillings are numbered, and the digits of that number are the categories that go into its gaps.
    number = (np.arange(len(row)) - np.repeat(np.cumsum(ways) - ways, ways)).astype(np.int32)
    table = rows.grid().take(row, axis=1)
    for codes in table:
        empty = np.flatnonzero(codes == rows.categories)
        number[empty], digit = np.divmod(number[empty], len(used))
        codes[empty] = used[digit]
    return row, table, np.ones(len(row))


def _of_counts(rows: Store, gaps: Ints, used: Ints) -> tuple[Ints, Ints, Floats]:
    """The same for counts, (categories, ways). The chance of seeing only part of a full panel is hypergeometric."""
    seen = count_matrix(rows).toarray().T.astype(np.int64)
    full_size = int(gaps[0] + rows.sizes[0])
    numbers, tables, chances = [], [], []
    for size in np.unique(gaps).tolist():
        which, additions = np.flatnonzero(gaps == size), Lattice(len(used), size).counts
        row, added = np.repeat(which, additions.shape[1]), np.tile(additions, len(which))
        table = seen[:, row]
        table[used] += added
        numbers.append(row)
        tables.append(table.astype(code_type(full_size)))
        chances.append(np.exp(log_choose(table[used], added).sum(axis=0) - log_choose(full_size, size)))
    return np.concatenate(numbers), np.concatenate(tables, axis=1), np.concatenate(chances)
