"""Names that the user states are all used, or else the run stops."""

import pytest

import agreekit as ak

GRADES = {"Dr Smith Grade": list("aabbab"), "Dr Jones Grade": list("aabbba")}


@pytest.mark.parametrize("more", [{}, {"Dr Smith Size": range(6), "Dr Jones Size (mm)": range(6)}])
def test_a_pattern_is_cut_at_the_variable_and_not_at_a_shared_title(more):
    study = ak.read_study(GRADES | {name: list(one) for name, one in more.items()}, pattern="{rater}_{variable}")
    assert set(study["Grade"].raters) == {"Dr Smith", "Dr Jones"}


def test_a_column_that_no_file_has_is_not_dropped_in_silence(write):
    files = [write(f"id,year,mark_{name}\n1,2020,a\n2,2021,b\n", f"{name}.csv") for name in ("ann", "bo")]
    with pytest.raises(ak.AgreementError, match="no column 'verdict'"):
        ak.read_study(files, subject="id", rating=["verdict", "year"])
