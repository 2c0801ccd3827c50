"""The methods paragraph for intraclass correlations."""

import math
from collections.abc import Sequence

from agreekit._util.text import count
from agreekit.inference.intervals import holds_for
from agreekit.measures.icc.forms import FORMS
from agreekit.measures.icc.result import IccResult
from agreekit.measures.result import Result
from agreekit.output.report.methods import by_whom, compared, gaps_in_words, intervals_sentence, software
from agreekit.results.blocks import cell, digits_for
from agreekit.results.numbers import confidence

_FITTED_BY = {
    "anova": "analysis of variance (ANOVA)",
    "reml": "restricted maximum likelihood (REML), which uses every rating and assumes that any gaps are at random",
    "two_phase": f"analysis of variance, {gaps_in_words('two_phase')}",
}


def form_in_words(name: str) -> str:
    """The model, type and unit of a form."""
    form = FORMS[name]
    model, kind = "one-way" if form.one_way else "two-way", "absolute agreement" if form.absolute else "consistency"
    return f"{model} model, {kind}, {'mean of the raters' if form.averaged else 'single rater'}"


def icc_in_words(name: str) -> str:
    if not FORMS[name].also_called:
        return f"the intraclass correlation {name} raters, from a model of all sessions"
    older = f"{FORMS[name].also_called} (Shrout & Fleiss, 1979)"
    names = older if FORMS[name].one_way else f"{name} (McGraw & Wong, 1996), also called {older}"
    return f"the intraclass correlation {names}: {form_in_words(name)}"


def variances_sentence(fits: Sequence[Result]) -> str:
    used = [words for name, words in _FITTED_BY.items() if any(fit.estimator == name for fit in fits)]
    return f"Variance components were estimated by {', or with gaps by '.join(used)}."


def sessions_sentence(fits: Sequence[Result]) -> list[str]:
    designs = {fit.given.replicates for fit in fits if fit.given.sessions}
    sentences = {
        False: "Sessions were crossed with subjects and raters, so a change in a subject counts only within raters.",
        True: "A rater's sessions were taken as unlinked repeats.",
    }
    return [sentences[replicates] for replicates in sorted(designs)]


def icc_paragraph(fit: IccResult, level: float, has_limits: bool) -> str:
    sentences = [
        f"The reliability of {count(fit.ratings, 'measurement')} of {count(fit.subjects, 'subject')}{by_whom(fit)} "
        f"was assessed with {icc_in_words(fit.headline)}.",
        *compared(fit),
        variances_sentence([fit]),
        *sessions_sentence([fit]),
        intervals_sentence(fit),
    ]
    intervals, interval = fit.confint(level), f"{confidence(level)} CI"
    if math.isfinite(float(fit)):
        lower, upper = map(cell, intervals[fit.headline])
        sentences.append(f"The ICC was {cell(float(fit))} ({interval} {lower} to {upper}).")
        if wider := fit.for_other_raters(level):
            lower, upper = map(cell, wider[fit.headline])
            sentences.append(
                f"The interval that holds {holds_for(True)}, with their variation added by a generalized pivot, "
                f"was {lower} to {upper}."
            )
        if "within" in intervals:
            lower, upper = map(cell, intervals["within"])
            sentences.append(f"Within raters it was {cell(fit.estimate['within'])} ({interval} {lower} to {upper}).")
        digits = digits_for(fit.sem)
        sentences.append(
            "The standard error of measurement (SEM), the root of the variance between the measurements compared, "
            "was "
            f"{cell(fit.sem, digits)}, and the minimal detectable change (1.96 \u00d7 \u221a2 \u00d7 SEM) was "
            f"{cell(fit.mdc, digits)}."
        )
        if "within" in intervals:
            sentences.append(
                f"Within raters they were {cell(fit.sem_within, digits)} and {cell(fit.mdc_within, digits)}."
            )
    if has_limits:
        sentences.append(LIMITS_SENTENCE)
    return " ".join([*sentences, software()])


LIMITS_SENTENCE = (
    "Pairs of raters were compared by their 95% limits of agreement (Bland & Altman, 1986) and the concordance "
    "correlation (Lin, 1989)."
)
