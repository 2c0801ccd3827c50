"""Every kind of file gives its cells as they were saved, or a clear error that comes before the memory is taken."""

import datetime
import io
import json
import sys
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
import xlwt

import agreekit as ak
from agreekit._util import limits
from agreekit.data.labels import Fields, Listed
from agreekit.reading.columns import shared_scale
from agreekit.reading.formats import tables_in
from agreekit.reading.formats.delimited import text_table
from agreekit.reading.formats.parquet import scan_parquet
from agreekit.reading.formats.paths import files_of
from agreekit.reading.layout import Layout

ROWS = [["case", "Ann", "Bo"], ["a", 1, 2], ["b", 2, 2], ["c", 3, None]]


def options(**given):
    return Layout().adding(**given)


def table_in(path, **given):
    (table,) = tables_in(path, options(**given)).values()
    return table


def cells(column):
    return [column.at(row) for row in range(len(column.codes))]


def rows_of(table):
    return [list(row) for row in zip(*map(cells, table.columns), strict=True)]


def codes_of(table):
    return [notice.code for notice in table.notices]


@contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 60_000_000
    finally:
        tracemalloc.stop()


def save_xlsx(path, rows, merged=(), **more_cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for address, value in more_cells.items():
        book.active[address] = value
    for cell_range in merged:
        book.active.merge_cells(cell_range)
    book.save(path)
    return path


def save_xls(path, rows, stray=None, merged=None):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data", cell_overwrite_ok=True)
    for number, row in enumerate(rows):
        for place, cell in enumerate(row):
            sheet.write(number, place, cell)
    if stray:
        sheet.write(*stray, "x")
    if merged:
        sheet.write_merge(*merged)
    book.save(path)
    return path


def save_ods(path, more_rows):
    """`ROWS`, and below them more rows given as XML."""
    saved = io.BytesIO()
    pd.DataFrame(ROWS).to_excel(saved, header=False, index=False, engine="odf")
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</table:table>", f"{more_rows}</table:table>".encode()))
    return path


@pytest.mark.parametrize("suffix", ["xlsx", "XLSX", "ods", "xls", "parquet", "jsonl", "json", "npy"])
def test_formats_whole_and_cut_short(tmp_path, suffix):
    path, frame = tmp_path / f"ratings [1].{suffix}", pd.DataFrame(ROWS[1:], columns=ROWS[0])
    expected = ROWS[1:]
    if suffix == "parquet":
        frame.to_parquet(path)
    elif suffix.startswith("json"):
        frame.to_json(path, orient="records", lines=suffix == "jsonl")
    elif suffix == "npy":
        np.save(path, frame[["Ann", "Bo"]].to_numpy())
        expected = [row[1:] for row in expected]
    elif suffix == "xls":
        save_xls(path, expected := ROWS)
    else:
        with path.open("wb") as file:
            frame.to_excel(file, index=False, startrow=1, startcol=1, engine="odf" if suffix == "ods" else "openpyxl")
        expected = [[None] * 3, *ROWS]
    assert rows_of(table_in(path)) == expected
    path.write_bytes(path.read_bytes()[:45])
    with pytest.raises(ak.AgreementError, match="cut short"):
        table_in(path)


@pytest.mark.parametrize(
    ("name", "given"), [("a.csv", {"sheet": 0}), ("a.json", {"header": False}), ("a.xlsx", {"delimiter": ";"})]
)
def test_options_that_do_not_apply(write, name, given):
    with pytest.raises(ak.AgreementError) as refusal:
        table_in(write("x", name), **given)
    assert f"`{next(iter(given))}` does not apply" in refusal.value.notice.sentence


@pytest.mark.parametrize(
    ("labels", "encoding"),
    [("✓ ✗", "utf-8"), ("\u22121 1", "utf-8-sig"), ("예 합격", "utf-8"), ("✓ ✗", "utf-16"), ("Ä Ö Ü", "cp1252")],
)
def test_encodings(labels, encoding):
    table = text_table((",".join(labels.split()) + "\n").encode(encoding), options())
    assert rows_of(table) == [labels.split()]
    assert codes_of(table) == ["encoding-guessed"] * (encoding == "cp1252")


@pytest.mark.parametrize(
    ("text", "separator", "delimiter"),
    [
        ("Ann,Bo\na;b,a\nb,b\na;c,c;b\nc,c\n", None, ","),
        ("Title\nAnn,Bo\na;b,a;c\na;c,c;b\n", None, ","),
        ("a|b,a|c\nb|c,a|b\n", "|", ","),
        ('Ann,Bo\n"a,b",a\nb;c,b\n', ",", ","),
        ("Ann;Bo\na,b;a,c\na,c;b,c\n", ",", ";"),
        ("Ann;Bo;Cy\n1,5;2;3\n2,5;1\n", None, ";"),
        ("Pilot, site B\nAnn;Bo\n1,5;2,5\n2,5;1,5\n3,5;1,5\n", None, ";"),
        ("1,5;2,5\n2,5;1,5\n3;1,5\n", None, ";"),
        ("Ann\tBo\na, b\tc, d\na, b\tc, e\n", None, "\t"),
    ],
)
def test_the_delimiter(text, separator, delimiter):
    assert text_table(text.encode(), options(separator=separator)).text.delimiter == delimiter


def test_stray_quotation_marks_hide_no_rows():
    text = 'A\tB\tnote\n1\t1\t"hard\n1\t2\t\n2\t2\tsize 5"\n2\t1\t\n'
    with pytest.raises(ak.AgreementError, match="row 2 starts with a quotation mark"):
        text_table(text.encode(), options())
    for doubtful in (text.replace("\t", ","), text.replace("\t\n", "\n")):
        assert codes_of(text_table(doubtful.encode(), options())) == ["rows-in-quotes"]
    table = text_table(b'A\tB\tnote\n1\t1\t"two\nlines"\n', options())
    assert (rows_of(table)[1], table.notices) == (["1", "1", "two\nlines"], ())


def test_one_very_long_row_costs_the_others_nothing():
    text = "A,B\n1,2" + "," * 16_000 + "{}\n" + "1,2\n" * 20_000
    with little_memory():
        table = text_table(text.format("").encode(), options())
        with pytest.raises(ak.AgreementError, match="Row 2 has a value in column 16,002"):
            text_table(text.format("x").encode(), options())
    assert (table.rows, len(table.columns), table.text.widths[1]) == (20_002, 2, 16_002)


def test_threads_read_a_very_long_cell():
    data = ("A,B\n" + "1,2\n" * 20_000 + "1," + "x" * 200_000).encode()
    with ThreadPoolExecutor(4) as pool:
        assert {table.rows for table in pool.map(text_table, [data] * 12, [options()] * 12)} == {20_002}


def test_standard_input_closed_or_too_long(monkeypatch):
    (dash,) = files_of("-")
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(ak.AgreementError, match="closed"):
        table_in(dash)
    monkeypatch.setattr(limits, "FILE_BYTES", 3_000_000)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(closed=False, buffer=SimpleNamespace(read=lambda n: b"1" * n)))
    with pytest.raises(ak.LimitError, match="longer than the limit"):
        table_in(dash)


def test_workbook_cells_keep_their_types(tmp_path):
    seen = datetime.date(2024, 5, 1)
    rows = [["A", "B", "C"], [1.25e-10, "1", seen], [7, "#REF!", "#SPILL!"], ["=1+1", "unsure", 0.1], [None, "=A1"]]
    book = openpyxl.load_workbook(save_xlsx(tmp_path / "a.xlsx", rows))
    book.active["C3"].data_type = "e"
    book.save(tmp_path / "a.xlsx")
    found = rows_of(table_in(tmp_path / "a.xlsx"))
    assert found == [*rows[:3], ["#UNCALCULATED!", "unsure", 0.1], [None, "#UNCALCULATED!", None]]
    assert type(found[2][0]) is int


def test_long_whole_numbers_in_a_workbook(tmp_path):
    source = save_xlsx(tmp_path / "a.xlsx", [[777, 1], [2, 1]])
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b">777<", b">100000000000000001<"))
    assert rows_of(table_in(tmp_path / "b.xlsx"))[0] == [10**17 + 1, 1]


@pytest.mark.parametrize(("results", "expected"), [((0, 0), ["#UNCALCULATED!"] * 2), ((0, 2), [0, 2])])
def test_zeros_saved_in_place_of_results(tmp_path, results, expected):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for row, result in enumerate(results):
            sheet.write(row, 0, 1)
            sheet.write_formula(row, 1, "=A1*2", None, result)
    assert cells(table_in(tmp_path / "a.xlsx").columns[1]) == expected


@pytest.mark.parametrize("address", ["XFD1048576", "GR1048576", "XFD40"])
def test_a_stray_cell_is_named(tmp_path, address):
    with pytest.raises(ak.LimitError, match=f"reaches to cell {address}"):
        table_in(save_xlsx(tmp_path / "a.xlsx", ROWS, **{address: "x"}))


def test_a_far_cell_with_only_a_format_is_no_stray(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert rows_of(table_in(tmp_path / "a.xlsx")) == ROWS


def test_stray_cells_in_other_workbooks(tmp_path):
    with pytest.raises(ak.LimitError, match="IV65536"):
        table_in(save_xls(tmp_path / "a.xls", ROWS, stray=(65535, 255)))
    blank = '<table:table-row table:number-rows-repeated="1048571"><table:table-cell/></table:table-row>'
    stray = (
        '<table:table-row><table:table-cell table:number-columns-repeated="199"/>'
        '<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    assert rows_of(table_in(save_ods(tmp_path / "a.ods", blank))) == ROWS
    with pytest.raises(ak.LimitError, match="GR1048576"):
        table_in(save_ods(tmp_path / "a.ods", blank + stray))


def test_merged_cells(tmp_path):
    rows = [["Pilot"], ["Ann", "Bo", "Cy"], ["no", "no", "yes"], ["yes"], ["Site B"], ["no", "yes"], [None, "no", "no"]]
    table = table_in(save_xlsx(tmp_path / "a.xlsx", rows, merged=["A1:C1", "A4:C4", "A5:C5", "B6:C6", "A6:A7"]))
    assert rows_of(table) == [
        ["Pilot", None, None],
        *rows[1:3],
        ["yes"] * 3,
        ["Site B", None, None],
        ["no", "yes", "yes"],
        ["no"] * 3,
    ]
    assert codes_of(table) == ["merged-cells"]
    assert rows_of(table_in(save_xls(tmp_path / "a.xls", ROWS, merged=(3, 3, 1, 2, 3))))[3] == ["c", 3, 3]


def test_merged_and_failed_cells_in_ods(tmp_path):
    row = (
        '<table:table-row><table:table-cell table:formula="of:=1/0" office:value-type="string" office:string-value="" '
        'calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell><table:table-cell '
        'table:number-columns-spanned="2" office:value-type="float" office:value="4"/><table:covered-table-cell/>'
        "</table:table-row>"
    )
    assert rows_of(table_in(save_ods(tmp_path / "a.ods", row)))[-1] == ["#DIV/0!", 4, 4]


def test_choosing_sheets(tmp_path):
    path, book = tmp_path / "a.xlsx", openpyxl.Workbook()
    book.active.append(["Read me"])
    for name in ("Old", "Ann", "Bo & Cy"):
        sheet = book.create_sheet(name)
        for row in ROWS:
            sheet.append(row)
    book["Old"].sheet_state = "hidden"
    book.save(path)
    with pytest.raises(ak.AgreementError, match="several sheets") as refusal:
        table_in(path)
    every, *each = (remedy.options for remedy in refusal.value.notice.remedies)
    every = tables_in(path, options(**every))
    assert (each, list(every)) == ([{"sheet": "Ann"}, {"sheet": "Bo & Cy"}], ["Ann", "Bo & Cy"])
    assert codes_of(every["Ann"]) == ["sheet-without-table", "hidden-sheet"]
    assert list(tables_in(path, options(sheet=["Old", "ann"]))) == ["Old", "Ann"]


@pytest.mark.parametrize("indent", [None, 2])
def test_json_documents(write, indent):
    def read(document):
        return table_in(write(json.dumps(document, indent=indent), "a.json"))

    table = read({"Ann": {"i": "a", "j": "b"}, "Bo": {"k": "c", "i": "d"}})
    assert (table.names, cells(table.index)) == (["Ann", "Bo"], ["i", "j", "k"])
    assert rows_of(table) == [["a", "d"], ["b", None], [None, "c"]]
    records = [{"A": 1, "B": 2}, {"B": 4, "A": 3}]
    for document in ({"A": [1, 3], "B": [2, 4]}, {"data": records}, {"version": 2, "data": records}, records):
        assert rows_of(read(document)) == [[1, 2], [3, 4]]


def test_json_lines(write):
    table = table_in(write('{"A": ["b", "a", "b"], "B": {"y": 1, "x": [2]}}\n\n{"A": 100000000000000001}\n', "a.jsonl"))
    assert rows_of(table) == [[Listed("bab"), Fields([("x", Listed([2])), ("y", 1)])], [10**17 + 1, None]]
    assert table.lines.tolist() == [1, 3]
    with pytest.raises(ak.AgreementError, match="'i' occurs twice"):
        table_in(write('{"Ann": {"i": 1, "i": 2}, "Bo": {"i": 1}}', "a.json"))


def test_sparse_json_is_refused(write):
    lines = write("".join(f'{{"k{number}": 1}}\n' for number in range(45_000)), "a.jsonl")
    keyed = write(json.dumps({f"r{number}": {f"i{number}": 1} for number in range(10_000)}), "a.json")
    for path in (lines, keyed):
        with little_memory(), pytest.raises(ak.LimitError, match="almost empty"):
            table_in(path)


def test_empty_bytes_are_a_gap(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[b"yes", b""], [b"no", b"no"]]))
    assert rows_of(table_in(tmp_path / "a.npy")) == [["yes", None], ["no", "no"]]


@pytest.fixture(params=["sav", "dta"])
def labelled(request, tmp_path):
    def labelled(columns, **labels):
        path = tmp_path / f"a.{request.param}"
        save = pyreadstat.write_sav if request.param == "sav" else pyreadstat.write_dta
        save(pd.DataFrame(columns, dtype=float), str(path), variable_value_labels=labels)
        return table_in(path)

    return labelled


GRADES = {1: "low", 2: "mid", 3: "high"}


def test_a_far_code_is_on_the_scale_only_where_it_is_used(labelled):
    names = GRADES | {98: "refused", 99: "not rated"}
    table = labelled({"A": [1, 2], "B": [2, 2]}, A=names, B=names)
    scale = shared_scale(table.columns)[0]
    assert (list(scale.labels), scale.ordered, scale.ranked) == (["low", "mid", "high"], True, False)
    assert codes_of(table) == ["unused-codes"]
    scale, codes = shared_scale(labelled({"A": [1, 2], "B": [99, 2]}, A=names, B=names).columns)
    assert (list(scale.values), codes[1].tolist()) == ([1, 2, 3, 99], [3, 1])


def test_declared_missing_codes_are_gaps(tmp_path):
    frame, path = pd.DataFrame({"A": [1.0, 4.0]}), tmp_path / "a.sav"
    pyreadstat.write_sav(frame, str(path), variable_value_labels={"A": GRADES | {4: "?"}}, missing_ranges={"A": [4]})
    (column,) = table_in(path).columns
    assert (cells(column), list(column.scale.values)) == (["low", None], [1, 2, 3])


def test_alphabetical_codes_give_no_order(labelled):
    names = {1: "high", 2: "low", 3: "mid", 99: "absent"}
    scale = shared_scale(labelled({"A": [1, 2], "B": [2, 3]}, A=names, B=names).columns)[0]
    assert (scale.size, scale.ordered, scale.values) == (3, False, None)
    scale = shared_scale(labelled({"A": [1, 2], "B": [2, 99]}, A=names, B=names).columns)[0]
    assert (scale.ordered, scale.values[-1]) == (False, 99)


def test_value_labels_that_differ_between_raters(labelled):
    with pytest.raises(ak.AgreementError, match="1 means 'low' in column 'A', but 1 means 'high' in column 'B'"):
        shared_scale(labelled({"A": [1, 2], "B": [1, 2]}, A=GRADES, B={1: "high", 2: "mid", 3: "low"}).columns)


@pytest.mark.parametrize(("last", "labels"), [(3, ["low", "mid", "high"]), (4, [1, 2, 4])])
def test_a_rater_without_value_labels(labelled, last, labels):
    scale, codes = shared_scale(labelled({"A": [1, 2], "B": [1, last]}, A=GRADES).columns)
    assert (list(scale.labels), np.array(codes).tolist()) == (labels, [[0, 1], [0, 2]])


def save_parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_parquet(path)


def test_folders_and_patterns(tmp_path, write):
    files = [write("A,B\n", f"team/{name}.csv") for name in ("ann", "bo")]
    write("", "team/._ann.csv")
    save_parquet(tmp_path / "team" / "old" / "a.parquet", A=[1])
    assert files_of(tmp_path / "team") == files_of(tmp_path / "team" / "*.csv") == files
    with pytest.raises(ak.AgreementError, match="No file has a name that matches"):
        files_of(tmp_path / "*.tsv")


def test_a_folder_of_parquet_parts(tmp_path):
    folder = tmp_path / "seed=1" / "parts"
    save_parquet(folder / "rater=Ann%20B" / "0.parquet", score=[1])
    save_parquet(folder / "rater=Bo" / "0.parquet", score=[2.5])
    save_parquet(folder / "_temporary" / "0.parquet", score=[9])
    (folder / "rater=Bo" / "._0.parquet").write_text("junk")
    assert files_of(folder) == [folder]
    assert scan_parquet(folder).collect().to_dict(as_series=False) == {"score": [1, 2.5], "rater": ["Ann B", "Bo"]}
    assert table_in(folder / "rater=Bo" / "0.parquet").names == ["score"]
    save_parquet(folder / "rater=Cy" / "0.parquet", grade=[1])
    with pytest.raises(ak.AgreementError, match="has the columns grade"):
        table_in(folder)


def test_what_pandas_saves_beside_the_values(tmp_path):
    path, order = tmp_path / "a.parquet", ["low", "mid", "high"]
    grades = pd.Categorical(["high", None, "low"], order, ordered=True)
    pd.DataFrame({"A": grades, "B": [1, 2, 3]}, index=[7, 2, 4]).to_parquet(path)
    table = table_in(path)
    assert (table.names, cells(table.index), cells(table.columns[0])) == (["A", "B"], [7, 2, 4], ["high", None, "low"])
    assert (list(table.columns[0].scale.labels), table.columns[0].scale.ranked) == (order, True)
    assert scan_parquet(path).collect_schema() == {"A": pl.Enum(order), "B": pl.Int64}
