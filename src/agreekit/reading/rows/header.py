"""Finding the header, if there is one, in a grid of cells. It may take several rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from math import isfinite
from typing import Any

import numpy as np

from agreekit._util.arrays import Bools, Ints
from agreekit._util.text import listing, quote, show
from agreekit.data.labels import MISSING_WORDS, loose_key, tidy
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy, note
from agreekit.reading.cells.numerals import rough_number
from agreekit.reading.layout import Layout
from agreekit.reading.table import Table, distinct_names, name_key
from agreekit.reading.words import family, suggests

_ROWS_SEARCHED = 40
_ROWS_SAMPLED = 400
_CELLS_SAMPLED = 20_000
_FEW = 4
Row = list[Any]

_ROWS_ABOVE_NAMES = 12


@dataclass(frozen=True)
class _Votes:
    """How many of a row's cells look like a column's name, and how many like its values."""

    names: int
    values: int


def with_header(grid: Table, layout: Layout) -> tuple[Table, int | None]:
    """The rows of data under their column names, and the header's row number."""
    grid = grid.take(grid.lines > layout.skip)
    filled, rows, head, first = _top_of(grid, layout)
    if first >= len(filled):
        raise AgreementError(f"It has no rows of ratings below {quote(listing(filter(None, rows[-1])))}.")
    if skipped := [place for place in range(first) if place not in head]:
        example = next(cell for cell in rows[skipped[0]] if cell is not None)
        grid = grid.noting(
            note("rows-aside", f"Set aside {grid.where(filled[skipped])} above the ratings ({quote(example)}).")
        )
    is_body = grid.lines >= grid.lines[filled[first]]
    _refuse_other_header(grid, filled[list(head)], is_body)
    # One row of names is told from ratings later, with more care, since A and B may be both.
    for row in filled[list(head)] if len(head) > 1 else ():
        if (again := is_body & _copies(grid, row)).any():
            grid = grid.noting(note("rows-aside", f"Set aside {grid.where(again)}: the header again."))
            is_body &= ~again
    table = _without_banners(replace(grid.take(is_body), kept=None))
    if not head:
        found = note("no-header", "Found no header, so the first row counts as ratings.")
        return table.noting(found) if layout.header is None else table, None
    joined = _joined_names(rows[head.start : head.stop])
    typed = [name or made_up for name, made_up in zip(joined, table.names, strict=True)]
    names = distinct_names(typed)
    if renamed := [quote(new) for new, old in zip(names, typed, strict=True) if new != old]:
        table = table.noting(
            note("repeated-names", f"The header repeats names; the later columns are called {listing(renamed)}.")
        )
    columns = tuple(replace(column, name=name) for column, name in zip(table.columns, names, strict=True))
    return replace(table, columns=columns, named=True), int(grid.lines[filled[head[-1]]])


def header_lines(grid: Table, layout: Layout) -> Ints:
    filled, _, head, _ = _top_of(grid := grid.take(grid.lines > layout.skip), layout)
    return grid.lines[filled[list(head)]]


def _top_of(grid: Table, layout: Layout) -> tuple[Ints, list[list[Any]], range, int]:
    """The filled rows, the cells of the first of them, and among them the header's and the first of data."""
    filled = np.flatnonzero(grid.filled_rows)
    if not len(filled):
        raise AgreementError("It is empty.")
    top = filled[: min(_ROWS_SAMPLED, max(_ROWS_SEARCHED + 10, _CELLS_SAMPLED // len(grid.columns)))]
    rows = list(map(list, zip(*(column.cells(top) for column in grid.columns), strict=True)))
    return filled, rows, *_header_rows(rows, grid.lines[top].tolist(), layout)


def _copies(grid: Table, row: int) -> Bools:
    return np.asarray(np.all([column.codes == column.codes[row] for column in grid.columns], axis=0))


def _refuse_other_header(grid: Table, head: Ints, is_body: Bools) -> None:
    """Under a second header with other names, or in another order, a column is another rater's."""
    ids = grid.columns[0]
    row = next((int(row) for row in head if ids.filled[row]), None)
    # A heading that is a word of its own stands nowhere else among ids, as A may among labels.
    if row is None or len(str(ids.at(row))) < 2 or not (again := is_body & (ids.codes == ids.codes[row])).any():
        return
    places = np.flatnonzero(again)
    others = (places + own - row for own in head)
    if 2 * len(ids.labels) > grid.rows and not all(
        _copies(grid, own)[at.clip(0, grid.rows - 1)].all() for own, at in zip(head, others, strict=True)
    ):
        raise AgreementError(
            f"The header starts again in {grid.where(again)}, but with other names or in another order. Give each "
            "rater one column, or put each block on a sheet of its own.",
            code="second-header",
        )


def _without_banners(table: Table) -> Table:
    """Text such as "excluded" that is merged across a row is nobody's rating."""
    if not table.banners:
        return table
    found = [np.array([one in table.banners for one in column.labels.tolist()], bool) for column in table.columns]
    words = dict.fromkeys(word for column, own in zip(table.columns, found, strict=True) for word in column.labels[own])
    columns = tuple(column.keeping(~own) for column, own in zip(table.columns, found, strict=True))
    sentence = (
        f"Read {listing(map(quote, words))} as a gap, since it stands only in cells that are merged across a row."
    )
    return replace(table, columns=columns).noting(note("banners", sentence)) if words else table


def _header_rows(rows: list[Row], lines: list[int], layout: Layout) -> tuple[range, int]:
    """The places of the header's rows, and of the first row of data."""
    if layout.header_rows not in (None, 1):
        # A title has the first cell of its row, and no other.
        start = next((at for at, row in enumerate(rows) if any(cell is not None for cell in row[1:])), 0)
        return range(start, min(start + layout.header_rows, len(rows))), start + layout.header_rows
    is_open = layout.header_rows is None and layout.header is not False and not layout.crosstab
    if is_open and (upper := _upper_header_row(rows)) is not None:
        # pandas writes the name of the ids in a third row.
        third = rows[upper + 2][0] is not None and not any(cell is not None for cell in rows[upper + 2][1:])
        return range(upper, upper + 2), upper + 2 + third
    head, first = _Top(rows, lines, layout).locate(layout.header if layout.header_rows is None else True)
    return range(0) if head is None else range(head, head + 1), first


class _Top:
    """The first rows of a grid, without the empty ones."""

    def __init__(self, rows: list[Row], lines: list[int], layout: Layout) -> None:
        self.rows, self.lines, self.layout = rows, lines, layout
        self.columns = [
            [cell for cell in cells if cell is not None and loose_key(cell) not in MISSING_WORDS]
            for cells in zip(*rows, strict=True)
        ]
        self.sets_of_cells = Counter(map(frozenset, rows))
        self.uses = Counter(loose_key(cell) for cells in self.columns for cell in cells)
        self.numbers = [sorted(filter(isfinite, map(rough_number, cells))) for cells in self.columns]
        self.numeric = [
            2 * len(numbers) >= len(cells) and bool(numbers)
            for numbers, cells in zip(self.numbers, self.columns, strict=True)
        ]
        self.categorical = [len(cells) >= 2 * len(set(cells)) - 2 > 0 for cells in self.columns]
        self.among_numbers = Counter(
            key
            for row in set(map(tuple, rows))
            if any(numeric and isfinite(rough_number(cell)) for cell, numeric in zip(row, self.numeric, strict=True))
            for key in set(map(loose_key, row))
        )
        named = (*layout.key_columns(), *(layout.raters or ()), *(layout.rating or ()))
        self.wanted = {name_key(name) for name in named if isinstance(name, str) and not name.isdecimal()}

    def locate(self, header: bool | None) -> tuple[int | None, int]:
        """The places of the header and of the first row of data."""
        votes: list[_Votes] = []
        for row in self.rows[:_ROWS_SEARCHED]:
            vote = self._votes(row)
            if vote.values > vote.names:
                break
            votes.append(vote)
        width = sum(2 * len(cells) > len(self.rows) - len(votes) for cells in self.columns)
        # A header may leave its corner empty, above a column of row numbers.
        corners = [row[0] is None and None not in row[1:] for row in self.rows[: len(votes)]]
        fullness = [len(set(row) - {None}) + corner for row, corner in zip(self.rows, corners, strict=False)]
        # A form repeats its questions for each subject, so only equal neighbours, which are merged cells, count once.
        runs = [
            sum(cell is not None for cell, _ in groupby(row)) + one
            for row, one in zip(self.rows, corners, strict=False)
        ]
        full = [place for place, filled in enumerate(runs) if filled >= min(2, width) and 2 * filled >= width]
        if header is False:
            return None, full[0] if full else len(votes)
        if not full:
            first = len(votes)
            is_header = first < len(self.rows) and (header or self._labels_are_header(first))
            return (first, first + 1) if is_header else (None, first)
        head = self._best(full, fullness, votes)
        words = [
            cell
            for cell, numeric in zip(self.rows[head], self.numeric, strict=True)
            if cell is not None and not numeric
        ]
        repeats_itself = len(set(words)) < len(words) and not self._is_telling(self.rows[head])
        if header is None and (repeats_itself or votes[head].values == votes[head].names > 0):
            raise self._unclear(head)
        first = head + 1
        while first < len(votes) and (self._is_units(self.rows[first]) or self._describes_columns(self.rows[first])):
            first += 1
        return head, first

    def _votes(self, row: Row) -> _Votes:
        if self._is_telling(row):
            return _Votes(len(row), 0)
        if numbered := self._numbered_columns(row):
            return _Votes(len(row), 0) if numbered > _FEW else _Votes(1, 1)
        # A header that is repeated further down does not make its names into labels.
        own = Counter(map(loose_key, row))
        copies = (
            self.rows.count(row)
            if all(isinstance(cell, str) and len(cell) > 1 for cell in row) and max(own.values()) == 1
            else 1
        )
        if 4 * copies > len(self.rows):
            copies = 1
        names = values = 0
        for place, cell in enumerate(row):
            if cell is None:
                continue
            key, number = loose_key(cell), rough_number(cell)
            if self.numeric[place] and not isfinite(number) and key not in MISSING_WORDS:
                # Text that stands beside numbers in many rows is a label.
                is_label = self.among_numbers[key] > _FEW
                names, values = names + (not is_label), values + is_label
            elif (
                key in MISSING_WORDS
                or self.uses[key] > own[key] * copies
                or (
                    self.numeric[place]
                    and (self.layout.counts or self.layout.crosstab or self._is_in_range(place, number))
                )
            ):
                values += 1
            else:
                names += self.categorical[place] or isfinite(number)
        return _Votes(names, values)

    def _numbered_columns(self, row: Row) -> int:
        """How many columns are headed 1, 2, 3 and so on, if a word heads another column of numbers."""
        numbers = list(filter(isfinite, map(rough_number, row)))
        if len(numbers) < 2 or numbers[0] not in (0, 1) or (np.diff(numbers) != 1).any():
            return 0
        has_word = any(
            numeric and self.uses[loose_key(cell)] == 1 and not isfinite(rough_number(cell))
            for cell, numeric in zip(row, self.numeric, strict=True)
        )
        return len(numbers) if has_word else 0

    def _is_telling(self, row: Row) -> bool:
        """Whether the row has the name of an id column, or one that the user gave."""
        if sum(cell is not None for cell in row) < 2:
            return False
        copies = self.sets_of_cells[frozenset(row)]
        for place, cell in enumerate(row):
            if isinstance(cell, str):
                plain_name = not any(map(str.isdigit, cell)) and suggests(cell, "id", "thing", "person", "rater")
                if (plain_name or name_key(cell) in self.wanted) and self.columns[place].count(cell) <= copies:
                    return True
        return False

    def _is_in_range(self, place: int, number: float) -> bool:
        others = list(self.numbers[place])
        others.remove(number)
        room = max(others[-1] - others[0], 1 if number % 1 == 0 else 0) * (1 + 8 / len(others)) if others else 0
        return len(others) < 3 or others[0] - room <= number <= others[-1] + room

    def _best(self, full: list[int], fullness: list[int], votes: list[_Votes]) -> int:
        def merit(place: int) -> tuple[bool, bool, int, bool]:
            row = self.rows[place]
            series = Counter(family(cell) for cell in row if isinstance(cell, str) and len(cell) < 20)
            in_series = any(name is not None and size > 1 for name, size in series.items()) and fullness[place] > 1
            after_gap = place > 0 and self.lines[place] - self.lines[place - 1] > 1
            return (
                self._is_telling(row) and fullness[place] >= max(fullness) - 1,
                fullness[place] == max(fullness),
                in_series,
                after_gap,
            )

        # A survey program ends its header with a row of JSON, and has the columns' names at the top.
        if len(full) > 1 and all(str(cell).startswith('{"') for cell in self.rows[full[-1]] if cell is not None):
            return full[0]
        best = max(full, key=merit)
        for place in full:
            if (
                place > best
                and merit(place) == merit(best)
                and votes[place].names > 1
                and not self._is_units(self.rows[place])
            ):
                raise AgreementError(
                    f"Both row {self.lines[best]} and row {self.lines[place]} look like a header.",
                    Remedy("If the lower one is the header, add", skip=self.lines[place] - 1),
                    Remedy("If they are one header, add", skip=self.lines[best] - 1, header_rows=place - best + 1),
                    Remedy("If both hold ratings, add", header=False),
                    code="unclear-header",
                )
        return best

    def _is_units(self, row: Row) -> bool:
        cells = [(place, cell) for place, cell in enumerate(row) if cell is not None]
        return len(cells) > 1 and all(
            self.numeric[place] and not isfinite(rough_number(cell)) and loose_key(cell) not in MISSING_WORDS
            for place, cell in cells
        )

    def _describes_columns(self, row: Row) -> bool:
        """Survey programs put the questions' wording and their own codes in further rows under the names."""
        cells = [(place, cell) for place, cell in enumerate(row) if cell is not None]
        out_of_place = [self.numeric[place] or self.categorical[place] for place, _ in cells]
        top = Counter(loose_key(cell) for other in self.rows[:3] for cell in other)
        keys = [loose_key(cell) for _, cell in cells]
        found_nowhere_else = sum(self.uses[key] <= top[key] for key in keys)
        return (
            sum(out_of_place) > 1
            and len(cells) >= sum(map(bool, self.columns)) - 1
            and any(self.numeric[place] or len(str(cell)) > 20 for place, cell in cells)
            and all(isinstance(key, str) and key not in MISSING_WORDS for key in keys)
            and found_nowhere_else >= 0.9 * len(keys)
        )

    def _labels_are_header(self, place: int) -> bool:
        """Whether a row that could be ratings, such as 1,2,3 or A,B,C, names the columns instead."""
        row, below = self.rows[place], self.rows[place + 1 :]
        used = [at for at, cells in enumerate(self.columns) if cells]
        if len(used) < 2 or not below:
            return False
        corner = row[used[0]]
        has_corner = corner is None or (not isfinite(rough_number(corner)) and self.uses[loose_key(corner)] == 1)
        cells = [row[at] for at in (used[1:] if has_corner else used)]
        if self.layout.crosstab:
            return has_corner or len(below) == len(used) or not all(isfinite(rough_number(cell)) for cell in cells)
        steps = {second - first for first, second in pairwise(map(_ordinal, cells))}
        if self.layout.counts and steps and (min(steps) > 0 or steps == {-1}):
            totals = {
                sum(filter(isfinite, map(rough_number, [other[at] for at in used[has_corner:]]))) for other in below
            }
            if len(totals) == 1 and sum(map(rough_number, cells)) not in totals:
                return True
            if len(totals) > 1 or steps == {1}:
                raise self._unclear(place)
        if steps != {1} or _ordinal(cells[0]) not in (0, 1, ord("a")):
            return False
        starts = [rough_number(other[used[0]]) for other in [row, *below[:5]]]
        if len(starts) > 3 and all(second - first == 1 for first, second in pairwise(starts)):
            return False
        if (
            corner is None
            and all(other[used[0]] is not None for other in below)
            and len(set(self.columns[used[0]])) == len(below)
        ):
            return True
        raise self._unclear(place)

    def _unclear(self, place: int) -> AgreementError:
        cells = listing(cell for cell in self.rows[place] if cell is not None)
        return AgreementError(
            f"Row {self.lines[place]} ({cells}) could be a header or ratings.",
            Remedy("If it is the header, add", header=True),
            Remedy("If it holds ratings, add", header=False),
            code="unclear-header",
        )


def _ordinal(cell: Any) -> float:
    """A number as itself and a single letter by its place in Unicode."""
    key = loose_key(cell)
    return float(ord(key)) if isinstance(key, str) and len(key) == 1 else rough_number(cell)


def _joined_names(rows: Sequence[Row]) -> list[str | None]:
    """A cell of an upper row also stands over the empty cells to its right."""
    upper = [_spread(row) for row in rows[:-1]]
    names = []
    for place, own in enumerate(rows[-1]):
        above = [spread[place] if own is not None else row[place] for spread, row in zip(upper, rows, strict=False)]
        parts = dict.fromkeys(tidy(show(cell)) for cell in (*above, own) if cell is not None)
        names.append(" ".join(parts) or None)
    return names


def _spread(row: Row) -> Row:
    return list(accumulate(row, lambda left, cell: left if cell is None else cell))


def _upper_header_row(rows: Sequence[Row]) -> int | None:
    """The place of a row that tells apart the names which repeat in the row below it."""
    for place in range(min(_ROWS_ABOVE_NAMES, len(rows) - 2)):
        upper, lower = rows[place], rows[place + 1]
        times, spread = Counter(cell for cell in lower if cell is not None), _spread(upper)
        # A block of names belongs to the header whole, even if some of them are spelled otherwise in the next block.
        blocks = {spread[at] for at, cell in enumerate(lower) if times[cell] > 1}
        repeated = [at for at, cell in enumerate(lower) if cell is not None and spread[at] in blocks]
        pairs = [(spread[at], lower[at]) for at in repeated]
        spans = Counter(above for above, _ in pairs)
        if len(repeated) < 4 or len(set(pairs)) < len(pairs) or None in spans or min(spans.values()) < 2:
            continue
        labels = {loose_key(row[at]) for row in rows[place + 2 :] if row not in (upper, lower) for at in repeated}
        if any(loose_key(above) in labels for above in spans):
            continue
        # Where the lower names could be ratings, as 1 and 2 could, the shape of the upper row has to tell.
        are_names = all(isinstance(key := loose_key(name), str) and key not in labels for _, name in pairs)
        has_corner = (upper[0] is None) != (lower[0] is None) or (0 not in repeated and upper[0] == lower[0])
        # Below a row that names each column, a row with gaps and one with a tie are ratings.
        is_top = not place or len(set(rows[place - 1][1:]) - {None}) < len(lower) - 1
        if are_names or (is_top and (has_corner or any(upper[at] is None for at in repeated))):
            return place
    return None
