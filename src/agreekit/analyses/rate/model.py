"""What the people would have given on all subjects: the share of each label, or the mean score."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from agreekit._util.arrays import Bools, Floats, Ints, ratio
from agreekit._util.text import show
from agreekit.analyses.rate.strata import Strata, merged, stratified
from agreekit.analyses.subjects import codes_of
from agreekit.data.scale import Scale
from agreekit.data.store import Store
from agreekit.inference.delta import Coefficient, Statistic
from agreekit.measures.base import Measured, Model
from agreekit.messages.errors import NotIdentifiedError

MEAN, NO_ANSWER = "mean", "(no answer)"


class Rate(NamedTuple):
    """`groups` names the strata. `judge` is the model's own figure, and `people` that of the checked subjects alone."""

    strata: Strata
    groups: list[str]
    influence: Floats
    judge: float
    people: float


@dataclass(frozen=True)
class RateModel(Model):
    """`unrated` subjects have no rating at all, and so no row."""

    scale: Scale
    judge: int
    is_member: Bools
    unrated: int
    # For a mean. Labels get their shares too, unless they are measurements.
    scores: Floats | None

    def rates(self, store: Store) -> dict[str, Rate]:
        size, frequency, (row, rater, code) = self.scale.size, store.frequency, store.entries()
        said = codes_of(store, self.judge)
        row, code = row[self.is_member[rater]], code[self.is_member[rater]]
        checkers = np.bincount(row, minlength=store.rows)
        if frequency @ (checkers > 0) < 2:
            raise NotIdentifiedError("People checked fewer than two subjects, so nothing shows how the model errs.")
        labels, found = [] if self.scale.kind == "measurement" else list(map(show, self.scale.labels.tolist())), {}

        def rate(values: Floats, group: Ints, names: list[str], is_score: bool) -> Rate:
            """Of `values` by code. `group` has one entry more, for no answer."""
            subjects = np.bincount(group[said], frequency, len(names)).astype(float)
            subjects[-1] += self.unrated
            used, own = np.flatnonzero(subjects), np.append(values, 0.0)[said]
            people = ratio(np.bincount(row, values[code], store.rows), checkers, math.nan)
            bounds = (float(values.min()), float(values.max())) if is_score else (0.0, 1.0)
            places = np.searchsorted(used, group[said])
            strata, influence = stratified(places, subjects[used], frequency, people, bounds, own if is_score else None)
            means = (
                ratio(weights @ np.nan_to_num(one), weights.sum(), math.nan)
                for one, weights in ((own, frequency * (said < size)), (people, frequency * (checkers > 0)))
            )
            return Rate(strata, [names[at] for at in used], influence, *map(float, means))

        if self.scores is not None:
            used = np.flatnonzero(np.bincount(said, minlength=size + 1)[:size])
            group = np.zeros(size + 1, np.intp)
            group[used] = merged(np.bincount(said, frequency * (checkers > 0), size)[used].astype(float))
            # The scale of a mean is in the order of its scores, so each group is one stretch of it.
            ends = self.scale.labels[
                np.array([[own[0], own[-1]] for own in np.split(used, 1 + np.flatnonzero(np.diff(group[used])))])
            ]
            group[size], names = len(ends), [" to ".join(dict.fromkeys(map(show, own))) for own in ends.tolist()]
            found[MEAN] = rate(self.scores, group, [*names, NO_ANSWER], True)
        for at, label in enumerate(labels):
            found[label] = rate((np.arange(size) == at) * 1.0, np.arange(size + 1), [*labels, NO_ANSWER], False)
        return found

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        return Measured(
            {
                name: Coefficient(
                    Statistic.measured(one.strata.estimate, partial(np.asarray, one.influence)),
                    least=one.strata.bounds[0],
                    most=one.strata.bounds[1],
                )
                for name, one in self.rates(stores[0]).items()
            }
        )
