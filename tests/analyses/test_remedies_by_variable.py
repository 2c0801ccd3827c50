"""Following the advice about one variable leaves the others as they were, and no order is assumed in silence."""

import numpy as np
import pandas as pd
import pytest

import agreekit as ak

pytestmark = pytest.mark.filterwarnings("ignore::agreekit.AgreementWarning")
RATERS = ["Ann", "Bo", "Cy", "llm"]


def study(**variables):
    subjects = len(next(iter(variables.values())))
    keys = {"id": np.repeat(np.arange(subjects), len(RATERS)), "rater": RATERS * subjects}
    return pd.DataFrame(keys | {name: cells.ravel() for name, cells in variables.items()})


def sizes():
    return (60 + 15 * ak.simulate.latent_normal(80, 4, correlation=0.9, seed=0)).round()


def topics():
    return ak.simulate.guess_or_know(80, 4, 4, skill=0.8, seed=1)


def first_remedy(result, variable):
    return next(one.remedies[0].options for one in result.notices if one.remedies and one.sentence.startswith(variable))


def test_a_gap_code_of_one_variable_is_a_size_of_another():
    size, topic = sizes(), topics()
    size[0], topic[1, 0] = 99, 99
    table = study(size=size, topic=topic)
    before = ak.table(table)
    after = ak.table(ak.read_study(table, **first_remedy(before, "topic")))
    assert after.rows[0] == before.rows[0]
    assert after.rows[0].subjects == 80
    assert after.rows[1].estimate == pytest.approx(float(ak.kappa(np.where(topic == 99, np.nan, topic))))


def test_weights_for_one_criterion_leave_the_other_unweighted():
    table = study(grade=ak.simulate.latent_normal(len(topics()), topics().shape[1], 5), topic=topics())
    before = ak.judge(ak.read_study(table, scale={"topic": "nominal"}), judge="llm")
    after = ak.judge(ak.read_study(table, **first_remedy(before, "grade")), judge="llm")
    alone = ak.judge(ak.read(table, only="grade"), judge="llm", weight="linear")
    assert after["grade"].difference == alone.difference != before["grade"].difference
    assert after["topic"].difference == before["topic"].difference


def test_measurements_are_judged_as_the_table_takes_them():
    table = study(size=sizes(), topic=topics())
    alone = ak.judge(ak.read(table, only="size"), judge="llm", weight="quadratic")
    assert ak.judge(ak.read_study(table), judge="llm")["size"].difference == alone.difference


def test_the_score_of_the_alternative_test_is_advised_for_its_criterion_only():
    found = ak.alt_test(ak.read_study(study(size=sizes(), topic=topics()), scale={"topic": "nominal"}), judge="llm")
    assert first_remedy(found, "size") == {"score": "rmse", "only": ["size"]}


@pytest.mark.parametrize(
    "analysis",
    [
        lambda ratings: ak.kappa(ratings, weight="quadratic"),
        lambda ratings: ak.kappa(ratings, weight="ordinal"),
        lambda ratings: ak.table(ratings, weight="linear"),
        lambda ratings: ak.judge(ratings, judge="llm", weight="linear"),
        lambda ratings: ak.alt_test(ratings, judge="llm", score="rmse"),
        lambda ratings: ak.krippendorff_alpha(ratings, level="ordinal"),
        lambda ratings: ak.krippendorff_alpha(ratings, level="interval"),
    ],
)
def test_a_nominal_scale_has_no_near_misses(analysis):
    with pytest.raises(ak.AgreementError, match="these are nominal"):
        analysis(ak.read(study(topic=topics()), scale="nominal"))


def test_a_nominal_scale_takes_a_weight_matrix():
    ratings = ak.read(study(topic=topics()), scale="nominal")
    assert float(ak.kappa(ratings, weight=1 - np.eye(4))) == pytest.approx(float(ak.kappa(ratings)))


def test_the_table_says_when_an_order_chose_the_weights():
    order = ["none", "mild", "moderate", "severe"]
    found = ak.table(ak.read(ak.EXAMPLE, categories=order))
    (nominal,) = next(one.remedies for one in found.notices if one.code == "order-as-grades")
    plain = ak.kappa(ak.read(ak.EXAMPLE, categories=order))
    (ordinal,) = next(one.remedies for one in plain.notices if one.code == "near-misses")
    assert float(ak.kappa(ak.read(ak.EXAMPLE, categories=order), **ordinal.options)) == found.rows[0].estimate
    unordered = ak.table(ak.read(ak.EXAMPLE, categories=order, **nominal.options))
    assert unordered.rows[0].estimate == pytest.approx(float(ak.kappa(ak.read(ak.EXAMPLE))))
    assert "order-as-grades" not in [one.code for one in unordered.notices]


def test_listing_na_as_a_label_does_not_make_grades():
    labels = np.array(["cat", "dog", "bird", "NA"])
    found = ak.table(ak.read(study(animal=labels[topics().astype(int) - 1]), categories=labels))
    assert found.rows[0].weight == "nominal"
    assert found.rows[0].estimate == pytest.approx(float(ak.kappa(topics())))
