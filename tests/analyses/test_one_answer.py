"""Every analysis takes a variable as the table does, and the methods paragraph is true of the table's rows."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import agreekit as ak
from agreekit.output.report.methods import methods_paragraph

CASES = Path(__file__).parents[1] / "cases" / "outputs"
GRADES = ak.simulate.latent_normal(60, 4, 4, correlation=0.8).astype(int)
WORDS = np.array(["", "none", "mild", "moderate", "severe"])[GRADES]
SIZES = (50 + 9 * ak.simulate.latent_normal(60, 4)).round(1)
ORDER = "none,mild,moderate,severe"
SAVED = "a study file"


@pytest.mark.parametrize(
    ("cells", "options", "weight"),
    [
        (WORDS, [], "nominal"),
        (WORDS, ["--categories", ORDER], "linear"),
        (WORDS, ["--categories", ORDER, "--scale", "nominal"], "nominal"),
        (GRADES, [], "nominal"),
        (GRADES, ["--scale", "ordinal"], "linear"),
        (GRADES, ["--scale", "measurement"], "quadratic"),
        (GRADES, ["--weight", "radical"], "radical"),
        (GRADES, [SAVED], "radical"),
        (SIZES, [], "quadratic"),
    ],
)
def test_one_choice_of_weights(run, tmp_path, cells, options, weight):
    path = tmp_path / "ratings.csv"
    pd.DataFrame(cells, columns=[f"rater{n}" for n in range(1, 5)]).to_csv(path, index=False)
    if options == [SAVED]:
        ak.read_study(path).save(study := tmp_path / "study.toml")
        study.write_text(study.read_text() + 'weight = "radical"\n')
        path, options = study, []

    def found(command, *more):
        ran = run(command, path, *options, *more, "--json")
        assert ran.status == 0, ran.err
        return json.loads(ran.out)

    rows = found("table")["rows"]
    row, is_open = rows[0], len(rows) > 1
    assert row["weight"] == weight
    report, diagnosis = found("report", "-o", tmp_path / "page.html"), found("diagnose")
    compared, plan, judged = (
        found("compare", "--value", "0.1"),
        found("plan", "--width", "0.1"),
        found("judge", "--judge", "rater1"),
    )
    for fit in (report, diagnosis["overall"]):
        assert (fit["weight"], fit["coefficients"][fit["headline"]]["estimate"]) == (weight, row["estimate"])
    assert list(compared["estimates"].values()) == [row["estimate"]]
    assert plan["method"] in run("table", path, *options).out
    assert (
        plan["subjects"]
        == ak.plan(ak.report(_read(path, options), tmp_path / "a.html", weight=_weight(options)), width=0.1).subjects
    )
    stated = ak.judge(_read(path, options), judge="rater1", weight=weight)
    assert judged["candidates"][0]["difference"] == pytest.approx(stated.difference.estimate)
    for one in (report, diagnosis, compared, plan, judged):
        assert ("scale-open" in [notice["code"] for notice in one["notices"]]) == is_open


def _read(path, options):
    given = dict(zip(options[::2], options[1::2], strict=True))
    categories = given["--categories"].split(",") if "--categories" in given else None
    return ak.read(path, categories=categories, scale=given.get("--scale"))


def _weight(options):
    return options[1] if options[:1] == ["--weight"] else None


def test_sets_have_one_coefficient(run, write, tmp_path):
    tags = np.array(["a", "a;b", "b;c", "c", "a;c"])[GRADES]
    path = write("rater1,rater2,rater3,rater4\n" + "".join(",".join(row) + "\n" for row in tags))

    def found(command, *more):
        return json.loads(run(command, path, "--separator", ";", "--json", *more).out)

    (row,) = found("table")["rows"]
    assert found("report", "-o", tmp_path / "page.html")["rows"] == [row]
    assert list(found("compare", "--value", "0.1")["estimates"].values()) == [row["estimate"]]
    assert found("plan", "--width", "0.1")["method"] == "Krippendorff's alpha, MASI"


def test_a_scale_that_looks_ordered_draws_a_warning_in_a_verdict():
    with pytest.warns(ak.AgreementWarning, match="may be codes or may have an order"):
        ak.judge(GRADES, judge="rater1")


def test_kappa_keeps_its_default_and_says_what_the_table_gives():
    ratings = ak.read(ak.EXAMPLE, categories=ORDER.split(","))
    (notice,) = (one for one in ak.kappa(ratings).notices if one.code == "near-misses")
    assert ak.kappa(ratings).weight == "nominal"
    assert f"{ak.table(ratings).rows[0].estimate:.4f}" in notice.sentence


def test_files_on_different_scales_are_not_compared(run, write):
    paths = [
        write("a,b\n" + "".join(f"{a},{b}\n" for a, b, *_ in cells), name)
        for cells, name in ((GRADES, "g.csv"), (SIZES, "s.csv"))
    ]
    assert "scales seem to differ" in run("compare", *paths, "--independent").err


STUDY = ak.read_study(ak.EXAMPLE_STUDY, scale={"grade": "ordinal"})
NAMES = ["Cohen's kappa (Cohen", "Conger's kappa (", "Fleiss' kappa (", "Scott's pi (", "Gwet's AC1 (", "Gwet's AC2 ("]
RULES = {"adjusted": "own adjusted", "widened": "intraclass transform", "wald": "the Wald interval"}


@pytest.mark.parametrize(
    ("study", "options"),
    [
        (STUDY, {"by": "site"}),
        (STUDY, {"by": "site", "method": "wald"}),
        (STUDY, {"coefficient": {"grade": "Gwet", "enhancing": "Fleiss"}}),
        (ak.read_study(ak.EXAMPLE_STUDY, raters="A", only="enhancing"), {}),
        (ak.read_study(ak.EXAMPLE_STUDY, raters=["A", "B"], where="session=1", only="enhancing"), {"by": "site"}),
        (ak.read_study(CASES / "nested.csv"), {"by": "site"}),
        (ak.read_study(CASES / "onerepeat.csv"), {}),
    ],
)
def test_the_paragraph_is_true_of_the_rows(study, options):
    table = ak.table(study, **options)
    paragraph, shown = methods_paragraph(table), " ".join(map(str, table.to_report().published[0].rows))
    for name in NAMES:
        assert (name in paragraph) == (name.partition(" (")[0] in shown), name
    for method, words in RULES.items():
        assert (words in paragraph) == any(fit.default_interval == method for fit in table.fits), method
    assert ("Wald test" in paragraph) == (options.get("method") == "wald")
    assert ("Bonferroni" in paragraph) == (len({row.group for row in table.rows}) > 3)
    assert ("equality was tested" in paragraph) == bool(table.tests.rows)
    within = [row for row in table.rows if row.comparison == "within raters" and row.group is None]
    assert re.findall(r"the (\d+) subjects rated again by (\d+)", paragraph) == [
        (str(row.subjects), str(row.raters)) for row in within[:1]
    ]
    assert f"of {table.fits[0].subjects} subjects by {table.rows[0].raters} rater" in paragraph


def test_filters_and_recodings_are_in_the_paragraph_and_under_the_table():
    study = ak.read_study(
        ak.EXAMPLE_STUDY, where="session=1", recode={4: 3}, missing={"grade": [9]}, scale={"grade": "ordinal"}
    )
    table = ak.table(study)
    for text in methods_paragraph(table), " ".join(table.to_report().published[0].footnotes):
        assert "Only the rows with session=1 were analysed." in text
        assert "We recoded '4' as '3'." in text
        assert "Ratings of '9' were taken as missing, for some of the variables." in text


def test_the_row_within_raters_counts_those_who_were_read_again():
    rows = ak.table(ak.read_study(CASES / "onerepeat.csv")).rows
    assert {(row.comparison[:6], row.subjects) for row in rows} == {("betwee", 60), ("within", 21)}


def test_readers_who_are_nested_in_sites_get_only_rows_that_exist():
    table = ak.table(ak.read_study(CASES / "nested.csv"), by="site")
    assert [row for row in table.rows if row.problem] == []
    assert {row.raters for row in table.rows if row.group and row.comparison.endswith("raters")} == {2}
    # With each subject's raters as its own, the ICC is close to the one-way form in each session.
    sessions = [ak.icc(ak.read(CASES / "nested.csv", only="size_mm", where=f"session={one}")) for one in (1, 2)]
    assert table.rows[0].estimate == pytest.approx(np.mean([fit.estimate["ICC(1,1)"] for fit in sessions]), abs=0.005)


def saved_with(tmp_path, choices, gaps=0.0):
    rng = np.random.default_rng(3)
    grades = np.clip(rng.integers(1, 5, (60, 1)) + rng.integers(-1, 2, (60, 4)), 1, 4).astype(object)
    grades[rng.random(grades.shape) < gaps] = ""
    (tmp_path / "g.csv").write_text("r1,r2,r3,r4\n" + "".join(",".join(map(str, row)) + "\n" for row in grades))
    text = (
        f'format = 1\nfiles = ["g.csv"]\n[layout]\nraters = ["r*"]\n[variables.rating]\nscale = "ordinal"\n{choices}\n'
    )
    (path := tmp_path / "g.toml").write_text(text)
    return ak.read_study(path)


def test_a_plan_is_for_the_interval_of_the_study_file(tmp_path):
    study = saved_with(tmp_path, 'coefficient = "Gwet"\nweight = "quadratic"\ninterval = "published"')
    (row,) = ak.table(study).rows
    assert ak.plan(study, width=row.upper - row.lower).subjects == pytest.approx(60, abs=1)


def test_a_diagnosis_follows_a_study_file_or_says_why_not(tmp_path):
    followed = ak.diagnose(saved_with(tmp_path, 'estimator = "fleiss_cuzick"', 0.2))
    assert followed.overall.estimator == "fleiss_cuzick"
    other = ak.diagnose(saved_with(tmp_path, 'estimator = "gwet"\ncoefficient = "Gwet"', 0.2))
    assert {"uncorrected-diagnostics", "saved-choice-unused"} <= {notice.code for notice in other.notices}
