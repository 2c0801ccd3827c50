from dataclasses import replace

import numpy as np
import pytest

from agreekit.data.labels import Fields, Listed, label_array
from agreekit.data.scale import Scale, declared_scale


@pytest.mark.parametrize(
    ("numbers", "kind", "may_be_grades"),
    [
        ([0, 1], "nominal", False),
        ([0, 1, 10], "nominal", True),
        ([0, 10, 100], "nominal", True),
        ([1, 1.5, 6], "nominal", True),
        ([0, 1, 11], "measurement", False),
        ([0, 10, 110], "measurement", False),
        ([1, 1.25], "measurement", False),
        ([-1e308, 1, 1e308], "measurement", False),
        ([7], "nominal", False),
    ],
)
def test_undeclared_numbers(numbers, kind, may_be_grades):
    scale = Scale(np.array(numbers), ordered=True)
    assert (scale.kind, scale.may_be_grades) == (kind, may_be_grades)


def test_other_kinds():
    assert declared_scale(range(50)).kind == "ordinal"
    assert declared_scale(["no", "yes"]).kind == "nominal"
    assert Scale(label_array("abc")).kind == "nominal"
    assert Scale(label_array([frozenset("a"), "b"])).kind == "sets"
    assert Scale(label_array([Listed("a"), Fields([("b", 1)])])).kind == "objects"
    stated = replace(declared_scale([1, 2, 3]), stated_kind="nominal")
    assert (stated.kind, stated.may_be_grades) == ("nominal", False)
