"""Each input option against a table that was tidied beforehand."""

import json
from typing import get_args

import numpy as np
import pandas as pd
import polars as pl
import pytest

import agreekit as ak
from agreekit.reading.layout import DUPLICATES, OPTIONS, ReadOptions

A, B = (
    ["1", "2", "3", "1", "2", "3", "1", "2", "3", "3", "1", "2"],
    ["1", "2", "3", "2", "2", "3", "1", "1", "3", "2", "1", "2"],
)
IDS = list(range(12))
TICKS = [" x  xx x  x ", " x x x x    "]


def csv(header, *columns):
    return "".join(
        f"{row}\n" for row in [header, *(",".join(str(c).strip() for c in r) for r in zip(*columns, strict=True))]
    )


def same(ratings, *columns):
    tidy = ak.Ratings.from_wide(np.array([list(column) for column in columns], dtype=object).T)
    assert (ratings.subject_count, ratings.rating_count) == (tidy.subject_count, tidy.rating_count)
    assert ak.kappa(ratings).estimate == pytest.approx(ak.kappa(tidy).estimate)


def study(write, pain=(A, B), mood=(B, A)):
    return write(csv("id,pain_r1,pain_r2,mood_r1,mood_r2", IDS, *pain, *mood))


@pytest.mark.parametrize("end", ["", "\n\n"])
def test_blank_as_keeps_rows_that_nobody_ticked(write, end):
    same(ak.read(write(csv("a,b", *TICKS) + end), blank_as="no"), *(t.replace(" ", "n") for t in TICKS))


def test_blank_as_keeps_the_empty_rows_of_a_frame():
    frame = pd.DataFrame({name: [c.strip() or None for c in t] for name, t in zip("ab", TICKS, strict=True)})
    same(ak.read(frame, blank_as="no"), *(t.replace(" ", "n") for t in TICKS))


@pytest.mark.parametrize("end", ["", ",,\n", "coded in May,,\n"])
def test_blank_as_keeps_a_last_row_with_only_an_id(write, end):
    ratings = ak.read(write(csv("id,a,b", [f"doc {i}" for i in IDS], *TICKS) + end), blank_as="no")
    same(ratings, *(t.replace(" ", "n") for t in TICKS))
    assert "Read 15 empty cells as 'no'." in ratings.notes


@pytest.mark.parametrize("gap", [0, 3, 11])
def test_an_empty_line_holds_its_position(write, gap):
    a, b = list(A), list(B)
    a[gap] = b[7] = None
    files = [write(csv("label", [c or "" for c in own]), name) for own, name in ((a, "ann.csv"), (b, "bo.csv"))]
    same(ak.read(files, join="position"), a, b)


def test_missing_and_blank_as_for_one_variable(write, run):
    path = study(write, pain=(["", *A[1:]], B), mood=(["", *B[1:]], A))
    found = ak.read_study(path, blank_as={"pain": 2}, missing={"mood": 3})
    same(found["pain"], ["2", *A[1:]], B)
    same(found["mood"], *([None if c == "3" else c for c in own] for own in ([None, *B[1:]], A)))
    assert run("table", path, "--blank-as", "pain=2", "--missing", "mood=3", "--missing", "99").status == 0
    for option in ("--blank-as", "--missing"):
        assert "no variable 'pian'" in run("table", path, option, "pian=2").err


def test_advice_names_the_variable(write):
    with pytest.raises(ak.AgreementError, match=r"missing=\{'pain': \[99\]\}"):
        ak.read_study(study(write, pain=([99, *A[1:]], B)), pattern="{variable}_{rater}")["pain"]


def test_only_pattern_scale_and_categories(write):
    options = {"pattern": "{variable}_{rater}", "scale": {"mood": "nominal"}, "categories": {"pain": [1, 2, 3, 4]}}
    found = ak.read_study(study(write), **options)
    assert [(found[name].scale.size, found[name].scale.stated_kind) for name in found] == [(4, None), (3, "nominal")]
    same(ak.read(study(write, mood=(A, A[::-1])), only="mood"), A, A[::-1])


def test_a_name_with_a_comma(write, run):
    path = write(csv('id,"pain, worst_r1","pain, worst_r2",mood_r1,mood_r2', IDS, A, B, B, A))
    options = ("--only", "pain, worst", "--scale", "pain, worst=nominal", "--categories", "pain, worst=1,2,3")
    assert run("kappa", path, "--pattern", "{variable}_{rater}", *options).status == 0


def test_recode(write):
    same(ak.read(write(csv("id,a,b", IDS, A, B)), recode={3: 2}), *([min(c, "2") for c in own] for own in (A, B)))


def test_recode_reaches_the_members_of_sets(write):
    text = csv("id,a,b", IDS, ["z;y", "x", "y", "x;z"] * 3, ["x;y", "x", "x;y", "x"] * 3)
    recoded = ak.read(write(text), separator=";", recode={"z": "x"})
    tidy = ak.read(write(text.replace("z", "x"), "tidy.csv"), separator=";")
    assert ak.krippendorff_alpha(recoded).estimate == pytest.approx(ak.krippendorff_alpha(tidy).estimate)


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame])
def test_labels_that_nobody_gave(kind):
    frame = kind({"a": A, "b": B})
    with pytest.raises(ak.AgreementError, match="no label to recode"):
        ak.read(frame, recode={"7": "1"})
    assert any("'mabye'" in note for note in ak.read_study(frame, missing="mabye").notes)


def test_where(write):
    path = write(csv("id,grp,a,b", IDS, ["1.1"] * 5 + ["1.10"] * 4 + ["2"] * 3, A, B))
    same(ak.read(path, raters=["a", "b"], where="grp=1.1"), A[:5], B[:5])
    same(ak.read(path, raters=["a", "b"], where=["grp=1.10", "grp=2"]), A[5:], B[5:])
    same(ak.read(path, raters=["a", "b"], where="grp!=2"), A[:9], B[:9])


def test_cluster_keyed_by_id():
    frame = pd.DataFrame({"id": [(5 * i + 1) % 12 for i in IDS], "a": A, "b": B})
    sites = list("pppqqqrrrsss")
    by_id = pd.Series(sites, index=frame["id"])
    for cluster in (by_id, by_id.sort_index(), by_id.to_dict(), sites):
        assert ak.read(frame, subject="id", cluster=cluster).identity.clusters.tolist() == sites
    with pytest.raises(ak.AgreementError, match="match both"):
        ak.Ratings.from_wide(frame, subject="id", cluster=pd.Series(sites))


@pytest.mark.parametrize("kind", [list, np.array, pd.Series])
def test_counts_with_cluster_labels(kind):
    ratings = ak.Ratings.from_counts([[2, 1], [0, 3], [3, 0]], cluster=kind(["p", "q", "p"]))
    assert ratings.identity.clusters.tolist() == ["p", "q", "p"]


def test_odd_arguments(write):
    same(ak.read({"a": a, "b": b} for a, b in zip(A, B, strict=True)), A, B)
    with pytest.raises(ak.AgreementError, match="whole number"):
        ak.read(write(csv("a,b", A, B)), skip="1")


def test_explode():
    rows = [{"id": i, "annotators": ["a", "b"], "labels": [A[i], B[i]]} for i in IDS]
    same(ak.read(rows, explode=["annotators", "labels"]), A, B)
    with pytest.raises(ak.AgreementError, match=r"explode=\['annotators', 'labels'\]"):
        ak.read(rows, explode="labels")


def test_header_rows(write):
    path = write(",pain,pain,mood,mood\n" + csv("id,r1,r2,r1,r2", IDS, A, B, A, A[::-1]))
    same(ak.read(path, header_rows=2, only="pain"), A, B)


def test_misleading_errors(write, run):
    assert "no rater 'r3'" in run("table", study(write), "--raters", "r1,r3").err
    assert "--ignore" in run("kappa", write(csv("a,b", A, B)), "--counts", "--raters", "a,b").err
    files = [write(csv("id,ok_ann,sev_ann", IDS, A, B), "ann.csv"), write(csv("id,sev_bo,ok_bo", IDS, A, B), "bo.csv")]
    assert "pairs 'ok_ann' with 'sev_bo'" in run("table", *files, "--rating", "2,3").err


def test_nine_beyond_a_short_scale(write):
    path = write(csv("id,a,b", IDS, [9, 4, 5, *A[3:]], [9, 4, 5, *B[3:]]))
    with pytest.raises(ak.AgreementError, match="9 lies far"):
        ak.read(path)
    assert ak.read(path, missing=9).subject_count == 11


LONG = {"subject": "id", "rater": "rater", "rating": "label"}


def test_an_error_text_is_no_rater(write):
    ratings = ak.read(write(csv("id,rater,label", IDS * 2, "a" * 12 + "b" * 12, A + B) + "3,#DIV/0!,1\n"), **LONG)
    same(ratings, A, B)
    assert any("without a rater id" in note for note in ratings.notes)


@pytest.mark.parametrize(
    "ids", [[f"{i:02}" for i in IDS] + [f"{i:03}" for i in IDS], [2**63 + i for i in IDS] * 2], ids=["padded", "large"]
)
def test_ids(write, ids):
    same(ak.read(write(csv("id,rater,label", ids, "a" * 12 + "b" * 12, A + B)), **LONG), A, B)


def test_a_missing_code_for_a_name_that_holds_an_equals_sign(run, write):
    file = write("id,pain (0=no)_r1,pain (0=no)_r2,mood_r1,mood_r2\n1,0,0,1,1\n2,1,1,0,0\n3,2,1,1,0\n4,0,1,0,0\n")
    refused = run("table", file, "--missing", "pain (0=no)=2")
    assert (refused.status, "pain*=99" in refused.err) == (1, True)
    rows = json.loads(run("table", file, "--missing", "pain*=2", "--json").out)["rows"]
    assert [row["subjects"] for row in rows] == [3, 4]


def test_the_options_that_an_editor_completes_are_those_of_the_layout():
    assert set(ReadOptions.__annotations__) == set(OPTIONS)
    assert not ReadOptions.__required_keys__
    assert get_args(get_args(ReadOptions.__annotations__["duplicates"])[0]) == tuple(DUPLICATES)
