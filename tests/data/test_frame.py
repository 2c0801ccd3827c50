"""The ratings as a long table."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import agreekit as ak

CASES = Path(__file__).parents[1] / "reading/cases"
DAYS = [datetime.date(2024, 1, 5), datetime.date(2024, 2, 5)]
LONG = pl.DataFrame(
    [
        (subject, subject // 2, dose, day, rater, (subject + rater + day.month) % 3 > 0)
        for subject in range(10, 14)
        for dose in (5, 50)
        for day in DAYS
        for rater in (7, 8)
    ],
    schema=["subject", "cluster", "condition", "session", "rater", "rating"],
    orient="row",
)


@pytest.mark.parametrize("roles", [(), ("session",), ("condition",), ("cluster", "condition", "session")])
def test_a_long_table_comes_back_in_its_own_types(roles):
    keys = [name for name in LONG.columns if name in ("subject", "rater", *roles)]
    table = LONG.select(*keys, "rating").unique(keys, keep="first")
    found = ak.read(table, **{name: name for name in table.columns}).to_frame()
    assert_frame_equal(found, table, check_row_order=False)


@pytest.mark.parametrize("backend", ["polars", "pandas", "pyarrow"])
def test_a_wide_file_with_gaps(write, backend):
    frame = ak.read(write("id,Ann,Bo\ns1,1,2\ns2,,3\ns3,NA,\ns4,2,2\n")).to_frame(backend=backend)
    assert type(frame).__module__.startswith(backend)
    rows = frame.to_dict("records") if backend == "pandas" else pl.DataFrame(frame).to_dicts()
    assert [tuple(row.values()) for row in rows] == [
        ("s1", "Ann", 1),
        ("s1", "Bo", 2),
        ("s2", "Bo", 3),
        ("s4", "Ann", 2),
        ("s4", "Bo", 2),
    ]
    assert type(rows[0]["rating"]) is int


def test_subjects_without_ids_are_numbered_by_their_place():
    found = ak.Ratings.from_wide([[0.5, 1], [None, None], [2, None]]).to_frame()
    assert found.rows() == [(1, "rater1", 0.5), (1, "rater2", 1.0), (3, "rater1", 2.0)]


def test_tallies_are_written_out():
    counts = ak.Ratings.from_counts({"no": [2, 0], "yes": [1, 2]}).to_frame()
    assert sorted(counts.rows()) == [(1, "no"), (1, "no"), (1, "yes"), (2, "yes"), (2, "yes")]
    cross = ak.Ratings.from_crosstab(pd.DataFrame([[20, 5], [10, 15]], index=["a", "b"], columns=["a", "b"]))
    again = ak.read(cross.to_frame(), subject="subject", rater="rater", rating="rating")
    assert (again.subject_count, float(ak.kappa(again))) == (50, pytest.approx(0.4))


def test_variables_are_stacked():
    table = {"id": [4, 9], "size_r1": [3, 5], "size_r2": [3, 4], "cyst_r1": ["no", "yes"], "cyst_r2": ["no", None]}
    found = ak.read_study(table, pattern="{variable}_{rater}", subject="id").to_frame()
    assert found.columns == ["variable", "subject", "rater", "rating"]
    assert found.rows()[3:5] == [("size", 9, "r2", "4"), ("cyst", 4, "r1", "no")]
    assert ak.read_study(table, pattern="{variable}_{rater}", only="size").to_frame()["rating"].dtype == pl.Int64


@pytest.mark.parametrize("backend", ["polars", "pandas", "pyarrow"])
def test_sets_vectors_and_spans(write, backend):
    sets = ak.read(write("id,Ann,Bo\ns1,b;a,a\ns2,c,c;a\n"), separator=";").to_frame(backend=backend)
    vectors = ak.Ratings.from_wide(np.arange(8).reshape(2, 2, 2)).to_frame(backend=backend)
    spans = ak.read_study(CASES / "doccano_ids").to_frame(backend=backend)
    if backend == "polars":
        assert sets["rating"].to_list() == [["a", "b"], ["a"], ["c"], ["a", "c"]]
        assert vectors.row(3) == (1, "rater2", "feature2", 3)
    assert len(spans) == ak.read(CASES / "doccano_ids").rating_count


def test_a_lazy_table_and_an_unknown_backend_are_refused():
    table = {"Ann": [1, 2, 1], "Bo": [1, 2, 2]}
    for data in (ak.read(pl.LazyFrame(table)), ak.read_study(pl.LazyFrame(table))):
        with pytest.raises(ak.AgreementError) as caught:
            data.to_frame()
        assert caught.value.notice.code == "lazy-table"
    with pytest.raises(ak.AgreementError, match="backend"):
        ak.read(table).to_frame(backend="excel")
