"""Krippendorff's alpha."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, ratio, renumber, runs, sparse
from agreekit._util.text import unknown
from agreekit.data.labels import label_array
from agreekit.data.ratings import Ratings
from agreekit.data.scale import KINDS, Values
from agreekit.data.store import Store
from agreekit.data.sums import add_up, count_matrix, tally
from agreekit.estimators.base import ManyObserved, Observed, pooled
from agreekit.estimators.pooled import FleissCuzick
from agreekit.estimators.resamples import pooled_deletions, pooled_resamples
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, chance_corrected_each
from agreekit.inference.from_sums import MOST_TERMS, TRUSTED, FromSums, side_by_side
from agreekit.inference.sample import Sample
from agreekit.kernels.base import Loss
from agreekit.kernels.chance import CHANCE_MODELS
from agreekit.kernels.label_sets import SET_LEVELS, set_loss
from agreekit.kernels.losses import Nominal, Quadratic
from agreekit.measures.base import Citation, Measure, Measured, Method, Model, option, register
from agreekit.measures.coefficients import expected, observed_pseudo_weight, suited_to
from agreekit.measures.krippendorff.sampled import rated_once, sampled_alpha
from agreekit.measures.lists import ListsAs
from agreekit.measures.near_misses import taken_as_codes
from agreekit.measures.prepare import gap_notices
from agreekit.measures.result import Result
from agreekit.measures.run import run
from agreekit.measures.setting import Setting, setting_for
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy
from agreekit.messages.options import BY_SCALE
from agreekit.reading.api import from_objects
from agreekit.reading.lazy.ratings import LazyRatings
from agreekit.reading.objects import first_cells, interning, is_object
from agreekit.results.calls import public

Level = str | Callable[[Any, Any], float]

# The weight that each level starts from. The ordinal scores come from the data, in `_AlphaModel`.
_WEIGHT_OF = {"nominal": "nominal", "ordinal": "nominal", "interval": "quadratic", "ratio": "ratio"}
LEVELS = (*_WEIGHT_OF, *SET_LEVELS)
_LEVEL_OF_KIND: dict[str | None, str] = {
    "nominal": "nominal",
    "ordinal": "ordinal",
    "measurement": "interval",
    "sets": "masi",
}
# With more than this, their table costs a resample more than a fit does.
_COINCIDENCES_PER_RATING = 12
_FOR_NUMBERS = (
    Remedy("For measurements, use", metric="interval"),
    Remedy("For grades, use", metric="ordinal"),
    Remedy("For codes, use", metric="nominal"),
)


@public
def krippendorff_alpha(
    data: Any,
    *,
    level: Level | None = None,
    categories: Iterable[Any] | None = None,
    values: Values | None = None,
    cluster: Any = None,
) -> Result:
    """Krippendorff's alpha, with a standard error.

    Args:
        data: `Ratings`, or anything with a row per subject and a column per rater.
        level: nominal, ordinal, interval, ratio, jaccard or masi; or a function that gives the distance between two
            ratings, which may be any objects and reach it unchanged. By default it
            follows a stated kind of scale, and is otherwise masi for sets of labels and nominal for the rest.
        categories: The whole scale in order.
        values: One score per category, for the interval and ratio levels.
        cluster: A column, or one label per row, that groups subjects which are not independent.

    Returns:
        A `Result` with the coefficient "alpha".

    Example:
        >>> import agreekit as ak
        >>> round(float(ak.krippendorff_alpha([[1, 1], [2, 2], [3, 3], [3, 4]], level="interval")), 3)
        0.889
    """
    measure = Krippendorff(level)
    if callable(level) and categories is None and any(map(is_object, first_cells(data))):
        data, cluster = from_objects(data, interning(), cluster, "objects"), None
    elif (level in SET_LEVELS or callable(level)) and _is_nested_table(data):
        # Otherwise lists of equally many labels would pass for vector ratings.
        data = np.stack([label_array(row) for row in data])
    return run(measure, data, categories, values, cluster)


def _is_nested_table(data: Any) -> bool:
    return (
        isinstance(data, list | tuple)
        and bool(data)
        and all(isinstance(row, list | tuple) and len(row) == len(data[0]) for row in data)
    )


@register
@dataclass(frozen=True)
class Krippendorff(Measure):
    """Krippendorff's alpha."""

    name, function, in_a_sentence = "krippendorff", "krippendorff_alpha", "Krippendorff's alpha"
    coefficients = MappingProxyType({"Krippendorff": None})
    default_for = ("sets",)
    lacks = ("feature",)
    kinds = (*KINDS, "objects")
    citations = (
        Citation(
            "Krippendorff, 2011",
            "Krippendorff, K. (2011). Computing Krippendorff's alpha-reliability. University of Pennsylvania.",
        ),
    )

    metric: Level | None = option(
        None, "Krippendorff's distance. The default suits the scale.", label="Distance", choices=LEVELS, unset=BY_SCALE
    )

    def __post_init__(self) -> None:
        if isinstance(self.metric, str) and self.metric not in LEVELS:
            raise AgreementError(unknown("distance", self.metric, LEVELS), code="bad-option")
        if not (self.metric is None or isinstance(self.metric, str) or callable(self.metric)):
            raise AgreementError(
                f"`metric` takes a name ({', '.join(LEVELS)}) or a function of two labels.", code="bad-option"
            )

    @classmethod
    def takes(cls, name: str, value: Any) -> bool:
        """The agreement table has one option for kappa's weight and for this distance."""
        return name in ("metric", "weight")

    @classmethod
    def suited(cls, kind: str, **options: Any) -> Self:
        return cls(options.get("metric", options.get("weight", _LEVEL_OF_KIND.get(kind, "nominal"))))

    @classmethod
    def called(cls, fit: Result, name: str) -> str:
        return cls.in_a_sentence + ("" if fit.weight == "nominal" else f", {fit.weight.replace('masi', 'MASI')}")

    @classmethod
    def in_words(cls, fit: Result, name: str) -> str:
        return f"Krippendorff's alpha with the {fit.weight.replace('masi', 'MASI')} distance (Krippendorff, 2011)"

    @property
    def takes_unsorted(self) -> bool:
        return self.metric == "interval"

    @property
    def minds_skew(self) -> bool:
        return self.metric not in ("ordinal", "ratio")

    @property
    def compares_lists(self) -> ListsAs | None:
        if self.metric in SET_LEVELS:
            return "sets"
        return "whole" if self.metric == "nominal" or callable(self.metric) else None

    @property
    def takes_marks(self) -> bool:
        return callable(self.metric)

    def reduce(self, lazy: LazyRatings) -> Ratings:
        return lazy.reduced(by_rater=False)

    def for_grades(self) -> tuple[Measure, Remedy]:
        return Krippendorff("ordinal"), Remedy("If they are grades, use", metric="ordinal")

    def setting(self, ratings: Ratings, has_values: bool) -> Setting:
        scale, level = ratings.scale, self.metric
        if level is None:
            level = "masi" if scale.kind == "sets" else _LEVEL_OF_KIND.get(scale.stated_kind)
        by_default = level is None
        if level is None:
            level, ratings = "nominal", taken_as_codes(ratings, *_FOR_NUMBERS)
        if has_values and level not in ("interval", "ratio"):
            raise AgreementError(
                "`values` applies only to the interval and ratio distances. Leave it out.", code="bad-option"
            )
        if not isinstance(level, str):
            if scale.size > limits.TABULATED_CATEGORIES:
                return Setting(replace(ratings, stores=(ratings.store.listed(),)), Nominal(scale.size), "custom", False)
            return setting_for(ratings, level)
        if level in ("ordinal", "interval", "ratio"):
            scale.refuse_if_nominal(f"Alpha with the {level} distance")
        setting = replace(setting_for(ratings, _WEIGHT_OF.get(level, "nominal")), weight=level, by_default=by_default)
        if level in SET_LEVELS:
            return replace(setting, kernel=set_loss(level, scale))
        if level == "ordinal":
            scale.require_order("Ordinal alpha")
        return replace(setting, measurements=level != "nominal" and scale.kind == "measurement")

    def method(self, setting: Setting) -> Method:
        if callable(self.metric) and setting.ratings.scale.size > limits.TABULATED_CATEGORIES:
            return sampled_alpha(setting.ratings, self.metric)
        sample = Sample.of(setting.ratings, exchangeable=True)
        model = _AlphaModel(setting.kernel.loss, setting.weight == "ordinal", setting.measurements)
        cautions = [] if sample.store.complete else gap_notices(sample, model.loss_on(sample.store), FleissCuzick())
        title = f"Krippendorff's alpha, {setting.weight} distance"
        return Method(title, "krippendorff", setting.weight, sample, model, cautions)


@dataclass(frozen=True)
class _AlphaModel(Model):
    loss: Loss
    on_ranks: bool
    measurements: bool
    counts_work = True

    def loss_on(self, store: Store) -> Loss:
        """The ordinal distance is the squared difference of mid-ranks among the pairable ratings."""
        if self.on_ranks:
            return Quadratic(_mid_ranks(tally(store, store.frequency * (store.sizes > 1), by_rater=False))[0])
        return suited_to(store, self.loss, self.measurements).loss

    def observe(self, store: Store) -> Observed:
        loss = self.loss_on(store)
        if store.sizes.min() > 1:
            return pooled(store, loss, store.sizes.astype(float), None, by_rater=False)
        pairable = _pairable(store.sizes)
        return pooled(store, loss, store.sizes * pairable, pairable, by_rater=False)

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        store, observed = stores[0], self.observe(stores[0])
        fleiss = CHANCE_MODELS["Fleiss"]
        disagreement, by_chance = observed.disagreement, expected(fleiss, observed)
        if self.on_ranks:
            on_disagreement, on_chance = _through_ranks(store, observed)
            disagreement, by_chance = disagreement + on_disagreement, by_chance + on_chance
        # Chance pairs are drawn without replacement.
        ratings = float(observed.margins[0] @ observed.kernel.mass()) * store.subjects
        alpha = chance_corrected(disagreement, by_chance * (ratings / (ratings - 1)), observed.kernel.resolution)
        weight = partial(observed_pseudo_weight, fleiss, store, observed)
        coefficients = {"alpha": Coefficient(alpha, weight, informative=observed.informative)}
        return Measured(coefficients, observed.disagreement.value, rated_once(store.subjects - observed.informative))

    def without_each_rater(self, stores: tuple[Store, ...]) -> dict[str, Floats]:
        """Ordinal alpha keeps the ranks of all the ratings."""
        loss = self.loss_on(stores[0])
        left = pooled_deletions(stores[0], loss, lambda sizes: sizes * _pairable(sizes), _pairable)
        return _alphas(left, left.resolution())

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]] | None:
        store, pairable = stores[0], _pairable(stores[0].sizes)
        if self.on_ranks:
            return _ordinal_from_sums(store)
        loss = self.loss_on(store)
        return pooled_resamples(store, loss, store.sizes * pairable, pairable).then(_alphas)

    def unweighted(self) -> "_AlphaModel":
        return _AlphaModel(Nominal(self.loss.categories), on_ranks=False, measurements=False)


def _pairable(sizes: Ints) -> Floats:
    return (sizes > 1).astype(float)


def _mid_ranks(totals: Floats) -> Floats:
    """For each row of category totals, centred and with a range of one."""
    ranks = np.cumsum(totals, axis=1) - totals / 2
    return ratio(ranks - totals.sum(axis=1, keepdims=True) / 2, ranks[:, -1:] - ranks[:, :1])


def _alphas(observed: ManyObserved, resolution: float = TRUSTED) -> dict[str, Floats]:
    with np.errstate(invalid="ignore", divide="ignore"):
        ratings = observed.pools @ observed.kernel.mass()
        by_chance = observed.kernel.for_each_pool(observed.pools / ratings[:, None])
        return _alpha_each(observed.disagreement, by_chance, ratings, resolution)


def _alpha_each(disagreement: Floats, by_chance: Floats, ratings: Floats, resolution: float) -> dict[str, Floats]:
    return {"alpha": chance_corrected_each(disagreement, by_chance * ratings / (ratings - 1), resolution)[0]}


def _ordinal_from_sums(store: Store) -> FromSums[dict[str, Floats]] | None:
    """Each resample has its own ranks, so the sums are the cells in use of Krippendorff's table of coincidences."""
    counts = count_matrix(store)
    held = np.diff(counts.indptr)
    if held @ (held - 1.0) > min(MOST_TERMS, _COINCIDENCES_PER_RATING * store.sizes.sum()):
        return None
    row, after = np.repeat(np.arange(store.rows), held), np.arange(1, counts.nnz + 1)
    first, second = runs(after, counts.indptr[row + 1] - after)
    keys = counts.indices[first].astype(np.int64) * store.categories + counts.indices[second]
    (used, cell), row = renumber(keys, store.categories**2), row[first]
    lower, higher = np.divmod(used, store.categories)
    coincidences = 2 * counts.data[first] * counts.data[second] / (store.sizes[row] - 1)

    def alphas(sums: Floats) -> dict[str, Floats]:
        table, totals = np.split(sums, [len(used)], axis=1)
        ranks, ratings = _mid_ranks(totals), totals.sum(axis=1)
        # Less than one rating is what rounding left of none.
        ratings[ratings < 1] = np.nan
        apart = ranks[:, lower] - ranks[:, higher]
        # The ranks have mean zero, so the mean square of the difference of two is twice that of one.
        by_chance = 2 * np.einsum("sc,sc,sc->s", totals, ranks, ranks) / ratings
        return _alpha_each(np.einsum("sp,sp,sp->s", table, apart, apart) / ratings, by_chance, ratings, TRUSTED)

    table = sparse(row, cell, (store.rows, len(used)), coincidences)
    return FromSums(side_by_side(table, counts.multiply(_pairable(store.sizes)[:, None])), alphas)


def _through_ranks(store: Store, observed: Observed) -> tuple[Statistic, Statistic]:
    """What a subject does to the observed and the chance disagreement by moving the mid-ranks."""
    assert isinstance(observed.kernel, Quadratic)
    scores, sizes, mass = observed.kernel.scores, store.sizes, float(observed.margins.sum())
    shares = observed.margins[0] / mass
    span = 1 - (shares[0] + shares[-1]) / 2 or 1.0
    weights = store.frequency * (sizes > 1) / (np.maximum(sizes - 1, 1) * mass * store.subjects)

    def effect(score_slopes: Floats) -> Statistic:
        gradient = (np.cumsum(score_slopes[::-1])[::-1] - score_slopes / 2) / span
        return observed.of_margins(0.0, ((gradient - gradient @ shares) / mass)[None])

    own = scores * tally(store, weights * sizes, by_rater=False)[0]
    together = tally(store, weights * add_up(store, scores[None]), by_rater=False)[0]
    return effect(4 * (own - together)), effect(4 * shares * (scores - shares @ scores))
