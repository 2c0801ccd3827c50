"""Cronbach's alpha. Items take the place of raters."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np

from agreekit._util.arrays import Floats, distinct_values, ratio
from agreekit._util.text import joined, listing, quote
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Scale, Values
from agreekit.data.store import Store
from agreekit.estimators import named_estimator
from agreekit.estimators.advice import Task
from agreekit.estimators.base import Estimator, Observed
from agreekit.estimators.pairwise_covariance import covariance_from_sums, pairwise_moments, trace_and_total
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, chance_corrected_each
from agreekit.inference.from_sums import TRUSTED, FromSums
from agreekit.inference.intervals import student
from agreekit.inference.sample import Sample
from agreekit.kernels.losses import Quadratic
from agreekit.measures.base import Citation, Measure, Measured, Method, Model, option, register
from agreekit.measures.coefficients import KappaModel
from agreekit.measures.prepare import gap_notices
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.scores import FOR_LABELS
from agreekit.measures.setting import Setting, setting_for
from agreekit.messages.errors import AgreementError, NotIdentifiedError
from agreekit.messages.notices import Notice, Remedy, note, warning
from agreekit.reading.api import Expected
from agreekit.reading.table import ColumnNames, chosen
from agreekit.results.calls import public
from agreekit.results.report import Report, Table

CRONBACH_ESTIMATORS = ("pairwise", "cat_fiml", "nt_fiml")

_SHOWN_ITEMS = 50
_Number = TypeVar("_Number", Statistic, Floats)


@public
def cronbach_alpha(
    data: Any,
    *,
    estimator: str | Estimator = "pairwise",
    reverse: ColumnNames | None = None,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> Result:
    """Cronbach's alpha, with a standard error.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per item.
        estimator: How missing answers are handled: pairwise, cat_fiml or nt_fiml.
        reverse: The items that are worded the other way, as names or a glob. Their scores are reversed first.
        categories: The whole scale in order.
        values: One score per category.
        cluster: A column, or one label per row, that groups subjects which are not independent.

    Returns:
        A `Result` with the coefficient "alpha". Its table `items` has each item's correlation with the sum of the
        others, and alpha without it.

    Example:
        >>> import agreekit as ak
        >>> round(float(ak.cronbach_alpha({"q1": [1, 2, 3, 4], "q2": [2, 1, 4, 3]})), 3)
        0.75
    """
    return run(Cronbach(estimator, reverse), data, categories, values, cluster)


@dataclass(frozen=True, repr=False, eq=False)
class CronbachResult(Result):
    """A `Result` whose `tables` also have the `items`."""

    def to_report(self, level: float = 0.95, method: str | None = None, **options: Any) -> Report:
        report, store = super().to_report(level, method, **options), self._evidence.sample.store
        try:
            shared, means, covariance = pairwise_moments(store, self._given.scale.scores("An item's mean"))
        except NotIdentifiedError:
            # A likelihood can do without some pairs of items, and this table cannot.
            return report
        own, size = covariance.diagonal(), len(covariance)
        with_rest = covariance.sum(axis=1) - own
        of_rest = covariance.sum() - 2 * with_rest - own
        without = chance_corrected_each(*_parts(size - 1, own.sum() - own, of_rest), 0.0)[0]
        correlations = ratio(with_rest, np.sqrt(np.maximum(own * of_rest, 0)), math.nan)
        sds = np.sqrt(np.maximum(own, 0) * shared.diagonal() / (shared.diagonal() - 1))
        columns = shared.diagonal().round().astype(int), means.diagonal(), sds, correlations, without
        items = Table(
            ("item", "answers", "mean", "sd", "correlation_with_rest", "alpha_without"),
            list(zip(store.names, *(column.tolist() for column in columns), strict=True)),
            caption="Items",
        )
        return replace(
            report.adding({}, {"items": items.records()}, items=items),
            overview=[*report.shown, items.head(_SHOWN_ITEMS)],
        )


@register
@dataclass(frozen=True)
class Cronbach(Measure):
    """Cronbach's alpha. The items take the place of raters."""

    name, function, in_a_sentence = "cronbach", "cronbach_alpha", "Cronbach's alpha"
    coefficients = MappingProxyType({"Cronbach": None})
    caption = "Internal consistency"
    result = CronbachResult
    tables = ("items",)
    lacks = (*FOR_LABELS, "counts")
    kinds = ("nominal", "ordinal", "measurement")
    citations = (
        Citation(
            "Cronbach, 1951",
            "Cronbach, L. J. (1951). Coefficient alpha and the internal structure of tests. Psychometrika, 16, "
            "297-334.",
        ),
    )
    expected = Expected(items=True)
    why_undefined = "the total score does not vary"

    estimator: str | Estimator = option("pairwise", "How gaps are handled.", choices=CRONBACH_ESTIMATORS)
    reverse: ColumnNames | None = option(
        None, "The items that are worded the other way.", label="Reversed items", form="raters"
    )

    @classmethod
    def called(cls, fit: Result, name: str) -> str:
        return cls.in_a_sentence

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        reversed_items = fit.title.partition(" estimator")[2]
        return f"Cronbach's alpha (Cronbach, 1951){reversed_items}"

    @property
    def takes_unsorted(self) -> bool:
        return self.reverse is None

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        if ratings.raters is None:
            raise AgreementError(
                "Cronbach's alpha needs to know which item each answer belongs to, and counts do not say.",
                code="needs-raters",
            )
        ratings.scale.scores("Cronbach's alpha")
        return setting_for(ratings if self.reverse is None else _reversed(ratings, self.reverse), "quadratic")

    def default_interval(self, setting: Setting) -> str:
        return "log"

    def method(self, setting: Setting) -> Method:
        estimator = named_estimator(self.estimator, CRONBACH_ESTIMATORS)
        assert estimator is not None
        sample, name = Sample.of(setting.ratings), estimator.name
        task = Task(sample.stores, "quadratic", 2, setting.measurements, CRONBACH_ESTIMATORS)
        with task.advising(estimator):
            estimator.check_input(sample.store, "quadratic")
        items = sample.store.names
        flipped = () if self.reverse is None else tuple(compress(items, chosen(self.reverse, items, "item")))
        model = _CronbachModel(KappaModel(estimator, setting.kernel, setting.measurements), flipped)
        cautions = gap_notices(sample, setting.kernel.loss, estimator, task)
        title = f"Cronbach's alpha, {name} estimator" + (f", with {joined(flipped)} reversed" if flipped else "")
        return Method(title, name, "quadratic", sample, model, cautions)


def _reversed(ratings: Ratings, items: ColumnNames) -> Ratings:
    """A score x becomes least + greatest - x, which on a scale with even steps is the label opposite it."""
    store, scores = ratings.store, ratings.scale.scores("Reversing an item")
    values, codes = distinct_values(np.concatenate([scores, (scores.min() + scores.max() - scores).round(12)]))
    row, item, code = store.entries()
    code = codes[code + len(scores) * chosen(items, store.names, "item")[item]]
    scale = Scale(values, ratings.scale.declared, ordered=True, stated_kind=ratings.scale.stated_kind)
    return replace(
        ratings, scale=scale, stores=(Store.from_entries(row, item, code, store.frequency, len(values), store.names),)
    )


@dataclass(frozen=True)
class _CronbachModel(Model):
    quadratic: KappaModel
    reversed_items: tuple[str, ...]

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        task = Task(stores, "quadratic", 2, self.quadratic.measurements, CRONBACH_ESTIMATORS)
        with task.advising(self.quadratic.estimator):
            measured = self._measure(stores[0])
        return replace(measured, notices=tuple(map(task.workable, measured.notices)))

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]] | None:
        store, estimator = stores[0], self.quadratic.estimator
        assert isinstance(self.quadratic.kernel, Quadratic)
        if estimator.likelihood and not store.complete:
            return None

        def alphas(covariances: Floats) -> dict[str, Floats]:
            parts = _parts(len(store.names), covariances.trace(axis1=1, axis2=2), covariances.sum(axis=(1, 2)))
            return {"alpha": chance_corrected_each(*parts, TRUSTED)[0]}

        sums = covariance_from_sums(store, self.quadratic.kernel.scores)
        return None if sums is None else sums.then(alphas)

    def _measure(self, store: Store) -> Measured:
        assert isinstance(self.quadratic.kernel, Quadratic)
        items, scores = len(store.names), self.quadratic.kernel.scores
        if not self.quadratic.estimator.likelihood:
            moments = pairwise_moments(store, scores)
            alpha = Coefficient(_alpha(items, *trace_and_total(store, scores, moments)))
            return Measured({"alpha": alpha}, notices=self._opposed(store, moments))
        observed = self.quadratic.observe(store)
        alpha = Coefficient(
            _alpha(items, *_trace_and_total_of(observed)),
            equally_likely=lambda: [_alpha(items, *_trace_and_total_of(one)) for one in observed.equally_likely()],
        )
        notices = observed.notices
        with suppress(NotIdentifiedError):
            notices += self._opposed(store, pairwise_moments(store, scores))
        return Measured({"alpha": alpha}, math.nan, notices, observed.convergence)

    def _opposed(self, store: Store, moments: tuple[Floats, Floats, Floats]) -> tuple[Notice, ...]:
        """The items on the smaller side of the first principal component, if they clearly run against the others.

        An item's correlation with all the rest would not do: with half of the items reversed, every one is near 0.
        """
        shared, _, covariance = moments
        if covariance.min() >= 0:
            return ()
        sds = np.sqrt(np.maximum(covariance.diagonal(), 0))
        correlation = ratio(covariance, np.outer(sds, sds))
        loadings = np.linalg.eigh(correlation)[1][:, -1]
        is_main = loadings * np.sign(np.sign(loadings).sum() or loadings[0]) > 0
        with_main = ratio(correlation @ is_main, math.sqrt(max(is_main @ correlation @ is_main, 0)))
        # Under no correlation, r has a standard deviation of 1 / sqrt(n - 1). The test is one-sided, over all items.
        is_opposed = ~is_main & (with_main * np.sqrt(shared.diagonal() - 1) < -student(1 - 0.1 / len(sds), math.inf))
        if not is_opposed.any():
            sentence = "A negative alpha means that some items run against each other. See the table of items."
            return (note("negative-alpha", sentence),) if covariance.sum() < covariance.trace() else ()
        names = list(compress(store.names, is_opposed))
        sentence = (
            f"The scores of {listing(map(quote, names), most=20)} run against those of the other items, which lowers "
            "alpha."
        )
        mended = list(compress(store.names, is_opposed ^ np.isin(store.names, self.reversed_items)))
        remedy = Remedy("If they are worded the other way, use", reverse=mended)
        return (
            warning(
                "opposed-items", sentence + ("" if mended else " Leave out `reverse`."), *([remedy] if mended else [])
            ),
        )


def _alpha(items: int, trace: Statistic, total: Statistic) -> Statistic:
    return chance_corrected(*_parts(items, trace, total))


def _parts(items: int, trace: _Number, total: _Number) -> tuple[_Number, _Number]:
    """The D and E that write R / (R - 1) * (1 - trace / total) as 1 - D/E."""
    return trace * items - total, total * (items - 1)


def _trace_and_total_of(observed: Observed) -> tuple[Statistic, Statistic]:
    """The items' mean squared difference and their margins fix both, so kappa's estimators serve as they are."""
    items, (trace, spread_of_means) = len(observed.margins), observed.sums_of_squares()
    return trace, (trace + spread_of_means) * items - observed.disagreement * (items * (items - 1) / 2)
