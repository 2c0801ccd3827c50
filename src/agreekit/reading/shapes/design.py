"""The design of a study: everything that tells its ratings apart, each with its role."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agreekit._util.text import count, listing, quote, show
from agreekit.reading.columns import Column
from agreekit.reading.layout import ROLES
from agreekit.reading.patterns import fields_of
from agreekit.reading.shapes.placing import Placed, picked_raters
from agreekit.reading.source import Sheet
from agreekit.reading.table import named_raters

COLUMNS, ROWS = "the columns", "the rows"
_SHOWN = 6
# Each role, for someone who is asked to choose one.
MEANINGS = {
    "subject": "what was rated, or a part of its id, as a lesion is within a patient",
    "rater": "who or what rated",
    "variable": "different questions, each with its own row",
    "session": "occasions on which the same thing was rated again",
    "condition": "settings to keep apart, each with its own row",
    "facet": "tasks or stations to pool",
    "cluster": "groups of subjects that are not independent",
    "ignore": "nothing: pool its rows",
}


@dataclass(frozen=True)
class Factor:
    """`source` is column, header, file, sheet or row. Unless it is `settled`, its role is only a suggestion."""

    name: str
    source: str
    levels: int
    first_levels: tuple[str, ...]
    role: str
    settled: bool = True
    # The roles that it could have, the likeliest first.
    choices: tuple[str, ...] = ()

    @classmethod
    def of_column(cls, column: Column, origins: Sequence[str], role: str) -> "Factor":
        used = np.flatnonzero(column.used)
        source = column.name.split()[-1] if column.name in origins else "column"
        return cls(column.name, source, len(used), tuple(map(show, column.labels[used[:_SHOWN]].tolist())), role)

    @classmethod
    def of_headers(cls, place: int | None, levels: Sequence[str], role: str) -> "Factor":
        """For one part of the headers, or with no `place` for the whole of them."""
        levels = list(dict.fromkeys(levels))
        name = COLUMNS if place is None else f"header part {place + 1}"
        return cls(name, "header", len(levels), tuple(levels[:_SHOWN]), role)

    @property
    def called(self) -> str:
        levels = listing(map(quote, self.first_levels), self.levels, most=3)
        return f"{levels} in the headers" if self.source == "header" else quote(self.name)

    def __str__(self) -> str:
        if self.source in ("header", "row") or self.name.casefold() == self.role:
            return count(self.levels, self.role if self.role != "facet" else "facet level")
        return f"{self.levels:,} {self.name}" + ("" if self.role == "subject" else f" ({self.role})")


def factors_of(sheet: Sheet, placed: Sequence[Placed]) -> list[Factor]:
    """In the order of `ROLES`, with the subject first."""
    table, layout = sheet.table, sheet.layout

    def picked(column: Column, role: str) -> Column:
        column = column if role == "subject" else sheet.spelling.ids(column, "", [])
        column = sheet.spelling.as_labels(column) if role == "condition" else column
        if role != "rater" or layout.raters is None:
            return column
        return named_raters(column, layout.raters, strict=False)

    factors = [
        Factor.of_column(picked(column, role), table.origins, role)
        for role in ROLES
        for column in table.select(layout.columns_of(role))
    ]
    if layout.pattern is not None:
        wanted = [one for one in placed if layout.raters is None or one.rater is None] or picked_raters(placed, layout)
        fields = list(dict.fromkeys(fields_of(layout.pattern)))
        for place, role in enumerate(fields):
            levels = [getattr(one, role) for one in wanted]
            factors.append(Factor.of_headers(place if len(fields) > 1 else None, levels, role))
    elif len(placed) > 1:
        role = "subject" if layout.raters_in_rows else "rater" if layout.rating is None else "variable"
        factors.append(Factor.of_headers(None, [one.column.name for one in placed], role))
    roles = {factor.role for factor in factors}
    if "subject" not in roles or ("rater" not in roles and layout.raters_in_rows):
        rows = table.rows if layout.variable is None else int(table.find(layout.variable).uses.max(initial=0))
        role = "rater" if "subject" in roles else "subject"
        factors.append(Factor(ROWS, "row", 1 if layout.has_marks else rows, (), role))
    return sorted(factors, key=lambda factor: ROLES.index(factor.role))


def design_in_words(factors: Sequence[Factor], sheet: Sheet, subject: Column | None) -> str:
    """As in 40 fieldID x 3 modalityID (condition) x 3 raters. `subject` has the parts of the subject's id joined."""
    parts = [factor for factor in factors if factor.role == "subject"]
    words = [str(factor) for factor in factors if factor.role != "subject"]
    first = " x ".join(map(str, parts))
    if subject is not None and all(factor.source != "header" for factor in parts):
        first = f"{np.count_nonzero(subject.used):,} {' / '.join(factor.name for factor in parts)}"
    elif sheet.layout.frequency is not None:
        first += " in groups with a frequency"
    if sheet.layout.cluster is not None:
        first += f" in {Factor.of_column(sheet.table.find(sheet.layout.cluster), (), 'cluster')}"
    nested = "".join(f", with the raters nested in {outer}" for _, outer in sheet.layout.nested)
    return " x ".join([first, *words]) + nested
