"""The pages of results in Chromium, against the library and against the command and code that they show."""

import csv
import os
import re
import subprocess
import sys
import zipfile

import docx
import numpy as np
import openpyxl
import pytest
from driving import CASES
from PIL import Image

import agreekit as ak
from agreekit.results.numbers import interval

ORDER = ["none", "mild", "moderate", "severe"]


def figures(user, selector="#result td"):
    return [text for text in user.page.locator(selector).all_text_contents() if re.search(r"\(.+ to .+\)", text)]


def of_rows(table):
    return [interval(row.estimate, row.lower, row.upper) for row in table.rows]


def test_a_plain_sheet_gives_its_table_in_one_click(user):
    user.upload(ak.EXAMPLE)
    user.click("This is right: show the table")
    assert figures(user) == of_rows(ak.table(ak.read(ak.EXAMPLE)))


def test_from_an_example_to_the_table_and_its_files(user, reproduced, tmp_path):
    user.click("A reader study with three variables")
    assert user.chosen("Role of reader").startswith("Rater")
    user.choose("Scale of grade", "Ordered")
    user.click("This is right: show the table")
    user.choose("Group by", "site")
    table = ak.table(ak.read_study(ak.EXAMPLE_STUDY, scale={"grade": "ordinal"}), by="site")
    assert figures(user) == of_rows(table)
    assert reproduced(user, ak.EXAMPLE_STUDY.parent)["rows"] == table.to_dict()["rows"]
    assert "agreekit" in user.text("#methods")
    word = docx.Document(user.download("Table for Word", tmp_path))
    assert of_rows(table)[0] in [cell.text for cell in word.tables[0].rows[1].cells]
    conflicts = openpyxl.load_workbook(user.download("Conflict list for Excel", tmp_path))
    assert "decision" in [cell for row in conflicts.active.values for cell in row]


def test_every_page_shows_the_librarys_numbers_for_one_variable(user, reproduced):
    user.click("Severity grades by five raters")
    user.choose("Scale of rating", "Ordered")
    user.click("Move none up in rating")
    user.click("Move none up in rating")
    ratings, folder = ak.read(ak.EXAMPLE, categories=ORDER, scale="ordinal"), ak.EXAMPLE.parent
    user.go("Variable")
    user.choose("Weights", "Quadratic")
    user.choose("Confidence level", "90%")
    options = {"weight": "quadratic", "level": 0.9}
    (expected,) = of_rows(ak.table(ratings, **options))
    assert user.text(".lead strong") == figures(user)[0] == expected
    reproduced(user, folder)
    user.go("Table")
    assert figures(user) == [expected]

    user.go("Judge check")
    user.tick("Candidates", "reader_a")
    user.tick("Panel", "reader_b")
    user.tick("Panel", "reader_c")
    user.unfold("More settings")
    user.choose("Unanswered subjects", "Leave them out")
    judged = ak.judge(ratings, judge="reader_a", panel=["reader_b", "reader_c"], unanswered="ignore", **options)
    first_row = user.page.locator("#result tbody tr").first.locator("td")
    assert first_row.all_text_contents() == list(judged.to_report().published[0].rows[0])
    user.tick("Panel", "reader_d")
    user.tick("Panel", "reader_e")
    reproduced(user, folder)
    user.choose("Check", "Alternative")
    assert first_row.all_text_contents() == list(
        ak.alt_test(ratings, judge="reader_a").to_report().published[0].rows[0]
    )
    reproduced(user, folder)
    user.choose("Check", "Corrected rate")
    rate = ak.corrected_rate(ratings, judge="reader_a")
    assert interval(float(rate), *rate.confint(0.9)[rate.headline]) in figures(user)
    reproduced(user, folder)

    user.go("Consensus")
    assert first_row.all_text_contents() == list(ak.consensus(ratings).to_report().published[0].rows[0])
    reproduced(user, folder)
    user.go("Sample size")
    user.choose("Plan from", "My file")
    user.type("Width of the interval", "0.1")
    assert user.text(".lead") == f"You need {ak.plan(ratings, width=0.1, **options).subjects} subjects."
    reproduced(user, folder)


def test_the_chosen_coefficient_and_interval_come_first_and_reach_the_table(user, reproduced, tmp_path):
    user.click("Severity grades by five raters")
    user.go("Variable")
    user.choose("Coefficient", "Gwet")
    user.choose("Interval", "Fisher")
    (expected,) = of_rows(ak.table(ak.read(ak.EXAMPLE), coefficient="Gwet", method="fisher"))
    assert user.text(".lead strong") == figures(user)[0] == expected
    word = docx.Document(user.download("This page for Word", tmp_path))
    assert expected in [cell.text for cell in word.tables[0].rows[1].cells]
    reproduced(user, ak.EXAMPLE.parent)

    user.unfold("More settings")
    user.field("Raters at a time").fill("x")
    assert user.page.evaluate("getComputedStyle(document.querySelector('.result')).opacity") == "0"
    user.type("Raters at a time", "x")
    assert "takes a whole number" in user.text("#result")
    assert user.page.evaluate("document.activeElement.value") == "x"
    user.click("Undo")
    user.go("Table")
    assert figures(user) == [expected]


def test_the_command_runs_in_a_terminal_that_knows_no_virtual_environment(user):
    user.upload(ak.EXAMPLE)
    user.go("Table")
    path = os.pathsep.join(one for one in os.environ["PATH"].split(os.pathsep) if not one.startswith(sys.prefix))
    environment = os.environ | {"PATH": path if sys.prefix != sys.base_prefix else os.environ["PATH"]}
    ran = subprocess.run(user.text("#command"), shell=True, cwd=ak.EXAMPLE.parent, env=environment, capture_output=True)
    assert figures(user)[0] in ran.stdout.decode()


def test_every_download_arrives_whatever_is_done_meanwhile(user):
    user.click("A reader study with three variables")
    user.go("Table")
    names = []
    user.page.on("download", lambda download: names.append(download.suggested_filename))
    for label in ("Report for Word", "Table for Excel", "Table for Word", "Table for Word"):
        user.page.get_by_role("button", name=label).click()
    user.field("Confidence level").select_option(label="90%")
    user.go("Files")
    while len(names) < 4:
        user.page.wait_for_event("download")
    assert sorted(names) == ["agreement-report.docx", *["agreement-table.docx"] * 2, "agreement-table.xlsx"]


def test_long_work_can_be_cancelled(user):
    user.click("Severity grades by five raters")
    user.go("Variable")
    user.choose("Interval", "Bootstrap")
    user.unfold("More settings")
    user.field("Estimator").select_option(label="Maximum likelihood for categories")
    user.field("Resamples").fill("90000")
    user.field("Resamples").press("Enter")
    user.page.wait_for_selector("#view:not(.outdated) #result .working")
    user.click("Cancel")
    assert "You cancelled this" in user.text("#result")
    user.choose("Interval", "As suits")
    assert figures(user)[0] == of_rows(ak.table(ak.read(ak.EXAMPLE), estimator="cat_fiml"))[0]


def test_a_date_is_grouped_by_a_period_and_a_number_by_cut_points(user, write, reproduced, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        f"s{i},2025-0{1 + i % 2}-{1 + i % 28:02},{20 + i},{a},{b}"
        for i, (a, b) in enumerate(rng.choice(["x", "y"], (60, 2)))
    ]
    user.upload(path := write("\n".join(["id,read_on,age,rater1,rater2", *rows])))
    user.go("Table")
    assert "read_on" not in user.field("Group by").locator("option").all_text_contents()
    user.choose("Group by", "read_on, by month")
    assert figures(user) == of_rows(ak.table(path, by="read_on:month"))
    user.choose("Group by", "age")
    user.type("Cut points", "40, 60")
    assert figures(user) == of_rows(ak.table(path, by="age:40,60"))
    reproduced(user, tmp_path)


def test_one_variables_clash_leaves_the_others_in_the_table(user):
    user.click("A reader study with three variables")
    user.go("Variable")
    user.choose("Interval", "Jackknife")
    user.go("Table")
    user.field("For other raters too").click()
    user.wait()
    assert "size_mm is left out" in user.text(".notice.warning")
    others = ak.read_study(ak.EXAMPLE_STUDY, only=["grade", "enhancing"])
    assert figures(user) == of_rows(ak.table(others, generalize=True))
    user.click("Forget the settings of size_mm")
    assert figures(user) == of_rows(ak.table(ak.EXAMPLE_STUDY, generalize=True))


def test_a_kappa_on_sets_has_a_row_for_each_label(user):
    user.upload(path := CASES / "exports/doccano_csv")
    user.go("Variable")
    assert figures(user)[0] == of_rows(ak.table(path))[0]
    user.choose("Coefficient", "Fleiss")
    assert figures(user) == of_rows(ak.table(path, coefficient="Fleiss"))


def test_measurements_get_any_pair_plotted_whole_lists_and_a_method_comparison(user, write, reproduced, tmp_path):
    rng = np.random.default_rng(1)
    sizes = (rng.normal(50, 9, (45, 1)) + rng.normal(0, 2, (45, 5))).round(1)
    rows = [f"s{i}," + ",".join(map(str, row)) for i, row in enumerate(sizes)]
    user.upload(path := write("\n".join(["id,rater1,rater2,rater3,rater4,rater5", *rows])))
    user.go("Variable")
    user.choose("Pair to plot", "rater4 and rater5")
    assert user.page.locator("img[alt^='Bland-Altman plot for raters rater4 and rater5']").count() == 1
    user.unfold("35 more")
    assert user.page.locator("#details td:visible").filter(has_text=re.compile(r"^s\d+$")).count() == 45
    word = docx.Document(user.download("This page for Word", tmp_path))
    assert any(one.text.startswith("Bland-Altman plot for raters rater4") for one in word.paragraphs)
    book = openpyxl.load_workbook(user.download("Every rater, pair and subject for Excel", tmp_path))
    assert book["subjects"].max_row == 46

    user.choose("Analysis", "Bias and limits")
    user.field("Ratios").click()
    user.wait()
    assert (
        reproduced(user, tmp_path)["coefficients"] == ak.bland_altman(ak.read(path), log=True).to_dict()["coefficients"]
    )


def test_conditions_are_kept_apart_on_every_page(user, reproduced):
    user.upload(path := CASES / "designs/conditions_pooled.csv")
    name = next(one.name for one in ak.inspect(path).design if not one.settled)
    user.choose(f"Role of {name}", "Condition")
    user.choose("Scale of rating", "Measurements")
    user.go("Table")
    table = ak.table(ak.read_study(path, condition=name, scale="measurement"))
    assert figures(user)[: len(table.rows)] == of_rows(table)
    assert "Differences between conditions" in user.text("#result")
    user.go("Variable")
    assert figures(user)[:3] == of_rows(table)[:3]
    reproduced(user, path.parent)
    user.go("Consensus")
    user.choose("Keep rows by", name)
    for other in [row.condition for row in table.rows[1:3]]:
        user.tick("Rows to keep", other)
    assert user.page.locator("#result .notice.error").count() == 0
    reproduced(user, path.parent)


def test_a_generalizability_study(user, reproduced):
    user.upload(path := CASES / "designs/osce.csv")
    user.choose("Role of station", "Facet")
    user.page.get_by_label("Each station has its own raters").click()
    user.go("Variable")
    user.choose("Analysis", "Generalizability")
    found = reproduced(user, path.parent)["coefficients"]
    assert [round(found[name]["estimate"], 3) for name in ("G", "Phi")] == [0.827, 0.806]
    user.type("Numbers of levels", "station=4, rater=2")
    assert reproduced(user, path.parent)["coefficients"]["G"] != found["G"]


def test_masks_come_as_a_folder_and_leave_as_a_zip_file(user, reproduced, tmp_path):
    for shift, rater in enumerate(("ann", "bo", "cy")):
        (folder := tmp_path / "scans" / rater).mkdir(parents=True)
        for subject in range(4):
            mask = np.zeros((20, 20), np.uint8)
            mask[3 + shift : 10 + subject, 4:12] = 1
            Image.fromarray(mask).save(folder / f"case{subject}.png")
    user.upload(tmp_path / "scans")
    user.tick("Raters", "cy")
    user.click("This is right: show the table")
    assert figures(user) == of_rows(ak.table(ak.read_study(tmp_path / "scans", raters=["ann", "bo"])))
    user.go("Variable")
    user.type("Tolerance", "1")
    assert "surface Dice" in reproduced(user, tmp_path)["coefficients"]
    user.go("Consensus")
    with zipfile.ZipFile(user.download("Every subject's mask as a zip file", tmp_path)) as masks:
        assert sorted(masks.namelist()) == [f"case{subject}.png" for subject in range(4)]


def test_timed_codes_and_spans(user, reproduced):
    user.upload(path := CASES / "segments/boris.csv")
    user.go("Variable")
    user.type("Tolerance", "2")
    expected = ak.time_agreement(ak.read(path), tolerance=2).to_dict()["coefficients"]
    assert reproduced(user, path.parent)["coefficients"] == expected
    user.go("Files")
    user.click("Start a new study")
    user.upload(path := CASES / "segments/span_rows.csv")
    user.go("Variable")
    user.type("Overlap needed", "0.3")
    user.go("Table")
    assert reproduced(user, path.parent)["rows"][0]["estimate"] == float(ak.object_agreement(ak.read(path), iou=0.3))


def test_the_judge_counts_subjects_and_not_their_sessions(user):
    user.click("A reader study with three variables")
    user.go("Judge check")
    user.choose("Variable", "enhancing")
    user.tick("Candidates", "A")
    table = user.page.locator("#result table").first
    cells = dict(zip(*(table.locator(tag).all_text_contents() for tag in ("th", "td")), strict=True))
    assert (cells.get("Subjects"), cells["Readings"]) == (None, "120")


def test_consensus_takes_gold_or_a_vote_and_lists_every_doubt(user, write, reproduced, tmp_path):
    rng = np.random.default_rng(2)
    rows = [
        f"s{i},{'abc'[i % 3] if i < 30 else ''}," + ",".join(row)
        for i, row in enumerate(rng.choice(["a", "b", "c"], (400, 4)))
    ]
    user.upload(path := write("\n".join(["id,truth,rater1,rater2,rater3,rater4", *rows])))
    if user.page.get_by_role("group", name="Columns of ratings").get_by_label("truth").is_checked():
        user.tick("Columns of ratings", "truth")
    user.go("Consensus")
    user.choose("Known labels", "truth")
    user.choose("Say of the raters", "One vote")
    expected = ak.consensus(ak.read_study(path, ignore="truth"), "truth", method="vote", top=None)
    assert len(expected.queue) > 50
    assert user.page.locator("h3:text('For another look') ~ * tbody tr").count() == len(expected.queue)
    assert len(reproduced(user, tmp_path)["queue"]) == len(expected.queue)
    assert user.page.get_by_role("button", name="Table for Word").bounding_box()["y"] < 800
    with user.download("Every subject's label as CSV", tmp_path).open(encoding="utf-8-sig") as file:
        assert [row["label"] or None for row in csv.DictReader(file)] == expected.labels["label"].to_list()


@pytest.mark.parametrize("coefficient", ["ICC(C,1)", "ICC(A,k)"])
def test_the_planner_names_what_it_lacks_and_follows_each_setting(user, reproduced, tmp_path, coefficient):
    user.go("Sample size")
    user.type("Expected kappa", "0.7")
    assert "Share of each category" in user.text(".prompt")
    assert "Expected kappa" not in user.text(".prompt")
    user.choose("Plan from", "An ICC")
    for label, text in {
        "Expected ICC": "0.7",
        "Raters' share": "0.1",
        "Width of the interval": "0.3",
        "Raters": "3",
    }.items():
        user.type(label, text)
    user.choose("Coefficient", coefficient)
    user.choose("Confidence level", "99%")
    expected = ak.plan(icc=0.7, rater_share=0.1, width=0.3, raters=3, coefficient=coefficient, level=0.99)
    assert user.text(".lead") == f"You need {expected.subjects} subjects."
    reproduced(user, tmp_path)
