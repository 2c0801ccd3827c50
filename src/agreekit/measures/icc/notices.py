"""What there is to say about a fit of the intraclass correlations."""

import numpy as np

from agreekit._util.text import listing
from agreekit.inference.mean_squares import RATER, SUBJECT, Ratio, Term
from agreekit.measures.icc.forms import IccRules
from agreekit.messages.notices import Notice, Remedy, note, warning

_QUESTIONS = {
    "ICC(A,1)": (
        "ICC(A,1) says whether one rater's measurement can stand in for another's, and is usually the one to report."
    ),
    "ICC(C,1)": "ICC(C,1) forgives a rater who is always higher or lower.",
    "ICC(1,1)": "ICC(1,1) is for subjects who each had their own raters.",
    "within": "Between is ICC(A,1), and within says whether a rater repeats their own measurement.",
}
_IN_WORDS = {SUBJECT: "subjects", RATER: "raters", "interaction": "the interaction", "session": "sessions"}
# The share of the disagreement from which the raters' levels are worth a word.
_NOTABLE_LEVELS = 0.1


def term_names(terms: tuple[Term, ...]) -> list[str]:
    return [*("interaction" if term == (SUBJECT, RATER) else ":".join(term) for term in terms[:-1]), "error"]


def why_undefined(rules: IccRules) -> str:
    if None in rules.ratios.values():
        lost = listing(":".join(term) for term in rules.main.aliases)
        return f"this design cannot tell the variance of {lost} from the others"
    if not rules.main.squares.squares.any():
        return "the ratings do not vary"
    return "the subjects' means differ so little that the formula would divide by zero or less"


def notices_on(rules: IccRules, about_raters: bool) -> tuple[Notice, ...]:
    guide = [sentence for name, sentence in _QUESTIONS.items() if name in rules.ratios]
    which_form = note("which-form", " ".join([*guide, f"The k forms are for the mean of {rules.each:.3g} raters."]))
    is_tested = about_raters and rules.ratios.get("ICC(A,1)") and rules.ratios.get("ICC(C,1)")
    return (*_at_zero(rules), *(_on_raters(rules) if is_tested else ()), which_form)


def _at_zero(rules: IccRules) -> list[Notice]:
    squares = rules.main.squares
    values = np.array([part.value for part in rules.main.parts])
    zero = [
        _IN_WORDS.get(name, name) for name, value in zip(term_names(squares.terms), values, strict=True) if value <= 0
    ]
    if not zero or len(zero) == len(values):
        return []
    sentence = f"The variance is estimated as zero for {listing(zero, most=7)}."
    if values.min() < 0:
        sentence += " The mean squares put it below zero, and the correlations use that value, as other software does."
    return [note("variance-at-zero", sentence)]


def _on_raters(rules: IccRules) -> list[Notice]:
    squares, agreement = rules.of("ICC(A,1)")
    consistency, found = rules.of("ICC(C,1)")[1], []
    if squares.f_test(consistency).p_value > 0.995:
        sentence = (
            "The raters run against each other: a subject that one scores high, another scores low. Check whether a "
            "rater reversed the scale."
        )
        found.append(warning("raters-opposed", sentence))
    levels = Ratio(agreement.noise - consistency.noise, consistency.noise)
    own, rest = np.array(levels) @ squares.variances
    if own > _NOTABLE_LEVELS * (own + rest) > 0 and squares.f_test(levels).p_value < 0.05:
        sentence = (
            f"Differences in level make up {min(own / (own + rest), 1):.0%} of the raters' disagreement, so an "
            "interval for these raters is too short for a claim about other raters."
        )
        found.append(note("raters-differ", sentence, Remedy("For such a claim, use", generalize=True)))
    return found
