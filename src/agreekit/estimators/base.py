"""What an estimator is: it supplies the observed disagreement D and the margins, each with its influence.

docs/methods.md describes each one, under Estimators. A row of a store stands for `frequency` equal subjects.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats
from agreekit.data import sums
from agreekit.data.store import Store
from agreekit.inference.delta import Statistic, ratio_of_sums
from agreekit.inference.from_sums import FromSums
from agreekit.kernels.base import RESOLUTION, Kernel, Loss
from agreekit.kernels.chance import Expected, for_each_pool
from agreekit.kernels.losses import Quadratic
from agreekit.messages.errors import AgreementError, NotIdentifiedError
from agreekit.messages.notices import Notice, Remedy


@dataclass(frozen=True)
class Observed:
    # The kernel as it reads these margins: see `Quadratic.on_moments`.
    kernel: Kernel
    disagreement: Statistic
    # Raters x categories, or one row where raters are exchangeable.
    margins: Floats
    # From a gradient in the margins (one row serves every rater) to each row's influence.
    margin_influence: Callable[[Floats], Floats]
    # How many subjects carry information on disagreement.
    informative: float
    notices: tuple[Notice, ...] = ()
    convergence: Mapping[str, Any] | None = None
    # Other fits that are just as likely.
    equally_likely: Callable[[], list["Observed"]] = list
    # For the chance models that pool the raters, where the pool is not the sum of `margins`.
    pool: "Observed | None" = None
    # As in `Coefficient`.
    may_miss_patterns: bool = False
    _by_chance: dict[Any, Expected] = field(default_factory=dict, init=False, repr=False, compare=False)

    def by_chance(self, model: Callable[[Kernel, Floats], Expected]) -> Expected:
        """E and its gradient under a chance model. It is kept, since a coefficient and its interval both need it."""
        if model not in self._by_chance:
            self._by_chance[model] = model(self.kernel, self.margins)
        return self._by_chance[model]

    def of_margins(self, value: float, gradient: Floats | None) -> Statistic:
        """A function of the margins as a statistic, from its value and its gradient in them."""
        if gradient is None:
            return Statistic(value)
        return Statistic.measured(value, lambda: self.margin_influence(gradient))

    def sums_of_squares(self) -> tuple[Statistic, Statistic]:
        """Under a quadratic kernel: the sum of the raters' variances, and that of their means' squared deviations."""
        assert isinstance(self.kernel, Quadratic)
        powers = self.kernel.powers
        _, mean, square = (self.margins @ powers).T
        offset = mean - mean.mean()

        def of_moments(value: float, on_mean: Floats, on_square: float) -> Statistic:
            slopes = np.broadcast_arrays(-on_mean * mean - on_square * square, on_mean, on_square)
            return self.of_margins(value, np.stack(slopes, axis=1) @ powers.T)

        return of_moments(np.sum(square - mean**2), -2 * mean, 1), of_moments(offset @ offset, 2 * offset, 0)


@dataclass(frozen=True)
class ManyObserved:
    """One entry, or one row, for each resample or each rater who is left out."""

    kernel: Kernel
    disagreement: Floats
    # The raters' margins, pooled. They need not sum to one.
    pools: Floats
    # Conger's chance disagreement, where the estimator has one.
    between_raters: Floats | None = None

    def by_chance(self) -> dict[str, Floats]:
        """Each chance model's E, by name."""
        conger = {} if self.between_raters is None else {"Conger": self.between_raters}
        return conger | for_each_pool(self.kernel, self.pools)

    def resolution(self) -> float:
        """The least chance disagreement that is more than rounding error, if the pools came from a subtraction.

        The quadratic one is a difference of moments, whose error is in proportion to the scores' mean square.
        """
        if not isinstance(kernel := self.kernel, Quadratic):
            return kernel.resolution
        total, _, squares = self.pools.sum(axis=0) @ kernel.powers
        return max(kernel.resolution, RESOLUTION * float(squares / total))


class Estimator(ABC):
    """Subclasses declare what they need; the options, the command and the conformance test read that."""

    name: ClassVar[str]
    # These complete "Subjects with missing ratings were kept by ..., which assumes ...".
    in_words: ClassVar[str]
    assumption: ClassVar[str]
    needs_raters: ClassVar[bool] = True
    needs_categories: ClassVar[bool] = False
    # The only weight it takes when ratings are missing, which is then its default too.
    only_weight: ClassVar[str | None] = None
    # The weights it takes when ratings are missing, if they are several but not all.
    weights: ClassVar[tuple[str, ...]] = ()
    # The estimators to suggest when it refuses a weight.
    for_other_weights: ClassVar[tuple[str, ...]] = ("auto",)
    likelihood: ClassVar[bool] = False
    # Whether a rater counts by their number of ratings, and not as much as any other.
    counts_work: ClassVar[bool] = False

    @abstractmethod
    def fit(self, store: Store, kernel: Kernel) -> Observed:
        """Estimate D and the margins. Every row of the store has a rating."""

    def without_each_rater(self, store: Store, loss: Loss) -> ManyObserved | None:
        """What it observes without each rater in turn, or None if that takes a fit for each."""
        return None

    def from_sums(self, store: Store, kernel: Kernel) -> FromSums[ManyObserved] | None:
        """What it observes in resamples, or None if that takes a fit for each."""
        return None

    def check_design(self, store: Store, g: int) -> None:
        """Raise what `fit` would raise on these incomplete ratings for who rated what, without fitting."""
        return

    def check_input(self, store: Store, weight: str) -> None:
        if self.needs_categories:
            limits.require(
                store.categories,
                limits.MODELLED_CATEGORIES,
                f"categories for {self.name}",
                "",
                Remedy("For measurements, use", estimator="nt_fiml"),
                Remedy("For measurements, use", estimator="nt_fiml_cs"),
                Remedy("Without a model for the gaps, use", estimator="auto"),
            )
        if self.needs_raters and store.raters is None:
            raise AgreementError(
                f"The {self.name} estimator needs to know who gave each rating, and counts do not say.",
                *other_estimators("fleiss_cuzick", "cat_fiml"),
                code="needs-raters",
            )
        taken = (self.only_weight,) if self.only_weight else self.weights
        if taken and weight not in taken and (self.likelihood or not store.complete):
            lead = "The" if self.likelihood else "With missing ratings the"
            best, *others = self.for_other_weights
            raise AgreementError(
                f"{lead} {self.name} estimator takes only {' or '.join(taken)} weights.",
                Remedy(f"For {weight} weights, use", estimator=best),
                *(Remedy("Or, without a model for the gaps, use", estimator=name) for name in others),
                code="bad-option",
            )


def other_estimators(first: str, *others: str) -> list[Remedy]:
    return [Remedy("Use", estimator=first), *(Remedy("Or use", estimator=name) for name in others)]


def on_moments(kernel: Kernel) -> bool:
    return isinstance(kernel, Quadratic) and kernel.on_moments


def margin_totals(store: Store, kernel: Kernel, weights: Floats, by_rater: bool) -> Floats:
    """Row weights summed over the ratings, by category or times the score's powers: (raters or 1, categories or 3)."""
    if isinstance(kernel, Quadratic) and kernel.on_moments:
        return sums.tally_powers(store, weights, by_rater, kernel.scores)
    return sums.tally(store, weights, by_rater)


def margin_lookups(store: Store, kernel: Kernel, table: Floats) -> Floats:
    """The transpose of `margin_totals`: each row's sum of the `table` entries for its ratings, (rows,)."""
    if isinstance(kernel, Quadratic) and kernel.on_moments:
        return sums.add_up_powers(store, table, kernel.scores)
    return sums.add_up(store, table)


def subject_disagreement(store: Store, kernel: Kernel) -> Floats:
    """Each row's mean kernel over its sets of g ratings; 0 where it has fewer."""
    return sums.from_counts_of_rows(store, kernel.g, kernel.within, kernel.needs_counts)


def subjects_with(store: Store, ratings: int) -> float:
    """The number of subjects with at least so many ratings. It is an error if there is none."""
    enough = store.subjects if store.size_range[0] >= ratings else store.total(store.sizes >= ratings)
    if not enough:
        raise NotIdentifiedError(
            f"No subject has {ratings} or more ratings, so there is no agreement to observe. "
            + ("Use a smaller `g`." if ratings > 2 else "Check that the subject ids match between raters.")
        )
    return enough


def weighted_mean(store: Store, values: Floats, weights: Floats | None = None) -> Statistic:
    """The mean over the subjects of one value for each row."""
    if weights is not None:
        return ratio_of_sums(store.frequency, weights * values, weights)
    mean = store.total(values) / store.subjects
    return Statistic.measured(mean, lambda: values - mean)


def pooled(
    store: Store, kernel: Kernel, subject_weights: Floats, rating_weights: Floats | None, by_rater: bool
) -> Observed:
    """D as a weighted mean of the subjects' own disagreements, and margins that add up all ratings.

    Both weights are (rows,). The first is a subject's weight in D, and the second that of each of its ratings.
    """
    informative = subjects_with(store, kernel.g)
    disagreement = weighted_mean(store, subject_disagreement(store, kernel), subject_weights)
    weights = store.frequency if rating_weights is None else store.frequency * rating_weights
    margins = margin_totals(store, kernel, weights, by_rater) / store.subjects

    def margin_influence(gradient: Floats) -> Floats:
        # No centring is needed: the chance models' gradients are orthogonal to the margins.
        lookups = margin_lookups(store, kernel, gradient)
        return lookups if rating_weights is None else lookups * rating_weights

    return Observed(kernel, disagreement, margins, margin_influence, informative)
