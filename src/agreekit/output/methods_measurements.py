"""The methods paragraph for intraclass correlations."""

import math
from collections.abc import Sequence

from agreekit.figures import confidence
from agreekit.inference.intervals import NORMAL, holds_for
from agreekit.inference.result import Result
from agreekit.measures.icc_result import FORMS, IccResult
from agreekit.output.methods import INTERVALS, by_whom, compared, software
from agreekit.output.page_blocks import cell, digits_for
from agreekit.text import count

_FITTED_BY = {
    "anova": "analysis of variance (ANOVA)",
    "reml": "restricted maximum likelihood (REML), which uses every rating and assumes that any gaps are at random",
}


def form_in_words(name: str) -> str:
    """The model, type and unit of a form."""
    form = FORMS[name]
    model = "one-way random" if form.one_way else "two-way mixed" if name.startswith("ICC(C") else "two-way random"
    kind = "consistency" if name.startswith("ICC(C") else "absolute agreement"
    return f"{model} effects, {kind}, {'mean of the raters' if form.averaged else 'single rater'}"


def icc_in_words(name: str) -> str:
    if FORMS[name].needs_repeats:
        return f"the intraclass correlation {name} raters, from a model of all sessions"
    older = f"{FORMS[name].also_called} (Shrout & Fleiss, 1979)"
    names = older if FORMS[name].one_way else f"{name} (McGraw & Wong, 1996), also called {older}"
    return f"the intraclass correlation {names}: {form_in_words(name)}"


def icc_interval(fit: IccResult, name: str, generalize: bool = False) -> str:
    if fit.default_interval != NORMAL:
        return f"influence functions, summed within clusters, with {INTERVALS[fit.default_interval]}"
    implied = ", on the mean squares that the REML variances imply" * (fit.estimator != "anova")
    if fit.by_pivot(name, generalize):
        return f"generalized pivotal quantities{implied}"
    return f"the F distribution{implied or ' (McGraw & Wong, 1996)'}"


def variances_sentence(fits: Sequence[Result]) -> str:
    used = [words for name, words in _FITTED_BY.items() if any(fit.estimator == name for fit in fits)]
    return f"Variance components were estimated by {', or with gaps or sessions by '.join(used)}."


def icc_paragraph(fit: IccResult, level: float, has_limits: bool) -> str:
    sentences = [
        f"The reliability of {count(fit.ratings, 'measurement')} of {count(fit.subjects, 'subject')}{by_whom(fit)} "
        f"was assessed with {icc_in_words(fit.headline)}.",
        *compared(fit),
        variances_sentence([fit]),
        f"Confidence intervals use {icc_interval(fit, fit.headline)}, and hold {holds_for()}.",
    ]
    intervals, interval = fit.confint(level), f"{confidence(level)} CI"
    if math.isfinite(float(fit)):
        lower, upper = map(cell, intervals[fit.headline])
        sentences.append(f"The ICC was {cell(float(fit))} ({interval} {lower} to {upper}).")
        if wider := fit.for_other_raters(level):
            lower, upper = map(cell, wider[fit.headline])
            sentences.append(
                f"The interval that holds {holds_for(True)}, by a generalized pivot, was {lower} to {upper}."
            )
        if "within" in intervals:
            lower, upper = map(cell, intervals["within"])
            sentences.append(f"Within raters it was {cell(fit.estimate['within'])} ({interval} {lower} to {upper}).")
        digits = digits_for(fit.sem)
        sentences.append(
            "The standard error of measurement (SEM), the root of all variance that is not between subjects, was "
            f"{cell(fit.sem, digits)}, and the minimal detectable change (1.96 \u00d7 \u221a2 \u00d7 SEM) was "
            f"{cell(fit.mdc, digits)}."
        )
    if has_limits:
        sentences.append(LIMITS_SENTENCE)
    return " ".join([*sentences, software()])


LIMITS_SENTENCE = (
    "Pairs of raters were compared by their 95% limits of agreement (Bland & Altman, 1986) and the concordance "
    "correlation (Lin, 1989)."
)
