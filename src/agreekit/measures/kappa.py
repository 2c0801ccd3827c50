"""Chance-corrected agreement: Conger, Fleiss, Brennan-Prediger and Gwet."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.errors import AgreementError, warn_of_doubts
from agreekit.estimators import auto, named_estimator
from agreekit.estimators.base import Estimator
from agreekit.estimators.fleiss_cuzick import FleissCuzick
from agreekit.inference.evidence import Evidence
from agreekit.inference.result import Frozen, Result
from agreekit.inference.sample import Sample
from agreekit.kernels.weights import Weight
from agreekit.measures.coefficients import KappaModel
from agreekit.measures.explain import explanations
from agreekit.measures.prepare import Setting, checked_ratings, gap_notes, setting_for
from agreekit.measures.vector import FeatureWeights, VectorModel, feature_shares
from agreekit.reading.lazy import LazyRatings
from agreekit.text import option


def kappa(
    data: Any,
    *,
    estimator: str | Estimator = "auto",
    weight: Weight | None = None,
    g: int = 2,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
    feature_weights: FeatureWeights | None = None,
) -> Result:
    """Every kappa coefficient that is defined for the ratings, with standard errors.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater.
        estimator: How missing ratings are handled: a name, or an object that carries its own settings.
        weight: How much two labels disagree: a name, a square matrix, or a function of two labels.
        g: How many raters are compared at a time.
        categories: The whole scale in order, unused categories included.
        values: One score per category.
        cluster: A column, or one label per row, that groups subjects which are not independent.
        feature_weights: For vector ratings, a weight for each feature, as a list or by name.
    """
    chosen = named_estimator(estimator)
    if weight is None and chosen is not None:
        weight = chosen.only_weight
    name = weight.lower() if isinstance(weight, str) else None
    rms, quadratic = name == "rms", name in ("rms", "quadratic")
    ratings = checked_ratings(
        data, categories, values, cluster, partial(_reduced, chosen, 2 if quadratic else g), quadratic
    )
    _check_vector_options(ratings, chosen, g, rms or feature_weights is not None)
    setting = setting_for(ratings, "quadratic" if rms else weight, g, values is not None)
    fit = fit_kappa(setting, chosen, g, feature_weights, rms)
    warn_of_doubts(fit.notes)
    return fit


def _reduced(chosen: Estimator | None, g: int, lazy: LazyRatings) -> Ratings:
    return (
        lazy.reduced_for_default(g) if chosen is None else lazy.reduced(by_rater=not isinstance(chosen, FleissCuzick))
    )


def fit_kappa(
    setting: Setting,
    chosen: Estimator | None,
    g: int = 2,
    feature_weights: FeatureWeights | None = None,
    rms: bool = False,
) -> Result:
    sample = Sample.of(setting.ratings, exchangeable=isinstance(chosen, FleissCuzick))
    notes = [*setting.ratings.notes, *gap_notes(sample, setting.kernel.loss, chosen)]
    if chosen is None:
        chosen, reasons = auto.choose(sample.stores, setting.kernel.g)
        notes += reasons
    for store in sample.stores:
        chosen.check_input(store, setting.weight)
    each = KappaModel(chosen, setting.kernel, setting.measurements)
    features = setting.ratings.features
    model = each if features is None else VectorModel(each, feature_shares(feature_weights, features), rms)
    measured = model.measure(sample.stores)
    evidence = Evidence.of(sample, measured.coefficients, model, setting.default_interval)
    agreement = math.nan if setting.measurements else 1 - measured.disagreement
    weight = "rms" if rms else setting.weight
    return Result(
        title=f"kappa, {chosen.name} estimator, {weight} weights, g = {g}",
        estimator=chosen.name,
        weight=weight,
        g=int(g),
        scale=setting.scale,
        observed_agreement=agreement,
        notes=(*notes, *measured.notes, *explanations(evidence, agreement)),
        evidence=evidence,
        convergence=measured.convergence and Frozen(measured.convergence),
    )


def _check_vector_options(ratings: Ratings, chosen: Estimator | None, g: int, has_vector_options: bool) -> None:
    if ratings.features is None:
        if has_vector_options:
            raise AgreementError(
                f"{option('weight', 'rms')} and {option('feature_weights')} apply to vector ratings: a "
                f"three-dimensional array, or a long table with {option('feature')}."
            )
    elif g != 2 or (chosen is not None and chosen.likelihood):
        raise AgreementError(
            "Vector ratings are compared in pairs (g = 2), with the auto, ipw, pairwise or fleiss_cuzick estimator."
        )
