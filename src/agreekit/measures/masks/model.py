"""Each figure is a mean over a subject's pairs of raters, then over the subjects, and then over the labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, effective_count, ratio, sparse
from agreekit.data.masks import Mask, MaskSet
from agreekit.data.rater_pairs import RaterPairs
from agreekit.data.store import Store
from agreekit.inference.delta import Coefficient, Statistic
from agreekit.kernels.surfaces import surface_figures
from agreekit.measures.base import Measured, Model

DICE, IOU, HD95, ASSD, SURFACE, POOLED = "Dice", "IoU", "HD95", "ASSD", "surface Dice", "pooled Dice"
DISTANCES = (HD95, ASSD)


def _surfaces(
    images: MaskSet, labels: Sequence[int], spacing: Sequence[float] | None, tolerance: float
) -> dict[object, Floats]:
    """By subject and label. The other labels of a table find theirs ready, unless `only` picked a few."""
    from scipy.ndimage import find_objects

    found: dict[object, Floats] = images.measured.setdefault((spacing and tuple(spacing), tolerance), {})
    # Opening the images again for each label would cost far more than the distances do.
    wanted = images.labels if found else labels
    for subject, overlaps in images.overlaps.items():
        if any((subject, label) not in found for label in labels if label in overlaps.shared):
            scene = images.scene(subject)
            boxes = [find_objects(own, max(scene.labels)) for own in scene.stack] if len(scene.labels) > 1 else []
            for label in (label for label in wanted if label in overlaps.shared and (subject, label) not in found):
                sides = zip(*filter(None, (own[label - 1] for own in boxes)), strict=True)
                box = [slice(min(one.start for one in side), max(one.stop for one in side)) for side in sides]
                found[subject, label] = surface_figures(
                    scene.stack[:, *box] == label, scene.spacing(spacing), tolerance
                )
    return found


@dataclass(frozen=True)
class MaskModel(Model):
    """For each label, subject and two of its drawings, `shared` has their voxels and `surfaces` the three figures."""

    labels: tuple[int, ...]
    # For each code of the store, its subject and its drawing.
    subject: Ints
    place: Ints
    shared: Floats
    surfaces: Floats
    spacing: Sequence[float] | None
    tolerance: float | None

    @classmethod
    def of(cls, masks: Sequence[Mask], spacing: Sequence[float] | None, tolerance: float | None) -> "MaskModel":
        images = masks[0].images
        labels, most = masks[0].labels or images.labels, max(map(len, images.drawings.values()))
        shape = len(labels), len(images.drawings), most, most
        limits.require(4 * math.prod(shape), limits.CELLS // 5, "figures in memory", "Pick some labels with `only`.")
        shared, surfaces = np.zeros(shape), np.full((3, *shape), np.nan)
        found, rows = _surfaces(images, labels, spacing, tolerance or 0.0), {}
        for row, (subject, overlaps) in enumerate(images.overlaps.items()):
            rows[subject], own = row, slice(len(images.drawings[subject]))
            for at, label in enumerate(labels):
                if label in overlaps.shared:
                    shared[at, row, own, own], surfaces[:, at, row, own, own] = (
                        overlaps.shared[label],
                        found[subject, label],
                    )
        subject, place = np.array([(rows[mask.subject], mask.place) for mask in masks]).T
        return cls(labels, subject, place, shared, surfaces, spacing, tolerance)

    def sizes(self, cells: Ints) -> Floats:
        """Labels x 2 x pairs: the voxels of each mask of each pair of ratings."""
        return self.shared[:, self.subject[cells], self.place[cells], self.place[cells]]

    def figures(self, cells: Ints) -> dict[str, Floats]:
        """Labels x pairs. Two empty masks have no figure, and one has overlaps of 0 and no distances."""
        pair = self.subject[cells[0]], *self.place[cells]
        shared, total = self.shared[:, *pair], self.sizes(cells).sum(axis=1)
        far, mean, near = self.surfaces[:, :, *pair]
        found = {
            DICE: ratio(2 * shared, total, math.nan),
            IOU: ratio(shared, total - shared, math.nan),
            HD95: far,
            ASSD: mean,
        }
        return found | ({} if self.tolerance is None else {SURFACE: np.where(total > 0, np.nan_to_num(near), np.nan)})

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        store, pairs = stores[0], RaterPairs.of(stores[0])
        figures = self.figures(pairs.cells)
        found = {name: mean_of(store, pairs.row, values, name) for name, values in figures.items()}
        voxels = self.sizes(pairs.cells).sum(axis=1) * pairs.weight
        found[POOLED] = mean_of(store, pairs.row, figures[DICE], POOLED, voxels)
        return Measured(found, why_undefined="no two raters both drew anything on one subject")


def by_subject(rows: int, row: Ints, values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Labels x rows: each subject's part in the top and the bottom of a mean. Without `weights`, all count the same."""
    holds, is_known = sparse(row, np.arange(len(row)), (rows, len(row))), np.isfinite(values)
    own = is_known * (1.0 if weights is None else weights)
    top, bottom = (holds @ (np.nan_to_num(values) * own).T).T, (holds @ own.T).T
    return (ratio(top, bottom), (bottom > 0).astype(float)) if weights is None else (top, bottom)


def mean_of(store: Store, row: Ints, values: Floats, name: str, weights: Floats | None = None) -> Coefficient:
    """From a figure's values, labels x pairs, with the `row` of each pair.

    For the adjusted interval, the pseudo-subject is one on which a single rater fails. Of R raters that spoils 2 / R of
    its pairs, so n subjects are worth n R / 2 of it.
    """
    top, bottom = by_subject(store.rows, row, values, weights)
    totals = (bottom * store.frequency).sum(axis=1)
    top, bottom, totals = (one[totals > 0] for one in (top, bottom, totals))
    if not len(totals):
        return Coefficient(Statistic(math.nan), float)
    means = (top * store.frequency).sum(axis=1) / totals
    moves = (top - means[:, None] * bottom) * (store.subjects / totals[:, None])
    subjects = effective_count((bottom / totals[:, None]).sum(axis=0), store.frequency)
    # A subject with R raters has R (R - 1) / 2 pairs.
    raters = 0.5 + math.sqrt(0.25 + 2 * len(row) / len(np.unique(row)))
    return Coefficient(
        Statistic.measured(means.mean(), partial(moves.mean, axis=0)),
        lambda most: min(most, subjects) * raters / 2,
        least=0.0,
        informative=subjects,
        most=math.inf if name in DISTANCES else 1.0,
    )
