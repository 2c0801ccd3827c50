import csv
import json
import os
import re
import subprocess
import sys

import docx
import pytest

import agreekit as ak
from agreekit.cli.printing import tell_error

COMMANDS = ["kappa", "krippendorff", "cronbach", "compare --value 0.4", "diagnose", "judge --judge reader_a"]
COMMANDS += ["plan --width 0.2", "table"]
posix = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a POSIX shell and /dev/full")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_every_format(run, tmp_path, command):
    arguments = [*command.split(), ak.EXAMPLE, "--categories", "none,mild,moderate,severe"]
    for name in ("json", "csv"):
        printed = run(*arguments, f"--{name}")
        assert (printed.status, run(*arguments, "-o", tmp_path / f"a.{name}").out) == (0, "")
        saved = (tmp_path / f"a.{name}").read_text(encoding="utf-8-sig")
        assert re.sub(r',\n  "made_with": .*', "", saved) == printed.out
    assert run(*arguments, "-o", tmp_path / "a.docx").status == 0
    assert docx.Document(tmp_path / "a.docx").tables


def test_report_and_example(run, tmp_path):
    assert json.loads(run("report", ak.EXAMPLE, "--json", "-o", tmp_path / "a.html").out)["headline"] == "Conger"
    assert len(json.loads(run("example", "--json").out)["ratings"]) == 120
    run("example", "-o", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == run("example", "--csv").out == ak.EXAMPLE.read_text()
    run("example", "-o", tmp_path / "a.xlsx")
    assert float(ak.kappa(ak.read(tmp_path / "a.xlsx"))) == float(ak.kappa(ak.read(ak.EXAMPLE)))
    assert "no effect" in run("example", "--fail-under", "0.5").err


def test_a_name_and_a_flag_must_ask_for_the_same_format(run, tmp_path):
    assert "another format than --json" in run("kappa", ak.EXAMPLE, "--json", "-o", tmp_path / "a.docx").err
    assert not (tmp_path / "a.docx").exists()
    for name in ("a.json", "a.txt"):
        run("kappa", ak.EXAMPLE, "--json", "-o", tmp_path / name)
        assert json.loads((tmp_path / name).read_text())["headline"] == "Conger"


def test_json_speaks_of_flags(run, write):
    (notice,) = json.loads(run("kappa", write("A,B\nx,x\nx,x\n"), "--json").out)["notices"]
    assert (notice["code"], notice["severity"]) == ("undefined", "warning")
    assert notice["remedies"][0]["text"].endswith("--categories")


def test_readings_can_be_pasted(capsys):
    remedies = ak.Remedy("For one variable, add", only="a b"), ak.Remedy("Or add", counts=True)
    tell_error(ak.AgreementError("Use `table()`.", *remedies, code="several-variables").notice)
    assert (
        capsys.readouterr().err
        == "Error: Use agreekit table.\n  For one variable, add --only 'a b'\n  Or add --counts\n"
    )


def test_csv_is_whole_or_says_so(run, write):
    path = write("A,B\n" + "x,y\n" * 67 + "x,x\ny,y\n" * 20)
    arguments = ["diagnose", path, "--table", "subjects", "--csv"]
    assert len(list(csv.DictReader(run(*arguments).out.splitlines()))) == 67
    assert "--top 67" in run(*arguments, "--top", "5").err
    assert "--top" not in run("diagnose", path, "--csv").err


@pytest.mark.parametrize("options", ["", "--json", "--csv", "--csv --table categories"])
def test_no_control_characters(run, write, options):
    label = "a\x1b\x7f\x9b\u202e\u2066b"
    ran = run("diagnose", write(f"A,B\n{label},{label}\nx,{label}\nx,x\n"), *options.split())
    assert ran.status == 0
    assert not set(label[1:-1]) & set(ran.out + ran.err)


def shell(rest):
    command = f'"{sys.executable}" -m agreekit kappa "{ak.EXAMPLE}" {rest}'
    return subprocess.run(command, shell=True, capture_output=True, text=True)


@posix
@pytest.mark.parametrize("rest", [">/dev/full", ">&-", "-o /dev/full", "--help >/dev/full"])
def test_output_that_cannot_be_written(rest):
    ran = shell(rest)
    assert (ran.returncode, ran.stderr.count("\n"), ran.stderr[:6]) == (1, 1, "Error:")


@posix
@pytest.mark.parametrize("rest", ["2>&-", "2>/dev/full", "-o /dev/stdout"])
def test_json_stays_clean(rest):
    ran = shell(f"--json {rest}")
    assert (ran.returncode, json.loads(ran.stdout)["subjects"]) == (0, 120)


@posix
def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    ran = subprocess.run([sys.executable, "-m", "agreekit", "example"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert ran.stderr == b""


@posix
def test_ctrl_c_while_loading():
    program = """
import runpy, signal, sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == "numpy" and signal.raise_signal(signal.SIGINT))
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("agreekit", run_name="__main__")
"""
    ran = subprocess.run([sys.executable, "-c", program, "example"], capture_output=True)
    assert (ran.returncode, ran.stderr) == (130, b"")
