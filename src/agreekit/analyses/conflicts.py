"""Every subject on which raters disagree, as a sheet for adjudication."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from agreekit._util import limits
from agreekit._util.text import count, listing, quote, show
from agreekit.data.labels import Marks
from agreekit.data.ratings import Ratings
from agreekit.data.study import Description
from agreekit.data.sums import count_matrix
from agreekit.measures.kappa import Kappa
from agreekit.measures.lists import settle_lists
from agreekit.measures.objects import is_marked
from agreekit.measures.scores import listed
from agreekit.messages.errors import AgreementError, warn_of_doubts
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import as_ratings, as_study
from agreekit.reading.formats import as_a_table, contents_of
from agreekit.reading.layout import Layout
from agreekit.results.exports import Exportable
from agreekit.results.report import Report, Table


@dataclass(frozen=True, repr=False, eq=False)
class Conflicts(Exportable):
    """`len()` is the number of rows, and `table()` has them all."""

    sheet: Table
    notices: tuple[Notice, ...]
    sources: tuple[Path, ...]

    def __len__(self) -> int:
        return len(self.sheet.rows)

    def to_report(self) -> Report:
        facts, sheet = {"Conflicts": f"{len(self):,}"}, self.sheet
        tables = {"conflicts": sheet}
        return Report(
            facts, tables, self.notices, [sheet], None, self.sources, lambda: [sheet], protect=_keep_decisions
        )


def _keep_decisions(path: Path) -> None:
    """An earlier sheet is replaced only if it can be seen to hold no decision."""
    if not path.is_file() or not path.stat().st_size or path.suffix.lower() not in (".csv", ".xlsx", ".docx"):
        return
    with suppress(AgreementError):
        grids = [
            as_a_table(one)
            for one in contents_of(path, Layout(sheet=("*",) if path.suffix.lower() == ".xlsx" else None)).values()
        ]
        decisions = [column for grid in grids for column in grid.columns if "decision" in column.labels.tolist()]
        if decisions and all(column.filled_count == 1 for column in decisions):
            return
    raise AgreementError(
        f"{path} may hold decisions, and saving would erase them. Choose another name, or delete it first.",
        code="holds-decisions",
    )


@dataclass(frozen=True)
class _Conflict:
    variable: str
    subject: str
    session: str | None
    given: dict[str, str]


def conflicts(study: Any, *, columns: str | Sequence[str] = ()) -> Conflicts:
    """A row for each variable and subject whose ratings are not all the same, with an empty `decision` to fill in.

    Args:
        study: A `Study`, one variable's `Ratings`, or anything that `read_study` reads with no options.
        columns: Columns of the input to show with each subject, such as a title or a link.

    Returns:
        `Conflicts`, with a column for each rater. Save it as .xlsx or .csv.

    Example:
        >>> import agreekit as ak
        >>> sheet = {"id": ["a", "b"], "title": ["Mice", "Men"], "Ann": ["in", "in"], "Bo": ["in", "out"]}
        >>> study = ak.read_study(sheet, subject="id", raters=["Ann", "Bo"])
        >>> ak.conflicts(study, columns=["title"]).table().drop("variable").rows()
        [('b', 'in', 'out', 'Men', None)]
    """
    study, wanted = as_study(study), [columns] if isinstance(columns, str) else list(columns)
    headers, described = study.describe(wanted) if wanted else Description((), {})
    found: list[_Conflict] = []
    raters: dict[str, None] = {}
    sources: tuple[Path, ...] = ()
    notices, errors = list(study.notices), []
    for name in study:
        try:
            whole = study[name]
            parts = whole.by_condition() if study.conditions else {}
            apart = {f"{name} ({one})": _comparable(part) for one, part in parts.items()} or {name: _comparable(whole)}
            ratings = whole if parts else apart[name]
            own = [conflict for title, part in apart.items() for conflict in _conflicts_in(title, part)]
        except AgreementError as error:
            errors.append(error)
            sentence = f"The conflicts on {quote(name)} are not listed. {error.notice.sentence}"
            notices.append(warning(error.notice.code, sentence, *error.notice.remedies))
            continue
        found, sources = found + own, ratings.sources
        raters |= dict.fromkeys(ratings.raters or (rater for one in own for rater in one.given))
        its_own = [notice for notice in ratings.notices if notice not in study.notices]
        if own and ratings.scale.kind == "measurement":
            sentence = "Every difference between measurements is listed. `diagnose()` puts the greatest first."
            its_own.append(note("any-difference", sentence))
        if own and is_marked(ratings):
            sentence = "Only the objects that some rater did not mark, with just the same edges and label, are shown."
            its_own.append(note("any-difference", sentence))
        if alone := ratings.subject_count - ratings.compared_count:
            its_own.append(note("rated-once", f"Not listed: {count(alone, 'subject')} with no second rating."))
        notices += [notice.about(name) if len(study) > 1 else notice for notice in its_own]
    if len(errors) == len(study):
        raise errors[0]
    limits.require(
        len(found) * len(raters), limits.CELLS, "cells in the sheet", "", Remedy("Pick fewer with", raters=...)
    )
    if wanted and (lost := [quote(one.subject) for one in found if one.subject not in described]):
        notices.append(warning("not-described", f"Found no row with the chosen columns for {listing(lost)}."))
    keys = ("variable", "subject", *["session"] * any(one.session is not None for one in found))
    blank = (None,) * len(headers)
    rows = [
        (*(getattr(one, key) for key in keys), *map(one.given.get, raters), *described.get(one.subject, blank), None)
        for one in found
    ]
    warn_of_doubts(notices)
    header = (*keys, *_distinct([*raters, *headers], [*keys, "decision"]), "decision")
    return Conflicts(Table(header, rows), tuple(notices), sources)


def _comparable(data: Any) -> Ratings:
    """On a scale where two ratings are the same just when their codes are."""
    ratings = settle_lists(as_ratings(data), Kappa().compares_lists).with_sorted_scale()
    if not ratings.identity.names_rows:
        raise AgreementError(
            "Cross tables, frequencies and lazy tables do not name their subjects. For a lazy table, turn `lazy` off.",
            code="needs-subjects",
        )
    return ratings.within_raters() if ratings.sessions and len(ratings.raters or ()) == 1 else ratings


def _conflicts_in(variable: str, ratings: Ratings) -> Iterator[_Conflict]:
    store, identity = ratings.store, ratings.identity
    differ = np.asarray((count_matrix(store) > 0).sum(axis=1)).ravel() > 1
    if not differ.any():
        return
    rows = np.flatnonzero(differ)
    given: list[dict[str, Any]] = [{} for _ in rows]
    for row, rater, code in zip(*(values.tolist() for values in listed(store.take(differ))), strict=True):
        name = f"rating {len(given[row]) + 1}" if store.raters is None else store.raters[rater]
        given[row][name] = ratings.scale.labels[code]
    subjects = identity.names(rows) if identity.subjects is None else identity.subjects[rows].tolist()
    sessions = [None] * len(rows) if identity.sessions is None else identity.sessions[rows].tolist()
    for subject, session, own in zip(subjects, sessions, given, strict=True):
        if all(isinstance(label, Marks) for label in own.values()):
            # A document has hundreds of objects, among which the few in dispute could not be found.
            shared = set.intersection(*map(set, own.values()))
            own = {name: Marks(sorted(set(marks) - shared)) for name, marks in own.items()}
            if not any(own.values()):
                continue
        yield _Conflict(variable, subject, session, {name: show(label) for name, label in own.items()})


def _distinct(names: list[str], reserved: list[str]) -> list[str]:
    """A rater or a column may well be called "decision"."""
    taken, found = set(reserved), []
    for name in names:
        while name in taken:
            name += " (input)"
        taken.add(name)
        found.append(name)
    return found
