"""A file of weights."""

from pathlib import Path

import numpy as np

from agreekit._util.arrays import Floats
from agreekit._util.text import show
from agreekit.data.labels import label_array, loose_key, tidy
from agreekit.data.scale import LabelledMatrix
from agreekit.messages.errors import AgreementError
from agreekit.reading import formats
from agreekit.reading.formats.paths import naming
from agreekit.reading.layout import Layout


def read_matrix(path: Path) -> Floats | LabelledMatrix:
    """A square of numbers in the scale's order, or one with the labels above it and to its left, in any order."""
    with naming(path):
        grid, *_ = formats.tables_in(path, Layout()).values()
        grid = grid.take(grid.filled_rows)
        columns = [column for column in grid.columns if column.filled.any()]
        numbers = np.array([column.values() for column in columns], dtype=float).T
        if numbers.size and not np.isnan(numbers).any():
            return numbers
        if min(numbers.shape) > 1 and not np.isnan(numbers[1:, 1:]).any():
            sides = [columns[0].at(row) for row in range(1, grid.rows)], [column.at(0) for column in columns[1:]]
            if all(None not in side and len(set(map(loose_key, side))) == len(side) for side in sides):
                rows, heads = (label_array(tidy(show(label)) for label in side) for side in sides)
                return LabelledMatrix(rows, heads, numbers[1:, 1:])
        raise AgreementError(
            "A weight matrix holds a number for each pair of labels. Put each label once in its first row and once in "
            "its first column, or leave the labels out and follow the scale's order."
        )
