"""Is a candidate, such as a model or a trainee, as good as a member of the panel?"""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, cast

import numpy as np

from agreekit._util.arrays import Bools
from agreekit._util.progress import one_by_one
from agreekit._util.text import count, listing, quote, unknown
from agreekit.analyses.crosstab import Crosstab, tabulated
from agreekit.analyses.judge.criteria import ByCriterion, each_criterion
from agreekit.analyses.judge.label_use import LabelUse, label_use
from agreekit.analyses.judge.model import JudgeModel, ObjectsJudgeModel, objects_to_judge, with_unanswered
from agreekit.analyses.judge.orders import BothOrders, Swapped, names_in, undo_swap
from agreekit.analyses.judge.panel import LEAST_ANSWERED, counted, expecting, has_repeats, panel_in_words, roles
from agreekit.analyses.judge.ranks import RankCorrelation, has_ranks, rank_correlation
from agreekit.analyses.judge.runs import Repeatability, among_runs
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.data.sums import tally
from agreekit.estimators.missingness import tie_breaker
from agreekit.estimators.pooled import FleissCuzick
from agreekit.inference.contrasts import Contrasts
from agreekit.inference.evidence import Evidence
from agreekit.inference.intervals import check_level, holds_for
from agreekit.inference.sample import Sample
from agreekit.kernels.weights import Weight
from agreekit.measures.choice import chosen, kappa_of, refuse_unfollowed
from agreekit.measures.kappa import Kappa
from agreekit.measures.objects import Objects, is_marked
from agreekit.measures.prepare import gap_notices
from agreekit.measures.result import Frozen, axis_title
from agreekit.measures.run import fit_setting, prepare
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError, NotIdentifiedError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.table import ColumnNames, as_list
from agreekit.results.calls import public
from agreekit.results.exports import Exportable
from agreekit.results.numbers import confidence
from agreekit.results.pictures import Picture
from agreekit.results.report import Report, Table

UNDECIDED = "not enough data to tell"
UNANSWERED = "too many unanswered"
WEAK_PANEL = "the panel agrees too little"
NO_PANEL = "no panel to compare with"
BETTER, AS_GOOD, WITHIN_MARGIN = "better than the panel", "as good as the panel", "worse, within the margin"
_FOR_UNANSWERED = {"ignore": "left out", "wrong": "counted as wrong"}
_NOTABLE_DIFFERENCE = 0.05
_PRINTED_DIFFERENCE = 5e-5
_PARTS = ("judge", "panel", "difference")


@dataclass(frozen=True)
class Estimate:
    estimate: float = math.nan
    se: float = math.nan
    lower: float = math.nan
    upper: float = math.nan


@dataclass(frozen=True)
class Candidate:
    """`judge` is the candidate's kappa with the panel, and `panel` the panel's own on the same `subjects`.

    It `answered` that many of those `asked`: the subjects with two or more panel ratings.
    """

    subjects: int
    answered: int
    asked: int
    judge: Estimate = Estimate()
    panel: Estimate = Estimate()
    difference: Estimate = Estimate()
    verdict: str = UNDECIDED

    @property
    def passed(self) -> bool:
        return self.verdict in (BETTER, AS_GOOD, WITHIN_MARGIN)


@dataclass(frozen=True, repr=False, eq=False)
class Judgement(Exportable):
    """`result[name]` is one candidate's findings. With a single candidate they are also attributes of the result.

    One member sets no standard, so nobody passes, and `against_reference` has the accuracy against that member.
    """

    candidates: Mapping[str, Candidate]
    members: tuple[str, ...]
    margin: float
    level: float
    _facts: Mapping[str, str]
    notices: tuple[Notice, ...]
    _sources: tuple[Path, ...]
    against_reference: Crosstab | None
    ranks: Mapping[str, RankCorrelation]
    runs: tuple[Repeatability, ...]
    orders: Mapping[str, BothOrders]
    label_use: tuple[LabelUse, ...]
    _has_repeats: bool

    def __getitem__(self, name: str) -> Candidate:
        return self.candidates[name]

    @property
    def _only(self) -> Candidate:
        if len(self.candidates) > 1:
            raise AgreementError(
                f"There are several candidates. Pick one, as in result[{next(iter(self.candidates))!r}]."
            )
        return next(iter(self.candidates.values()))

    @property
    def judge(self) -> Estimate:
        return self._only.judge

    @property
    def panel(self) -> Estimate:
        return self._only.panel

    @property
    def difference(self) -> Estimate:
        return self._only.difference

    @property
    def verdict(self) -> str:
        return self._only.verdict

    @property
    def passed(self) -> bool:
        return self._only.passed

    def __bool__(self) -> bool:
        """Whether every candidate passed."""
        return all(one.passed for one in self.candidates.values())

    def to_report(self) -> Report:
        report = self._verdicts()
        further = {
            "label_use": Table(
                LabelUse._fields, self.label_use, "Use of each label, by the candidate and by the panel"
            ),
            "ranks": Table(
                ("candidate", *RankCorrelation._fields),
                [(name, *found) for name, found in self.ranks.items()],
                "Rank correlation with the panel's mean, taking the labels as ordered",
            ),
            "runs": Table(Repeatability._fields, self.runs, "Agreement among repeated runs"),
            "orders": Table(
                ("candidate", *BothOrders._fields),
                [(name, *found) for name, found in self.orders.items()],
                "Both orders (a bias above 0 favours the first position)",
            ),
        }
        further = {name: table for name, table in further.items() if table.rows}
        shown = [
            one if one is further.get("runs") else counted(one, self._has_repeats)
            for one in (*report.shown, *further.values())
        ]
        report = replace(report, notices=self.notices, overview=shown)
        return report.adding({}, {name: table.records() for name, table in further.items()}, **further)

    def _verdicts(self) -> Report:
        figures = [f"{part}{suffix}" for part in _PARTS for suffix in ("", "_se", "_lower", "_upper")]
        rows = []
        for name, one in self.candidates.items():
            numbers = (*astuple(one.judge), *astuple(one.panel), *astuple(one.difference))
            rows.append((name, one.subjects, *numbers, one.verdict, one.answered, one.asked, one.passed))
        table = Table(("candidate", "subjects", *figures, "verdict", "answered", "asked", "passed"), rows)
        shown = table.select(("candidate", "subjects", *_PARTS, "difference_lower", "difference_upper", "verdict"))
        columns = tuple(column.removeprefix("difference_") for column in shown.columns)
        shown = replace(
            shown, columns=columns, caption="Each candidate's agreement with the panel, and the panel's own"
        )
        values = {"members": self.members, "margin": self.margin, "level": self.level, "candidates": table.records()}
        kappas = tuple(found.judge.estimate for found in self.candidates.values())
        if self.against_reference is not None:
            own = table.select(("candidate", "subjects", "judge", "judge_lower", "judge_upper"))
            own = replace(
                own, columns=("candidate", "subjects", "kappa", "lower", "upper"), caption="Kappa with the reference"
            )
            report = self.against_reference.to_report().adding({"Verdict": NO_PANEL}, values, candidates=table)
            return replace(report, overview=[*report.shown, own], headlines=kappas)
        lines = [
            (f"{name}: {words}", one.estimate, one.lower, one.upper)
            for name, found in self.candidates.items()
            for words, one in (("with the panel", found.judge), ("the panel's own", found.panel))
        ]
        picture = partial(Picture.of_intervals, lines, axis_title(self.level))
        return Report(
            self._facts,
            {"candidates": table},
            self.notices,
            [shown],
            lambda: values,
            self._sources,
            headlines=kappas,
            picture=picture,
        )


@public
def judge(
    data: Any,
    *,
    judge: ColumnNames,
    panel: ColumnNames | None = None,
    margin: float = 0.1,
    unanswered: str | None = None,
    swapped: Swapped | None = None,
    positions: Iterable[Any] | None = None,
    iou: float | None = None,
    weight: Weight | None = None,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
    level: float = 0.95,
) -> Judgement | ByCriterion:
    """Compare each candidate's kappa with the panel to the panel's own kappa.

    Args:
        data: `Ratings`, a `Study`, or anything with a row per subject and a column per rater.
        judge: The candidates, as rater names or glob patterns.
        panel: The panel's members; by default every other rater, except a candidate's other runs and the raters
            from its own file.
        margin: How far below the panel's kappa a candidate may be and still count as good as it.
        unanswered: "ignore" to leave out the subjects that a candidate did not answer, or "wrong" to count them as
            wrong. Without it, a candidate must answer three quarters of them.
        swapped: For preferences between two answers, the rater that is the candidate's run with the answers in the
            other order. With several candidates, a dict from each to that run.
        positions: With `swapped`, the labels from "the first is best" to "the second is best", where that is not plain.
        iou: For spans and boxes, where F1 takes the place of kappa, the overlap at which two objects match.

    The other options are those of `kappa`.

    Returns:
        A `Judgement`. `result[name]` has a candidate's kappa, the panel's, their difference and a `verdict`.
        With a panel of one, `against_reference` has what `crosstab` gives. Where they apply, `ranks`, `runs` and
        `orders` have the rank correlation, the agreement among repeated runs and the position bias. With several
        variables, or with sets of labels and no `weight`, `result[criterion]` has a `Judgement` for each.

    Example:
        >>> import agreekit as ak
        >>> result = ak.judge(ak.read(ak.EXAMPLE), judge="reader_e")
        >>> result.judge.estimate < result.panel.estimate
        True
    """
    check_level(level)
    if not 0 <= margin < 1:
        raise AgreementError(f"`margin` is a difference in kappa, from 0 to below 1; got {margin}.")
    if unanswered is not None and unanswered not in _FOR_UNANSWERED:
        raise AgreementError(unknown("rule for unanswered subjects", unanswered, _FOR_UNANSWERED), code="bad-option")
    if positions is not None and swapped is None:
        raise AgreementError("`positions` has no effect without `swapped`.", code="bad-option")
    named = (*as_list(judge), *names_in(swapped))
    choices, analyses = chosen({"weight": weight, "iou": iou}), []

    def check(ratings: Ratings) -> Judgement:
        ratings = ratings.with_sorted_scale()
        # The panel's members are compared two at a time, for which the kappa that suits the scale is used.
        analyses.append(kappa_of(ratings, categories, values, **choices))
        measure, ratings = cast(Kappa | Objects, analyses[-1].measure), ratings.noting(analyses[-1].notices)
        orders: dict[str, BothOrders] = {}
        if swapped is not None:
            ratings, orders = undo_swap(ratings.on_scale(categories), judge, swapped, positions, level)
        setting = prepare(measure, ratings, categories, values)
        candidates, members, about_panel = roles(setting.ratings, named, panel)
        setting = replace(setting, ratings=setting.ratings.noting(about_panel))
        overlap = measure.threshold(setting.ratings) if isinstance(measure, Objects) else None
        return _judged(_Check(measure, setting, candidates, members, margin, level, unanswered, overlap), orders)

    result = each_criterion(check, data, expecting(named, panel), cluster, by_label=weight is None)
    refuse_unfollowed(choices, analyses)
    return result


@dataclass(frozen=True)
class _Check:
    """`candidates` and `members` go by rater. `iou` is None except for spans and boxes."""

    measure: Kappa | Objects
    setting: Setting
    candidates: Bools
    members: Bools
    margin: float
    level: float
    unanswered: str | None
    iou: float | None

    @property
    def panel(self) -> tuple[str, ...]:
        return tuple(compress(self.setting.ratings.store.names, self.members))

    def answers(self, is_candidate: Bools) -> tuple[Bools, Bools]:
        """The rows that the panel rated, and those of them that the candidate rated too."""
        store = self.setting.ratings.store
        asked = store.with_raters(self.members).sizes >= min(2, self.members.sum())
        return asked, asked & (store.with_raters(is_candidate).sizes > 0)


def _judged(check: _Check, orders: dict[str, BothOrders]) -> Judgement:
    measure, ratings, members, level = check.measure, check.setting.ratings, check.members, check.level
    table = None
    if members.sum() == 1 and check.iou is None:
        found, table = _against_one(check)
        facts, notices = table._facts, [*table.notices, *_about_answers(check, found)]
    else:
        found, notices = _against_panel(check)
        facts = _facts(check, found)
    runs, about_runs = among_runs(measure, check.setting, check.candidates, level) if check.iou is None else ([], [])
    places = np.flatnonzero(check.candidates).tolist()
    ranked = places if has_ranks(ratings.scale) else []
    ranks = {ratings.store.names[place]: rank_correlation(ratings, place, members, level) for place in ranked}
    uses = [label_use(ratings, place, members, level) for place in places]
    return Judgement(
        Frozen(found),
        check.panel,
        check.margin,
        level,
        facts,
        (*notices, *about_runs, *(one for _, own in uses for one in own)),
        ratings.sources,
        table,
        Frozen(ranks),
        tuple(runs),
        Frozen(orders),
        tuple(row for rows, _ in uses for row in rows),
        has_repeats(ratings),
    )


def _against_panel(check: _Check) -> tuple[dict[str, Candidate], list[Notice]]:
    ratings, members = check.setting.ratings, check.members
    notices = list(ratings.notices)
    if check.iou is None:
        with one_by_one("Checking the gaps", np.flatnonzero(check.candidates)) as places:
            for place in places:
                # Counted as wrong, a candidate's gaps select no subjects.
                with_gaps = members | ((np.arange(len(members)) == place) & (check.unanswered != "wrong"))
                if finding := tie_breaker(ratings.with_raters(with_gaps).store):
                    raise NotIdentifiedError(finding.sentence, *finding.remedies, code=finding.code)
        notices += gap_notices(Sample.of(ratings.with_raters(members)), check.setting.kernel.loss, FleissCuzick())
    with one_by_one("Candidates", np.flatnonzero(check.candidates)) as places:
        found = {ratings.store.names[place]: _assess(check, int(place)) for place in places}
    notices += [*_about_answers(check, found), *_under_rival_readings(check, found)]
    notices += _beside_kappa(check, found.values()) if check.iou is None else ()
    if undefined := [name for name, one in found.items() if math.isnan(one.difference.lower) and members.sum() > 1]:
        sentence = (
            f"There is no interval for {listing(map(quote, undefined))}: that needs two or more subjects (or "
            "clusters) shared with two members of the panel, and ratings that vary."
        )
        notices.append(warning("no-interval", sentence))
    return found, notices


def _facts(check: _Check, found: Mapping[str, Candidate]) -> Mapping[str, str]:
    setting = check.setting
    clustered = "" if setting.ratings.identity.clusters is None else " and clustered"
    method = f"kappa with {setting.weight} weights" if check.iou is None else f"F1 at {setting.weight}"
    facts = setting.ratings.facts(
        Scale=setting.describe_scale(),
        Panel=panel_in_words(check.panel),
        Method=f"{method}; a candidate within {check.margin:g} of the panel counts as good as it",
        Interval=f"{confidence(check.level)}, paired{clustered}, for the difference; it holds {holds_for()}",
    )
    if any(one.answered < one.asked for one in found.values()):
        shares = (
            f"{name} {one.answered:,} of {one.asked:,} ({one.answered / one.asked:.0%})" for name, one in found.items()
        )
        facts["Answered"] = f"{listing(shares, most=12)}; the rest are {_FOR_UNANSWERED[check.unanswered or 'ignore']}"
    return Frozen(facts)


def _against_one(check: _Check) -> tuple[dict[str, Candidate], Crosstab]:
    setting, store, (reference,) = check.setting, check.setting.ratings.store, check.panel
    sentence = (
        f"A panel of one sets no standard, so {quote(reference)} is taken to be right, and `margin` plays no part. The "
        f"kappa has {setting.weight} weights, and is for the subjects that both rated."
    )
    ratings, found = setting.ratings.noting([note("panel-of-one", sentence)]), {}
    names = list(compress(store.names, check.candidates))
    table = tabulated(ratings, reference, names, check.level, True, unanswered_is_wrong=check.unanswered == "wrong")
    for name, pair in table.pairs.items():
        asked, answered = check.answers(is_own := np.array(store.names) == name)
        both = replace(setting, ratings=ratings.take(answered).with_raters(is_own | check.members), rivals=())
        fit = fit_setting(check.measure, both)
        kappa = Estimate(float(fit), fit.se[fit.headline], *fit.confint(check.level)[fit.headline])
        found[name] = Candidate(
            pair.subjects, round(store.total(answered)), round(store.total(asked)), kappa, verdict=NO_PANEL
        )
    return found, table


def _assess(check: _Check, candidate: int) -> Candidate:
    setting, members, whole = check.setting, check.members, check.setting.ratings.store
    asked, answered = check.answers(is_candidate := np.arange(len(members)) == candidate)
    shared = asked if check.unanswered == "wrong" else answered
    found = Candidate(round(whole.total(shared)), round(whole.total(answered)), round(whole.total(asked)))
    clusters = setting.ratings.identity.clusters
    if shared.any() and (clusters is None or len(set(clusters[shared])) > 1):
        place, store = int(members[:candidate].sum()), whole.with_raters(members | is_candidate)
        ratings = replace(setting.ratings, stores=(store,)).take(shared)
        if check.iou is not None:
            own, panel, difference = _estimates(*objects_to_judge(setting, ratings, place, check.iou), check.level)
        else:
            model = JudgeModel(setting, place, counts_unanswered=found.subjects > found.answered)
            if model.counts_unanswered:
                ratings = replace(ratings, stores=(with_unanswered(ratings.store, place),))
            own, panel, difference = _estimates(Sample.of(ratings), model, check.level)
        verdict = _verdict(panel, difference, check.margin) if members.sum() > 1 else NO_PANEL
        found = replace(found, judge=own, panel=panel, difference=difference, verdict=verdict)
    if check.unanswered is None and found.answered < LEAST_ANSWERED * found.asked:
        return replace(found, verdict=UNANSWERED)
    return found


def _estimates(
    sample: Sample, model: JudgeModel | ObjectsJudgeModel, level: float
) -> tuple[Estimate, Estimate, Estimate]:
    method = model.setting.default_interval
    evidence = Evidence.of(sample, model(sample.stores), model, method)
    intervals = evidence.intervals(method, level)
    own, panel = (
        Estimate(points[0].estimate, points[0].se, *intervals[name]) for name, points in evidence.points.items()
    )
    contrasts = Contrasts([(evidence, name) for name in evidence.points], evidence.vcov, paired=True)
    lower = contrasts.by_default()(level).tolist()
    return own, panel, Estimate(own.estimate - panel.estimate, float(contrasts.se[0, 1]), lower[0][1], -lower[1][0])


def _verdict(panel: Estimate, difference: Estimate, margin: float) -> str:
    lower, upper = difference.lower, difference.upper
    undecided = not (lower > -margin or upper < 0)
    # A constant has a kappa of 0, which is within the margin of such a panel. Where the panel's estimate clears the
    # margin and the difference is open too, what is lacking is subjects.
    if panel.estimate <= margin or (not panel.lower > margin and not undecided):
        return WEAK_PANEL
    if undecided:
        return UNDECIDED
    if lower > -margin:
        return BETTER if lower > 0 else WITHIN_MARGIN if upper < 0 else AS_GOOD
    return "worse than the panel" if upper < -margin else "worse, perhaps within the margin"


def _about_answers(check: _Check, found: Mapping[str, Candidate]) -> Iterator[Notice]:
    ratings, store = check.setting.ratings, check.setting.ratings.store
    for name, one in found.items():
        if one.verdict == UNANSWERED:
            yield warning(
                "too-many-unanswered",
                f"{quote(name)} answered {one.answered:,} of {count(one.asked, 'subject')} with two or more panel "
                "ratings, and those may be the easy ones.",
                Remedy("If it declined or failed on the rest, use", unanswered="wrong"),
                Remedy("If it was never given them, use", unanswered="ignore"),
            )
        if check.setting.measurements or not one.answered or is_marked(ratings):
            continue
        by_panel, by_candidate = (
            tally(store.with_raters(who), store.frequency, by_rater=False)[0] > 0
            for who in (check.members, np.array(store.names) == name)
        )
        if len(unused := ratings.scale.labels[by_panel & ~by_candidate]):
            sentence = f"{quote(name)} never gives {listing(map(quote, unused))}, which the panel uses."
            yield warning("category-never-given", sentence)


def _beside_kappa(check: _Check, found: Iterable[Candidate]) -> Iterator[Notice]:
    with suppress(AgreementError):
        of_panel = check.setting.ratings.with_raters(check.members)
        fit = fit_setting(check.measure, replace(check.setting, ratings=of_panel, rivals=()))
        if any(abs(one.panel.estimate - float(fit)) >= _PRINTED_DIFFERENCE for one in found):
            yield note(
                "panel-differs-from-kappa",
                "The panel's figure is for the subjects that a candidate is assessed on, each counting once. On all of "
                f"the panel's ratings, without the candidates', it is {float(fit):.4f}.",
            )


def _under_rival_readings(check: _Check, found: Mapping[str, Candidate]) -> Iterator[Notice]:
    for rival, its_setting in check.setting.rivals:
        # The user did not ask for this reading, so its refusal must not stop theirs.
        with suppress(AgreementError):
            names = its_setting.ratings.store.names
            its_check = replace(check, setting=its_setting, members=np.isin(names, check.panel))
            for name, one in ((name, one) for name, one in found.items() if name in names):
                other = _assess(its_check, names.index(name))
                value = other.difference.estimate
                moved = not abs(value - one.difference.estimate) < _NOTABLE_DIFFERENCE
                if math.isfinite(value) and (moved or other.passed != one.passed):
                    sentence = f"{rival.sentence}, the difference for {quote(name)} is {value:.4f}: {other.verdict}."
                    yield warning("rival-reading", sentence, rival.remedy)
