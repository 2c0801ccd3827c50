"""The list of conflicts is complete, and each row has its own subject's values."""

import numpy as np
import openpyxl
import polars as pl
import pytest

import agreekit as ak
from agreekit import simulate


def test_every_conflict_is_listed():
    x = simulate.missing_completely_at_random(simulate.guess_or_know(300, 3, 3), 0.3)
    expected = [
        (f"#{place + 1}", *(None if np.isnan(code) else int(code) for code in row))
        for place, row in enumerate(x)
        if len(set(row[np.isfinite(row)])) > 1
    ]
    assert ak.conflicts(ak.read(x)).table().drop("variable", "decision").rows() == expected


def test_columns_follow_their_subjects(write):
    long = write("id,who,vote,decision\nb,A,in,B1\na,A,in,A1\na,B,out,A1\nb,B,out,B2\nc,A,in,C\nc,B,in,C\n")
    found = ak.conflicts(ak.read_study(long, subject="id", rater="who", rating="vote"), columns="decision").table()
    assert found.columns == ["variable", "subject", "A", "B", "decision (input)", "decision"]
    assert sorted(found.select("subject", "decision (input)").rows()) == [("a", "A1"), ("b", "B1; B2")]
    wide = {"title": ["t", "u", "v", "v"], "A": ["in", None, "in", "in"], "B": ["out", None, "in", "out"]}
    study = ak.read_study(wide, raters=["A", "B"], where="title!=t")
    assert ak.conflicts(study, columns=["title"]).table().select("subject", "title").rows() == [("#4", "v")]


def test_sessions_and_variables():

    path = ak.EXAMPLE.with_name("simulated_reader_study.csv")
    found, raw = ak.conflicts(ak.read_study(path), columns=["site"]).table(), pl.read_csv(path)
    for name in ("size_mm", "grade", "enhancing"):
        groups = raw.group_by("simulated_patient_id", pl.col("session").cast(str), "site").agg(pl.col(name).n_unique())
        listed = found.filter(variable=name).select("subject", "session", "site")
        assert sorted(listed.rows()) == sorted(groups.filter(pl.col(name) > 1).drop(name).rows())


def test_no_conflicts_and_no_subjects(tmp_path):
    none = ak.conflicts(ak.read([["x", "x"], ["y", "y"]]))
    assert len(none) == 0
    for extension in ("csv", "xlsx", "docx"):
        none.save(tmp_path / f"none.{extension}")
    with pytest.raises(ak.AgreementError, match="do not name their subjects"):
        ak.conflicts(ak.Ratings.from_crosstab([[3, 1], [1, 3]]))


def test_only_the_objects_in_dispute_are_listed():
    same, own = (0, 3, "A"), (5, 8, "B")
    found = ak.conflicts({"Ann": [[same, own], [same, same]], "Bo": [[same], [same]]})
    assert found.table().select("Ann", "Bo").rows() == [("[5 8 B]", "[]")]


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_decisions_are_never_erased(run, tmp_path, name):
    path = tmp_path / name
    assert [run("conflicts", ak.EXAMPLE, "-o", path).status for _ in range(2)] == [0, 0]
    if name.endswith("csv"):
        path.write_text(path.read_text("utf-8").rstrip().rpartition(",")[0] + ",mild\n", "utf-8")
    else:
        book = openpyxl.load_workbook(path)
        heading = next(cell for row in book.active for cell in row if cell.value == "decision")
        heading.offset(row=2).value = "mild"
        book.save(path)
    edited = path.read_bytes()
    assert "may hold decisions" in run("conflicts", ak.EXAMPLE, "-o", path).err
    with pytest.raises(ak.AgreementError, match="may hold decisions"):
        ak.conflicts(ak.read(ak.EXAMPLE)).save(path)
    assert path.read_bytes() == edited


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.tsv", "sheet.txt"])
def test_a_column_that_was_put_in_is_not_erased(run, tmp_path, name):
    path = tmp_path / name
    assert run("conflicts", ak.EXAMPLE, "--csv", "-o", path).status == 0
    path.write_text("\n".join(f"checked,{line}" for line in path.read_text("utf-8-sig").splitlines()), "utf-8")
    assert "may hold decisions" in run("conflicts", ak.EXAMPLE, "--csv", "-o", path).err
    assert path.read_text("utf-8").startswith("checked,")
