"""The two kinds of report: on one fit, and on a whole study."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from agreekit._util.text import capital, count, holds_address, listing
from agreekit.analyses.table import AgreementTable
from agreekit.analyses.table.layout import coefficient_name, forest
from agreekit.analyses.table.rows import BETWEEN, WITHIN, Draft, Row
from agreekit.inference.intervals import holds_for
from agreekit.measures.choice import Analysis
from agreekit.measures.result import Result
from agreekit.messages.notices import Notice, note
from agreekit.messages.syntax import Syntax
from agreekit.output.report.diagnostics import diagnostics
from agreekit.output.report.methods import methods_paragraph, references_in
from agreekit.results.blocks import Block, Bullets, Facts, Grid, Heading, Lead, Text
from agreekit.results.numbers import UNDEFINED, confidence, interval

# More rows than this would not fit one plot on a printed page.
_ROWS_PER_PLOT = 36
# Diagnostics and plots cost far more than a row of the table.
_MOST_IN_DETAIL = 40


def fit_page(fit: Result, variable: str, analysis: Analysis, level: float, syntax: Syntax) -> list[Block]:
    draft, is_one_rater = Draft(level), any(one.code == "one-rater-sessions" for one in fit._first_notices)
    blank = Row(variable, None, WITHIN if is_one_rater else BETWEEN, analysis.scale, raters=1 if is_one_rater else None)
    draft.add(blank, analysis, fit)
    (row,), section = draft.rows, fit._family.section(fit, level, is_alone=True)
    name, findings, details = str(row.coefficient), list(section.findings), diagnostics(fit, level, syntax, True)
    if wider := fit._for_other_raters(level):
        findings.insert(0, f"The interval {holds_for(True)} was {interval(None, *wider[name])}.")
    estimate, _, ends = interval(row.estimate, row.lower, row.upper).removesuffix(")").partition(" (")
    called, limits = coefficient_name(row, fit), f"{confidence(level)} CI {ends or UNDEFINED}"
    if row.problem:
        lead, results = Lead(f"{called} is undefined", "; the notes say why.", fit._family.meaning), []
    else:
        rests_on = f"It rests on {count(fit.compared_subjects, 'subject')} rated twice or more, of {fit.subjects:,}."
        rest = [
            f" ({limits}, {holds_for()}).",
            *findings,
            *([rests_on] if fit.compared_subjects < fit.subjects else []),
        ]
        if math.isfinite(fit.exact_agreement):
            rest.append(f"Two raters gave the same rating {fit.exact_agreement:.0%} of the time.")
        lead = Lead(f"{called} {estimate}", " ".join(rest), fit._family.meaning)
        results = [f"The estimate was {estimate} ({limits}).", *findings]
    facts = {"Ratings": fit._read_in_words(), "Scale": fit.scale, "Method": fit.title}
    facts |= {"Design": fit._given.design} if fit._given.design else {}
    more = [*results, *section.methods, *details.methods]
    return [
        lead,
        *_what_was_read(fit._given.sources, facts, fit.notices, syntax),
        Heading("Coefficients"),
        *section.blocks,
        *details.blocks,
        *_methods(methods_paragraph(AgreementTable((row,), (fit,), level), more)),
    ]


def study_page(table: AgreementTable, syntax: Syntax) -> list[Block]:
    by_variable: dict[tuple[str, str | None], list[tuple[Row, Result | None]]] = {}
    for row, fit in zip(table.rows, table.fits, strict=True):
        if row.group is None:
            by_variable.setdefault((row.variable, row.condition), []).append((row, fit))
    sections: list[Block] = []
    notices, more = list(table.notices), list[str]()
    for place, ((name, condition), rows) in enumerate(by_variable.items()):
        sections += [Heading(f"Variable: {name}" + (f", condition {condition}" if condition else "")), _facts(rows)]
        fit = next((fit for row, fit in rows if row.problem is None), None)
        if fit is not None and place < _MOST_IN_DETAIL:
            for part in fit._family.section(fit, table.level, False), diagnostics(fit, table.level, syntax, False):
                sections += part.blocks
                more += part.methods
    if len(by_variable) > _MOST_IN_DETAIL:
        sentence = f"Only the first {_MOST_IN_DETAIL} variables have diagnostics. For others, pick them with `only`."
        notices.append(note("no-diagnostics", sentence))
    facts = {"Study": count(table.variables, "variable")} | ({"Design": table.design} if table.design else {})
    caption = f"The estimates with their {confidence(table.level)} intervals."
    return [
        *(Grid(one) for one in table.to_report().published),
        *(forest(table, slice(at, at + _ROWS_PER_PLOT), caption) for at in range(0, len(table.rows), _ROWS_PER_PLOT)),
        *_what_was_read(table._sources, facts, notices, syntax),
        *_methods(methods_paragraph(table, more)),
        *sections,
    ]


def _what_was_read(
    sources: Sequence[Path], facts: dict[str, str], notices: Iterable[Notice], syntax: Syntax
) -> list[Block]:
    names = [source.name for source in sources if not holds_address(source.name)]
    if hidden := len(sources) - len(names):
        names.append(f"{count(hidden, 'file or folder', 'files or folders')} named by e-mail address")
    files = {"From": listing(names, most=12)} if sources else {}
    return [Heading("What was read"), Facts(files | facts), Bullets.of(notices, syntax)]


def _methods(paragraph: str) -> list[Block]:
    references = [(reference, False) for reference in references_in(paragraph)]
    return [Heading("Methods, to paste into a paper"), Text(paragraph), Bullets(references)]


def _facts(rows: list[tuple[Row, Result | None]]) -> Block:
    fit = next((fit for _, fit in rows if fit is not None), None)
    facts = {} if fit is None else {"Ratings": fit._read_in_words(), "Scale": fit.scale}
    found: dict[str, list[str]] = {}
    for row, own in rows:
        estimate = f"{coefficient_name(row, own)}: {interval(row.estimate, row.lower, row.upper)}"
        words = f"not estimable. {row.problem.replace('`', '')}" if row.problem else estimate
        found.setdefault(capital(row.comparison), []).append(words)
    return Facts(facts | {comparison: "; ".join(words) for comparison, words in found.items()})
