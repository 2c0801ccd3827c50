"""Whether a table fits in memory, from counts alone."""

from agreekit._util import limits

# A cell's code, and the masks that are made from it later.
_CODED_CELL_BYTES = 8


def require_cells(cells: int) -> None:
    remedy = "Pass the ratings as a Polars LazyFrame or another lazy table, or as counts."
    limits.require(cells, limits.CELLS, "cells in memory", remedy)


def is_too_sparse(cells: int, given: int, cell_bytes: int = _CODED_CELL_BYTES) -> bool:
    """Whether a grid of `cells` takes far more memory than the `given` ones warrant."""
    return cells * cell_bytes > max(limits.SPARSE_BYTES, given * limits.SPARSE_BYTES_PER_CELL)
