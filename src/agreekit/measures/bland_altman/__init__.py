"""Bland and Altman's limits of agreement, with Lin's concordance correlation."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from types import MappingProxyType
from typing import Any, cast

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import rank_within
from agreekit._util.text import quote, unknown
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.estimators.differences import MULTIPLIER
from agreekit.estimators.selection import Subsample, find_selection
from agreekit.inference.intervals import NORMAL
from agreekit.inference.sample import Sample
from agreekit.measures.base import Citation, Measure, Method, option, register
from agreekit.measures.bland_altman.model import PairModel
from agreekit.measures.bland_altman.result import BlandAltmanResult
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.scores import FOR_LABELS, NUMERIC_KINDS, Slots, numeric_setting, require_named_raters, scores_of
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError, refuse_unused
from agreekit.messages.notices import Notice, Remedy, warning
from agreekit.results.calls import public

TRUE_VALUES = ("varying", "constant")
# If fewer of the ratings than this have a partner in their own session, the sessions are not pairs.
_PAIRED = 0.9
_CALLED = {
    "bias": "Bias",
    "lower_limit": "Lower limit of agreement",
    "upper_limit": "Upper limit of agreement",
    "CCC": "Concordance correlation",
}


@public
def bland_altman(
    data: Any,
    *,
    log: bool = False,
    percent: bool = False,
    regress: bool = False,
    acceptable: float | None = None,
    true_value: str | None = None,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> "BlandAltmanResult":
    """The mean difference between two raters or methods, and the limits that hold 95% of their differences.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater. Differences are first minus second.
        log: Whether to work on logarithms, so that the bias and the limits are ratios.
        percent: Whether each difference is in percent of the mean of its two measurements.
        regress: Whether the bias and the limits follow the size of the measurement.
        acceptable: The greatest difference, percentage or ratio that was agreed to be acceptable, for a `verdict`.
        true_value: With sessions, "varying" compares the raters within each session, and "constant" compares their
            means. By default it is "varying" if nearly every rating has a partner in its session.
        categories: For grades that are written as text, all of them from lowest to highest.
        values: One score per category.
        cluster: A column, or one label per row, that says which rows are replicates of one subject.

    Returns:
        A `Result` with `bias`, `lower_limit`, `upper_limit` and `CCC`. With more than two raters each pair has these,
        under names such as "bias: Ann - Bo". `pairs` has a row for each pair, with its test for proportional bias.

    References:
        Bland and Altman (1986), Lancet 327, 307-310; (2007), Journal of Biopharmaceutical Statistics 17, 571-582.
        Lin (1989), Biometrics 45, 255-268.

    Example:
        >>> import agreekit as ak
        >>> fit = ak.bland_altman({"old": [10.2, 14.1, 8.3, 20.5, 12.0], "new": [11.0, 14.9, 9.6, 21.0, 13.4]})
        >>> [round(fit.estimate[name], 2) for name in ("bias", "lower_limit", "upper_limit")]
        [-0.96, -1.7, -0.22]
    """
    return cast(
        BlandAltmanResult,
        run(BlandAltman(log, percent, regress, acceptable, true_value), data, categories, values, cluster),
    )


@register
@dataclass(frozen=True)
class BlandAltman(Measure):
    """The bias and the limits of agreement between two raters or methods, with Lin's concordance."""

    name, function, in_a_sentence = "bland-altman", "bland_altman", "limits of agreement"
    # Its figures are in the unit of the ratings, and would not go into a table of coefficients.
    coefficients = MappingProxyType({})
    caption = "Bias and limits of agreement"
    tables = ("pairs", "repeatability", "regression", "by_size")
    lacks = (*FOR_LABELS, "counts", "generalize", "benchmark")
    kinds = NUMERIC_KINDS
    result = BlandAltmanResult
    citations = (
        Citation(
            "Bland & Altman, 1986",
            "Bland, J. M., & Altman, D. G. (1986). Statistical methods for assessing agreement between two methods of "
            "clinical measurement. Lancet, 327, 307-310.",
        ),
        Citation(
            "Bland & Altman, 1999",
            "Bland, J. M., & Altman, D. G. (1999). Measuring agreement in method comparison studies. Statistical "
            "Methods in Medical Research, 8, 135-160.",
        ),
        Citation(
            "Bland & Altman, 2007",
            "Bland, J. M., & Altman, D. G. (2007). Agreement between methods of measurement with multiple observations "
            "per individual. Journal of Biopharmaceutical Statistics, 17, 571-582.",
        ),
        Citation(
            "Lin, 1989",
            "Lin, L. I. (1989). A concordance correlation coefficient to evaluate reproducibility. Biometrics, 45, "
            "255-268.",
        ),
    )
    why_undefined = "the ratings do not vary"
    is_symmetric = False
    takes_unsorted = True

    log: bool = option(False, "Work on logarithms, so that the bias and the limits are ratios.", label="Ratios")
    percent: bool = option(
        False, "Give each difference in percent of the mean of its two measurements.", label="Percentages"
    )
    regress: bool = option(
        False, "Let the bias and the limits follow the size of the measurement.", label="Limits by size"
    )
    acceptable: float | None = option(
        None, "Give a verdict against this greatest difference, percentage or ratio.", label="Acceptable difference"
    )
    true_value: str | None = option(
        None,
        "With sessions, a varying one compares the raters within each session, and a constant one their means.",
        choices=TRUE_VALUES,
        unset="Not stated",
    )

    def __post_init__(self) -> None:
        if self.true_value not in (None, *TRUE_VALUES):
            raise AgreementError(unknown("kind of true value", self.true_value, TRUE_VALUES), code="bad-option")
        if self.log and self.percent:
            raise AgreementError("`log` gives ratios and `percent` percentages. Leave one out.", code="bad-option")
        if self.acceptable is not None and not (
            isinstance(self.acceptable, Real) and int(self.log) < float(self.acceptable) < math.inf
        ):
            what = "a ratio above 1, such as 1.2" if self.log else "a difference above 0"
            raise AgreementError(f"`acceptable` takes {what}, not {self.acceptable!r}.", code="bad-option")

    @classmethod
    def called(cls, fit: Result, name: str) -> str:
        figure, colon, pair = name.partition(":")
        return _CALLED[figure] + colon + pair

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        if name.startswith("CCC"):
            return "Lin's concordance correlation coefficient (Lin, 1989)"
        model = cast(BlandAltmanResult, fit)._model
        year = 1999 if model.regress else 2007 if len(fit._evidence.sample.store.names) > len(model.raters) else 1986
        return (
            f"the bias and the limits of agreement (Bland & Altman, {year}): {fit.title.removeprefix('Bland-Altman ')}"
        )

    @property
    def minds_skew(self) -> bool:
        return not (self.log or self.percent)

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        require_named_raters(ratings, "A Bland-Altman analysis")
        return numeric_setting(ratings, "A Bland-Altman analysis")

    def default_interval(self, setting: Setting) -> str:
        return NORMAL

    def method(self, setting: Setting) -> Method:
        ratings, raters, scores = _with_replicates(setting.ratings), setting.ratings.store.names, scores_of(setting)
        if ratings.sessions is None:
            refuse_unused("ratings in sessions", true_value=self.true_value)
        slots, pairs, remedy = Slots.of(ratings), math.comb(len(raters), 2), Remedy("Pick fewer with", raters=...)
        limits.require(pairs, limits.COMPARED_PAIRS, "pairs of raters", "`icc()` takes any number.", remedy)
        limits.require(
            16 * pairs * slots.sessions * slots.ratings.store.rows, limits.CELLS, "cells in memory", "", remedy
        )
        if (self.log or self.percent) and scores.min() <= 0:
            what, name = ("Ratios", "log") if self.log else ("Percentages", "percent")
            raise AgreementError(
                f"{what} need positive ratings, but one is {scores.min():g}. Leave out `{name}`.", code="bad-option"
            )
        sample = Sample.of(slots.ratings)
        rated = (sample.store.grid() < sample.store.categories).reshape(len(raters), slots.sessions, -1)
        partnered = (rated * (rated.sum(axis=0) > 1)).sum() / (rated * (rated.any(axis=1).sum(axis=0) > 1)).sum().clip(
            1
        )
        are_pairs = (
            slots.sessions == 1 or ratings is not setting.ratings or (partnered >= _PAIRED and not ratings.replicates)
        )
        paired = bool(are_pairs if self.true_value is None else self.true_value == "varying")
        if self.regress and not paired:
            raise AgreementError(
                "Limits that follow the size need pairs of measurements, and here each rater's mean is compared.",
                Remedy("To compare the raters within each session, add", true_value="varying"),
                code="bad-option",
            )
        what = "ratios" if self.log else "differences in percent of the mean" if self.percent else "differences"
        title = f"Bland-Altman {what}, limits at {MULTIPLIER} standard deviations"
        if self.regress:
            title += ", regressed on the size"
        if len(raters) == 2:
            title += f", {raters[0]} {'over' if self.log else 'minus'} {raters[1]}"
        if slots.sessions > 1:
            title += ", for single measurements " + ("in one session" if paired else "of a constant true value")
        model = PairModel(scores, raters, paired, self.log, self.percent, self.regress, self.acceptable)
        return Method(title, "bland_altman", "quadratic", sample, model, _if_selected(setting))


def _with_replicates(ratings: Ratings) -> Ratings:
    """A cluster of rows is a subject with several pairs of measurements, if there are enough of them for limits."""
    identity = ratings.identity
    if identity.clusters is None or identity.sessions is not None:
        return ratings
    names, cluster = np.unique(identity.clusters, return_inverse=True)
    if len(names) < 3:
        return ratings
    turn = rank_within(cluster, np.arange(len(cluster)))
    return replace(ratings, identity=replace(identity, subjects=identity.clusters, sessions=turn))


def _if_selected(setting: Setting) -> list[Notice]:
    store = setting.ratings.store
    found = not store.complete and find_selection(
        Subsample.of(store, Sample.of(setting.ratings).cluster_codes), scores_of(setting)
    )
    if not found:
        return []
    sentence = (
        f"Whether others measured a subject depends on the value that {quote(found.rater)} got. Only subjects that "
        "both raters measured are used, so regression to the mean may distort the bias, the limits and the CCC. "
        "`icc()` uses every rating and allows for this."
    )
    return [warning("gaps-follow-ratings", sentence)]
