"""The report on measurements, which leads with the intraclass correlation."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from agreekit.analyses.diagnose import Diagnosis, diagnose_measurements
from agreekit.inference.intervals import holds_for
from agreekit.measures.icc.result import IccResult
from agreekit.messages.syntax import Syntax
from agreekit.output import plot
from agreekit.output.report.methods_measurements import form_in_words, icc_paragraph
from agreekit.output.report.parts import added_by, diagnostic, methods_section, scope, what_was_read
from agreekit.results.blocks import Beside, Block, Grid, Heading, Lead, Picture, Text, cell, digits_for
from agreekit.results.numbers import Figure, confidence

_PLOTTED_PAIRS = 6


def icc_page(fit: IccResult, level: float, syntax: Syntax) -> list[Block]:
    diagnosis = diagnose_measurements(fit, level, top=25)
    facts = {"Ratings": fit.given.describe(), "Scale": fit.scale, "Method": fit.title}
    notices = [*fit.notices, *added_by(diagnosis)]
    forms = fit.to_report(level).table()
    hint = f"Lower and upper are the limits of the {confidence(level)} interval {holds_for()}."
    if "published_lower" in forms.columns:
        hint += f" The published limits are {fit.published_in_words}."
    if "general_lower" in forms.columns:
        hint += f" The general limits hold {holds_for(True)}."
    subjects = "The ones to check first. The sd is that of the subject's measurements."
    return [
        _lead(fit, level),
        *what_was_read(fit.given.sources, facts, notices, syntax),
        Heading("Intraclass correlations"),
        Grid(forms.select([column for column in forms.columns if column != "se"]), 3),
        Text(f"{hint} The second column has the names of Shrout and Fleiss.", is_hint=True),
        # Where raters are not linked, their variance cannot be told from that of the subjects.
        *([Heading("Measurement error"), *error_blocks(fit, level)] if math.isfinite(float(fit)) else []),
        Heading("Where raters disagree"),
        *rater_blocks(fit, diagnosis, _PLOTTED_PAIRS),
        *diagnostic(diagnosis, "subjects", subjects, 10, digits_for(fit.sem)),
        *methods_section(icc_paragraph(fit, level, has_limits=diagnosis.limits is not None)),
    ]


def _lead(fit: IccResult, level: float) -> Lead:
    hint = "An ICC of 1 is perfect agreement. It also grows with the spread of the subjects, which the error does not."
    if not math.isfinite(float(fit)):
        return Lead("The ICC is undefined", "; the notes say why.", hint)
    (lower, upper), digits = fit.confint(level)[fit.headline], digits_for(fit.sem)
    interval = f"; {confidence(level)} interval {cell(lower)} to {cell(upper)}, {holds_for()}" * math.isfinite(lower)
    error = (
        f"The standard error of measurement is {cell(fit.sem, digits)}, and the minimal detectable change "
        f"{cell(fit.mdc, digits)}, in the unit of the ratings."
    )
    rest = " ".join([f" ({form_in_words(fit.headline)}{interval}).", *scope(fit, level), error])
    return Lead(f"{fit.headline} {cell(float(fit))}", rest, hint)


def error_blocks(fit: IccResult, level: float) -> list[Block]:
    table, digits = fit.error_table(level), digits_for(fit.sem)
    # Variances are in the square of the unit, so they need other decimals.
    rows = [
        [name, *(Figure(cell(value, digits_for(fit.sem**2) if "variance" in name else digits)) for value in values)]
        for name, *values in table.rows
    ]
    limits = "With clusters or weighting there are no limits."
    if fit.evidence.has_normal_theory:
        limits = f"The {confidence(level)} limits assume normal scores, and hold {holds_for()}."
    hint = (
        "The standard error of measurement (SEM) is the root of the variance between the measurements compared. Two "
        f"measurements of one subject differ by more than the minimal detectable change (MDC) one time in 20. {limits}"
    )
    return [Beside([[Grid(replace(table, rows=rows))], [Text(hint, is_hint=True)]])]


def rater_blocks(fit: IccResult, diagnosis: Diagnosis, plotted_pairs: int) -> list[Block]:
    level, digits, pairs = diagnosis.level, digits_for(fit.sem), diagnosis.parts["pairs"]
    blocks: list[Block] = []
    explanation = "An offset is the mean of this rater's measurement minus the other raters' of the same subject."
    if offsets := diagnostic(diagnosis, "raters", explanation, digits=digits):
        height = min(6.0, 1.0 + 0.25 * len(fit.given.store.names))
        picture = Picture(lambda ax: plot.rater_offsets(fit, level=level, ax=ax), height, "Raters' offsets.")
        blocks += [*offsets[:2], Beside([offsets[2:], [picture]])]
    explanation = (
        "The bias is the mean of first minus second, and 95% of such differences are expected between the limits of "
        "agreement. CCC is Lin's concordance correlation."
    )
    if limits := diagnostic(diagnosis, "pairs", explanation):
        rows = [[*row[:3], *(Figure(cell(value, digits)) for value in row[3:-1]), row[-1]] for row in pairs.rows]
        blocks += [*limits[:2], Grid(replace(pairs, rows=rows), shown=10)]
    if len(pairs.rows) > plotted_pairs:
        first = "the first pair" if plotted_pairs == 1 else f"the first {plotted_pairs} pairs"
        blocks.append(Text(f"The plots show {first}, of {len(pairs.rows):,}.", is_hint=True))
    for first, second, *_ in pairs.rows[:plotted_pairs]:
        pair, raters = (first, second), f"raters {first} and {second}"
        differences = partial(_on_axes, plot.bland_altman, diagnosis.limits, pair=pair, level=level)
        points = partial(_on_axes, plot.scatter, diagnosis.limits, pair=pair)
        caption = f"Bland-Altman plot for {raters}. The bands are {confidence(level)} intervals."
        equality = f"The measurements of {raters}, with the line of equality."
        blocks.append(Beside([[Picture(differences, 3.2, caption)], [Picture(points, 3.2, equality, width=3.3)]]))
    return blocks


def _on_axes(draw: Callable[..., object], data: object, ax: object, **options: object) -> None:
    draw(data, ax=ax, **options)
