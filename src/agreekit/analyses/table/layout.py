"""The agreement table as people read it: in a journal, and on a screen."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from agreekit._util.text import listing
from agreekit.analyses.table.rows import WITHIN, Row
from agreekit.estimators import ESTIMATORS
from agreekit.inference.intervals import holds_for
from agreekit.measures.result import Result
from agreekit.results import numbers
from agreekit.results.numbers import Figure, Marked
from agreekit.results.report import Table

_NAMES = {
    "Conger": "Conger's kappa",
    "Fleiss": "Fleiss' kappa",
    "Brennan-Prediger": "Brennan-Prediger",
    "Gwet": "Gwet's AC1",
    "alpha": "Krippendorff's alpha",
}
_FOR_TWO = {"Conger": "Cohen's kappa", "Fleiss": "Scott's pi"}
_UNWEIGHTED_NAMES = {"within": "ICC(within)", "between": "ICC(between)", "W": "Kendall's W"}
_MEANINGS = {
    "F1": "the share of one rater's objects that another also marked with the same label, not corrected for chance",
    "Kendall's W": "the coefficient of concordance between the raters' rankings, corrected for ties",
    "ICC(within)": "the intraclass correlation of two ratings by the same rater, from a model of all sessions",
    "ICC(between)": "the intraclass correlation of ratings by different raters, from a model of all sessions",
    "Conger's kappa": "Cohen's kappa extended to more than two raters",
    "ICC(A,1)": "the intraclass correlation for absolute agreement of single ratings, from a two-way model",
    "ICC(C,1)": "the intraclass correlation for consistency of single ratings, from a two-way model",
    "ICC(1,1)": "the intraclass correlation of single ratings, from a one-way model",
}
_SCREEN = 120


def coefficient_name(row: Row, fit: Result | None = None) -> str:
    """The name that a reader would look for, with the weights."""
    key = row.coefficient or ""
    # Within raters, it is a rater's sessions that are compared.
    compared = row.raters if fit is None else fit.raters
    name = (_FOR_TWO if compared == 2 else {}).get(key) or _NAMES.get(key) or _UNWEIGHTED_NAMES.get(key, key)
    if key == "F1":
        return f"F1, {row.weight}"
    if row.weight in (None, "nominal") or key not in _NAMES:
        return name
    if name.startswith("Krippendorff"):
        return f"{name}, {'MASI' if row.weight == 'masi' else row.weight}"
    return f"{name.replace('AC1', 'AC2')}, {row.weight}-weighted"


def on_two_scales(rows: Sequence[Row]) -> list[str]:
    """The variables that have one row as codes and another as ordered."""
    scales: dict[str, set[str | None]] = {}
    for row in rows:
        scales.setdefault(row.variable, set()).add(row.scale)
    return [name for name, kinds in scales.items() if len(kinds - {None}) > 1]


def intervals_hold_for(rows: Sequence[Row], generalize: bool) -> str:
    narrow = [row for row in rows if not row.can_generalize and row.problem is None]
    if not (generalize and narrow):
        return holds_for(generalize)
    wide = [row for row in rows if row.can_generalize and row.problem is None]
    if not wide:
        return holds_for()
    which = "in the rows of single raters" if all(row.comparison != WITHIN for row in narrow) else "within raters"
    pooled = which == "within raters" and any(row.comparison == WITHIN for row in wide)
    return f"{holds_for(True)} ({which}{', except for ICC(within)' * pooled}: these raters only)"


def _method(row: Row, fit: Result | None, generalize: bool) -> str:
    name, _, weights = coefficient_name(row, fit).partition(", ")
    first = f"{name}, {_MEANINGS[name]}" if name in _MEANINGS else name
    if name.startswith("Krippendorff"):
        first += f" with the {weights or 'nominal'} distance"
    elif name == "F1":
        first += f"; objects match at an intersection over union ({weights.replace(' ', ') of at least ')}"
    elif row.coefficient in _NAMES:
        first += f", with {row.weight} weights" if weights else ", unweighted"
    if fit is None:
        return f"{first}."
    sentences = [first]
    if not all(store.complete for store in fit.given.stores):
        how = ", by restricted maximum likelihood" * (fit.estimator == "reml")
        if estimator := ESTIMATORS.get(fit.estimator):
            how = f", by {estimator.in_words}, which assumes {estimator.assumption}"
        sentences.append(f"Subjects with missing ratings were kept{how}")
    sentences.append(f"CI: {fit.interval_in_words(str(row.coefficient), generalize)}")
    return ". ".join(sentences) + "."


@dataclass(frozen=True)
class TableLayout:
    rows: Sequence[Row]
    fits: Sequence[Result | None]
    level: float
    by: Sequence[str]
    tests: Table
    generalize: bool = False
    benchmark: str | None = None

    def published(self) -> list[Table]:
        letters: dict[str, str] = {}

        def marked(text: str, footnote: str) -> Marked:
            return Marked(text, letters.setdefault(footnote, numbers.letter(len(letters))))

        columns = self._columns()
        estimate = numbers.interval_heading("Estimate", self.level)
        for place, (row, fit) in enumerate(zip_longest(self.rows, self.fits)):
            if row.problem:
                columns[estimate][place] = marked("Not estimable", row.problem.replace("`", ""))
            else:
                columns["Coefficient"][place] = marked(
                    columns["Coefficient"][place], _method(row, fit, self.generalize and row.can_generalize)
                )
        if "Agreement, %" in columns:
            columns["Agreement, %"] = [cell or "\u2013" for cell in columns["Agreement, %"]]
        # A variable is named once, above its block of rows.
        names = columns["Variable"]
        columns["Variable"] = [
            "" if name == above else name for name, above in zip(names, [None, *names], strict=False)
        ]
        general = [
            f"CI, confidence interval, which holds {intervals_hold_for(self.rows, self.generalize)}",
            "n, subjects rated twice or more",
        ]
        general += ["Agreement, exact agreement between two ratings of a subject"] * ("Agreement, %" in columns)
        general += [f"Benchmark, the whole interval on the {self.benchmark} scale"] * bool(self.benchmark)
        general += ["p, test that the coefficient is equal in all groups"] * ("p" in columns)
        footnotes = ("; ".join(general) + ".", *(Marked("", mark, text) for text, mark in letters.items()))
        if open_scales := on_two_scales(self.rows):
            footnotes += (
                f"The ratings of {listing(open_scales, most=12)} may be codes or may have an order, so there is a row "
                "for each case. Before publishing, keep only the one that is true of the scale.",
            )
        title = "Agreement between raters" if "Comparison" not in columns else "Agreement between and within raters"
        if not any(row.comparison.startswith("between") for row in self.rows):
            title = "Agreement within raters"
        title += f", by {' and '.join(self.by)}" if self.by else ""
        return [_table(columns, title, footnotes)]

    def on_screen(self) -> list[Table]:
        columns = {name.replace("Agreement, %", "Agree %"): cells for name, cells in self._columns().items()}
        # A terminal may not have a true minus sign.
        for name, cells in columns.items():
            columns[name] = [Figure(one.replace("\u2212", "-")) if isinstance(one, Figure) else one for one in cells]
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
        return [_table(columns, footnotes=tuple(shared))]

    def _columns(self) -> dict[str, list[str]]:
        """The cells by header, without the columns that would say nothing."""
        rows = self.rows
        p_values = {_key(test): test["p_value"] for test in self.tests.records()}
        tested = [p_values.get(_key(vars(row))) if row.group is None else None for row in rows]
        optional: dict[str, list[str]] = {}
        if any(row.condition is not None for row in rows):
            optional["Condition"] = [row.condition or "" for row in rows]
        if any(row.group is not None for row in rows):
            optional["Group"] = ["All" if row.group is None else row.group for row in rows]
        if any(not row.comparison.startswith("between") for row in rows):
            optional["Comparison"] = [row.comparison[0].upper() + row.comparison[1:] for row in rows]
        estimate = numbers.interval_heading("Estimate", self.level)
        columns: dict[str, list[str]] = {
            "Variable": [row.variable for row in rows],
            **optional,
            "n": [_whole(row.subjects) for row in rows],
            "Raters": [_whole(row.raters) for row in rows],
            "Agreement, %": [
                "" if row.exact_agreement is None else numbers.percent(row.exact_agreement) for row in rows
            ],
            "Coefficient": [coefficient_name(row, fit) for row, fit in zip_longest(rows, self.fits)],
            estimate: [
                "not estimable" if row.problem else numbers.interval(row.estimate, row.lower, row.upper) for row in rows
            ],
            "Benchmark": [row.benchmark or "" for row in rows],
            "p": ["" if p is None or math.isnan(p) else numbers.p_value(p) for p in tested],
        }
        return {name: cells for name, cells in columns.items() if any(cells) or name in ("Variable", "Coefficient")}


def _key(record: dict[str, Any]) -> tuple[Any, ...]:
    return record["variable"], record["condition"], record["comparison"], record["scale"], record["coefficient"]


def _whole(number: int | None) -> str:
    return "" if number is None else Figure(f"{round(number):,}")


def _width(columns: dict[str, list[str]]) -> int:
    return sum(max(map(len, [name, *cells])) + 2 for name, cells in columns.items()) - 2


def _table(columns: dict[str, list[str]], title: str = "", footnotes: tuple[str, ...] = ()) -> Table:
    return Table(tuple(columns), list(zip(*columns.values(), strict=True)), title, footnotes=footnotes)
