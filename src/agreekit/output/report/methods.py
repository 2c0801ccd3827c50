"""The paragraph for a paper's methods section, with what GRRAS asks a reliability study to report.

Every sentence is made from the rows of an agreement table and their fits, so it cannot describe another analysis.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from agreekit import __version__
from agreekit._util.text import count, joined, listing
from agreekit.analyses.table import AgreementTable
from agreekit.analyses.table.layout import differences_in_words, intervals_hold_for, on_two_scales, tests_in_words
from agreekit.analyses.table.rows import BETWEEN, WITHIN, Row
from agreekit.inference.intervals import RULES
from agreekit.measures.base import MEASURES
from agreekit.measures.result import Result
from agreekit.reading.shapes.placing import ONLY_VARIABLE
from agreekit.results.numbers import confidence, percent
from agreekit.results.preparation import filters_in_words

Fitted = list[tuple[Row, Result]]

_SCALES = {"nominal": "nominal ratings", "ordinal": "ordinal ratings", "sets": "sets of labels"}
_SCALES |= {
    "spans": "spans",
    "boxes": "boxes",
    "measurement": "measurements",
    "masks": "masks",
    "timed codes": "timed codes",
}
_MOST_NAMED = 6


def _name(row: Row) -> str:
    if row.scale == "masks" and row.variable.isdecimal():
        return f"label {row.variable}"
    return "the ratings" if row.variable == ONLY_VARIABLE else row.variable


_NAMING: tuple[Callable[[Row], str], ...] = (
    _name,
    lambda row: BETWEEN if row.comparison == BETWEEN else WITHIN,
    lambda row: {BETWEEN: "", WITHIN: "taken together"}.get(row.comparison, "taken singly"),
    lambda row: f"under {row.condition}" if row.condition else "",
    lambda row: "overall" if row.group is None else f"in {row.group}",
    lambda row: "" if row.comparison in (BETWEEN, WITHIN) else f"for {row.comparison.removeprefix('within ')}",
)


def methods_paragraph(table: AgreementTable, more: Sequence[str] = ()) -> str:
    """`more` are sentences on what a report shows beside the table."""
    fitted = [
        (row, fit) for row, fit in zip(table.rows, table.fits, strict=True) if fit is not None and not row.problem
    ]
    overall = [(row, fit) for row, fit in fitted if row.group is None]
    # Each variable's first comparison, which is the one between raters unless there is only one rater.
    first: dict[str, str] = {}
    main = [(row, fit) for row, fit in overall if first.setdefault(row.variable, row.comparison) == row.comparison]
    sentences = [*filters_in_words(fit._given for _, fit in main), *_design(main, overall, table.variables)]
    sentences += [*_coefficients(fitted), *_gaps(fitted), *_intervals(fitted, table), *_raw_agreement(main)]
    if conditions := dict.fromkeys(row.condition for row in table.rows if row.condition):
        sentences.append(f"Agreement was estimated apart for each condition ({joined(conditions)}).")
    if table._differences:
        sentences.append(differences_in_words(table))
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
    sessions = [len(fit._given.sessions or ()) if row.can_generalize else fit.raters or 0 for row, fit in main]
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
    if clusters := [fit.clusters for _, fit in main if fit.clusters and not fit._given.sessions]:
        yield f"The subjects fell into {_span(clusters, 'cluster')}."


def _by_phrase(fitted: Fitted, phrase: Callable[[Row, Result], str | None]) -> dict[str, str]:
    """Each phrase that some rows have, with words for just those rows."""
    rows: dict[str, list[Row]] = {}
    left_open, every = on_two_scales([row for row, _ in fitted]), []
    for row, fit in fitted:
        every.append(replace(row, variable=f"{_name(row)} as {row.scale}") if row.variable in left_open else row)
        if own := phrase(row, fit):
            rows.setdefault(own, []).append(every[-1])
    return {own: joined(_names_for(its, every)) for own, its in rows.items()}


def _names_for(some: list[Row], every: list[Row], depth: int = 0) -> Iterator[str]:
    """As few words as tell `some` rows from the rest: their variables, and if need be their comparisons and so on."""
    groups = _grouped(every, depth)
    for name, own in _grouped(some, depth).items():
        rest = groups[name]
        if len(own) == len(rest) or depth + 1 == len(_NAMING):
            yield name
            continue
        further = list(filter(None, _names_for(own, rest, depth + 1)))
        yield " ".join(filter(None, [name, joined(further) if 0 < len(further) <= _MOST_NAMED else listing(further)]))


def _grouped(rows: list[Row], depth: int) -> dict[str, list[Row]]:
    found: dict[str, list[Row]] = {}
    for row in rows:
        found.setdefault(_NAMING[depth](row), []).append(row)
    return found


def _coefficients(fitted: Fitted) -> Iterator[str]:
    """Each variable's first row, and then the rows that have another coefficient."""
    first: dict[tuple[str, str | None], str] = {}
    leading: dict[tuple[str, str], list[str]] = {}
    for row, fit in fitted:
        if (row.variable, row.scale) not in first:
            first[row.variable, row.scale] = words = fit._family.in_words(fit, str(row.coefficient))
            size = count(fit._given.scale.size, "category", "categories")
            name = f"{_name(row)} ({size})" if row.scale in ("nominal", "ordinal") else _name(row)
            leading.setdefault((_SCALES.get(str(row.scale), "lists"), words), []).append(name)
    for (scale, words), names in leading.items():
        yield f"We analysed {joined(names)} as {scale}, using {words}."

    def other(row: Row, fit: Result) -> str | None:
        words = fit._family.in_words(fit, str(row.coefficient))
        return None if words == first[row.variable, row.scale] else words

    for words, rows in _by_phrase(fitted, other).items():
        yield f"For {rows}, we used {words}."


def _gaps(fitted: Fitted) -> Iterator[str]:
    ways = _by_phrase(fitted, lambda _, fit: fit._gaps_in_words())
    for way, rows in ways.items():
        yield f"For {rows}, {way[0].lower()}{way[1:]}." if len(fitted) > 1 else f"{way}."
    if not ways:
        yield "No subject that was analysed lacked a rating."
    for family in dict.fromkeys(fit._family for _, fit in fitted):
        yield from family.method_sentences([fit for _, fit in fitted if fit._family is family])


def _intervals(fitted: Fitted, table: AgreementTable) -> Iterator[str]:
    def rule(row: Row, fit: Result) -> str:
        return fit._interval_in_words(str(row.coefficient), table.generalize and row.can_generalize, of_clusters=False)

    yield f"The {confidence(table.level)} confidence intervals hold {intervals_hold_for(table)}."
    by_rule = _by_phrase(fitted, rule)
    for words, rows in by_rule.items():
        yield f"For {rows}, they use {words}." if len(by_rule) > 1 else f"They use {words}."
    # Resampling and normal theory have standard errors of their own, which their words name.
    clustered = {bool(fit.clusters) for _, fit in fitted if fit._evidence.rule_called(fit.default_interval) in RULES}
    if not clustered:
        return
    allowing = ", allowing for clusters" if True in clustered else ""
    if len(clustered) > 1:
        allowing += " where a coefficient pools several sessions, raters or related subjects"
    yield f"Standard errors come from influence functions{allowing}."


def _raw_agreement(main: Fitted) -> Iterator[str]:
    if exact := [row.exact_agreement for row, _ in main if row.exact_agreement is not None]:
        shares = " to ".join(dict.fromkeys(f"{percent(share)}%" for share in (min(exact), max(exact))))
        between = " between raters" if all(row.comparison == BETWEEN for row, _ in main) else ""
        yield f"Raw agreement{between}, the share of pairs of ratings of a subject that were the same, was {shares}."
