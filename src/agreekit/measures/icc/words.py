"""What the intraclass correlations are called, and their part of a report."""

import math
from collections.abc import Sequence

from agreekit.measures.base import Citation, Section
from agreekit.measures.icc.forms import FORMS
from agreekit.measures.icc.result import IccResult
from agreekit.measures.result import Result
from agreekit.results.blocks import Block, Grid, Text
from agreekit.results.numbers import alone, confidence, interval

CITATIONS: tuple[Citation, ...] = (
    Citation(
        "McGraw & Wong, 1996",
        "McGraw, K. O., & Wong, S. P. (1996). Forming inferences about some intraclass correlation coefficients. "
        "Psychological Methods, 1, 30-46.",
    ),
    Citation(
        "Shrout & Fleiss, 1979",
        "Shrout, P. E., & Fleiss, J. L. (1979). Intraclass correlations: Uses in assessing rater reliability. "
        "Psychological Bulletin, 86, 420-428.",
    ),
)
_FITTED_BY = {
    "anova": "analysis of variance (ANOVA)",
    "reml": "restricted maximum likelihood (REML), which uses every rating and assumes that any gaps are at random",
    "two_phase": "analysis of variance with weights",
}
_SESSIONS = {
    False: "Sessions were crossed with subjects and raters, so a change in a subject counts only within raters.",
    True: "A rater's sessions were taken as unlinked repeats.",
}


def model_of(name: str) -> str:
    """It completes "the intraclass correlation ..."."""
    form = FORMS[name]
    if not form.also_called:
        return f"{name} raters, from a model of all sessions"
    model, kind = "one-way" if form.one_way else "two-way", "absolute agreement" if form.absolute else "consistency"
    return f"({model} model, {kind}, {'mean of the raters' if form.averaged else 'single rater'})"


def in_words(fit: Result, name: str) -> str:
    if not FORMS[name].also_called:
        return f"the intraclass correlation {model_of(name)}"
    older = f"{FORMS[name].also_called} (Shrout & Fleiss, 1979)"
    names = older if FORMS[name].one_way else f"{name} (McGraw & Wong, 1996), also called {older}"
    return f"the intraclass correlation {names}: {model_of(name).strip('()')}"


def method_sentences(fits: Sequence[Result]) -> list[str]:
    used = [words for name, words in _FITTED_BY.items() if any(fit.estimator == name for fit in fits)]
    sentences = [f"Variance components were estimated by {', or with gaps by '.join(used)}."]
    sentences += [_SESSIONS[one] for one in sorted({fit._given.replicates for fit in fits if fit._given.sessions})]
    if any(fit._given.sessions and one.code == "raters-not-linked" for fit in fits for one in fit._first_notices):
        sentences.append("Where groups of raters shared no subject, raters were taken as nested in subjects.")
    return sentences


def section(fit: Result, level: float, is_alone: bool) -> Section:
    assert isinstance(fit, IccResult)
    report = fit.to_report(level)
    forms, errors, *means = (Grid.of(table, level) for table in report.shown)
    notes = [report.in_print[name] for name in ("Interval", "Published", "General") if name in report.facts]
    blocks: list[Block] = [forms, Text(" ".join(notes), is_hint=True)] if is_alone else []
    blocks += means if is_alone else []
    if not math.isfinite(float(fit)):
        # Where raters are not linked, their variance cannot be told from that of the subjects.
        return Section(blocks)
    findings = [
        f"The standard error of measurement (SEM) was {alone(fit.sem)}, and the minimal detectable change (MDC) "
        f"{alone(fit.mdc)}, in the unit of the ratings."
    ]
    if "within" in fit.coefficients:
        within = interval(None, *fit.confint(level)["within"])
        findings.append(
            f"Within raters, the ICC was {alone(fit.estimate['within'])} ({confidence(level)} CI {within}), the SEM "
            f"{alone(fit.sem_within)} and the MDC {alone(fit.mdc_within)}."
        )
    definition = (
        "The SEM is the root of the variance between the measurements compared, and the MDC is 1.96 \u00d7 \u221a2 "
        "\u00d7 SEM."
    )
    return Section(
        [*blocks, errors, Text(report.in_print["Variances"], True)], findings, [definition] if is_alone else []
    )
