"""From what an estimator observed to the kappa coefficients."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats
from agreekit.data.store import Store
from agreekit.data.sums import tally
from agreekit.estimators.base import Estimator, ManyObserved, Observed, on_moments
from agreekit.estimators.pooled import Pairwise
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, chance_corrected_each
from agreekit.inference.effective_size import pseudo_weight
from agreekit.inference.from_sums import TRUSTED, FromSums
from agreekit.kernels.base import Kernel, Loss
from agreekit.kernels.chance import CHANCE_MODELS, ChanceModel, fleiss
from agreekit.kernels.losses import Nominal, Quadratic
from agreekit.measures.base import Measured, Model

# Past this many distinct scores, quadratic margins are kept as three moments rather than as shares.
_FEW_SCORES = 64


def suited_to(store: Store, kernel: Kernel, measurements: bool) -> Kernel:
    """The same kernel in the form that costs these ratings the least precision and memory."""
    if not isinstance(kernel, Quadratic):
        return kernel
    kernel = kernel.centred_at(store.code_in_fullest_row())
    return kernel.for_moments() if measurements and kernel.categories > _FEW_SCORES else kernel


@dataclass(frozen=True)
class KappaModel(Model):
    """The kappa coefficients under one estimator and one kernel."""

    estimator: Estimator
    kernel: Kernel
    measurements: bool
    # How many of the coefficients that apply are worked out, if not all.
    most: int | None = field(default=None, kw_only=True)

    def observe(self, store: Store) -> Observed:
        return self.estimator.fit(store, suited_to(store, self.kernel, self.measurements))

    def chance_models(self, observed: Observed) -> dict[str, ChanceModel]:
        """The chance models that apply to these margins and this scale."""
        has_pair_shares = self.kernel.g == 2 and not on_moments(observed.kernel)
        return {
            name: model
            for name, model in CHANCE_MODELS.items()
            if not (model.needs_raters and len(observed.margins) == 1)
            and not (model.needs_categories and self.measurements)
            and not (model.needs_pair_shares and not has_pair_shares)
        }

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        observed = self.observe(stores[0])
        equally_likely = cache(observed.equally_likely)
        coefficients = {
            name: _coefficient(model, stores[0], observed, equally_likely)
            for name, model in list(self.chance_models(observed).items())[: self.most]
        }
        return Measured(coefficients, observed.disagreement.value, observed.notices, observed.convergence)

    @property
    def counts_work(self) -> bool:
        return self.estimator.counts_work

    def without_each_rater(self, stores: tuple[Store, ...]) -> dict[str, Floats] | None:
        loss = suited_to(stores[0], self.kernel, self.measurements)
        if not isinstance(loss, Loss) or (left := self.estimator.without_each_rater(stores[0], loss)) is None:
            return None
        return _kappas(left, left.resolution())

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]] | None:
        kernel = suited_to(stores[0], self.kernel, self.measurements)
        observed = self.estimator.from_sums(stores[0], kernel)
        return None if observed is None else observed.then(_kappas)

    def unweighted(self) -> "KappaModel":
        # The normal model says nothing of exact matches, so the pairs that were rated stand in for it.
        estimator = Pairwise() if self.estimator.only_weight else self.estimator
        return KappaModel(estimator, Nominal(self.kernel.categories), measurements=False, most=0)


def _kappas(observed: ManyObserved, resolution: float = TRUSTED) -> dict[str, Floats]:
    return {
        name: chance_corrected_each(observed.disagreement, expected, resolution)[0]
        for name, expected in observed.by_chance().items()
    }


def _coefficient(
    model: ChanceModel, store: Store, observed: Observed, equally_likely: Callable[[], list[Observed]]
) -> Coefficient:
    by_chance = expected(model, observed)
    return Coefficient(
        chance_corrected(observed.disagreement, by_chance, observed.kernel.resolution),
        partial(observed_pseudo_weight, model, store, observed),
        1 - 1 / by_chance.value if model.needs_categories and by_chance.value > 0 else -1.0,
        lambda: [chance_corrected(other.disagreement, expected(model, other)) for other in equally_likely()],
        observed.informative,
        null_variance=partial(null_variance, model, store, observed),
        may_miss_patterns=observed.may_miss_patterns,
    )


def observed_pseudo_weight(model: ChanceModel, store: Store, observed: Observed, most: float) -> float:
    """The adjusted interval's m, for at most `most` subjects."""
    return pseudo_weight(min(most, observed.informative), *pair_moments(model, store, observed))


def pair_moments(model: ChanceModel, store: Store, observed: Observed) -> tuple[float, float]:
    """The mean and the mean square of the loss between two ratings given by chance."""
    shares, loss, baseline = observed.margins, observed.kernel.loss, model.baseline or model.expected
    if isinstance(loss, Quadratic) and loss.on_moments:
        # Fourth moments are needed, so these come from the ratings as given, pooled if there are many scores.
        by_rater = model.needs_raters and store.categories <= _FEW_SCORES
        totals, loss = tally(store, store.frequency, by_rater), Quadratic(loss.scores)
        shares = totals / totals.sum(axis=1, keepdims=True)
        baseline = fleiss if model.needs_raters and not by_rater else baseline
    is_as_fitted = loss is observed.kernel and shares is observed.margins
    mean, squared = (observed.by_chance(baseline) if is_as_fitted else baseline(loss, shares))[0], loss.squared()
    return mean, mean if squared is loss else baseline(squared, shares)[0]


def expected(model: ChanceModel, observed: Observed) -> Statistic:
    """The chance disagreement E under this model, with its influence."""
    if observed.pool is not None and not model.needs_raters:
        observed = observed.pool
    return observed.of_margins(*observed.by_chance(model.expected))


def null_variance(model: ChanceModel, store: Store, observed: Observed) -> float:
    """The variance of kappa if raters were independent, on complete data with g = 2, and otherwise NaN.

    It is V / (E² n choose(R, 2)), where V is the mean over pairs of raters of the variance of their loss, less the
    parts that each rating explains alone (Fleiss, Cohen and Everitt, 1969; Fleiss, Nee and Landis, 1979).
    """
    loss, raters = observed.kernel, store.full_size
    if not (store.complete and isinstance(loss, Loss)) or model.needs_categories or on_moments(loss):
        return math.nan
    if raters * raters * loss.categories > limits.MARGIN_CELLS:
        return math.nan
    margins = observed.margins if model.needs_raters else np.tile(observed.margins.sum(axis=0), (2, 1))
    shares = margins / margins.sum(axis=1, keepdims=True)
    applied = loss.apply(shares)
    means, squares_given_one = shares @ applied.T, shares @ np.square(applied).T
    variances = shares @ loss.squared().apply(shares).T - squares_given_one - squares_given_one.T + means**2
    pairs = ~np.eye(len(shares), dtype=bool)
    return float(variances[pairs].mean() / (means[pairs].mean() ** 2 * store.subjects * math.comb(raters, 2)))
