"""diagnose, judge and plan."""

import csv
import io
import json

import numpy as np
import oracle
import pandas as pd
import pytest
from oracle import subjects

import agreekit as ak
from agreekit import simulate

X = oracle.random_ratings(0, 40, 4, [1, 2, 4], 0.3)


def by_name(table):
    return {row[0]: dict(zip(table.columns, row, strict=True)) for row in table.rows()}


def against(x, rater, w, least=1):
    """One rater's linear kappa with the others, from the definition."""
    others = np.delete(x, rater, axis=1)
    rows = np.isfinite(x[:, rater]) & (np.isfinite(others).sum(axis=1) >= least)
    losses = np.nanmean(np.abs(x[rows, rater, None, None] - others[rows]), axis=2)
    return 1 - np.average(losses.diagonal(), weights=w[rows]) / np.average(losses, weights=np.outer(w[rows], w[rows]))


@pytest.mark.parametrize("seed", range(5))
def test_the_careless_rater_and_the_confused_pair_come_first(seed):
    x, generator = (
        simulate.guess_or_know(300, 6, 5, skill=[0.9, 0.9, 0.9, 0.4, 0.9, 0.9], seed=seed),
        np.random.default_rng(99 + seed),
    )
    x = np.where(np.isin(x, [2, 5]) & (generator.random(x.shape) < 0.25), 7 - x, x)
    found = ak.diagnose(simulate.missing_completely_at_random(x, 0.2, seed=seed))
    assert found.raters["rater"][0] == "rater4"
    assert found.raters["change_without"].arg_max() == 0
    assert "rater4" in found.pairs.row(0)
    assert (
        set(found.categories["category"][:2])
        == set(found.categories["confused_with"][:2])
        == set(found.confusions.row(0)[:2])
        == {2, 5}
    )


@pytest.mark.parametrize(
    ("estimator", "name", "x"),
    [("ipw", "Conger", X), ("ipw", "Conger", np.nan_to_num(X, nan=1)), ("fleiss_cuzick", "Fleiss", X)],
)
def test_rater_rows_equal_their_definitions(estimator, name, x):
    options = {"estimator": estimator, "weight": "linear"}
    rows, overall = by_name(ak.diagnose(x, **options).raters), ak.kappa(x, **options).estimate[name]
    for rater in range(4):
        row, given = rows[f"rater{rater + 1}"], x[np.isfinite(x[:, rater]), rater]
        assert row["kappa"] == pytest.approx(against(x, rater, np.ones(40)))
        assert row["change_without"] == pytest.approx(
            ak.kappa(np.delete(x, rater, axis=1), **options).estimate[name] - overall
        )
        assert (row["ratings"], row["share 4"]) == pytest.approx((len(given), np.mean(given == 4)))


@pytest.mark.parametrize("cluster", [None, np.arange(40) // 2])
def test_with_two_raters_every_table_gives_cohens_kappa(cluster):
    x = oracle.random_ratings(1, 40, 2, [0, 1])
    fit, found = ak.kappa(x, cluster=cluster), ak.diagnose(x, cluster=cluster)
    for table in (found.raters, found.pairs, found.categories):
        assert table.select("kappa", "lower", "upper").row(-1) == pytest.approx(
            (fit.estimate["Conger"], *fit.confint()["Conger"])
        )


def test_pairs_use_the_subjects_that_both_rated():
    for first, second, shared, _, kappa, *_ in ak.diagnose(X).pairs.rows():
        pair = X[:, [int(first[-1]) - 1, int(second[-1]) - 1]]
        pair = pair[np.isfinite(pair).all(axis=1)]
        assert (shared, kappa) == pytest.approx((len(pair), ak.kappa(pair).estimate["Conger"]))


def test_per_category():
    found = ak.diagnose({"A": list("aaabbbcc"), "B": list("aaabbccb")})
    assert found.overall.estimate["Conger"] == pytest.approx(13 / 21)
    assert found.categories["category"].to_list() == ["c", "b", "a"]
    assert found.categories["kappa"].to_list() == pytest.approx([1 / 3, 7 / 15, 1])
    assert found.categories["confused_with"].to_list() == ["b", "c", None]


def test_disputed_subjects_are_named():
    table = pd.DataFrame(subjects("aaa ... aab abc bb."), columns=["A", "B", "C"])
    assert ak.diagnose(table).subjects["subject"].to_list() == ["#4", "#3"]
    assert ak.diagnose(table.assign(id=list("vwxyz"))).subjects.row(0) == ("y", 3, 1.0, "A: a; B: b; C: c")


def test_a_crowd_in_which_five_unlucky_ratings_do_not_lead():
    x, generator = simulate.guess_or_know(4000, 3, 2, skill=0.8), np.random.default_rng(1)
    who = (np.arange(x.size).reshape(x.shape) % 2999).astype(str)
    who[:200, 0], x[:200, 0] = "careless", generator.integers(1, 3, 200)
    unanimous = 300 + np.flatnonzero(x[300:, 1] == x[300:, 2])[:5]
    who[unanimous, 0], x[unanimous, 0] = "unlucky", 3 - x[unanimous, 1]
    ratings = ak.Ratings.from_long(
        {"s": np.arange(x.size) // 3, "r": who.ravel(), "y": x.ravel()}, subject="s", rater="r", rating="y"
    )
    found = ak.diagnose(ratings)
    rows = by_name(found.raters)
    assert rows["unlucky"]["kappa"] < rows["careless"]["kappa"]
    assert found.raters["rater"][0] == "careless"
    assert "only among the 45 raters" in found.notes[-2]
    assert "other raters like these" in found.summary()


def test_tables_that_do_not_apply_are_empty():
    counts = ak.diagnose(ak.Ratings.from_counts([[3, 0], [1, 2], [0, 3]]))
    assert [len(table) for table in counts.tables.values()] == [0, 0, 2, 1, 1]
    assert counts.subjects["given"][0] == "2 x '2', 1 x '1'"
    scores = ak.diagnose(simulate.latent_normal(200, 3, bias=[0, 1, 0]), weight="quadratic")
    assert len(scores.categories) == 0
    assert by_name(scores.raters)["rater2"]["offset"] == pytest.approx(1, abs=0.2)
    assert len(ak.diagnose(ak.Ratings.from_crosstab([[5, 1], [2, 6]])).subjects) == 0
    assert json.dumps(ak.diagnose(subjects("xx xx xx")).to_dict(), allow_nan=False)


def test_the_judge_equals_its_definition():
    found = ak.judge(X, judge="rater2", weight="linear")
    influence = oracle.numerical_influence(lambda w: {"judge": against(X, 1, w, least=2)}, 40)["judge"]
    assert (found.judge.estimate, found.judge.se) == pytest.approx(
        (against(X, 1, np.ones(40), least=2), np.linalg.norm(influence) / 40)
    )
    assert found.difference.estimate == pytest.approx(found.judge.estimate - found.panel.estimate)


def test_on_complete_data_the_panels_kappa_is_congers():
    x = simulate.guess_or_know(400, 4, 3)
    found, panel = ak.judge(x, judge="rater1"), ak.kappa(x[:, 1:])
    assert (found.panel.estimate, found.panel.lower, found.panel.upper) == pytest.approx(
        (panel.estimate["Conger"], *panel.confint()["Conger"])
    )
    assert found.difference.upper - found.difference.lower == pytest.approx(2 * 1.96 * found.difference.se, rel=0.06)
    copies = ak.judge(np.tile(x, (3, 1)), judge="rater1", cluster=np.tile(np.arange(400), 3))
    assert copies.difference.se == pytest.approx(found.difference.se, rel=0.01)


@pytest.mark.parametrize(
    ("size", "skill", "verdict"),
    [
        (2000, 0.75, "as good as the panel"),
        (2000, 0.4, "worse than the panel"),
        (2000, 0.95, "better than the panel"),
        (15, 0.75, "not enough data to tell"),
    ],
)
def test_verdicts(size, skill, verdict):
    x = simulate.guess_or_know(size, 4, 3, skill=[skill, 0.75, 0.75, 0.75])
    assert ak.judge(x, judge="rater1").verdict == verdict


def test_a_few_perfect_subjects_prove_nothing():
    assert ak.judge(subjects("aaa bbb aaa bbb"), judge="rater1").verdict == "not enough data to tell"
    found = ak.judge(subjects("a..a .aaa .bbb .aba b.b."), judge="rater[12]")
    assert (found["rater1"].subjects, found["rater1"].verdict, found["rater2"].subjects) == (
        0,
        "too many unanswered",
        3,
    )
    with pytest.raises(ak.AgreementError, match="several candidates"):
        _ = found.difference
    with pytest.raises(ak.AgreementError, match="a candidate and other raters"):
        ak.judge(X[:, :2], judge="rater*")


def test_six_models_against_ten_workers(run, data):
    options = "--subject review --rater rater --rating stars --judge g*,llama-31,mistral-v03 --json"
    found = json.loads(run("judge", data / "cebab_stars.csv", *options.split()).out)
    assert (len(found["candidates"]), len(found["members"])) == (6, 10)
    assert all(row["difference_lower"] < row["difference"] < row["difference_upper"] for row in found["candidates"])


@pytest.mark.parametrize(
    ("kappa", "prevalences", "raters", "width"), [(0.7, [0.8, 0.2], 2, 0.3), (0.4, [0.5, 0.3, 0.2], 5, 0.15)]
)
def test_the_planned_width_is_the_simulated_one(kappa, prevalences, raters, width):
    def study(size, seed):
        return simulate.guess_or_know(size, raters, prevalences, skill=kappa**0.5, seed=seed)

    for plan in (
        ak.plan(width=width, kappa=kappa, prevalences=prevalences, raters=raters),
        ak.plan(study(400, 999), width=width),
    ):
        widths = [np.ptp(ak.kappa(study(plan.subjects, seed)).confint()["Conger"]) for seed in range(100)]
        assert np.mean(widths) == pytest.approx(width, rel=0.15)


def test_a_pilots_own_width_needs_its_own_size():
    fit = ak.kappa(X, cluster=np.arange(40) // 2)
    plan = ak.plan(fit, width=np.ptp(fit.confint()["Conger"]) + 1e-9)
    assert (plan.subjects, plan.clusters) == (40, 20)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plan --width 0.2", "--kappa 0.7 --prevalences 0.8,0.2"),
        ("plan --width 20 --kappa 0.7 --prevalences 0.5,0.5", "such as 0.2"),
        ("plan --width 0.2 --kappa 0.7 --prevalences 0.2", "adding up to 1"),
        ("plan --width 0.2 --kappa 1 --prevalences 0.5,0.5", "below 1"),
        ("plan --width 1e-9 --kappa 0.7 --prevalences 0.5,0.5", "larger --width"),
        ("plan FILE --width 0.2 --kappa 0.7", "not both"),
        ("judge FILE --judge reader_z", "Did you mean"),
        ("judge FILE --judge reader_a --margin 10", "--margin"),
        ("diagnose FILE --table rater", "Did you mean 'raters'"),
        ("diagnose FILE --json --csv", "does not go with"),
        ("diagnose FILE --estimator cat_fiml", "auto, ipw, fleiss_cuzick"),
    ],
)
def test_bad_options(run, arguments, message):
    ran = run(*(ak.EXAMPLE if word == "FILE" else word for word in arguments.split()))
    assert ran.status == 1
    assert message in ran.err


def test_text_stays_text_in_the_terminal_and_in_csv(run, write):
    path = write(
        'id,=cmd(),[red]b,@c\n+1+1,=1+1,=1+1,\x1b[2J\n-2+3,\x1b[2J,=1+1,\x1b[2J\n"x;=4",=1+1,\x1b[2J,\x1b[2J\n'
    )
    text = run("diagnose", path).out
    assert "[red]b" in text
    assert "\x1b" not in text
    for table in ("raters", "pairs", "categories", "confusions", "subjects"):
        cells = [
            cell
            for row in csv.reader(io.StringIO(run("diagnose", path, "--csv", "--table", table).out))
            for cell in row
        ]
        assert any(cell.startswith("'") for cell in cells)
        assert not any(cell[:1] in tuple("=+@") or cell == "-2+3" for cell in cells)


@pytest.mark.parametrize(
    "command", [["diagnose"], ["judge", "--judge", "reader_a"], ["plan", "--width", "0.1"], ["report"]]
)
def test_no_output_overwrites_an_input(run, write, tmp_path, command):
    path = write(ak.EXAMPLE.read_bytes())
    (tmp_path / "link").symlink_to(path)
    for output in (path, tmp_path / "link", tmp_path / "." / path.name):
        assert "is an input" in run(*command, path, "-o", output).err
    assert path.read_bytes() == ak.EXAMPLE.read_bytes()
    assert run(*command, path, "-o", tmp_path / "result").status == 0
    assert (tmp_path / "result").stat().st_size > 100
    assert "Cannot write" in run(*command, path, "-o", tmp_path / "no" / "folder").err


def test_pairs_name_exact_and_weighted_agreement():
    x = simulate.guess_or_know(50, 2, 4)
    pairs, distance = ak.diagnose(x, weight="linear").pairs, np.abs(x[:, 0] - x[:, 1])
    assert pairs.select("exact_agreement", "weighted_agreement").row(0) == pytest.approx(
        (np.mean(distance == 0), 1 - distance.mean() / 3)
    )
