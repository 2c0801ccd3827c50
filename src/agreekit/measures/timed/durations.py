"""How long each coder marked each code, how long two coders differed, and which of their onsets match."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints
from agreekit._util.progress import one_by_one
from agreekit._util.text import quote, show
from agreekit.data.labels import label_array
from agreekit.data.marks import subject_names
from agreekit.data.ratings import Ratings, Subjects
from agreekit.data.scale import Scale
from agreekit.data.store import Store
from agreekit.inference.sample import Sample
from agreekit.messages.errors import AgreementError

# Times are whole thousandths of their unit, so that equal times are equal whatever rounding did to them.
TICKS = 1000
BLOCKS = 10


class Recording(NamedTuple):
    """`segments` has an array (segments, 3) of code, start and stop for each of the `raters`, in that order."""

    name: str
    raters: Ints
    segments: list[Ints]
    length: int
    has_length: bool
    # How many segments were merged into others.
    merged: int


def recordings_of(ratings: Ratings) -> tuple[list[Recording], tuple[str, ...]]:
    """One for each row, and the names of the codes."""
    row, rater, cell = ratings.store.entries()
    order, cells, names = np.lexsort((rater, row)), ratings.scale.labels, subject_names(ratings)
    codes = sorted({show(mark[-1]) for marks in cells[np.unique(cell)] for mark in marks})
    places, found = {code: place for place, code in enumerate(codes)}, []
    for name, entries in zip(names, np.split(order, np.cumsum(ratings.store.sizes)[:-1]), strict=True):
        own = cells[cell[entries]]
        segments = [_merged(marks, places, name) for marks in own]
        stated = [round(marks.length * TICKS) for marks in own if getattr(marks, "length", None) is not None]
        length = max([*stated, *(int(one[:, 2].max(initial=0)) for one in segments)])
        merged = sum(map(len, own)) - sum(map(len, segments))
        found.append(Recording(show(name), rater[entries], segments, length, bool(stated), merged))
    return found, tuple(codes)


def _merged(marks: Sequence[tuple[float, float, object]], places: dict[str, int], name: object) -> Ints:
    """Segments of one code that overlap are one. Two that only touch are two events."""
    ticks = []
    for mark in marks:
        try:
            start, stop, code = mark
            ticks.append((places[show(code)], round(start * TICKS), round(stop * TICKS)))
            fault = "stops before it starts" if stop < start else "starts before 0" if start < 0 else None
        except (TypeError, ValueError, OverflowError):
            fault = "is not of the form (start, stop, code)"
        if fault:
            shown = ", ".join(map(show, mark))
            raise AgreementError(f"In recording {quote(name)}, the segment ({shown}) {fault}.", code="bad-mark")
    kept: list[list[int]] = []
    for place, start, stop in sorted(set(ticks)):
        if kept and kept[-1][0] == place and start < kept[-1][2]:
            kept[-1][2] = max(stop, kept[-1][2])
        else:
            kept.append([place, start, stop])
    return np.array(kept, dtype=np.int64).reshape(-1, 3)


@dataclass(frozen=True)
class Durations:
    """A cell is one coder's work on one unit: a recording, or a block of the only one. Resamples hold the same cells.

    Times have a column for each code and a last one for "nothing marked". Counts of events have one for each code.
    """

    # By cell.
    length: Floats
    stretches: Floats
    marked: Floats
    events: Floats
    # By pair of cells, in the order of `keys`, which are those of `RaterPairs`.
    keys: Ints
    apart: Floats
    apart_on_any: Floats
    matched: Floats


def measured(
    ratings: Ratings, recordings: Sequence[Recording], codes: int, tolerance: float | None
) -> tuple[Sample, Durations]:
    """The sample has a row for each unit and makes each a cluster, unless the user named clusters."""
    blocks, sizes = BLOCKS if len(recordings) == 1 else 1, ratings.store.sizes
    limits.require((sizes**2).sum() * blocks * (codes + 1), limits.MARGIN_CELLS, "durations", "Use fewer codes.")
    with one_by_one("Comparing timelines", recordings) as each:
        parts = [_of_recording(one, codes, blocks, tolerance) for one in each]
    length, stretches, marked, events, *by_pair = map(np.concatenate, zip(*parts, strict=True))
    rater = np.concatenate([np.tile(one.raters, blocks) for one in recordings])
    sizes, cells = sizes.repeat(blocks), np.arange(len(rater))
    units = np.split(cells, np.cumsum(sizes)[:-1])
    keys = np.array([first * len(cells) + second for unit in units for first, second in combinations(unit, 2)])
    identity, frequency = ratings.identity, np.array(ratings.store.frequency)
    if blocks > 1:
        names = np.array([f"{recordings[0].name}, block {block + 1}" for block in range(blocks)])
        identity, frequency = Subjects(names, names), np.ones(blocks)
    elif identity.clusters is None:
        identity = replace(identity, clusters=np.array([one.name for one in recordings]))
    row = np.arange(len(sizes)).repeat(sizes)
    store = Store.from_entries(row, rater, cells, frequency, len(cells), ratings.raters or ()).listed()
    scale = Scale(label_array(cells.tolist()))
    sample = Sample(replace(ratings, stores=(store,), scale=scale, identity=identity), (store,), slice(None))
    return sample, Durations(length, stretches, marked, events, keys, *by_pair)


def _of_recording(recording: Recording, codes: int, blocks: int, tolerance: float | None) -> list[Floats]:
    """The arrays of `Durations` but for `keys`, block by block."""
    bounds, coders = np.arange(blocks + 1) * recording.length // blocks, len(recording.raters)
    edges = np.unique(np.concatenate([bounds, *(one[:, 1:].ravel() for one in recording.segments)]))
    limits.require(coders * (codes + 1) * len(edges), limits.CELLS, "pieces of one recording", "Use fewer codes.")
    steps, events = np.zeros((coders, codes + 1, len(edges)), dtype=np.int8), np.zeros((coders, blocks, codes))

    def block_of(times: Ints) -> Ints:
        return np.searchsorted(bounds[1:-1], times, side="right")

    for coder, (code, start, stop) in enumerate(one.T for one in recording.segments):
        np.add.at(steps[coder], (code, np.searchsorted(edges, start)), 1)
        np.add.at(steps[coder], (code, np.searchsorted(edges, stop)), -1)
        np.add.at(events[coder], (block_of(start), code), 1)
    # Coders x columns x pieces, where a piece lies between two edges.
    is_on = steps.cumsum(axis=2, dtype=np.int8)[..., :-1] > 0
    is_on[:, -1] = ~is_on.any(axis=1)
    in_block = (block_of(edges[:-1])[:, None] == np.arange(blocks)).astype(float)
    time = in_block * np.diff(edges)[:, None]
    is_new = np.ones((coders, len(time)), dtype=bool)
    is_new[:, 1:] = (is_on[..., 1:] != is_on[..., :-1]).any(axis=1)
    pairs = list(combinations(range(coders), 2))
    matched = np.zeros((len(pairs), blocks, codes))
    reach = round((tolerance or 0) * TICKS)
    for own, pair in zip(matched, pairs if tolerance is not None else (), strict=False):
        left, right = (recording.segments[coder][:, :2].tolist() for coder in pair)
        found = np.array(list(_matched_onsets(left, right, reach)), dtype=np.int64).reshape(-1, 2)
        np.add.at(own, (block_of(found[:, 1]), found[:, 0]), 1)
    marked = np.array([(own @ time).T for own in is_on])
    apart = np.array([((is_on[first] != is_on[second]) @ time).T for first, second in pairs])
    on_any = np.array([(is_on[first] != is_on[second]).any(axis=0) @ time for first, second in pairs])
    by_coder = (np.tile(time.sum(axis=0), (coders, 1)), is_new @ in_block, marked, events)
    return [np.concatenate(list(one.swapaxes(0, 1))) for one in (*by_coder, apart, on_any, matched)]


def _matched_onsets(first: list[list[int]], second: list[list[int]], tolerance: int) -> Iterator[list[int]]:
    """Both (code, onset) of each match, from two sorted lists.

    On a line, matching the earliest two that are close enough gives a largest matching, in either order of the lists.
    """
    left = right = 0
    while left < len(first) and right < len(second):
        one, other = first[left], second[right]
        is_match = one[0] == other[0] and abs(one[1] - other[1]) <= tolerance
        if is_match:
            yield from (one, other)
        left, right = left + (is_match or one < other), right + (is_match or other < one)
