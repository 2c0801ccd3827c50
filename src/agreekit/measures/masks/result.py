"""The result for masks, with where the agreement is lost."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from agreekit._util.arrays import Floats, Ints, ratio
from agreekit.data.masks import Mask, as_volumes
from agreekit.data.rater_pairs import RaterPairs
from agreekit.data.ratings import Ratings
from agreekit.inference.evidence import Evidence
from agreekit.inference.intervals import IN_WORDS
from agreekit.measures.masks.model import DICE, DISTANCES, SURFACE, MaskModel, by_subject, mean_of
from agreekit.measures.masks.outlines import draw_outlines
from agreekit.measures.result import Intervals, Result
from agreekit.messages.errors import AgreementError
from agreekit.results.pictures import Picture
from agreekit.results.report import Report, Table

_SHOWN = 10
_FOR_OVERLAPS = (
    "agreekit's own adjusted Wald interval, which adds one pseudo-subject on which a rater fails for the lower limit "
    "and one in full agreement for the upper"
)
_FOR_DISTANCES = "Student's t on the logarithm"


@dataclass(frozen=True, repr=False, eq=False)
class MaskResult(Result):
    """A `Result` whose `tables` also go by `labels`, `raters`, `pairs` and `subjects`, lowest Dice first."""

    @property
    def _model(self) -> MaskModel:
        return cast(MaskModel, self._evidence.refit)

    @property
    def volumes(self) -> Ratings:
        """Each mask's volume as a measurement, for `icc` and `bland_altman`."""
        return as_volumes(self._given, self._model.spacing)

    @property
    def _unit(self) -> str:
        first: Mask = self._given.scale.labels[0]
        has_spacing = first.images.overlaps[first.subject].scene.grid.affine is not None
        return "mm" if has_spacing else "the unit of the spacing" if self._model.spacing else "voxels"

    def _suits_benchmarks(self, name: str) -> bool:
        return False

    def _rule_in_words(self, name: str, rule: str, generalize: bool) -> str:
        if name in DISTANCES and rule in ("adjusted", "log"):
            return _FOR_DISTANCES
        return _FOR_OVERLAPS if rule == "adjusted" else IN_WORDS[rule]

    def _in_print(self, intervals: Intervals) -> dict[str, str]:
        found = super()._in_print(intervals)
        if intervals.method in ("adjusted", "log"):
            found["Interval"] += f" That of a distance uses {_FOR_DISTANCES}."
        return found

    def _check_comparable(self, other: Result) -> None:
        if (
            isinstance(other, MaskResult)
            and SURFACE in {*self.coefficients} & {*other.coefficients}
            and other._model.tolerance != self._model.tolerance
        ):
            raise AgreementError("These fits have different tolerances. Give them the same.", code="bad-option")

    def _by_group(
        self, title: str, names: Sequence[str], groups: Mapping[Any, tuple[Any, Ints]], level: float
    ) -> Table:
        """Each group is some of the labels and some of the pairs of ratings."""
        sample, rows = self._evidence.sample, []
        pairs = RaterPairs.of(sample.store)
        figures = self._model.figures(pairs.cells)
        for key, (labels, own) in groups.items():
            dice, *others = (
                mean_of(sample.store, pairs.row[own], one[labels][:, own], name) for name, one in figures.items()
            )
            ends = Evidence.of(sample, {DICE: dice}, self._model, "adjusted").interval(DICE, "adjusted", level)
            subjects = len(np.unique(pairs.row[own][np.isfinite(figures[DICE][labels][:, own]).any(axis=0)]))
            ends = ends if subjects > 1 else (math.nan, math.nan)
            rows.append((*key, subjects, dice.statistic.value, *ends, *(one.statistic.value for one in others)))
        rows.sort(key=lambda row: (math.isnan(value := row[len(names) + 1]), round(value, 12)))
        return Table((*names, "subjects", DICE, "Dice_lower", "Dice_upper", *list(figures)[1:]), rows, title)

    def _by_subject(self) -> tuple[Table, Floats]:
        """With the Dice of each label and row."""
        store = self._given.store
        pairs, found = RaterPairs.of(store), {}
        for name, values in self._model.figures(pairs.cells).items():
            found[name] = by_subject(store.rows, pairs.row, values)
        means = [ratio(top.sum(axis=0), bottom.sum(axis=0), math.nan) for top, bottom in found.values()]
        order = np.argsort(means[0].round(12), kind="stable")
        columns = (
            one[order[store.sizes[order] > 1]].tolist()
            for one in (np.asarray(self._given.identity.ids), store.sizes, *means)
        )
        table = Table(("subject", "raters", *found), list(zip(*columns, strict=True)), "By subject, lowest first")
        return table, ratio(*found[DICE], math.nan)

    def _breakdown(self, level: float) -> dict[str, Table]:
        model, store, every = self._model, self._evidence.sample.store, slice(None)
        raters, names = RaterPairs.of(store).raters, store.names
        by_label = {(label,): ([at], np.arange(raters.shape[1])) for at, label in enumerate(model.labels)}
        by_rater = {(names[at],): (every, np.flatnonzero((raters == at).any(axis=0))) for at in np.unique(raters)}
        by_pair = {
            (names[a], names[b]): (every, np.flatnonzero((raters[0] == a) & (raters[1] == b)))
            for a, b in np.unique(raters, axis=1).T
        }
        masks: list[Mask] = self._given.scale.labels[self._given.store.entries()[2]].tolist()
        volumes = [
            (
                one.subject,
                one.images.drawings[one.subject][one.place].rater,
                label,
                round(one.voxels(label)),
                replace(one, labels=(label,)).volume(model.spacing),
            )
            for one in masks
            for label in model.labels
        ]
        return {
            "labels": self._by_group("By label", ("label",), by_label, level),
            "raters": self._by_group("By rater", ("rater",), by_rater, level),
            "pairs": self._by_group("By pair of raters", ("first", "second"), by_pair, level),
            "subjects": self._by_subject()[0],
            "volumes": Table(("subject", "rater", "label", "voxels", "volume"), volumes),
        }

    def _outlines(self, most: int) -> list[Picture]:
        """Of the most disputed subjects, each with its most disputed label."""
        dice, (row, _, code) = np.nan_to_num(self._by_subject()[1], nan=2.0), self._given.store.entries()
        found = []
        for at in np.argsort(dice.min(axis=0), kind="stable")[:most]:
            if (least := dice[:, at].min()) <= 1:
                mask, label = self._given.scale.labels[code[row == at][0]], self._model.labels[dice[:, at].argmin()]
                draw = partial(draw_outlines, mask, self._given.store.names, label, self._model.spacing)
                found.append(Picture(draw, 3.2, f"The raters' outlines on {mask.subject}, with a Dice of {least:.2f}."))
        return found

    def _picture(self, intervals: Intervals) -> Picture:
        return next(iter(self._outlines(1)), None) or super()._picture(intervals)

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        report, tables = super().to_report(level, method, **options), self._breakdown(level)
        volumes = tables.pop("volumes")
        within = "" if self._model.tolerance is None else f", with a tolerance of {self._model.tolerance:g}"
        report = self._with_breakdown(report, tables, _SHOWN, {"Distances": f"in {self._unit}{within}"})
        return report.adding({}, {"volumes": volumes.records()}, volumes=volumes)
