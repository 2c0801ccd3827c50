"""Who gave which category code to which row: the one layout that every estimator reads.

Shapes are written with these sizes: `rows` of the store, `raters`, `categories`, and a block's `slots` and `length`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agreekit._util.arrays import (
    CACHE_CELLS,
    Array,
    Bools,
    Floats,
    Ints,
    are_equal,
    binned,
    code_type,
    distinct_columns,
    ones,
    runs,
    spans,
    stable_order,
    true_in_columns,
)

# A grid with up to this many cells per rating is smaller and faster than a list of ratings.
_DENSE_CELLS_PER_RATING = 4
_MANY_COUNTS = 50
# Finding the equal ones among so few rows takes longer than working on each.
FEW_ROWS = 100


@dataclass(frozen=True)
class Block:
    """Rows with the same number of slots. Arrays are slots x rows, or slots x 1 when all rows share them.

    A wide table is one block whose slots are the raters. A crowd is one block for each number of ratings, with a
    rater per cell, ascending down the slots. A table of counts has a slot per category and `counts` per cell.
    """

    rows: slice | Ints  # (length,): the store's row for each column of the cells
    codes: Ints  # (slots, length), or (slots, 1) for counts
    raters: Ints  # (slots, length), or (slots, 1) for a grid and for counts
    counts: Ints | None = None  # (slots, length)

    @property
    def slots(self) -> int:
        return len(self.codes)

    @property
    def length(self) -> int:
        return self.rows.stop - self.rows.start if isinstance(self.rows, slice) else len(self.rows)

    def part(self, which: slice | Ints, rows: slice | Ints | None = None) -> "Block":
        """Some of the rows, under their present row numbers or under `rows`."""
        length = self.length
        if rows is None and isinstance(which, slice) and which.stop - which.start == length:
            return self

        def cut(cells: Ints) -> Ints:
            if cells.shape[1] != length:
                return cells
            return cells[:, which] if isinstance(which, slice) else cells.take(which, axis=1)

        if rows is None:
            if not isinstance(self.rows, slice):
                rows = self.rows[which]
            elif isinstance(which, slice):
                rows = slice(self.rows.start + which.start, self.rows.start + which.stop)
            else:
                rows = self.rows.start + which
        return Block(rows, cut(self.codes), cut(self.raters), None if self.counts is None else cut(self.counts))


@dataclass(frozen=True)
class Store:
    """Rows of category codes, each standing for `frequency` subjects. The code `categories` marks a gap."""

    blocks: tuple[Block, ...]
    frequency: Floats  # (rows,)
    categories: int
    raters: tuple[str, ...] | None

    @classmethod
    def from_grid(
        cls, codes: Ints, categories: int, raters: tuple[str, ...], frequency: Floats | None = None
    ) -> "Store":
        """From `codes` of shape (raters, rows), and a `frequency` of shape (rows,)."""
        rows = codes.shape[1]
        block = Block(slice(0, rows), codes, np.arange(len(codes))[:, None])
        return cls((block,), ones(rows) if frequency is None else frequency, categories, raters)

    @classmethod
    def from_counts(cls, counts: Ints, frequency: Floats | None = None) -> "Store":
        """From `counts` of shape (categories, rows), and a `frequency` of shape (rows,)."""
        categories, rows = counts.shape
        frequency = ones(rows) if frequency is None else frequency
        if categories > _MANY_COUNTS:
            sizes = counts.sum(axis=0, dtype=np.int64)
            if 0 < _DENSE_CELLS_PER_RATING * sizes.max(initial=0) < categories:
                # Most counts are zero, so a slot for each rating is less work than one for each category.
                row, code = np.divmod(np.flatnonzero(counts.T != 0), categories)
                row, code = np.repeat([row, code], counts[code, row].astype(np.intp), axis=1)
                slot = np.arange(len(row)) - (np.cumsum(sizes) - sizes)[row]
                return cls.from_entries(row, slot, code, frequency, categories, ("",) * int(sizes.max())).anonymous()
        codes = np.arange(categories)[:, None]
        block = Block(slice(0, rows), codes, np.zeros_like(codes), counts)
        return cls((block,), frequency, categories, None)

    @classmethod
    def from_entries(
        cls, row: Ints, rater: Ints, code: Ints, frequency: Floats, categories: int, raters: tuple[str, ...]
    ) -> "Store":
        """From `row`, `rater` and `code`, each of shape (ratings,), with no pair of a row and a rater twice."""
        rows = len(frequency)
        if rows * len(raters) <= _DENSE_CELLS_PER_RATING * len(code):
            grid = np.full((len(raters), rows), categories, dtype=code_type(categories))
            grid[rater, row] = code
            return cls.from_grid(grid, categories, raters, frequency)
        order = row.astype(code_type(rows * len(raters)))
        order *= len(raters)
        order = stable_order(np.add(order, rater, out=order, casting="unsafe"))
        code, rater = code.astype(code_type(categories), copy=False).take(order), rater.take(order)
        del order
        sizes = np.bincount(row, minlength=rows)
        starts = np.cumsum(sizes) - sizes
        by_size = stable_order(sizes)
        blocks = []
        for members in np.split(by_size, np.flatnonzero(np.diff(sizes[by_size])) + 1):
            if size := int(sizes[members].max(initial=0)):
                codes, owners = (sliding_window_view(one, size)[starts[members]].T for one in (code, rater))
                blocks.append(Block(members, np.ascontiguousarray(codes), np.ascontiguousarray(owners, np.int32)))
        return cls(tuple(blocks), frequency, categories, raters)

    @property
    def rows(self) -> int:
        return len(self.frequency)

    @property
    def names(self) -> tuple[str, ...]:
        """The raters, for code that has already made sure that they are known."""
        assert self.raters is not None
        return self.raters

    def total(self, values: Array) -> float:
        """The sum over subjects of `values`, of shape (rows,)."""
        if not are_equal(self.frequency):
            return float(self.frequency @ values)
        return float((np.count_nonzero(values) if values.dtype == bool else values.sum()) * self.frequency[0])

    @cached_property
    def subjects(self) -> float:
        return float(self.rows * self.frequency[0] if are_equal(self.frequency) else self.frequency.sum())

    @cached_property
    def sizes(self) -> Ints:
        """The number of ratings in each row, of shape (rows,)."""
        sizes = np.zeros(self.rows, dtype=np.int64)
        for block in self.blocks:
            if block.counts is None:
                sizes[block.rows] = true_in_columns(block.codes < self.categories)
            else:
                sizes[block.rows] = block.counts.sum(axis=0)
        return sizes

    @cached_property
    def size_range(self) -> tuple[int, int]:
        """The fewest and the most ratings in a row."""
        return (int(self.sizes.min()), int(self.sizes.max())) if self.rows else (0, 0)

    @cached_property
    def stored_ratings(self) -> int:
        """The ratings in all rows, however many subjects each row stands for."""
        return int(self.sizes.sum())

    @cached_property
    def full_size(self) -> int:
        """The number of ratings in a row without gaps."""
        return len(self.raters) if self.raters is not None else self.size_range[1]

    @cached_property
    def complete(self) -> bool:
        return self.size_range[0] == self.full_size

    @cached_property
    def packed_by_size(self) -> dict[int, list[tuple[Ints, Ints]]]:
        """Groups of so many raters with their packed codes, which `bundles` makes and keeps here."""
        return {}

    @cached_property
    def own_totals(self) -> list[Floats]:
        """For a long grid, an array (categories + 1,) for each rater. `tally` keeps it here, since a fit asks often."""
        return []

    @cached_property
    def shared_by_size(self) -> dict[int, Floats]:
        """The subjects shared by each set of so many raters. The checks, the choice and the estimator all ask."""
        return {}

    def code_in_fullest_row(self) -> int:
        block = max(self.blocks, key=lambda block: self.sizes[block.rows].max())
        row = block.part(np.array([self.sizes[block.rows].argmax()]))
        return int(row.codes.min() if row.counts is None else row.codes[row.counts.argmax(), 0])

    def active_raters(self) -> Bools:
        """Whether each rater gave any rating, of shape (raters,)."""
        if self.size_range[1] == len(self.names):
            return np.ones(len(self.names), dtype=bool)
        active = np.zeros(len(self.names), dtype=bool)
        for block in self.blocks:
            rated = block.codes < self.categories
            active[block.raters[rated.any(axis=1, keepdims=True) if block.raters.shape[1] == 1 else rated]] = True
        return active

    def parts(self, cells: int = CACHE_CELLS) -> Iterator[Block]:
        """The blocks, cut into pieces of about this many cells."""
        for block in self.blocks:
            if block.codes.size <= cells and block.counts is None:
                yield block
            else:
                yield from map(block.part, spans(block.length, block.slots, cells))

    def cells(self, of: Callable[[Block], tuple[Array, ...]]) -> list[Array]:
        """The row of every cell that is no gap, and what the arrays `of(block)` hold there, each of shape (cells,)."""
        numbers, found = np.arange(self.rows), []
        for block in self.blocks:
            rated = np.broadcast_to(block.codes < self.categories, (block.slots, block.length))
            found.append([np.broadcast_to(values, rated.shape)[rated] for values in (numbers[block.rows], *of(block))])
        return [np.concatenate(values) for values in zip(*found, strict=True)]

    def entries(self) -> tuple[Ints, Ints, Ints]:
        """The row, rater and code of every rating of known raters, each of shape (ratings,)."""
        row, rater, code = self.cells(lambda block: (block.raters, block.codes))
        return row, rater, code

    def grid(self) -> Ints:
        """The codes, of shape (raters, rows). The caller checks that this is affordable."""
        if self.is_grid:
            return self.blocks[0].codes
        grid = np.full((len(self.names), self.rows), self.categories, dtype=code_type(self.categories))
        row, rater, code = self.entries()
        grid[rater, row] = code
        return grid

    @cached_property
    def is_grid(self) -> bool:
        block = self.blocks[0]
        return block.raters.shape == (len(self.raters or ()), 1) and block.length == self.rows

    def take(self, keep: Bools) -> "Store":
        """The rows where `keep`, of shape (rows,), holds."""
        if keep.all():
            return self
        kept = int(np.count_nonzero(keep))
        blocks, renumbered = [], None
        for block in self.blocks:
            which = np.flatnonzero(keep[block.rows])
            if kept and len(which) == kept and isinstance(block.rows, slice):
                blocks.append(block.part(which, slice(0, kept)))
            elif len(which):
                renumbered = np.cumsum(keep) - 1 if renumbered is None else renumbered
                blocks.append(block.part(which, renumbered[block.rows][which]))
        return replace(
            self,
            blocks=tuple(blocks),
            frequency=self.frequency[:kept] if are_equal(self.frequency) else self.frequency[keep],
        )

    def reweighted(self, frequency: Floats) -> "Store":
        """With another `frequency`, of shape (rows,), and without the rows where that is 0."""
        return (
            self
            if np.array_equal(frequency, self.frequency)
            else replace(self, frequency=frequency).take(frequency > 0)
        )

    def with_raters(self, keep: Bools) -> "Store":
        """The same rows with only the raters where `keep`, of shape (raters,), holds."""
        names = tuple(name for name, kept in zip(self.names, keep, strict=True) if kept)
        if self.is_grid:
            return Store.from_grid(self.grid()[keep], self.categories, names, self.frequency)
        row, rater, code = self.entries()
        kept, renumbered = keep[rater], np.cumsum(keep) - 1
        return Store.from_entries(
            row[kept], renumbered[rater[kept]], code[kept], self.frequency, self.categories, names
        )

    def listed(self) -> "Store":
        """The same ratings with a cell for each, so that `entries` has them all even if they were counts."""
        if all(block.counts is None for block in self.blocks):
            return self
        row, code, times = self.cells(lambda one: (one.codes, np.ones(1, int) if one.counts is None else one.counts))
        code = np.repeat(code, times)[stable_order(np.repeat(row, times))]
        row, slot = runs(np.zeros(self.rows, int), self.sizes)
        return Store.from_entries(row, slot, code, self.frequency, self.categories, ("",) * self.full_size).anonymous()

    def anonymous(self) -> "Store":
        blocks = tuple(replace(block, raters=np.zeros((block.slots, 1), dtype=np.intp)) for block in self.blocks)
        return replace(self, blocks=blocks, raters=None)

    def recoded(self, new_codes: Ints, categories: int) -> "Store":
        """With code c replaced by new_codes[c]. `new_codes` has one entry for each of the present categories."""
        if categories == self.categories and np.array_equal(new_codes, np.arange(categories)):
            return self
        table = np.concatenate([new_codes, [categories]]).astype(code_type(categories))
        blocks = tuple(replace(block, codes=table[block.codes]) for block in self.blocks)
        return replace(self, blocks=blocks, categories=categories)

    def distinct(self) -> tuple["Store", Ints]:
        """The store with equal rows merged, and the merged row that each row became, of shape (rows,)."""
        merged_row: Ints = np.zeros(self.rows, dtype=np.intp)
        blocks, found = [], 0
        for block in self.blocks:
            varying = [
                cells
                for cells in (block.codes, block.raters, block.counts)
                if cells is not None and cells.shape[1] == block.length
            ]
            example, kind = distinct_columns(varying[0] if len(varying) == 1 else np.concatenate(varying))
            if block.length == self.rows and isinstance(block.rows, slice):
                merged_row = kind
            else:
                merged_row[block.rows] = kind + found
            blocks.append(block.part(example, slice(found, found + len(example))))
            found += len(example)
        frequency = binned(merged_row, self.frequency, found)
        return replace(self, blocks=tuple(blocks), frequency=frequency), merged_row

    def compacted(self) -> tuple["Store", Ints | slice]:
        """`distinct` where there are so few possible rows that merging them is nearly free."""
        if self.rows > FEW_ROWS and len(self.blocks) == 1 and (block := self.blocks[0]).slots < 32:
            kinds_of_cell = (self.categories + 1) * (len(self.names) if block.raters.shape[1] > 1 else 1)
            if kinds_of_cell**block.slots <= self.rows:
                return self.distinct()
        return self, slice(None)

    @cached_property
    def design(self) -> tuple["Store", Ints | slice]:
        """Who rated what, as a compacted store with one category."""
        blocks = tuple(
            Block(block.rows, (block.codes == self.categories).view(np.uint8), block.raters, block.counts)
            for block in self.blocks
        )
        return Store(blocks, self.frequency, 1, self.raters).compacted()
