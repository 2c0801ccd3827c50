"""What an estimator observes in many variants of one sample at once."""

from dataclasses import dataclass

from agreekit._util.arrays import Floats
from agreekit.kernels.base import Kernel
from agreekit.kernels.chance import for_each_pool


@dataclass(frozen=True)
class ManyObserved:
    """One entry, or one row, for each resample or each rater who is left out."""

    disagreement: Floats
    # The raters' margins, pooled. They need not sum to one.
    pools: Floats
    # Conger's chance disagreement, where the estimator has one.
    between_raters: Floats | None = None

    def by_chance(self, kernel: Kernel) -> dict[str, Floats]:
        conger = {} if self.between_raters is None else {"Conger": self.between_raters}
        return conger | for_each_pool(kernel, self.pools)
