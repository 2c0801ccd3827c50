"""Which raters are linked by chains of shared subjects."""

import numpy as np

from agreekit._util.arrays import Ints, components, renumber
from agreekit._util.text import listing
from agreekit.data.store import Store
from agreekit.messages.errors import NotIdentifiedError
from agreekit.messages.notices import Remedy


def linked_groups(row: Ints, rater: Ints, raters: int) -> Ints:
    """Each rater's group, from the row and the rater of every rating. A rater with no rating is alone in one."""
    # To link each rater of a row to one of them is to link them all.
    someone = np.empty(row.max() + 1, dtype=np.int64)
    someone[row] = rater
    links = renumber(someone[row] * raters + rater, raters**2)[0]
    return components(links // raters, links % raters, raters)


def require_connected(store: Store) -> None:
    group = linked_groups(*store.entries()[:2], len(store.names))
    if group.any():
        smallest = np.bincount(group).argmin()
        apart = listing(name for name, own in zip(store.names, group, strict=True) if own == smallest)
        raise NotIdentifiedError(
            f"No chain of shared subjects links {apart} to the other raters, so no model can tell how they would "
            "agree.",
            Remedy("Leave them out with", raters=...),
            Remedy("Or use", estimator="fleiss_cuzick"),
        )
