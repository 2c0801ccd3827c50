"""Chance-corrected agreement: Conger, Fleiss, Brennan-Prediger and Gwet."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Self

from agreekit._util.text import quote
from agreekit.data.ratings import Ratings
from agreekit.data.scale import KINDS, Values
from agreekit.data.store import Store
from agreekit.estimators import ESTIMATORS, named_estimator
from agreekit.estimators.advice import Task
from agreekit.estimators.base import Estimator, Observed
from agreekit.estimators.pooled import FleissCuzick
from agreekit.inference.sample import Sample
from agreekit.kernels.chance import CHANCE_MODELS
from agreekit.kernels.weights import WEIGHTS, Weight, needs_order, weight_name
from agreekit.measures.base import Measure, Method, Section, option, register
from agreekit.measures.coefficients import KappaModel
from agreekit.measures.kappa import words
from agreekit.measures.kappa.default_estimator import Choice, default_estimator
from agreekit.measures.kappa.vector import FeatureWeights, VectorModel, feature_shares
from agreekit.measures.lists import ListsAs, partial_overlap
from agreekit.measures.near_misses import taken_as_codes
from agreekit.measures.prepare import gap_notices
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.setting import Setting, setting_for
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.messages.options import BY_SCALE
from agreekit.reading.lazy.ratings import LazyRatings
from agreekit.results.calls import public

_LIKELIHOODS = [name for name, kind in ESTIMATORS.items() if kind.likelihood]
WEIGHT_OF_KIND: dict[str | None, str] = {"nominal": "nominal", "ordinal": "linear", "measurement": "quadratic"}
_FOR_NUMBERS = (
    Remedy("For measurements, use", weight="quadratic"),
    Remedy("For grades, use", weight="linear"),
    Remedy("For codes, use", weight="nominal"),
)


@public
def kappa(
    data: Any,
    *,
    estimator: str | Estimator = "auto",
    weight: Weight | None = None,
    g: int = 2,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
    feature_weights: FeatureWeights | None = None,
) -> Result:
    """Every kappa coefficient that is defined for the ratings, with standard errors.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater.
        estimator: How missing ratings are handled: a name, or an object that carries its own settings.
        weight: How much two labels disagree: a name, a square matrix, or a function of two labels. By default it
            follows a stated kind of scale, and is otherwise nominal.
        g: How many raters are compared at a time.
        categories: The whole scale in order, unused categories included.
        values: One score per category.
        cluster: A column, or one label per row, that groups subjects which are not independent.
        feature_weights: For vector ratings, a weight for each feature, as a list or by name.

    Returns:
        A `Result` with those of Conger (Cohen), Fleiss (Scott), Brennan-Prediger and Gwet that apply.

    Example:
        >>> import agreekit as ak
        >>> fit = ak.kappa({"Ann": ["yes", "no", "no", "yes"], "Bo": ["yes", "no", "yes", "yes"]})
        >>> fit.headline, float(fit), fit.exact_agreement
        ('Conger', 0.5, 0.75)
    """
    return run(Kappa(estimator, weight, g, feature_weights), data, categories, values, cluster)


@dataclass(frozen=True)
class _Advising(KappaModel):
    """Its errors and notices name only estimators that take these ratings."""

    weight: str
    choices: Sequence[str] | None
    # A fit that was made to choose the estimator. It is handed out once, so that a result does not hold its memory.
    fitted: list[tuple[Store, Observed]]

    def observe(self, store: Store) -> Observed:
        task = Task((store,), self.weight, self.kernel.g, self.measurements, self.choices)
        is_fitted = self.fitted and self.fitted[0][0] is store
        with task.advising(self.estimator):
            observed = self.fitted.pop()[1] if is_fitted else super().observe(store)
        return replace(observed, notices=tuple(map(task.workable, observed.notices))) if observed.notices else observed


@register
@dataclass(frozen=True)
class Kappa(Measure):
    """Conger (Cohen), Fleiss (Scott), Brennan-Prediger and Gwet coefficients."""

    name = function = "kappa"
    in_a_sentence = "the kappas"
    coefficients = MappingProxyType({name: name for name in CHANCE_MODELS} | {"kappa": None})
    kinds = (*KINDS, "objects")
    default_for = ("nominal", "ordinal", "objects")
    citations = words.CITATIONS
    meaning = "A kappa of 0 is what chance gives, and 1 is perfect agreement."

    estimator: str | Estimator = option("auto", "How gaps are handled.", choices=("auto", *ESTIMATORS))
    weight: Weight | None = option(
        None,
        "How much credit a near miss gets.",
        label="Weights",
        unset=BY_SCALE,
        choices=(*WEIGHTS, "rms"),
        typed="The last is for vector ratings. Or name a file with a square matrix of losses or weights.",
    )
    g: int = option(2, "How many raters are compared at a time.", label="Raters at a time", unset="2")
    feature_weights: FeatureWeights | None = option(
        None, "For vector ratings, each feature's weight: left=2,right=1.", form="amounts"
    )
    # False for analyses of the ratings as given: "auto" then warns of gaps that follow the ratings.
    models_gaps: bool = True
    headline_only: bool = False

    def __post_init__(self) -> None:
        if self.weight is None and (named := self._named) is not None:
            object.__setattr__(self, "weight", named.only_weight)

    @property
    def _named(self) -> Estimator | None:
        """None stands for "auto"."""
        return None if self.estimator == "auto" else named_estimator(self.estimator)

    @classmethod
    def suited(cls, kind: str, **options: Any) -> Self:
        own = cls(**options)
        return replace(own, weight=WEIGHT_OF_KIND.get(kind)) if own.weight is None else own

    def completed(self, saved: Mapping[str, Any]) -> Self:
        weight = saved.get("weight") if self.weight is None and saved.get("weight") in WEIGHTS else self.weight
        estimator = saved.get("estimator", "auto") if self.estimator == "auto" else self.estimator
        return replace(self, weight=weight, estimator=estimator)

    called = staticmethod(words.called)
    in_words = staticmethod(words.in_words)

    @classmethod
    def footnote(cls, fit: Result, name: str) -> str:
        extended = "Conger's kappa (Cohen's kappa extended to more than two raters)"
        return super().footnote(fit, name).replace("Conger's kappa", extended)

    @classmethod
    def section(cls, fit: Result, level: float, is_alone: bool) -> Section:
        return words.section(fit, level) if is_alone else Section([])

    def _weight_is(self, *names: str) -> bool:
        return isinstance(self.weight, str) and self.weight.lower() in names

    @property
    def takes_unsorted(self) -> bool:
        return self._weight_is("quadratic", "rms")

    @property
    def compares_lists(self) -> ListsAs | None:
        return "whole" if self._weight_is("nominal", "identity") or callable(self.weight) else None

    def reduce(self, lazy: LazyRatings) -> Ratings:
        if self._named is None:
            return lazy.reduced_for_default(2 if self._weight_is("quadratic", "rms") else self.g)
        return lazy.reduced(by_rater=not isinstance(self._named, FleissCuzick))

    def for_grades(self) -> tuple[Measure, Remedy]:
        return replace(self, weight="linear"), Remedy("If they are grades, use", weight="linear")

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        self._check_vector_options(ratings)
        weight = "quadratic" if self._weight_is("rms") else self.weight
        if weight is None:
            weight = WEIGHT_OF_KIND.get(ratings.scale.stated_kind)
        if weight is not None:
            if needs_order(name := weight_name(weight)):
                ratings.scale.refuse_if_nominal(f"Kappa with {name} weights")
            return setting_for(ratings, weight, self.g, has_values)
        if ratings.scale.kind == "sets" and (overlap := partial_overlap(ratings)):
            raise AgreementError(
                f"The ratings are sets of labels, and some overlap only in part, such as {quote(overlap[0])} and "
                f"{quote(overlap[1])}. Kappa would count that as no agreement at all. `krippendorff_alpha()` and "
                "`table()` give credit for the shared labels.",
                Remedy("To count only sets that match in full, use", weight="nominal"),
                code="overlapping-sets",
            )
        setting = setting_for(taken_as_codes(ratings, *_FOR_NUMBERS), "nominal", self.g, has_values)
        return replace(setting, by_default=True)

    def method(self, setting: Setting) -> Method:
        chosen, features, rms = self._named, setting.ratings.features, self._weight_is("rms")
        sample = Sample.of(setting.ratings, exchangeable=isinstance(chosen, FleissCuzick))
        choices = None if features is None else [name for name in ("auto", *ESTIMATORS) if name not in _LIKELIHOODS]
        task = Task(sample.stores, setting.weight, setting.kernel.g, setting.measurements, choices)
        if chosen is None:
            choice = default_estimator(setting, sample, task, self.models_gaps)
        else:
            # The sample may have lost the raters, whom the other estimators need.
            by_rater = replace(task, stores=setting.ratings.stores) if isinstance(chosen, FleissCuzick) else task
            choice = Choice(chosen, gap_notices(sample, setting.kernel.loss, chosen, by_rater))
        chosen = choice.estimator
        with task.advising(chosen):
            for store in sample.stores:
                chosen.check_input(store, setting.weight)
        each = _Advising(
            chosen,
            setting.kernel,
            setting.measurements,
            setting.weight,
            choices,
            choice.fitted,
            most=1 if self.headline_only else None,
        )
        model = each if features is None else VectorModel(each, feature_shares(self.feature_weights, features), rms)
        weight = "rms" if rms else setting.weight
        title = f"kappa, {chosen.name} estimator, {weight} weights, g = {self.g}"
        return Method(title, chosen.name, weight, sample, model, choice.notices, int(self.g), choice.p_value)

    def _check_vector_options(self, ratings: Ratings) -> None:
        if ratings.features is None:
            if self._weight_is("rms") or self.feature_weights is not None:
                raise AgreementError(
                    "The rms weight and `feature_weights` apply to vector ratings: a three-dimensional array, or a "
                    "long table with `feature`.",
                    code="bad-option",
                )
        elif self.g != 2 or (self._named is not None and self._named.likelihood):
            raise AgreementError(
                "Vector ratings are compared in pairs (g = 2), with the auto, ipw, pairwise, gwet or fleiss_cuzick "
                "estimator.",
                code="bad-option",
            )
