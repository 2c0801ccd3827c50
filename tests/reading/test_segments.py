"""Tables with a row for each segment, span, box or token."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import agreekit as ak

CASES = Path(__file__).parents[1] / "cases" / "segments"
HEADER = "video,coder,start,stop,code\n"
ROWS = "1,Ann,0,4.5,play\n1,Ann,4.5,10,cry\n1,Bo,0,5,play\n1,Bo,5,10,cry\n2,Ann,1,3,play\n2,Bo,1,4,play\n"
CELLS = {
    "Ann": [[(0, 4.5, "play"), (4.5, 10, "cry")], [(1, 3, "play")]],
    "Bo": [[(0, 5, "play"), (5, 10, "cry")], [(1, 4, "play")]],
}
pytestmark = pytest.mark.filterwarnings("ignore::agreekit.AgreementWarning")


@pytest.fixture
def written(tmp_path):
    def write(text, name="codes.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def on_time(source, **options):
    return float(ak.time_agreement(ak.read(source, **options)))


def cells_of(ratings):
    return sorted(map(list, ratings.scale.labels[ratings.store.entries()[2]]))


def error_of(source, **options):
    with pytest.raises(ak.AgreementError) as caught:
        ak.read(source, **options)
    return caught.value.notice


@pytest.mark.parametrize("load", [Path, pd.read_csv, pl.read_csv])
@pytest.mark.parametrize(("name", "expected"), [("span_rows", 0.9), ("bio", 0.9), ("boris", 0.637)])
def test_needs_no_option(name, expected, load):
    data = load(CASES / f"{name}.csv")
    assert ak.table(ak.read_study(data)).rows[0].estimate == pytest.approx(expected, abs=5e-4)
    analysis = ak.time_agreement if name == "boris" else ak.object_agreement
    assert float(analysis(ak.read(data) if load is Path else data)) == pytest.approx(expected, abs=5e-4)
    with pytest.raises(ak.AgreementError, match="compared by their overlap"):
        ak.kappa(ak.read(data))


def test_paragraphs_are_asked_about_and_include_their_ends():
    found = ak.inspect(CASES / "maxqda.csv")
    assert not found.settled
    assert [one.options["segments"] for one in found.readings] == ["units", "tokens", "times"]
    rows, fit = pd.read_csv(CASES / "maxqda.csv"), ak.time_agreement(ak.read(CASES / "maxqda.csv", segments="units"))
    by_code = [row for row in fit.to_dict()["by_code"] if row["events"]]
    assert len(by_code) == rows.Code.nunique()
    for row in by_code:
        grid = [
            [((own["Created by"] == coder) & (own.Beginning <= at) & (at <= own.End)).any() for coder in ("Ann", "Bo")]
            for _, document in rows.groupby("Document name")
            for own in [document[document.Code == row["code"]]]
            for at in range(1, document.End.max() + 1)
        ]
        assert row["kappa"] == pytest.approx(ak.kappa(np.array(grid)).estimate["Conger"])


@pytest.mark.parametrize(
    ("segments", "expected"), [("times", (2, 4)), ("units", (1, 4)), ("offsets", (2, 4)), ("tokens", (2, 5))]
)
def test_whole_numbers_are_not_guessed_at(written, segments, expected):
    path = written(HEADER + "1,Ann,2,4,a\n1,Ann,6,9,a\n1,Bo,2,4,a\n2,Ann,7,8,a\n2,Bo,7,9,b\n")
    assert error_of(path).code == "unclear-layout"
    assert cells_of(ak.read(path, segments=segments))[0] == [(*expected, "a")]


@pytest.mark.parametrize("name", ["boris", "bio", "maxqda", "span_rows"])
def test_study_file(name, tmp_path):
    options = {"segments": "units", "length": 90} if name == "maxqda" else {}
    study = ak.read_study(CASES / f"{name}.csv", **options)
    study.save(tmp_path / "study.toml")
    assert ak.table(ak.read_study(tmp_path / "study.toml")).rows[0].estimate == ak.table(study).rows[0].estimate


def test_other_ways_to_write_the_same_times(written):
    expected = float(ak.time_agreement(CELLS))
    frame = pd.read_csv(written(HEADER + ROWS))
    assert on_time(frame) == expected
    assert on_time(written((HEADER + ROWS).replace(",", ";").replace(".", ","))) == expected
    for convert in (lambda time: f"00:00:{time:06.3f}", lambda time: timedelta(seconds=time)):
        assert on_time(frame.assign(start=frame.start.map(convert), stop=frame.stop.map(convert))) == expected
    files = [
        written(own.drop(columns="coder").to_csv(index=False), f"{name}.csv") for name, own in frame.groupby("coder")
    ]
    assert on_time(files) == expected
    tiers = frame.pivot(columns="coder", values="code").join(frame[["video", "start", "stop"]])
    tiers = tiers.rename(columns={"start": "Begin Time - ss.msec", "stop": "End Time - ss.msec"})
    path = written(tiers.to_csv(index=False, sep="\t"), "elan.txt")
    assert on_time(path, raters=["Ann", "Bo"], segments="times") == expected
    assert {one.code: one.severity for one in ak.read(path, raters=["Ann", "Bo"]).notices}[
        "rows-as-ratings"
    ] == "warning"
    assert on_time(written(ROWS), header=False, subject="1", rater="2", start="3", stop="4", rating="5") == expected
    assert on_time(pl.from_pandas(frame).lazy()) == expected


def test_a_single_recording_needs_no_id(written):
    frame = pd.read_csv(written(HEADER + ROWS)).query("video == 1").drop(columns="video")
    assert on_time(frame) == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ("2,Bo,9,8,cry", {}),
        ("2,Bo,9,,cry", {}),
        ("2,Bo,9,soon,cry", {}),
        ("2,Bo,9,31,cry", {"length": 30}),
        (",Bo,1,2,cry", {}),
    ],
)
def test_a_bad_row_is_named(written, row, options):
    notice = error_of(written(f"{HEADER}{ROWS}{row}\n2,Bo,5,6,cry\n"), **options)
    assert notice.code == "bad-mark"
    assert "row 8 of codes.csv" in notice.sentence


def test_a_bad_row_in_one_of_several_files(written):
    files = [written(f"video,start,stop,code\n1,0,1.5,a\n1,2,{end},a\n", f"{end}.csv") for end in (3, 1)]
    assert "row 3 of 1.csv" in error_of(files).sentence


def test_a_coder_with_no_row_did_not_code_the_recording(written):
    path, nothing = written(HEADER + ROWS + "3,Ann,0,9,cry\n"), {"Ann": [[(0, 9, "cry")]], "Bo": [[]]}
    assert on_time(path) == float(ak.time_agreement(CELLS))
    assert "no-rows" in {notice.code for notice in ak.read(path).notices}
    expected = float(ak.time_agreement({name: CELLS[name] + nothing[name] for name in CELLS}))
    assert on_time(path, absent_as="nothing") == expected
    assert on_time(written(HEADER + ROWS + "3,Ann,0,9,cry\n3,Bo,,,\n")) == expected


def test_a_code_is_left_out_by_recoding_and_not_by_a_filter(written):
    path = written(HEADER + ROWS)
    assert error_of(path, where="code=play", segments="times").code == "absent-or-left-out"
    assert cells_of(ak.read(path, recode={"play": ""})) == [[], [], [(4.5, 10, "cry")], [(5, 10, "cry")]]


def test_the_length_of_a_segment_is_not_that_of_the_recording(written):
    frame = pd.read_csv(written(HEADER + ROWS))
    assert on_time(frame.assign(length=frame.stop - frame.start)) == on_time(frame)
    assert on_time(frame.assign(length=20)) == on_time(frame, length=20) > on_time(frame)


def test_two_animals_are_not_pooled_unasked():
    frame = pd.read_csv(CASES / "boris.csv")
    both = pd.concat([frame, frame.assign(Subject="mother")], ignore_index=True)
    assert error_of(both).code == "unclear-layout"
    rows = ak.table(ak.read_study(both, variable="Subject")).rows
    assert [row.estimate for row in rows] == pytest.approx([on_time(frame)] * 2)


@pytest.mark.parametrize(("names", "last"), [("xmin,ymin,xmax,ymax", "5,5,15,15"), ("x,y,width,height", "5,5,10,10")])
def test_boxes(written, names, last):
    path = written(
        f"image,annotator,{names},label\n1,A,0,0,4,4,car\n1,B,0,0,4,4,car\n2,A,0,0,4,4,car\n2,B,0,0,4,4,car\n2,B,{last},car\n"
    )
    assert cells_of(ak.read(path))[-1] == [(0, 0, 4, 4, "car"), (5, 5, 15, 15, "car")]
    assert float(ak.object_agreement(ak.read(path, box=names.split(",")))) == 0.8


def test_times_beside_ordinary_ratings_leave_them_as_they_are():
    random = np.random.default_rng(0)
    labels, start = random.choice(["yes", "no"], (30, 2)), random.random(60) * 1000
    expected = float(ak.kappa(labels))
    long = {"item": np.arange(60) // 2, "annotator": ["A", "B"] * 30, "label": labels.ravel()}
    long |= {"start_time": start, "end_time": start + 5}
    assert float(ak.kappa(ak.read(long, subject="item", rater="annotator", rating="label"))) == expected
    wide = {"start": start[:30], "end": start[:30] + 5, "rater1": labels[:, 0], "rater2": labels[:, 1]}
    assert float(ak.kappa(ak.read(wide, raters="rater*"))) == expected
    for data in (long, wide, {name: wide[name] for name in ("start", "end")} | {"note": labels[:, 0]}):
        assert all("start" not in str(one.sheet.layout.raters) for one in ak.inspect(data).readings)


def test_tags_become_spans():
    tags = ["B-A", "I-A", "B-A", "O", "I-B", "I-A", "E-A", "E-A", "S-A", "B-B", "L-B"]
    ratings = ak.read(
        {"sentence": [1] * 11 + [2], "a": [*tags, "I-B"], "b": ["O"] * 11 + ["B-B"]},
        raters=["a", "b"],
        segments="tags",
    )
    spans = [(0, 2, "A"), (2, 3, "A"), (4, 5, "B"), (5, 7, "A"), (7, 8, "A"), (8, 9, "A"), (9, 11, "B")]
    assert cells_of(ratings) == [[], [(0, 1, "B")], [(0, 1, "B")], spans]


def test_tags_in_other_layouts(written):
    frame = pd.read_csv(CASES / "bio.csv")
    long = frame.melt(["sentence", "token"], var_name="annotator", value_name="tag")
    files = [
        written(own.drop(columns="annotator").to_csv(index=False), f"{name}.csv")
        for name, own in long.groupby("annotator")
    ]
    for data in (long, files):
        assert float(ak.object_agreement(ak.read(data))) == pytest.approx(0.9)
    assert "number of tokens" in error_of(long.drop(index=3)).sentence
    assert "no tag" in error_of(frame.assign(ann2=frame.ann2.mask(frame.index == 3))).sentence


def test_tags_never_get_a_kappa_on_tokens_in_silence():
    frame = pd.read_csv(CASES / "bio.csv")
    assert error_of(frame[["ann1", "ann2"]]).code == error_of(frame.drop(columns="sentence")).code == "unclear-layout"
    (notice,) = (one for one in ak.kappa(frame[["ann1", "ann2"]].to_numpy()).notices if one.code == "tags-as-labels")
    assert ak.read(frame, subject="sentence", **notice.remedies[0].options).scale.kind == "spans"
    asked = ak.kappa(ak.read(frame, raters=["ann1", "ann2"], ignore="sentence", scale="nominal"))
    assert asked.subjects == len(frame)


def test_no_column_of_tags_is_left_out_in_silence():
    frame = pd.read_csv(CASES / "bio.csv")
    assert ak.read(frame.assign(ann3="O")).raters == ("ann1", "ann2", "ann3")
    assert error_of(frame.assign(ann3=frame.ann2.replace("B-ORG", "ORG"))).code == "bad-mark"
    assert error_of(frame.assign(gold=frame.ann1)).code == "unclear-layout"


def test_a_sentence_id_that_is_written_once():
    frame = pd.read_csv(CASES / "bio.csv")
    frame = frame.assign(sentence=frame.sentence.mask(frame.sentence.duplicated()))
    assert float(ak.object_agreement(ak.read(frame, **ak.inspect(frame).readings[0].options))) == pytest.approx(0.9)


def test_recordings_whose_ids_differ_between_coders_are_not_pooled():
    frame = pd.read_csv(CASES / "boris.csv")
    assert error_of(frame.drop(columns="Media file")).code == "unclear-layout"
    assert on_time(frame[frame["Media file"] == "vid0.mp4"]) == on_time(frame, where={"Media file": "vid0.mp4"})


def test_codes_that_are_numbers(written):
    text = HEADER + ROWS + "3,Ann,0,9,cry\n"
    expected = on_time(written(text), absent_as="nothing")
    assert on_time(written(text.replace("play", "1").replace("cry", "2")), absent_as="nothing") == expected


def test_tables_that_only_look_like_marks_keep_their_readings():
    random = np.random.default_rng(0)
    x, y = (random.normal(mean, 3, 30) + random.normal(0, 0.3, (2, 30)) for mean in (10, 90))
    points = {"id": np.arange(30), "site": ["a", "b", "c"] * 10, "x1": x[0], "y1": y[0], "x2": x[1], "y2": y[1]}
    assert ak.inspect(points).readings[0].options == {"raters": ["x1", "x2"]}
    labels = random.choice(["yes", "no"], (2, 30))
    cut = {"id": np.arange(30), "start": np.arange(30) * 1.5, "end": np.arange(1, 31) * 1.5}
    assert ak.read(cut | {"rater1": labels[0], "rater2": labels[1]}).raters == ("rater1", "rater2")


@pytest.mark.parametrize("other", ["1,c,O\n1,a,B-X\n1,b,O\n", "1,b,B-X\n1,c,O\n1,.,O\n"])
def test_tags_whose_tokens_are_in_another_order_are_refused(run, tmp_path, other):
    for name, rows in (("Ann", "1,a,B-X\n1,b,O\n1,c,O\n"), ("Bo", other)):
        (tmp_path / f"{name}.csv").write_text(f"sentence,token,tag\n{rows}2,d,B-X\n2,e,I-X\n")
    assert "not in another rater's order" in run("objects", tmp_path).err
