"""Columns that are encoded together hold what each would hold by itself."""

import csv
import io
import tracemalloc
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agreekit as ak
from agreekit.reading.columns import Column, encode, shared_scale
from agreekit.reading.formats.delimited import text_table
from agreekit.reading.formats.frames import as_table
from agreekit.reading.layout import Layout


def cells_of(column: Column) -> list[Any]:
    return [column.at(row) for row in range(len(column.codes))]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("seed", range(12))
def test_each_column_of_a_frame_has_its_own_cells_and_labels(frame: Any, seed: int) -> None:
    rng = np.random.default_rng(seed)
    pools: list[list[Any]] = [
        [-3, 0, 7, 250],
        [1.0, 2.0, 5.0, None],
        ["b", "a", "c", None],
        [0.5, 1.0, None],
        [1, None],
    ]
    data = {}
    for place in range(40):
        pool = pools[rng.integers(3 + seed % 3)]
        data[f"c{place}"] = [pool[0], *(pool[at] for at in rng.integers(len(pool), size=3))]
    for column, (name, cells) in zip(as_table(frame(data)).columns, data.items(), strict=True):
        labels = list(dict.fromkeys(cell for cell in cells if cell is not None))
        assert (column.name, cells_of(column)) == (name, cells)
        assert column.labels.tolist() == (labels if isinstance(cells[0], str) else sorted(labels))


def test_a_column_of_gaps_among_whole_numbers_has_no_labels() -> None:
    table = as_table(pd.DataFrame({"a": [1.0, 3.0], "b": [np.nan, np.nan], "c": [3.0, np.nan]}))
    assert [column.labels.tolist() for column in table.columns] == [[1, 3], [], [3]]
    assert list(map(cells_of, table.columns)) == [[1, 3], [None, None], [3, None]]


@pytest.mark.parametrize("seed", range(10))
def test_ragged_text_keeps_each_cell_in_its_column(seed: int) -> None:
    rng = np.random.default_rng(seed)
    rows = [rng.choice(["x", "y", "1", "", "\t", "a,b"], size).tolist() for size in (5, *rng.integers(2, 6, 30))]
    csv.writer(text := io.StringIO()).writerows(rows)
    columns = text_table(text.getvalue().encode(), Layout(delimiter=",")).columns
    assert len(columns) == 5
    for place, column in enumerate(columns):
        cells = [row[place] if place < len(row) and row[place].strip() else None for row in rows]
        assert cells_of(column) == cells
        assert column.labels.tolist() == list(dict.fromkeys(filter(None, cells)))


def test_long_lists_of_measurements_give_what_an_array_gives() -> None:
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(12_000, 1)) + rng.normal(size=(12_000, 3))
    scores[rng.random(scores.shape) < 0.05] = np.nan
    lists = {
        f"rater{place}": [None if np.isnan(cell) else cell for cell in cells]
        for place, cells in enumerate(scores.T.tolist())
    }
    found, expected = (ak.kappa(data, weight="quadratic", estimator="pairwise") for data in (lists, scores))
    assert found.estimate["Conger"] == pytest.approx(expected.estimate["Conger"], abs=1e-12)


@given(
    st.lists(
        st.sampled_from([-300, -1, 0, 1, 2, 3, 7, 253, 254, 255, 256, 400, 1.5, np.nan, np.inf]), min_size=1, max_size=5
    ),
    st.sampled_from([0, 0, 1, -7, 10**6]),
    st.sampled_from([np.float64, np.float32, np.int64, np.int32]),
)
def test_numbers_come_back_from_their_codes(pool, shift, kind):
    values = np.random.default_rng(0).choice(np.array(pool, dtype=float) + shift, (7, 3))
    values = (values if np.dtype(kind).kind == "f" else np.nan_to_num(values, posinf=9)).astype(kind)
    codes, labels = encode(values)
    np.testing.assert_array_equal(labels, np.unique(values[values == values]))
    np.testing.assert_array_equal(np.append(labels, np.nan)[codes.T], values)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("seed", range(60))
def test_a_frame_of_numbered_raters_is_read_as_detection_reads_it(frame, seed):
    rng = np.random.default_rng(seed)
    x = rng.choice([[0, 1, 2], [1, 2.5, 4], [1, 2, 99]][seed % 3], (rng.choice([2, 9, 40]), rng.choice([2, 3, 30])))
    x = np.where(rng.random(x.shape) < rng.choice([0, 0.1]), np.nan, x)
    spoiled = [x, x, np.vstack([x, np.nansum(x, axis=0)]), np.vstack([x[:1] * np.nan, x]), np.c_[x, x[:, 0] * np.nan]]
    table = frame({f"Reader {place}": column for place, column in enumerate(spoiled[seed % 5].T)})
    direct, detected = ak.Ratings.from_wide(table), ak.read(table)
    for part in (
        lambda ratings: (ratings.raters, ratings.notes, ratings.identity.from_index, ratings.scale.describe()),
        lambda ratings: (ratings.identity.kept.tolist(), ratings.store.grid().tolist()),
    ):
        assert part(direct) == part(detected)


def test_many_columns_reach_their_common_scale_in_little_memory() -> None:
    cells = np.random.default_rng(0).integers(3, size=(500, 4000)) + np.arange(500)[:, None] % 4
    columns = [Column("", *encode(own)) for own in cells]
    tracemalloc.start()
    scale, codes = shared_scale(columns)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (scale.labels[np.array(codes)] == cells).all()
    assert peak < 3 * cells.size
