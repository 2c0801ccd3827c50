"""The result for spans and boxes, with F1 by label, rater, pair and subject."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from agreekit._util.arrays import Floats, Ints, binned, ratio, renumber, runs
from agreekit.data.marks import subject_names
from agreekit.data.rater_pairs import RaterPairs
from agreekit.inference.effective_size import of_share
from agreekit.inference.intervals import Point, interval_by_rule
from agreekit.inference.sample import Sample
from agreekit.measures.objects.model import LABEL_KAPPA, OVERLAP, UNLABELLED, Matches, ObjectsModel
from agreekit.measures.result import Result
from agreekit.messages.errors import AgreementError
from agreekit.results.report import Report, Table

QUESTIONS = {
    UNLABELLED: "Was it found?",
    LABEL_KAPPA: "Was it called the same?",
    OVERLAP: "Was it drawn the same?",
}
_FIGURES = ("subjects", "objects", "F1", "F1_lower", "F1_upper")
_SHOWN = 10


@dataclass(frozen=True, repr=False, eq=False)
class ObjectsResult(Result):
    """A `Result` whose `tables` also give F1 for the `labels`, `raters`, `pairs` and `subjects`, lowest first."""

    @property
    def _matches(self) -> Matches:
        assert isinstance(self._evidence.refit, ObjectsModel)
        return self._evidence.refit.matches

    @property
    def iou(self) -> float:
        """The least intersection over union at which two objects match."""
        return self._matches.iou

    @property
    def objects(self) -> int:
        """The number of objects on the subjects that two or more raters saw."""
        store = self._given.store
        row, _, cell = store.entries()
        return round(float((store.frequency * (store.sizes > 1))[row] @ self._matches.marks.sizes[cell]))

    def _suits_benchmarks(self, name: str) -> bool:
        return name == LABEL_KAPPA

    def _rule_in_words(self, name: str, rule: str, generalize: bool) -> str:
        words = super()._rule_in_words(name, rule, generalize)
        return words.replace("at chance agreement", "with no match").replace("in full agreement", "matched in full")

    def _check_comparable(self, other: Result) -> None:
        if isinstance(other, ObjectsResult) and other.iou != self.iou:
            raise AgreementError(
                f"One fit matches objects at an overlap of {self.iou:g} and another at {other.iou:g}, so their "
                "figures mean different things. Fit them with the same threshold.",
                code="bad-option",
            )

    def _naming(self) -> Table:
        rows = [(name, QUESTIONS.get(name, "Do the raters agree?")) for name in self.coefficients]
        return Table(("coefficient", "question"), rows)

    def _breakdown(self, level: float = 0.95) -> dict[str, Table]:
        """F1 by label, rater, pair and subject. The intervals are adjusted ones, for these raters."""
        sample, matches = self._evidence.sample, self._matches
        pairs, names = RaterPairs.of(sample.store), sample.store.raters
        agreeing, objects = matches.f1_terms(pairs)
        weighted = agreeing * pairs.weight, objects * pairs.weight
        tables = {"labels": _by_label(sample, matches, pairs, level)}
        if names is not None:
            # Each pair counts for both of its raters, and the objects that are shown are the rater's own.
            part, whole = (np.tile(values, 2) for values in weighted)
            own = (matches.marks.sizes[pairs.cells] * pairs.weight).ravel()
            found = _by_group(sample, pairs.raters.ravel(), np.tile(pairs.row, 2), part, whole, level, own)
            tables["raters"] = Table(("rater", *_FIGURES), [(names[at], *rest) for at, *rest in found], "By rater")
            found = _by_group(
                sample, pairs.raters[0] * len(names) + pairs.raters[1], pairs.row, agreeing, objects, level
            )
            rows = [(names[at // len(names)], names[at % len(names)], *rest) for at, *rest in found]
            tables["pairs"] = Table(("first", "second", *_FIGURES), rows, "By pair of raters")
        tables["subjects"] = _by_subject(sample, *(binned(pairs.row, one, sample.store.rows) for one in weighted))
        return tables

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        report, facts = super().to_report(level, method, **options), {"Objects": f"{self.objects:,} compared"}
        return self._with_breakdown(report, self._breakdown(level), _SHOWN, facts, iou=self.iou, objects=self.objects)


def _by_label(sample: Sample, matches: Matches, pairs: RaterPairs, level: float) -> Table:
    marks, store = matches.marks, sample.store
    row, _, cell = store.entries()
    entry, mark = runs(marks.starts[cell], marks.sizes[cell] * (store.sizes[row] > 1))
    matched = matches.labelled[matches.places(pairs)].tocoo()
    label = np.concatenate([marks.label[mark], matched.col], dtype=np.int64)
    agreeing = np.concatenate([np.zeros(len(mark)), 2 * pairs.weight[matched.row] * matched.data])
    objects = np.concatenate([np.ones(len(mark)), np.zeros(matched.nnz)])
    found = _by_group(sample, label, np.concatenate([row[entry], pairs.row[matched.row]]), agreeing, objects, level)
    return Table(("label", *_FIGURES), [(marks.labels[at], *rest) for at, *rest in found], "By label")


def _by_group(
    sample: Sample, group: Ints, row: Ints, part: Floats, whole: Floats, level: float, shown: Floats | None = None
) -> list[tuple[Any, ...]]:
    """Each group with its `_FIGURES`, lowest F1 first."""
    rows, clusters = sample.store.rows, sample.cluster_codes
    keys, place = renumber(group * rows + row, (int(group.max(initial=0)) + 1) * rows)
    groups, group = np.unique(keys // rows, return_inverse=True)
    copies = sample.frequency[keys % rows]
    part, whole, shown = (binned(place, one, len(keys)) for one in (part, whole, whole if shown is None else shown))
    subjects, objects = np.bincount(group, copies), np.bincount(group, copies * shown)
    if clusters is not None:
        keys, place = np.unique(group * rows + clusters[keys % rows], return_inverse=True)
        part, whole = (binned(place, copies * one, len(keys)) for one in (part, whole))
        group, copies = keys // rows, np.ones(len(keys))
    units, total = np.bincount(group, copies), np.bincount(group, copies * whole)
    f1 = ratio(np.bincount(group, copies * part), total, math.nan)
    variance = ratio(np.bincount(group, copies * (part - f1[group] * whole) ** 2), total**2)
    se = np.sqrt(variance * (1 if clusters is None else ratio(units, units - 1)))
    se[units < 2] = math.nan
    sized_units = ratio(total**2, np.bincount(group, copies * whole**2))
    figures, found = np.stack([f1, se, units, sized_units, total], axis=1).tolist(), []
    for at in np.argsort(f1, kind="stable").tolist():
        value, error, number, sized, own_total = figures[at]
        weight = of_share(value, error**2, sized, own_total).alone
        point = Point(value, error, number, clusters is not None, 0.0, weight, sized_units=sized)
        ends = interval_by_rule("adjusted", point, level)
        found.append((int(groups[at]), round(subjects[at]), round(objects[at]), point.estimate, *ends))
    return found


def _by_subject(sample: Sample, agreeing: Floats, objects: Floats) -> Table:
    store, f1 = sample.store, ratio(agreeing, objects, math.nan)
    order = np.lexsort((-objects, f1.round(12)))
    order = order[store.sizes[order] > 1]
    names = np.array(subject_names(sample.ratings), dtype=object)
    columns = (values[order].tolist() for values in (names, store.sizes, objects.round().astype(int), f1))
    table = Table(("subject", "raters", "objects", "F1"), list(zip(*columns, strict=True)), "By subject, lowest first")
    return table.locating(sample.ratings.text_rows)
