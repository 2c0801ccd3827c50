"""A file as people save it gives the clean file's result, or a message that names the cause."""

import io
import json
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from oracle import random_ratings

import agreekit as ak
from agreekit._util import progress

X = random_ratings(0, 24, 3, [1, 2, 3], 0.15)
ORDER = ["low", "très mid", "None"]
EXPECTED = ak.kappa(X)
IDS = [f"P{number:02}" for number in range(len(X))]
NUMBERS = pd.DataFrame(X, columns=["Ann", "Bo", "Cy"]).astype("Int64")
WORDS = NUMBERS.astype(object).map(lambda score: None if pd.isna(score) else ORDER[score - 1])
WIDE = WORDS.assign(case=IDS)[["case", "Ann", "Bo", "Cy"]]
LONG = WIDE.melt(id_vars="case", var_name="reader", value_name="grade").dropna()
LONG_OPTIONS = {"subject": "case", "rater": "reader", "rating": "grade"}
CSV, NUMERIC_CSV = WIDE.to_csv(index=False), NUMBERS.assign(id=range(1, 25)).to_csv(index=False)


def assert_clean(ratings, expected=EXPECTED, **options):
    fit = ak.kappa(ratings, **options)
    assert (fit.subjects, fit.ratings) == (expected.subjects, expected.ratings)
    assert fit.estimate == pytest.approx({name: expected.estimate[name] for name in fit.coefficients})
    assert fit.se == pytest.approx({name: expected.se[name] for name in fit.coefficients})
    return " ".join(fit.notes)


def with_column(name, values, table=WIDE):
    return table.assign(**{name: values}).to_csv(index=False)


SAVED = {
    "clean": CSV,
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "excel hint": "sep=;\n" + CSV.replace(",", ";"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "windows": CSV.encode("cp1252"),
    "quoted": WIDE.to_csv(index=False, quoting=1).replace(",", ", "),
    "no final newline": CSV.rstrip("\n"),
    "trailing separators": CSV.replace("\n", ",\n") + ",,,,\n,,,,\n",
    "omitted last cells": CSV.replace(",\n", "\n"),
    "empty rows": CSV.replace("P05", "\n,,,\n  \nP05"),
    "title": "Pilot study\n\n" + CSV,
    "title with commas": "Pilot study, site B, spring, final\n" + CSV,
    "comments above": "# Exported: today\n# By: the registry\n" + CSV,
    "two header rows": ",Readers,,\n" + CSV,
    "header twice": CSV.replace("P10", "case,Ann,Bo,Cy\nP10"),
    "footnote": CSV + "\nRated blind to the outcome\n",
    "code fence": f"```csv\n{CSV}```\n",
    "no header": WIDE.to_csv(index=False, header=False),
    "no header or id": WORDS.to_csv(index=False, header=False),
    "no header, counted rows": NUMBERS.set_axis(range(1, 25)).to_csv(header=False),
    "pandas index": WORDS.to_csv(),
    "r row names": WORDS.set_axis(IDS).to_csv(index_label=False),
    "numbered raters": "id,1,2,3\n" + NUMBERS.to_csv(header=False),
    "rater codes": "101,205,317\n" + NUMBERS.to_csv(header=False, index=False),
    "dates": with_column("seen", pd.date_range("2024-01-01", periods=24).strftime("%d/%m/%Y")),
    "remarks": with_column("Remarks", ["hard", None, None] * 8),
    "free text": with_column("x", [f"a long description of scan number {number}" for number in range(24)]),
    "empty column": with_column("Di", None),
    "unnamed ids": with_column("zz", range(101, 125), NUMBERS),
    "case": CSV.replace("low", "LOW", 3),
    "spaces": CSV.replace("low", " low\u00a0", 3),
    "decomposed accent": CSV.replace("è", "e\u0300", 3),
    "full stop": CSV.replace("low", "low.", 1),
    "nul": CSV.replace("low", "low\0", 1),
    **{f"gap {word}": WIDE.to_csv(index=False, na_rep=word) for word in ("NA", "n/a", "NaN", "#N/A", ".", " ")},
    "numbers": NUMERIC_CSV,
    "numbers with points": NUMERIC_CSV.replace("\n1,", "\n1.0,"),
    "numbers in quotes": NUMERIC_CSV.replace("\n2,", '\n"2",'),
    "units": NUMERIC_CSV.replace("\n", "\npts,pts,pts,\n", 1),
    "long": LONG.to_csv(index=False),
    "totals": NUMBERS.set_axis(IDS).to_csv(index_label="id") + "Total,40,41,42\nMean,1.9,2.0,2.1\n",
    "count of ratings": NUMBERS.set_axis(range(1, 25)).to_csv(index_label="id")
    + "\nN,20,21,22\nStd. Deviation,1,1,1\n",
    "subtotals": NUMBERS.set_axis(IDS).to_csv(index_label="id").replace("P12", "Subtotal,20,21,22\nP12"),
    "unknown statistic": NUMBERS.set_axis(IDS).to_csv(index_label="id") + "Rated,20,21,22\n",
    "bare sums": NUMERIC_CSV + ",".join(map(str, NUMBERS.sum())) + ",\n",
    "bare means": NUMERIC_CSV + ",".join(map(str, NUMBERS.mean().round(2))) + ",\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_wide_files(write, form):
    assert_clean(ak.read(write(SAVED[form])))


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("title", "Set aside row 1 above the ratings ('Pilot study')"),
        ("totals", "Set aside rows 26, 27 ('Total')"),
        ("dates", "'seen' (dates or times)"),
        ("empty column", "'Di' (empty)"),
        ("case", "Read 'LOW' as 'low'"),
        ("no header", "Found no header"),
    ],
)
def test_what_was_set_aside_is_said(write, form, said):
    assert said in assert_clean(ak.read(write(SAVED[form])))


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (with_column("age", [30, 40, 50] * 8, NUMBERS), "'age' seems to describe", {"raters": ["Ann", "Bo", "Cy"]}),
        (
            with_column("dose", [30, 40, 50] * 8, NUMBERS),
            "'dose' has numbers in another range",
            {"raters": ["1", "2", "3"]},
        ),
        (
            with_column("ward", ["east", "west"] * 12),
            "'ward' has labels that no other",
            {"raters": ["ann", "BO", "C?"]},
        ),
        (with_column("consensus", WORDS["Ann"]), "'consensus' seems to sum up", {"raters": [1, 2, 3]}),
        (
            with_column("age", np.arange(24) % 11 + 30, NUMBERS),
            "'age' seems to describe",
            {"raters": ["Ann", "Bo", "Cy"]},
        ),
        (
            with_column("patient", np.arange(24) // 2, NUMBERS),
            "'patient' seems to number.*cluster=",
            {"raters": [0, 1, 2], "ignore": "patient"},
        ),
        (with_column("lesion", [1, 2, 3] * 8, NUMBERS), "'lesion' seems to number", {"raters": [0, 1, 2]}),
        (
            with_column("Ann_confidence", NUMBERS["Bo"], NUMBERS),
            "'Ann_confidence' seems to describe",
            {"raters": [0, 1, 2]},
        ),
        (
            pd.concat(
                [NUMBERS.set_axis([f"{stem}{n}" for n in "123"], axis=1) for stem in ("size", "shape")], axis=1
            ).to_csv(index=False),
            "the role of .* in the headers is open",
            {"pattern": "{variable}{rater}", "only": "size"},
        ),
        (NUMBERS.to_csv(index=False, na_rep="99"), "99 lies far from the other ratings", {"missing": 99}),
        (WIDE.to_csv(index=False, na_rep="NULL"), "'NULL' looks like a gap", {"missing": "NULL"}),
        (WIDE.to_csv(index=False, na_rep="?"), "looks like a gap", {"missing": "?"}),
        (NUMBERS.T.add_prefix("case").to_csv(), "rows may be the raters", {"raters_in_rows": True}),
        (CSV + CSV.splitlines()[1], "'case'", {"subject": "case"}),
        ("1,2,3\n" + NUMBERS.to_csv(header=False, index=False), "could be a header or ratings", {"header": True}),
        (NUMBERS.to_csv(index=False, na_rep="skip"), r"'skip' in column 'Ann', rows? \d+", {"missing": "skip"}),
        (WIDE.to_csv(index=False, na_rep="#REF!"), "'#REF!' in column 'Ann'", {"missing": ["#REF!"]}),
        (LONG.to_csv(index=False, header=False), "a row per rating", {"subject": "1", "rater": "2", "rating": "3"}),
        (
            NUMBERS.set_axis([1, 2, 3], axis=1).melt(ignore_index=False).dropna().to_csv(header=False),
            "a row per rating",
            {"subject": 0, "rater": 1, "rating": 2, "header": False},
        ),
    ],
)
def test_what_is_unclear_stops_and_names_the_option(write, content, message, remedy):
    with pytest.raises(ak.AgreementError, match=message) as refusal:
        ak.read(write(content))
    assert next(iter(remedy)) in str(refusal.value)
    assert_clean(ak.read(write(content), **remedy))


def test_data_frames_are_guarded_too():
    assert "ids are in 'case'" in assert_clean(WIDE)
    assert_clean(pl.from_pandas(NUMBERS.assign(id=range(24), seen=pd.date_range("2024-01-01", periods=24))))
    assert_clean(pd.concat([NUMBERS, NUMBERS.sum().to_frame("Total").T]))
    pair = WORDS[["Ann", "Bo"]].dropna()
    for frame, expected, option in [
        (LONG, EXPECTED, "rater='reader'"),
        (pair.value_counts().reset_index(), ak.kappa(pair), "frequency='count'"),
        (pd.crosstab(pair["Ann"], pair["Bo"]), ak.kappa(pair), "crosstab=True"),
    ]:
        assert "Read the table as" in assert_clean(frame, expected)
        with pytest.raises(ak.AgreementError, match=option):
            ak.Ratings.from_wide(frame)
    for frame, message in [
        (NUMBERS.assign(age=30), "'age'"),
        (pd.DataFrame({"yes": [3, 0, 1, 2, 3], "no": [0, 3, 2, 1, 0]}), "counts=True"),
    ]:
        with pytest.raises(ak.AgreementError, match=message):
            ak.kappa(frame)


@given(st.integers(0, 10**6), st.integers(4, 60), st.integers(2, 5), st.sampled_from([2, 3, 5, 11, 101, None]))
def test_the_guard_never_drops_a_rater_or_a_subject(seed, subjects, raters, categories):
    x = ak.simulate.latent_normal(subjects, raters, categories, correlation=0.8, seed=seed)
    frame = pd.DataFrame(x, columns=["patient", "nurse", "gpt-4o", "judge", "expert"][:raters])
    try:
        ratings = ak.Ratings.from_wide(frame)
    except ak.AgreementError:
        assert subjects < 10
    else:
        assert ratings.rating_count == x.size


def test_labels_in_memory_are_left_as_they_are_but_doubted():
    with pytest.warns(ak.AgreementWarning, match="differ only in case"):
        ak.kappa([["in", "In"], ["out", "out"], ["in", "in"]])
    with pytest.warns(ak.AgreementWarning, match="'NA' looks like a gap. It was counted"):
        ak.kappa([["EU", "NA"], ["NA", "NA"], ["EU", "EU"]])
    with pytest.warns(ak.AgreementWarning, match="No other rater uses any label"):
        ak.kappa({"A": ["yes", "no", "no"], "B": ["Y", "N", "N"]})


def test_case_differs_between_raters(write):
    path = write("A,B\nin,In\nout,Out\nin,Out\nout,Out\n")
    assert ak.kappa(ak.read(path)).estimate["Conger"] == 0.5
    assert ak.kappa(ak.read(path, keep_case=True)).estimate["Conger"] == 0


def test_missing_codes(write):
    assert_clean(ak.read(write(NUMBERS.assign(id=range(90, 114)).to_csv(index=False, na_rep="99.0")), missing=[99]))
    path = write(CSV.replace("low", "NA"))
    assert_clean(ak.read(path, categories=["NA", *ORDER[1:]]))
    with pytest.raises(ak.AgreementError, match="read from the file as a gap"):
        ak.kappa(ak.read(path), categories=["NA", *ORDER[1:]])


def test_words_among_numbers_can_be_declared(write):
    assert_clean(ak.read(write(NUMBERS.astype(object).replace(3, "4a").to_csv(index=False)), categories=[1, 2, "4A"]))


@pytest.mark.parametrize(
    "spell",
    [
        lambda value: f"{value:.2f}".replace(".", ","),
        lambda value: f"{value:,.2f}",
        lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,")),
        lambda value: f"{value:,.2f}".translate(str.maketrans(",.-", "\u00a0,\u2212")),
        lambda value: f"{value:.8e}",
    ],
)
@pytest.mark.parametrize("delimiter", [";", ",", "\t"])
def test_numbers_as_typed_elsewhere(write, spell, delimiter):
    x = np.round(900 * ak.simulate.latent_normal(30, 3) + 600, 2)
    path = write(pd.DataFrame(x, columns=list("ABC")).map(spell).to_csv(index=False, sep=delimiter))
    assert_clean(ak.read(path), ak.kappa(x, weight="linear"), weight="linear")


def test_a_comma_with_two_readings(write):
    text = 'A,B\n"1,200",900\n"2,500","2,400"\n700,800\n'
    with pytest.raises(ak.AgreementError, match=r"'1,200' could be 1200 or 1\.2"):
        ak.read(write(text))
    assert ak.read(write(text), decimal=".").scale.labels.max() == 2500
    assert ak.read(write(text), decimal=",").scale.labels.min() == 1.2


@pytest.mark.parametrize("suffix", ["xlsx", "XLSX", "ods", "xls", "parquet", "jsonl", "json", "npy"])
def test_formats(tmp_path, suffix):
    path = tmp_path / f"ratings [1].{suffix}"
    if suffix == "xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("data")
        for (row, column), cell in np.ndenumerate(np.vstack([WIDE.columns, WIDE.fillna("")])):
            sheet.write(row, column, cell)
        book.save(path)
    elif suffix == "parquet":
        WIDE.to_parquet(path)
    elif suffix.startswith("json"):
        WIDE.to_json(path, orient="records", lines=suffix == "jsonl")
    elif suffix == "npy":
        np.save(path, X)
    else:
        with path.open("wb") as file:
            WIDE.to_excel(file, index=False, startrow=2, startcol=1, engine="odf" if suffix == "ods" else "openpyxl")
    assert_clean(ak.read(path))
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(ak.AgreementError, match="cut short"):
        ak.read(path)


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_and_missing_codes(tmp_path, suffix):
    path, labels = tmp_path / f"ratings.{suffix}", {1: "low", 2: "mid", 5: "high", 9: "refused"}
    frame = NUMBERS.astype(float).replace(3, 5).fillna(9)
    options = {"variable_value_labels": dict.fromkeys(frame, labels)}
    if suffix == "sav":
        pyreadstat.write_sav(frame, str(path), missing_ranges={name: [9] for name in frame}, **options)
    else:
        pyreadstat.write_dta(frame, str(path), **options)
    ratings = ak.read(path, missing=[] if suffix == "sav" else [9])
    assert list(ratings.scale.labels) == ["low", "mid", "high"]
    assert_clean(ratings, ak.kappa(X, weight="linear", values=[1, 2, 5]), weight="linear")


def test_a_late_word_in_a_workbook_is_not_lost(tmp_path):
    book = openpyxl.Workbook()
    for row in [["A", "B"], *[[1, 2], [2, 2]] * 800, [1, "unsure"]]:
        book.active.append(row)
    book.save(tmp_path / "late.xlsx")
    with pytest.raises(ak.AgreementError, match="'unsure' in column 'B', row 1602"):
        ak.read(tmp_path / "late.xlsx")


def per_rater(name):
    return WIDE[["case", name]].dropna().sample(frac=1, random_state=len(name)).set_axis(["case", "grade"], axis=1)


def test_one_sheet_per_rater(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Read me": ["One sheet each"]}).to_excel(book, sheet_name="Notes", index=False)
        for name in WORDS:
            per_rater(name).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(ak.AgreementError, match=r"several sheets.*sheet='\*'"):
        ak.read(tmp_path / "book.xlsx")
    assert_clean(ak.read(tmp_path / "book.xlsx", sheet="*"))
    assert ak.read(tmp_path / "book.xlsx", sheet=["ann", "Cy"]).raters == ("Ann", "Cy")


def test_one_file_per_rater_is_joined_on_the_id(write):
    paths = [
        write(per_rater(name).to_csv(index=False).replace("P0", "p0" if name == "Bo" else "P0"), f"team/{name}.csv")
        for name in WORDS
    ]
    assert_clean(ak.read(paths))
    assert_clean(ak.read(paths[0].parent, subject="case", rating="grade"))
    with pytest.raises(ak.AgreementError, match="clearly the subject id"):
        ak.read([write(WORDS[[name]].to_csv(), f"{name}.csv") for name in WORDS])
    with pytest.raises(ak.AgreementError, match="given twice"):
        ak.read([paths[0], paths[0]])


def test_files_are_not_joined_on_a_doubtful_id(write):
    ann = write("id,image,grade\n1,a.png,1\n2,b.png,2\n3,c.png,3\n4,d.png,1\n", "ann.csv")
    bo = write("id,image,grade\n1,d.png,1\n2,c.png,3\n3,b.png,2\n4,a.png,1\n", "bo.csv")
    with pytest.raises(ak.AgreementError, match="pair the rows differently"):
        ak.read([ann, bo])
    assert ak.kappa(ak.read([ann, bo], subject="image")).estimate["Conger"] == 1
    with pytest.raises(ak.AgreementError, match="'legend' has no subject id in common"):
        ak.read([ann, bo, write("image,grade\nlow,1\nmid,2\n", "legend.csv")], subject="image")


@pytest.mark.parametrize(
    "text",
    [
        ",yes,no,Total\nyes,20,5,25\nno,10,15,25\nTotal,30,20,\n",
        ",yes,no,Total\nyes,20,5,25\nno,10,15,25\nTotal,30,20,51\n",
        ",,Rater B,\n,,yes,no\nRater A,yes,20,5\n,no,10,15\n",
        ",partial,total\npartial,20,10\ntotal,5,15\n",
    ],
)
def test_cross_tables_as_printed(write, text):
    fit = ak.kappa(ak.read(write(text), crosstab=True))
    assert (fit.subjects, fit.estimate["Conger"]) == pytest.approx((50, 0.4))


def test_doubtful_cross_tables(write):
    with pytest.raises(ak.AgreementError, match="not the sum of the others"):
        ak.read(write(",yes,no\nyes,20,5\nno,10,15\nTotal,31,20\n"), crosstab=True)
    with pytest.warns(ak.AgreementWarning, match="Only the rows of the cross table have 'neg'"):
        ak.kappa(ak.read(write(",positive,negative\npositive,20,5\nneg,10,15\n"), crosstab=True))


def test_missing_codes_head_gaps_in_counts_and_cross_tables(write):
    pair = NUMBERS[["Ann", "Bo"]].fillna(9)
    assert_clean(
        ak.read(write(pd.crosstab(pair["Ann"], pair["Bo"]).to_csv()), crosstab=True, missing=9), ak.kappa(X[:, :2])
    )
    expected = ak.kappa(ak.Ratings.from_counts([[9, 0], [4, 4], [0, 7], [1, 8]]))
    for column, options in [("NA", {}), ("9", {"missing": 9})]:
        assert_clean(
            ak.read(write(f"id,yes,no,{column}\n1,9,0,0\n2,4,4,1\n3,0,7,2\n4,1,8,0\n"), counts=True, **options),
            expected,
        )


def test_other_columns_beside_counts(write):
    counts = pd.DataFrame({"yes": [3, 2, 1, 0], "no": [0, 1, 2, 3]})
    expected = ak.kappa(ak.Ratings.from_counts(counts.to_numpy()))
    for table in (counts, counts.assign(n_raters=3)):
        assert_clean(ak.read(write(table.to_csv(index=False)), counts=True), expected)
    path = write(counts.assign(slide=[7, 3, 12, 5]).to_csv(index=False))
    with pytest.raises(ak.AgreementError, match="'slide' does not look like a category"):
        ak.read(path, counts=True)
    assert_clean(ak.read(path, counts=True, missing="slide"), expected)


def test_codes_that_are_one_number(write):
    path = write("A,B\n1.1,1.10\n1.10,1.10\n2.1,2.1\n1.1,1.1\n")
    assert "'1.1' and '1.10' as one number" in " ".join(ak.read(path).notes)
    assert ak.kappa(ak.read(path, categories=["1.1", "1.10", "2.1"])).observed_agreement == 0.75


def test_max_is_a_name_unless_the_row_holds_the_maxima(write):
    assert ak.read(write("name,A,B\nAnn,1,1\nBo,3,2\nCy,2,2\nMax,1,2\n")).subject_count == 4
    assert ak.read(write("name,A,B\nAnn,1,1\nBo,3,2\nCy,2,2\nMax,3,2\n")).subject_count == 3


def test_raters_passed_as_rows_are_doubted():
    with pytest.warns(ak.AgreementWarning, match="24 raters of only 3 subjects"):
        ak.kappa(X.T)
    with pytest.raises(ak.AgreementError, match=r"Give options to ak\.read\(\) with the table"):
        ak.kappa(NUMBERS.assign(age=30))


def test_long_files_are_read_as_one(write):
    paths = [write(LONG[:30].to_csv(index=False), "a.csv"), write(LONG[30:].iloc[:, ::-1].to_csv(index=False), "b.csv")]
    assert_clean(ak.read(paths, **LONG_OPTIONS))


def test_raters_in_rows(write):
    for table in (WIDE.set_index("case").T, NUMBERS.T.rename_axis("rater")):
        assert_clean(ak.read(write(table.to_csv()), raters_in_rows=True))
        assert_clean(ak.Ratings.from_wide(table, raters_in_rows=True))
    assert_clean(ak.Ratings.from_wide(X.T, raters_in_rows=True))
    assert_clean(ak.read(write(NUMBERS.T.add_prefix("s").to_csv(index_label="rater"))))


def test_counts_and_cross_tables(write):
    counts = pd.DataFrame({label: (score == X).sum(axis=1) for score, label in enumerate(ORDER, 1)})
    expected = ak.kappa(X, estimator="fleiss_cuzick", weight="linear")
    for text in (
        counts.to_csv(index=False),
        counts.assign(total=counts.sum(axis=1)).set_axis(IDS).to_csv(index_label="id") + "Total,20,20,20,60\n",
        counts.replace(0, None).set_axis([1, 2, 3], axis=1).to_csv(index_label="item"),
    ):
        assert_clean(ak.read(write(text), counts=True), expected, weight="linear")
    pair = WORDS[["Ann", "Bo"]].dropna()
    for table in (
        pd.crosstab(pair["Ann"], pair["Bo"], margins=True),
        pd.crosstab(NUMBERS["Ann"], NUMBERS["Bo"]).rename_axis(None),
    ):
        assert_clean(ak.read(write(table.to_csv()), crosstab=True), ak.kappa(pair))
    assert ak.kappa(ak.read(write("2,1\n1,26\n"), crosstab=True)).estimate["Conger"] == pytest.approx(17 / 27)


@pytest.mark.parametrize(("rule", "ratings", "agreement"), [("first", 6, 1), ("last", 6, 2 / 3), ("drop", 5, 1)])
def test_conflicting_repeats(write, rule, ratings, agreement):
    path = write("item,rater,label\n1,A,x\n1,B,x\n2,A,y\n2,B,y\n3,A,x\n3,B,x\n3,B,y\n3,A,\n,A,x\n4,#N/A,y\n")
    fit = ak.kappa(ak.read(path, subject="item", rater="rater", rating="label", duplicates=rule))
    assert (fit.ratings, fit.observed_agreement) == pytest.approx((ratings, agreement))
    assert "1 rating without a subject id (row 10)" in fit.notes[0]
    assert "1 rating without a rater id (row 11)" in fit.notes[1]


def test_ids_stay_text(write):
    ids = ["1.1", "1.10", "9007199254740993", "9007199254740992"]
    rows = "".join(f"{name},{rater},{place % 2}\n" for place, name in enumerate(ids) for rater in "AB")
    assert list(ak.read(write("item,rater,label\n" + rows), rater="rater", rating="label").identity.ids) == ids


def test_a_crowd_is_never_made_dense():
    size = 100_000
    table = {"s": np.arange(size) // 2, "r": np.arange(size) % 49_999, "y": np.arange(size) % 3}
    tracemalloc.start()
    fit = ak.kappa(ak.Ratings.from_long(table, subject="s", rater="r", rating="y"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.raters == 49_999
    assert peak < 500 * size


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", [], "It is empty"),
        (b"\n,,\n", [], "It is empty"),
        (b"A,B\n", [], "no rows of ratings"),
        (np.random.default_rng(0).bytes(4000), [], "not text|binary"),
        (bytes(500), [], "binary"),
        (CSV[: CSV.rindex("P23") + 6], [], "cut short"),
        (CSV + 'P24,"low', [], "never closed"),
        (CSV.replace("P03,", "P03,low,"), [], "more cells in row 5"),
        (CSV, ["--raters", "Anne,Bo"], "Did you mean 'Ann'"),
        (CSV, ["--raters", "Ann"], "two or more raters"),
        (CSV, ["--sheet", "1"], "--sheet does not apply"),
        (CSV, ["--counts", "--rater", "Ann"], "--rater does not apply"),
        (CSV, ["--encoding", "ascii"], "--encoding ascii"),
        (CSV, ["--rater", "Ann"], "name its columns with --subject --rater --rating"),
        (CSV, ["--duplicates", "frist"], "Did you mean 'first'"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_bad_files(run, write, content, options, message):
    ran = run("kappa", write(content), *options)
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert any(part in ran.err for part in message.split("|"))


@pytest.mark.parametrize("name", ["gone.csv", "gone.xlsx", "gone.parquet", "gone.sav"])
def test_a_missing_file(run, tmp_path, name):
    assert "No such file" in run("kappa", tmp_path / name).err


@given(
    st.text(alphabet='ab12.,,;\n\n" \t-', max_size=60),
    st.sampled_from([{}, {"counts": True}, {"crosstab": True}, {"raters_in_rows": True}]),
)
def test_any_text_gives_a_result_or_our_own_error(tmp_path_factory, text, options):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text(text)
    try:
        outcome = ak.kappa(ak.read(path, **options)).to_dict()
    except ak.AgreementError as error:
        outcome = str(error)
    assert outcome


def test_standard_input(run):
    assert json.loads(run("kappa", "-", "--json", stdin=CSV.encode("utf-16")).out)["ratings"] == EXPECTED.ratings


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(write, monkeypatch, terminal):
    screen = io.StringIO()
    monkeypatch.setattr(screen, "isatty", lambda: terminal)
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    ak.read(write(CSV))
    assert ("Reading" in screen.getvalue()) == terminal


@pytest.mark.parametrize(
    ("file", "options", "name", "value"),
    [
        ("lirads.csv", ["--raters", "LIRADS_Category*"], "Fleiss", "0.4421"),
        ("lirads.csv", ["--raters", "LIRADSmc*"], "Fleiss", "0.4383"),
        ("lirads.csv", ["--raters", "LIKERT,LIKERT2,LIKERT3,LIKERT4"], "Fleiss", "0.3453"),
        ("bat", ["--weight", "quadratic", "--raters", "reference,reader1"], "Conger", "0.8584"),
        ("bat", ["--weight", "quadratic", "--raters", "reference,reader2"], "Conger", "0.8625"),
        ("bat", ["--weight", "quadratic", "--raters", "reader*", "--subject", "Study.ID"], "Conger", "0.8837"),
        (
            "trec_votes.tsv",
            ["--subject", "1", "--rater", "2", "--rating", "3", "--duplicates", "first"],
            "Fleiss",
            "0.319291",
        ),
        ("cifar10h-counts.npy", ["--counts"], "Fleiss", "0.915056"),
        (
            "mcduff2019.csv",
            ["--subject", "item", "--rater", "judge", "--rating", "rating_smile", "--weight", "quadratic"],
            "Fleiss",
            "0.642140",
        ),
    ],
)
def test_public_data_as_saved(run, data, file, options, name, value):
    estimate = json.loads(run("kappa", data / file, "--json", *options).out)["coefficients"][name]["estimate"]
    assert f"{estimate:.{len(value) - 2}f}" == value


@pytest.mark.parametrize(
    ("file", "remedy"),
    [
        ("lirads.csv", "agreekit table.\n  For one of them, add --only"),
        ("trec_votes.tsv", "--duplicates first"),
        ("mcduff2019.csv", "--only rating_smile"),
        ("holzinger1939.csv", "--raters 'x*'"),
        ("bfi_neuroticism.csv", "--raters N1,N2,N3,N4,N5"),
        ("vanbelle2019.csv", "--variable site"),
        ("cifar10h-counts.npy", "--counts"),
        ("label_studio.json", "--only Category"),
    ],
)
def test_unclear_public_data_gives_no_number(run, data, file, remedy):
    ran = run("kappa", data / file, "--weight", "nominal")
    assert (ran.status, ran.out) == (1, "")
    assert remedy in ran.err


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("cebab_stars.csv", {"subject": "review", "rater": "rater", "rating": "stars"}),
        ("crowd/rte.csv", {"subject": "item", "rater": "worker", "rating": "label"}),
        ("fleiss1971.csv", {"counts": True}),
    ],
)
def test_plain_public_data_needs_no_options(data, file, options):
    assert_clean(ak.read(data / file), ak.kappa(ak.read(data / file, **options)))
