"""Sentences that explain a surprising result."""

import math

import numpy as np

from agreekit._util.arrays import skewness_and_kurtosis
from agreekit._util.text import listing, quote
from agreekit.data.sums import tally
from agreekit.inference.evidence import Evidence
from agreekit.inference.sample import Sample
from agreekit.messages.notices import Notice, Remedy, note, warning

_HIGH_AGREEMENT = 0.8
_LOW_KAPPA = 0.45
# That of exponential scores, on which the interval still holds, is 2.
_SKEWED = 2.5
_SCORES_LOOKED_AT = 20_000


def explanations(evidence: Evidence, agreement: float, if_undefined: str) -> list[Notice]:
    estimates = {name: points[0].estimate for name, points in evidence.points.items()}
    undefined = [name for name, value in estimates.items() if math.isnan(value)]
    headline, value = next(iter(estimates.items()))
    notices: list[Notice] = []
    if undefined:
        remedy = Remedy("To get Brennan-Prediger, declare the whole scale with", categories=...)
        sentence = f"{listing(undefined)} {'is' if len(undefined) == 1 else 'are'} undefined: {if_undefined}."
        notices.append(warning("undefined", sentence, *([remedy] if "Brennan-Prediger" in undefined else [])))
    elif agreement >= _HIGH_AGREEMENT and value < _LOW_KAPPA:
        notices.append(note("high-agreement-low-kappa", _paradox(evidence, headline, value, agreement)))
    if evidence.sample.subjects < 2:
        notices.append(
            warning(
                "one-subject",
                "One subject shows nothing about sampling error, so there is no standard error or interval.",
            )
        )
    if len(points := evidence.points[headline]) > 1:
        values = [point.estimate for point in points]
        notices.append(
            warning(
                "several-fits",
                f"The ratings fit several distributions equally well: {headline} ranges from {min(values):.2f} to "
                f"{max(values):.2f} over them. The interval covers that range; the standard error does not.",
            )
        )
    return notices


def skew_warning(sample: Sample) -> list[Notice]:
    sentence = (
        "The scores are positive and strongly skewed, so a few large ones decide the result and the interval "
        "may be too narrow. Consider analysing their logarithms, on which agreement means agreement in ratio."
    )
    return [warning("skewed-scores", sentence)] if _is_lognormal(sample) else []


def _is_lognormal(sample: Sample) -> bool:
    """Whether the scores have a long right tail that their logarithms lack."""
    numbers, store = sample.ratings.scale.numbers, sample.stores[0]
    if numbers is None or sample.ratings.features is not None or numbers.min() <= 0:
        return False
    if len(numbers) > _SCORES_LOOKED_AT:
        numbers = numbers[:: len(numbers) // _SCORES_LOOKED_AT]
        uses = np.ones(len(numbers))
    else:
        uses = tally(store, store.frequency, by_rater=False)[0]
    skew = skewness_and_kurtosis(numbers, uses)[0]
    return skew > _SKEWED and abs(skewness_and_kurtosis(np.log(numbers), uses)[0]) < skew / 2


def _paradox(evidence: Evidence, name: str, value: float, agreement: float) -> str:
    by_chance = 1 - (1 - agreement) / (1 - value)
    totals = sum(tally(store, store.frequency, by_rater=False)[0] for store in evidence.sample.stores)
    assert not isinstance(totals, int)
    share = totals.max() / totals.sum()
    commonest = quote(evidence.sample.ratings.scale.labels[totals.argmax()])
    cause = (
        f"{min(share, 0.99):.0%} of the ratings are {commonest}"
        if share > 0.6
        else "the weights give most pairs of labels partial credit"
    )
    return (
        f"Observed agreement is high ({agreement:.0%}) but {name} is low ({value:.2f}): {cause}, so chance alone "
        f"would give {by_chance:.0%}, and the coefficient counts only what lies beyond that."
    )
