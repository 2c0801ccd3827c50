"""Chance-corrected agreement: Conger, Fleiss, Brennan-Prediger and Gwet."""

import math
from collections.abc import Iterable
from typing import Any

from agreekit.analyses.coefficients import KappaModel
from agreekit.analyses.explain import explanations
from agreekit.analyses.prepare import checked_ratings, gap_notes, weighted
from agreekit.errors import warn_of_doubts
from agreekit.estimators import auto, named_estimator
from agreekit.estimators.base import Estimator
from agreekit.inference.evidence import Evidence
from agreekit.inference.result import Frozen, Result
from agreekit.inference.sample import Sample
from agreekit.kernels.weights import Weight
from agreekit.model.scale import Values


def kappa(
    data: Any,
    *,
    estimator: str | Estimator = "auto",
    weight: Weight | None = None,
    g: int = 2,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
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
    """
    chosen = named_estimator(estimator)
    if weight is None and chosen is not None:
        weight = chosen.only_weight
    setting = weighted(checked_ratings(data, categories, values, cluster), weight, g, values is not None)
    sample = Sample.of(setting.ratings)
    panel, notes = sample.panels[0], list(setting.ratings.notes)
    notes += gap_notes(sample, setting.kernel.loss, chosen)
    if chosen is None:
        chosen, reasons = auto.choose(panel, setting.kernel.g)
        notes += reasons
    chosen.check_input(panel, setting.weight)
    model = KappaModel(chosen, setting.kernel, setting.measurements)
    observed = model.observe(panel)
    evidence = Evidence.of(sample, model.coefficients(panel, observed), model, setting.default_interval)
    agreement = math.nan if setting.measurements else 1 - observed.disagreement.value
    notes += [*observed.notes, *explanations(evidence, agreement)]
    warn_of_doubts(notes)
    return Result(
        title=f"kappa, {chosen.name} estimator, {setting.weight} weights, g = {g}",
        estimator=chosen.name,
        weight=setting.weight,
        g=int(g),
        scale=setting.scale,
        observed_agreement=agreement,
        default_interval=setting.default_interval,
        notes=tuple(notes),
        evidence=evidence,
        convergence=observed.convergence and Frozen(observed.convergence),
    )
