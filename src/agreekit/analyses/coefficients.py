"""From what an estimator observed to the kappa coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from agreekit.arrays import Floats
from agreekit.chance import CHANCE_MODELS, ChanceModel
from agreekit.estimators.base import Estimator, Observed, on_moments
from agreekit.inference.delta import Coefficient, Statistic, chance_corrected, pseudo_weight
from agreekit.kernels.base import Kernel
from agreekit.kernels.losses import Quadratic
from agreekit.model.panel import Panel
from agreekit.model.sums import tally

# Past this many distinct scores, quadratic margins are kept as three moments rather than as shares.
_FEW_SCORES = 64


@dataclass(frozen=True)
class KappaModel:
    """Everything that fixes the coefficients except the ratings, so that resamples can be fitted alike."""

    estimator: Estimator
    kernel: Kernel
    measurements: bool

    def observe(self, panel: Panel) -> Observed:
        kernel = self.kernel
        if (
            isinstance(kernel, Quadratic)
            and self.measurements
            and kernel.categories > _FEW_SCORES
            and not self.estimator.needs_categories
        ):
            kernel = kernel.for_moments()
        return self.estimator.fit(panel, kernel)

    def chance_models(self, observed: Observed) -> dict[str, ChanceModel]:
        has_pair_shares = self.kernel.g == 2 and not on_moments(observed.kernel)
        return {
            name: model
            for name, model in CHANCE_MODELS.items()
            if not (model.needs_raters and len(observed.margins) == 1)
            and not (model.needs_categories and self.measurements)
            and not (model.needs_pair_shares and not has_pair_shares)
        }

    def coefficients(self, panel: Panel, observed: Observed) -> dict[str, Coefficient]:
        rivals = cache(observed.rivals)
        return {
            name: self._coefficient(model, panel, observed, rivals)
            for name, model in self.chance_models(observed).items()
        }

    def __call__(self, panels: tuple[Panel, ...]) -> dict[str, Coefficient]:
        return self.coefficients(panels[0], self.observe(panels[0]))

    def _coefficient(
        self, model: ChanceModel, panel: Panel, observed: Observed, rivals: Callable[[], list[Observed]]
    ) -> Coefficient:
        by_chance = expected(model, observed)
        return Coefficient(
            chance_corrected(observed.disagreement, by_chance),
            partial(self._pseudo_weight, model, panel, observed),
            least_value(model, by_chance),
            lambda: [chance_corrected(rival.disagreement, expected(model, rival)) for rival in rivals()],
        )

    def _pseudo_weight(self, model: ChanceModel, panel: Panel, observed: Observed, most: float) -> float:
        return pseudo_weight(min(most, observed.informative), *self.pair_moments(model, panel, observed))

    def pair_moments(self, model: ChanceModel, panel: Panel, observed: Observed) -> tuple[float, float]:
        """The mean and the mean square of the loss between two ratings given by chance."""
        shares: Floats = observed.margins
        if on_moments(observed.kernel):
            shares = tally(panel, panel.frequency, by_rater=model.needs_raters and panel.categories <= _FEW_SCORES)
            if len(shares) == 1:
                model = CHANCE_MODELS["Fleiss"] if model.needs_raters else model
            shares = shares / shares.sum(axis=1, keepdims=True)
        baseline, loss = model.baseline or model.expected, self.kernel.loss
        return baseline(loss, shares)[0], baseline(loss.squared(), shares)[0]


def expected(model: ChanceModel, observed: Observed) -> Statistic:
    return observed.of_margins(*model.expected(observed.kernel, observed.margins))


def least_value(model: ChanceModel, by_chance: Statistic) -> float:
    return 1 - 1 / by_chance.value if model.needs_categories and by_chance.value > 0 else -1.0
