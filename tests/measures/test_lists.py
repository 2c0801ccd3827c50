from dataclasses import replace

import numpy as np
import pytest

import agreekit as ak
from agreekit.data.labels import Fields, Listed, label_array


def rated(*rows, kind=None):
    cells = np.stack([label_array(Listed(cell) if isinstance(cell, list) else cell for cell in row) for row in rows])
    ratings = ak.Ratings.from_wide(cells)
    return replace(ratings, scale=replace(ratings.scale, stated_kind=kind))


def code_of(analysis, ratings, **options):
    with pytest.raises(ak.AgreementError) as caught:
        analysis(ratings, **options)
    return caught.value.notice.code


@pytest.mark.parametrize("level", [None, "jaccard", "masi"])
@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ((["O", "B", "O"], ["B", "O", "O"]), "not-sets"),
        (([0, 1], [1, 0]), "not-sets"),
        (([Listed([1, "x"])], [Listed([2, "x"])]), "not-sets"),
        (([Listed([1, 5, "x"])], [Listed([2, 5, "x"])]), "wrong-kind"),
    ],
)
def test_sequences_are_no_sets(cells, code, level):
    ratings = rated(cells, cells[:1] * 2, cells[1:] * 2)
    assert code_of(ak.krippendorff_alpha, ratings, level=level) == code_of(ak.kappa, ratings) == code
    for whole in ("nominal", lambda a, b: float(a != b)):
        assert ak.kappa(ratings, weight=whole).observed_agreement == pytest.approx(2 / 3)


def test_order_must_be_explained():
    rows = (["a", "b"], ["b", "a"]), (["c"], "c")
    assert code_of(ak.kappa, rated(*rows)) == code_of(ak.krippendorff_alpha, rated(*rows)) == "unclear-lists"
    assert float(ak.krippendorff_alpha(rated(*rows), level="jaccard")) == 1
    assert (
        float(ak.kappa(rated(*rows, kind="sets"))) == float(ak.kappa(rated(*rows, kind="sets"), weight="nominal")) == 1
    )
    assert ak.kappa(rated(*rows, kind="nominal")).observed_agreement == 0


def test_lists_of_one_label_are_those_labels():
    fit = ak.kappa(rated(([1], [2]), ([10], 10), ([2], [2])), weight="linear")
    assert fit.estimate == ak.kappa([[1, 2], [10, 10], [2, 2]], weight="linear").estimate


def test_sets_that_overlap_in_part():
    ratings = rated((["x"], "x"), (["x", "y"], ["x"]), (["z"], ["y", "z"]), (["y"], ["y"]))
    sets = [[{"x"}, {"x"}], [{"x", "y"}, {"x"}], [{"z"}, {"y", "z"}], [{"y"}, {"y"}]]
    assert ak.krippendorff_alpha(ratings).estimate == ak.krippendorff_alpha(sets, level="masi").estimate
    assert code_of(ak.kappa, ratings) == "overlapping-sets"
    assert code_of(ak.cronbach_alpha, ratings) == "wrong-kind"
    assert ak.kappa(rated((["x", "y"], ["x", "y"]), (["x"], ["z"]))).observed_agreement == 0.5


def test_dicts_are_compared_whole():
    one, other = Fields([("a", 1)]), Fields([("a", 2)])
    assert ak.kappa(rated((one, one), (one, other))).observed_agreement == 0.5
    assert code_of(ak.krippendorff_alpha, rated((one, other)), level="masi") == "not-sets"
