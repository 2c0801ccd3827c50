"""Array types and the few array operations that several layers share."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Array = NDArray[Any]
Sparse: TypeAlias = "csr_array"

# Temporaries of this many cells stay in the processor's cache.
CACHE_CELLS = 1 << 16
_MANY_TO_SORT = 1 << 14


@lru_cache(maxsize=64)
def ones(length: int) -> Floats:
    """So many weights of 1, as a view that takes no memory and that `are_equal` recognises without a pass."""
    return np.broadcast_to(1.0, length)


def are_equal(weights: Floats) -> bool:
    """Whether the weights are one number repeated, as those of `ones` are."""
    return weights.strides == (0,) and len(weights) > 0


def true_in_columns(cells: Bools) -> Ints:
    """The number of true cells in each column, in the smallest type that can hold it."""
    counts: Ints = np.add.reduce(cells.view(np.uint8), axis=-2, dtype=code_type(cells.shape[-2]))
    return counts


@lru_cache(maxsize=1024)
def code_type(largest: int) -> np.dtype[Any]:
    """The smallest type that holds 0..largest and mixes with signed integers without becoming a float."""
    return np.min_scalar_type(largest) if largest < 1 << 32 else np.dtype(np.int64)


def spans(length: int, cells_each: int = 1, cells: int = CACHE_CELLS) -> Iterable[slice]:
    """Cut range(length) into slices of about `cells` cells."""
    step = cells // (cells_each or 1) or 1
    if length <= step:
        return (slice(0, length),) if length else ()
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def runs(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """The ranges of these starts and lengths, end to end: which range each number is from, and the number."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (starts - (np.cumsum(lengths) - lengths))[owner]


def batches(sizes: Ints, size: int) -> list[slice]:
    """Cut a sequence into slices whose `sizes` add up to about `size`."""
    cuts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // size)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(sizes)])]


def pack(digits: Ints, base: int) -> Ints:
    """Read the first axis as the digits of one number, most significant first."""
    number: Ints = digits[0].astype(code_type(base ** len(digits)))
    for digit in digits[1:]:
        number *= base
        np.add(number, digit, out=number, casting="unsafe")
    return number


def stable_order(keys: Ints) -> Ints:
    """`np.argsort(kind="stable")` for numbers from zero up, several times faster on large input."""
    bits = len(keys).bit_length()
    if len(keys) < _MANY_TO_SORT or int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    if not (keys[1:] < keys[:-1]).any():
        return np.arange(len(keys))
    # NumPy sorts values many times faster than it finds their order, so each carries its place in its low bits.
    order = np.left_shift(keys, bits, dtype=np.int64)
    for span in spans(len(keys)):
        order[span] |= np.arange(span.start, span.stop)
    order.sort()
    order &= (1 << bits) - 1
    return order


def distinct_values(values: Array) -> tuple[Array, Ints]:
    """`np.unique` with the inverse, for numbers without NaN, in a third of the time on large input."""
    spread = float(values.max()) - float(values.min()) if len(values) > _MANY_TO_SORT else 0.0
    if not 1e-280 < spread < np.inf:
        return np.unique(values, return_inverse=True)
    # The order of coarse values leaves a nearly sorted array, which the stable sort finishes in one pass.
    bits = len(values).bit_length()
    order = stable_order(
        (np.subtract(values, values.min(), dtype=float) * (2.0 ** (62 - bits) / spread)).astype(np.int64)
    )
    ordered = values.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        finish = np.argsort(ordered, kind="stable")
        order, ordered = order.take(finish), ordered.take(finish)
    starts = np.append(True, ordered[1:] != ordered[:-1])
    places: Array = np.empty(len(values), dtype=np.int32 if bits < 32 else np.int64)
    places[order] = np.cumsum(starts, dtype=places.dtype) - 1
    return ordered[starts], places


def renumber(keys: Ints, key_count: int) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's place among them. Keys lie in range(key_count)."""
    if key_count > 4 * keys.size + min(12 * keys.size + 1024, 4 * CACHE_CELLS):
        return distinct_values(keys)
    used, places = np.zeros(key_count, dtype=bool), keys.astype(np.intp)
    used[places] = True
    distinct, numbers = used.nonzero()[0], np.empty(key_count, dtype=np.intp)
    numbers[distinct] = np.arange(len(distinct))
    for span in spans(len(places)):
        places[span] = numbers.take(places[span], mode="wrap")
    return distinct, places


def distinct_columns(matrix: Ints) -> tuple[Ints, Ints]:
    """For non-negative integers: the index of one example of each distinct column, and each column's kind."""
    base = int(matrix.max(initial=0)) + 1
    kind: Ints | None = None
    kinds, done = 1, 0
    while kind is None or done < len(matrix):
        # Take as many rows at a time as fit in one 64-bit key beside the kinds found so far.
        rows = max(1, (62 - kinds.bit_length()) // base.bit_length())
        digits = matrix[done : done + rows]
        span = base ** len(digits)
        keys = pack(digits, base) if kind is None else kind.astype(np.int64) * span + pack(digits, base)
        distinct, kind = renumber(keys, kinds * span)
        kinds, done = len(distinct), done + rows
    example = np.empty(kinds, dtype=np.intp)
    for span in spans(len(kind)):
        example[kind[span]] = np.arange(span.start, span.stop)
    return example, kind


def binned(bins: Ints, weights: Floats, size: int) -> Floats:
    """The weights' sum in each bin. Unlike `np.bincount`, this makes no copy of all the bins or weights."""
    totals = np.zeros(size)
    for span in spans(len(bins)):
        np.add.at(totals, bins[span].astype(np.intp, copy=False), weights[span].astype(float, copy=False))
    return totals


def sparse(rows: Ints, columns: Ints, shape: tuple[int, int], values: Array | None = None) -> Sparse:
    """The matrix with `values`, or else ones, at these places. Values at the same place add up."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(rows)) if values is None else values, (rows, columns)), shape=shape)


def components(first: Ints, second: Ints, nodes: int) -> Ints:
    """The connected component of each node, in the undirected graph with an edge from each `first` to its `second`.

    They are numbered in the order of their lowest nodes. SciPy's graphs take longer to import than a table to compute.
    """
    root = np.arange(nodes)
    while (apart := first != second).any():
        # Each edge hangs the higher of its two roots under the lower, and then every node finds its new root.
        first, second = first[apart], second[apart]
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while ((above := root[root]) != root).any():
            root = above
        first, second = root[first], root[second]
    return renumber(root, nodes)[1]


def ratio(top: Array | float, bottom: Array | float, otherwise: float = 0.0) -> Floats:
    """Elementwise top / bottom, and `otherwise` where bottom is not positive."""
    out = np.full(np.broadcast(top, bottom).shape, float(otherwise))
    np.divide(top, bottom, out=out, where=np.greater(bottom, 0))
    return out


def log_choose(total: Array | float, chosen: Array | float) -> Floats:
    """The logarithm of the binomial coefficient, elementwise. It is minus infinity unless 0 <= chosen <= total."""
    from scipy.special import gammaln

    left = np.subtract(total, chosen, dtype=float)
    logs = gammaln(total + 1.0) - gammaln(np.maximum(chosen, 0) + 1.0) - gammaln(np.maximum(left, 0) + 1)
    return np.where(np.minimum(chosen, left) >= 0, logs, -np.inf)


def effective_count(sizes: Floats, copies: Floats | float = 1.0) -> float:
    """Kish's effective number of units, (sum w)² / sum w², for so many `copies` of each size w."""
    return float(ratio(np.sum(copies * sizes) ** 2, np.sum(copies * sizes**2), np.nan))


def skewness_and_kurtosis(values: Floats, weights: Floats) -> tuple[float, float]:
    """The weighted skewness, and the kurtosis in excess of the normal's. Both are 0 where the values do not vary."""
    if not weights.any() or not np.ptp(values):
        return 0.0, 0.0
    deviations = (values - np.average(values, weights=weights)) / np.ptp(values)
    variance, third, fourth = (float(np.average(deviations**power, weights=weights)) for power in (2, 3, 4))
    return (third / variance**1.5, fourth / variance**2 - 3) if variance > 1e-100 else (0.0, 0.0)


def rank_within(group: Ints, level: Ints) -> Ints:
    """Each entry's level, numbered from 0 among those that its group has."""
    width = int(level.max()) + 1
    cells, cell = np.unique(group.astype(np.int64) * width + level, return_inverse=True)
    return np.asarray(np.arange(len(cells)) - np.searchsorted(cells, cells // width * width))[cell]
