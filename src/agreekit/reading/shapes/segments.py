"""From a row for each segment, span, box or token, to one cell of marks for each subject and rater."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreekit._util.arrays import Bools, Floats, Ints, distinct_columns, stable_order
from agreekit._util.text import count, quote, show
from agreekit.data.labels import Marks, label_array, loose_key
from agreekit.data.scale import Scale
from agreekit.data.timelines import TIMED, Timeline
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.cells.labelled import Labelled
from agreekit.reading.cells.numerals import respelled_numbers, rough_number
from agreekit.reading.cells.positions import TAG, positions_in
from agreekit.reading.columns import Column
from agreekit.reading.layout import SEGMENTS
from agreekit.reading.rows.filters import Condition
from agreekit.reading.shapes.keys import Keys
from agreekit.reading.shapes.placing import Placed, length_column
from agreekit.reading.source import Sheet
from agreekit.reading.table import matching
from agreekit.reading.words import suggests

_UNUSED = ("scale", "categories", "separator", "blank_as", "frequency", "feature", "raters_in_rows", "duplicates")
_BY_LABEL = "A rater whose every row is left out would count as not having seen the subject, so `where` cannot pick"


@dataclass(frozen=True)
class Segments:
    """One variable's rows. `keys` has a subject, even where the table is about only one."""

    sheet: Sheet
    keys: Keys
    placed: Sequence[Placed]

    def gathered(self) -> Labelled:
        """The first row of each subject and rater has all their marks, and the other rows are gaps."""
        self._check_options()
        layout, table = self.sheet.layout, self.sheet.table
        # Labels are names, even where most of them are numbers.
        spelling = replace(self.sheet.spelling, layout=replace(layout, scale="nominal"))
        given = [spelling.blanked(one.column) for one in self.placed]
        found = [self._tagged(one) if layout.segments == "tags" else self._drawn(one) for one in given]
        named, notices = spelling.ratings([spelling.recoded(one) for one, _ in found], lambda _, at: self._where(at))
        # Where each rater has a column, an empty one says that this rater did not see the subject.
        needs_a_label = layout.segments == "tags" or self.placed[0].rater is not None
        places: dict[tuple[Marks, float | None], int] = {}
        codes = np.full((len(given), table.rows), -1)
        for own, column, labels, (_, corners) in zip(codes, given, named, found, strict=True):
            names = [*map(show, labels.labels.tolist()), None]
            marks = list(zip(*corners.tolist(), map(names.__getitem__, labels.codes.tolist()), strict=True))
            for rows in self._cells:
                if not needs_a_label or column.filled[rows].any():
                    kept = Marks(sorted(marks[row] for row in rows.tolist() if marks[row][-1] is not None))
                    length = self._length_at(rows[0]) if self._is_timed else None
                    own[rows[0]] = places.setdefault((kept, length), len(places))
        cells = [Timeline(kept, length) if self._is_timed else kept for kept, length in places]
        kind = TIMED if self._is_timed else "boxes" if layout.box else "spans"
        notices += self._on_unlabelled(given) + self._on_absent()
        scale = Scale(label_array(cells), stated_kind=kind)
        return Labelled(scale, list(np.where(codes < 0, len(cells), codes)), tuple(notices))

    @property
    def _is_timed(self) -> bool:
        return self.sheet.layout.segments in ("times", "units")

    def _check_options(self) -> None:
        layout = self.sheet.layout
        what = "boxes" if layout.box else SEGMENTS[str(layout.segments)]
        layout.refuse(what, *_UNUSED, *(() if self._is_timed else ("length",)))
        if layout.box or layout.segments == "tags":
            layout.refuse(what, "start", "stop", "segments" if layout.box else "absent_as")
        rated = [one.column.name for one in self.placed]
        if any(matching(one.column, rated) for one in Condition.all_of(layout.where)):
            raise AgreementError(
                f"{_BY_LABEL} labels here. To leave out a label, recode it to nothing, as in cry=.",
                Remedy("Name such labels in", recode=...),
                code="absent-or-left-out",
            )

    def _where(self, rows: Ints) -> str:
        table, files = self.sheet.table, self.sheet.files
        if table.origin is None:
            return table.where(rows) + (f" of {files[0].name}" if files else "")
        origin = table.find(table.origin)
        own = rows[origin.codes[rows] == origin.codes[rows[0]]]
        name = show(origin.at(rows[0]))
        return f"{table.where(own)} of {next((file.name for file in files if file.stem == name), name)}"

    def _refuse(self, wrong: Bools, fault: str, *remedies: Remedy) -> None:
        if wrong.any():
            raise AgreementError(f"In {self._where(np.flatnonzero(wrong))}, {fault}.", *remedies, code="bad-mark")

    @cached_property
    def _unit(self) -> Ints:
        """For each row, a number for the recording, text or image that it is about."""
        keys = self.keys
        parts = list(filter(None, (keys.subject, keys.session, keys.condition, keys.group, *keys.facets)))
        if unfilled := [one for one in (*parts, keys.rater) if one and one is not keys.group and not one.filled.all()]:
            names = [one.name for one in unfilled]
            self._refuse(
                ~unfilled[0].filled,
                f"{quote(names[0])} is empty",
                Remedy("If it is written once for a block of rows, add", fill_down=names),
                Remedy("To leave those rows out, add", where=[f"{name}!=" for name in names]),
            )
        return distinct_columns(np.array([one.codes for one in parts], dtype=np.int64))[1]

    @cached_property
    def _cells(self) -> list[Ints]:
        """The rows of each subject and rater, in the order of the table."""
        parts = [self._unit, *(one.codes for one in (self.keys.rater, self.keys.parent) if one)]
        cell = distinct_columns(np.array(parts, dtype=np.int64))[1]
        return np.split(stable_order(cell), np.cumsum(np.bincount(cell))[:-1])

    def _numbers(self, columns: Sequence[Column]) -> Floats:
        """Columns x rows, with NaN for an empty cell."""
        columns = list(map(self.sheet.spelling.blanked, columns))
        texts = (label for column in columns for label in column.labels.tolist() if isinstance(label, str))
        respelled = respelled_numbers(texts, self.sheet.layout.decimal, self.sheet.semicolons)
        values = np.array([positions_in(column, respelled) for column in columns])
        for column, own in zip(columns, values, strict=True):
            fault = f"{quote(column.name)} is neither a number nor a time such as 01:02:03.5"
            self._refuse(column.filled & ~np.isfinite(own), fault)
        return values

    @cached_property
    def _corners(self) -> Floats:
        """(2, rows) or for boxes (4, rows). Each mark ends at the first position after it."""
        layout, table = self.sheet.layout, self.sheet.table
        columns = table.select(layout.box or (*layout.columns_of("start"), *layout.columns_of("stop")))
        if len(columns) != (4 if layout.box else 2):
            raise AgreementError(
                "`box` takes four columns: left, top, right and bottom, or left, top, width and height."
                if layout.box
                else "`start` and `stop` take one column each, and go together.",
                code="bad-option",
            )
        corners = self._numbers(columns)
        low, high = np.split(corners, 2)
        if layout.box:
            high += low * np.array([[suggests(one.name, "size")] for one in columns[2:]])
            self._refuse(
                (high[0] <= low[0]) | (high[1] <= low[1]), "the box has no area. `box` is left, top, right and bottom"
            )
            return corners
        self._refuse(high[0] < low[0], f"{quote(columns[1].name)} is before {quote(columns[0].name)}")
        self._refuse(low[0] < 0, f"{quote(columns[0].name)} is below 0")
        if layout.segments != "times":
            are_times = Remedy("If these are times, use", segments="times")
            self._refuse((low[0] % 1 > 0) | (high[0] % 1 > 0), "a position is not a whole number", are_times)
        if layout.segments == "offsets":
            included = Remedy("If the last position belongs to the span, use", segments="tokens")
            self._refuse(high[0] == low[0], "the span has no length", included)
        elif layout.segments == "units" and not (low == 0).any():
            # The first paragraph lies between 0 and 1.
            low -= 1
        elif layout.segments != "times":
            high += 1
        return corners

    def _drawn(self, labels: Column) -> tuple[Column, Floats]:
        absent = loose_key(self.sheet.layout.absent_as)
        labels = labels.keeping(np.array([loose_key(one) != absent for one in labels.labels.tolist()], dtype=bool))
        lacking = np.isnan(self._corners).any(axis=0) & labels.filled
        self._refuse(lacking, f"{quote(labels.name)} has a label, but its position is missing")
        return labels, self._corners

    @cached_property
    def _lengths(self) -> Floats:
        """For each of the recordings, or NaN."""
        layout, lengths = self.sheet.layout, np.full(self._unit.max() + 1, math.nan)
        if column := length_column(self.sheet.table, layout):
            given = self._numbers([column])[0]
            np.fmax.at(lengths, self._unit, given)
            fault = f"{quote(column.name)} is less than in another row of the same recording"
            self._refuse(given < lengths[self._unit], fault, Remedy("If it is no length, add", ignore=[column.name]))
        elif layout.length is not None:
            lengths[:] = rough_number(layout.length)
        self._refuse(self._corners[1] > lengths[self._unit], "the segment stops after the recording's `length`")
        return lengths

    def _length_at(self, row: int) -> float | None:
        length = float(self._lengths[self._unit[row]])
        return None if math.isnan(length) else length

    def _require_one_order(self) -> None:
        """Tags are paired by their place. A column of words or numbers shows it if the raters' tokens are elsewhere."""
        for column in self.sheet.table.select(self.sheet.layout.ignore or ()):
            first: dict[int, dict[int, int]] = {}
            is_moved, compared = np.zeros(len(column.codes), dtype=bool), 0
            for rows in self._cells:
                codes, at, uses = np.unique(column.codes[rows], return_index=True, return_counts=True)
                own = dict(zip(codes[uses == 1].tolist(), at[uses == 1].tolist(), strict=True))
                if (earlier := first.setdefault(self._unit[rows[0]], own)) is not own:
                    moved = [place for code, place in own.items() if earlier.get(code, place) != place]
                    # A few values may meet by chance, as in a column of confidences.
                    is_moved[rows[moved]], compared = 2 * len(own.keys() & earlier) >= len(rows), compared + len(rows)
            if 2 * is_moved.sum() >= compared > 0 or (not column.is_numeric and is_moved.sum() > 1):
                self._refuse(is_moved, f"{quote(column.name)} shows that the tokens are not in another rater's order")

    def _tagged(self, tags: Column) -> tuple[Column, Floats]:
        """Each span's label and edges, in the row of its first token. An I that continues nothing starts a span."""
        texts = [show(label).strip() for label in tags.labels.tolist()]
        is_odd = np.array([*(not TAG.fullmatch(text) for text in texts), False])
        self._refuse(is_odd[tags.codes], f"{quote(tags.name)} holds no tag such as O, B-PER or I-PER")
        corners, tokens = np.full((2, len(tags.codes)), math.nan), dict[int, int]()
        for rows in self._cells:
            if not tags.filled[rows].any():
                continue
            if not tags.filled[rows].all():
                fault = f"{quote(tags.name)} has no tag, although other tokens of the same text have one"
                self._refuse(np.isin(np.arange(len(tags.codes)), rows) & ~tags.filled, fault)
            if tokens.setdefault(self._unit[rows[0]], len(rows)) != len(rows):
                fault = "this rater has another number of tokens for the text than an earlier one"
                self._refuse(np.isin(np.arange(len(tags.codes)), rows), fault)
            first, unfinished = 0, None
            for place, (row, code) in enumerate(zip(rows.tolist(), tags.codes[rows].tolist(), strict=True)):
                part, label = texts[code][0], texts[code][2:]
                if part in "IEL" and label == unfinished:
                    corners[1, first] += 1
                elif part != "O":
                    first, corners[:, row] = row, (place, place + 1)
                unfinished = label if part in "BI" else None
        self._require_one_order()
        labels = tags.relabelled(text[2:] or None for text in texts)
        return replace(labels, codes=np.where(np.isnan(corners[0]), len(labels.labels), labels.codes)), corners

    def _on_unlabelled(self, given: Sequence[Column]) -> list[Notice]:
        layout = self.sheet.layout
        if layout.segments == "tags" or len(layout.rating or ()) != 1 or "*" in str(layout.rating):
            return []
        if not len(rows := np.flatnonzero(~given[0].filled & np.isfinite(self._corners).any(axis=0))):
            return []
        return [warning("no-label", f"Left out {count(len(rows), 'mark')} with no label ({self._where(rows)}).")]

    def _on_absent(self) -> list[Notice]:
        layout, rater = self.sheet.layout, self.keys.rater
        if rater is None or layout.segments == "tags":
            return []
        if not (absent := (self._unit.max() + 1) * np.count_nonzero(rater.uses) - len(self._cells)) > 0:
            return []
        # A recording seldom lacks every code, but a text or a part of the codes may well have nothing to mark.
        say = note if self._is_timed and not (layout.where or layout.variable or self.keys.group) else warning
        sentence = (
            f"In {count(absent, 'case')}, a rater has no row for a subject. That was taken as not having seen it."
        )
        return [say("no-rows", sentence, Remedy("If every rater saw every subject, add", absent_as="nothing"))]
