"""The methods paragraph for a whole study, with what GRRAS asks a reliability study to report."""

from collections.abc import Iterable

from agreekit._util.text import count
from agreekit.analyses.table import AgreementTable
from agreekit.analyses.table.layout import intervals_hold_for
from agreekit.analyses.table.rows import BETWEEN, Row
from agreekit.estimators import ESTIMATORS
from agreekit.measures.icc.result import IccResult
from agreekit.measures.kendall import KendallResult
from agreekit.measures.objects.result import ObjectsResult
from agreekit.measures.result import Result
from agreekit.output.report.methods import (
    COEFFICIENTS,
    alpha_in_words,
    gaps_in_words,
    joined,
    kappa_in_words,
    software,
)
from agreekit.output.report.methods_measurements import (
    LIMITS_SENTENCE,
    icc_in_words,
    sessions_sentence,
    variances_sentence,
)
from agreekit.output.report.objects import f1_in_words
from agreekit.results.numbers import confidence, percent

Fitted = list[tuple[Row, Result]]

_SCALES = {
    "nominal": "nominal ratings",
    "ordinal": "ordinal ratings",
    "sets": "sets of labels",
    "spans": "spans of text",
    "boxes": "boxes",
    "measurement": "measurements",
}


def study_paragraph(table: AgreementTable, has_limits: bool) -> str:
    fitted = [(row, fit) for row, fit in zip(table.rows, table.fits, strict=True) if fit is not None]
    overall = [(row, fit) for row, fit in fitted if row.group is None]
    # Each variable's first comparison, which is the one between raters unless there is only one rater.
    first: dict[str, str] = {}
    main = [(row, fit) for row, fit in overall if first.setdefault(row.variable, row.comparison) == row.comparison]
    sentences = [
        *_design(main, overall, table.variables),
        *_coefficients(main),
        *_gaps(fitted),
        *_intervals(fitted, table),
    ]
    if exact := [row.exact_agreement for row, _ in main if row.exact_agreement is not None]:
        shares = " to ".join(dict.fromkeys(f"{percent(share)}%" for share in (min(exact), max(exact))))
        between = " between raters" * all(row.comparison == BETWEEN for row, _ in main)
        varies = (", depending on the variable" + " and the condition" * bool(main[0][0].condition)) * (
            " to " in shares
        )
        sentences.append(
            f"Raw agreement{between}, the share of pairs of ratings of a subject that were the same, was "
            f"{shares}{varies}."
        )
    if any(row.coefficient == "within" for row, _ in overall):
        sentences.append("The ICC within raters is the correlation between one rater's measurements in two sessions.")
    if conditions := list(dict.fromkeys(row.condition for row in table.rows if row.condition)):
        sentences.append(f"Agreement was estimated apart for each condition ({joined(conditions)}).")
    if table.by:
        sentences.append(f"Coefficients were also estimated by {joined(table.by)}{_tests(fitted, table)}.")
    if table.benchmark:
        sentences.append(f"Each interval was put into words on the {table.benchmark} scale.")
    if failed := list(dict.fromkeys(row.variable for row in table.rows if row.problem and row.group is None)):
        sentences.append(f"For {joined(failed)}, one or more coefficients could not be estimated.")
    return " ".join([*sentences, *[LIMITS_SENTENCE] * has_limits, software()])


def _span(numbers: Iterable[int], noun: str) -> str:
    least, *_, most = sorted(2 * list(numbers))
    return count(most, noun) if least == most else f"{least:,} to {count(most, noun)}"


def _design(main: Fitted, overall: Fitted, in_study: int) -> list[str]:
    if not main:
        return []
    # The labels of a set may have rows of their own, and are no variables.
    variables, subjects = min(in_study, len({row.variable for row, _ in main})), [fit.subjects for _, fit in main]
    raters = [row.raters for row, _ in main if row.raters]
    who = _span(raters, "rater") if len(raters) == len(main) else "raters who were not identified"
    varies = ", depending on the variable" * (len(set(subjects)) > 1 or len(set(raters)) > 1)
    compared = [fit.compared_subjects for _, fit in main]
    twice = "All subjects" if compared == subjects else f"Of these, {_span(compared, 'subject')}"
    sentences = [
        f"Agreement on {count(variables, 'variable')} was assessed from the ratings of {_span(subjects, 'subject')} by "
        f"{who}{varies}.",
        f"{twice} had two or more ratings to compare.",
    ]
    if any(row.comparison != BETWEEN for row, _ in overall):
        sessions = [len(fit.given.sessions) for _, fit in main if fit.given.sessions]
        between = "between raters compares different raters in the same session, and agreement " * bool(sessions)
        sentences += [f"Ratings were given in {_span(sessions, 'session')}."] if sessions else []
        sentences.append(
            f"Agreement {between}within raters compares one rater's sessions; repeated ratings of a subject were not "
            "taken to be independent."
        )
    return sentences


def _coefficients(main: Fitted) -> list[str]:
    variables: dict[tuple[str, str], dict[str, None]] = {}
    for row, fit in main:
        name, scale = str(row.coefficient), fit.given.scale
        if isinstance(fit, IccResult):
            words = icc_in_words(name)
        elif isinstance(fit, ObjectsResult):
            words = f1_in_words(fit)
        elif name in COEFFICIENTS:
            words = kappa_in_words(fit, name)
        elif isinstance(fit, KendallResult):
            words = "Kendall's W (Kendall & Babington Smith, 1939), corrected for ties"
        else:
            words = alpha_in_words(fit)
        size = f" ({count(scale.size, 'category', 'categories')})" if row.scale in ("nominal", "ordinal") else ""
        variables.setdefault((_SCALES.get(str(row.scale), "lists"), words), {})[row.variable + size] = None
    return [
        f"We analysed {joined(list(names))} as {scale}, with {words}." for (scale, words), names in variables.items()
    ]


def _gaps(fitted: Fitted) -> list[str]:
    gapped = [fit for _, fit in fitted if not all(store.complete for store in fit.given.stores)]
    ways = [
        gaps_in_words(name)
        for name in dict.fromkeys(fit.estimator for fit in gapped if fit.headline in COEFFICIENTS)
        if name in ESTIMATORS
    ]
    sentences = [f"Subjects with missing ratings were kept: for the kappas, {'; or '.join(ways)}."] if ways else []
    if gapped and not ways:
        sentences.append("Subjects with missing ratings were kept.")
    if measured := [fit for _, fit in fitted if isinstance(fit, IccResult)]:
        sentences += [variances_sentence(measured), *sessions_sentence(measured)]
    return sentences if gapped else ["No subject that was analysed lacked a rating.", *sentences]


def _intervals(fitted: Fitted, table: AgreementTable) -> list[str]:
    sentences = [
        f"The {confidence(table.level)} confidence intervals hold {intervals_hold_for(table.rows, table.generalize)}."
    ]
    by_rule: dict[str, dict[str, None]] = {}
    for row, fit in fitted:
        rule = fit.interval_in_words(str(row.coefficient), table.generalize and row.can_generalize)
        which = row.variable + f" ({row.comparison})" * (row.comparison != BETWEEN)
        by_rule.setdefault(rule, {})[which] = None
    for rule, names in by_rule.items():
        sentences.append(f"For {joined(list(names))}, they use {rule}." if len(by_rule) > 1 else f"They use {rule}.")
    return [*sentences, "Standard errors come from influence functions."]


def _tests(fitted: Fitted, table: AgreementTable) -> str:
    rules = {fit.evidence.rule_called(fit.default_interval) for row, fit in fitted if row.group is not None}
    ways = ["a Wald test"] * ("wald" in rules and not table.generalize)
    if rules - {"wald"} or table.generalize:
        ways.append("the intervals of the differences between pairs of groups, with Bonferroni's correction")
    return f", and their equality was tested by {', or by '.join(ways)}" * bool(table.tests.rows)
