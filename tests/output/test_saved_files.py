"""What saved files hold beside their numbers, and saving under strain."""

import html
import inspect
import os
import re
import subprocess
import sys
import typing
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docx
import matplotlib
import numpy as np
import openpyxl
import pandas as pd
import pytest

import agreekit as ak

CASES = Path(__file__).parents[1] / "cases" / "outputs"
SIZES = [ak.EXAMPLE_STUDY, "--only", "size_mm", "--where", "session=1"]


def text_of(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes().decode("latin-1").replace("\\", "")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode("latin-1") for name in archive.namelist() if name.endswith(".xml"))


@pytest.mark.parametrize("extension", ["txt", "json", "md", "html", "tex", "docx", "xlsx", "png", "svg", "pdf"])
def test_a_file_records_the_version_and_the_options_but_no_folder(run, tmp_path, extension):
    path = tmp_path / f"a.{extension}"
    assert run("icc", *SIZES, f"--output={path}").status == 0
    text = text_of(path)
    assert [one in text for one in (f"agreekit {ak.__version__}", "session=1", tmp_path.name, "examples")] == [
        True,
        True,
        False,
        False,
    ]


def test_python_records_the_call_without_the_data(tmp_path):
    ratings = ak.read(ak.EXAMPLE, raters="reader_[ab]")
    ak.kappa(ratings, weight="nominal", cluster=[f"secret{n % 9}" for n in range(ratings.subject_count)]).save(
        tmp_path / "a.txt", level=0.9
    )
    last = (tmp_path / "a.txt").read_text().splitlines()[-1]
    assert "ak.kappa(data, weight='nominal', cluster=...).save(..., level=0.9), on data from" in last
    assert "'simulated_severity.csv', read with raters=['reader_a', 'reader_b']" in last


def test_a_workbook_opens_on_the_table_of_the_screen(run, tmp_path):
    run("table", ak.EXAMPLE_STUDY, "--only", "enhancing", "--by", "site", "-o", tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    title, header, *rows = ([cell.value for cell in row] for row in book.active.iter_rows())
    assert (title[0], header[-1]) == ("Agreement between and within raters, by site", "p")
    assert (rows[3][2], rows[3][6][:13]) == ("Within raters", "Cohen's kappa")
    assert book.sheetnames == ["table", "rows", "tests", "notes"]


@pytest.mark.parametrize(
    "command",
    [
        "icc",
        "bland-altman --raters A,B",
        "compare --by site",
        "kendall",
        "icc --by site",
        "diagnose",
        "plan --width 0.1",
    ],
)
def test_a_word_file_has_a_title_and_no_console_text(run, tmp_path, command):
    assert run(*command.split(), *SIZES, "-o", tmp_path / "a.docx").status == 0
    paragraphs = docx.Document(tmp_path / "a.docx").paragraphs
    assert paragraphs[0].style.name == "Caption"
    assert [one.text for one in paragraphs if one.text.startswith(("Interval:", "Read:", "Scale:", "Test:"))] == []


def test_a_table_that_is_too_wide_for_word_goes_on_in_parts(run, tmp_path):
    run("crosstab", CASES / "o_70labels.csv", "-o", tmp_path / "c.docx")
    *parts, _ = docx.Document(tmp_path / "c.docx").tables
    assert max(len(part.columns) for part in parts) <= 63
    assert sum(len(part.columns) - 1 for part in parts) == 71


def test_a_table_that_is_too_large_for_word_is_refused(tmp_path):
    labels = [f"label{n}" for n in range(1000)]
    with pytest.raises(ak.LimitError, match="xlsx"):
        ak.crosstab({"a": labels * 2, "b": labels * 2}, categories=labels).save(tmp_path / "c.docx")


def test_characters_that_the_font_lacks_get_a_note(run, tmp_path, recwarn):
    options = ["--subject", "id", "--rater", "reader", "--rating", "4", "-o", tmp_path / "r.docx"]
    ran = run("report", CASES / "cjk_labels.csv", *options)
    assert (ran.status, ran.err.count("font of the plots"), len(recwarn)) == (0, 1, 0)
    assert "font of the plots" in text_of(tmp_path / "r.docx")


def test_a_cell_that_excel_cannot_hold_gets_a_note(tmp_path):
    study = ak.read_study(
        {"id": [1, 2], "text": ["x" * 40_000, "y"], "a": [1, 2], "b": [2, 2]}, subject="id", raters=["a", "b"]
    )
    with pytest.warns(ak.AgreementWarning, match="Cut short 1 cell"):
        ak.conflicts(study, columns="text").save(tmp_path / "c.xlsx")
    assert "Cut short 1 cell" in text_of(tmp_path / "c.xlsx")


@pytest.mark.parametrize(
    "command",
    ["table", "icc", "bland-altman --raters A,B", "icc --by site", "compare --by site", "diagnose", "judge --judge A"],
)
def test_a_plot_from_the_command_line(run, tmp_path, command):
    assert run(*command.split(), *SIZES, "-o", tmp_path / "a.png").status == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_the_plot_has_the_intervals_that_were_asked_for():
    fit, ax = ak.kappa(ak.read(ak.EXAMPLE)), matplotlib.figure.Figure().subplots()
    fit.to_report(0.8, "jackknife").picture().draw(ax)
    assert tuple(ax.collections[0].get_segments()[0][:, 0]) == fit.confint(0.8, "jackknife")["Conger"]


@pytest.mark.parametrize(("command", "name"), [("consensus", "a.png"), ("bland-altman", "a.svg"), ("icc", "a.jpg")])
def test_no_text_is_saved_as_a_picture(run, tmp_path, command, name):
    assert run(command, *SIZES, "-o", tmp_path / name).status == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_nothing_stays_if_the_process_is_ended_during_a_write(tmp_path):
    program = (
        "import os, signal, agreekit as ak; os.fsync = lambda _: signal.raise_signal(signal.SIGTERM); "
        "ak.kappa([[1, 1], [2, 1], [2, 2]]).save('a.txt')"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -15
    assert list(tmp_path.iterdir()) == []


def test_reports_from_threads_leave_the_callers_settings(tmp_path):
    before, ratings = dict(matplotlib.rcParams), ak.read(ak.EXAMPLE, raters="reader_[ab]")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: ak.report(ratings, tmp_path / f"{n}.html"), range(4)))
    assert dict(matplotlib.rcParams) == before
    assert len({(tmp_path / f"{n}.html").read_bytes() for n in range(4)}) == 1


def test_conflicts_in_a_crowd_grow_with_the_ratings():
    generator = np.random.default_rng(0)
    workers = np.concatenate([generator.choice(500, 3, replace=False) for _ in range(400)])
    long = {"item": np.repeat(np.arange(400), 3), "worker": workers, "label": generator.integers(2, size=1200)}
    sheet = ak.conflicts(ak.read(long, subject="item", rater="worker", rating="label")).table()
    first = pd.DataFrame(long).query(f"item == {sheet['subject'][0]}")
    assert sheet.columns == ["variable", "subject", "given", "decision"]
    assert set(sheet["given"][0].split("; ")) == {f"{one.worker}: {one.label}" for one in first.itertuples()}


def test_a_column_added_to_a_sheet_of_conflicts_is_kept(run, tmp_path):
    run("conflicts", ak.EXAMPLE, "-o", path := tmp_path / "c.csv")
    pd.read_csv(path).assign(comment="ask Ann").to_csv(path, index=False)
    assert run("conflicts", ak.EXAMPLE, "-o", path).status == 1
    assert "ask Ann" in path.read_text()


def test_a_consensus_joins_to_its_input():
    frame = pd.DataFrame({"id": [7, 8, 9], "a": [True, False, True], "b": [True, False, True]})
    labels = ak.consensus(ak.read(frame, subject="id")).to_frame(backend="pandas")
    assert frame.merge(labels, left_on="id", right_on="subject")["label"].tolist() == [True, False, True]


def test_a_fit_acts_as_its_headline():
    fit = ak.kappa(ak.read(ak.EXAMPLE))
    assert (fit > 0.4, fit <= 0.4, 0.5 > fit, round(fit, 2), f"{fit:.2f}") == (True, False, True, 0.46, "0.46")  # noqa: SIM300
    assert ((fit.lower, fit.upper), f"{fit}") == (fit.confint()["Conger"], str(fit))


def test_a_verdict_is_a_gate(run):
    ratings = ak.read(ak.EXAMPLE)
    assert [bool(ak.judge(ratings, judge=name, margin=0.3)) for name in ("reader_a", "reader_e")] == [True, False]
    statuses = [
        run("judge", ak.EXAMPLE, "--judge", name, "--margin", "0.3", "--require-pass").status
        for name in ("reader_a", "reader_e")
    ]
    assert statuses == [0, 3]
    assert ak.alt_test(ratings, judge="reader_d").passed


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: ak.kappa([1, 2], [1, 2]), 'ak.kappa({"first": y1, "second": y2})'),
        (lambda: ak.kappa([[1, 2]], weights="linear"), "Did you mean 'weight'?"),
        (lambda: ak.icc({"id": [1]}, subject="id"), "ak.icc(ak.read_study(data, subject='id'))"),
    ],
)
def test_a_wrong_call_gets_the_call_to_write(call, advice):
    with pytest.raises(ak.AgreementError) as raised:
        call()
    assert advice in str(raised.value)
    assert isinstance(raised.value, TypeError)


def test_every_returned_class_is_exported():
    functions = [one for name in ak.__all__ if inspect.isfunction(one := getattr(ak, name))]
    hints = [inspect.signature(one).return_annotation for one in functions]
    returned = {getattr(kind, "__name__", kind) for hint in hints for kind in typing.get_args(hint) or [hint]}
    assert returned - set(ak.__all__) == set()


def test_labels_in_a_header_stay_as_they_were_typed():
    ratings = {"reader_a": ["not_sure", "se", "se"], "reader_b": ["not_sure", "se", "not_sure"]}
    assert ak.crosstab(ratings).to_report().published[0].columns == ("reader_a / reader_b", "not_sure", "se", "Total")


def test_only_paths_lose_their_folders_and_dots_show_it(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret").mkdir()
    rows = "".join(f"{place},secret/north,{place % 2},{place % 3 % 2}\n" for place in range(12))
    (tmp_path / "secret" / "x.csv").write_text(f"id,site,Ann,Bo\n{rows}")
    assert (
        run("table", "secr*/x.csv", "--raters", "Ann,Bo", "--where", "site=secret/north", "-osecret/a.txt").status == 0
    )
    made_with = (tmp_path / "secret" / "a.txt").read_text().splitlines()[-1]
    assert made_with.endswith("table .../x.csv --raters Ann,Bo --where site=secret/north -o.../a.txt")


def test_data_that_were_read_before_the_call_are_not_passed_off_as_the_file(tmp_path):
    study = ak.read_study(ak.EXAMPLE_STUDY, only="size_mm")
    ak.icc(study["size_mm"].within_raters()).with_interval("wald").save(path := tmp_path / "a.txt")
    assert f"ak.icc(data).with_interval('wald'), on data from {Path(ak.EXAMPLE_STUDY).name!r}" in path.read_text()


def test_a_report_rounds_an_estimate_as_it_does_its_limits(tmp_path):
    ak.report(ak.simulate.guess_or_know(40_000, 4), path := tmp_path / "a.html")
    assert re.search(r"The estimate was 0\.\d{3} \(95% CI 0\.\d{3} to 0\.\d{3}\)", path.read_text("utf-8"))


def test_the_methods_name_scores_and_the_weights_of_features(tmp_path):
    grades = np.random.default_rng(0).integers(1, 4, (30, 2, 2))
    ak.report(grades[..., 0], path := tmp_path / "a.html", weight="linear", values=[0, 1, 20])
    assert "We scored '1' as 0, '2' as 1, '3' as 20." in html.unescape(path.read_text("utf-8"))
    ak.report(grades, path, feature_weights=[9, 1])
    assert "(share 0.9)" in path.read_text("utf-8")
