import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agreekit as ak

pytestmark = pytest.mark.filterwarnings("ignore::agreekit.AgreementWarning")
PEOPLE = ["ann", "bo", "cy"]


def grades(seed, names, n=80, gaps=0.0):
    rng = np.random.default_rng(seed)
    scores = np.clip(np.round(rng.normal(3, 1, (n, 1)) + rng.normal(0, 0.7, (n, len(names)))), 1, 5)
    return pd.DataFrame(np.where(rng.random(scores.shape) < gaps, np.nan, scores), columns=names)


def read(table, **options):
    return ak.read(table, raters=list(table), **options)


def codes(result):
    return {notice.code for notice in result.notices}


@pytest.mark.parametrize(
    ("name", "options", "published"),
    [
        ("mtbench", (), {"gpt-4o": (0.0, 0.77)}),
        (
            "10k_prompts",
            ("--score", "rmse", "--epsilon", "0.15"),
            {"gpt-4o": (0.69, 0.76), "gpt-4o-mini": (0.92, 0.80), "llama-31": (0.15, 0.67)},
        ),
        ("lesion", ("--score", "rmse", "--epsilon", "0.15"), {"gemini_pro": (1.0, 0.81), "gpt-4o": (0.0, 0.62)}),
    ],
)
def test_published_alt_tests(run, data, name, options, published):
    files = [data / "alttest" / f"{name}_{who}.json" for who in ("humans", "models")]
    found = json.loads(run("alt-test", *files, "--judge", ",".join(published), *options, "--json").out)
    assert set(found["members"]) == set(json.loads(files[0].read_text()))
    assert {
        row["candidate"]: (round(row["winning_rate"], 2), round(row["advantage_probability"], 2))
        for row in found["candidates"]
    } == published


@pytest.mark.parametrize("score", ["accuracy", "rmse"])
@pytest.mark.parametrize("seed", range(4))
def test_alt_test_follows_its_definition(score, seed):
    table = grades(seed, [*PEOPLE, "di", "bot"], gaps=0.2)
    fit = (lambda x, rest: (rest == x).mean()) if score == "accuracy" else (lambda x, rest: -((rest - x) ** 2).mean())
    found = ak.alt_test(read(table), judge="bot", score=score)["bot"]
    assert len(found.contests) == 4
    for contest in found.contests:
        rows = [(row, row.drop(["bot", contest.member]).dropna()) for _, row in table.iterrows()]
        both = np.array(
            [
                (fit(row["bot"], rest), fit(row[contest.member], rest))
                for row, rest in rows
                if len(rest) and row[["bot", contest.member]].notna().all()
            ]
        )
        bot, member = 1.0 * (both[:, 0] >= both[:, 1]), 1.0 * (both[:, 1] >= both[:, 0])
        assert contest.candidate_wins == pytest.approx(bot.mean())
        assert contest.p_value == pytest.approx(stats.ttest_1samp(member - bot, 0.2, alternative="less").pvalue)


def test_copies_in_a_cluster_add_no_evidence():
    table = grades(0, [*PEOPLE, "bot"])
    once = ak.alt_test(read(table), judge="bot")["bot"]
    twice = ak.alt_test(read(pd.concat([table] * 2, ignore_index=True)), judge="bot", cluster=[*range(80)] * 2)["bot"]
    assert [one.p_value for one in twice.contests] == pytest.approx([one.p_value for one in once.contests])


def test_alt_test_says_when_a_pass_shows_little():
    rare = pd.DataFrame(1 * (np.random.default_rng(0).random((200, 3)) < 0.05), columns=PEOPLE).assign(bot=0)
    assert "constant-would-pass" in codes(ak.alt_test(read(rare), judge="bot"))
    few = ak.alt_test(read(grades(0, [*PEOPLE, "bot"], n=20)), judge="bot")
    assert not few["bot"].passed
    assert "members-not-tested" in codes(few)
    silent = grades(0, [*PEOPLE, "bot"])
    silent.loc[40:, "bot"] = np.nan
    assert "too-many-unanswered" in codes(ak.alt_test(read(silent), judge="bot"))


@pytest.mark.parametrize("analysis", [ak.judge, ak.alt_test])
def test_each_criterion_is_its_own_analysis(analysis):
    parts = {name: grades(seed, [*PEOPLE, "bot"]) for seed, name in enumerate(["tone", "facts"])}
    wide = pd.concat([part.add_prefix(f"{name}_") for name, part in parts.items()], axis=1)
    found = analysis(ak.read_study(wide, pattern="{variable}_{rater}"), judge="bot")
    alone = [
        {"criterion": name, **analysis(read(part), judge="bot").to_dict()["candidates"][0]}
        for name, part in parts.items()
    ]
    assert found.to_dict()["candidates"] == alone
    assert "facts" in found.summary()


def test_sets_go_label_by_label():
    has = {label: grades(seed, [*PEOPLE, "bot"]) > 3 for seed, label in enumerate("xy")}
    sets = {who: [{label for label in has if has[label][who][row]} for row in range(80)] for who in has["x"]}
    found = ak.judge(ak.read(sets, raters=list(sets), scale="sets"), judge="bot")
    for label, table in has.items():
        assert found[label].judge.estimate == pytest.approx(ak.judge(read(table), judge="bot").judge.estimate)


@pytest.mark.parametrize("seed", range(4))
def test_rank_correlation_is_spearmans(seed):
    table = grades(seed, [*PEOPLE, "bot"], gaps=0.2)
    found = ak.judge(read(table), judge="bot").ranks["bot"]
    assert found.spearman == pytest.approx(stats.spearmanr(table.bot, table[PEOPLE].mean(axis=1), nan_policy="omit")[0])
    assert not ak.judge(read(table, scale="nominal"), judge="bot").ranks


def test_rank_interval_is_as_wide_as_the_jackknifes():
    table = grades(0, [*PEOPLE, "bot"], n=400)
    x, y = table.bot.to_numpy(), table[PEOPLE].mean(axis=1).to_numpy()
    se = np.sqrt(399 * np.var([stats.spearmanr(np.delete(x, row), np.delete(y, row))[0] for row in range(400)]))
    found = ak.judge(read(table), judge="bot").ranks["bot"]
    assert found.spearman_upper - found.spearman_lower == pytest.approx(2 * 1.96 * se, rel=0.05)


@pytest.mark.parametrize("judge", ["llm_run1", "llm_run2", "llm*"])
def test_repeated_runs_need_no_other_option(run, write, judge):
    runs = ["llm_run1", "llm_run2", "llm_run3"]
    table = grades(0, ["h1", "h2", *runs]).astype(int)
    found = json.loads(run("judge", write(table.to_csv(index=False)), "--judge", judge, "--json").out)
    assert found["members"] == ["h1", "h2"]
    assert found["runs"][0]["kappa"] == pytest.approx(float(ak.kappa(read(table[runs]))))
    assert ak.judge(table, judge=judge).members == ("h1", "h2")


def test_a_members_second_session_still_stops(run, write):
    table = grades(0, ["h1", "h2", "h1_run2", "llm_run1", "llm_run2"]).astype(int)
    assert "--panel" in run("judge", write(table.to_csv(index=False)), "--judge", "llm_run1").err


def test_two_versions_of_a_model_are_not_runs():
    assert not ak.judge(read(grades(0, [*PEOPLE, "gpt4", "gpt5"])), judge="gpt*").runs


def preferences():
    truth = ["A"] * 30 + ["B"] * 30
    # Ten subjects get the first position in both orders, and two a tie in one.
    return pd.DataFrame(
        {
            "ann": truth,
            "bo": truth[3:] + truth[:3],
            "bot": ["A"] * 40 + ["B"] * 20,
            "other": ["B"] * 28 + ["tie"] * 2 + ["A"] * 30,
        }
    )


def test_both_orders(run, write):
    table = preferences()
    path = write(table.to_csv(index=False))
    found = json.loads(run("judge", path, "--judge", "bot", "--swapped", "other", "--json").out)
    (orders,), exact = found["orders"], stats.binomtest(48, 60).proportion_ci()
    assert found["members"] == ["ann", "bo"]
    assert [orders[f"consistency{end}"] for end in ("", "_lower", "_upper")] == pytest.approx([0.8, *exact])
    assert 0 < orders["bias_lower"] < orders["bias"] == pytest.approx((70 - 48) / 120)
    undone = table.assign(other=table.other.replace({"A": "B", "B": "A"}))
    assert found["candidates"] == ak.judge(read(undone), judge=["bot", "other"]).to_dict()["candidates"]
    assert "swap-undone-twice" in codes(ak.judge(read(undone), judge="bot", swapped="other"))


def test_positions_are_not_guessed_from_numbers():
    ratings = read(preferences().map({"A": 1, "B": 2, "tie": 0}.get))
    with pytest.raises(ak.AgreementError, match="positions"):
        ak.judge(ratings, judge="bot", swapped="other")
    assert ak.judge(ratings, judge="bot", swapped={"bot": "other"}, positions=[1, 2]).orders["bot"].consistency == 0.8
    with pytest.raises(ak.AgreementError, match="one candidate"):
        ak.judge(ratings, judge="other", swapped="other", positions=[1, 2])
