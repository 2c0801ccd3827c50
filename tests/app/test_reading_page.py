"""The Reading page in Chromium: the design is confirmed by looking, and no option is typed."""

import openpyxl
import pytest
from driving import CASES
from sklearn.metrics import cohen_kappa_score

import agreekit as ak

FIRST, SECOND = "aabbccabcabcaabbccab", "aabbccabcbcaabbcccaa"


def estimates(user, reproduced, folder):
    user.click("This is right: show the table")
    return {
        (row["variable"], row.get("condition"), row["scale"]): round(row["estimate"], 2)
        for row in reproduced(user, folder)["rows"]
    }


def ticked(user, group):
    boxes = user.page.get_by_role("group", name=group, exact=True).locator("label:has(:checked)")
    return [text.strip() for text in boxes.all_text_contents()]


def test_an_open_role_has_no_default_and_holds_up_the_table(user, reproduced):
    user.upload(path := CASES / "designs/mrmc.csv")
    assert user.chosen("Role of lesion") == user.chosen("Role of condition") == "Choose\u2026"
    user.choose("Role of lesion", "Subject")
    assert user.chosen("Role of condition") == "Choose\u2026"
    user.go("Table")
    assert user.page.locator("#view table").count() == 0
    user.click("Go to the Reading page")
    user.choose("Role of condition", "Rater")
    assert "only one can say the rater" in user.text()
    user.choose("Role of condition", "Condition")
    user.choose("Scale of pirads", "Ordered")
    assert "118 patient / lesion" in user.text(".verdict")
    found = estimates(user, reproduced, path.parent)
    assert (found["pirads", "unaided", "ordinal"], found["pirads", "AI", "ordinal"]) == (0.42, 0.58)


def test_changing_one_thing_changes_only_that(user):
    user.click("A reader study with three variables")
    roles = ["Role of simulated_patient_id", "Role of reader", "Role of session"]
    before = list(map(user.chosen, roles))
    user.choose("Scale of grade", "Ordered")
    user.tick("Raters", "C")
    user.tick("Columns of ratings", "grade")
    user.choose("Role of session", "Condition")
    assert list(map(user.chosen, roles[:2])) == before[:2]
    assert (ticked(user, "Columns of ratings"), ticked(user, "Raters")) == (["size_mm", "enhancing"], ["A", "B"])
    assert user.text(".verdict strong").endswith("2 session (condition) x 2 reader (rater) x 2 variables")
    user.tick("Columns of ratings", "grade")
    assert user.chosen("Scale of grade") == "Ordered categories"


def test_some_sheets_of_several_files_are_ticked(user, reproduced):
    user.upload(CASES / "sheets/joints_A.xlsx", CASES / "sheets/joints_B.xlsx")
    user.tick("Sheets", "Hip")
    assert list(estimates(user, reproduced, CASES / "sheets").values()) == [0.32]
    user.go("Reading")
    user.tick("Sheets", "Knee")
    for name, role in (("file", "Rater"), ("sheet", "Variable")):
        user.choose(f"Role of {name}", role)
    assert sorted(estimates(user, reproduced, CASES / "sheets").values()) == [0.32, 0.44]


def test_a_sheet_is_ticked_and_a_rater_is_unticked(user, reproduced, tmp_path):
    book = openpyxl.Workbook()
    for sheet, second in ((book.active, FIRST), (book.create_sheet("Second round"), SECOND)):
        sheet.append(["id", "rater1", "rater2", "rater3"])
        for place, row in enumerate(zip(FIRST, second, FIRST[::-1], strict=True)):
            sheet.append([f"s{place}", *row])
    book.save(tmp_path / "rounds.xlsx")
    user.upload(tmp_path / "rounds.xlsx")
    assert "Cannot read rounds.xlsx. It has several sheets" in user.text(".notice.warning")
    user.tick("Sheets", "Second round")
    user.tick("Columns of ratings", "rater3")
    assert "2 raters" in user.text(".verdict")
    user.go("Table")
    (row,) = reproduced(user, tmp_path)["rows"]
    assert row["estimate"] == pytest.approx(cohen_kappa_score(list(FIRST), list(SECOND)))


def test_an_unclear_file_offers_its_readings(user, reproduced):
    user.upload(path := CASES.parent / "reading/cases/reference_column.csv")
    best = ak.inspect(path).readings[0]
    user.click(best.description, exact=False)
    user.click("This is right: show the table")
    assert reproduced(user, path.parent)["rows"] == ak.table(ak.read_study(path, **best.options)).to_dict()["rows"]


def test_the_preview_marks_the_rows_that_were_set_aside_at_both_ends(user):
    user.upload(CASES / "sheets/signed.xlsx")
    assert user.page.locator("tr.set-aside th").all_inner_texts() == [f"{row} set aside" for row in (1, 45, 46)]
    assert user.page.locator("tr.header th").all_inner_texts() == ["2 header", "3 header"]
    assert "P39" in user.text(".preview")


def test_an_order_is_arranged_and_may_hold_commas(user, write, reproduced, tmp_path):
    labels = {"a": '"yes, much"', "b": "no", "c": '"yes, a little"'}
    rows = [f"s{i},{labels[x]},{labels[y]}\n" for i, (x, y) in enumerate(zip(FIRST, SECOND, strict=True))]
    user.upload(write("id,rater1,rater2\n" + "".join(rows)))
    user.choose("Scale of rating", "Ordered")
    user.click("Move no down in rating")
    assert user.page.locator(".order span").all_text_contents() == ["yes, a little", "no", "yes, much"]
    assert user.page.evaluate("document.activeElement.ariaLabel") == "Move no down in rating"
    user.click("Move no up in rating")
    user.go("Table")
    expected = cohen_kappa_score(list(FIRST), list(SECOND), labels=["b", "c", "a"], weights="linear")
    assert reproduced(user, tmp_path)["rows"][0]["estimate"] == pytest.approx(expected)


def test_a_slow_click_after_typing_counts(user, reproduced):
    user.click("Severity grades by five raters")
    user.field("Missing codes of rating").fill("severe")
    user.page.get_by_role("button", name="This is right: show the table").click(delay=400)
    user.wait("table")
    expected = ak.table(ak.read(ak.EXAMPLE, missing="severe")).rows[0].estimate
    assert reproduced(user, ak.EXAMPLE.parent)["rows"][0]["estimate"] == expected


def test_the_note_on_recoding_names_the_rule_that_counts(user):
    user.click("Severity grades by five raters")
    user.unfold("Advanced settings")
    user.type("Labels to replace", "mild=none, mild=moderate")
    assert "Recoded 'mild' as 'moderate', in any" in user.text()
    assert "'mild' as 'none'" not in user.text()
