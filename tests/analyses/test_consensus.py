import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import agreekit as ak


def crowd(skills, subjects=600, labels=3, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(labels, size=subjects)
    errs = rng.random((subjects, len(skills))) > skills
    return truth, (truth[:, None] + errs * rng.integers(1, labels, size=errs.shape)) % labels


@pytest.mark.parametrize(
    ("name", "vote", "peer"), [("rte", 0.875, 0.9275), ("dog", 0.812, 0.8426), ("product", 0.897, 0.9397)]
)
def test_as_accurate_as_crowd_kit(data, run, name, vote, peer):
    path = data / "crowd" / f"{name}.csv"
    truth = {row["item"]: row["gold"] for row in csv.DictReader(io.StringIO(path.read_text()))}
    found = list(csv.DictReader(io.StringIO(run("consensus", path, "--ignore", "gold", "--csv").out)))
    assert len(found) == len(truth)
    assert np.mean([row["label"] == truth[row["subject"]] for row in found]) >= peer - 0.005
    held_out = ak.consensus(pl.read_csv(path), "gold").held_out
    # The published votes break ties in one way, and ours share the credit.
    assert held_out.vote == pytest.approx(vote, abs=0.025)
    assert held_out.consensus > held_out.vote


def test_error_rates_are_recovered_and_beat_the_vote():
    skills = np.array([0.95, 0.9, 0.8, 0.4, 0.35])
    truth, ratings = crowd(skills, 3000)
    found = ak.consensus(ratings)
    assert found.raters.sort("rater")["error_rate"].to_numpy() == pytest.approx(1 - skills, abs=0.04)
    by_vote = ak.consensus(ratings, method="vote").labels["label"].to_numpy()
    assert np.mean(found.labels["label"].to_numpy() == truth) > np.mean(by_vote == truth) + 0.03
    assert found.queue["support"].is_sorted()


def test_ties_get_no_label_and_lead_the_queue():
    found = ak.consensus({"a": ["x", "x", "y"] * 10, "b": ["x", "y", "y"] * 10})
    assert found.labels["label"].to_list() == ["x", None, "y"] * 10
    assert found.queue["reason"].to_list() == ["tie: 'x', 'y'"] * 10
    assert "ties" in [notice.code for notice in found.notices]


def test_the_model_leaves_a_symmetric_tie_alone():
    ratings = [[0, 0, 0, 0], [1, 1, 1, 1]] * 15 + [[0, 0, 1, 1], [1, 1, 0, 0]]
    found = ak.consensus(ratings)
    assert (found.method, found.labels["label"].to_list()[-3:]) == ("Dawid-Skene", [1, None, None])


def test_unnamed_raters_vote():
    found = ak.consensus(ak.Ratings.from_counts({"x": [3, 1, 2], "y": [1, 3, 2]}))
    assert found.labels.select("label", "support").rows() == [("x", 0.75), ("y", 0.75), (None, 0.5)]
    assert found.raters.is_empty()


def test_gold_is_held_and_hidden_when_it_is_scored():
    _, ratings = crowd(np.full(4, 0.9))
    unrelated = np.random.default_rng(5).integers(3, size=len(ratings))
    found = ak.consensus(ratings, unrelated)
    assert found.labels["label"].to_list() == unrelated.tolist()
    assert found.held_out.consensus == pytest.approx(1 / 3, abs=0.07)


def test_every_way_to_give_gold_agrees(run, write):
    truth, ratings = crowd(np.array([0.9, 0.7, 0.6]), 60)
    ids, gold = [f"d{n}" for n in range(60)], [int(label) if n % 2 else None for n, label in enumerate(truth)]
    table = {"id": ids, **{f"rater{n}": column.tolist() for n, column in enumerate(ratings.T)}}
    expected = ak.consensus(table, dict(zip(ids[::-1], gold[::-1], strict=True)))
    assert expected.held_out.subjects == 30
    wide = pl.DataFrame(table | {"key": gold})
    assert ak.consensus(table, gold).to_csv() == ak.consensus(wide, "key").to_csv() == expected.to_csv()
    as_column = wide.unpivot(index=["id", "key"], variable_name="rater", value_name="label")
    as_rater = wide.unpivot(index="id", variable_name="rater", value_name="label").drop_nulls()
    for frame in (wide, as_column, as_rater):
        ran = run("consensus", write(frame.write_csv(null_value="NA")), "--gold", "key", "--csv")
        found = pl.read_csv(ran.out.encode()).sort("subject")
        assert found["support"].to_list() == pytest.approx(expected.labels.sort("subject")["support"].to_list())


@pytest.mark.parametrize(
    ("gold", "message"),
    [({"#1": "z"}, "no rater gave"), ({"other": "x"}, "no label for any"), (["x"], "each row"), ("key", "key")],
)
def test_bad_gold(gold, message):
    with pytest.raises(ak.AgreementError, match=message):
        ak.consensus(ak.read({"a": ["x", "y"], "b": ["x", "x"]}), gold)


def test_a_series_is_matched_only_by_an_index_that_holds_ids():
    ratings = ak.read({"id": [1, 0], "a": ["x", "y"], "b": ["x", "x"]}, subject="id")
    with pytest.raises(ak.AgreementError, match="only number the rows"):
        ak.consensus(ratings, pd.Series(["x", "y"]))
    found = ak.consensus(ratings, pd.Series(["x", "y"]).rename_axis("id"))
    assert dict(found.labels.select("subject", "label").rows()) == {0: "x", 1: "y"}


def test_gold_that_contradicts_itself(run, write):
    path = write("item,rater,label,gold\n1,a,x,x\n1,b,x,y\n2,a,y,y\n2,b,y,y\n")
    assert "more than one label" in run("consensus", path, "--gold", "gold").err


def test_measurements_come_near_the_best_weights():
    rng = np.random.default_rng(0)
    truth, spread = rng.normal(50, 10, 2000), np.array([1, 1.5, 2, 6])
    ratings = truth[:, None] + spread * rng.normal(size=(2000, 4))
    best = np.abs(np.average(ratings, axis=1, weights=spread**-2.0) - truth).mean()
    assert np.abs(ak.consensus(ratings).labels["label"].to_numpy() - truth).mean() < 1.02 * best
    held_out = ak.consensus(ratings, truth).held_out
    assert held_out.vote == pytest.approx(np.abs(ratings.mean(axis=1) - truth).mean())
    assert held_out.consensus == pytest.approx(best, rel=0.02)


def test_sets_go_label_by_label():
    present = {name: crowd(np.array([0.9, 0.8, 0.7]), 200, 2, seed)[1] for seed, name in enumerate("xyz")}
    sets = [[{name for name in present if present[name][row, rater]} for rater in range(3)] for row in range(200)]
    alone = {name: ak.consensus(ratings).labels["label"] for name, ratings in present.items()}
    expected = [[name for name in alone if alone[name][row]] for row in range(200)]
    assert ak.consensus(sets).labels["label"].to_list() == expected


def test_gold_sets_in_a_file(run, write):
    path = write("id,r1,r2,r3,gold\na,x;y,x,x,y;x\nb,y,y,x;y,\nc,x,x;y,x,x\n")
    ran = run("consensus", path, "--gold", "gold", "--separator", ";", "--csv")
    assert pl.read_csv(ran.out.encode())["label"].to_list() == ["{x, y}", "{y}", "{x}"]


@pytest.mark.parametrize("as_label", [str, lambda label: frozenset({label, "both"})])
def test_a_clear_lead_keeps_a_subject_out_of_the_queue(as_label):
    votes = ["xxxxxxxxxy", "xxxxxxxyyy", "xxxxxxyyyy", "xxxxy", "yyyyy", "xxxxxy"]
    rows = [[*map(as_label, row), *[None] * (10 - len(row))] for row in votes]
    assert ak.consensus(rows, method="vote").queue["subject"].to_list() == ["#3", "#4"]


def test_measurements_are_queued_where_raters_differ_more_than_on_average():
    rows = [[at + 0.1, at + (4.3 if at in (3, 7) else 0.2)] for at in range(30)]
    assert sorted(ak.consensus(rows).queue["subject"]) == ["#4", "#8"]
