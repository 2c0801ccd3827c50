"""The rate that people would have given, from a model's labels and a sample that people checked."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from types import MappingProxyType
from typing import Any, cast

import numpy as np

from agreekit._util import limits
from agreekit._util.text import listing, quote
from agreekit.analyses.judge.panel import expecting, roles
from agreekit.analyses.rate.model import MEAN, NO_ANSWER, RateModel
from agreekit.analyses.rate.result import RateResult
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Scale, Values
from agreekit.data.store import Store
from agreekit.data.sums import tally
from agreekit.inference.sample import Sample
from agreekit.kernels.losses import Nominal
from agreekit.measures.base import Measure, Method
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.scores import checked_scores
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import as_ratings
from agreekit.reading.table import ColumnNames
from agreekit.results.calls import public

_FEW_CHECKS = 20


@public
def corrected_rate(
    data: Any,
    *,
    judge: ColumnNames,
    panel: ColumnNames | None = None,
    width: float | None = None,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> RateResult:
    """The share of each label, or the mean score, that people would have given on all subjects.

    A model has labelled them all, and people have checked some. The checks may favour some of the model's answers, such
    as its failures, but among the subjects with one answer they must be picked at random.

    Args:
        data: `Ratings`, a `Study`, or anything with a row per subject and a column per rater.
        judge: The model.
        panel: The people; by default the other raters, as in `judge`.
        width: A width for the interval. The table `checks` then says how many more checks of each kind would give it.
        categories: The whole scale in order.
        values: One score per category, for a mean.
        cluster: A column, or one label per row, that groups subjects which are not independent.

    Returns:
        A `RateResult` with a coefficient for each label, named as the label, and for scores `mean`. Its table also has
        the model's own figure and that of the checked subjects alone.

    Example:
        >>> import agreekit as ak
        >>> model = ["pass"] * 80 + ["fail"] * 20
        >>> people = ["pass", "pass", "pass", "fail"] * 5 + [None] * 60 + ["fail"] * 20
        >>> round(ak.corrected_rate({"model": model, "people": people}, judge="model").estimate["pass"], 2)
        0.6
    """
    if width is not None and not (isinstance(width, Real) and width > 0):
        raise AgreementError("`width` is the distance between the interval's limits, such as 0.1.", code="bad-option")
    ratings = as_ratings(data, cluster, expected=expecting(judge, panel))
    if ratings.raters is not None and len(ratings.raters) < 2:
        raise AgreementError("People checked none of these subjects, or the model labelled none.", code="one-rater")
    # A study file's interval is for agreement.
    fit = run(_Rate(judge, panel), replace(ratings, choices={}, rivals=()), categories, values)
    return replace(cast(RateResult, fit), width=width)


@dataclass(frozen=True)
class _Rate(Measure):
    """It is no agreement, so `table` and `report` do not have it."""

    name, function, in_a_sentence = "rate", "corrected_rate", "a corrected rate"
    coefficients = MappingProxyType({})
    kinds = ("nominal", "ordinal", "measurement")
    caption = "What people would have given, from a model's labels and a checked sample"
    result = RateResult

    judge: ColumnNames
    panel: ColumnNames | None

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        return fit.title

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        if ratings.sessions:
            raise AgreementError(
                "A rate takes one answer for each subject.", Remedy("Keep one session with", where=...)
            )
        if ratings.scale.kind != "measurement":
            limits.require(ratings.scale.size, limits.CROSS_TABLE_CATEGORIES, "labels")
        if _has_mean(ratings.scale):
            ratings = ratings.recoded(*ratings.scale.by_score("A mean"))
        return Setting(ratings, Nominal(ratings.scale.size), "nominal", measurements=False)

    def default_interval(self, setting: Setting) -> str:
        """The result has its own default, and falls back on this one."""
        return "wald"

    def method(self, setting: Setting) -> Method:
        ratings, scale = setting.ratings, setting.ratings.scale
        is_judge, is_member, notices = roles(ratings, self.judge, self.panel)
        if is_judge.sum() > 1:
            raise AgreementError("A rate takes one model. Name just one in `judge`.", code="bad-option")
        scores, sample = checked_scores(scale, "A mean") if _has_mean(scale) else None, Sample.of(ratings)
        model = RateModel(scale, int(is_judge.argmax()), is_member, sum(ratings.unrated.values()), scores)
        names = np.array(ratings.store.names)
        title = (
            f"the figure of {listing(names[is_member], most=6)} within each answer of {names[model.judge]}, weighted "
            "by how often that answer was given"
        )
        return Method(title, "stratified", "nominal", sample, model, [*notices, *_notices(model, sample.store)])


def _has_mean(scale: Scale) -> bool:
    are_grades = scale.numbers is not None and scale.size > 2 and scale.stated_kind != "nominal"
    return are_grades or scale.kind == "measurement" or scale.values is not None


def _notices(model: RateModel, store: Store) -> Iterator[Notice]:
    name, first = next(iter(model.rates(store).items()))
    strata = first.strata
    if (checked := strata.checked.sum()) < _FEW_CHECKS:
        sentence = f"People checked only {checked:.0f} subjects, so the interval is wide."
        yield warning("few-checks", sentence, Remedy("To see how many more it takes, give", width=...))
    if unchecked := [quote(group) for group, own in zip(first.groups, strata.checked, strict=True) if not own]:
        sentence = (
            f"Nobody checked a subject with the model's answer {listing(unchecked)}. The estimate takes those to be "
            "like the rest, and the interval allows for anything. Check some of them."
        )
        yield warning("unchecked-answer", sentence)
    if first.groups[-1] == NO_ANSWER:
        sentence = f"The model gave no answer for {strata.subjects[-1]:,.0f} of the subjects, which count as a group."
        yield note("no-answer", sentence)
        if strata.subjects[-1] == strata.checked[-1] and checked < strata.subjects.sum():
            sentence = (
                "People checked every one of these. If others that the model did not answer have no id or no row, they "
                "are not counted, and the rate is biased. Give each subject a row with its id."
            )
            yield warning("unanswered-uncounted", sentence)
    uses = tally(store, store.frequency, by_rater=True) > 0
    own = uses[model.judge] & ~uses[model.is_member].any(axis=0)
    theirs = uses[model.is_member].any(axis=0) & ~uses[model.judge]
    if model.scale.kind == "measurement" or model.scale.declared or not theirs.any():
        return
    sentence = f"Only the people give {listing(map(quote, model.scale.labels[theirs]))}."
    if own.any():
        sentence += f" Only the model gives {listing(map(quote, model.scale.labels[own]))}."
        yield warning("own-labels", sentence, Remedy("If these mean the same, read the table with", recode=...))
    elif uses[model.judge].sum() > 1 and name != MEAN:
        yield warning("own-labels", sentence, Remedy("If that means not checked, read the table with", missing=...))
