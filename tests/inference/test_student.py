"""Student's quantile, against SciPy's."""

import math

import pytest
from scipy import stats

from agreekit.inference.intervals import student


@pytest.mark.parametrize("df", [0.2, 1, 1.5, 2, 7.3, 30, 1e3, 1e6, 1e12, math.inf])
@pytest.mark.parametrize("level", [1e-15, 1e-6, 0.01, 0.5, 0.95, 0.999, 1 - 1e-8, 1 - 1e-15])
def test_the_quantile_is_scipys(level, df):
    assert student(level, df) == pytest.approx(stats.t.isf((1 - level) / 2, df), rel=1e-9, abs=1e-14)


@pytest.mark.parametrize("df", [0, -1, math.nan])
def test_there_is_none_without_degrees_of_freedom(df):
    assert math.isnan(student(0.95, df))
