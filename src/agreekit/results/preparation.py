"""Sentences on what was done to the data before they were analysed."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from agreekit._util.text import joined, listing, quote, without_addresses
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Scale

_REPEATS = {"first": "the first was kept", "last": "the last was kept", "drop": "all were left out"}


def filters_in_words(variables: Iterable[Ratings]) -> list[str]:
    """A sentence that is true of only some variables says so."""
    each = [set(_sentences(ratings.read_with, ratings.scale)) for ratings in variables]
    return [
        without_addresses(sentence) + ("." if all(sentence in own for own in each) else ", for some of the variables.")
        for sentence in sorted(set[str]().union(*each))
    ]


def _sentences(options: Mapping[str, Any], scale: Scale) -> Iterator[str]:
    if scale.values is not None and not np.array_equal(scale.values, np.asarray(scale.numbers)):
        scores = (f"{quote(label)} as {value:g}" for label, value in zip(scale.labels, scale.values, strict=True))
        yield f"We scored {listing(scores, most=20)}"
    if conditions := options.get("where"):
        yield f"Only the rows with {joined(conditions)} were analysed"
    if pairs := options.get("recode"):
        yield f"We recoded {joined(f'{quote(old)} as {quote(new)}' for old, new in pairs)}"
    if codes := options.get("missing"):
        yield f"Ratings of {joined(map(quote, codes))} were taken as missing"
    for name, what in (("blank_as", "An empty cell"), ("absent_as", "A rating that had no row")):
        if name in options:
            yield f"{what} was counted as {quote(options[name])}"
    if "duplicates" in options:
        yield f"Where a rater gave a subject conflicting ratings, {_REPEATS[options['duplicates']]}"
