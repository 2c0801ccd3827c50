"""What has to be known about a sheet before, or besides, the values that calamine reads from it."""

from dataclasses import dataclass, field
from typing import Any
from zipfile import ZipFile

from agreekit._util import limits
from agreekit._util.text import count, quote
from agreekit.messages.errors import LimitError
from agreekit.reading.table import is_too_sparse, require_cells

UNCALCULATED = "#UNCALCULATED!"
# calamine sets memory aside for every cell up to the last one, and Python then points to each.
_CELL_BYTES = 40

Cell = tuple[int, int]
Range = tuple[Cell, Cell]


@dataclass(frozen=True)
class Survey:
    """Cells are (row, column), counted from 0. `corrections` holds the values that calamine loses."""

    rows: int
    columns: int
    filled_cells: int
    filled_columns: int
    merged: list[Range] = field(default_factory=list)
    corrections: dict[Cell, Any] = field(default_factory=dict)

    def require_compact(self, sheet: str) -> None:
        cells = self.rows * self.columns
        if self.columns - self.filled_columns > limits.EMPTY_COLUMNS or is_too_sparse(
            cells, self.filled_cells, _CELL_BYTES
        ):
            raise LimitError(
                f"Sheet {quote(sheet)} reaches to cell {cell_name((self.rows - 1, self.columns - 1))}, but nearly all "
                f"of its {count(cells, 'cell')} are empty. Delete any stray cells far from the table, or copy the "
                "table to a new workbook. If the table really is this large, save it as CSV."
            )
        require_cells(cells)


def cell_name(cell: Cell) -> str:
    letters, rest = "", cell[1] + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{cell[0] + 1}"


def unpacked(archive: ZipFile, name: str) -> bytes:
    limits.require(archive.getinfo(name).file_size, limits.FILE_BYTES, "bytes in memory", "Save the table as CSV.")
    return archive.read(name)
