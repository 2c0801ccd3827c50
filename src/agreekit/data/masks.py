"""Label images as ratings. Only one subject's images are in memory at a time."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Array, Floats, Ints, code_type, distinct_columns
from agreekit._util.progress import one_by_one
from agreekit._util.text import count, listing, quote, show
from agreekit.data.labels import label_array
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Scale
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy, note

Box = tuple[slice, ...]
_SAME_PLACE = 1e-3


class Image(NamedTuple):
    """Voxels in the canonical orientation. `affine` places them in millimetres, where the format says how."""

    voxels: Array
    affine: Floats | None = None
    # For each axis as it is stored, the canonical axis and its direction, as nibabel has them.
    orientation: Floats | None = None


class Drawing(NamedTuple):
    """One rater's image of one subject. Errors call it by `name`."""

    rater: str
    name: str
    load: Callable[[], Image]
    path: Path | None = None


@dataclass(frozen=True)
class Scene:
    """A subject's images, cut to the `box` outside which all are empty: raters x the axes that are longer than 1."""

    stack: Array
    box: Box
    # The first rater's image, with voxels that take no memory.
    grid: Image

    @property
    def shape(self) -> tuple[int, ...]:
        return _squeezed(self.grid.voxels).shape

    def spacing(self, given: Sequence[float] | None) -> Floats:
        whole, affine = np.array(self.grid.voxels.shape), self.grid.affine
        if affine is not None and given is not None:
            raise AgreementError("These files state their own spacing. Leave out `spacing`.", code="bad-option")
        steps = np.linalg.norm(affine[:3, :3], axis=0) if affine is not None else np.array(given or [1.0])
        steps = steps[whole > 1] if len(steps) == len(whole) and whole.max() > 1 else steps
        if len(steps) not in (1, len(self.shape)):
            raise AgreementError(f"`spacing` has {len(steps)} numbers for {len(self.shape)} axes.", code="bad-option")
        return np.broadcast_to(steps, len(self.shape)).astype(float)

    @cached_property
    def runs(self) -> tuple[Ints, Ints, Ints]:
        """The distinct patterns of labels (raters, patterns), and each run of voxels' pattern and length.

        The last run stands for all that lies outside the box.
        """
        flat = self.stack.reshape(len(self.stack), -1)
        starts = np.flatnonzero(np.append(True, (flat[:, 1:] != flat[:, :-1]).any(axis=0)))
        values = np.hstack([flat[:, starts], np.zeros((len(flat), 1), flat.dtype)])
        example, pattern = distinct_columns(values)
        return values[:, example], pattern, np.diff(starts, append=[flat.shape[1], math.prod(self.shape)])

    @property
    def patterns(self) -> tuple[Ints, Floats]:
        """With the number of voxels that have each."""
        values, pattern, lengths = self.runs
        return values, np.bincount(pattern, lengths).astype(float)

    @cached_property
    def labels(self) -> list[int]:
        return [label for label in np.unique(self.runs[0]).tolist() if label]


@dataclass(frozen=True, eq=False)
class MaskSet:
    """By subject, each rater's drawing. `recode` gives some labels another number."""

    drawings: Mapping[Any, Sequence[Drawing]]
    recode: Mapping[int, int]
    spacing: Sequence[float] | None = None
    # The folders that were given, inside which nothing may be saved.
    folders: tuple[Path, ...] = ()
    # What analyses have measured, so that the labels of a study share one pass over the images.
    measured: dict[Any, Any] = field(default_factory=dict)

    def scene(self, subject: Any) -> Scene:
        first, parts = None, []
        for drawing in (drawings := self.drawings[subject]):
            image = drawing.load()
            first = first or image._replace(voxels=np.broadcast_to(0, image.voxels.shape))
            _require_one_grid(drawings[0].name, first, drawing.name, image)
            voxels = _squeezed(image.voxels)
            box = tuple(slice(0, side) for side in voxels.shape) if 0 in self.recode else _box_of(voxels)
            if box is not None:
                parts.append((drawing, box, _as_labels(voxels[box], drawing.name, self.recode)))
        assert first is not None
        ends = np.array([[(side.start, side.stop) for side in box] for _, box, _ in parts] or [[(0, 1)] * voxels.ndim])
        low, high = ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)
        limits.require(len(drawings) * math.prod(high - low), 4 * limits.VOXELS, f"voxels for {quote(subject)}")
        stack = np.zeros((len(drawings), *(high - low)), np.result_type(np.uint8, *(own for *_, own in parts)))
        for (drawing, _, own), place in zip(parts, ends - low[:, None], strict=False):
            stack[drawings.index(drawing)][tuple(slice(*side) for side in place)] = own
        return Scene(stack, tuple(map(slice, low, high)), first)

    def scenes(self) -> Iterator[tuple[Any, Scene]]:
        """In the end it checks that the raters' labels go together."""
        used: dict[str, set[int]] = {}
        with one_by_one("Subjects", list(self.drawings)) as subjects:
            for subject in subjects:
                scene = self.scene(subject)
                for drawing, own in zip(self.drawings[subject], scene.runs[0], strict=True):
                    used.setdefault(drawing.rater, set()).update(np.unique(own[own > 0]).tolist())
                yield subject, scene
        _require_shared_labels({rater: own for rater, own in used.items() if own})

    @cached_property
    def overlaps(self) -> dict[Any, "Overlaps"]:
        found = {}
        for subject, scene in self.scenes():
            values, voxels = scene.patterns
            shared = {label: ((values == label) * voxels) @ (values == label).T for label in scene.labels}
            found[subject] = Overlaps(shared, replace(scene, stack=np.zeros(0)))
        return found

    @cached_property
    def labels(self) -> tuple[int, ...]:
        return tuple(sorted({label for own in self.overlaps.values() for label in own.shared}))


class Overlaps(NamedTuple):
    """By label, the voxels that each two raters share. The diagonal has each one's own. `scene` has only the grid."""

    shared: dict[int, Floats]
    scene: Scene


@dataclass(frozen=True, eq=False)
class Mask:
    """A rating: these `labels` in the subject's drawing number `place`. Where they are None, it is all of them."""

    images: MaskSet
    subject: Any
    place: int
    labels: tuple[int, ...] | None

    def describe(self) -> str:
        labels = self.labels or self.images.labels
        return (
            f"label {labels[0]}" if len(labels) == 1 else f"{count(len(labels), 'label')} ({listing(labels, most=12)})"
        )

    def voxels(self, label: int) -> float:
        shared = self.images.overlaps[self.subject].shared
        return float(shared[label][self.place, self.place]) if label in shared else 0.0

    def volume(self, spacing: Sequence[float] | None) -> float:
        size = float(self.images.overlaps[self.subject].scene.spacing(spacing).prod())
        return size * sum(map(self.voxels, self.labels or self.images.labels))


def with_labels(ratings: Ratings, labels: tuple[int, ...]) -> Ratings:
    cells = label_array(replace(mask, labels=labels) for mask in ratings.scale.labels)
    return replace(ratings, scale=replace(ratings.scale, labels=cells))


def as_volumes(ratings: Ratings, spacing: Sequence[float] | None = None) -> Ratings:
    """Each mask's volume, as a measurement."""
    first: Mask = ratings.scale.labels[0]
    spacing = spacing or first.images.spacing
    volumes, places = np.unique([mask.volume(spacing) for mask in ratings.scale.labels], return_inverse=True)
    scene = first.images.overlaps[first.subject].scene
    what, in_mm = ("volumes", "mm\u00b3") if len(scene.shape) == 3 else ("areas", "mm\u00b2")
    unit = "the unit of `spacing`" if spacing else "voxels" if scene.grid.affine is None else in_mm
    said = note("volumes", f"The measurements are the {what} of {first.describe()}, in {unit}.")
    return ratings.recoded(Scale(volumes, ordered=True, stated_kind="measurement"), places).noting([said])


def _squeezed(voxels: Array) -> Array:
    return np.atleast_1d(voxels.squeeze())


def _require_one_grid(first_name: str, first: Image, name: str, image: Image) -> None:
    if (shape := _squeezed(image.voxels).shape) != (other := _squeezed(first.voxels).shape):
        fault = f"has {' x '.join(map(str, shape))} voxels, and {first_name} has {' x '.join(map(str, other))}"
    elif image.affine is None or first.affine is None:
        fault = "" if image.affine is first.affine else f"and {first_name} do not both say where their voxels lie"
    else:
        is_moved = np.abs(image.affine - first.affine).max() > _SAME_PLACE
        fault = f"has another spacing, origin or tilt than {first_name}" if is_moved else ""
    if fault:
        raise AgreementError(f"{name} {fault}. Save one subject's masks on the same grid.", code="grids-differ")


def _box_of(voxels: Array) -> Box | None:
    """Around all that is not 0. One pass over the image finds every axis but the first."""
    marks = voxels if voxels.dtype.kind in "biu" else voxels != 0
    plane = np.asarray(np.bitwise_or.reduce(marks, axis=0))
    if not plane.any():
        return None
    rest = _box_of(plane) or () if plane.ndim else ()
    along = np.flatnonzero(np.bitwise_or.reduce(marks[:, *rest], axis=tuple(range(1, marks.ndim))))
    return slice(along[0], along[-1] + 1), *rest


def _as_labels(voxels: Array, name: str, recode: Mapping[int, int]) -> Array:
    most = voxels.max()
    if not (0 <= voxels.min() <= most <= limits.MASK_LABEL) or (voxels.dtype.kind == "f" and (voxels % 1).any()):
        raise AgreementError(
            f"{name} holds values from {show(float(voxels.min()))} to {show(float(most))}, but a mask's labels are "
            f"whole numbers from 0 to {limits.MASK_LABEL:,}. If it is a map of probabilities, threshold it first.",
            code="not-a-mask",
        )
    voxels = voxels.astype(code_type(max([int(most), *recode.values()])))
    if most > 6:
        _refuse_greys(voxels, name)
    if recode:
        voxels = np.array([recode.get(label, label) for label in range(int(most) + 1)], voxels.dtype)[voxels]
    return voxels


def _refuse_greys(voxels: Array, name: str) -> None:
    """Smoothing leaves greys that are spread over a wide range, of which most never fill a square of 2 x 2."""
    if voxels.ndim < 2:
        return
    plane = np.moveaxis(voxels, np.argsort(voxels.shape)[-2:], (0, 1))
    corner = plane[1:, 1:]
    is_solid = (corner == plane[:-1, 1:]) & (corner == plane[1:, :-1]) & (corner == plane[:-1, :-1])
    # Every label has an edge or lies wholly inside a square, so the edges show those that may be thin.
    edges = np.unique(corner[~is_solid & (corner > 0)])
    if len(edges) < 4 or edges[-1] <= len(edges) < 200:
        return
    if 2 * len(np.setdiff1d(edges, corner[is_solid & (corner > 0)])) > len(edges):
        raise AgreementError(
            f"{name} has {len(edges):,} grey levels along its edges, as a mask has that was smoothed, resized or saved "
            "as JPEG. Save it again without that, or threshold it first.",
            code="not-a-mask",
        )


def _require_shared_labels(used: Mapping[str, set[int]]) -> None:
    if not used:
        raise AgreementError("Every mask is empty.", code="undefined")
    first, *_ = used
    # Tools write a plain outline as 1 or as 255.
    for rater, own in used.items():
        if own.isdisjoint(used[first]) and (255 in own | used[first] or len(used) == 2):
            least, *others = sorted(own | used[first])
            pair = dict.fromkeys(others, least) if 1 in (len(own), len(used[first])) and len(others) < 4 else ...
            raise AgreementError(
                f"{quote(rater)} uses {listing(sorted(own))} as labels, and {quote(first)} "
                f"{listing(sorted(used[first]))}.",
                Remedy("If they mean the same, read the masks with", recode=pair),
                code="own-labels",
            )
