"""The agreement table as people read it: in a journal, and on a screen."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING

from agreekit._util.text import capital, listing
from agreekit.analyses.table.rows import BETWEEN, WITHIN, Row
from agreekit.inference.intervals import holds_for
from agreekit.inference.resampling import METHODS
from agreekit.measures.result import Result, axis_title
from agreekit.results import numbers
from agreekit.results.numbers import Figure, Marked
from agreekit.results.pictures import Picture, shortened
from agreekit.results.preparation import filters_in_words
from agreekit.results.report import Table

if TYPE_CHECKING:
    from agreekit.analyses.table import AgreementTable

_SCREEN, _MOST_MEANS = 120, 60
_ERRORS = {
    "SEM": "SEM, standard error of measurement",
    "MDC": "MDC, minimal detectable change (1.96 \u00d7 \u221a2 \u00d7 SEM)",
    "CV, %": "CV, coefficient of variation (SEM over the mean)",
}


def coefficient_name(row: Row, fit: Result | None) -> str:
    return "" if fit is None else fit._family.called(fit, str(row.coefficient))


def on_two_scales(rows: Sequence[Row]) -> list[str]:
    """The variables that have one row as codes and another as ordered."""
    scales: dict[str, set[str | None]] = {}
    for row in rows:
        scales.setdefault(row.variable, set()).add(row.scale)
    return [name for name, kinds in scales.items() if len(kinds - {None}) > 1]


def intervals_hold_for(table: "AgreementTable") -> str:
    rows, fits = table.rows, [fit for fit in table.fits if fit is not None]
    generalize = table.generalize or all(fit._family.has_facets and fit.default_interval not in METHODS for fit in fits)
    narrow = [row for row in rows if not row.can_generalize and row.problem is None]
    if not (generalize and narrow):
        return holds_for(generalize)
    wide = [row for row in rows if row.can_generalize and row.problem is None]
    if not wide:
        return holds_for()
    which = "in the rows of single raters" if all(row.comparison != WITHIN for row in narrow) else "within raters"
    if which == "within raters" and any(row.comparison == WITHIN for row in wide):
        which += ", except for ICC(within)"
    return f"{holds_for(True)} ({which}: these raters only)"


def _method(row: Row, fit: Result, generalize: bool) -> str:
    name = str(row.coefficient)
    sentences = fit._family.footnote(fit, name), fit._gaps_in_words(), f"CI: {fit._interval_in_words(name, generalize)}"
    return ". ".join(filter(None, sentences)) + "."


def published(table: "AgreementTable") -> list[Table]:
    letters: dict[str, str] = {}

    def marked(text: str, footnote: str) -> Marked:
        return Marked(text, letters.setdefault(footnote, numbers.letter(len(letters))))

    columns = _columns(table)
    estimate = numbers.interval_heading("Estimate", table.level)
    for place, (row, fit) in enumerate(zip(table.rows, table.fits, strict=True)):
        if row.problem or fit is None:
            columns[estimate][place] = marked("Not estimable", str(row.problem).replace("`", ""))
        else:
            columns["Coefficient"][place] = marked(
                columns["Coefficient"][place], _method(row, fit, table.generalize and row.can_generalize)
            )
    for name in columns.keys() & {"Agreement, %", *_ERRORS}:
        columns[name] = [cell or "\u2013" for cell in columns[name]]
    # A variable is named once, above its block of rows.
    names = columns["Variable"]
    columns["Variable"] = ["" if name == above else name for name, above in zip(names, [None, *names], strict=False)]
    general = [
        f"CI, confidence interval, which holds {intervals_hold_for(table)}",
        "n, subjects rated twice or more",
    ]
    if "Agreement, %" in columns:
        general.append("Agreement, exact agreement between two ratings of a subject")
    general += [words for name, words in _ERRORS.items() if name in columns]
    if table.benchmark:
        general.append(f"Benchmark, the whole interval on the {table.benchmark} scale")
    if "p" in columns:
        general.append(f"p, test that the coefficient is equal in all groups, by {tests_in_words(table)}")
    footnotes = ("; ".join(general) + ".", *(Marked("", mark, text) for text, mark in letters.items()))
    footnotes += tuple(filters_in_words(fit._given for fit in table.fits if fit is not None))
    if open_scales := on_two_scales(table.rows):
        footnotes += (
            f"The ratings of {listing(open_scales, most=12)} may be codes or may have an order, so there is a row "
            "for each case. Before publishing, keep only the one that is true of the scale.",
        )
    title = "Agreement between raters" if "Comparison" not in columns else "Agreement between and within raters"
    if not any(row.comparison.startswith("between") for row in table.rows):
        title = "Agreement within raters"
    title += f", by {' and '.join(table.by)}" if table.by else ""
    further = [_differences(table, (differences_in_words(table),))] if table._differences else []
    further += [table.means.head(_MOST_MEANS).for_print()] if table.means.rows else []
    return [replace(_table(columns, title, footnotes), caption=title), *further]


def differences_in_words(table: "AgreementTable") -> str:
    tests = [test for *_, test in table._differences]
    designs = dict.fromkeys(re.sub(r"[\d,]+ shared (\w+?)s?$", r"the shared \1s", test.design) for test in tests)
    rules = ", or ".join(dict.fromkeys(test._rule_in_words for test in tests))
    several = len({(first.condition, second.condition) for first, second, _ in table._differences}) > 1
    return (
        f"The differences between conditions were analysed as {' or '.join(designs)}. Their intervals use {rules}, and "
        f"each p-value is read from its interval{', with no correction for the number of pairs' if several else ''}."
    )


def _differences(table: "AgreementTable", footnotes: tuple[str, ...] = ()) -> Table:
    rows, others, tests = zip(*table._differences, strict=True)
    columns = _naming(rows) | {
        "Condition": [f"{row.condition} \u2212 {other.condition}" for row, other in zip(rows, others, strict=True)]
    }
    columns["Coefficient"] = [next(iter(test._called.values())) for test in tests]
    heading = numbers.interval_heading("Difference", table.level)
    columns[heading] = [numbers.interval(test.difference, test.lower, test.upper) for test in tests]
    columns["p"] = [numbers.p_value(test.p_value) for test in tests]
    title = "Differences between conditions"
    return replace(_table(columns, title, footnotes), caption=title)


def _plain(cell: str) -> str:
    """A terminal may not have a true minus sign."""
    return Figure(cell.replace("\u2212", "-")) if isinstance(cell, Figure) else cell.replace(" \u2212 ", " - ")


def on_screen(table: "AgreementTable") -> list[Table]:
    columns = {
        name.replace("Agreement, %", "Agree %"): [*map(_plain, cells)] for name, cells in _columns(table).items()
    }
    if _width(columns) > _SCREEN or any(row.sem is None for row in table.rows):
        columns = {name: cells for name, cells in columns.items() if name not in _ERRORS}
    if _width(columns) > _SCREEN:
        columns["Coefficient"] = [name.removesuffix("-weighted") for name in columns.get("Coefficient", [])]
        if "Comparison" in columns:
            columns["Comparison"] = [name.removesuffix(" raters") for name in columns["Comparison"]]
    # What is the same in every row is said once, under a table that is still too wide.
    shared = []
    for name in ("Raters", "Coefficient", "Comparison"):
        if _width(columns) > _SCREEN and len(values := set(columns.get(name, ())) - {""}) == 1:
            shared.append(f"{name} in every row: {values.pop()}")
            del columns[name]
    if _width(columns) > _SCREEN and "Coefficient" in columns:
        columns["Coefficient"] = [re.sub("'s? (kappa|pi|alpha)", "", name) for name in columns["Coefficient"]]
    further = [_differences(table)] if table._differences else []
    further = [replace(one, rows=[[*map(_plain, row)] for row in one.rows]) for one in further]
    return [replace(_table(columns, footnotes=tuple(shared)), caption="Agreement"), *further]


def tests_in_words(table: "AgreementTable") -> str:
    return ", or by ".join(dict.fromkeys(test._in_words for _, test in table._tests))


def forest(table: "AgreementTable", part: slice = slice(None), caption: str = "") -> Picture:
    has_sessions, lines = any(row.comparison != BETWEEN for row in table.rows), []
    for row, fit in zip(table.rows[part], table.fits[part], strict=True):
        group = row.group or ("all" if table.by else None)
        words = [row.variable, row.condition, row.comparison if has_sessions else None, group]
        name = ", ".join(shortened(word, 24) for word in words if word)
        coefficient = "not estimable" if row.problem else coefficient_name(row, fit).removesuffix("-weighted")
        lines.append((f"{name} ({coefficient})", row.estimate, row.lower, row.upper))
    return Picture.of_intervals(lines, axis_title(table.level, table.generalize), caption)


def _columns(table: "AgreementTable") -> dict[str, list[str]]:
    """The cells by header, without the columns that would say nothing."""
    rows = table.rows
    p_values = {_key(row): test.p_value for row, test in table._tests}
    tested = [p_values.get(_key(row)) if row.group is None else None for row in rows]
    estimate = numbers.interval_heading("Estimate", table.level)
    columns: dict[str, list[str]] = {
        **_naming(rows),
        "n": [_whole(row.subjects) for row in rows],
        "Raters": [_whole(row.raters) for row in rows],
        "Agreement, %": ["" if row.exact_agreement is None else numbers.percent(row.exact_agreement) for row in rows],
        "Coefficient": [coefficient_name(row, fit) for row, fit in zip(rows, table.fits, strict=True)],
        estimate: [
            "not estimable" if row.problem else numbers.interval(row.estimate, row.lower, row.upper) for row in rows
        ],
        **{
            name: ["" if value is None else numbers.alone(value) for value in map(attrgetter(field), rows)]
            for name, field in zip(_ERRORS, ("sem", "mdc", "cv"), strict=True)
        },
        "Benchmark": [row.benchmark or "" for row in rows],
        "p": ["" if p is None or math.isnan(p) else numbers.p_value(p) for p in tested],
    }
    return {name: cells for name, cells in columns.items() if any(cells) or name in ("Variable", "Coefficient")}


def _naming(rows: Sequence[Row]) -> dict[str, list[str]]:
    """The columns that tell the rows apart."""
    found = {"Variable": [row.variable for row in rows]}
    if any(row.condition is not None for row in rows):
        found["Condition"] = [row.condition or "" for row in rows]
    if any(row.group is not None for row in rows):
        found["Group"] = ["All" if row.group is None else row.group for row in rows]
    if any(not row.comparison.startswith("between") for row in rows):
        found["Comparison"] = [capital(row.comparison) for row in rows]
    return found


def _key(row: Row) -> tuple[str | None, ...]:
    return row.variable, row.condition, row.comparison, row.scale


def _whole(number: int | None) -> str:
    return "" if number is None else Figure(f"{round(number):,}")


def _width(columns: dict[str, list[str]]) -> int:
    return sum(max(map(len, [name, *cells])) + 2 for name, cells in columns.items()) - 2


def _table(columns: dict[str, list[str]], title: str = "", footnotes: tuple[str, ...] = ()) -> Table:
    return Table(tuple(columns), list(zip(*columns.values(), strict=True)), title, footnotes=footnotes)
