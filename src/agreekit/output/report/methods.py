"""The paragraph for a paper's methods section, with what GRRAS asks a reliability study to report.

Every sentence is made from the rows of an agreement table and their fits, so it cannot describe another analysis.
"""

from collections.abc import Iterable, Iterator, Sequence

from agreekit import __version__
from agreekit._util.text import count, joined
from agreekit.analyses.table import AgreementTable
from agreekit.analyses.table.layout import intervals_hold_for, tests_in_words
from agreekit.analyses.table.rows import BETWEEN, WITHIN, Row
from agreekit.measures.base import MEASURES
from agreekit.measures.result import Result
from agreekit.results.numbers import confidence, percent
from agreekit.results.preparation import filters_in_words

Fitted = list[tuple[Row, Result]]

_SCALES = {"nominal": "nominal ratings", "ordinal": "ordinal ratings", "sets": "sets of labels"}
_SCALES |= {"spans": "spans of text", "boxes": "boxes", "measurement": "measurements"}
_MOST_GROUPS_NAMED = 6


def methods_paragraph(table: AgreementTable, more: Sequence[str] = ()) -> str:
    """`more` are sentences on what a report shows beside the table."""
    fitted = [
        (row, fit) for row, fit in zip(table.rows, table.fits, strict=True) if fit is not None and not row.problem
    ]
    overall = [(row, fit) for row, fit in fitted if row.group is None]
    # Each variable's first comparison, which is the one between raters unless there is only one rater.
    first: dict[str, str] = {}
    main = [(row, fit) for row, fit in overall if first.setdefault(row.variable, row.comparison) == row.comparison]
    sentences = [*filters_in_words(fit.given for _, fit in main), *_design(main, overall, table.variables)]
    sentences += [*_coefficients(fitted), *_gaps(fitted), *_intervals(fitted, table), *_raw_agreement(main)]
    if conditions := dict.fromkeys(row.condition for row in table.rows if row.condition):
        sentences.append(f"Agreement was estimated apart for each condition ({joined(conditions)}).")
    if table.by:
        tested = f", and their equality was tested by {tests_in_words(table)}" if table.tests.rows else ""
        sentences.append(f"Coefficients were also estimated by {joined(table.by)}{tested}.")
    if table.benchmark:
        sentences.append(f"Each interval was put into words on the {table.benchmark} scale.")
    if failed := dict.fromkeys(row.variable for row in table.rows if row.problem):
        sentences.append(f"For {joined(failed)}, one or more coefficients could not be estimated.")
    return " ".join([*sentences, *dict.fromkeys(more), f"Computations used agreekit {__version__}."])


def references_in(paragraph: str) -> list[str]:
    citations = sorted({citation for measure in MEASURES.values() for citation in measure.citations})
    return [citation.reference for citation in citations if f"({citation.key})" in paragraph]


def _span(numbers: Iterable[int], noun: str) -> str:
    least, *_, most = sorted(2 * list(numbers))
    return count(most, noun) if least == most else f"{least:,} to {count(most, noun)}"


def _design(main: Fitted, overall: Fitted, in_study: int) -> Iterator[str]:
    if not main:
        return
    # The labels of a set may have rows of their own, and are no variables.
    variables, subjects = min(in_study, len({row.variable for row, _ in main})), [fit.subjects for _, fit in main]
    raters = [row.raters for row, _ in main if row.raters]
    who = _span(raters, "rater") if len(raters) == len(main) else "raters who were not identified"
    # Within a rater, the sessions stand in the place of raters.
    sessions = [len(fit.given.sessions or ()) if row.can_generalize else fit.raters or 0 for row, fit in main]
    if any(sessions):
        who += f" in {_span((max(one, 1) for one in sessions), 'session')}"
    varies = (
        ", depending on the variable"
        if len(set(zip(subjects, sessions, strict=True))) > 1 or len(set(raters)) > 1
        else ""
    )
    yield (
        f"Agreement on {count(variables, 'variable')} was assessed from the ratings of {_span(subjects, 'subject')} by "
        f"{who}{varies}."
    )
    compared = [fit.compared_subjects for _, fit in main]
    yield (
        f"{'All subjects' if compared == subjects else 'Of these, ' + _span(compared, 'subject')} had two or more "
        "ratings to compare."
    )
    if within := [row for row, _ in overall if row.comparison == WITHIN]:
        if any(row.comparison == BETWEEN for row, _ in main):
            yield "Agreement between raters compares different raters in the same session."
        yield (
            "Agreement within raters compares one rater's sessions, on the "
            f"{_span((row.subjects or 0 for row in within), 'subject')} "
            f"rated again by {_span((row.raters or 1 for row in within), 'rater')}."
        )
    if clusters := [fit.clusters for _, fit in main if fit.clusters and not fit.given.sessions]:
        yield f"The subjects fell into {_span(clusters, 'cluster')}."


def _coefficients(fitted: Fitted) -> Iterator[str]:
    """Each variable's first row, and then the rows that have another coefficient."""
    first: dict[tuple[str, str | None], str] = {}
    leading: dict[tuple[str, str], dict[str, None]] = {}
    others: dict[tuple[str, str, str], dict[str | None, None]] = {}
    for row, fit in fitted:
        words, key = fit.family.in_words(fit, str(row.coefficient)), (row.variable, row.scale)
        if key not in first:
            first[key], size = words, count(fit.given.scale.size, "category", "categories")
            name = f"{row.variable} ({size})" if row.scale in ("nominal", "ordinal") else row.variable
            leading.setdefault((_SCALES.get(str(row.scale), "lists"), words), {})[name] = None
        elif words != first[key]:
            which = {BETWEEN: BETWEEN, WITHIN: WITHIN}.get(row.comparison, "within single raters")
            which += f" under {row.condition}" if row.condition else ""
            others.setdefault((row.variable, which, words), {})[row.group] = None
    for (scale, words), names in leading.items():
        yield f"We analysed {joined(names)} as {scale}, with {words}."
    merged: dict[tuple[str, str], list[str]] = {}
    for (variable, which, words), groups in others.items():
        named = list(filter(None, groups))
        if None not in groups:
            which += f" in {joined(named) if len(named) <= _MOST_GROUPS_NAMED else count(len(named), 'group')}"
        merged.setdefault((which, words), []).append(variable)
    for (which, words), variables in merged.items():
        yield f"For {joined(variables)} {which}, we used {words}."


def _gaps(fitted: Fitted) -> Iterator[str]:
    ways: dict[str, dict[str, None]] = {}
    for row, fit in fitted:
        if way := fit.gaps_in_words():
            ways.setdefault(way, {})[_row_in_words(row)] = None
    for way, names in ways.items():
        yield f"For {joined(names)}, {way[0].lower()}{way[1:]}." if len(fitted) > 1 else f"{way}."
    if not ways:
        yield "No subject that was analysed lacked a rating."
    for family in dict.fromkeys(fit.family for _, fit in fitted):
        yield from family.method_sentences([fit for _, fit in fitted if fit.family is family])


def _row_in_words(row: Row) -> str:
    return row.variable if row.comparison == BETWEEN else f"{row.variable} ({row.comparison})"


def _intervals(fitted: Fitted, table: AgreementTable) -> Iterator[str]:
    yield f"The {confidence(table.level)} confidence intervals hold {intervals_hold_for(table)}."
    by_rule: dict[str, dict[str, None]] = {}
    for row, fit in fitted:
        rule = fit.interval_in_words(str(row.coefficient), table.generalize and row.can_generalize)
        by_rule.setdefault(rule, {})[_row_in_words(row)] = None
    for rule, names in by_rule.items():
        yield f"For {joined(names)}, they use {rule}." if len(by_rule) > 1 else f"They use {rule}."
    yield "Standard errors come from influence functions."


def _raw_agreement(main: Fitted) -> Iterator[str]:
    if exact := [row.exact_agreement for row, _ in main if row.exact_agreement is not None]:
        shares = " to ".join(dict.fromkeys(f"{percent(share)}%" for share in (min(exact), max(exact))))
        between = " between raters" if all(row.comparison == BETWEEN for row, _ in main) else ""
        yield f"Raw agreement{between}, the share of pairs of ratings of a subject that were the same, was {shares}."
