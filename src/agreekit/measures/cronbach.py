"""Cronbach's alpha. Items take the place of raters."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from agreekit.arrays import Floats
from agreekit.data.scale import Values
from agreekit.data.store import Store
from agreekit.errors import AgreementError, warn_of_doubts
from agreekit.estimators import named_estimator
from agreekit.estimators.base import Estimator, Observed
from agreekit.estimators.pairwise_covariance import trace_and_total
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected
from agreekit.inference.evidence import Evidence
from agreekit.inference.result import Frozen, Result
from agreekit.inference.sample import Sample
from agreekit.kernels.losses import Quadratic
from agreekit.measures.coefficients import KappaModel
from agreekit.measures.explain import explanations
from agreekit.measures.prepare import checked_ratings, gap_notes, setting_for

CRONBACH_ESTIMATORS = ("pairwise", "cat_fiml", "nt_fiml")


def cronbach_alpha(
    data: Any,
    *,
    estimator: str | Estimator = "pairwise",
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> Result:
    """Cronbach's alpha, with a standard error.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per item.
        estimator: How missing answers are handled: pairwise, cat_fiml or nt_fiml.
        categories: The whole scale in order.
        values: One score per category.
        cluster: A column, or one label per row, that groups subjects which are not independent.
    """
    chosen = named_estimator(estimator, CRONBACH_ESTIMATORS)
    assert chosen is not None
    ratings = checked_ratings(data, categories, values, cluster, quadratic=True)
    if ratings.raters is None:
        raise AgreementError("Cronbach's alpha needs to know which item each answer belongs to, and counts do not say.")
    ratings.scale.scores("Cronbach's alpha")
    setting = setting_for(ratings, "quadratic")
    sample = Sample.of(setting.ratings)
    chosen.check_input(sample.store, "quadratic")
    model = _CronbachModel(KappaModel(chosen, setting.kernel, setting.measurements))
    cautions = gap_notes(sample, setting.kernel.loss, chosen)
    coefficients, observed = model.fit(sample.store)
    evidence = Evidence.of(sample, coefficients, model, "log")
    notes = [
        *setting.ratings.notes,
        *cautions,
        *(observed.notes if observed else ()),
        *explanations(evidence, math.nan, "the total score does not vary"),
    ]
    if coefficients["alpha"].statistic.value < 0:
        notes.append(
            "A negative alpha means that items run against each other. Reverse the scores of those that are worded "
            "the other way."
        )
    warn_of_doubts(notes)
    convergence = Frozen(observed.convergence) if observed and observed.convergence else None
    title = f"Cronbach's alpha, {chosen.name} estimator"
    return Result(title, chosen.name, "quadratic", 2, setting.scale, math.nan, tuple(notes), evidence, convergence)


@dataclass(frozen=True)
class _CronbachModel:
    quadratic: KappaModel

    def fit(self, store: Store) -> tuple[dict[str, Coefficient], Observed | None]:
        items = len(store.names)
        if not self.quadratic.estimator.likelihood:
            assert isinstance(self.quadratic.kernel, Quadratic)
            return {"alpha": Coefficient(_alpha(items, *trace_and_total(store, self.quadratic.kernel.scores)))}, None
        observed = self.quadratic.observe(store)
        alpha = _alpha(items, *_trace_and_total_of(observed))
        return {
            "alpha": Coefficient(
                alpha, rivals=lambda: [_alpha(items, *_trace_and_total_of(rival)) for rival in observed.rivals()]
            )
        }, observed

    def __call__(self, stores: tuple[Store, ...]) -> dict[str, Coefficient]:
        return self.fit(stores[0])[0]


def _alpha(items: int, trace: Statistic, total: Statistic) -> Statistic:
    """R / (R - 1) * (1 - trace / total), written as 1 - D/E."""
    return chance_corrected(trace * items - total, total * (items - 1))


def _trace_and_total_of(observed: Observed) -> tuple[Statistic, Statistic]:
    """The items' mean squared difference and their margins fix both, so kappa's estimators serve as they are."""
    assert isinstance(observed.kernel, Quadratic)
    powers = observed.kernel.powers
    _, mean, square = (observed.margins @ powers).T
    items, offset = len(mean), mean - mean.mean()

    def of_moments(value: float, on_mean: Floats, on_square: Floats) -> Statistic:
        constant = -on_mean * mean - on_square * square
        return observed.of_margins(value, np.stack([constant, on_mean, on_square], axis=1) @ powers.T)

    trace = of_moments(float((square - mean**2).sum()), -2 * mean, np.ones(items))
    spread_of_means = of_moments(float(offset @ offset), 2 * offset, np.zeros(items))
    return trace, (trace + spread_of_means) * items - observed.disagreement * (items * (items - 1) / 2)
