"""How the sets of g raters share subjects."""

from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from agreekit._util import limits
from agreekit._util.arrays import Floats, Ints, components, renumber
from agreekit._util.text import count, listing
from agreekit.data import sets
from agreekit.data.store import Store
from agreekit.messages.errors import NotIdentifiedError
from agreekit.messages.notices import Remedy

_LINKED = 0.9


@dataclass(frozen=True)
class Overlap:
    """Every set of g raters shares a subject. `shared` (sets,) says how many."""

    store: Store
    g: int
    shared: Floats

    @cached_property
    def effective_subjects(self) -> float:
        """K² / sum(1 / n_S): the number of independent terms that would make a mean over K sets as precise."""
        return len(self.shared) ** 2 / float((1 / self.shared).sum())

    def sets_sharing_under(self, subjects: int) -> str:
        thin = np.flatnonzero(self.shared < subjects)
        thinnest = thin[np.argsort(self.shared[thin], kind="stable")[:6]]
        return listing(sets.set_names(self.store, self.g, thinnest), len(thin))


class NoOverlapError(NotIdentifiedError):
    """Some raters never meet. `finding` says who, for callers that have their own remedy."""

    default_code = "no-overlap"
    finding: str


def overlap_of(store: Store, g: int) -> Overlap:
    """Raises `NoOverlapError` if some set shares nothing, and `LimitError` if there are too many sets to visit."""
    wanted = comb(len(store.names), g)
    if comb(store.size_range[1], g) < wanted:
        by_size = np.bincount(store.sizes).tolist()
        if sum(rows * comb(size, g) for size, rows in enumerate(by_size) if rows) < wanted:
            raise _no_overlap(_a_set_without_overlap(store, g), g)
    remedy = Remedy("For an estimator with no such limit, use", estimator="fleiss_cuzick")
    limits.require(wanted, limits.RATER_SETS, f"sets of {g} raters", "", remedy)
    limits.require(g * sets.set_visits(store, g), limits.STEPS, f"steps over the sets of {g} raters", "", remedy)
    shared = sets.shared_subjects(store, g)
    if not shared.all():
        empty = np.flatnonzero(shared == 0)
        raise _no_overlap(listing(sets.set_names(store, g, empty[:6]), len(empty)), g)
    return Overlap(store, g, shared)


def require_meetings(store: Store, g: int) -> None:
    """For estimators that need every set to meet, but do not visit the sets."""
    if store.sizes.max() < store.full_size:
        overlap_of(store, g)


def _no_overlap(names: str, g: int) -> NoOverlapError:
    finding = f"Some {set_noun(g)} of raters share no subject ({names})"
    error = NoOverlapError(
        f"{finding}, so their agreement is unknown.",
        Remedy("To treat the raters as interchangeable, use", estimator="fleiss_cuzick"),
        Remedy("To fill the gaps from a model in which every rater counts alike, use", estimator="latent_class"),
        Remedy("To fill the gaps from a model of the scores, use", estimator="nt_fiml_cs"),
        Remedy("Or leave raters out with", raters=...),
    )
    error.finding = finding
    return error


def _a_set_without_overlap(store: Store, g: int) -> str:
    """Name a set that shares nothing without listing the sets: keep adding the rater who shares the least."""
    row, rater, _ = store.entries()
    chosen: list[int] = []
    while len(chosen) < g:
        shared = np.bincount(rater, minlength=len(store.names)).astype(float)
        shared[chosen] = np.inf
        chosen.append(int(shared.argmin()))
        still_shared = np.isin(row, row[rater == chosen[-1]])
        row, rater = row[still_shared], rater[still_shared]
    names = sets.set_name(store, sorted(chosen))
    return f"such as {names}" if not len(row) else f"{count(len(store.names), 'rater')} are too many for these ratings"


def set_noun(g: int) -> str:
    return {2: "pairs", 3: "triples"}.get(g, f"sets of {g}")


def linked_groups(row: Ints, rater: Ints, raters: int) -> Ints:
    """Each rater's group, from the row and the rater of every rating. A rater with no rating is alone in one."""
    # To link each rater of a row to one of them is to link them all.
    someone = np.empty(row.max() + 1, dtype=np.int64)
    someone[row] = rater
    links = renumber(someone[row] * raters + rater, raters**2)[0]
    return components(links // raters, links % raters, raters)


def groups_apart(row: Ints, rater: Ints, raters: int) -> tuple[int, bool]:
    """The number of groups of raters that share no subject, and whether nearly all ratings are in one of them."""
    sizes = np.bincount(linked_groups(row, rater, raters)[rater])
    # A crowd may have a few raters apart from the rest.
    return int(np.count_nonzero(sizes)), bool(sizes.max() / sizes.sum() >= _LINKED)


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
