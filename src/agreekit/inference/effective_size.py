"""The effective number of subjects m that stands against the adjusted interval's pseudo-subjects.

These are the project's own rules. docs/methods.md gives them, under Intervals, Clusters, and Spans and boxes.
"""

import math
from typing import NamedTuple

# The weight of the belief that a cluster acts as one subject. A difference is guarded by its other pseudo-subjects too.
_PRIOR, _PRIOR_IN_DIFFERENCE = 0.25, 0.05


class Weights(NamedTuple):
    """m for one coefficient's interval, and for that of a difference."""

    alone: float = math.nan
    in_difference: float = math.nan


def pseudo_weight(subjects: float, expected: float, expected_square: float) -> float:
    """m = n E² / E2 for n independent subjects, from the mean E and the mean square E2 of the loss by chance.

    Under nominal weights this is n E, the number of disagreements that chance would give.
    """
    return subjects * expected**2 / expected_square if expected_square > 0 else math.nan


def in_clusters(
    weight: float, variance: float, if_independent: float, typical_size: float, mean_size: float
) -> Weights:
    """m = `weight` over the design effect (s² + λ b² / m²) / (s0² + λ b / m²), kept between 1 and `mean_size`.

    s² is the `variance` with clusters and s0² that `if_independent`. b is the `typical_size`, that of a random
    subject's cluster. Few disagreements say little about how they cluster, so the part λ of a cluster that disagrees as
    one is added.
    """

    def shrunk(prior: float) -> float:
        added = prior * typical_size / weight**2
        return weight / min(max((variance + added * typical_size) / (if_independent + added), 1), mean_size)

    return Weights(shrunk(_PRIOR), shrunk(_PRIOR_IN_DIFFERENCE)) if weight > 0 else Weights()


def of_share(share: float, variance: float, sized_units: float, objects: float) -> Weights:
    """For a share p such as F1, the m at which a binomial share has this variance: p (1 - p) / s².

    The same prior is added to both sides. m is kept between the effective number of units and the pairs of objects.
    """
    if not sized_units > 0:
        return Weights()
    found = (share * (1 - share) + _PRIOR / sized_units) / (variance + _PRIOR / sized_units**2)
    weight = min(max(found, sized_units), max(sized_units, objects / 2))
    return Weights(weight, weight)
