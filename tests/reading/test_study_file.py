"""A study file gives the same study again, reads later data in the same way, and names the place of any fault."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from layouts import LAYOUTS, RandomStudy
from test_layouts import is_right, saved

import agreekit as ak
from agreekit.reading import design as detect

CASES = Path(__file__).parents[1] / "cases"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("month1.csv", "month2.csv"):
        shutil.copy(CASES / "designs" / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    ak.read_study("month1.csv").save("study.toml")
    return tmp_path


def edit(old, new):
    text = Path("study.toml").read_text("utf-8")
    assert old in text
    Path("study.toml").write_text(text.replace(old, new, 1), "utf-8")


def figures(study):
    return ak.table(study).to_csv()


@pytest.mark.parametrize("way", ["file", "memory", "lazy"])
@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.__name__)
def test_every_layout_comes_back(tmp_path, monkeypatch, layout, way):
    truth = RandomStudy.of(4, "Finnish", *LAYOUTS[layout])
    (tmp_path / "data").mkdir()
    source, path = saved(layout(truth), tmp_path / "data", way), tmp_path / "study.toml"
    found = ak.inspect(source)
    options = next(one.options for one in found.readings if is_right(source, truth, **one.options))
    study = ak.read_study(source, **({} if found.settled else options))
    study.save(path)
    monkeypatch.setattr(detect, "with_segments", None)
    again = ak.read_study(path if isinstance(source, Path | list) else [path, source])
    assert figures(again) == figures(study)
    assert not any(str(subject) in path.read_text("utf-8") for subject in truth.subjects)


def test_it_reads_a_lazy_table_lazily(folder):
    lazily = ak.read_study(["study.toml", pl.scan_csv("month1.csv")])
    assert not isinstance(lazily["pain"], ak.Ratings)
    assert float(ak.kappa(lazily["pain"])) == pytest.approx(float(ak.kappa(ak.read("month1.csv", only="pain"))))


def test_the_frozen_example_of_format_1():
    study = ak.read_study(CASES / "study_files/format1.toml")
    options = {"subject": ["patient", "lesion"], "condition": "condition", "where": "reader!=R6"}
    stated = ak.read_study(CASES / "designs/mrmc.csv", scale={"pirads": "ordinal"}, recode={1: 2}, **options)
    choices = {
        "coefficient": {"pirads": "Gwet"},
        "weight": {"pirads": "quadratic"},
        "method": {"diameter": "published"},
    }
    assert figures(study) == ak.table(stated, by="malignant", **choices).to_csv()
    assert ak.kappa(study["pirads"].by_condition()["AI"]).weight == "quadratic"


def test_its_files_lie_relative_to_itself(folder, monkeypatch):
    expected = figures("month1.csv")
    (folder / "moved").mkdir()
    for name in ("study.toml", "month1.csv"):
        shutil.move(name, "moved")
    assert figures("moved/study.toml") == expected


def test_a_value_that_does_not_fit_stops_the_run(folder, run):
    ran = run("table", "study.toml", "month2.csv")
    assert (ran.status, ran.out) == (1, "")
    assert "6.5" in ran.err
    assert "(Cy)" in ran.err


def test_a_new_rater_and_a_new_column_get_notes(folder):
    later = pl.read_csv("month2.csv").filter(pl.col("pain") != 6.5).with_columns(ward=pl.lit("A"))
    study = ak.read_study(["study.toml", later])
    assert {"new-rater", "new-column"} <= {notice.code for notice in study["pain"].notices}
    assert study["pain"].raters == ("Ann", "Bo", "Cy")


def test_measurements_stay_measurements(tmp_path):
    ak.read_study({"rater1": [1.2, 5.3, 9.1], "rater2": [1.4, 5.0, 9.9]}).save(tmp_path / "s.toml")
    later = ak.table([tmp_path / "s.toml", {"rater1": [1, 2, 3, 3], "rater2": [1, 2, 2, 3]}])
    assert [row.coefficient for row in later.rows] == ["ICC(A,1)"]


def test_a_column_that_was_left_out_may_be_gone(tmp_path):
    table = {"rater1": [1, 2, 1], "rater2": [1, 2, 2]}
    ak.read_study(table | {"comment": ["a", None, None]}).save(tmp_path / "s.toml")
    assert ak.read([tmp_path / "s.toml", table]).rating_count == 6


def test_options_override_it(folder, run):
    edit("[variables.pain]", '[variables.pain]\nscale = "ordinal"\nweight = "quadratic"')

    def weights(*options):
        return [row["weight"] for row in json.loads(run("table", "study.toml", "--json", *options).out)["rows"]]

    assert weights("--only", "pain") == ["quadratic"]
    assert weights("--only", "pain", "--weight", "linear") == ["linear"]
    assert run("table", "study.toml", "month2.csv", "--scale", "pain=measurement").status == 0


@pytest.mark.parametrize(
    "command",
    ["inspect", "kappa", "icc", "krippendorff", "kendall", "cronbach", "bland-altman", "crosstab", "diagnose",
     "conflicts", "consensus", "judge --judge Bo", "compare --value 0", "plan --width 0.3", "report"],
)  # fmt: skip
def test_every_command_takes_it(folder, run, command):
    name, *options = command.split()
    ran, direct = (run(name, file, "--only", "pain", "--csv", *options) for file in ("study.toml", "month1.csv"))
    assert ran.status == 0, ran.err
    assert name in ("inspect", "cronbach") or ran.out == direct.out.replace("month1.csv", "study.toml")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('rater = "reader"', "rater = reader", r"typing error.*line \d+"),
        ('rater = "reader"', 'ratr = "reader"', r"\[layout\].*'ratr'"),
        ('rater = "reader"', "rater = [[1], {a = 1}]", r"\[layout\].*'rater'"),
        ("seen_as =", "sean_as =", r"\[variables.finding\].*'sean_as'"),
        ("format = 1", "format = 2", "format 2"),
        ("format = 1", "", "no line 'format = 1'"),
        ("month1.csv", "gone.csv", "gone.csv, which does not exist"),
        ("[variables.pain]", '[variables.pain]\nscale = "interval"', "interval"),
    ],
)
def test_a_fault_is_named(folder, old, new, said):
    edit(old, new)
    with pytest.raises(ak.AgreementError, match=f"study.toml.*{said}"):
        ak.read_study("study.toml")


def test_an_edited_file_is_not_overwritten(folder, run):
    assert run("inspect", "month1.csv", "--only", "pain", "-o", "study.toml").status == 0
    edit("[layout]", "# mine\n[layout]")
    assert "edited by hand" in run("inspect", "month1.csv", "-o", "study.toml").err
    assert "# mine" in Path("study.toml").read_text("utf-8")
    ak.read_study("month1.csv").save("study.toml", overwrite=True)
    assert "# mine" not in Path("study.toml").read_text("utf-8")


def test_no_output_replaces_the_data_that_it_names(folder, run):
    assert "is an input" in run("table", "study.toml", "-o", "month1.csv").err


def test_names_stay_text(tmp_path):
    table = {'a"\n[x]': ["y = 1", "#", "#"], "b*\\": ["y = 1", "#", "y = 1"]}
    study = ak.read_study(table, raters=list(table))
    study.save(tmp_path / "s.toml")
    assert figures([tmp_path / "s.toml", table]) == figures(study)


def test_ordered_labels_keep_their_order(tmp_path, write):
    first = write(",low,mid,high\nlow,9,3,1\nmid,2,8,4\nhigh,0,3,7\n")
    later = write(",mid,low,high\nmid,8,2,4\nlow,3,9,1\nhigh,3,0,7\n", "later.csv")
    ak.read_study(first, crosstab=True).save(tmp_path / "s.toml")
    assert figures([tmp_path / "s.toml", later]) == figures(ak.read_study(first, crosstab=True))


def test_a_given_condition_replaces_the_saved_one(folder):
    ak.read_study("month2.csv", where="reader=Ann,Bo,Cy").save("study.toml")
    assert ak.read("study.toml", only="finding", where="reader=Ann,Cy").raters == ("Ann", "Cy")


def test_a_folder_takes_in_later_files(tmp_path, write):
    for name in ("Ann", "Bo", "Cy"):
        write("id,grade\np1,a\np2,b\np3,a\n", f"raters/{name}.csv")
        if name == "Bo":
            ak.read_study(tmp_path / "raters").save(tmp_path / "s.toml")
    assert ak.read(tmp_path / "s.toml").raters == ("Ann", "Bo", "Cy")


def test_a_column_that_was_empty_is_not_ignored_for_good(tmp_path, write):
    ak.read_study(write("id,rater1,rater2,rater3\np1,a,a,\np2,b,b,\np3,a,b,\n")).save(tmp_path / "s.toml")
    later = write("id,rater1,rater2,rater3\np1,a,a,a\np2,b,b,a\np3,a,b,b\n", "later.csv")
    assert "rater3" in next(
        one.sentence for one in ak.read([tmp_path / "s.toml", later]).notices if one.code == "new-column"
    )


def test_later_work_that_was_rejected_does_not_count(folder):
    table = pl.read_csv("month1.csv").with_columns(status=pl.lit("submitted"))
    ak.read_study(table).save("study.toml")
    later = table.with_columns(status=pl.when(pl.int_range(pl.len()) < 10).then(pl.lit("rejected")).otherwise("status"))
    assert figures(["study.toml", later]) == figures(later) != figures(table)


def test_columns_that_are_subjects_are_not_listed(tmp_path):
    table = {"rater": ["Ann", "Bo"]} | {f"PT{number}": [number % 2, number % 3 % 2] for number in range(100, 120)}
    ak.read_study(table, raters_in_rows=True, subjects="PT10*").save(tmp_path / "s.toml")
    assert "PT11" not in (tmp_path / "s.toml").read_text("utf-8")
    assert ak.read([tmp_path / "s.toml", table]).subject_count == 10


@pytest.mark.parametrize(
    ("pattern", "header"),
    [("{variable}_{rater}", "{0}_{1}"), ("{rater}_{variable}", "{1}_{0}"), ("{variable}{rater}", "{0}{2}")],
)
@pytest.mark.parametrize("kept", ["edema", "grade"])
def test_later_data_may_have_only_one_of_the_variables(tmp_path, pattern, header, kept):
    grids = {"edema": [[1, 1], [0, 0], [1, 0], [0, 0]], "grade": [[3, 3], [1, 2], [2, 2], [1, 1]]}
    tables = {
        name: {header.format(name, rater, at + 1): [row[at] for row in grid] for at, rater in enumerate(["Ann", "Bo"])}
        for name, grid in grids.items()
    }
    first = ak.read_study(tables["edema"] | tables["grade"], pattern=pattern, scale={"grade": "ordinal"})
    first.save(tmp_path / "study.toml")
    later = ak.read_study([tmp_path / "study.toml", tables[kept]])
    assert (later.variables, later[kept].raters) == ((kept,), first[kept].raters)
    assert float(ak.kappa(later)) == float(ak.kappa(first[kept]))
    assert [notice.code for notice in later.notices] == ["lacking-variable"]
