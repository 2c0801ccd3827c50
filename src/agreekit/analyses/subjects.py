"""Subjects and their ratings, as tables list them."""

from collections import Counter
from typing import Any

import numpy as np

from agreekit._util.arrays import Array, Ints
from agreekit._util.text import listing, quote, show
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.store import Store
from agreekit.data.sums import count_matrix
from agreekit.results.report import own_labels

_MOST_NAMED_RATERS = 12


def subject_ids(identity: Subjects, rows: Ints | slice = slice(None)) -> list[Any]:
    """In the user's own type, so that a table can be joined to the input."""
    return identity.names(rows) if identity.ids is None else own_labels(identity.ids[rows].tolist())


def codes_of(store: Store, rater: int) -> Ints:
    """One rater's code in each row, with `store.categories` for a gap."""
    row, who, code = store.entries()
    codes = np.full(store.rows, store.categories)
    codes[row[who == rater]] = code[who == rater]
    return codes


def ratings_in_words(ratings: Ratings, rows: Ints) -> list[str]:
    """What was given in each of these rows, in their order."""
    if not len(rows):
        return []
    words = _in_words(ratings.store.take(np.isin(np.arange(ratings.store.rows), rows)), ratings.scale.labels)
    return [words[place] for place in np.argsort(np.argsort(rows))]


def _in_words(store: Store, labels: Array) -> list[str]:
    if store.raters is not None and len(store.raters) <= _MOST_NAMED_RATERS:
        return [
            "; ".join(
                f"{name}: {show(labels[code])}"
                for name, code in zip(store.raters, codes, strict=True)
                if code < store.categories
            )
            for codes in store.grid().T
        ]
    counts = count_matrix(store).tolil()
    tallies = (
        Counter(dict(zip(codes, times, strict=True))) for codes, times in zip(counts.rows, counts.data, strict=True)
    )
    return [listing(f"{times:.0f} x {quote(labels[code])}" for code, times in found.most_common()) for found in tallies]
