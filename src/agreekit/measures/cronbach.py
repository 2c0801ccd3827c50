"""Cronbach's alpha. Items take the place of raters."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np

from agreekit._util.arrays import Floats
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.data.store import Store
from agreekit.estimators import named_estimator
from agreekit.estimators.advice import Task
from agreekit.estimators.base import Estimator, Observed
from agreekit.estimators.pairwise_covariance import covariance_from_sums, trace_and_total
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, chance_corrected_each
from agreekit.inference.from_sums import TRUSTED, FromSums
from agreekit.inference.sample import Sample
from agreekit.kernels.losses import Quadratic
from agreekit.measures.base import Citation, Measure, Measured, Method, Model, option, register
from agreekit.measures.coefficients import KappaModel
from agreekit.measures.prepare import gap_notices
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.scores import FOR_LABELS
from agreekit.measures.setting import Setting, setting_for
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Notice, note
from agreekit.reading.api import Expected
from agreekit.results.calls import public

CRONBACH_ESTIMATORS = ("pairwise", "cat_fiml", "nt_fiml")

_Number = TypeVar("_Number", Statistic, Floats)


@public
def cronbach_alpha(
    data: Any,
    *,
    estimator: str | Estimator = "pairwise",
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> Result:
    """Cronbach's alpha, with a standard error.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per item.
        estimator: How missing answers are handled: pairwise, cat_fiml or nt_fiml.
        categories: The whole scale in order.
        values: One score per category.
        cluster: A column, or one label per row, that groups subjects which are not independent.

    Returns:
        A `Result` with the coefficient "alpha".

    Example:
        >>> import agreekit as ak
        >>> round(float(ak.cronbach_alpha({"q1": [1, 2, 3, 4], "q2": [2, 1, 4, 3]})), 3)
        0.75
    """
    return run(Cronbach(estimator), data, categories, values, cluster)


@register
@dataclass(frozen=True)
class Cronbach(Measure):
    """Cronbach's alpha. The items take the place of raters."""

    name, function, in_a_sentence = "cronbach", "cronbach_alpha", "Cronbach's alpha"
    coefficients = MappingProxyType({"Cronbach": None})
    caption = "Internal consistency"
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

    estimator: str | Estimator = option("pairwise", f"How gaps are handled: {', '.join(CRONBACH_ESTIMATORS)}.")

    @classmethod
    def called(cls, fit: Result, name: str) -> str:
        return cls.in_a_sentence

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        return "Cronbach's alpha (Cronbach, 1951)"

    @property
    def takes_unsorted(self) -> bool:
        return True

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        if ratings.raters is None:
            raise AgreementError(
                "Cronbach's alpha needs to know which item each answer belongs to, and counts do not say.",
                code="needs-raters",
            )
        ratings.scale.scores("Cronbach's alpha")
        return setting_for(ratings, "quadratic")

    def default_interval(self, setting: Setting) -> str:
        return "log"

    def method(self, setting: Setting) -> Method:
        estimator = named_estimator(self.estimator, CRONBACH_ESTIMATORS)
        assert estimator is not None
        sample, name = Sample.of(setting.ratings), estimator.name
        task = Task(sample.stores, "quadratic", 2, setting.measurements, CRONBACH_ESTIMATORS)
        with task.advising(estimator):
            estimator.check_input(sample.store, "quadratic")
        model = _CronbachModel(KappaModel(estimator, setting.kernel, setting.measurements))
        cautions = gap_notices(sample, setting.kernel.loss, estimator, task)
        return Method(f"Cronbach's alpha, {name} estimator", name, "quadratic", sample, model, cautions)


@dataclass(frozen=True)
class _CronbachModel(Model):
    quadratic: KappaModel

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
        items = len(store.names)
        if not self.quadratic.estimator.likelihood:
            assert isinstance(self.quadratic.kernel, Quadratic)
            alpha = Coefficient(_alpha(items, *trace_and_total(store, self.quadratic.kernel.scores)))
            return Measured({"alpha": alpha}, notices=_if_negative(alpha))
        observed = self.quadratic.observe(store)
        alpha = Coefficient(
            _alpha(items, *_trace_and_total_of(observed)),
            equally_likely=lambda: [_alpha(items, *_trace_and_total_of(other)) for other in observed.equally_likely()],
        )
        return Measured({"alpha": alpha}, math.nan, (*observed.notices, *_if_negative(alpha)), observed.convergence)


def _if_negative(alpha: Coefficient) -> tuple[Notice, ...]:
    sentence = (
        "A negative alpha means that items run against each other. Reverse the scores of those that are worded the "
        "other way."
    )
    return (note("negative-alpha", sentence),) if alpha.statistic.value < 0 else ()


def _alpha(items: int, trace: Statistic, total: Statistic) -> Statistic:
    return chance_corrected(*_parts(items, trace, total))


def _parts(items: int, trace: _Number, total: _Number) -> tuple[_Number, _Number]:
    """The D and E that write R / (R - 1) * (1 - trace / total) as 1 - D/E."""
    return trace * items - total, total * (items - 1)


def _trace_and_total_of(observed: Observed) -> tuple[Statistic, Statistic]:
    """The items' mean squared difference and their margins fix both, so kappa's estimators serve as they are."""
    assert isinstance(observed.kernel, Quadratic)
    powers = observed.kernel.powers
    _, mean, square = (observed.margins @ powers).T
    items, offset = len(mean), mean - mean.mean()

    def of_moments(value: float, on_mean: Floats, on_square: Floats) -> Statistic:
        constant = -on_mean * mean - on_square * square
        return observed.of_margins(value, np.stack([constant, on_mean, on_square], axis=1) @ powers.T)

    trace = of_moments(float((square - mean**2).sum()), -2 * mean, np.ones(items))
    spread_of_means = of_moments(float(offset @ offset), 2 * offset, np.zeros(items))
    return trace, (trace + spread_of_means) * items - observed.disagreement * (items * (items - 1) / 2)
