"""Polygons and run-length masks, as the pixels that they cover."""

from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints
from agreekit._util.progress import one_by_one
from agreekit._util.text import quote, without_addresses
from agreekit.data.regions import Region
from agreekit.messages.errors import AgreementError
from agreekit.reading.tools.work import Drawn, Mark, Work

# Stretching an image changes no overlap, so percentages on an image of unknown size need only a fine grid.
_ANY_SIZE = (4096, 4096)
_SIMPLIFY = "Scale the images and their shapes down."


def rasterise(work: Work) -> None:
    """Turn each (outline, label) into a mark with its region, and so too the boxes that it may be compared with.

    An outline is what COCO calls a segmentation. This comes last, when every rater's size of each image is known.
    """
    answers = [(entry, *answer) for entry in work.entries for answer in entry.answers.items()]
    drawn = [(entry, name, marks) for entry, name, marks in answers if isinstance(marks, Drawn)]
    outlined = {name for _, name, marks in drawn if any(len(mark) == 2 for mark in marks)}
    taken, in_percent = 0, work.in_percent
    with one_by_one("Reading shapes", [one for one in drawn if one[1] in outlined and one[2]]) as each:
        for entry, _, marks in each:
            work.file, work.line = entry.file, entry.line
            where = without_addresses(f"image {quote(entry.task)} in {quote(entry.file)}")
            size, found = _size(work.sizes[entry.task], in_percent, where), []
            for mark in marks:
                try:
                    region = _region(_outline(mark), size, np.divide(size, 100) if in_percent else 1, where)
                except AgreementError:
                    raise
                except (KeyError, TypeError, ValueError, OverflowError):
                    work.fault("broken shape", "", entry.task)
                    continue
                if region.packed:
                    found.append((*region.bounds, region, mark[-1]))
                else:
                    work.fault("shape", "covering no pixel", entry.task)
                taken += len(region.packed)
                limits.require(taken, limits.REGION_BYTES, "or more bytes for shapes", "Read fewer images at a time.")
            marks[:] = found


def _size(stated: set[tuple[int, int]], in_percent: bool, where: str) -> tuple[int, int]:
    if len(stated) != 1 and not in_percent:
        fault = "differs between the raters" if stated else "is missing, and its shapes need it"
        raise AgreementError(f"The width or height of the {where} {fault}. Correct the export.")
    width, height = max(stated, default=_ANY_SIZE)
    limits.require(width * height, limits.OUTLINED_PIXELS, f"pixels for the {where}", _SIMPLIFY)
    return width, height


def _outline(mark: Mark) -> Any:
    if len(mark) == 2:
        return mark[0]
    left, top, right, bottom, _ = mark
    return [[left, top, right, top, right, bottom, left, bottom]]


def _region(outline: Any, size: tuple[int, int], scale: Any, where: str) -> Region:
    width, height = size
    if not isinstance(outline, dict):
        parts = [_filled(np.array(part, float).reshape(-1, 2) * scale, size, where) for part in outline]
    elif outline["size"] != [height, width]:
        raise AgreementError(f"A mask on the {where} has another size than the image. Correct the export.")
    else:
        parts = [outline["counts"]]
    runs = [_runs(counts, width * height) for counts in parts]
    starts, ends = runs[0] if len(runs) == 1 else np.hstack(runs)
    return Region.of(starts, ends, height)


def _filled(points: Floats, size: tuple[int, int], where: str) -> Any:
    """COCO's own rule for which pixels a polygon covers, so that overlaps equal those of its tools."""
    try:
        from pycocotools import mask
    except ImportError:
        raise AgreementError('Polygons need more packages: pip install "agreekit[images]".') from None
    if not np.isfinite(points).all():
        raise ValueError(points)
    if len(points) < 3:
        # pycocotools would take two points for a box.
        return [size[0] * size[1]]
    # It takes memory for each step of the way round, and keeps places in 32 bits.
    length = np.abs(points[1:] - points[:-1]).sum() + np.abs(points[0]).sum()
    limits.require(min(length, 1e18), limits.OUTLINE_LENGTH, f"pixels of outline on the {where}", _SIMPLIFY)
    return mask.frPyObjects([points.ravel().tolist()], size[1], size[0])[0]["counts"].decode()


def _runs(counts: Any, pixels: int) -> tuple[Ints, Ints]:
    """From lengths that are outside and inside in turn. pycocotools would take on trust that they fill the image."""
    lengths = _unpacked(counts) if isinstance(counts, str) else np.array(counts)
    if lengths.dtype.kind != "i" or lengths.ndim != 1 or lengths.min() < 0 or lengths.sum(dtype=float) != pixels:
        raise ValueError(counts)
    edges = lengths.cumsum()
    starts, ends = edges[:-1:2], edges[1::2]
    has_length = starts < ends
    return starts[has_length], ends[has_length]


def _unpacked(text: str) -> Ints:
    """COCO writes a signed number with five bits to a character, lowest first, and a sixth that says "more"."""
    digits = np.frombuffer(text.encode("ascii"), np.uint8).astype(np.int64) - ord("0")
    if digits.min() < 0 or digits.max() > 63 or digits[-1] & 32:
        raise ValueError(text)
    is_last = digits < 32
    first = np.concatenate([[0], np.flatnonzero(is_last)[:-1] + 1])
    place = np.arange(len(digits)) - first[is_last.cumsum() - is_last]
    lengths: Ints = np.add.reduceat(((digits & 31) - 2 * (digits & 16) * is_last) << 5 * place, first)
    # From the fourth on, each is the change from the last but one.
    lengths[1::2], lengths[2::2] = lengths[1::2].cumsum(), lengths[2::2].cumsum()
    return lengths
