"""Reasons to think that one of several columns is no rater."""

import math
from collections.abc import Sequence
from itertools import combinations, islice
from statistics import median

import numpy as np

from agreekit._util.arrays import Floats, Ints
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.design.aside import SHORTEST_SERIES, counts_rows, in_a_series, rises
from agreekit.reading.design.likeness import (
    Agreement,
    CellKeys,
    agreement,
    fits_in,
    mean_agreement,
    shared_share,
    unlike,
)
from agreekit.reading.words import suggests, tokens

_MOST_COMPARED = 14
_ENOUGH_ROWS = 20
_ENOUGH_DISPUTES = 5
# Columns hang together if they agree by this much, and not at all if by less than a third of it.
_TOGETHER = 0.3
# A rater who never goes against the others is suspect once this many slips would be expected.
EXPECTED_SLIPS = 7


def by_name(column: Column) -> str | None:
    for kinds, why in (
        (("id",), "looks like an id but repeats"),
        (("covariate", "circumstance"), "seems to describe the subject or the rating"),
        (("summary",), "seems to sum up the other columns"),
        (("reference",), "seems to be a reference standard"),
    ):
        if suggests(column.name, *kinds):
            return why
    return None


def by_values(column: Column, columns: Sequence[Column]) -> str | None:
    others = other_columns(columns[:51], [column])
    if suggests(column.name, "thing", "person") and (
        len(in_a_series(others)) == len(others) > 1
        or _cycles(column)
        or any(suggests(one.name, "rating") for one in others)
    ):
        return "seems to number the subjects"
    if len(others) < 2:
        if others and others[0].is_numeric and not column.has_numbers:
            return "holds text beside numbers"
        is_odd = others and len(column.codes) >= _ENOUGH_ROWS and unlike(column, others[0])
        return "is on another scale" if is_odd else None
    if not column.is_numeric:
        return None if fits_in(column, others) else "has labels that no other column has"
    # With the column itself among them, one odd column of three cannot shift the usual range.
    if not fits_in(
        column, [*others, column] if len(others) % 2 == 0 and all(other.is_numeric for other in others) else others
    ):
        return "has numbers in another range"
    if column.is_distinct and len(column.labels) > 2 and rises(column):
        telling = len(column.labels) >= SHORTEST_SERIES or counts_rows(column)
        if telling and shared_share(column, others) < 1:
            return "rises from row to row like an id"
    usual = median(len(other.labels) for other in others)
    is_flag = len(column.labels) == 2 and usual > 3 and len(column.codes) >= 10 and shared_share(column, others) < 0.7
    if is_flag or (len(column.labels) <= 3 and usual > 20):
        return "has only a few values beside the others"
    return (
        "has many more values than the others"
        if len(column.labels) > usual and all(unlike(column, other) for other in others[:4])
        else None
    )


def _cycles(column: Column) -> bool:
    """Whether it counts 1, 2, 3, 1, 2, 1, ... or 1, 1, 2, 2, ..., as the numbers of lesions and of patients do."""
    values = column.values()
    steps = np.diff(values)
    return len(steps) > 4 and bool(((steps == 1) | (values[1:] == 1)).all() or np.isin(steps, (0, 1)).all())


def is_stem(column: Column, others: Sequence[Column]) -> bool:
    """Whether it is called species beside ann_species and bo_species."""
    own = set(tokens(column.name))
    return len(others) > 1 and bool(own) and all(own < set(tokens(other.name)) for other in others)


def derived(columns: Sequence[Column]) -> dict[str, str]:
    """Columns that were worked out from the others: their sum, their mean, whether they agree, or their consensus."""
    if not 3 <= len(columns) <= _MOST_COMPARED or len(columns[0].codes) < _ENOUGH_ROWS:
        return {}
    cells = [CellKeys.of(column) for column in columns]
    keys, numbers = np.array([one.keys for one in cells]), np.array([one.numbers for one in cells])
    whole = (keys != -1).all(axis=0)
    keys, numbers, found = keys[:, whole], numbers[:, whole], {}
    for place, column in enumerate(columns):
        others = np.arange(len(columns)) != place
        if why := _how_derived(keys[place], keys[others], numbers[place], numbers[others]):
            found[column.name] = why
    return found if len(found) == 1 else {}


def _how_derived(own: Ints, others: Ints, own_numbers: Floats, other_numbers: Floats) -> str | None:
    agreed = (others == others[0]).all(axis=0)
    agreements = np.count_nonzero(agreed)
    if len(own) - agreements < _ENOUGH_DISPUTES or not _varies(own):
        return None
    if agreements >= _ENOUGH_DISPUTES and not (_varies(own[agreed]) or _varies(own[~agreed])):
        return "says whether the other columns agree"
    total = other_numbers.sum(axis=0)
    is_sum = (np.abs(own_numbers - total) <= 1e-8 + 1e-5 * np.abs(total)).all()
    off_mean = np.abs(own_numbers - total / len(others)).max()
    # A mean may have been rounded, by far less than the raters differ.
    if is_sum or (off_mean <= 0.051 and off_mean <= np.median(np.ptp(other_numbers, axis=0)[~agreed]) / 10):
        return "is the sum or the mean of the other columns"
    slips = agreements * np.count_nonzero(others[0] != others[1]) / len(own) / 2
    if slips >= EXPECTED_SLIPS and (own == others).any(axis=0).all():
        return "never goes against the other columns, as a consensus would"
    return None


def _varies(keys: Ints) -> bool:
    return bool(np.count_nonzero(keys != keys[0]))


def separate_blocks(columns: Sequence[Column]) -> list[list[Column]]:
    """Groups of columns that agree only within themselves, the largest first; or none."""
    if not 3 <= len(columns) <= _MOST_COMPARED or len(columns[0].codes) < _ENOUGH_ROWS:
        return []
    cells = [CellKeys.of(column) for column in columns]
    pairs: dict[tuple[int, int], Agreement] = {
        (a, b): agreement(cells[a], cells[b]) for a, b in combinations(range(len(columns)), 2)
    }
    block = list(range(len(columns)))
    for (a, b), found in sorted(pairs.items(), key=lambda item: -item[1].value):
        across = mean_agreement([one for (c, d), one in pairs.items() if {block[c], block[d]} == {block[a], block[b]}])
        if block[a] != block[b] and across.value > _TOGETHER and found.exceeds(0, 1.5):
            block = [block[a] if own == block[b] else own for own in block]
    inside, outside = (
        mean_agreement([found for (a, b), found in pairs.items() if (block[a] == block[b]) == same])
        for same in (True, False)
    )
    # The blocks were picked for agreeing, and among more pairs the best ones agree more by chance.
    errors = max(3, 1.5 + math.sqrt(2 * math.log(len(pairs))))
    if not outside.pairs or outside.value > max(_TOGETHER, inside.value) / 3 or not inside.exceeds(outside, errors):
        return []
    groups = [[column for column, own in zip(columns, block, strict=True) if own == number] for number in set(block)]
    return sorted(groups, key=len, reverse=True)


def second_codings(columns: Sequence[Column]) -> list[list[Column]]:
    """Pairs in which a column is filled for a sample of another's rows, and agrees with that one far more than any."""
    columns, found = [column for column in columns if not by_name(column)], []
    for second in [one for one in columns if _ENOUGH_ROWS <= one.filled_count <= len(one.codes) / 2][:_MOST_COMPARED]:
        fuller = (one for one in columns if one.filled_count >= 2 * second.filled_count and fits_in(second, [one]))
        own = CellKeys.of(second)
        ranked = [(agreement(own, CellKeys.of(one)), one) for one in islice(fuller, 50)]
        ranked.sort(key=lambda pair: -pair[0].value)
        if ranked and ranked[0][0].exceeds(max([_TOGETHER, *(other.value for other, _ in ranked[1:2])]), 1):
            found.append([ranked[0][1], second])
    # A column that several go with may be their consensus.
    return [pair for pair in found if sum(other[0] is pair[0] for other in found) == 1]
