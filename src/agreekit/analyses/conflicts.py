"""Every subject on which raters disagree, as a sheet for adjudication."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from agreekit._util.text import count, listing, quote, show
from agreekit.analyses.subjects import subject_ids
from agreekit.data.labels import Marks
from agreekit.data.marks import MARKS, refuse_marks
from agreekit.data.ratings import Ratings
from agreekit.data.study import Description
from agreekit.data.sums import count_matrix
from agreekit.measures.kappa import Kappa
from agreekit.measures.lists import settle_lists
from agreekit.measures.objects import is_marked
from agreekit.measures.scores import listed
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note, warning
from agreekit.reading.api import as_ratings, as_study
from agreekit.results.calls import public
from agreekit.results.exports import Exportable
from agreekit.results.report import Report, Table, own_labels

_MOST_SPARSE_COLUMNS = 20


@dataclass(frozen=True, repr=False, eq=False)
class Conflicts(Exportable):
    """`len()` is the number of rows, and `table()` has them all."""

    _sheet: Table
    notices: tuple[Notice, ...]
    _sources: tuple[Path, ...]

    def __len__(self) -> int:
        return len(self._sheet.rows)

    def to_report(self) -> Report:
        facts, sheet = {"Conflicts": f"{len(self):,}"}, self._sheet
        tables = {"conflicts": sheet}
        return Report(facts, tables, self.notices, [sheet], None, self._sources, self._in_print, is_filled_in=True)

    def _in_print(self) -> list[Table]:
        rows = [["" if cell is None else show(cell) for cell in row] for row in self._sheet.rows]
        return [Table(self._sheet.columns, rows, "Conflicts to settle")]


@dataclass(frozen=True)
class _Conflict:
    variable: str
    subject: Any
    session: str | None
    given: dict[str, Any]


@public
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
    text_rows: Mapping[str, int] = {}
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
        found, sources, text_rows = found + own, ratings.sources, ratings.text_rows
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
    # In a crowd, a column for each rater would be nearly empty, and would grow with raters times subjects.
    is_crowd = len(raters) > _MOST_SPARSE_COLUMNS and len(found) * len(raters) > 4 * sum(
        len(one.given) for one in found
    )
    if wanted and (lost := [quote(one.subject) for one in found if show(one.subject) not in described]):
        notices.append(warning("not-described", f"Found no row with the chosen columns for {listing(lost)}."))
    keys = ("variable", "subject", "session") if any(one.session for one in found) else ("variable", "subject")

    def row(one: _Conflict) -> tuple[Any, ...]:
        listed = ["; ".join(f"{rater}: {show(label)}" for rater, label in one.given.items())] if is_crowd else None
        about = described.get(show(one.subject), (None,) * len(headers))
        return *attrgetter(*keys)(one), *(listed or map(one.given.get, raters)), *about, None

    rows = list(map(row, found))
    header = (*keys, *_distinct([*(["given"] if is_crowd else raters), *headers], [*keys, "decision"]), "decision")
    return Conflicts(Table(header, rows).locating(text_rows), tuple(notices), sources)


def _comparable(data: Any) -> Ratings:
    """On a scale where two ratings are the same just when their codes are."""
    ratings = settle_lists(as_ratings(data), Kappa().compares_lists).with_sorted_scale()
    refuse_marks(ratings, allowed=MARKS)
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
    labels = own_labels(ratings.scale.labels.tolist())
    for row, rater, code in zip(*(values.tolist() for values in listed(store.take(differ))), strict=True):
        name = f"rating {len(given[row]) + 1}" if store.raters is None else store.raters[rater]
        given[row][name] = labels[code]
    subjects = subject_ids(identity, rows) if identity.subjects is None else identity.subjects[rows].tolist()
    sessions = [None] * len(rows) if identity.sessions is None else identity.sessions[rows].tolist()
    for subject, session, own in zip(subjects, sessions, given, strict=True):
        if all(isinstance(label, Marks) for label in own.values()):
            # A document has hundreds of objects, among which the few in dispute could not be found.
            shared = set.intersection(*map(set, own.values()))
            own = {name: Marks(sorted(set(marks) - shared)) for name, marks in own.items()}
            if not any(own.values()):
                continue
        yield _Conflict(variable, subject, session, own)


def _distinct(names: list[str], reserved: list[str]) -> list[str]:
    """A rater or a column may well be called "decision"."""
    taken, found = set(reserved), []
    for name in names:
        while name in taken:
            name += " (input)"
        taken.add(name)
        found.append(name)
    return found
