"""The bias, the limits of agreement and the concordance of each pair of raters."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from agreekit._util.arrays import Floats
from agreekit._util.text import count, listing
from agreekit.data.store import Store
from agreekit.estimators.differences import MULTIPLIER, Repeats, Spread, differences, differences_from_sums
from agreekit.inference.delta import Coefficient
from agreekit.inference.from_sums import MOST_TERMS, FromSums, together
from agreekit.inference.intervals import Interval
from agreekit.measures.base import Measured, Model
from agreekit.measures.bland_altman.by_size import scatter_p_value
from agreekit.messages.errors import AgreementError, NotIdentifiedError
from agreekit.messages.notices import Notice, Remedy, note, warning

FIGURES = ("bias", "lower_limit", "upper_limit", "CCC")
_SIGNS = {"bias": 0, "lower_limit": -1, "upper_limit": 1}
_TERMS_PER_PAIR = 6

Pair = tuple[str, str]


@dataclass(frozen=True)
class PairRules:
    """The spreads are of scores, or of their logarithms, in units of `unit`."""

    spreads: Mapping[Pair, Spread]
    unit: float
    log: bool
    is_one_pair: bool
    # Whether each session is compared apart, as against the raters' means over the sessions.
    paired: bool
    has_normal_theory: bool = True

    def pair_name(self, pair: Pair) -> str:
        return (" / " if self.log else " - ").join(pair)

    def name(self, figure: str, pair: Pair) -> str:
        return figure if self.is_one_pair else f"{figure}: {self.pair_name(pair)}"

    def shown(self, value: float | Floats) -> Any:
        return np.exp(np.minimum(value * self.unit, 700)) if self.log else value * self.unit

    def interval(self, name: str, level: float, generalize: bool) -> Interval:
        if generalize:
            raise AgreementError(_THESE_RATERS, code="bad-option")
        figure = name.partition(":")[0]
        spread = next(spread for pair, spread in self.spreads.items() if self.name(figure, pair) == name)
        if figure == "CCC":
            return spread.of_concordance(level)
        lower, upper = spread.of_bias(level) if figure == "bias" else spread.of_limit(_SIGNS[figure], level)
        return float(self.shown(lower)), float(self.shown(upper))

    def from_raters_alone(self, name: str, level: float) -> Interval | None:
        raise AgreementError(_THESE_RATERS, code="bad-option")


_THESE_RATERS = "Limits of agreement are about these two raters. For other raters, use the SEM and MDC of `icc()`."


@dataclass(frozen=True)
class PairModel(Model):
    """The store has a slot for each rater in each session. `scores` are those of its codes, as they were given."""

    scores: Floats
    raters: tuple[str, ...]
    paired: bool
    log: bool = False
    percent: bool = False
    regress: bool = False
    acceptable: float | None = None

    def grid(self, store: Store) -> Floats:
        """Raters x sessions x rows, with NaN for gaps."""
        return np.append(self.scores, np.nan)[store.grid()].reshape(len(self.raters), -1, store.rows)

    def on_its_scale(self, first: Floats, second: Floats) -> tuple[Floats, Floats]:
        """Scores whose difference is the one asked for. In percent, their mean stays what it was."""
        if self.log:
            return np.log(first), np.log(second)
        if not self.percent:
            return first, second
        met = np.ones(first.shape[-1])
        size = (
            (first + second) / 2 if self.paired else (Repeats.of(first, met).means + Repeats.of(second, met).means) / 2
        )
        return size + 100 * (first - size) / size, size + 100 * (second - size) / size

    @cached_property
    def _origin_and_unit(self) -> tuple[float, float]:
        scores = np.log(self.scores) if self.log else self.scores
        return float(scores.min()), 100.0 if self.percent else float(np.ptp(scores)) or 1.0

    def _pairs(self, store: Store) -> Iterator[tuple[Pair, tuple[Floats, Floats]]]:
        """Each two raters' scores (sessions, rows), in a unit that keeps their squares within range."""
        origin, unit = self._origin_and_unit
        for pair, scores in zip(combinations(self.raters, 2), combinations(self.grid(store), 2), strict=True):
            first, second = self.on_its_scale(*scores)
            yield pair, ((first - origin) / unit, (second - origin) / unit)

    def _rules(self, spreads: Mapping[Pair, Spread]) -> PairRules:
        return PairRules(spreads, self._origin_and_unit[1], self.log, len(self.raters) == 2, self.paired)

    def _fitted(self, store: Store) -> tuple[dict[str, Coefficient], PairRules]:
        coefficients, spreads = {}, dict[Pair, Spread]()
        rules, refusal = self._rules(spreads), None
        for pair, scores in self._pairs(store):
            try:
                found = differences(*scores, store.frequency, self.paired)
            except NotIdentifiedError as error:
                refusal = error
                continue
            spreads[pair] = found.spread
            for figure, sign in _SIGNS.items():
                limit = found.bias + found.sd * (sign * MULTIPLIER)
                value = float(rules.shown(limit.value))
                statistic = limit.through(value, rules.unit * (value if self.log else 1))
                coefficients[rules.name(figure, pair)] = Coefficient(
                    statistic, least=0.0 if self.log else -math.inf, most=math.inf
                )
            coefficients[rules.name("CCC", pair)] = Coefficient(found.concordance)
        if refusal is not None and not spreads:
            raise refusal
        if self.percent:
            # The concordance is that of the measurements themselves.
            plain, its_rules = replace(self, percent=False)._fitted(store)
            for pair, own in its_rules.spreads.items():
                coefficients[rules.name("CCC", pair)] = plain[rules.name("CCC", pair)]
                spreads[pair] = replace(
                    spreads[pair], concordance=own.concordance, concordance_variance=own.concordance_variance
                )
        return coefficients, rules

    def __call__(self, stores: tuple[Store, ...]) -> dict[str, Coefficient]:
        return self._fitted(stores[0])[0]

    def measure(self, stores: tuple[Store, ...]) -> Measured:
        coefficients, rules = self._fitted(stores[0])
        return Measured(coefficients, notices=tuple(self._notices(rules, stores[0])), rules=rules)

    def from_sums(self, stores: tuple[Store, ...]) -> FromSums[dict[str, Floats]] | None:
        pairs, rules = dict(self._pairs(stores[0])), self._rules({})
        if _TERMS_PER_PAIR * len(pairs) * stores[0].rows > MOST_TERMS:
            return None

        def named(figures: list[tuple[Floats, Floats, Floats]]) -> dict[str, Floats]:
            found = {}
            for pair, (bias, sd, concordance) in zip(pairs, figures, strict=True):
                for figure, sign in _SIGNS.items():
                    found[rules.name(figure, pair)] = rules.shown(bias + sd * (sign * MULTIPLIER))
                found[rules.name("CCC", pair)] = concordance
            return found

        each = (differences_from_sums(*scores, stores[0].frequency, self.paired) for scores in pairs.values())
        sums = together(*each).then(named)
        if self.percent and (plain := replace(self, percent=False).from_sums(stores)):
            return together(sums, plain).then(
                lambda both: {name: both[name.startswith("CCC")][name] for name in both[0]}
            )
        return sums

    def without_each_rater(self, stores: tuple[Store, ...]) -> None:
        raise AgreementError(_THESE_RATERS, code="bad-option")

    def _notices(self, rules: PairRules, store: Store) -> Iterator[Notice]:
        if apart := [rules.pair_name(pair) for pair in combinations(self.raters, 2) if pair not in rules.spreads]:
            yield note("pairs-apart", f"Left out {listing(apart)}, who share fewer than three subjects.")
        if rules.is_one_pair and (alone := store.subjects - next(iter(rules.spreads.values())).subjects):
            yield note("rated-once", f"Left out {count(alone, 'subject')} that only one rater measured.")
        if self.regress or not (sloped := self._sloped(rules, store)):
            return
        sentence = (
            f"The difference or its scatter changes with the size of the measurement for {listing(sloped)}, so one "
            "bias and one pair of limits may not suit the whole range."
        )
        remedies = [Remedy("For limits that follow the size, use", regress=True)] if self.paired else []
        if not (self.log or self.percent) and self.scores.min() > 0:
            # Only a scale on which the slope is gone is worth offering.
            for lead, name in (("For differences in percent, use", "percent"), ("For ratios, use", "log")):
                other = replace(self, **{name: True})  # type: ignore[arg-type]
                if not other._sloped(other._fitted(store)[1], store):
                    remedies.insert(0, Remedy(lead, **{name: True}))
        remedies = remedies or [
            Remedy(
                "If the sessions are pairs, get limits that follow the size with", true_value="varying", regress=True
            )
        ]
        yield warning("proportional-bias", sentence, *remedies)

    def _sloped(self, rules: PairRules, store: Store) -> list[str]:
        """The pairs whose bias has a slope at 5%, or whose scatter has one at 1%, both corrected for their number."""
        found = []
        for pair, (first, second) in self._pairs(store):
            if pair in rules.spreads:
                scatter = scatter_p_value((first + second) / 2, first - second, store.frequency) if self.paired else 1
                least = np.fmin(rules.spreads[pair].slope_p_value, 5 * scatter)
                found += [rules.pair_name(pair)] if least < 0.05 / len(rules.spreads) else []
        return found
