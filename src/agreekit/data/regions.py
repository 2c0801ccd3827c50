"""What a span in pieces, a polygon or a mask covers, as runs of characters or pixels."""

from dataclasses import dataclass

import numpy as np

from agreekit._util.arrays import Ints
from agreekit.messages.errors import AgreementError


@dataclass(frozen=True, slots=True)
class Region:
    """Pixels are counted down each column in turn, as in COCO. `rows` is the image's height, and 0 for a text."""

    packed: bytes
    rows: int

    @classmethod
    def of(cls, starts: Ints, ends: Ints, rows: int = 0) -> "Region":
        """The union of runs in any order, so that equal regions are equal however they were drawn."""
        starts, ends = np.sort(starts), np.sort(ends)
        edges = np.empty(2 * len(starts), np.int32)
        edges[::2], edges[1::2] = starts, ends
        kept = np.ones(len(edges), dtype=bool)
        kept[1:-1:2] = kept[2::2] = starts[1:] > ends[:-1]
        return cls(edges[kept].tobytes(), rows)

    @property
    def edges(self) -> Ints:
        """The start and the end of each run in turn."""
        return np.frombuffer(self.packed, np.int32)

    @property
    def size(self) -> int:
        edges = self.edges
        return int((edges[1::2] - edges[::2]).sum())

    @property
    def bounds(self) -> tuple[int, ...]:
        """Those of the least span or box that holds it."""
        edges, rows = self.edges, self.rows
        start, end = int(edges[0]), int(edges[-1])
        if not rows:
            return start, end
        tops = edges[::2] % rows
        bottom = int((tops + (edges[1::2] - edges[::2])).max())
        # A run that goes on into the next column touches both the bottom and the top.
        return start // rows, 0 if bottom > rows else int(tops.min()), (end - 1) // rows + 1, min(bottom, rows)

    def shared(self, other: "Region") -> float:
        if self.rows != other.rows:
            raise AgreementError("Two raters drew one subject on images of different sizes. Check the subjects' ids.")
        edges = self.edges
        covered = np.zeros(len(edges))
        covered[1::2] = edges[1::2] - edges[::2]
        before = np.interp(other.edges, edges, covered.cumsum())
        return float((before[1::2] - before[::2]).sum())

    # Marks are sorted as tuples, where a region may meet the label of a plain span with the same ends.
    def __lt__(self, other: object) -> bool:
        return isinstance(other, Region) and (self.rows, self.packed) < (other.rows, other.packed)

    def __gt__(self, other: object) -> bool:
        return not (self < other or self == other)

    def __str__(self) -> str:
        if self.rows:
            return f"(shape of {self.size} pixels)"
        return f"(pieces {'; '.join(f'{start} {end}' for start, end in self.edges.reshape(-1, 2))})"
