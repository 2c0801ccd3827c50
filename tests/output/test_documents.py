import math
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import docx
import openpyxl
import pytest
from docx.enum.section import WD_ORIENT
from markdown_it import MarkdownIt

import agreekit as ak
from agreekit._util.text import printable
from agreekit.analyses.table import AgreementTable, Row
from agreekit.messages.notices import note, warning
from agreekit.output.formats import FORMATS
from agreekit.results import numbers
from agreekit.results.report import Report, Table

LABELS = [
    *("=1+1", "{=A1}", "@SUM(A1)", "007", "1e5", "https://example.org", "www.example.org", "<r>a & b</r>"),
    *("<b>x</b> &amp;", "a|b", "*x* _y_ `z` ~~w~~", "[a](b)", r"\textbf{x} 5% $y$ #1 ^~", "# 1. a -- b"),
    *("a\x00\x1b\n\ufffe\ud800b", "\u8a55\u4fa1 \u03ba \u2265 \u00e9\u0142 \u0416 \U0001f600", "n_" * 60),
]
SPELLED = list(map(printable, LABELS))
AWKWARD = Report(
    {"Read": LABELS[8]},
    {"a/b": Table(("label", "estimate", "n"), [(one, 1 / 3, 7) for one in LABELS], LABELS[12], None, tuple(LABELS))},
)


@pytest.fixture
def saved(tmp_path):
    def save(report, extension):
        path = tmp_path / f"a.{extension}"
        path.write_bytes(FORMATS[extension].for_file(report))
        return path

    return save


@pytest.mark.parametrize(
    ("values", "printed"),
    [
        ((0.751, 0.508, 0.894), "0.75 (0.51 to 0.89)"),
        ((-0.001, -0.3, 0.9), "0.00 (-0.30 to 0.90)"),
        ((0.9971, 0.9952, 0.9984), "0.997 (0.995 to 0.998)"),
        ((0.00123, 0.0004, 0.0021), "0.0012 (0.0004 to 0.0021)"),
        ((12345.6, 11000.1, 13999.9), "12,346 (11,000 to 14,000)"),
        ((2e-9, 1e-9, 3e-9), "2.00e-09 (1.00e-09 to 3.00e-09)"),
        ((1.0, 1.0, 1.0), "1.00 (1.00 to 1.00)"),
        ((math.nan,) * 3, "undefined"),
    ],
)
def test_digits_suit_the_unit(values, printed):
    assert numbers.interval(*values).replace("\u2212", "-") == printed


def test_any_report_can_be_published():
    table = Table(("rater", "kappa", "lower", "upper", "p_value"), [(2024, 0.75, 0.51, 0.89, 1e-5)], total=3)
    notices = warning("a", "Doubt."), note("b", "Advice.")
    (found,) = Report({"Interval": "90% wald"}, {"t": table}, notices).published
    assert found.columns == ("Rater", "Kappa (90% CI)", "p")
    assert found.rows == [("2024", "0.75 (0.51 to 0.89)", "<0.001")]
    assert found.footnotes == ("Not shown: 2 more rows.", "CI, confidence interval: 90% wald.", "Warning: Doubt.")


def test_the_agreement_table_in_word(saved):
    fit = ak.kappa({"a": [1, 2, 3, 1, 2, None], "b": [1, 2, 2, 1, 3, 3]}, weight="linear")
    row = Row("edema", None, "between raters", "ordinal", 40, 2, 0.875, "Conger", "linear", "ipw", 0.75, 0.1, 0.5, 0.9)
    rows = row, replace(row, group="north"), Row("edema", "south", problem="Nobody was rated twice.")
    test = replace(ak.compare([fit, fit], paired=False), p_value=0.0005)
    table = AgreementTable(rows, (fit, fit, None), 0.95, by=("site",), _tests=[(row, test)])
    document = docx.Document(saved(table.to_report(), "docx"))
    cells = [[cell.text for cell in row.cells] for row in document.tables[0].rows]
    assert cells[1] == [
        "edema",
        "All",
        "40",
        "2",
        "87.5",
        "Cohen's kappa, linear-weighteda",
        "0.75 (0.50 to 0.90)",
        "<0.001",
    ]
    assert (cells[2][-1], cells[3][-2]) == ("", "Not estimableb")
    method, problem = (paragraph.text for paragraph in document.paragraphs[-2:])
    assert re.match("a Cohen's kappa with linear weights. Subjects with missing ratings were kept.*CI: ", method)
    assert problem == "b Nobody was rated twice."


def test_footnotes_follow_the_options():
    (found,) = ak.table(ak.read(ak.EXAMPLE), generalize=True, benchmark="Cicchetti").to_report().published
    assert re.search("other raters like these.*Cicchetti", found.footnotes[0])
    assert "variation between raters" in found.footnotes[1]


def test_limits_join_only_their_own_estimate():
    (found,) = ak.plan(ak.read(ak.EXAMPLE), width=0.2).to_report().published
    assert found.columns == ("Subjects", "Width", "Limits (CI)")


def test_a_crowded_table_fits_the_screen():
    row = Row("lesion_category", "north", "within raters", "ordinal", 104, 4, 0.5, "Conger", "linear", "ipw", 0.5, 0.1)
    row = replace(row, lower=0.3, upper=0.7, benchmark="fair to almost perfect")
    fits = tuple(ak.kappa(ak.simulate.guess_or_know(20, 4), weight=weight) for weight in ("linear", "nominal"))
    lines = AgreementTable((row, replace(row, weight="nominal")), fits, 0.95).summary().splitlines()
    assert max(map(len, lines)) <= 120
    assert lines[-1] == "Raters in every row: 4"


def test_word_keeps_labels_as_text(saved):
    document = docx.Document(saved(AWKWARD, "docx"))
    assert [row.cells[0].text for row in document.tables[0].rows[1:]] == SPELLED
    assert [paragraph.text for paragraph in document.paragraphs[1:-1]] == SPELLED
    assert "tblHeader" in document.tables[0].rows[0]._tr.xml


@pytest.mark.parametrize(("columns", "way"), [(3, WD_ORIENT.PORTRAIT), (14, WD_ORIENT.LANDSCAPE)])
def test_a_wide_table_turns_the_page(saved, columns, way):
    table = Table(tuple(f"category{place}" for place in range(columns)), [[1] * columns])
    assert [page.orientation for page in docx.Document(saved(Report({}, {"t": table}), "docx")).sections] == [way]


def test_a_workbook_has_numbers_and_plain_text(saved):
    book = openpyxl.load_workbook(saved(AWKWARD.adding({}, {}, notes=Table(("x",), [(math.nan,)])), "xlsx"))
    assert book.sheetnames == ["a_b", "notes", "notes 2"]
    rows = list(book["a_b"].iter_rows(min_row=2))
    assert [[cell.value for cell in row] for row in rows] == [[one, pytest.approx(1 / 3), 7] for one in SPELLED]
    assert {(row[0].data_type, row[0].hyperlink) for row in rows} == {("s", None)}


@pytest.mark.parametrize("extension", ["md", "html"])
def test_labels_are_not_markup(saved, extension):
    text = saved(AWKWARD, extension).read_text(encoding="utf-8")
    if extension == "md":
        text = f"<body>{MarkdownIt().enable(['table', 'strikethrough']).render(text)}</body>"
    body = ElementTree.fromstring(text[text.index("<body") :].removesuffix("</html>\n"))
    assert [row[0].text for row in body.findall(".//tbody/tr")] == SPELLED
    assert [paragraph.text for paragraph in body.iter("p")][-len(LABELS) - 1 : -1] == SPELLED


def test_latex_is_escaped_and_compiles(saved):
    path = saved(AWKWARD, "tex")
    assert r"\textbackslash{}textbf\{x\} 5\% \$y\$ \#1 " in path.read_text(encoding="utf-8")
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    ran = subprocess.run(["pdflatex", "-interaction=batchmode", path.name], cwd=path.parent, capture_output=True)
    assert ran.returncode == 0, path.with_suffix(".log").read_text(errors="replace")[-2000:]
