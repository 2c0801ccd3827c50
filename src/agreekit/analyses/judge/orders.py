"""Preferences between two answers, asked for in both orders."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from agreekit._util.arrays import Floats, Ints
from agreekit._util.text import listing, quote, show
from agreekit.analyses.crosstab.shares import CrossTable
from agreekit.analyses.subjects import codes_of
from agreekit.data.ratings import Ratings
from agreekit.data.scale import declared_scale
from agreekit.data.store import Store
from agreekit.inference.intervals import student
from agreekit.inference.sample import Sample
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.table import ColumnNames, chosen

Swapped = str | Mapping[str, str]

_POSITIONS = (("a", "b"), ("first", "second"), ("left", "right"))
_NEITHER = re.compile(r"tie\b.*|draw|equal|same|both|neither", re.IGNORECASE)
_POSITION = re.compile(r"(?:(?:model|response|answer|output|option|assistant)[ _-]?)?(\w+)")
_NAME_POSITIONS = Remedy("List the labels from 'the first is best' to 'the second is best' with", positions=...)


class BothOrders(NamedTuple):
    """`bias` is the share of answers for the first position minus the share for the second."""

    swapped: str
    subjects: int
    consistency: float = math.nan
    consistency_lower: float = math.nan
    consistency_upper: float = math.nan
    bias: float = math.nan
    bias_lower: float = math.nan
    bias_upper: float = math.nan


def names_in(swapped: Swapped | None) -> list[str]:
    if swapped is None:
        return []
    if not isinstance(swapped, str | Mapping):
        raise AgreementError(
            "`swapped` takes a rater's name, or a dict from candidates to such names.", code="bad-option"
        )
    return [swapped] if isinstance(swapped, str) else [*swapped, *swapped.values()]


def undo_swap(
    ratings: Ratings, judge: ColumnNames, swapped: Swapped, positions: Iterable[Any] | None, level: float
) -> tuple[Ratings, dict[str, BothOrders]]:
    """The ratings as if everyone had seen the same order, and what the two orders show about each candidate."""
    pairs = _pairs(ratings.raters or (), judge, swapped)
    sides = _recognised(ratings) if positions is None else list(positions)
    places = _places(ratings, sides)
    lean = np.zeros(ratings.scale.size)
    lean[places] = np.sign((len(places) - 1) / 2 - np.arange(len(places)))
    undone, names = _mirrored(ratings, places, list(pairs.values())), ratings.store.names
    found, notices = {}, []
    for own, other in pairs.items():
        first, second = (codes_of(ratings.store, names.index(name)) for name in (own, other))
        both = np.maximum(first, second) < ratings.store.categories
        same, leans = (first == codes_of(undone.store, names.index(other)))[both], lean[[first[both], second[both]]]
        found[own] = _both_orders(ratings.take(both), other, same, leans, level) if both.any() else BothOrders(other, 0)
        notices += _doubts(other, leans, ratings.store.frequency[both])
    rivals = []
    for rival in ratings.rivals:
        with suppress(AgreementError):
            rivals.append(
                replace(rival, ratings=_mirrored(rival.ratings, _places(rival.ratings, sides), list(pairs.values())))
            )
    exchanged = listing(f"{quote(sides[place])} with {quote(sides[-1 - place])}" for place in range(len(sides) // 2))
    sentence = f"To undo the swap in {listing(map(quote, pairs.values()))}, labels were exchanged: {exchanged}."
    return replace(undone, rivals=tuple(rivals)).noting([note("swap-undone", sentence), *notices]), found


def _pairs(names: tuple[str, ...], judge: ColumnNames, swapped: Swapped) -> dict[str, str]:
    def named(pattern: ColumnNames) -> list[str]:
        return [names[place] for place in np.flatnonzero(chosen(pattern, names, "rater"))]

    if isinstance(swapped, str):
        found = [([name for name in named(judge) if name not in named(swapped)], named(swapped))]
    else:
        found = [(named(own), named(other)) for own, other in swapped.items()]
    everyone = [name for pair in found for side in pair for name in side]
    if any(len(side) != 1 for pair in found for side in pair) or len(set(everyone)) < len(everyone) or not found:
        raise AgreementError(
            "Each swapped run must belong to one candidate, who saw the same order as the panel. Name that candidate "
            "with `judge`. With several candidates, give `swapped` as pairs: candidate=swapped run, or a dict in "
            "Python.",
            code="bad-option",
        )
    return {own[0]: other[0] for own, other in found}


def _recognised(ratings: Ratings) -> list[Any]:
    """Any label that is not plainly a position or a tie might need exchanging too, so it stops the guess."""
    labels = [label for label in ratings.scale.labels.tolist() if not _NEITHER.fullmatch(show(label))]
    by_word = {found[1]: label for label in labels if (found := _POSITION.fullmatch(show(label).casefold()))}
    for words in _POSITIONS:
        if len(labels) == 2 and set(words) == set(by_word):
            return [by_word[word] for word in words]
    raise AgreementError(
        f"It is not clear which of the labels {listing(map(quote, ratings.scale.labels))} stand for a position.",
        _NAME_POSITIONS,
        code="unclear-positions",
    )


def _places(ratings: Ratings, sides: Sequence[Any]) -> Ints:
    if len(sides) < 2:
        raise AgreementError("`positions` needs two or more labels.", _NAME_POSITIONS, code="bad-option")
    places = ratings.scale.places(declared_scale(sides).labels)
    if (places < 0).any():
        raise AgreementError(
            f"`positions` lists {quote(sides[int(places.argmin())])}, but the labels are "
            f"{listing(map(quote, ratings.scale.labels), most=12)}.",
            Remedy("If it is a label that nobody gave, list all the labels with", categories=...),
            code="bad-option",
        )
    return places


def _mirrored(ratings: Ratings, places: Ints, runs: list[str]) -> Ratings:
    store, mirror = ratings.store, np.arange(ratings.scale.size)
    mirror[places] = places[::-1]
    row, rater, code = store.entries()
    code = np.where(np.isin(store.names, runs)[rater], mirror[code], code)
    return replace(
        ratings, stores=(Store.from_entries(row, rater, code, store.frequency, store.categories, store.names),)
    )


def _both_orders(ratings: Ratings, swapped: str, same: Any, leans: Floats, level: float) -> BothOrders:
    sample, lean = Sample(ratings, ratings.stores, slice(None)), leans.mean(axis=0)
    bias, clusters = float(sample.frequency @ lean) / sample.subjects, ratings.identity.clusters
    if sample.subjects < 2 or (clusters is not None and len(set(clusters)) < 2):
        return BothOrders(swapped, round(sample.subjects), float(sample.frequency @ same) / sample.subjects, bias=bias)
    consistency = CrossTable(same, same, sample.frequency, sample.cluster_codes).share(same, None, level)
    variance = sample.covariance((lean - bias)[None])[0, 0] * (1 if sample.clusters else 1 + 1 / (sample.units - 1))
    # One pseudo-subject leans wholly one way, or a small sample with no lean would claim to know the bias exactly.
    margin = student(level, sample.units - 1) * math.sqrt(variance + (sample.units + 1) ** -2)
    lower, upper = bias - margin, bias + margin
    return BothOrders(swapped, round(sample.subjects), *consistency, bias, max(lower, -1.0), min(upper, 1.0))


def _doubts(swapped: str, leans: Floats, frequency: Floats) -> list[Notice]:
    """A biased judge repeats one position. A run whose swap was already undone repeats both."""
    repeats = min(frequency @ (leans == side).all(axis=0) for side in (1, -1))
    if repeats <= frequency @ (leans.prod(axis=0) < 0):
        return []
    sentence = (
        f"{quote(swapped)} mostly repeats the label of the other order, whichever that is. If its swap was undone "
        "before the file was saved, leave out `swapped`: it has now been undone twice."
    )
    return [warning("swap-undone-twice", sentence)]
