"""However a study is laid out, it gives the right values or a stop whose offers include them, never a wrong number."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import LANGUAGES, LAYOUTS, RandomStudy, alpha, long

import agreekit as ak


def saved(table, folder, way):
    """The table, or a dict of them, as a source."""
    if isinstance(table, dict):
        return [saved(own, folder / name, "file") for name, own in table.items()]
    path = folder.with_suffix(".csv")
    table.to_csv(path, index=False)
    return {"file": path, "memory": table, "lazy": pl.scan_csv(path, infer_schema_length=None)}[way]


def is_right(source, study, **options):
    read = ak.read_study(source, **options)
    try:
        found = sorted(alpha(read[name]) for name in read)
    except ak.AgreementError:
        return False
    return len(found) == len(study.ratings) and np.allclose(found, study.truth(), equal_nan=True)


def outcome(layout, seed, language, way, folder):
    """0 if it is read rightly at once, the place of the right offer after a stop, or what went wrong."""
    study = RandomStudy.of(seed, language, *LAYOUTS[layout])
    source = saved(layout(study), folder, way)
    found = ak.inspect(source)
    if found.settled:
        return 0 if is_right(source, study) else "misread"
    with pytest.raises(ak.AgreementError):
        ak.table(source)
    right = [is_right(source, study, **reading.options) for reading in found.readings]
    return right.index(True) + 1 if any(right) else "not offered"


@pytest.mark.parametrize("way", ["file", "memory", "lazy"])
@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.__name__)
@settings(max_examples=8)
@given(seed=st.integers(0, 10**6), language=st.sampled_from(list(LANGUAGES)))
def test_right_or_offered(tmp_path_factory, layout, way, seed, language):
    assert outcome(layout, seed, language, way, tmp_path_factory.mktemp("study")) in range(5)


@pytest.mark.parametrize("seed", range(20))
def test_a_plain_long_table_needs_no_options(tmp_path, seed):
    assert outcome(long, seed, "English", "file", tmp_path) == 0


def test_raters_who_always_agree_beside_a_covariate(tmp_path):
    assert outcome(long, 100_000, "none", "memory", tmp_path) in range(1, 5)
