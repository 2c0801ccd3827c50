"""Sentences that explain a surprising result."""

import math

from agreekit.data.sums import tally
from agreekit.inference.evidence import Evidence
from agreekit.notices import Notice, Remedy, note, warning
from agreekit.text import listing, quote

_HIGH_AGREEMENT = 0.8
_LOW_KAPPA = 0.45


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


def _paradox(evidence: Evidence, name: str, value: float, agreement: float) -> str:
    by_chance = 1 - (1 - agreement) / (1 - value)
    totals = sum(tally(store, store.frequency, by_rater=False)[0] for store in evidence.sample.stores)
    assert not isinstance(totals, int)
    share = totals.max() / totals.sum()
    commonest = quote(evidence.sample.ratings.scale.labels[totals.argmax()])
    cause = (
        f"{share:.0%} of the ratings are {commonest}"
        if share > 0.6
        else "the weights give most pairs of labels partial credit"
    )
    return (
        f"Agreement is high ({agreement:.0%}) but {name} is low ({value:.2f}): {cause}, so chance alone would give "
        f"{by_chance:.0%}, and the coefficient counts only what lies beyond that."
    )
