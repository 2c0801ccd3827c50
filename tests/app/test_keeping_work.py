"""Files, history, reloads and the study file in Chromium, and what the guards keep private."""

import time
import tomllib

import pandas as pd
import pyreadstat
import pytest
from driving import CASES, User, running_app
from sklearn.metrics import cohen_kappa_score

import agreekit as ak
from agreekit._util import limits

FIRST, SECOND = "aabbccabcabcaabbccab", "aabbccabcbcaabbcccaa"
KAPPA = cohen_kappa_score(list(FIRST), list(SECOND))


def own_file(labels):
    return "id,label\n" + "".join(f"s{i},{label}\n" for i, label in enumerate(labels))


def test_back_forward_and_reload_keep_the_study(user):
    user.click("A reader study with three variables")
    user.choose("Scale of grade", "Ordered")
    user.click("This is right: show the table")
    table = user.text("#result")
    user.go("Variable")
    for move, page in (("go_back", "table"), ("go_back", "reading"), ("go_forward", "table"), ("reload", "table")):
        getattr(user.page, move)()
        user.wait(page)
    assert user.text("#result") == table
    user.page.goto("about:blank")
    user.page.go_back()
    user.wait("table")
    assert user.text("#result") == table


def test_a_link_that_is_clicked_just_as_an_answer_arrives_is_followed(user):
    user.click("A reader study with three variables")
    user.go("Table")
    # The browser changes the address at once, and tells the page of it only after the answer has been handled.
    user.page.evaluate("""() => {
        const receive = socket.onmessage;
        socket.onmessage = (answer) => {
            socket.onmessage = receive;
            document.querySelector('a[href="#files"]').click();
            receive(answer);
        };
    }""")
    user.field("Confidence level").select_option(label="90%")
    user.wait("files")
    user.page.go_back()
    user.wait("table")
    assert user.chosen("Confidence level") == "90%"


def test_files_are_added_one_by_one_and_a_wrong_one_costs_nothing(user, write, reproduced, tmp_path):
    user.upload(write(own_file(FIRST), "Ann.csv"))
    user.upload(write(own_file(SECOND), "Bo.csv"))
    user.click("Go on: check the reading")
    user.type("Missing codes of label", "c")
    dropped = user.page.evaluate_handle("() => new DataTransfer()")
    dropped.evaluate("dropped => dropped.items.add(new File([' '], 'blank.csv'))")
    user.page.dispatch_event("h1", "drop", {"dataTransfer": dropped})
    user.wait("files")
    user.go("Reading")
    assert "Cannot read blank.csv. It is empty." in user.text(".notice.error")
    user.go("Files")
    user.click("Remove blank.csv")
    user.go("Table")
    user.upload(write(own_file("b" + SECOND[1:]), "Bo.csv"))
    assert "Replaced 'Bo.csv'" in user.text()
    expected = ak.table(ak.read([tmp_path / "Ann.csv", tmp_path / "Bo.csv"], missing="c"))
    assert reproduced(user, tmp_path)["rows"][0]["estimate"] == expected.rows[0].estimate != KAPPA


def test_a_corrected_file_keeps_the_design_and_says_what_no_longer_applies(user, write):
    def sheet(name, note):
        rows = [
            f"s{i},{who},{x},{x}{note}\n"
            for who, one in (("Ann", FIRST), ("Bo", SECOND), ("Cy", FIRST))
            for i, x in enumerate(one)
        ]
        return f"id,rater,{name},kind{note and ',note'}\n" + "".join(rows)

    user.upload(write(sheet("grade", ",")))
    user.tick("Columns of ratings", "kind")
    user.tick("Raters", "Cy")
    user.upload(write(sheet("grade", "")))
    user.click("This is right: show the table")
    assert f"{KAPPA:.2f} (" in user.text("#result")

    user.go("Reading")
    user.click("Forget the design")
    user.type("Missing codes of grade", "c")
    user.upload(write(sheet("level", "")))
    user.go("Table")
    assert "What you chose for 'grade' is not used" in user.text(".notice.warning")


def test_a_folder_and_an_spss_file(user, write, tmp_path):
    for name, labels in (("Ann", FIRST), ("Bo", SECOND), ("Cy", FIRST)):
        write(own_file(labels), f"raters/{name}.csv")
    user.upload(tmp_path / "raters")
    user.go("Files")
    user.unfold("3 files")
    user.click("Remove raters/Cy.csv")
    user.go("Table")
    assert f"{KAPPA:.2f} (" in user.text("#result")
    user.go("Files")
    user.click("Remove raters")
    pyreadstat.write_sav(pd.DataFrame({"rater1": list(FIRST), "rater2": list(SECOND)}), tmp_path / "study.sav")
    user.upload(tmp_path / "study.sav")
    user.go("Table")
    assert f"{KAPPA:.2f} (" in user.text("#result")


def test_the_extra_has_a_reader_for_every_format():
    project = tomllib.loads((CASES.parents[1] / "pyproject.toml").read_text())["project"]
    assert "agreekit[images,spss]" in project["optional-dependencies"]["app"]


def test_a_study_file_is_saved_and_opened(user, browser, server, run, tmp_path):
    user.click("A reader study with three variables")
    user.choose("Scale of grade", "Ordered")
    user.tick("Raters", "C")
    user.go("Variable")
    user.choose("Variable", "grade")
    user.choose("Coefficient", "Krippendorff")
    user.choose("Distance", "Interval")
    user.go("Table")
    user.choose("Group by", "site")
    table, saved = user.text("#result table"), user.download("Study file", tmp_path)
    assert tomllib.loads(saved.read_text())["files"] == [ak.EXAMPLE_STUDY.name]
    assert user.page.locator("#result td", has_text=" to ").last.text_content() in run(
        "table", saved, ak.EXAMPLE_STUDY
    ).out.replace("-0", "\u22120")

    later = User(browser, server[0])
    later.upload(saved, ak.EXAMPLE_STUDY)
    later.click("This is right: show the table")
    assert later.text("#result table") == table
    later.go("Reading")
    later.click("Change the design")
    assert later.chosen("Role of reader").startswith("Rater")
    later.go("Table")
    assert later.text("#result table") == table
    later.page.close()


def test_later_data_are_checked_against_the_study_file(user, tmp_path):
    user.upload(CASES / "designs/month1.csv")
    saved = user.download("Save the study file", tmp_path)
    user.go("Files")
    user.click("Start a new study")
    user.upload(saved, CASES / "designs/month2.csv")
    assert "6.5" in " ".join(user.page.locator(".notice.error").all_text_contents())


def test_a_study_file_cannot_name_a_file_that_was_not_uploaded(user, write):
    private = write("id,rater1,rater2\n1,secret,secret\n2,b,b\n3,b,secret\n", "private.csv")
    user.upload(write(f'format = 1\nfiles = ["{private}", "{private.parent}/*.csv"]\n', "study.toml"))
    for page in ("Reading", "Table", "Consensus"):
        user.go(page)
        assert "Add your ratings first" in user.text()
    user.upload(write("rater1,rater2\nx,x\ny,y\nx,y\n"))
    assert "2 categories (x, y)" in user.text()
    assert "secret" not in user.page.content()


def test_labels_and_file_names_stay_text(user, reproduced, write, tmp_path):
    labels = {"a": "<img src=x onerror=alert(1)>", "b": "it's $(b)", "c": "</td>"}
    names = ["-Ann; echo 'x'.csv", '<b>"Bo.csv']
    user.upload(*map(write, (own_file(map(labels.get, one)) for one in (FIRST, SECOND)), names))
    user.choose("Scale of label", "Ordered")
    assert labels["a"] in user.text(".order")
    assert user.page.locator("#view b, #view img[src=x]").count() == 0
    user.click("Undo")
    user.go("Variable")
    assert user.page.locator("#view b, #view img[src=x]").count() == 0
    assert '<b>"Bo' in user.text("#details")
    assert reproduced(user, tmp_path)["coefficients"]["Conger"]["estimate"] == pytest.approx(KAPPA)


def test_a_command_that_would_misread_a_name_is_not_shown(user, write, tmp_path, monkeypatch, capsys):
    name, codes = "pain (0=no, 1=yes)", {"a": 0, "b": 1, "c": 7}
    rows = [f"s{i},{who},{codes[x]},{x}\n" for who, one in (("Ann", FIRST), ("Bo", SECOND)) for i, x in enumerate(one)]
    user.upload(write(f'id,rater,"{name}",kind\n' + "".join(rows)))
    user.type(f"Missing codes of {name}", "7")
    user.go("Table")
    assert user.page.locator("#command").count() == 0
    assert "would misread the signs in" in user.text("#repeat")
    monkeypatch.chdir(tmp_path)
    exec(user.text("#code"), {})
    on_screen = user.page.locator("#result td", has_text=" to ").first.inner_text()
    assert on_screen.replace("\u2212", "-") in capsys.readouterr().out

    # The last Undo disables its button, and the keyboard still needs a place.
    user.page.get_by_role("button", name="Undo").press("Enter")
    user.wait()
    assert user.page.evaluate("document.activeElement.id") == "title"
    assert user.text("#command").endswith("agreekit table ratings.csv")


def test_a_file_that_is_too_large_is_refused(user, tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(limits.UPLOAD_BYTES + 1)
    user.upload(tmp_path / "large.csv")
    assert "takes 200 MB" in user.text("#trouble")


def test_tabs_are_apart_and_their_files_go_when_the_time_is_up(browser, write, tmp_path):
    (folder := tmp_path / "server").mkdir()
    with running_app(folder, kept_seconds=1) as (_, address):
        user, other = User(browser, address), User(browser, address)
        other.upload(write("id,rater1,rater2\n1,secret,secret\n2,b,b\n3,b,secret\n", "patients.csv"))
        (copy,) = folder.rglob("patients.csv")
        assert copy.parent.stat().st_mode & 0o077 == 0
        user.go("Table")
        assert "patients" not in user.page.content()
        other.page.goto("about:blank")
        deadline = time.monotonic() + 20
        while copy.exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert [path for path in folder.rglob("*") if path.is_file()] == []
        other.page.go_back()
        other.wait()
        assert "has deleted its copy" in other.text()


def test_stopping_the_server_deletes_the_files(browser, tmp_path):
    with running_app(tmp_path) as (app, address):
        user = User(browser, address)
        user.upload(ak.EXAMPLE)
        assert list(tmp_path.rglob(ak.EXAMPLE.name))
        app.terminate()
        app.wait(20)
        assert list(tmp_path.iterdir()) == []
        user.page.get_by_text("The connection has ended").wait_for()
