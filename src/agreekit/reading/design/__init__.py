"""From a table to its readings. One goes ahead if it is the only one that fits; else the best few are offered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from agreekit._util.text import listing
from agreekit.messages.errors import AgreementError, LimitError
from agreekit.messages.notices import Notice, Remedy
from agreekit.reading.design.account import ColumnRole, remembered_reading
from agreekit.reading.design.exported import export_reading
from agreekit.reading.design.file_names import with_file_names
from agreekit.reading.design.keys import key_set
from agreekit.reading.design.nested_keys import with_unnested
from agreekit.reading.design.reading import OFFERED, Expected, Reading, View
from agreekit.reading.design.reshaping import finished_readings
from agreekit.reading.design.sampling import sample_of
from agreekit.reading.design.segments import with_segments
from agreekit.reading.layout import OPTIONS, Layout
from agreekit.reading.shapes import study_of
from agreekit.reading.source import Sheet

UNCLEAR, NO_READING = "unclear-layout", "no-reading"
_TRIED = 16
# A reading with less merit than this would be poor advice.
_FAR_FETCHED = -1.5
_TRIED_VARIABLES = 3
_FURTHER_QUESTIONS = 3
_MOST_OFFERS = 8
_OF_THE_LAYOUT = ("conflicting-repeats", "split-subject", "ids-missing")


class Sheets(Protocol):
    @property
    def files(self) -> tuple[Path, ...] | None: ...

    def sheet(self, layout: Layout) -> Sheet: ...


@dataclass(frozen=True)
class Detector:
    source: Sheets
    expected: Expected

    def readings(self, layout: Layout) -> list[Reading]:
        """The best first."""

        def again(**options: Any) -> list[Reading]:
            try:
                found = self.readings(layout.adding(**options))
            except LimitError:
                raise
            except AgreementError:
                return []
            given = {name: value for name, value in options.items() if value is not None}
            return [replace(reading, options={**given, **reading.options}) for reading in found]

        sheet = self.source.sheet(layout)
        view = View(sheet, self.expected, again)
        if sheet.export is not None:
            return with_file_names(view, [export_reading(sheet, sheet.export, self.expected)])
        if layout.remembered is not None:
            return finished_readings(view.without("ignore")) or [remembered_reading(sheet, layout.remembered)]
        return with_unnested(view, with_file_names(view, with_segments(view, _works)))

    def settled(self, layout: Layout, tried: bool = False) -> Reading:
        """The reading that goes ahead, or else an error with offers. With `tried`, it is first built on a sample."""
        found = self.readings(layout)
        reading = only_fit(found)
        if reading is not None and self.expected.wide and reading.options and reading.shape != "wide":
            found = [reading.doubted("it does not have a column for each rater"), *found[1:]]
            reading = None
        if reading is None:
            raise UnclearError(self.choice(layout, found))
        if tried:
            check(reading)
        return reading

    def choice(self, layout: Layout, found: list[Reading]) -> "Question":
        offers, sheet = tuple(islice(self.offers(layout, found), _MOST_OFFERS)), self.source.sheet(layout)
        columns = () if sheet.export or layout.has_marks else tuple(sheet.table.names)
        if offers:
            why = "; ".join(list(dict.fromkeys(offers[0].doubts))[:4]) or "more than one reading fits"
            shown = offers[:OFFERED]
            is_one = _differ_only_in_roles(shown)
            remedies = [
                Remedy(f"For {one.open_roles if is_one else one.description}, add", **one.options) for one in shown
            ]
        else:
            if found and found[0].merit >= _FAR_FETCHED:
                # What stands in the way of the best reading says more than that none works.
                check(found[0])
            names = listing((column.name for column in self.plain_columns(layout)), most=12)
            why = "; ".join([*(found[0].doubts[-1:] if found else ()), f"no reading fits its columns ({names})"])
            remedies = [
                Remedy("If each rater has a column, name them with", raters=...),
                Remedy("If each row is one rating, name its columns with", subject=..., rater=..., rating=...),
            ]
        sentence = f"It is not clear how to read this table: {why}."
        return Question(Notice(UNCLEAR if offers else NO_READING, "error", sentence, tuple(remedies)), offers, columns)

    def plain_columns(self, layout: Layout) -> list[ColumnRole]:
        """What can be said of each column without a reading."""
        view = View(self.source.sheet(layout), self.expected, lambda **_: [])
        return [
            ColumnRole(name, "set aside", view.aside[name])
            if name in view.aside
            else ColumnRole(name, "unclear", "fits no reading")
            for name in view.table.names
        ]

    def offers(self, layout: Layout, found: list[Reading]) -> Iterator[Reading]:
        """The readings whose options work when they are given alone. Faults in cells are left until one is chosen."""
        seen: list[Layout] = []
        for reading in _varied(found)[:_TRIED]:
            offer = self.confirmed(layout, reading) if reading.options and reading.merit >= _FAR_FETCHED else None
            if offer is not None and offer.sheet.layout not in seen:
                seen.append(offer.sheet.layout)
                yield offer

    def confirmed(self, layout: Layout, reading: Reading, depth: int = 1) -> Reading | None:
        try:
            found = self.readings(layout.adding(**reading.options))
            if (again := only_fit(found)) is None:
                # Its options may bring a further factor to light, which then takes its likeliest role.
                more = found and depth and replace(found[0], options={**reading.options, **found[0].options})
                return self.confirmed(layout, replace(more, doubts=reading.doubts), depth - 1) if more else None
            check(again, cells=False)
        except AgreementError:
            return None
        return replace(reading, sheet=again.sheet, reasons={**again.reasons, **reading.reasons})

    def completions(
        self, layout: Layout, options: Mapping[str, Any], depth: int = _FURTHER_QUESTIONS
    ) -> Iterator[Reading]:
        """The readings that work with these options, or with the answers to what their cells or sheets leave open."""
        try:
            yield replace(self.settled(layout.adding(**options), tried=True), options=options)
        except UnclearError as error:
            yield from (replace(offer, options={**options, **offer.options}) for offer in error.question.offers)
        except LimitError:
            raise
        except AgreementError as error:
            added = (
                {name: _joined(options.get(name), value) for name, value in remedy.options.items()}
                for remedy in (answers(error.notice) if depth else ())
            )
            # Each answer gets its turn, so that the readings of the first cannot crowd out the others.
            for turn in zip_longest(*(self.completions(layout, {**options, **one}, depth - 1) for one in added)):
                yield from (one.doubted(_first_sentence(error.notice)) for one in turn if one is not None)


class Question(NamedTuple):
    """With the `columns` among which the user may choose, if no offer is right."""

    notice: Notice
    offers: tuple[Reading, ...]
    columns: tuple[str, ...]


class UnclearError(AgreementError):
    """A front end that can ask its user finds the readings to choose from in `question`."""

    def __init__(self, question: Question) -> None:
        notice, offers, columns = question
        sentence = f"{notice.sentence} `inspect()` shows how each column was taken."
        if offers and columns and not _differ_only_in_roles(offers[:OFFERED]):
            sentence += (
                " If no offer is right, name the columns with `raters`, or with `subject`, `rater` and `rating`."
            )
        super().__init__(sentence, *notice.remedies, code=notice.code)
        self.question = question

    def __reduce__(self) -> tuple[Any, ...]:
        # The offers hold the whole table, which another process has no use for.
        return type(self), (self.question._replace(offers=()),), {"notice": self.notice}


def _differ_only_in_roles(offers: Sequence[Reading]) -> bool:
    return len(offers) > 1 and bool(offers[0].open_roles) and len({offer.outline for offer in offers}) == 1


def _varied(found: list[Reading]) -> list[Reading]:
    """The readings in an order that varies the offers: another shape among the first, then other sets of factors."""
    best = {reading.outline: reading for reading in reversed(found)}
    # Only the likeliest factors are offered in several roles before the others have had their turn.
    found = sorted(found, key=lambda one: best[one.outline] is not one and one.outline != found[0].outline)
    shapes = {reading.shape for reading in found[:OFFERED]}
    other = next((one for one in found if one.shape not in shapes and one.merit > max(found[0].merit - 3, 0)), None)
    first = found[:OFFERED] if other is None or len(shapes) > 1 else [*found[: OFFERED - 1], other]
    rest = [reading for reading in found if all(reading is not one for one in first)]
    return first + sorted(rest, key=lambda reading: best[reading.outline] is not reading)


def only_fit(found: list[Reading]) -> Reading | None:
    fits = [reading for reading in found if not reading.doubts]
    return fits[0] if len(fits) == 1 else None


def _works(found: list[Reading]) -> bool:
    if (reading := only_fit(found)) is None:
        return False
    try:
        check(reading, cells=False)
    except AgreementError:
        return False
    return True


def answers(notice: Notice) -> list[Remedy]:
    """The remedies that are input options, and need nothing more from the user."""
    return [
        remedy
        for remedy in notice.remedies
        if all(name in OPTIONS and value is not ... for name, value in remedy.options.items())
    ]


def _first_sentence(notice: Notice) -> str:
    text = notice.sentence.partition(". ")[0].rstrip(".")
    return text[:1].lower() + text[1:]


def _joined(earlier: Any, value: Any) -> Any:
    return [*earlier, *value] if isinstance(earlier, list) and isinstance(value, list) else value


def _is_a_slip(error: AgreementError, reading: Reading) -> bool:
    """A few double entries are a fault in the cells, and are asked about once the reading is chosen."""
    if not any(one.options.get("duplicates") == "drop" for one in error.notice.remedies):
        return False
    keys = sample_of(reading.sheet.table).select(reading.sheet.layout.role_columns())
    return bool(keys) and key_set(keys).is_unique


def check(reading: Reading, cells: bool = True) -> None:
    """Raise unless some variable can be built and has a subject with two ratings. Without `cells`, bad cells pass."""
    table = reading.sheet.table
    sample = table if reading.shape == "crosstab" or reading.sheet.layout.has_marks else sample_of(table)
    study, errors = study_of(replace(reading.sheet, table=sample)), []
    for name in study.variables[:_TRIED_VARIABLES]:
        try:
            ratings = study[name]
        except AgreementError as error:
            if not cells and (error.notice.code not in _OF_THE_LAYOUT or _is_a_slip(error, reading)):
                return
            errors.append(error)
            continue
        if (
            sample is not table
            or ratings.identity.sessions is not None
            or any(store.sizes.max(initial=0) > 1 for store in ratings.stores)
        ):
            return
    raise (
        errors[0]
        if errors
        else AgreementError("No subject has two ratings. Check that the subject ids match between raters.")
    )
