import numpy as np
import pytest

import agreekit as ak
from agreekit.data.labels import label_array
from agreekit.data.scale import Scale
from agreekit.kernels.label_sets import set_loss

PRESENT = np.random.default_rng(0).random((80, 3, 4)) < np.random.default_rng(1).random((80, 1, 4))
SETS = [[frozenset(np.array(list("wxyz"))[one].tolist()) for one in row] for row in PRESENT]


def distance(level, a, b):
    if a == b:
        return 0
    return 1 - len(a & b) / len(a | b) * (1 if level == "jaccard" else 2 / 3 if a < b or b < a else 1 / 3)


@pytest.mark.parametrize("level", ["jaccard", "masi"])
@pytest.mark.parametrize(("draws", "labels", "largest"), [(20, 5, 5), (900, 12, 5), (700, 70, 14), (200, 200, 90)])
def test_sums_over_subsets_equal_the_definition(level, draws, labels, largest):
    rng = np.random.default_rng(draws)
    sets = list({frozenset(rng.permutation(labels)[: rng.integers(largest + 1)].tolist()) for _ in range(draws)})
    matrix, margins = np.array([[distance(level, a, b) for b in sets] for a in sets]), rng.random((2, len(sets)))
    loss = set_loss(level, Scale(label_array(sets)))
    assert loss.of(np.indices(matrix.shape)) == pytest.approx(matrix, abs=1e-14)
    assert loss.apply(margins) == pytest.approx(margins @ matrix, rel=1e-11)
    assert loss.squared().apply(margins) == pytest.approx(margins @ matrix**2, rel=1e-11)


def pooled_cohen(first, second):
    one, two = first.mean(axis=0), second.mean(axis=0)
    return 1 - (first != second).mean() / (one * (1 - two) + two * (1 - one)).mean()


def test_diagnose_goes_label_by_label():
    found = ak.diagnose(SETS)
    expected = {label: float(ak.kappa(PRESENT[:, :, place])) for place, label in enumerate("wxyz")}
    assert dict(found.categories.select("category", "kappa").rows()) == pytest.approx(expected)
    pairs = [pooled_cohen(PRESENT[:, a], PRESENT[:, b]) for a, b in ((0, 1), (0, 2), (1, 2))]
    assert found.pairs.sort("first", "second")["kappa"].to_list() == pytest.approx(pairs)
    assert found.raters.sort("rater")["share x"].to_list() == pytest.approx(PRESENT[:, :, 1].mean(axis=0))
    swaps = sum(a & {"w", "x"} == {"w"} and b & {"w", "x"} == {"x"} for row in SETS for a in row for b in row)
    assert found.confusions.filter(first="w", second="x")["meetings"].item() == pytest.approx(swaps / 2)
    assert set(ak.diagnose(SETS, weight="nominal").categories["category"][0]) in [one for row in SETS for one in row]


def test_a_kappa_in_the_table_is_given_for_each_label():
    rows = ak.table(ak.read(SETS), coefficient="Gwet").rows
    assert [row.estimate for row in rows] == pytest.approx([ak.kappa(one.T).estimate["Gwet"] for one in PRESENT.T])


def test_the_report_takes_sets(tmp_path):
    found = ak.report(SETS, tmp_path / "page.html")
    assert found.rows[0].estimate == pytest.approx(float(ak.krippendorff_alpha(SETS)))
    assert "Categories against the rest" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore::agreekit.AgreementWarning")
@pytest.mark.parametrize(("others", "is_warned"), [(("abc", "bcd", "ad"), False), (("xy", "yz", "xz"), True)])
def test_sets_are_spelled_alike_if_they_share_labels(others, is_warned):
    sheet = {"rater1": [set("ab"), set("bc"), set("cd")], "rater2": list(map(set, others))}
    assert ("own-labels" in [one.code for one in ak.krippendorff_alpha(sheet).notices]) == is_warned


@pytest.mark.filterwarnings("ignore::agreekit.AgreementWarning")
def test_sets_that_are_all_empty_have_no_spelling_to_doubt():
    fit = ak.krippendorff_alpha({"rater1": [set(), set()], "rater2": [set(), set()]})
    assert "own-labels" not in [one.code for one in fit.notices]
