"""Spans and boxes against an exhaustive search, and alpha on other objects."""

import json
from collections import Counter
from fractions import Fraction
from itertools import combinations
from math import prod

import numpy as np
import pandas as pd
import pytest

import agreekit as ak
from agreekit._util import limits


def overlap(a, b):
    axes = len(a) // 2
    shared = prod(max(min(a[k + axes], b[k + axes]) - max(a[k], b[k]), 0) for k in range(axes))
    return Fraction(shared, sum(prod(one[k + axes] - one[k] for k in range(axes)) for one in (a, b)) - shared)


def best(first, second, iou, labelled):
    """The greatest (matches, equal labels, overlap) over all matchings."""
    if not first:
        return 0, 0, 0
    a, *rest = first
    options = [best(rest, second, iou, labelled)]
    for b in second:
        if overlap(a, b) >= iou and (a[-1] == b[-1] or not labelled):
            matches, same, total = best(rest, second - {b}, iou, labelled)
            options.append((matches + 1, same + (a[-1] == b[-1]), total + overlap(a, b)))
    return max(options)


def by_search(rows, iou):
    sums = Counter()
    for row in rows:
        cells = [set(cell) for cell in row if cell is not None]
        for a, b in combinations(cells, 2):
            matches, _, total = best(list(a), b, iou, False)
            terms = {"F1": 2 * best(list(a), b, iou, True)[0], "n": len(a) + len(b), "found": matches, "sum": total}
            sums.update({name: value / (len(cells) - 1) for name, value in terms.items()})
    found = {"F1": sums["F1"] / sums["n"], "unlabelled F1": 2 * sums["found"] / sums["n"]}
    return found | ({"overlap": sums["sum"] / sums["found"]} if iou < 1 and sums["found"] else {})


def simulated(seed, axes=1, subjects=8, raters=3, gaps=0.15):
    generator = np.random.default_rng(seed)

    def mark():
        low = generator.integers(0, 4 // axes, axes)
        return (*low.tolist(), *(low + generator.integers(1, 5, axes)).tolist(), "abc"[generator.integers(3)])

    def cell():
        return None if generator.random() < gaps else [mark() for _ in range(generator.integers(6))]

    return [[cell() for _ in range(raters)] for _ in range(subjects)]


def named(rows):
    return dict(zip("ABCD", map(list, zip(*rows, strict=True)), strict=False))


@pytest.mark.parametrize("seed", range(30))
def test_matching_equals_a_search_in_any_order(seed):
    rows, iou = simulated(seed, 1 + seed % 2), [Fraction(1, 5), Fraction(1, 3), Fraction(1, 2), 1, 0.75][seed % 5]
    fit = ak.object_agreement(rows, iou=float(iou))
    for name, value in by_search(rows, iou).items():
        assert fit.estimate[name] == pytest.approx(float(value), abs=1e-6 if name == "overlap" else 1e-12)
    turned = ak.object_agreement([[cell and cell[::-1] for cell in row[::-1]] for row in rows[::-1]], iou=float(iou))
    assert turned.estimate == pytest.approx(fit.estimate, nan_ok=True)
    assert turned.se["F1"] == pytest.approx(fit.se["F1"])


def test_the_label_kappa_is_scotts_pi_clustered_by_subject():
    labels = np.random.default_rng(0).choice(3, (90, 2), p=[0.6, 0.3, 0.1])
    labels[::2, 1] = labels[::2, 0]
    rows = [[[(k, k + 1, label) for k, label in enumerate(cell)] for cell in part.T] for part in np.split(labels, 30)]
    fit, expected = ak.object_agreement(rows), ak.kappa(labels, cluster=np.arange(90) // 3)
    assert fit.estimate["label kappa"] == pytest.approx(expected.estimate["Fleiss"])
    assert fit.se["label kappa"] == pytest.approx(expected.se["Fleiss"] * (29 / 30) ** 0.5)


@pytest.mark.parametrize("cluster", [None, np.arange(120) // 2])
def test_resampling_agrees_with_the_standard_errors(cluster):
    fit = ak.object_agreement(simulated(1, subjects=120), iou=0.5, cluster=cluster)
    for name, (lower, upper) in fit.confint(method="jackknife").items():
        assert (upper - lower) / 4 == pytest.approx(fit.se[name], rel=0.05)
    assert fit.confint(generalize=True)["F1"].lower <= fit.confint()["F1"].lower


def test_tables_equal_fits_of_their_parts():
    rows = simulated(2, subjects=30)
    tables = ak.object_agreement(named(rows), iou=0.5).to_dict()
    for one in tables["by_label"]:
        only = [[cell and [mark for mark in cell if mark[2] == one["label"]] for cell in row] for row in rows]
        fit = ak.object_agreement(only, iou=0.5)
        assert (one["F1"], one["F1_lower"], one["F1_upper"]) == pytest.approx((float(fit), *fit.confint()["F1"]))
    for one in tables["by_pair"]:
        fit = ak.object_agreement({name: named(rows)[name] for name in (one["first"], one["second"])}, iou=0.5)
        assert (one["F1"], one["F1_lower"], one["objects"]) == pytest.approx(
            (float(fit), fit.confint()["F1"][0], fit.objects)
        )
    for one in tables["by_subject"]:
        if one["objects"]:
            assert one["F1"] == pytest.approx(by_search([rows[one["subject"] - 1]], 0.5)["F1"])


def test_containers():
    rows = simulated(3)
    wide, expected = named(rows), by_search(rows, 1)["F1"]
    long = [{"doc": f"d{at}", "rater": name, "spans": cell} for name in wide for at, cell in enumerate(wide[name])]
    read = ak.read(pd.DataFrame(long), subject="doc", rater="rater", rating="spans")
    keyed = {name: dict(zip("stuvwxyz", cells, strict=True)) for name, cells in wide.items()}
    for data in (wide, pd.DataFrame(wide), long, pd.DataFrame(long), read, keyed):
        assert float(ak.object_agreement(data)) == pytest.approx(expected)
        assert ak.table(data).rows[0].estimate == pytest.approx(expected)
        for other in (ak.kappa, ak.krippendorff_alpha, ak.icc, ak.diagnose):
            with pytest.raises(ak.AgreementError, match="object_agreement"):
                other(data)


@pytest.mark.parametrize(
    ("mark", "fault"),
    [
        ((5, 2, "x"), "ends before it starts"),
        ((5, 5, "x"), "no length"),
        ((0, 0, 0, 4, "x"), "no area"),
        ((0, np.nan, "x"), "missing or infinite"),
        (("0", 3, "x"), "not in numbers"),
        ((0, 3), "marks of one kind"),
    ],
)
def test_a_bad_mark_is_named_with_its_subject(mark, fault):
    with pytest.raises(ak.AgreementError, match=f"subject 'two', 'Bo' has .*{fault}"):
        ak.object_agreement({"Ann": {"one": [], "two": []}, "Bo": {"one": [], "two": [mark]}})


def test_nothing_marked_and_long_chains(monkeypatch):
    with pytest.warns(ak.AgreementWarning, match="nothing was marked"):
        assert np.isnan(float(ak.object_agreement([[[], []], [[], []]])))
    monkeypatch.setattr(limits, "TANGLED_OBJECTS", 10)
    chain = [[(start + shift, start + shift + 8, "x") for start in range(0, 60, 2)] for shift in (0, 1)]
    assert ak.object_agreement([chain, chain], iou=0.5).estimate == {"F1": 1, "unlabelled F1": 1}


def test_judge_compare_and_report(tmp_path):
    wide = named(simulated(4, subjects=30, gaps=0))

    def fit(*names, iou=0.5):
        return ak.object_agreement({name: wide[name] for name in names}, iou=iou)

    found = ak.judge(wide, judge="C", iou=0.5)
    own = [fit(name, "C") for name in "AB"]
    assert found.judge.estimate == pytest.approx(
        np.average(list(map(float, own)), weights=[one.objects for one in own])
    )
    assert (found.panel.estimate, found.panel.se) == pytest.approx((float(fit("A", "B")), fit("A", "B").se["F1"]))
    assert ak.judge(wide, judge="C", panel="A", iou=0.5).judge.estimate == pytest.approx(float(own[0]))
    silent, empty = (wide | {"C": [cell] * 5 + wide["C"][5:]} for cell in (None, []))
    assert ak.judge(silent, judge="C", unanswered="wrong").judge == ak.judge(empty, judge="C").judge
    assert ak.compare(own).difference == pytest.approx(float(own[0]) - float(own[1]))
    with pytest.raises(ak.AgreementError, match="same threshold"):
        ak.compare([own[0], fit("A", "B", iou=1)])
    assert f"The estimate was {float(ak.report(wide, tmp_path / 'r.html')):.2f}" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("name", "f1", "se", "unlabelled", "iou", "other"),
    [
        ("brat", 0.891725, 0.0188, 0.905339, 0.5, 0.915124),
        ("label_studio.json", 0.387662, 0.0174, 0.399351, 0.5, 0.740909),
        ("boxes_coco.json", 0.611160, 0.0138, 0.611160, 0.75, 0.323160),
    ],
)
def test_known_values(run, data, name, f1, se, unlabelled, iou, other):
    found = json.loads(run("objects", data / name, "--json").out)["coefficients"]
    assert (found["F1"]["estimate"], found["unlabelled F1"]["estimate"]) == pytest.approx((f1, unlabelled), abs=1e-6)
    assert found["F1"]["se"] == pytest.approx(se, abs=1e-4)
    tested = run("compare", data / name, "--iou", iou, "--value", 0.5, "--json")
    assert list(json.loads(tested.out)["estimates"].values()) == pytest.approx([other], abs=1e-6)


def test_a_distance_function_gets_the_objects_unchanged():
    first, second, seen = {"b": [2, 1], "a": " "}, np.array([3, 1, 2]), set()

    def distance(a, b):
        seen.update([id(a), id(b)])
        return float(a is not b)

    wide = {"A": [first, second, first, second], "B": [first, second, second, None]}
    expected = float(ak.krippendorff_alpha([[1, 1], [2, 2], [1, 2], [2, None]]))
    for data in (wide, pd.DataFrame(wide), list(zip(*wide.values(), strict=True))):
        assert float(ak.krippendorff_alpha(data, level=distance)) == pytest.approx(expected)
    assert seen == {id(first), id(second)}


def test_sampled_chance_is_close_to_the_exact_one():
    generator = np.random.default_rng(0)
    scores = generator.normal(size=(1300, 1)) + generator.normal(size=(1300, 3))
    scores[generator.random(scores.shape) < 0.1] = np.nan
    rows = [[None if np.isnan(score) else [score] for score in row] for row in scores.tolist()]
    fit = ak.krippendorff_alpha(rows, level=lambda a, b: (a[0] - b[0]) ** 2)
    exact = ak.krippendorff_alpha(scores, level="interval")
    assert "sampled-chance" in [notice.code for notice in fit.notices]
    assert float(fit) == pytest.approx(float(exact), abs=exact.se["alpha"] / 5)
    assert fit.se["alpha"] == pytest.approx(exact.se["alpha"], rel=0.03)
    assert fit.confint(method="bootstrap", resamples=40)["alpha"] == pytest.approx(exact.confint()["alpha"], abs=0.02)
