"""The app for those who use a screen reader, a keyboard alone, or a phone."""

import docx
import pytest
from driving import CASES

import agreekit as ak
from agreekit.results.numbers import interval


def pages(user):
    """Yields with each page on screen, and all of it unfolded."""
    yield "empty"
    user.upload(CASES / "designs/mrmc.csv")
    yield "open roles"
    user.go("Files")
    yield "Files"
    user.click("Start a new study")
    user.click("A reader study with three variables")
    user.choose("Scale of grade", "Ordered")
    for name in ("Reading", "Table", "Variable", "Judge check", "Consensus", "Sample size"):
        user.go(name)
        if name == "Judge check":
            user.tick("Candidates", "A")
        user.page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
        yield name


def test_axe_finds_nothing_and_nothing_overflows_a_phone(user):
    # It comes with Playwright in the dev extra. The tests have to be collected without either.
    from axe_playwright_python.sync_playwright import Axe

    axe = Axe()
    for name in pages(user):
        found = axe.run(user.page).response["violations"]
        assert [(name, one["id"], one["nodes"][0]["html"]) for one in found] == []
        user.page.set_viewport_size({"width": 360, "height": 740})
        assert user.page.evaluate("document.documentElement.scrollWidth") <= 360, name
        user.page.set_viewport_size({"width": 1280, "height": 800})


def test_a_whole_job_by_keyboard(user, tmp_path):
    keyboard = user.page.keyboard
    name = (
        "() => { const one = document.activeElement; return (one.ariaLabel || (one.labels?.[0] ?? "
        "one).textContent).trim(); }"
    )

    def press_on(label, key, move="Tab"):
        for _ in range(80):
            if user.page.evaluate(name) == label:
                break
            keyboard.press(move)
        else:
            pytest.fail(f"The keyboard does not reach {label}")
        keyboard.press(key)
        user.wait()

    with user.page.expect_file_chooser() as chooser:
        press_on("Add files", "Space")
    chooser.value.set_files(ak.EXAMPLE)
    user.wait("reading")
    press_on("reader_e", "Space")
    press_on("Scale of rating", "o")
    press_on("Move none up in rating", "Enter")
    press_on("Move none up in rating", "Enter")
    press_on("This is right: show the table", "Enter", "Shift+Tab")
    with user.page.expect_download() as started:
        press_on("Table for Word", "Enter")
    started.value.save_as(tmp_path / "table.docx")
    ratings = ak.read(ak.EXAMPLE, raters="reader_[a-d]", categories=["none", "mild", "moderate", "severe"])
    (row,) = ak.table(ratings).rows
    cells = [cell.text for cell in docx.Document(tmp_path / "table.docx").tables[0].rows[1].cells]
    assert interval(row.estimate, row.lower, row.upper) in cells
