"""Numbering the k-subsets of range(n) in colexicographic order."""

from functools import lru_cache
from math import comb

import numpy as np

from agreekit._util.arrays import Ints

# Far above any count that passes the limits, and low enough that sums cannot overflow.
_CAP = 1 << 40
_KEPT_CELLS = 1 << 12


@lru_cache(maxsize=64)
def binomials(n: int, k: int) -> Ints:
    """Entry [t, a] is choose(a, t), capped, for t <= k and a <= n."""
    table = np.zeros((k + 1, n + 1), dtype=np.int64)
    table[0] = 1
    for t in range(1, k + 1):
        table[t, 1:] = np.minimum(np.cumsum(table[t - 1, :-1]), _CAP)
    return table


def rank(members: Ints, n: int) -> Ints:
    """The number of each subset; its members ascend along the first axis."""
    table = binomials(n, len(members))
    number: Ints = table[1][members[0]]
    for place, member in enumerate(members[1:], 2):
        number += table[place][member]
    return number


def unrank(numbers: Ints, n: int, k: int) -> Ints:
    """The members of the numbered subsets, ascending along the first axis."""
    table = binomials(n, k)
    members = np.empty((k, len(numbers)), dtype=np.int32)
    rest = numbers.astype(np.int64)
    for place in range(k, 0, -1):
        members[place - 1] = np.searchsorted(table[place], rest, side="right") - 1
        rest -= table[place][members[place - 1]]
    return members


def subsets(n: int, k: int) -> Ints:
    return _kept_subsets(n, k) if comb(n, k) * k <= _KEPT_CELLS else _subsets(n, k)


def _subsets(n: int, k: int) -> Ints:
    members = unrank(np.arange(comb(n, k)), n, k)
    members.flags.writeable = False
    return members


_kept_subsets = lru_cache(maxsize=64)(_subsets)
