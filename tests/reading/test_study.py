"""What a study can do besides giving its ratings."""

import pickle
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import agreekit as ak

CASES = Path(__file__).parent / "cases"
MRMC = Path(__file__).parents[1] / "cases/designs/mrmc.csv"
DESIGN = {"subject": ["patient", "lesion"], "rater": "reader", "rating": "pirads", "condition": "condition"}


def copied(study):
    return pickle.loads(pickle.dumps(study))


def figures(study, **options):
    return [(row.variable, row.group, f"{row.estimate:.12f} {row.se:.12f}") for row in ak.table(study, **options).rows]


@pytest.mark.parametrize(
    "file",
    ["rater_by_code.csv", "two_questions.csv", "lettered_counts.csv", "frequency_table.csv", "mturk_rejected.csv"],
)
def test_a_pickled_study_gives_the_same_figures(file):
    study = ak.read_study(CASES / file)
    unread = copied(study)
    assert figures(unread) == figures(study) == figures(copied(study))
    assert (unread.read_with, unread.notes) == (study.read_with, study.notes)


@pytest.mark.parametrize("source", [MRMC, pd.read_csv(MRMC)], ids=["file", "frame"])
def test_groups_and_conditions_are_pickled(source, tmp_path):
    study = ak.read_study(source, **DESIGN)
    assert figures(copied(study), by="malignant") == figures(study, by="malignant")
    for parts in (study.groups("malignant"), study.by_condition()):
        assert list(map(figures, copied(parts).values())) == list(map(figures, parts.values()))
    copied(study).save(tmp_path / "study.toml")
    assert figures(ak.read_study([tmp_path / "study.toml", source])) == figures(study)


def test_empty_rows_outlast_a_pickle(write):
    frame = pd.DataFrame({"Ann": ["x", None, "x", None], "Bo": ["x", None, None, "x"]})
    for source in (frame, write(frame.to_csv(index=False))):
        assert copied(ak.read_study(source, blank_as="no")).single().subject_count == 4


def test_a_lazy_study_refuses_a_pickle():
    with pytest.raises(ak.AgreementError) as caught:
        pickle.dumps(ak.read_study(pl.LazyFrame({"Ann": [1, 2, 1], "Bo": [1, 2, 2]})))
    assert (caught.value.notice.code, caught.value.notice.remedies[0].options) == ("lazy-table", {"lazy": False})
