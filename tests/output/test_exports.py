import json
import os

import pytest
from rich.cells import cell_len

import agreekit as ak

RATINGS = ak.read(ak.EXAMPLE)
RESULTS = {
    "fit": ak.kappa,
    "comparison": lambda ratings: ak.compare(ak.kappa(ratings), value=0.4),
    "table": ak.table,
    "consensus": ak.consensus,
    "diagnosis": ak.diagnose,
    "judgement": lambda ratings: ak.judge(ratings, judge="reader_a"),
    "crosstab": lambda ratings: ak.crosstab(ratings, reference=ratings.raters[0]),
    "plan": lambda ratings: ak.plan(ratings, width=0.2),
}


@pytest.mark.parametrize("analysis", RESULTS.values(), ids=list(RESULTS))
def test_every_result_in_every_format(analysis, write, tmp_path):
    source = write(ak.EXAMPLE.read_bytes())
    result = analysis(ak.read(source))
    for name in ("a.json", "a.csv", "a.txt", "a.unknown"):
        result.save(tmp_path / name)
    saved = json.loads((tmp_path / "a.json").read_text())
    made_with = saved.pop("made_with")
    assert (saved, made_with.startswith(f"Made with agreekit {ak.__version__}: ak.")) == (result.to_dict(), True)
    assert (tmp_path / "a.csv").read_text(encoding="utf-8-sig") == result.to_csv()
    assert (tmp_path / "a.txt").read_text() == (tmp_path / "a.unknown").read_text() == f"{result}\n\n{made_with}\n"
    assert len(result.to_frame()) == len(result.to_frame(backend="pandas")) == result.to_csv().count("\n") - 1
    assert len(result.to_dict()["notices"]) == len(result.notes)
    for extension in ("md", "html", "XLSX", "docx", "tex"):
        result.save(tmp_path / f"a.{extension}")
        assert (tmp_path / f"a.{extension}").read_bytes().startswith(b"PK") == (extension in ("XLSX", "docx"))
    assert "<table" in result._repr_html_()
    with pytest.raises(ak.AgreementError, match="is an input"):
        result.save(source)


def test_a_failed_write_keeps_the_old_file(write, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = write("old", "fit.txt")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ak.AgreementError, match="No space"):
        ak.kappa(RATINGS).save(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_links_and_permissions_are_kept(write, tmp_path):
    path, link = write("old", "fit.txt"), tmp_path / "link.txt"
    path.chmod(0o640)
    link.symlink_to(path)
    ak.kappa(RATINGS).save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, "Conger" in path.read_text()) == (True, 0o640, True)


def test_wide_letters_line_up_and_long_names_are_whole_in_files(tmp_path):
    names = ["\u8a55\u4fa1\u8005", "b", "n" * 500]
    result = ak.diagnose(dict(zip(names, ([1, 2, 1, 2], [1, 2, 2, 2], [1, 1, 1, 2]), strict=True)))
    raters = result.summary().split("\n\n")[1].splitlines()[1:]
    assert len(set(map(cell_len, raters))) == 1
    result.save(tmp_path / "a.txt")
    assert "n" * 70 not in result.summary()
    assert names[2] in (tmp_path / "a.txt").read_text(encoding="utf-8")
    assert names[2] in result.to_csv()
