import json

import pytest

import agreekit as ak

PLAIN = "case,Ann,Bo,comment\nc1,yes,yes,\nc2,no,no,blurred image\nc3,yes,no,\nc4,no,no,\n"
UNCLEAR = "case,rater1,rater2,extra\nc1,a,a,b\nc2,b,b,b\nc3,a,b,a\nc4,b,b,a\nc5,a,a,a\nc6,b,a,b\n"


def test_each_column_has_a_role_and_a_reason(write):
    found = ak.inspect(write(PLAIN))
    assert (found.settled, len(found.readings)) == (True, 1)
    roles = {column.name: column.role for column in found.columns}
    assert roles == {"case": "subject", "Ann": "rating", "Bo": "rating", "comment": "set aside"}
    assert all(column.reason for column in found.columns)


def test_a_long_table_in_memory():
    found = ak.inspect({"item": [1, 1, 2, 2, 3, 3], "worker": ["w1", "w2"] * 3, "label": [*"aababb"]})
    assert found.settled
    assert [column.role for column in found.columns] == ["subject", "rater", "rating"]


def test_an_unclear_table_is_no_error_and_each_reading_settles_it(write):
    path = write(UNCLEAR)
    with pytest.raises(ak.AgreementError, match="inspect"):
        ak.read_study(path)
    found = ak.inspect(path)
    assert not found.settled
    assert found.readings
    for reading in found.readings:
        assert ak.inspect(path, **reading.options).settled


def test_json_has_options_that_can_be_pasted(run, write):
    path = write(UNCLEAR)
    ran = run("inspect", path, "--json")
    printed = json.loads(ran.out)
    assert (ran.status, printed["settled"]) == (0, False)
    assert [column["name"] for column in printed["columns"]] == ["case", "rater1", "rater2", "extra"]
    assert all(column["role"] and column["reason"] for column in printed["columns"])
    assert printed["readings"]
    for reading in printed["readings"]:
        assert reading["description"]
        assert run("table", path, *reading["options"]).status == 0


def test_a_missing_file_is_still_an_error(run, tmp_path):
    ran = run("inspect", tmp_path / "absent.csv")
    assert (ran.status, ran.out) == (1, "")
    assert "absent.csv" in ran.err


def test_a_published_study(data):
    found = ak.inspect(data / "lirads.csv")
    columns = {column.name: column for column in found.columns}
    assert found.settled
    assert "variable 'TIE_BR_Rules', rater '2'" in columns["TIE_BR_RULES2"].reason
    assert {column.role for name, column in columns.items() if name.startswith("TIME_")} == {"set aside"}


def test_reasons_name_options_as_the_command_takes_them(write, run):
    ran = run("inspect", write(PLAIN), "--subject", "case")
    assert "named in --subject" in ran.out


def test_a_workbook_with_several_sheets_says_so(tmp_path):
    import pandas as pd

    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name in ("pilot", "main"):
            pd.DataFrame({"id": [1, 1, 2, 2], "rater": [*"abab"], "label": [*"xyxx"]}).to_excel(
                book, sheet_name=name, index=False
            )
    found = ak.inspect(tmp_path / "book.xlsx")
    assert (found.settled, [notice.code for notice in found.notices]) == (False, ["several-sheets"])
