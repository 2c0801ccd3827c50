"""The report on a whole study: its agreement table, a forest plot, and a section for each variable."""

import math
from functools import partial

from agreekit._util.text import count
from agreekit.analyses.diagnose import diagnose_measurements, diagnose_sets
from agreekit.analyses.table import AgreementTable
from agreekit.analyses.table.layout import coefficient_name
from agreekit.analyses.table.rows import Row
from agreekit.kernels.label_sets import SET_LEVELS
from agreekit.kernels.weights import Weight
from agreekit.measures.icc.result import IccResult
from agreekit.measures.objects.result import ObjectsResult
from agreekit.measures.result import Result
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import note
from agreekit.messages.syntax import Syntax
from agreekit.output import plot
from agreekit.output.report.categories import crosstab_blocks, diagnosis_of, table_blocks
from agreekit.output.report.measurements import error_blocks, rater_blocks
from agreekit.output.report.methods import COEFFICIENTS
from agreekit.output.report.methods_study import study_paragraph
from agreekit.output.report.objects import object_blocks
from agreekit.output.report.parts import added_by, diagnostic, methods_section, no_diagnostics, what_was_read
from agreekit.reading.layout import for_variable
from agreekit.results.blocks import Block, Bullets, Facts, Grid, Heading, Picture, Text
from agreekit.results.numbers import confidence, interval

# More rows than this would not fit one plot on a printed page.
_ROWS_PER_PLOT = 36
# Diagnostics and plots cost far more than a row of the table.
_MOST_IN_DETAIL = 40


def study_page(table: AgreementTable, weight: Weight | None, syntax: Syntax) -> list[Block]:
    by_variable: dict[tuple[str, str | None], list[tuple[Row, Result | None]]] = {}
    for row, fit in zip(table.rows, table.fits, strict=True):
        if row.group is None:
            by_variable.setdefault((row.variable, row.condition), []).append((row, fit))
    report, notices = table.to_report(), list(table.notices)
    sections: list[Block] = []
    has_limits = False
    names = list(dict.fromkeys(name for name, _ in by_variable))
    for place, ((name, condition), rows) in enumerate(by_variable.items()):
        sections += [Heading(f"Variable: {name}" + (f", condition {condition}" if condition else "")), _facts(rows)]
        fit = next((fit for row, fit in rows if row.problem is None), None)
        if fit is None or place >= _MOST_IN_DETAIL:
            continue
        if isinstance(fit, IccResult):
            diagnosis = diagnose_measurements(fit, table.level, top=1)
            has_limits |= diagnosis.limits is not None
            sections += [Bullets.of(added_by(diagnosis), syntax)]
            if math.isfinite(float(fit)):
                sections += [Heading("Measurement error", 3), *error_blocks(fit, table.level)]
            sections += rater_blocks(fit, diagnosis, plotted_pairs=1)
        elif isinstance(fit, ObjectsResult):
            sections += object_blocks(fit, table.level)
        elif fit.weight in SET_LEVELS:
            sections += _on_sets(fit, table.level, syntax)
        elif fit.headline in COEFFICIENTS and fit.given.features is None:
            sections += _on_categories(fit, for_variable(weight, name, names), table.level, syntax)
    if len(by_variable) > _MOST_IN_DETAIL:
        sentence = f"Only the first {_MOST_IN_DETAIL} variables have diagnostics. For others, pick them with `only`."
        notices.append(note("no-diagnostics", sentence))
    facts = {"Study": count(len(names), "variable")} | ({"Design": table.design} if table.design else {})
    return [
        *(block for one in report.published for block in (Heading(one.title), Grid(one))),
        *_forest(table),
        *what_was_read(table.sources, facts, notices, syntax),
        *methods_section(study_paragraph(table, has_limits)),
        *sections,
    ]


def _forest(table: AgreementTable) -> list[Block]:
    pictures: list[Block] = []
    for start in range(0, len(table.rows), _ROWS_PER_PLOT):
        rows = slice(start, start + _ROWS_PER_PLOT)
        caption = f"The estimates with their {confidence(table.level)} intervals{', continued' * bool(start)}."
        height = 1.0 + 0.22 * len(table.rows[rows])
        pictures.append(Picture(partial(plot.draw_forest, table, rows), height, caption, width=7.5))
    return pictures


def _facts(rows: list[tuple[Row, Result | None]]) -> Block:
    fit = next((fit for _, fit in rows if fit is not None), None)
    facts = {} if fit is None else {"Ratings": fit.given.describe(), "Scale": fit.scale}
    found: dict[str, list[str]] = {}
    for row, own in rows:
        estimate = f"{coefficient_name(row, own)}: {interval(row.estimate, row.lower, row.upper)}"
        words = f"not estimable. {row.problem.replace('`', '')}" if row.problem else estimate
        found.setdefault(row.comparison[0].upper() + row.comparison[1:], []).append(words)
    return Facts(facts | {comparison: "; ".join(words) for comparison, words in found.items()})


def _on_sets(fit: Result, level: float, syntax: Syntax) -> list[Block]:
    try:
        diagnosis = diagnose_sets(fit.given, level, top=25)
    except AgreementError as error:
        return [Bullets.of([no_diagnostics(error)], syntax)]
    hint = "Each label is taken as a yes-or-no question. The kappas of raters and pairs pool all the labels."
    subjects = "The ones to adjudicate first. Disagreement is the share of all labels on which two raters differ."
    return [Text(hint, True), *table_blocks(diagnosis), *diagnostic(diagnosis, "subjects", subjects, 10)]


def _on_categories(fit: Result, weight: Weight | None, level: float, syntax: Syntax) -> list[Block]:
    if fit.raters == 2 and (counts := crosstab_blocks(fit, level, syntax)):
        return counts
    diagnosis, added = diagnosis_of(fit, weight, level)
    if diagnosis is None:
        return [Bullets.of(added, syntax)]
    weights = "no" if fit.weight == "nominal" else fit.weight
    return [
        Bullets.of(added, syntax),
        Text(f"The kappas of raters and pairs use {weights} weights.", True),
        *table_blocks(diagnosis),
    ]
