"""The app in Chromium. Its numbers are checked against the library, and against the command and code that it shows."""

import csv
import json
import shlex
import time
from pathlib import Path

import docx
import openpyxl
import pytest
from driving import User, running_app
from sklearn.metrics import cohen_kappa_score

import agreekit as ak
from agreekit._util import limits
from agreekit.results.numbers import interval

FIRST, SECOND = "aabbccabcabcaabbccab", "aabbccabcbcaabbcccaa"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with running_app(folder) as (_, address):
        yield address, folder


@pytest.fixture
def user(browser, server):
    user = User(browser, server[0])
    yield user
    user.page.close()
    assert user.trouble == []
    assert [url for url in user.requests if not url.startswith((server[0], "data:", "blob:"))] == []


@pytest.fixture
def reproduced(run, capsys, monkeypatch):
    """Runs the command and the code on screen in a folder, and gives the command's JSON once they agree."""

    def reproduced(user, folder):
        monkeypatch.chdir(folder)
        program, *arguments = shlex.split(user.text("#command"))
        exec(user.text("#code"), {})
        printed, ran = capsys.readouterr().out, run(*arguments)
        assert (program, ran.status, ran.out) == ("agreekit", 0, printed)
        return json.loads(run(*arguments, "--json").out)

    return reproduced


def test_from_an_example_to_the_table_and_its_files(user, reproduced, tmp_path):
    user.click("A reader study with three variables")
    assert user.page.get_by_label("Role of reader").input_value() == "rater"
    user.choose("Scale of grade", "ordinal")
    user.click("This is right: show the table")
    user.choose("Group by", "site")
    rows = ak.table(ak.read_study(ak.EXAMPLE_STUDY, scale={"grade": "ordinal"}), by="site").rows
    expected = [interval(row.estimate, row.lower, row.upper) for row in rows]
    assert [text for text in user.page.locator("#result td").all_inner_texts() if " to " in text] == expected
    assert [row["estimate"] for row in reproduced(user, ak.EXAMPLE_STUDY.parent)["rows"]] == [r.estimate for r in rows]
    assert "agreekit" in user.text("#methods")
    word = docx.Document(user.download("Table for Word", tmp_path))
    assert expected[0] in [cell.text for cell in word.tables[0].rows[1].cells]
    conflicts = openpyxl.load_workbook(user.download("Conflict list for Excel", tmp_path))
    assert "decision" in [cell for row in conflicts.active.values for cell in row]


def test_a_variable_with_other_settings(user, reproduced, tmp_path):
    user.click("Severity grades by five raters")
    user.click("Variable")
    user.choose("Weights", "quadratic")
    assert "needs the order" in user.text(".notice.error")
    user.click("List them from lowest to highest", exact=False)
    user.type("Categories in order of rating", "none, mild, moderate, severe")
    user.click("Variable")
    user.choose("Interval", "fisher")
    fit = ak.kappa(ak.read(ak.EXAMPLE, categories=["none", "mild", "moderate", "severe"]), weight="quadratic")
    expected = interval(float(fit), *fit.confint(method="fisher")[fit.headline])
    assert expected in user.text("#result")
    assert "reader_a" in user.text("#details")
    assert reproduced(user, ak.EXAMPLE.parent)["coefficients"] == fit.to_dict(method="fisher")["coefficients"]

    user.page.get_by_label("Raters at a time (g)").fill("x")
    assert user.page.evaluate("getComputedStyle(document.getElementById('result')).opacity") == "0"
    user.type("Raters at a time (g)", "x")
    assert "takes a whole number" in user.text("#result")
    assert user.page.evaluate("document.activeElement.value") == "x"
    user.click("Undo")
    assert expected in user.text("#result")

    user.click("Table")
    assert "quadratic" in user.text("#methods")
    assert "quadratic" in user.download("Report as a web page", tmp_path).read_text(encoding="utf-8")


def test_labels_and_file_names_stay_text(user, reproduced, write, tmp_path):
    labels = {"a": "<img src=x onerror=alert(1)>", "b": "it's $(b)", "c": "</td>"}
    names = ["-Ann; echo 'x'.csv", "<b>Bo.csv"]
    contents = ["id,label\n" + "".join(f"s{i},{labels[x]}\n" for i, x in enumerate(one)) for one in (FIRST, SECOND)]
    user.upload(*map(write, contents, names))
    assert labels["a"] in user.text()
    user.click("Variable")
    assert user.page.locator("#view b, #view img[src=x]").count() == 0
    assert "<b>Bo" in user.text("#details")
    found = reproduced(user, tmp_path)["coefficients"]
    assert found["Conger"]["estimate"] == pytest.approx(cohen_kappa_score(list(FIRST), list(SECOND)))


def test_choosing_a_sheet_and_a_role(user, reproduced, tmp_path):
    book = openpyxl.Workbook()
    for sheet, second in ((book.active, FIRST), (book.create_sheet("Second round"), SECOND)):
        sheet.append(["id", "rater1", "rater2", "rater3"])
        for place, row in enumerate(zip(FIRST, second, FIRST[::-1], strict=True)):
            sheet.append([f"s{place}", *row])
    book.save(tmp_path / "rounds.xlsx")
    user.upload(tmp_path / "rounds.xlsx")
    assert "Cannot read rounds.xlsx. It has several sheets" in user.text(".notice.warning")
    user.choose("Sheet", "Second round")
    user.choose("Role of rater3", "ignore")
    user.click("Table")
    (row,) = reproduced(user, tmp_path)["rows"]
    assert row["estimate"] == pytest.approx(cohen_kappa_score(list(FIRST), list(SECOND)))


def test_an_unclear_file_offers_its_readings(user, reproduced):
    user.upload(path := Path(__file__).parents[1] / "reading/cases/reference_column.csv")
    best = ak.inspect(path).readings[0]
    user.click(f"Read it as {best.description}", exact=False)
    user.click("This is right: show the table")
    expected = ak.table(ak.read_study(path, **best.options)).to_dict()["rows"]
    assert reproduced(user, path.parent)["rows"] == expected


def test_spans_have_one_overlap_on_both_pages(user, reproduced, data):
    user.upload(path := data / "label_studio.json")
    user.click("Variable")
    user.type("Overlap needed", "0.3")
    fit = ak.object_agreement(ak.read_study(path), iou=0.3)
    assert interval(float(fit), *fit.confint()["F1"]) in user.text("#result")
    user.click("Table")
    assert reproduced(user, data)["rows"][0]["estimate"] == float(fit)


def test_judge_consensus_and_planner(user, reproduced, tmp_path):
    user.click("Sample size")
    for label, text in {
        "Expected kappa": "0.7",
        "Share of each category": "0.8, 0.2",
        "Value to rule out": "0.5",
    }.items():
        user.type(label, text)
    assert f"You need {ak.plan(kappa=0.7, prevalences=[0.8, 0.2], null=0.5).subjects} subjects." in user.text()
    reproduced(user, tmp_path)

    user.upload(ak.EXAMPLE)
    user.click("Judge check")
    user.choose("Candidate", "reader_a")
    ratings = ak.read(ak.EXAMPLE)
    user.choose("Unanswered subjects", "ignore")
    expected = ak.judge(ratings, judge="reader_a", unanswered="ignore").to_report().published[0].rows[0]
    assert user.page.locator("#result tbody tr").first.locator("td").all_inner_texts() == list(expected)
    reproduced(user, ak.EXAMPLE.parent)
    user.choose("Check", "alt_test")
    reproduced(user, ak.EXAMPLE.parent)

    user.click("Consensus")
    reproduced(user, ak.EXAMPLE.parent)
    with user.download("Every subject's label as CSV", tmp_path).open(encoding="utf-8-sig") as file:
        assert [row["label"] for row in csv.DictReader(file)] == ak.consensus(ratings).table("labels")[
            "label"
        ].to_list()


def test_a_dropped_file_that_cannot_be_read_and_one_that_is_too_large(user, tmp_path):
    dropped = user.page.evaluate_handle("() => new DataTransfer()")
    dropped.evaluate("dropped => dropped.items.add(new File([' '], 'blank.csv'))")
    user.page.dispatch_event("h1", "drop", {"dataTransfer": dropped})
    assert "Cannot read blank.csv. It is empty." in user.text(".notice.error")
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    user.page.set_input_files("#upload", tmp_path / "large.csv")
    assert "takes 200 MB" in user.text("#trouble")


def test_tabs_are_apart_and_leave_no_files(user, browser, server, write):
    other = User(browser, server[0])
    other.upload(write("id,rater1,rater2\n1,secret,secret\n2,b,b\n3,b,secret\n", "patients.csv"))
    (copy,) = server[1].rglob("patients.csv")
    assert copy.parent.stat().st_mode & 0o077 == 0
    user.click("Files")
    assert "patients" not in user.page.content()
    assert user.page.get_by_role("button", name="Table", exact=True).is_disabled()
    other.page.close()
    deadline = time.monotonic() + 20
    while copy.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not copy.exists()
    assert [path for path in server[1].rglob("*.csv") if "secret" in path.read_text()] == []


def test_stopping_the_server_deletes_the_files(browser, tmp_path):
    with running_app(tmp_path) as (app, address):
        user = User(browser, address)
        user.upload(ak.EXAMPLE)
        assert list(tmp_path.rglob(ak.EXAMPLE.name))
        app.terminate()
        app.wait(20)
        assert list(tmp_path.iterdir()) == []
        user.page.get_by_text("The connection has ended").wait_for()


def test_a_command_that_would_misread_a_name_is_not_shown(user, write, tmp_path, monkeypatch, capsys):
    name, codes = "pain (0=no, 1=yes)", {"a": 0, "b": 1, "c": 7}
    rows = [f"s{i},{who},{codes[x]},{x}\n" for who, one in (("Ann", FIRST), ("Bo", SECOND)) for i, x in enumerate(one)]
    user.upload(write(f'id,rater,"{name}",kind\n' + "".join(rows)))
    user.type(f"Missing codes of {name}", "7")
    user.click("Table")
    assert user.page.locator("#command").count() == 0
    assert "would misread the signs in" in user.text(".take")
    monkeypatch.chdir(tmp_path)
    exec(user.text("#code"), {})
    on_screen = user.page.locator("#result td", has_text=" to ").first.inner_text()
    assert on_screen.replace("\u2212", "-") in capsys.readouterr().out

    # The last Undo disables its button, and the keyboard still needs a place.
    user.page.get_by_role("button", name="Undo").press("Enter")
    user.wait()
    assert user.page.evaluate("document.activeElement.id") == "title"
    assert user.text("#command") == "agreekit table ratings.csv"
