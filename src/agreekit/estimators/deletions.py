"""What an estimator would have observed without each rater, from one pass over the pairs of ratings."""

from collections.abc import Callable

import numpy as np

from agreekit._util.arrays import Floats, Ints, ratio, spans, sparse, stable_order
from agreekit.data.store import Store
from agreekit.data.sums import add_up_powers, count_matrix
from agreekit.estimators.against_others import co_ratings
from agreekit.estimators.base import margin_totals
from agreekit.estimators.many import ManyObserved
from agreekit.estimators.resamples import read_from_codes
from agreekit.kernels.base import Loss
from agreekit.kernels.losses import Linear, Nominal, Quadratic

# From each row's number of ratings to its weight.
BySize = Callable[[Ints], Floats]
# What a pass along the scale costs, in comparisons of two ratings.
_STEPS_PER_RATING, _STEPS_PER_CELL = 40, 5


def pooled_deletions(store: Store, loss: Loss, subject_weight: BySize, rating_weight: BySize) -> ManyObserved:
    """`base.pooled` without each rater in turn, for weights that follow a subject's number of ratings.

    A subject with r ratings has the disagreement S / (r (r - 1)), where S is its loss summed over ordered pairs.
    Without a rating whose losses add up to a, that becomes (S - 2 a) / ((r - 1) (r - 2)), with the weight for r - 1.
    """
    sizes, frequency = store.sizes, store.frequency
    pools = _pools(store, loss, frequency * rating_weight(sizes), frequency * rating_weight(sizes - 1))
    row, rater, against = _losses_in_row(store, loss)

    def by_rater(values: Floats) -> Floats:
        return np.bincount(rater, values, len(store.names)).astype(float)

    summed = np.bincount(row, against, store.rows)
    weights, fewer_weights = frequency * subject_weight(sizes), frequency * subject_weight(sizes - 1)
    shares, fewer = weights * ratio(summed, sizes * (sizes - 1.0)), ratio(fewer_weights, (sizes - 1.0) * (sizes - 2))
    left = weights.sum() + by_rater((fewer_weights - weights)[row])
    change = by_rater((fewer * summed - shares)[row] - 2 * fewer[row] * against)
    return ManyObserved((shares.sum() + change) / np.where(left > 1e-9, left, np.nan), pools)


def _losses_in_row(store: Store, loss: Loss) -> tuple[Ints, Ints, Floats]:
    """For each rating: its row, its rater, and the sum of its losses against the row's ratings."""
    if isinstance(loss, Quadratic):
        row, rater, code = store.entries()
        own, (totals, squares) = (
            loss.scores[code],
            (add_up_powers(store, power[None], loss.scores) for power in np.eye(3)[1:]),
        )
        return row, rater, (store.sizes[row] * own - 2 * totals[row]) * own + squares[row]
    if isinstance(loss, Nominal | Linear) and _has_long_rows(store):
        return _losses_along_scale(store, loss)
    found = [(part.row, part.rater, part.losses(loss)) for part in co_ratings(store)]
    row, rater, against = map(np.concatenate, zip(*found, strict=True))
    return row, rater, against


def _has_long_rows(store: Store) -> bool:
    """Whether a pass along the scale for each row is less work than comparing each rating with the others."""
    steps = store.sizes @ np.minimum(store.sizes, store.categories)
    return bool(steps > _STEPS_PER_RATING * store.stored_ratings + _STEPS_PER_CELL * store.rows * store.categories)


def _losses_along_scale(store: Store, loss: Loss) -> tuple[Ints, Ints, Floats]:
    (row, rater, code), counts = store.entries(), count_matrix(store)
    order, starts, against = stable_order(row), np.append(0, np.cumsum(store.sizes)), np.empty(len(row))
    for rows in spans(store.rows, store.categories):
        cells = order[starts[rows.start] : starts[rows.stop]]
        against[cells] = loss.apply(counts[rows].toarray().astype(float))[row[cells] - rows.start, code[cells]]
    return row, rater, against


def _pools(store: Store, loss: Loss, each: Floats, fewer_each: Floats) -> Floats:
    """The pooled margin without each rater, (raters, categories or 3).

    The rater's own ratings go. The weight of their subjects' other ratings changes from `each` to `fewer_each`.
    """
    pools = margin_totals(store, loss, each, by_rater=False) - margin_totals(store, loss, fewer_each, by_rater=True)
    if (is_changed := fewer_each != each).any():
        changed = store.take(is_changed)
        row, rater, _ = changed.entries()
        change = sparse(rater, row, (len(pools), changed.rows), (fewer_each - each)[is_changed][row])
        pools += (change @ count_matrix(changed) @ read_from_codes(loss)).toarray()
    return pools
