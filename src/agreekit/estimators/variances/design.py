"""Who measured what, when: the factors of a set of scores, and the terms that they give."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from agreekit._util.arrays import Floats, Ints, distinct_columns, renumber
from agreekit.inference.delta import Statistic
from agreekit.inference.mean_squares import REPEAT, SUBJECT, MeanSquares, Ratio, Term


@dataclass(frozen=True)
class Variances:
    """A variance for each term of `squares`. Any may be negative, as in the analysis of variance."""

    parts: list[Statistic]
    squares: MeanSquares
    convergence: dict[str, Any] | None = None
    # For each term that the design cannot tell from the others, how much of its variance each of those takes up.
    aliases: Mapping[Term, Floats] = field(default_factory=dict)

    def ratio(self, **choices: Any) -> Ratio | None:
        """As `Ratio.of`, or None if a variance that the design cannot identify would change it."""
        kept = len(self.squares.terms)
        weights = np.array(Ratio.of((*self.squares.terms, *self.aliases), **choices))
        for shares, own in zip(self.aliases.values(), weights[:, kept:].T, strict=True):
            if np.abs(weights[:, :kept] @ shares - own).max() > 1e-4:
                return None
        return Ratio(*weights[:, :kept])


def subsets(factors: Term) -> list[Term]:
    """Smallest first, from the empty one."""
    return [subset for size in range(len(factors) + 1) for subset in combinations(factors, size)]


def crossed_terms(facets: Term, nested: Term = ()) -> list[Term]:
    """Those without the subject come first, and then the smaller ones. The last is the residual."""
    common = subsets(tuple(name for name in facets if name not in nested))[1:]
    return [*common, *((SUBJECT, *subset) for subset in subsets(facets))]


@dataclass(frozen=True)
class Design:
    """A score for each rating, with its `row`, which stands for `frequency` subjects, and its `column`.

    No row has two scores in one column. `facets` gives each column's level of each factor other than the subject.
    """

    row: Ints
    column: Ints
    scores: Floats
    frequency: Floats
    facets: Mapping[str, Ints]
    # The facets whose levels are numbered anew for each subject.
    nested: Term = ()
    _levels: dict[Term, tuple[Ints, Ints]] = field(default_factory=dict, init=False)

    @cached_property
    def used_columns(self) -> Ints:
        return np.flatnonzero(np.bincount(self.column))

    def of_columns(self, facets: Term) -> tuple[Ints, int]:
        """Each column's joint level of these facets, and the number of such levels in use."""
        levels = np.zeros(self.used_columns[-1] + 1, dtype=np.intp)
        if facets:
            levels[self.used_columns] = distinct_columns(
                np.array([self.facets[name][self.used_columns] for name in facets])
            )[1]
        return levels, int(levels.max()) + 1

    def of_ratings(self, term: Term) -> tuple[Ints, Ints]:
        """For a term with the subject, each rating's level and each level's row. The levels are in order of row."""
        if term not in self._levels:
            levels, count = self.of_columns(term[1:])
            if count == 1:
                self._levels[term] = self.row, np.arange(len(self.frequency))
            else:
                keys, level = renumber(
                    self.row.astype(np.int64) * count + levels[self.column], len(self.frequency) * count
                )
                self._levels[term] = level, keys // count
        return self._levels[term]

    @cached_property
    def size(self) -> float:
        """The number of scores."""
        return float(self.frequency @ np.bincount(self.row, minlength=len(self.frequency)))

    def _cells(self, term: Term) -> float:
        count = self.of_columns(tuple(name for name in term if name != SUBJECT))[1]
        if SUBJECT not in term:
            return count
        return self.size if count == len(self.used_columns) else float(self.frequency[self.of_ratings(term)[1]].sum())

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """A set of factors is a term if any other factor splits its cells. If not, that one holds the set nested."""
        every = crossed_terms(tuple(self.facets))
        cells = {frozenset(term): self._cells(term) for term in every}
        factors = set(every[-1])
        # Frequencies need not be whole numbers, so sums of them are equal only nearly.
        found = [
            term
            for term in crossed_terms(tuple(self.facets), self.nested)
            if (own := cells[frozenset(term)] + 1e-6) > 1.5
            and all(cells[frozenset({*term, other})] > own for other in factors - set(term))
        ]
        has_repeats = self.size > cells[frozenset(factors)] + 1e-6
        return (*found, (*every[-1], REPEAT)) if has_repeats else tuple(found)
