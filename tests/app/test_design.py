"""The form on the Reading page stands for the reading that it shows."""

import threading
import time
from dataclasses import replace

import pytest
from driving import CASES

import agreekit as ak
from agreekit._util.progress import progress
from agreekit.app.choices import Choices
from agreekit.app.overview import adopting

FILES = [*(CASES / "designs").iterdir(), *(CASES / "sheets").iterdir(), *(CASES / "segments").iterdir()]


def what_is_read(path, options):
    study = ak.read_study(path, **options)
    try:
        return study.design, [(study[name].describe(), study[name].scale.describe()) for name in study.variables[:3]]
    except ak.AgreementError as error:
        return study.design, error.notice.code


@pytest.mark.parametrize("path", sorted(FILES), ids=lambda path: path.name)
def test_a_stated_design_reads_what_was_offered(path):
    found = ak.inspect(path)
    for reading in found.readings:
        stated = adopting(Choices(), replace(reading, factors=())).reading
        assert what_is_read(path, stated) == what_is_read(path, {} if found.settled else reading.options)


def test_a_table_that_detection_misreads_can_be_stated_by_menus_alone(visitor):
    visitor.upload(path := CASES / "sheets/j_vocab.csv")
    assert "No subject has two ratings" in visitor.text()
    visitor.choose("Role of judge", "Not used")
    visitor.tick("Columns of ratings", "judge")
    visitor.choose("Role of The headers", "Rater")
    assert visitor.tab.choices.reading == {"subject": ["id"], "raters": ["human", "judge"]}
    assert path.name in visitor.text("//*[@class='heading']")


def test_headers_are_cut_into_parts_by_a_menu(visitor, write):
    visitor.upload(
        write("a,rater1 x,rater2 x,rater1 y,rater2 y\n" + "".join(f"s{i},1,{i % 2},0,{i % 2}\n" for i in range(9)))
    )
    visitor.choose("Each header names", "One thing")
    visitor.choose("Role of The headers", "Rater")
    assert "4 raters" in visitor.text("//*[@class='verdict']")
    visitor.choose("Each header names", "Two things")
    visitor.choose("Role of The first part of the headers", "Rater")
    visitor.choose("Role of The second part of the headers", "Session")
    assert visitor.text("//*[@class='verdict']//strong") == "9 a x 2 sessions x 2 raters"


def test_one_scale_is_copied_to_the_variables_that_share_its_labels(visitor):
    visitor.upload(CASES / "designs/fifty_questions.csv")
    name = visitor.text("//h4").split()[0]
    visitor.choose(f"Scale of {name}", "Plain")
    visitor.click("Use the same for")
    study = ak.read_study(CASES / "designs/fifty_questions.csv")
    alike = [one for one in study if {*study[one].scale.labels} <= {*study[name].scale.labels}]
    assert visitor.tab.choices.reading["scale"] == dict.fromkeys(alike, "nominal")
    assert 1 < len(alike) < len(study)


def test_cancelled_work_ends_at_its_next_step(visitor):
    ended = threading.Event()

    def endless():
        try:
            with progress("Counting") as advance:
                while True:
                    advance(1)
                    time.sleep(0.001)
        finally:
            ended.set()

    def start_and_cancel():
        visitor.tab.download("never.txt", endless)
        visitor.tab.downloads.popitem()[1][1].cancel()

    visitor.act(start_and_cancel)
    assert ended.wait(20)


def test_a_list_of_only_the_codes_that_were_given_needs_no_advanced_setting(visitor):
    visitor.upload(CASES / "designs/presence_only.csv")
    visitor.choose("Role of Code", "Variable")
    for name in ("Interview", "Question"):
        visitor.tick("Columns of ratings", name)
    assert not visitor.field("Absent rows mean").xpath("ancestor::details")
    visitor.type("Absent rows mean", "0")
    visitor.go("table")
    estimates = [cell.split()[0] for cell in visitor.html.xpath("//td/text()") if " to " in cell]
    assert estimates == ["0.14", "0.00", "\u22120.25"]
