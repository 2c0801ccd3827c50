"""Lists, arrays, dicts and data frames give the same cells, matched by key wherever they have keys."""

import tracemalloc
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import agreekit as ak
from agreekit.data.labels import Fields, Listed
from agreekit.reading.columns import shared_scale
from agreekit.reading.formats.frames import as_table
from agreekit.reading.formats.series import column_of, labels_by_key

LONG = [10**17 + 1, 10**17 + 2, None]
ORDER = ["low", "mid", "high"]


def cells(column):
    return [column.at(row) for row in range(len(column.codes))]


def columns_of(data):
    return [cells(column) for column in as_table(data).columns]


@pytest.mark.parametrize(
    "values",
    [
        LONG,
        [*LONG[:2], np.nan],
        [*map(Decimal, LONG[:2]), None],
        np.ma.masked_array([*LONG[:2], 0], [0, 0, 1]),
        pd.Series(LONG, dtype="Int64"),
        pd.Series(LONG, dtype="uint64[pyarrow]"),
        pd.Categorical(pd.array(LONG, dtype="Int64")),
        pl.Series(LONG),
        pl.Series(LONG, dtype=pl.Int128),
        pa.chunked_array([LONG]),
        pa.array(LONG),
    ],
)
def test_long_whole_numbers_stay_apart(values):
    column = column_of("A", values)
    assert cells(column) == LONG
    scale, codes = shared_scale([column, column_of("B", np.array([0.5]))])
    assert scale.labels[codes[0][:2]].tolist() == LONG[:2]


def test_long_whole_numbers_in_arrays():
    assert columns_of([[LONG[0], np.nan], [LONG[1], 0.5]]) == [LONG[:2], [None, 0.5]]
    assert ak.kappa(np.array([LONG[:2], LONG[1::-1]])).observed_agreement == 0


@pytest.mark.parametrize("keyed", [dict, pd.Series])
def test_keyed_columns_are_matched_by_key(keyed):
    table = as_table({"A": keyed({5: "x", 3: "y"}), "B": keyed({3: "z", 9: "w"})})
    assert (cells(table.index), table.default_index) == ([5, 3, 9], False)
    assert list(map(cells, table.columns)) == [["x", "y", None], [None, "z", "w"]]
    same = as_table({"A": keyed({"p": 1, "q": 2}), "B": keyed({"p": 1, "q": 1})})
    assert (cells(same.index), same.default_index) == (["p", "q"], False)
    assert as_table({"A": keyed({0: 1, 1: 2}), "B": keyed({0: 1, 1: 1})}).default_index
    assert list(map(cells, labels_by_key(keyed({"q": 2, "p": None})))) == [["q", "p"], [2, None]]
    assert labels_by_key([1, 2]) is labels_by_key(pl.Series([1, 2])) is None


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"A": pd.Series([1, 2], [1, 0]), "B": np.array([1, 2])}, "'B' does not"),
        ({"A": pd.Series([1, 2], [0, 0]), "B": pd.Series([1, 2])}, "repeat"),
        ([pd.Series([1, 2]), pd.Series([1, 2], [1, 0])], "list of pandas Series"),
        ([{"A": 1, "B": 2}, None], "Record 2"),
        ([[10**400, 1], [1, 1]], "too large"),
        ({"A": {1, 2}, "B": [1, 2]}, "must be a list"),
        ({"A": [1, 2], "B": [1]}, "differ in length"),
        ([[1, 2], [1]], "equal length"),
        (dict.fromkeys(range(600), range(10**6)), "the limit is"),
        ([[1] * 30_000] * 30_000, "the limit is"),
    ],
)
def test_what_cannot_be_read_is_refused(data, message):
    with pytest.raises(ak.AgreementError, match=message):
        as_table(data)


def test_masks_survive_in_lists():
    masked = np.ma.masked_array([[1, 2], [3, 4]], [[0, 1], [0, 0]])
    for data in (masked, list(masked), [list(row) for row in masked], {"A": masked[:, 0], "B": list(masked[:, 1])}):
        assert columns_of(data) == [[1, 3], [None, 4]]


def test_single_and_double_precision_share_a_scale():
    columns = [column_of("A", pd.Categorical(np.array([0.1, 0.2], dtype=kind))) for kind in (np.float32, float)]
    assert shared_scale(columns)[0].labels.tolist() == [0.1, 0.2]


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, lambda values: pa.chunked_array([values])])
def test_lists_and_dicts_in_cells(container):
    lists = cells(column_of("A", container([["b", "a", "b"], ["a", "b"], [], None])))
    assert lists == [("b", "a", "b"), ("a", "b"), (), None]
    assert all(type(cell) is Listed for cell in lists[:3])
    (label,) = column_of("A", container([{"y": [1], "x": 2}, {"x": 2, "y": [1]}])).labels
    assert (label, type(label), type(label[1][1])) == ((("x", 2), ("y", (1,))), Fields, Listed)


def test_sets_and_arrays_in_cells():
    assert cells(column_of("A", [{1, 2}, np.array([2, 1])])) == [frozenset({1, 2}), Listed([2, 1])]


ARROW_GRADES = pa.chunked_array([pa.DictionaryArray.from_arrays([2, None, 0], ORDER, ordered=True)])


@pytest.mark.parametrize(
    "values",
    [
        pd.Series(pd.Categorical(["high", None, "low"], ORDER, ordered=True)),
        pd.Series(pd.Categorical(["high", None, "low"], pd.Index(ORDER, dtype=pd.ArrowDtype(pa.string())), True)),
        pd.Series(pd.arrays.ArrowExtensionArray(ARROW_GRADES)),
        ARROW_GRADES,
        pl.Series(["high", None, "low"], dtype=pl.Enum(ORDER)),
    ],
)
def test_an_ordered_type_ranks_the_scale(values):
    column = column_of("A", values)
    assert (cells(column), list(column.scale.labels), column.scale.ranked) == (["high", None, "low"], ORDER, True)


def test_an_unordered_type_does_not():
    assert not column_of("A", pd.Categorical(ORDER)).scale.ranked
    assert cells(column_of("A", pd.Series(pd.arrays.ArrowExtensionArray(pa.array(ORDER).dictionary_encode())))) == ORDER


@pytest.mark.parametrize("collect", ["df", "pl", "to_arrow_table"])
def test_uuid_ids(collect):
    relation = duckdb.sql("select uuid() as id, range % 2 as A, range % 2 as B from range(6)")
    assert as_table(getattr(relation, collect)()).columns[0].is_distinct


def test_one_long_label_does_not_pad_the_others():
    rows = [["x" * 2000, "a"]] + [["a", "b"]] * 100_000
    tracemalloc.start()
    table = as_table(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.rows == len(rows)
    assert peak < 20_000_000
