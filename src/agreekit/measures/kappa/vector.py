"""Kappa for vector ratings: the features' disagreements are averaged before the ratio is taken."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from agreekit._util.arrays import Bools, Floats
from agreekit._util.text import listing, show
from agreekit.data.store import Store
from agreekit.estimators.base import ManyObserved, Observed, subjects_with
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, chance_corrected_each
from agreekit.inference.effective_size import pseudo_weight
from agreekit.inference.from_sums import TRUSTED, FromSums, together
from agreekit.kernels.chance import ChanceModel
from agreekit.measures.base import Measured, Model
from agreekit.measures.coefficients import KappaModel, expected, pair_moments, suited_to
from agreekit.messages.errors import AgreementError

FeatureWeights = Iterable[float] | Mapping[object, float]


def feature_shares(given: FeatureWeights | None, features: tuple[str, ...]) -> Floats:
    remedy = f"`feature_weights` takes one number from 0 up for each feature ({listing(features, most=12)})."
    if isinstance(given, Mapping):
        by_name = {show(name): weight for name, weight in given.items()}
        if set(by_name) != set(features):
            raise AgreementError(remedy)
        given = [by_name[name] for name in features]
    try:
        weights = np.ones(len(features)) if given is None else np.array(list(given), dtype=float)
    except (TypeError, ValueError):
        raise AgreementError(remedy) from None
    if weights.shape != (len(features),) or not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise AgreementError(remedy)
    shares: Floats = weights / weights.sum()
    return shares


@dataclass(frozen=True)
class _Feature:
    share: float
    rated: Bools
    store: Store
    observed: Observed


@dataclass(frozen=True)
class VectorModel(Model):
    """1 - sum(w D) / sum(w E) over the features, with the `shares` w. Each feature uses the rows that have it."""

    each: KappaModel
    shares: Floats
    # Whether to take the square roots of the mean disagreements.
    rms: bool

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        features = []
        for share, store in zip(self.shares.tolist(), stores, strict=True):
            if share:
                subjects_with(store, 2)
                own = store.take(store.sizes > 0)
                features.append(_Feature(share, store.sizes > 0, own, self.each.observe(own)))

        def mean(statistics: Iterable[Statistic]) -> Statistic:
            total = Statistic(0.0)
            for feature, statistic in zip(features, statistics, strict=True):
                total += statistic.among(feature.rated, stores[0].subjects / feature.store.subjects) * feature.share
            return total.sqrt() if self.rms else total

        disagreement = mean(feature.observed.disagreement for feature in features)
        coefficients = {
            name: Coefficient(
                chance_corrected(
                    disagreement,
                    mean(expected(model, feature.observed) for feature in features),
                    features[0].observed.kernel.resolution,
                ),
                partial(_pseudo_weight, model, features),
                informative=max(feature.observed.informative for feature in features),
            )
            for name, model in self.each.chance_models(features[0].observed).items()
            # Features need not use the same categories, so there is no one scale to count.
            if not model.needs_categories
        }
        notices = tuple(dict.fromkeys(notice for feature in features for notice in feature.observed.notices))
        return Measured(coefficients, disagreement.value, notices)

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]] | None:
        parts = []
        for store in compress(stores, self.shares):
            own = store.take(store.sizes > 0)
            kernel = suited_to(own, self.each.kernel, self.each.measurements)
            if (sums := self.each.estimator.from_sums(own, kernel)) is None:
                return None
            parts.append(sums.among(store.sizes > 0))

        def kappas(features: list[ManyObserved]) -> dict[str, Floats]:
            shares, power, found = self.shares[self.shares > 0], 0.5 if self.rms else 1, {}
            observed = (shares @ [own.disagreement for own in features]) ** power
            each = [own.by_chance() for own in features]
            for name in each[0]:
                by_chance = (shares @ [own[name] for own in each]) ** power
                found[name] = chance_corrected_each(observed, by_chance, TRUSTED**power)[0]
            return found

        return together(*parts).then(kappas)

    def unweighted(self) -> "VectorModel":
        return VectorModel(self.each.unweighted(), self.shares, rms=False)


def _pseudo_weight(model: ChanceModel, features: list[_Feature], most: float) -> float:
    found = [
        (feature.observed.informative, *pair_moments(model, feature.store, feature.observed)) for feature in features
    ]
    informative, mean, mean_square = np.average(found, axis=0, weights=[feature.share for feature in features]).tolist()
    return pseudo_weight(min(most, informative), mean, mean_square)
