"""Agreement on spans of text and on boxes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from types import MappingProxyType
from typing import Any, cast

import numpy as np

from agreekit._util import limits
from agreekit._util.text import capital, count, listing, quote
from agreekit.data.marks import MARKS, MarkTable, are_times, as_marks, with_marks
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.data.study import Study
from agreekit.estimators.base import subjects_with
from agreekit.inference.sample import Sample
from agreekit.kernels.losses import Nominal
from agreekit.measures.base import Citation, Measure, Method, Section, option, register
from agreekit.measures.objects.model import F1, LABEL_KAPPA, OVERLAP, UNLABELLED, Matches, ObjectsModel
from agreekit.measures.objects.result import QUESTIONS, ObjectsResult
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.scores import FOR_LABELS
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import from_objects
from agreekit.reading.objects import first_cells, is_object
from agreekit.results.blocks import Text
from agreekit.results.calls import public

_BY_REGION = {
    1: ", and a span in pieces was compared by its pieces",
    2: ", and polygons and masks were compared by the pixels that they cover",
}
_PARTS = {
    UNLABELLED: "unlabelled F1, which matches objects whatever their labels",
    LABEL_KAPPA: "the label kappa, which is that of the objects matched in this way",
    OVERLAP: "the overlap, which is the mean IoU of the objects matched in this way",
}


@public
def object_agreement(data: Any, *, iou: float | None = None, cluster: Any = None) -> ObjectsResult:
    """Agreement on spans of text or on boxes: the share of one rater's objects that another rater also marked (F1).

    Args:
        data: A `Study` with one variable of spans or boxes, `Ratings`, or a table whose cells are lists of
            (start, end, label) or of (left, top, right, bottom, label), or of records with those fields. An empty list
            says that the rater saw the subject and marked nothing, and None that the rater did not see it.
        iou: The least intersection over union at which two objects match. By default 1 for spans of text, and
            0.5 for spans of time, boxes and shapes.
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
    return cast(ObjectsResult, run(Objects(iou), data, cluster=cluster))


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


@register
@dataclass(frozen=True)
class Objects(Measure):
    """Agreement on spans of text or on boxes (F1), with where it is lost."""

    name, function, in_a_sentence = "objects", "object_agreement", "spans and boxes"
    coefficients = MappingProxyType({name: name for name in (F1, *QUESTIONS)})
    kinds = default_for = MARKS
    meaning = "F1 is the share of one rater's objects that another also marked. It is not corrected for chance."
    tables = ("labels", "raters", "pairs", "subjects")
    lacks = (*FOR_LABELS, "counts", "crosstab", "values", "benchmark", "scale", "categories", "decimal", "lazy")
    result = ObjectsResult
    citations = (
        Citation(
            "Hripcsak & Rothschild, 2005",
            "Hripcsak, G., & Rothschild, A. S. (2005). Agreement, the F-measure, and reliability in information "
            "retrieval. Journal of the American Medical Informatics Association, 12, 296-298.",
        ),
    )
    why_undefined = "nothing was marked on the subjects that two or more raters saw"

    iou: float | None = option(
        None, "The overlap at which two objects match. By default 1 for text, otherwise 0.5.", label="Overlap needed"
    )

    def __post_init__(self) -> None:
        if self.iou is not None and (
            isinstance(self.iou, bool) or not (isinstance(self.iou, Real) and 0 < self.iou <= 1)
        ):
            raise AgreementError(
                f"`iou` is a share above 0 and at most 1, but it is {self.iou!r}.",
                Remedy("To accept an overlap of one half, use", iou=0.5),
                code="bad-option",
            )

    def read(self, data: Any, cluster: Any) -> Ratings:
        if isinstance(data, Study):
            return super().read(marked_variable(data), cluster)
        return (
            from_objects(data, as_marks, cluster)
            if any(map(is_object, first_cells(data)))
            else super().read(data, cluster)
        )

    @classmethod
    def called(cls, fit: Result, name: str) -> str:
        return f"{capital(name)}, {fit.weight}"

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        if name != F1:
            return _PARTS[name]
        iou, marks = cast(ObjectsResult, fit).iou, cast(ObjectsResult, fit)._matches.marks
        rule = "the same edges" if iou == 1 else f"an intersection over union (IoU) of at least {iou:g}"
        return (
            "F1 over pairs of raters (Hripcsak & Rothschild, 2005), which is not corrected for chance; objects with "
            f"the same label and {rule} were matched one to one{_BY_REGION[len(marks.low)] if marks.regions else ''}"
        )

    @classmethod
    def section(cls, fit: Result, level: float, is_alone: bool) -> Section:
        parts, *others = super().section(fit, level, is_alone=True).blocks
        hint = " ".join(f"{cls.footnote(fit, name)}." for name in fit.coefficients[1:])
        return Section([parts, Text(hint, is_hint=True), *others])

    def threshold(self, ratings: Ratings) -> float:
        if self.iou is not None:
            return float(self.iou)
        return 1.0 if ratings.scale.kind == "spans" and not are_times(ratings) else 0.5

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        subjects_with(ratings.store, 2)
        ratings = replace(ratings, stores=(ratings.store.listed(),))
        return Setting(ratings, Nominal(ratings.scale.size), f"IoU {self.threshold(ratings):g}", measurements=False)

    def method(self, setting: Setting) -> Method:
        ratings, iou = setting.ratings, self.threshold(setting.ratings)
        sample = Sample(ratings, ratings.stores, slice(None))
        matches = Matches.of(MarkTable.of(ratings), ratings.store, iou)
        noun = "shapes" if matches.marks.regions and ratings.scale.kind == "boxes" else ratings.scale.kind
        rule = "match exactly" if iou == 1 else f"overlap by {iou:g} or more (IoU)"
        title = f"F1 of {noun} that {rule}, not corrected for chance"
        notices = list(_notices(ratings.store, matches))
        if self.iou is None and noun == "spans" and iou < 1:
            sentence = (
                f"The spans are times, which two raters never set just alike, so they match at an overlap of {iou:g}."
            )
            notices.append(note("spans-of-time", sentence, Remedy("For another threshold, use", iou=...)))
        return Method(title, "matching", setting.weight, sample, ObjectsModel(matches), notices)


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
