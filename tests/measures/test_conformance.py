"""What holds for every registered measure."""

import csv
import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import agreekit as ak
from agreekit.data.ratings import Rival
from agreekit.measures.base import MEASURES
from agreekit.measures.run import run

COMPLETE = ak.simulate.latent_normal(60, 4, 4)
SCORES = ak.simulate.missing_completely_at_random(COMPLETE, 0.1)
ON_SCORES = {name: measure() for name, measure in MEASURES.items() if "measurement" in measure.kinds}
EACH = pytest.mark.parametrize("measure", ON_SCORES.values(), ids=list(ON_SCORES))
EVERY = pytest.mark.parametrize("measure", [measure() for measure in MEASURES.values()], ids=list(MEASURES))


def scores_for(measure):
    return SCORES if measure.takes_gaps else COMPLETE


def stated(data, kind):
    ratings = ak.Ratings.from_wide(data)
    return replace(ratings, scale=replace(ratings.scale, stated_kind=kind))


@EVERY
@pytest.mark.parametrize("kind", ["nominal", "ordinal", "measurement"])
def test_order_and_container_do_not_matter(measure, kind):
    if kind not in measure.kinds:
        with pytest.raises(ak.AgreementError, match=r"cannot compare|are no masks"):
            run(measure, stated(SCORES, kind))
        return
    scores = scores_for(measure)
    expected = run(measure, stated(scores, kind))
    columns = {f"rater{n}": [None if np.isnan(x) else x for x in column] for n, column in enumerate(scores.T, 1)}
    tables = (make(columns) for make in (dict, pd.DataFrame, pl.DataFrame, pa.table))
    for data in (scores[::-1], *[scores[:, [2, 0, 3, 1]]] * measure.is_symmetric, scores.tolist(), *tables):
        fit = run(measure, stated(data, kind))
        assert fit.estimate == pytest.approx(expected.estimate)
        # A fitted model's standard errors come from numerical derivatives.
        assert fit.se == pytest.approx(expected.se, rel=1e-4 if fit.convergence else 1e-6)


@EVERY
def test_exports(measure, tmp_path):
    scores = data = scores_for(measure)
    if measure.takes_marks or "timed codes" in measure.kinds:
        data = [[None if np.isnan(end) else [(0, end + 1, "x")] for end in row] for row in scores]
    if "masks" in measure.kinds:
        lines = np.arange(12).reshape(2, 6) % 6
        data = {f"r{at}": [None if np.isnan(end) else lines <= end for end in own] for at, own in enumerate(scores.T)}
    fit = run(measure, data)
    described = json.loads(json.dumps(fit.to_dict(), allow_nan=False))
    assert measure.citations
    assert float(fit) == described["coefficients"][described["headline"]]["estimate"] == fit.to_frame()["estimate"][0]
    assert described["compared_subjects"] == (np.isfinite(scores).sum(axis=1) > 1).sum()
    assert float(next(csv.DictReader(fit.to_csv().splitlines()))["lower"]) == fit.confint()[fit.headline].lower
    assert pickle.loads(pickle.dumps(run(measure, data))).to_dict() == described
    fit.save(tmp_path / "fit.json")
    assert json.loads((tmp_path / "fit.json").read_text()) == described | {
        "made_with": f"Made with agreekit {ak.__version__}."
    }
    assert f"{float(fit):.4f}" in fit.summary()
    assert f"{float(fit):.2f}".replace("-", "\u2212") in fit._repr_html_()


@EACH
def test_a_rival_reading_is_shown_only_where_it_matters(measure):
    def with_rival(data):
        rival = Rival(ak.Ratings.from_wide(data), "If a blank is a label", ak.Remedy("Then use", blank_as=-9))
        fit = run(measure, replace(ak.Ratings.from_wide(scores_for(measure)), rivals=(rival,)))
        return [notice.text() for notice in fit.notices if notice.code == "rival-reading"]

    other = np.random.default_rng(0).integers(1, 5, SCORES.shape)
    fit = run(measure, other)
    assert with_rival(other) == [f"If a blank is a label, {fit.headline} is {float(fit):.4f}. Then use blank_as=-9."]
    assert with_rival(scores_for(measure)) == with_rival(np.ones((5, 3))) == with_rival([[1], [2]]) == []


def test_a_stated_kind_chooses_the_weight():
    for kind, weight, level in [("ordinal", "linear", "ordinal"), ("measurement", "quadratic", "interval")]:
        assert ak.kappa(stated(SCORES, kind), categories=[1, 2, 3, 4]).weight == weight
        assert ak.krippendorff_alpha(stated(SCORES, kind)).weight == level
    assert ak.kappa(stated(SCORES / 3, "nominal")).weight == "nominal"
    assert ak.kappa(SCORES, categories=[1, 2, 3, 4]).weight == "nominal"


@pytest.mark.parametrize("estimator", ["ipw", "fleiss_cuzick", "cat_fiml"])
def test_exact_agreement_ignores_the_weights(estimator):
    expected = ak.kappa(SCORES, estimator=estimator).observed_agreement
    for options in ({"weight": "linear"}, {"weight": "hubert", "g": 3}):
        assert ak.kappa(SCORES, estimator=estimator, **options).exact_agreement == pytest.approx(expected)


def test_exact_agreement_elsewhere():
    equal = [a == b for row in SCORES for at, a in enumerate(row) for b in row[:at] if np.isfinite(a + b)]
    assert ak.kappa(SCORES, estimator="nt_fiml").exact_agreement == pytest.approx(np.mean(equal))
    ordinal, nominal = (ak.krippendorff_alpha(SCORES, level=level) for level in ("ordinal", "nominal"))
    assert ordinal.exact_agreement == pytest.approx(nominal.observed_agreement)
    assert ak.kappa(SCORES / 3, weight="linear").to_dict()["exact_agreement"] is None
