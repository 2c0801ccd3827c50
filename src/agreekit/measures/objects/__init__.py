"""Agreement on spans of text and on boxes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, cast

import numpy as np

from agreekit._util import limits
from agreekit._util.text import count, listing, quote
from agreekit.data.marks import MARKS, MarkTable, as_marks, with_marks
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.data.study import Study
from agreekit.estimators.base import subjects_with
from agreekit.inference.sample import Sample
from agreekit.kernels.losses import Nominal
from agreekit.measures.base import Citation, Measure, Method
from agreekit.measures.objects.model import Matches, ObjectsModel
from agreekit.measures.objects.result import ObjectsResult
from agreekit.measures.run import run
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError, warn_of_doubts
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import from_objects
from agreekit.reading.objects import first_cells, is_object

_DEFAULT_IOU = {"spans": 1.0, "boxes": 0.5}


def object_agreement(data: Any, *, iou: float | None = None, cluster: Any = None) -> ObjectsResult:
    """Agreement on spans of text or on boxes: the share of one rater's objects that another rater also marked (F1).

    Args:
        data: A `Study` with one variable of spans or boxes, `Ratings`, or a table whose cells are lists of
            (start, end, label) or of (left, top, right, bottom, label). An empty list says that the rater saw the
            subject and marked nothing, and None that the rater did not see it.
        iou: The least intersection over union at which two objects match. By default 1 for spans and 0.5 for boxes.
        cluster: A column, or one label per row, that groups subjects which are not independent.

    Returns:
        A `Result` with "F1" and "unlabelled F1", with "label kappa" if there are several labels, and with "overlap"
        if `iou` is below 1. Its `tables` give F1 for the "labels", "raters", "pairs" and "subjects".

    Example:
        >>> import agreekit as ak
        >>> ann = [[(0, 7, "drug"), (12, 17, "dose")], [(3, 9, "drug")]]
        >>> bo = [[(0, 7, "drug")], [(3, 9, "drug")]]
        >>> float(ak.object_agreement({"Ann": ann, "Bo": bo}))
        0.8
    """
    if isinstance(data, Study):
        data = marked_variable(data)
    elif any(map(is_object, first_cells(data))):
        data, cluster = from_objects(data, as_marks, cluster), None
    fit = run(Objects(iou), data, cluster=cluster)
    warn_of_doubts(fit.first_notices)
    return cast(ObjectsResult, fit)


def is_marked(ratings: Any) -> bool:
    return isinstance(ratings, Ratings) and with_marks(ratings).scale.kind in MARKS


def marked_variable(study: Study) -> Any:
    """The ratings of a study's only variable of spans or boxes."""
    if len(study) == 1:
        return study.single()
    marked, faults = [], []
    for name in study:
        try:
            marked += [name] * is_marked(study[name])
        except AgreementError as error:
            faults.append((name, error))
    if len(marked) == 1:
        # A variable that cannot be read may be the one that was meant.
        unread = (
            warning(
                "variable-unread", f"Used {quote(marked[0])}. {quote(name)} cannot be read: {error.notice.sentence}"
            )
            for name, error in faults
        )
        return study[marked[0]].noting(unread)
    if marked:
        raise AgreementError(
            f"{count(len(marked), 'variable')} hold spans or boxes ({listing(map(quote, marked))}), and this analysis "
            "takes one. For a row on each of them, use `table()`.",
            *(Remedy("For one of them, add", only=name) for name in marked[:3]),
            code="several-variables",
        )
    if faults:
        raise faults[0][1]
    raise AgreementError(
        f"None of the variables ({listing(map(quote, study))}) holds spans or boxes. For their agreement, use "
        "`table()`.",
        code="wrong-kind",
    )


@dataclass(frozen=True)
class Objects(Measure):
    name = "objects"
    kinds = MARKS
    result = ObjectsResult
    citations = (
        Citation(
            "Hripcsak & Rothschild, 2005",
            "Hripcsak, G., & Rothschild, A. S. (2005). Agreement, the F-measure, and reliability in information "
            "retrieval. Journal of the American Medical Informatics Association, 12, 296-298.",
        ),
    )
    why_undefined = "nothing was marked on the subjects that two or more raters saw"

    iou: float | None = None

    def __post_init__(self) -> None:
        if self.iou is not None and (
            isinstance(self.iou, bool) or not (isinstance(self.iou, Real) and 0 < self.iou <= 1)
        ):
            raise AgreementError(
                f"`iou` is a share above 0 and at most 1, but it is {self.iou!r}.",
                Remedy("To accept an overlap of one half, use", iou=0.5),
                code="bad-option",
            )

    def threshold(self, ratings: Ratings) -> float:
        return _DEFAULT_IOU[ratings.scale.kind] if self.iou is None else float(self.iou)

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        subjects_with(ratings.store, 2)
        ratings = replace(ratings, stores=(ratings.store.listed(),))
        return Setting(ratings, Nominal(ratings.scale.size), f"IoU {self.threshold(ratings):g}", measurements=False)

    def method(self, setting: Setting) -> Method:
        ratings, iou = setting.ratings, self.threshold(setting.ratings)
        sample = Sample(ratings, ratings.stores, slice(None))
        matches = Matches.of(MarkTable.of(ratings), ratings.store, iou)
        title = f"F1 of {ratings.scale.kind} {match_rule(iou)}, not corrected for chance"
        model = ObjectsModel(matches)
        return Method(title, "matching", setting.weight, sample, model, list(_notices(ratings.store, matches)))


def match_rule(iou: float) -> str:
    return "that match exactly" if iou == 1 else f"that overlap by {iou:g} or more (IoU)"


def _notices(store: Store, matches: Matches) -> Iterator[Notice]:
    marks, (row, rater, cell) = matches.marks, store.entries()
    if repeats := float(store.frequency[row] @ (marks.given - marks.sizes)[cell]):
        yield note("repeated-objects", f"Left out {count(repeats, 'object')} that a rater had already marked.")
    if lone := store.total(store.sizes == 1):
        yield note("rated-once", f"F1 leaves out {count(lone, 'subject')} that only one rater saw.")
    if store.raters is not None and len(marks.cell):
        busy = set(np.unique(rater[marks.sizes[cell] > 0]).tolist())
        if idle := [name for place, name in enumerate(store.raters) if place not in busy]:
            sentence = f"Nothing was marked by {listing(map(quote, idle))}. That counts as having seen nothing to mark."
            yield warning("marked-nothing", sentence)
    if not matches.is_best:
        yield note(
            "tangled-objects",
            f"More than {limits.TANGLED_OBJECTS:,} of one rater's objects are chained by overlaps, so the label kappa "
            "and the overlap are left out. F1 is exact.",
            Remedy("To get them, use a higher", iou=...),
        )
    elif matches.iou == 1 and len(marks.cell):
        sentence = "Objects match only if their edges are the same, so one that is drawn differently counts as missed."
        yield note("exact-match", sentence, Remedy("To see how much that costs, use", iou=0.5))
