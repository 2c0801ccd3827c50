"""Krippendorff's alpha."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from agreekit.arrays import Floats
from agreekit.chance import CHANCE_MODELS
from agreekit.data.ratings import Ratings
from agreekit.data.scale import Values
from agreekit.data.store import Store
from agreekit.data.sums import add_up, tally
from agreekit.errors import AgreementError, warn_of_doubts
from agreekit.estimators.base import Observed, pooled
from agreekit.estimators.fleiss_cuzick import FleissCuzick
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected
from agreekit.inference.evidence import Evidence
from agreekit.inference.result import Result
from agreekit.inference.sample import Sample
from agreekit.kernels.base import Loss
from agreekit.kernels.label_sets import SET_LEVELS, set_loss
from agreekit.kernels.losses import Quadratic
from agreekit.measures.coefficients import expected, observed_pseudo_weight, suited_to
from agreekit.measures.explain import explanations
from agreekit.measures.prepare import Setting, checked_ratings, gap_notes, refuse_fine_numbers, setting_for
from agreekit.text import count, on_command_line, option, unknown

Level = str | Callable[[Any, Any], float]

# The weight that each level starts from. The ordinal scores come from the data, in `_AlphaModel`.
_WEIGHT_OF = {"nominal": "nominal", "ordinal": "nominal", "interval": "quadratic", "ratio": "ratio"}
LEVELS = (*_WEIGHT_OF, *SET_LEVELS)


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
        level: nominal (the default), ordinal, interval, ratio, jaccard or masi; or a distance between two labels.
        categories: The whole scale in order.
        values: One score per category, for the interval and ratio levels.
        cluster: A column, or one label per row, that groups subjects which are not independent.
    """
    if not (level is None or isinstance(level, str) or callable(level)):
        raise AgreementError(f"{option('level')} takes a name ({', '.join(LEVELS)}) or a function of two labels.")
    if level in SET_LEVELS and isinstance(data, list | tuple):
        # Otherwise lists of equally many labels would pass for vector ratings.
        data = [
            [set(cell) if isinstance(cell, list | tuple) else cell for cell in row]
            if isinstance(row, list | tuple)
            else row
            for row in data
        ]
    ratings = checked_ratings(
        data, categories, values, cluster, lambda lazy: lazy.reduced(by_rater=False), level == "interval"
    )
    setting = _setting(ratings, level, values is not None)
    sample = Sample.of(setting.ratings, exchangeable=True)
    store = sample.store
    model = _AlphaModel(setting.kernel.loss, setting.weight == "ordinal", setting.measurements)
    observed = model.observe(store)
    notes = [*setting.ratings.notes, *gap_notes(sample, observed.kernel.loss, FleissCuzick())]
    if lone := store.subjects - observed.informative:
        notes.append(f"Krippendorff's alpha leaves out {count(lone, 'subject')} with only one rating.")
    evidence = Evidence.of(sample, model.coefficients(store, observed), model, setting.default_interval)
    agreement = math.nan if setting.measurements else 1 - observed.disagreement.value
    notes += explanations(evidence, agreement)
    warn_of_doubts(notes)
    title = f"Krippendorff's alpha, {setting.weight} distance"
    return Result(
        title,
        "krippendorff",
        setting.weight,
        2,
        setting.scale,
        agreement,
        tuple(notes),
        evidence,
    )


def _setting(ratings: Ratings, level: Level | None, has_values: bool) -> Setting:
    keyword = "metric" if on_command_line.get() else "level"
    if level is None:
        refuse_fine_numbers(
            ratings.scale,
            f"{option(keyword, 'interval')} or {option(keyword, 'ordinal')} for scores, {option(keyword, 'nominal')} "
            "for codes",
        )
        level = "nominal"
    if isinstance(level, str) and level not in LEVELS:
        raise AgreementError(unknown(keyword, level, LEVELS))
    if has_values and level not in ("interval", "ratio"):
        raise AgreementError(f"{option('values')} applies only to the interval and ratio distances. Leave it out.")
    if not isinstance(level, str):
        return setting_for(ratings, level)
    setting = replace(setting_for(ratings, _WEIGHT_OF.get(level, "nominal")), weight=level)
    if level in SET_LEVELS:
        return replace(setting, kernel=set_loss(level, ratings.scale))
    if level == "ordinal":
        ratings.scale.require_order("Ordinal alpha")
    return replace(setting, measurements=level != "nominal" and ratings.scale.has_fine_numbers(step=0.5))


@dataclass(frozen=True)
class _AlphaModel:
    loss: Loss
    on_ranks: bool
    measurements: bool

    @staticmethod
    def rank_loss(store: Store) -> Loss:
        """The ordinal distance is the squared difference of mid-ranks among the pairable ratings."""
        totals = tally(store, store.frequency * (store.sizes > 1), by_rater=False)[0]
        ranks = np.cumsum(totals) - totals / 2
        return Quadratic((ranks - totals.sum() / 2) / (ranks[-1] - ranks[0] or 1.0))

    def observe(self, store: Store) -> Observed:
        loss = self.rank_loss(store) if self.on_ranks else suited_to(store, self.loss, self.measurements)
        if store.sizes.min() > 1:
            return pooled(store, loss, store.sizes.astype(float), None, by_rater=False)
        pairable = (store.sizes > 1).astype(float)
        return pooled(store, loss, store.sizes * pairable, pairable, by_rater=False)

    def coefficients(self, store: Store, observed: Observed) -> dict[str, Coefficient]:
        fleiss = CHANCE_MODELS["Fleiss"]
        disagreement, by_chance = observed.disagreement, expected(fleiss, observed)
        if self.on_ranks:
            on_disagreement, on_chance = _through_ranks(store, observed)
            disagreement, by_chance = disagreement + on_disagreement, by_chance + on_chance
        # Chance pairs are drawn without replacement.
        ratings = float(observed.margins[0] @ observed.kernel.mass()) * store.subjects
        alpha = chance_corrected(disagreement, by_chance * (ratings / (ratings - 1)), observed.kernel.resolution)
        return {
            "alpha": Coefficient(
                alpha, partial(observed_pseudo_weight, fleiss, store, observed), informative=observed.informative
            )
        }

    def __call__(self, stores: tuple[Store, ...]) -> dict[str, Coefficient]:
        return self.coefficients(stores[0], self.observe(stores[0]))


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
