"""Is a candidate, such as a model or a trainee, as good as a member of the panel?"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from agreekit.arrays import Bools, Floats
from agreekit.chance import CHANCE_MODELS
from agreekit.data.scale import Values
from agreekit.data.store import Store
from agreekit.errors import AgreementError, NotIdentifiedError, warn_of_doubts
from agreekit.estimators.against_others import against_others
from agreekit.estimators.base import pooled
from agreekit.estimators.fleiss_cuzick import FleissCuzick
from agreekit.estimators.missingness import tie_breaker
from agreekit.exports import Exportable
from agreekit.findings import Report, Table
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, pseudo_weight
from agreekit.inference.evidence import Evidence
from agreekit.inference.intervals import Point, check_level, interval_of_difference
from agreekit.inference.result import Frozen
from agreekit.inference.sample import Sample
from agreekit.kernels.weights import Weight
from agreekit.measures.base import Measured, Model
from agreekit.measures.coefficients import expected, observed_pseudo_weight, suited_to
from agreekit.measures.kappa import Kappa
from agreekit.measures.prepare import gap_notices
from agreekit.measures.run import prepare
from agreekit.measures.setting import Setting
from agreekit.notices import Notice, warning
from agreekit.reading.api import Expected, as_ratings
from agreekit.reading.table import ColumnNames, as_list, chosen
from agreekit.text import count, listing, quote

UNDECIDED = "not enough data to tell"
_PARTS = ("judge", "panel", "difference")


@dataclass(frozen=True)
class Estimate:
    estimate: float = math.nan
    se: float = math.nan
    lower: float = math.nan
    upper: float = math.nan


@dataclass(frozen=True)
class Candidate:
    """`judge` is the candidate's kappa with the panel, and `panel` the panel's own on the same subjects."""

    subjects: int
    judge: Estimate = Estimate()
    panel: Estimate = Estimate()
    difference: Estimate = Estimate()
    verdict: str = UNDECIDED


@dataclass(frozen=True, repr=False, eq=False)
class Judgement(Exportable):
    """`result[name]` is one candidate's findings. With a single candidate they are also attributes of the result."""

    candidates: Mapping[str, Candidate]
    members: tuple[str, ...]
    margin: float
    level: float
    facts: Mapping[str, str]
    notices: tuple[Notice, ...]
    sources: tuple[Path, ...]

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

    def to_report(self) -> Report:
        figures = [f"{part}{suffix}" for part in _PARTS for suffix in ("", "_se", "_lower", "_upper")]
        rows = [
            (
                name,
                found.subjects,
                *(value for part in _PARTS for value in vars(getattr(found, part)).values()),
                found.verdict,
            )
            for name, found in self.candidates.items()
        ]
        table = Table(("candidate", "subjects", *figures, "verdict"), rows)
        shown = table.select(("candidate", "subjects", *_PARTS, "difference_lower", "difference_upper", "verdict"))
        shown = replace(shown, columns=tuple(column.removeprefix("difference_") for column in shown.columns))
        values = {"members": self.members, "margin": self.margin, "level": self.level, "candidates": table.records()}
        return Report(self.facts, {"candidates": table}, self.notices, [shown], lambda: values, self.sources)


def judge(
    data: Any,
    *,
    judge: ColumnNames,
    panel: ColumnNames | None = None,
    margin: float = 0.1,
    weight: Weight | None = None,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
    level: float = 0.95,
) -> Judgement:
    """Compare each candidate's kappa with the panel to the panel's own kappa.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater.
        judge: The candidates, as rater names or glob patterns.
        panel: The panel's members; by default every other rater.
        margin: How far below the panel's kappa a candidate may be and still count as good as it.

    The other options are those of `kappa`.

    Returns:
        A `Judgement`. `result[name]` has a candidate's kappa, the panel's, their difference and a `verdict`.

    Example:
        >>> import agreekit as ak
        >>> result = ak.judge(ak.read(ak.EXAMPLE), judge="reader_e")
        >>> result.judge.estimate < result.panel.estimate
        True
    """
    check_level(level)
    if not 0 <= margin < 1:
        raise AgreementError(f"`margin` is a difference in kappa, from 0 to below 1; got {margin}.")
    expected_raters = Expected(raters=(*as_list(judge), *as_list(() if panel is None else panel)))
    setting = prepare(
        Kappa(weight=weight),
        as_ratings(data, cluster, expected=expected_raters).with_sorted_scale(),
        categories,
        values,
    )
    ratings = setting.ratings
    candidates, members = _roles(ratings.store, judge, panel)
    for place in np.flatnonzero(candidates):
        if finding := tie_breaker(ratings.with_raters(members | (np.arange(len(members)) == place)).store):
            raise NotIdentifiedError(finding.sentence, *finding.remedies, code=finding.code)
    names = tuple(name for name, member in zip(ratings.store.names, members, strict=True) if member)
    notices = [
        *ratings.notices,
        *gap_notices(Sample.of(ratings.with_raters(members)), setting.kernel.loss, FleissCuzick()),
    ]
    found = {
        ratings.store.names[place]: _assess(setting, int(place), members, margin, level)
        for place in np.flatnonzero(candidates)
    }
    if undefined := [name for name, one in found.items() if math.isnan(one.difference.lower)]:
        notices.append(
            warning(
                "no-interval",
                f"There is no interval for {listing(map(quote, undefined))}: that needs two or more subjects (or "
                "clusters) shared with two members of the panel, and ratings that vary.",
            )
        )
    warn_of_doubts(notices)
    clustered = "" if ratings.identity.clusters is None else " and clustered"
    facts = {
        "Read": ratings.describe(),
        "Scale": setting.scale,
        "Panel": f"{count(len(names), 'member')} ({listing(names, most=12)})",
        "Method": f"kappa with {setting.weight} weights; a candidate within {margin:g} of the panel counts as good "
        "as it",
        "Interval": f"{100 * level:g}%, paired{clustered}, for the difference",
    }
    return Judgement(Frozen(found), names, margin, level, Frozen(facts), tuple(notices), ratings.sources)


def _roles(store: Store, judges: ColumnNames, members: ColumnNames | None) -> tuple[Bools, Bools]:
    if store.raters is None:
        raise AgreementError("The judge check needs to know who gave each rating, and counts do not say.")
    is_candidate = chosen(judges, store.raters, "rater")
    is_member = ~is_candidate if members is None else chosen(members, store.raters, "rater") & ~is_candidate
    if is_member.sum() < 2 or not is_candidate.any():
        raise AgreementError(
            "The judge check needs a candidate and two or more other raters, whose agreement sets the standard. With "
            "only one other rater, use kappa."
        )
    return is_candidate, is_member


def _assess(setting: Setting, candidate: int, members: Bools, margin: float, level: float) -> Candidate:
    whole, is_candidate = setting.ratings.store, np.arange(len(members)) == candidate
    shared = (whole.with_raters(members).sizes > 1) & (whole.with_raters(is_candidate).sizes > 0)
    clusters = setting.ratings.identity.clusters
    if not shared.any() or (clusters is not None and len(set(clusters[shared])) < 2):
        return Candidate(round(whole.frequency[shared].sum()))
    ratings = replace(setting.ratings, stores=(whole.with_raters(members | is_candidate),)).take(shared)
    model = _JudgeModel(setting, int(members[:candidate].sum()))
    sample = Sample.of(ratings)
    evidence = Evidence.of(sample, model(sample.stores), model, setting.default_interval)
    intervals = evidence.intervals(setting.default_interval, level)
    own, panel = (
        Estimate(points[0].estimate, points[0].se, *intervals[name]) for name, points in evidence.points.items()
    )
    se = float(np.sqrt(np.maximum(evidence.vcov.trace() - 2 * evidence.vcov[0, 1], 0)))
    weight = min((evidence.pseudo_weights or {"": sample.units}).values()) * sample.subjects / sample.units
    point = Point(own.estimate - panel.estimate, se, sample.units, clusters is not None, pseudo_weight=weight)
    lower, upper = interval_of_difference(point, level)
    return Candidate(
        round(sample.subjects), own, panel, Estimate(point.estimate, se, lower, upper), _verdict(lower, upper, margin)
    )


def _verdict(lower: float, upper: float, margin: float) -> str:
    if lower > -margin:
        return "better than the panel" if lower > 0 else "as good as the panel"
    return "worse than the panel" if upper < -margin else UNDECIDED


@dataclass(frozen=True)
class _JudgeModel(Model):
    """Both kappas give each subject the same weight, so that they differ only in who is compared."""

    setting: Setting
    candidate: int

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        everyone, loss = stores[0], self.setting.kernel.loss
        # A majority vote would average the members' errors away and flatter the candidate, so each is compared singly.
        found = against_others(everyone, loss)
        own = found.rater == self.candidate

        def statistic(values: Floats, influence: Floats) -> Statistic:
            return Statistic.measured(values[self.candidate], lambda: influence[own][np.argsort(found.row[own])])

        observed, by_chance = map(statistic, (found.observed, found.expected), found.influences())
        members = everyone.with_raters(np.arange(len(everyone.names)) != self.candidate)
        among = pooled(
            members,
            suited_to(members, loss, self.setting.measurements),
            np.ones(members.rows),
            1 / members.sizes,
            by_rater=True,
        )
        conger = CHANCE_MODELS["Conger"]
        coefficients = {
            "judge": Coefficient(
                chance_corrected(observed, by_chance),
                lambda most: pseudo_weight(
                    most, by_chance.value, float(found.expected_under(loss.squared())[self.candidate])
                ),
            ),
            "panel": Coefficient(
                chance_corrected(among.disagreement, expected(conger, among)),
                lambda most: observed_pseudo_weight(conger, members, among, most),
            ),
        }
        return Measured(coefficients)
