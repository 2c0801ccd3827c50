"""The alternative annotator test of Calderon, Reichart and Dror (2025)."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agreekit._util.arrays import Array, Floats, Ints, renumber
from agreekit._util.progress import one_by_one
from agreekit._util.text import count, listing, quote, unknown
from agreekit.analyses.judge.criteria import ByCriterion, each_criterion
from agreekit.analyses.judge.panel import LEAST_ANSWERED, counted, expecting, has_repeats, panel_in_words, roles
from agreekit.analyses.subjects import codes_of
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.data.store import Store
from agreekit.data.sums import tally
from agreekit.inference.sample import covariance_of_totals
from agreekit.measures.lists import settle_lists
from agreekit.measures.result import Frozen
from agreekit.messages.errors import AgreementError, refuse_unused
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.table import ColumnNames
from agreekit.results.calls import public
from agreekit.results.exports import Exportable
from agreekit.results.report import Report, Table

SCORES = ("accuracy", "rmse")
_FEWEST_SUBJECTS = 30
_FEWEST_MEMBERS = 3
_FALSE_DISCOVERY_RATE = 0.05
_PASSING_RATE = 0.5
# Distances that differ only by rounding are tied. This is relative to the range of the scores.
_TIED = 1e-12


class Contest(NamedTuple):
    """The candidate against one member who is left out. A tie counts among the wins of both."""

    member: str
    subjects: int
    candidate_wins: float
    member_wins: float
    p_value: float
    won: bool = False


@dataclass(frozen=True)
class Alternative:
    """One candidate's findings, on the `subjects` that it answered of those `asked`."""

    subjects: int
    asked: int
    contests: tuple[Contest, ...]

    @property
    def winning_rate(self) -> float:
        return self._mean([one.won for one in self.contests])

    @property
    def advantage_probability(self) -> float:
        return self._mean([one.candidate_wins for one in self.contests])

    @property
    def passed(self) -> bool:
        return self.winning_rate >= _PASSING_RATE

    @staticmethod
    def _mean(values: list[float]) -> float:
        return sum(values) / len(values) if values else math.nan


@dataclass(frozen=True, repr=False, eq=False)
class AltTest(Exportable):
    """`result[name]` is one candidate's findings."""

    candidates: Mapping[str, Alternative]
    members: tuple[str, ...]
    epsilon: float
    score: str
    _facts: Mapping[str, str]
    notices: tuple[Notice, ...]
    _sources: tuple[Path, ...]
    _has_repeats: bool

    def __getitem__(self, name: str) -> Alternative:
        return self.candidates[name]

    @property
    def passed(self) -> bool:
        """Whether every candidate passed. So does `bool(result)`."""
        return all(one.passed for one in self.candidates.values())

    def __bool__(self) -> bool:
        return self.passed

    def to_report(self) -> Report:
        found = self.candidates.items()
        overview = Table(
            ("candidate", "subjects", "members_tested", "winning_rate", "advantage_probability", "passed"),
            [
                (name, one.subjects, len(one.contests), one.winning_rate, one.advantage_probability, one.passed)
                for name, one in found
            ],
        )
        contests = Table(("candidate", *Contest._fields), [(name, *row) for name, one in found for row in one.contests])
        values = {"members": self.members, "epsilon": self.epsilon, "score": self.score}
        return Report(
            self._facts,
            {"candidates": overview, "contests": contests},
            self.notices,
            [counted(replace(overview, caption="Alternative annotator test"), self._has_repeats)],
            lambda: values | {"candidates": overview.records(), "contests": contests.records()},
            self._sources,
            headlines=tuple(one.winning_rate for _, one in found),
        )


@public
def alt_test(
    data: Any,
    *,
    judge: ColumnNames,
    panel: ColumnNames | None = None,
    epsilon: float = 0.2,
    score: str = "accuracy",
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> AltTest | ByCriterion:
    """Test whether a candidate could stand in for a member of the panel, leaving out each member in turn.

    Args:
        data: `Ratings`, a `Study`, or anything with a row per subject and a column per rater.
        judge: The candidates, as rater names or glob patterns.
        panel: The panel's members; by default every other rater, except a candidate's other runs and the raters
            from its own file.
        epsilon: How much more often than the candidate a member may win, as a share of the subjects.
        score: "accuracy" for labels, or "rmse" for scores.

    The other options are those of `kappa`.

    Returns:
        An `AltTest`. `result[name]` has a candidate's `winning_rate`, `advantage_probability` and `passed`.
        With several variables, or with sets of labels, `result[criterion]` has an `AltTest` for each.

    Example:
        >>> import agreekit as ak
        >>> ak.alt_test(ak.read(ak.EXAMPLE), judge="reader_d")["reader_d"].passed
        True
    """
    if score not in SCORES:
        raise AgreementError(unknown("score", score, SCORES), code="bad-option")
    if not 0 <= epsilon < 1:
        raise AgreementError(f"`epsilon` is a share of the subjects, from 0 to below 1; got {epsilon}.")
    if score != "rmse":
        refuse_unused("the score rmse", values=values)

    def check(ratings: Ratings) -> AltTest:
        ratings = settle_lists(ratings.with_sorted_scale(), None).on_scale(categories, values)
        return _tested(ratings, judge, panel, epsilon, score)

    return each_criterion(check, data, expecting(judge, panel), cluster, by_label=True)


def _tested(ratings: Ratings, judge: ColumnNames, panel: ColumnNames | None, epsilon: float, score: str) -> AltTest:
    candidates, members, about_panel = roles(ratings, judge, panel)
    if members.sum() < 2:
        raise AgreementError(
            "The test leaves out one member at a time, so it needs two or more. For one reference rater, use `judge()`."
        )
    scale, store = ratings.scale, ratings.store
    if scale.kind in ("spans", "boxes"):
        raise AgreementError(f"This test compares labels or scores, and these ratings are {scale.kind}. Use `judge()`.")
    if score == "accuracy" and scale.kind == "measurement" and scale.stated_kind is not None:
        raise AgreementError("Measurements seldom match exactly.", Remedy("Compare them with", score="rmse"))
    scores = None
    if score == "rmse":
        scale.refuse_if_nominal(purpose := "The root mean square difference")
        scores = scale.scores(purpose)
    if (clusters := ratings.identity.clusters) is None:
        store = store.compacted()[0]
    against_panel = partial(_against_panel, store.with_raters(members), clusters, scores, epsilon)
    with one_by_one("Candidates", np.flatnonzero(candidates)) as places:
        found = {store.names[place]: against_panel(codes_of(store, int(place))) for place in places}
    names = tuple(store.names[place] for place in np.flatnonzero(members))
    notices = [*ratings.notices, *about_panel]
    notices += [notice for name, one in found.items() for notice in _about_evidence(name, one, names)]
    if any(one.passed for one in found.values()):
        usual = int(tally(store.with_raters(members), store.frequency, by_rater=False)[0].argmax())
        if against_panel(np.full(store.rows, usual)).passed:
            sentence = (
                f"A candidate that always gives {quote(scale.labels[usual])} would pass too, so a pass shows little "
                "here. `judge()` allows for chance."
            )
            notices.append(warning("constant-would-pass", sentence))
    if score == "accuracy" and (scale.may_be_grades or scale.kind in ("ordinal", "measurement")):
        say = warning if scale.kind == "measurement" else note
        remedy = Remedy("If a near miss should count for more than a far one, use", score="rmse")
        notices.append(say("exact-matches-only", "Only exact matches count.", remedy))
    notices += [
        warning("rival-reading", f"{rival.sentence}, the result may differ.", rival.remedy) for rival in ratings.rivals
    ]
    clustered = "" if clusters is None else ", clustered"
    method = f"alternative annotator test by {score}, epsilon {epsilon:g}{clustered}"
    facts = ratings.facts(Panel=panel_in_words(names), Method=f"{method}; a winning rate of {_PASSING_RATE:g} passes")
    return AltTest(
        Frozen(found), names, epsilon, score, Frozen(facts), tuple(notices), ratings.sources, has_repeats(ratings)
    )


def _against_panel(
    panel: Store, clusters: Array | None, scores: Floats | None, epsilon: float, answers: Ints
) -> Alternative:
    """`answers` has the candidate's code for each row, or the code of a gap."""
    from scipy.stats import false_discovery_control

    asked = panel.sizes > 1
    shared = asked & (answers < panel.categories)
    row, rater, code = panel.take(shared).entries() if shared.any() else np.zeros((3, 0), int)
    lead, frequency = _lead(row, code, answers[shared][row], scores), panel.frequency[shared][row]
    cluster = None if clusters is None else np.unique(clusters[shared], return_inverse=True)[1][row]
    contests, order = [], np.argsort(rater, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(rater[order])) + 1):
        if (subjects := round(frequency[own].sum())) >= _FEWEST_SUBJECTS:
            wins = (float(frequency[own] @ won) / subjects for won in (lead[own] <= 0, lead[own] >= 0))
            p_value = _p_value(lead[own], frequency[own], None if cluster is None else cluster[own], epsilon)
            contests.append(Contest(panel.names[rater[own[0]]], subjects, next(wins), next(wins), p_value))
    p_values = np.array([one.p_value for one in contests])
    adjusted = false_discovery_control(p_values, method="by") if contests else p_values
    decided = (one._replace(won=bool(p <= _FALSE_DISCOVERY_RATE)) for one, p in zip(contests, adjusted, strict=True))
    return Alternative(round(panel.total(shared)), round(panel.total(asked)), tuple(decided))


def _lead(row: Ints, code: Ints, answer: Ints, scores: Floats | None) -> Floats:
    """For each rating: 1 if it fits the row's other ratings better than the candidate's answer, -1 if worse, else 0."""
    if scores is not None:
        # Whoever is nearer to the others' mean has the smaller root mean square difference from them.
        scores = (scores - scores.min()) / (np.ptp(scores) or 1)
        others = (np.bincount(row, scores[code])[row] - scores[code]) / (np.bincount(row)[row] - 1)
        lead = np.abs(scores[answer] - others) - np.abs(scores[code] - others)
        return np.asarray(np.sign(lead) * (np.abs(lead) > _TIED), dtype=float)
    size = int(max(code.max(initial=0), answer.max(initial=0))) + 1
    keys = row.astype(np.int64) * size
    _, cell = renumber(np.append(keys + code, keys + answer), int(keys.max(initial=0)) + size)
    times = np.bincount(cell[: len(row)], minlength=cell.max(initial=0) + 1)[cell]
    own, candidates = times[: len(row)] - 1, times[len(row) :] - (answer == code)
    return np.asarray(np.sign(own - candidates), dtype=float)


def _p_value(lead: Floats, frequency: Floats, cluster: Ints | None, epsilon: float) -> float:
    """Of the one-sided t test that the mean lead is below epsilon."""
    from scipy.special import stdtr

    subjects = float(frequency.sum())
    mean = float(frequency @ lead) / subjects
    if cluster is None:
        units, variance = subjects, float(frequency @ (lead - mean) ** 2) / (subjects * (subjects - 1))
    else:
        totals = np.bincount(np.unique(cluster, return_inverse=True)[1], frequency * (lead - mean) / subjects)
        if (units := len(totals)) < 2:
            return 1.0
        variance = float(covariance_of_totals(np.array([totals], dtype=float), clustered=True)[0, 0])
    return float(stdtr(units - 1, (mean - epsilon) / math.sqrt(variance))) if variance else float(mean >= epsilon)


def _about_evidence(name: str, found: Alternative, members: tuple[str, ...]) -> Iterator[Notice]:
    tested = {one.member for one in found.contests}
    if untested := [member for member in members if member not in tested]:
        yield (note if tested else warning)(
            "members-not-tested",
            f"{quote(name)} was not tested against {listing(map(quote, untested))}: that needs {_FEWEST_SUBJECTS} "
            "subjects shared with it and with another member.",
        )
    if 0 < len(tested) < _FEWEST_MEMBERS:
        sentence = f"The result for {quote(name)} rests on {count(len(tested), 'member')}. Three or more are advisable."
        yield warning("few-members", sentence)
    if found.subjects < LEAST_ANSWERED * found.asked:
        yield warning(
            "too-many-unanswered",
            f"{quote(name)} answered {found.subjects:,} of {count(found.asked, 'subject')} with two or more panel "
            "ratings. The test uses only those, and they may be the easy ones.",
        )
