"""From a table to its readings. One goes ahead if it is the only one that fits; else the best few are offered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from agreekit.errors import AgreementError, LimitError
from agreekit.notices import Notice, Remedy
from agreekit.reading.detect.account import ColumnRole
from agreekit.reading.detect.exported import export_reading
from agreekit.reading.detect.proposals import proposed
from agreekit.reading.detect.reading import Expected, Reading, View
from agreekit.reading.detect.sampling import sample_of
from agreekit.reading.layout import OPTIONS, Layout
from agreekit.reading.shapes import study_of
from agreekit.reading.source import Sheet
from agreekit.records import record
from agreekit.text import listing

UNCLEAR, NO_READING = "unclear-layout", "no-reading"
OFFERED = 4
_TRIED = 12
# A reading with less merit than this would be poor advice.
_FAR_FETCHED = -1.5
_TRIED_VARIABLES = 3
_FURTHER_QUESTIONS = 3


class Sheets(Protocol):
    @property
    def files(self) -> tuple[Path, ...] | None: ...

    def sheet(self, layout: Layout) -> Sheet: ...


@record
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
            return [replace(reading, options={**options, **reading.options}) for reading in found]

        sheet = self.source.sheet(layout)
        if sheet.export is not None:
            return [export_reading(sheet, sheet.export, self.expected)]
        return proposed(View(sheet, self.expected, again))

    def settled(self, layout: Layout, tried: bool = False) -> Reading:
        """The reading that goes ahead, if `tried` only once it has been built on a sample."""
        found = self.readings(layout)
        reading = only_fit(found)
        if reading is not None and self.expected.wide and reading.options and reading.shape != "wide":
            found = [reading.doubted("it does not have a column for each rater"), *found[1:]]
            reading = None
        if reading is None:
            offers = self.offers(layout, found)
            if found and not offers and found[0].merit >= _FAR_FETCHED:
                # What stands in the way of the best reading says more than that none works.
                _try(found[0])
            notice = self.choice(layout, offers, found[0].doubts if found else ())
            raise AgreementError(
                f"{notice.sentence} `inspect()` shows how each column was taken.", *notice.remedies, code=notice.code
            )
        if tried:
            _try(reading)
        return reading

    def choice(self, layout: Layout, offers: Sequence[Reading], doubts: Sequence[str] = ()) -> Notice:
        if offers:
            why = "; ".join(list(dict.fromkeys(offers[0].doubts))[:4]) or "more than one reading fits"
            remedies = [Remedy(f"For {offer.description}, add", **offer.options) for offer in offers]
        else:
            why = (
                "no reading fits its columns "
                f"({listing((column.name for column in self.plain_columns(layout)), most=12)})"
            )
            why = "; ".join([*doubts[-1:], why])
            remedies = [
                Remedy("If each rater has a column, name them with", raters=...),
                Remedy("If each row is one rating, name its columns with", subject=..., rater=..., rating=...),
            ]
        return Notice(
            UNCLEAR if offers else NO_READING,
            "error",
            f"It is not clear how to read this table: {why}.",
            tuple(remedies),
        )

    def plain_columns(self, layout: Layout) -> list[ColumnRole]:
        """What can be said of each column without a reading."""
        view = View(self.source.sheet(layout), self.expected, lambda **_: [])
        return [
            ColumnRole(name, "set aside", view.aside[name])
            if name in view.aside
            else ColumnRole(name, "unclear", "fits no reading")
            for name in view.table.names
        ]

    def offers(self, layout: Layout, found: list[Reading]) -> list[Reading]:
        """Each has been read again from its own options alone, and built on a sample."""
        tried = (
            replace(offer, description=reading.description + offer.description, doubts=(*reading.doubts, *offer.doubts))
            for reading in _varied(found)[:_TRIED]
            if reading.options and reading.merit >= _FAR_FETCHED
            for offer in islice(self.completions(layout, reading.options, described=False), 1)
        )
        distinct: list[Reading] = []
        for offer in tried:
            if not any(offer.sheet.layout == other.sheet.layout for other in distinct):
                distinct.append(offer)
            if len(distinct) == OFFERED:
                break
        return distinct

    def completions(
        self, layout: Layout, options: Mapping[str, Any], described: bool = True, depth: int = _FURTHER_QUESTIONS
    ) -> Iterator[Reading]:
        """The readings that work with these options, or with the answers to what they still leave open."""
        try:
            found = self.readings(layout.adding(**options))
            if (reading := only_fit(found)) is None:
                offers = self.offers(layout.adding(**options), found) if described else []
                yield from (replace(offer, options={**options, **offer.options}) for offer in offers)
                return
            _try(reading)
        except LimitError:
            raise
        except AgreementError as error:
            for remedy in answers(error.notice) if depth else ():
                merged = {
                    **options,
                    **{name: _joined(options.get(name), value) for name, value in remedy.options.items()},
                }
                for one in self.completions(layout, merged, described, depth - 1):
                    yield replace(one, doubts=(*one.doubts, _first_sentence(error.notice)))
            return
        yield replace(reading, description=reading.description * described, options=options)


def _varied(found: list[Reading]) -> list[Reading]:
    """The last offer goes to the best reading of another shape, so that one shape cannot take them all."""
    shapes = {reading.shape for reading in found[:OFFERED]}
    other = next((reading for reading in found if reading.shape not in shapes and reading.merit >= _FAR_FETCHED), None)
    if other is None or len(shapes) > 1:
        return found
    return [*found[: OFFERED - 1], other, *(reading for reading in found[OFFERED - 1 :] if reading is not other)]


def only_fit(found: list[Reading]) -> Reading | None:
    fits = [reading for reading in found if not reading.doubts]
    return fits[0] if len(fits) == 1 else None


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


def _try(reading: Reading) -> None:
    """Raises unless some variable can be built, and has a subject that was rated twice."""
    table = reading.sheet.table
    sample = table if reading.shape == "crosstab" else sample_of(table)
    study, errors = study_of(replace(reading.sheet, table=sample)), []
    for name in study.variables[:_TRIED_VARIABLES]:
        try:
            ratings = study[name]
        except AgreementError as error:
            errors.append(error)
            continue
        if (
            sample is not table
            or ratings.identity.sessions is not None
            or any(store.sizes.max() > 1 for store in ratings.stores)
        ):
            return
    raise (
        errors[0]
        if errors
        else AgreementError("No subject has two ratings. Check that the subject ids match between raters.")
    )
