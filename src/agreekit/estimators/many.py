"""What an estimator observes in many variants of one sample at once."""

from dataclasses import dataclass

from agreekit._util.arrays import Floats
from agreekit.kernels.base import RESOLUTION, Kernel
from agreekit.kernels.chance import for_each_pool
from agreekit.kernels.losses import Quadratic


@dataclass(frozen=True)
class ManyObserved:
    """One entry, or one row, for each resample or each rater who is left out."""

    disagreement: Floats
    # The raters' margins, pooled. They need not sum to one.
    pools: Floats
    # Conger's chance disagreement, where the estimator has one.
    between_raters: Floats | None = None

    def by_chance(self, kernel: Kernel) -> dict[str, Floats]:
        """Each chance model's E, by name."""
        conger = {} if self.between_raters is None else {"Conger": self.between_raters}
        return conger | for_each_pool(kernel, self.pools)

    def resolution(self, kernel: Kernel) -> float:
        """The least chance disagreement that is more than rounding error, if the pools came from a subtraction.

        The quadratic one is a difference of moments, whose error is in proportion to the scores' mean square.
        """
        if not isinstance(kernel, Quadratic):
            return kernel.resolution
        total, _, squares = self.pools.sum(axis=0) @ kernel.powers
        return max(kernel.resolution, RESOLUTION * float(squares / total))
