"""Outside "Repeat this analysis", the app speaks to people who type no code, and can do all that it advises."""

import ast
import re
from pathlib import Path

import docx
import openpyxl
import pytest
from driving import CASES

import agreekit as ak
from agreekit.analyses.options import ANALYSIS_OPTIONS
from agreekit.app.settings import options_in, per_variable
from agreekit.app.words import ON_SCREEN, option_called, plain
from agreekit.estimators import ESTIMATORS
from agreekit.reading.layout import OPTIONS

# Two estimators are called by ordinary words.
CODES = {*ESTIMATORS, "reml"} - {"pairwise", "gwet"}
NAMES = {name for name in (*OPTIONS, *ANALYSIS_OPTIONS, *per_variable(), *ak.__all__) if "_" in name.strip("_")}
CODE = re.compile(
    rf"(?<![\w-])--[a-z]|\w\(\)|\bak\.|`|[Cc]ommand\b|Python|unexpectedly|\bagreekit (table|kappa)"
    rf"|\b({'|'.join(CODES | NAMES)})\b"
)
SOURCE = Path(ak.__file__).parent


def code_in(texts):
    return [text for text in texts if CODE.search(text)]


def code_on(visitor):
    for repeat in visitor.html.xpath("//details[starts-with(@id, 'repeat')]"):
        repeat.drop_tree()
    labels = visitor.html.xpath("//@aria-label | //@placeholder | //@alt")
    return code_in([*visitor.html.itertext(), *labels])


def settle(visitor):
    while "This is right: show the table" not in visitor.buttons():
        assert code_on(visitor) == []
        if roles := visitor.html.xpath("//li[@class='open']/select/@aria-label"):
            visitor.choose(roles[0], "Variable" if len(roles) == 1 else "Subject")
        else:
            visitor.act(id=visitor.html.xpath("//button[@class='remedy']/@id")[0])


FILES = [
    ak.EXAMPLE,
    CASES / "outputs/onerepeat.csv",
    CASES / "numbers/offset_one_gap.csv",
    CASES / "designs/sheet_per_variable.xlsx",
    CASES / "designs/unnamed_frequencies.csv",
    CASES / "segments/boris.csv",
    CASES / "exports/doccano_csv",
    CASES / "objects/coco_polygons",
]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_no_page_shows_code_whichever_remedy_is_taken(visitor, path):
    visitor.upload(path)
    settle(visitor)
    for page in ("files", "reading", "table", "variable", "judge", "consensus", "plan"):
        visitor.go(page)
        if page == "judge":
            visitor.tick("Candidates", next(iter(visitor.ticks("Candidates"))))
        if page == "plan":
            visitor.choose("Plan from", "My file")
            visitor.type("Width of the interval", "0.2")
        assert code_on(visitor) == []
        choices = visitor.tab.choices
        for label in visitor.buttons("//button[@class='remedy']"):
            visitor.click(label)
            assert code_on(visitor) == [], label
            visitor.tab.choose(choices)
            visitor.go(page)
        for label in {"Analysis", "Check"} & set(visitor.html.xpath("//label/text()")):
            for offer in list(visitor.offers(label))[1:]:
                visitor.choose(label, offer)
                assert code_on(visitor) == [], offer


def test_no_estimator_shows_its_code_on_the_page_or_in_a_saved_file(visitor, tmp_path):
    visitor.upload(ak.EXAMPLE)
    visitor.go("variable")
    for offer in visitor.offers("Estimator"):
        visitor.choose("Estimator", offer)
        assert code_on(visitor) == [], offer
    visitor.choose("Estimator", "Maximum likelihood for categories")
    texts = [one.text for one in docx.Document(visitor.download("This page for Word", tmp_path)).paragraphs]
    visitor.go("table")
    texts += [one.text for one in docx.Document(visitor.download("Report for Word", tmp_path)).paragraphs]
    texts += (
        visitor.download("Report as a web page", tmp_path).read_text(encoding="utf-8").split("<body>")[1].splitlines()
    )
    for label in ("Table for Excel", "Conflict list for Excel"):
        notes = openpyxl.load_workbook(visitor.download(label, tmp_path))["notes"]
        texts += [cell for row in notes.values for cell in row]
    assert code_in(text for text in texts if "base64" not in text) == []
    assert "ommand" not in visitor.download("Study file", tmp_path).read_text()


def library_code():
    files = (path for path in SOURCE.rglob("*.py") if not {"app", "cli"} & set(path.relative_to(SOURCE).parts))
    return [node for path in files for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]


def calls_of(*names):
    return [node for node in library_code() if isinstance(node, ast.Call) and getattr(node.func, "id", "") in names]


def test_every_remedy_in_the_library_is_a_setting_of_some_page():
    offered = {one.arg for call in calls_of("Remedy") for one in call.keywords if one.arg}
    on_pages = {
        name for function in ("table", "judge", "alt_test", "plan", "consensus") for name in options_in(function)
    }
    # The app loads every table whole, and has no page for `compare` or for `crosstab` against a reference.
    assert offered - {*OPTIONS, *on_pages, *per_variable(), "iou"} == {"paired", "value", "reference"}
    assert all(option_called(name).help for name in offered - {"paired", "value"})


def test_every_mention_in_the_librarys_messages_has_words():
    calls = calls_of("note", "warning", "Remedy", "AgreementError", "NotIdentifiedError", "ConvergenceError")
    texts = (one.value for call in calls for one in ast.walk(call) if isinstance(one, ast.Constant))
    mentions = {found for text in texts if isinstance(text, str) for found in re.findall(r"`[a-z_]+(?:\(\))?`", text)}
    assert len(mentions) > 50
    assert code_in(map(plain, [*mentions, *CODES])) == []
    assert (
        ON_SCREEN.options({"where": ["site!=B", "size<=3"]})
        == "\u201cRows to keep\u201d: site is not B, size is at most 3"
    )


def test_a_rater_who_is_called_as_an_estimator_keeps_that_name(visitor, write, tmp_path):
    rows = "".join(f"s{at},{who},{at % len(who)}\n" for at in range(30) for who in ("ipw", "reml", "Ann"))
    visitor.upload(write(f"subject,rater,rating\n{rows}"))
    visitor.go("consensus")
    assert "3 raters (Ann, ipw, reml)" in visitor.text()
    notes = openpyxl.load_workbook(visitor.download("Table for Excel", tmp_path))["notes"]
    assert "3 raters (Ann, ipw, reml)" in dict(notes.values)["Read"]
