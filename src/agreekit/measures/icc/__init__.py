"""Intraclass correlations."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, cast

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import renumber
from agreekit._util.text import joined, quote, unknown
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.data.store import Store
from agreekit.estimators.base import subjects_with
from agreekit.estimators.missingness import Gaps
from agreekit.estimators.nt_fiml_cs import NtFIMLCS
from agreekit.estimators.overlap import groups_apart
from agreekit.estimators.variances.patterns import FEWER
from agreekit.inference.mean_squares import RATER, SESSION
from agreekit.inference.sample import Sample
from agreekit.measures.base import Measure, Method, option, register
from agreekit.measures.icc import words
from agreekit.measures.icc.forms import FORMS
from agreekit.measures.icc.model import Compared, IccModel
from agreekit.measures.icc.result import IccResult
from agreekit.measures.prepare import gaps_of
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.scores import FOR_LABELS, NUMERIC_KINDS, Slots, numeric_setting, scores_of
from agreekit.measures.second_reading import if_not_normal, weighted
from agreekit.measures.setting import Setting
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.results.calls import public

ICC_ESTIMATORS = ("auto", "reml", "two_phase")


@public
def icc(
    data: Any,
    *,
    estimator: str = "auto",
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> IccResult:
    """The intraclass correlations of measurements, with the variances behind them and the measurement error.

    Complete data get the analysis of variance. With gaps, REML uses every rating.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater.
        estimator: With gaps, "reml", or "two_phase" to weight for a second reader. By default a test chooses.
        categories: For grades that are written as text, all of them from lowest to highest.
        values: One score per category.
        cluster: A column, or one label per row, that groups subjects which are not independent.

    Returns:
        An `IccResult` with ICC(A,1), which is the headline, ICC(C,1), ICC(1,1) and their three forms for the mean of k
        raters. With sessions it has `between` and `within` in place of the one-way forms. It also has `variances`,
        `sem`, `mdc` and `f_tests`, and with sessions `sem_within` and `mdc_within`.

    References:
        Shrout and Fleiss (1979), Psychological Bulletin 86, 420-428. McGraw and Wong (1996), Psychological Methods 1,
        30-46.

    Example:
        >>> import agreekit as ak
        >>> fit = ak.icc({"Ann": [10.2, 14.1, 8.3, 20.5, 12.0], "Bo": [11.0, 14.9, 9.6, 21.0, 13.4]})
        >>> round(fit.estimate["ICC(A,1)"], 3), round(fit.estimate["ICC(C,1)"], 3)
        (0.976, 0.997)
    """
    return cast(IccResult, run(Icc(estimator), data, categories, values, cluster))


@register
@dataclass(frozen=True)
class Icc(Measure):
    """Intraclass correlations of measurements, with the measurement error (SEM and MDC)."""

    name, function, in_a_sentence = "icc", "icc", "the ICC"
    coefficients = MappingProxyType({"ICC": None} | {name: name for name, form in FORMS.items() if form.also_called})
    default_for = ("measurement",)
    caption = "Intraclass correlations"
    meaning = (
        "An ICC of 1 is perfect agreement. It also grows with the spread of the subjects, which the error does not."
    )
    tables = ("error", "tests", "means")
    lacks = FOR_LABELS
    within = "within"
    kinds = NUMERIC_KINDS
    result = IccResult
    citations = words.CITATIONS
    takes_unsorted = True
    in_words = staticmethod(words.in_words)
    method_sentences = staticmethod(words.method_sentences)
    section = staticmethod(words.section)

    estimator: str = option("auto", "How gaps are handled.", choices=ICC_ESTIMATORS)

    def __post_init__(self) -> None:
        if self.estimator not in ICC_ESTIMATORS:
            raise AgreementError(unknown("estimator", self.estimator, ICC_ESTIMATORS), code="bad-option")

    @classmethod
    def takes(cls, name: str, value: Any) -> bool:
        return name == "estimator" and value in ICC_ESTIMATORS

    @classmethod
    def called(cls, fit: Result, name: str) -> str:
        return name if FORMS[name].also_called else f"ICC({name})"

    @classmethod
    def footnote(cls, fit: Result, name: str) -> str:
        return f"{cls.called(fit, name)}, the intraclass correlation {words.model_of(name)}"

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        return numeric_setting(ratings, "An intraclass correlation")

    def method(self, setting: Setting) -> Method:
        ratings, slots = setting.ratings, Slots.of(setting.ratings)
        sample = Sample.of(slots.ratings)
        store, notices = sample.store, list[Notice]()
        subjects_with(store, 2)
        of_one_rater = ratings.identity.subjects is not None and ratings.sessions is None
        model = IccModel(
            scores_of(setting),
            slots.raters,
            slots.sessions,
            ratings.replicates,
            of_one_rater=of_one_rater,
            nested=(SESSION,) if slots.has_own_sessions else (),
        )
        if store.raters is not None and (slots.sessions > 1 or not store.complete):
            model, notices = _for_design(model, store, ratings)
        # With sessions, a score may decide both who else measures and whether the subject comes back.
        gaps = Gaps() if store.complete else gaps_of(sample, setting.kernel.loss, NtFIMLCS())
        may_weight = model.sessions == 1 < model.raters
        if self.estimator == "two_phase" and not store.complete:
            if not may_weight:
                raise AgreementError("The two_phase estimator takes named raters and no sessions.", code="bad-option")
            model = replace(model, is_weighted=True)
        elif self.estimator == "auto" and gaps.rater and may_weight and (found := weighted(setting, sample, gaps)):
            model, notices = replace(model, is_weighted=True), [*notices, found[1]]
        elif self.estimator == "auto" and gaps.rater:
            accept = Remedy("To accept that model, use `icc()` with", estimator="reml")
            notices += if_not_normal(replace(setting, ratings=slots.ratings), gaps, ratings.raters or (), accept)
        if facets := [quote(name) for name, _ in ratings.identity.facets[1:]]:
            sentence = (
                f"The ICC is for one score at one level of {joined(facets)}, whose differences count as differences "
                "between subjects. For the reliability of a subject's mean score, use `gstudy()`."
            )
            notices.append(note("has-facets", sentence))
        estimator = model.estimator(store)
        way = "weighted ANOVA (two_phase)" if model.is_weighted else estimator.upper()
        title = f"{'two' if model.raters > 1 else 'one'}-way intraclass correlations, by {way}"
        if model.sessions > 1:
            title += f", with the sessions as {'unlinked repeats' if model.replicates else 'occasions'}"
        return Method(title, estimator, "quadratic", sample, model, notices, gaps_p_value=gaps.p_value)


def _for_design(model: IccModel, store: Store, ratings: Ratings) -> tuple[IccModel, list[Notice]]:
    row, rater, _ = store.entries()
    if model.sessions > 1:
        cells, cell = renumber(row.astype(np.int64) * model.raters + rater // model.sessions, store.rows * model.raters)
        (row, rater), repeats = np.divmod(cells, model.raters), np.bincount(cell)
        together = len(cells) / store.subjects if model.replicates else Sample.of(ratings).ratings_each
        within = Compared(len(np.unique(row[repeats > 1])), max(float(repeats.mean()), 2))
        between = Compared(ratings.compared_count, max(together, 2))
        model = replace(model, between=between, within=within if within.subjects else None)
        if not between.subjects and len(cells) > store.rows:
            sentence = (
                "No two raters share a session, so their disagreement cannot be told from a change in the subject."
            )
            remedy = Remedy("If the sessions are only repeats of an unchanged subject, add", replicates=True)
            return model, [warning("sessions-apart", sentence, remedy)]
    loads = np.bincount(rater, store.frequency[row])
    if loads.max() == 1:
        groups, is_linked = store.rows, False
    else:
        limits.require(model.raters, limits.CROSSED_RATERS, "raters in a model of their levels", "", FEWER)
        groups, is_linked = groups_apart(row, rater, model.raters)
    # The degrees of freedom that the subjects' and the raters' levels leave over.
    if loads.sum() - store.subjects - model.raters + groups < 1:
        sentence = "The raters rated too few subjects each to tell their levels from error, so "
        if model.sessions > 1:
            nested = replace(model, nested=(*model.nested, RATER))
            return nested, [note("one-way-only", f"{sentence}agreement and consistency are the same.")]
        return IccModel(model.scores, 1), [note("one-way-only", f"{sentence}only the one-way forms exist.")]
    if is_linked:
        return model, []
    sentence = (
        f"The raters fall into {groups:,} groups that share no subject, so a group's level cannot be told from that of "
        "its subjects. "
    )
    if model.sessions > 1:
        sentence += (
            "Each subject's raters were taken as its own, as in a one-way model. For each group apart, use `by`."
        )
        return replace(model, nested=(*model.nested, RATER)), [warning("raters-not-linked", sentence)]
    sentence += "Use the one-way forms, or analyse each group apart with `by`."
    return replace(model, is_linked=False), [warning("raters-not-linked", sentence)]
