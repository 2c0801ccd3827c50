"""The two kappas of the judge check."""

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from agreekit._util.arrays import Floats, Ints, ratio
from agreekit.data.labels import Marks, label_array
from agreekit.data.marks import MarkTable
from agreekit.data.rater_pairs import RaterPairs
from agreekit.data.ratings import Ratings
from agreekit.data.store import Store
from agreekit.estimators.against_others import against_others
from agreekit.estimators.base import pooled
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected
from agreekit.inference.effective_size import pseudo_weight
from agreekit.inference.sample import Sample
from agreekit.kernels.base import Loss, ordered_pairs
from agreekit.kernels.chance import CHANCE_MODELS
from agreekit.measures.base import Measured, Model
from agreekit.measures.coefficients import expected, observed_pseudo_weight, suited_to
from agreekit.measures.objects.model import Matches, share
from agreekit.measures.setting import Setting


@dataclass(frozen=True)
class JudgeModel(Model):
    """Both kappas give each subject the same weight, so that they differ only in who is compared."""

    setting: Setting
    candidate: int
    # Whether the stores have one more category, for the candidate's missing answers.
    counts_unanswered: bool = False

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        everyone, loss = stores[0], self.setting.kernel.loss
        # A majority vote would average the members' errors away and flatter the candidate, so each is compared singly.
        own_loss = _WithUnanswered(loss) if self.counts_unanswered else loss
        is_candidate = np.arange(len(everyone.names)) == self.candidate
        found = against_others(everyone, own_loss, is_candidate)

        def statistic(values: Floats, influence: Floats) -> Statistic:
            return Statistic.measured(values[0], lambda: influence[np.argsort(found.row, kind="stable")])

        observed, by_chance = map(statistic, (found.observed, found.expected), found.influences())
        members = everyone.with_raters(~is_candidate)
        members = members.recoded(np.arange(members.categories), loss.categories)
        among = pooled(
            members,
            suited_to(members, loss, self.setting.measurements),
            np.ones(members.rows),
            1 / members.sizes,
            by_rater=True,
        )
        conger = CHANCE_MODELS["Conger"]
        coefficients = {
            "judge": Coefficient(
                chance_corrected(observed, by_chance),
                lambda most: pseudo_weight(most, by_chance.value, float(found.expected_under(own_loss.squared())[0])),
            ),
            "panel": Coefficient(
                chance_corrected(among.disagreement, expected(conger, among)),
                lambda most: observed_pseudo_weight(conger, members, among, most),
            ),
        }
        return Measured(coefficients)


def with_unanswered(store: Store, candidate: int) -> Store:
    """The candidate's gaps as one more category, which nobody else uses."""
    row, rater, code = store.entries()
    gaps = np.setdiff1d(np.arange(store.rows), row[rater == candidate])
    return Store.from_entries(
        np.concatenate([row, gaps]),
        np.concatenate([rater, np.full(len(gaps), candidate)]),
        np.concatenate([code, np.full(len(gaps), store.categories)]),
        store.frequency,
        store.categories + 1,
        store.names,
    )


class _WithUnanswered(Loss):
    """A loss with one more category, as far from every other as the scale allows."""

    def __init__(self, inner: Loss) -> None:
        self.inner, self.categories = inner, inner.categories + 1

    def of(self, members: Ints) -> Floats:
        unanswered = members >= self.inner.categories
        losses = self.inner.of(np.where(unanswered, 0, members))
        return np.where(unanswered.any(axis=0), unanswered[0] != unanswered[1], losses)

    def within(self, codes: Ints, counts: Ints) -> Floats:
        codes, total = np.broadcast_to(codes, counts.shape), np.zeros(counts.shape[1])
        for first, second in permutations(range(len(codes)), 2):
            total += self.of(codes[[first, second]]) * counts[first] * counts[second]
        return total / np.maximum(ordered_pairs(counts), 1)

    def apply(self, margins: Floats) -> Floats:
        answers, rest = margins[:, :-1], margins[:, -1:]
        return np.hstack([self.inner.apply(answers) + rest, answers.sum(axis=1, keepdims=True)])

    def squared(self) -> Loss:
        return _WithUnanswered(self.inner.squared())


@dataclass(frozen=True)
class ObjectsJudgeModel(Model):
    """In both scores a subject counts by its mean number of objects, so they differ only in who is compared."""

    setting: Setting
    candidate: int
    matches: Matches

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        store, pairs = stores[0], RaterPairs.of(stores[0])
        terms, is_own = self.matches.f1_terms(pairs), (pairs.raters == self.candidate).any(axis=0)
        coefficients = {}
        for name, kept in (("judge", is_own), ("panel", ~is_own)):
            row = pairs.row[kept]
            part, whole = (
                ratio(np.bincount(row, one[kept], store.rows), np.bincount(row, minlength=store.rows)) for one in terms
            )
            coefficients[name] = share(store, part, whole)
        return Measured(coefficients)


def objects_to_judge(
    setting: Setting, ratings: Ratings, candidate: int, iou: float
) -> tuple[Sample, ObjectsJudgeModel]:
    """Where the candidate has no answer, it counts as having marked nothing."""
    scale = replace(ratings.scale, labels=label_array([*ratings.scale.labels, Marks()]))
    ratings = replace(ratings, scale=scale, stores=(with_unanswered(ratings.store, candidate),))
    sample = Sample(ratings, ratings.stores, slice(None))
    matches = Matches.of(MarkTable.of(ratings), ratings.store, iou)
    return sample, ObjectsJudgeModel(setting, candidate, matches)
