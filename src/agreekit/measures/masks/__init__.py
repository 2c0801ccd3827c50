"""Agreement on masks: their overlap, and the distance between their boundaries."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from types import MappingProxyType
from typing import Any, cast

import numpy as np

from agreekit._util.text import count, listing
from agreekit.data.masks import Mask
from agreekit.data.rater_pairs import RaterPairs
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.inference.sample import Sample
from agreekit.kernels.losses import Nominal
from agreekit.measures.base import Citation, Measure, Method, Section, option, register
from agreekit.measures.masks.model import ASSD, DICE, HD95, IOU, POOLED, SURFACE, MaskModel
from agreekit.measures.masks.result import MaskResult
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.scores import FOR_LABELS
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import as_masks
from agreekit.results.blocks import Grid
from agreekit.results.calls import public

_OUTLINED = 3
_IN_WORDS = {
    DICE: "the Dice coefficient (Dice, 1945), averaged over each subject's pairs of raters and then over the subjects",
    IOU: "the intersection over union (IoU)",
    HD95: "HD95, the larger of the two directed 95th percentiles of the distance between the boundaries",
    ASSD: "ASSD, the average symmetric distance between the boundaries",
    SURFACE: "surface Dice, the share of boundary voxels within the tolerance of the other boundary",
    POOLED: "pooled Dice, in which each voxel counts the same",
}


@public
def mask_agreement(
    data: Any, *, tolerance: float | None = None, spacing: float | Sequence[float] | None = None, cluster: Any = None
) -> MaskResult:
    """How well raters' masks overlap, and how far apart their boundaries are.

    Args:
        data: A folder of 2D or 3D label images for each rater, with the same file names in each; a folder of such
            folders; `{rater: {subject: array}}`; or a `Study` of masks, or one of its labels. 0 is the background.
        tolerance: For surface Dice, the distance at which two boundaries count as the same.
        spacing: The size of a voxel along each axis, for arrays and pictures. NIfTI and NRRD files have their own.
        cluster: By subject, a label that groups those which are not independent, such as one patient's slices.

    Returns:
        A `MaskResult` with "Dice", which is the headline, "IoU", "HD95", "ASSD", "surface Dice" if there is a
        tolerance, and "pooled Dice". With several labels, each is the mean over them. It also has the `volumes`.

    Example:
        >>> import agreekit as ak
        >>> ann, bo = [[1, 1, 1, 0], [0, 0, 0, 0]], [[0, 1, 1, 0], [0, 0, 0, 0]]
        >>> float(ak.mask_agreement({"Ann": {"s1": ann, "s2": bo}, "Bo": {"s1": bo, "s2": bo}}))
        0.9
    """
    return cast(MaskResult, run(Masks(tolerance, spacing), data, cluster=cluster))


@register
@dataclass(frozen=True)
class Masks(Measure):
    """Dice, IoU and the distances between boundaries, from a folder of label images for each rater."""

    name, function, in_a_sentence = "masks", "mask_agreement", "masks"
    coefficients = MappingProxyType({name: name for name in _IN_WORDS if name != SURFACE})
    kinds = default_for = ("masks",)
    caption = "Agreement between the raters' masks"
    meaning = "Dice is 1 if two masks are the same and 0 if they do not overlap. It is lower for small structures."
    tables = ("labels", "raters", "pairs", "subjects", "volumes")
    lacks = (*FOR_LABELS, "counts", "crosstab", "values", "benchmark", "scale", "categories", "decimal", "lazy", "by")
    result = MaskResult
    citations = (
        Citation(
            "Dice, 1945",
            "Dice, L. R. (1945). Measures of the amount of ecologic association between species. Ecology, 26, 297-302.",
        ),
    )

    tolerance: float | None = option(None, "For surface Dice, the distance at which two boundaries count as the same.")
    # The commands have it as an option of reading.
    spacing: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.tolerance is not None and not (isinstance(self.tolerance, Real) and 0 <= self.tolerance < math.inf):
            raise AgreementError("`tolerance` is a distance from 0 up.", code="bad-option")
        if self.spacing is not None and not all(
            isinstance(one, Real) and 0 < float(one) < math.inf for one in self._steps or [0]
        ):
            raise AgreementError("`spacing` takes a number above 0 for each axis.", code="bad-option")

    @property
    def _steps(self) -> list[Any] | None:
        return None if self.spacing is None else np.ravel(self.spacing).tolist()

    def read(self, data: Any, cluster: Any) -> Ratings:
        return super().read(as_masks(data), cluster)

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        return _IN_WORDS[name] + (f", in {cast(MaskResult, fit)._unit}" if name in (HD95, ASSD) else "")

    @classmethod
    def method_sentences(cls, fits: Sequence[Result]) -> list[str]:
        if not any(notice.code in ("both-empty", "one-empty") for fit in fits for notice in fit._first_notices):
            return []
        return ["Two empty masks were not compared. Where one was empty, the overlap was 0 and no distance was taken."]

    @classmethod
    def section(cls, fit: Result, level: float, is_alone: bool) -> Section:
        tables = [Grid.of(table, level) for table in fit.to_report(level).shown]
        others = "; ".join(cls.in_words(fit, name) for name in (IOU, HD95, ASSD))
        return Section([*tables, *cast(MaskResult, fit)._outlines(_OUTLINED)], methods=[f"We also report {others}."])

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        return Setting(ratings, Nominal(ratings.scale.size), "overlap", measurements=False)

    def method(self, setting: Setting) -> Method:
        ratings = setting.ratings
        masks: list[Mask] = ratings.scale.labels.tolist()
        model = MaskModel.of(masks, self._steps or masks[0].images.spacing, self.tolerance)
        sample = Sample(ratings, ratings.stores, slice(None))
        title = "the mean over each subject's pairs of raters, and then over the subjects"
        return Method(title, "overlap", setting.weight, sample, model, list(_notices(model, ratings.store, masks)))


def _notices(model: MaskModel, store: Store, masks: Sequence[Mask]) -> Iterator[Notice]:
    if len(model.labels) > 1:
        sentence = f"Each figure is the mean over the labels {listing(model.labels, most=12)}."
        yield note(
            "mean-over-labels", sentence, Remedy("For one of them, read the masks with", only=str(model.labels[0]))
        )
    sizes = np.array([math.prod(own.scene.shape) for own in masks[0].images.overlaps.values()])
    shares = model.shared.max(axis=(2, 3)) / sizes
    if inverted := [label for label, own in zip(model.labels, shares, strict=True) if own.min() > 0.5]:
        sentence = f"Label {inverted[0]} fills most of every image."
        swap = Remedy("If it is the background, read the masks with", recode={inverted[0]: 0, 0: inverted[0]})
        yield warning("fills-the-image", sentence, swap)
    empty = (model.sizes(RaterPairs.of(store).cells) == 0).sum(axis=1)
    if both := int((empty == 2).sum()):
        yield note("both-empty", f"Left out {count(both, 'pair')} of masks that are both empty.")
    if one := int((empty == 1).sum()):
        sentence = (
            f"In {count(one, 'pair')} of masks one is empty. Their overlap is 0, but the distances leave them out."
        )
        yield warning("one-empty", sentence)
