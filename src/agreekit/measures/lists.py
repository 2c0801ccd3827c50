"""What cells that hold lists stand for: single labels, sets of labels, or sequences."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from agreekit._util.text import quote, show
from agreekit.data.labels import Fields, Listed, label_array, loose_key, numeric_values
from agreekit.data.ratings import Ratings
from agreekit.data.sums import count_matrix
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy

ListsAs = Literal["whole", "sets"]

_AS_WHOLE = Remedy("To count only ratings that match in full and in order, read them with", scale="nominal")


def settle_lists(ratings: Ratings, asked: ListsAs | None) -> Ratings:
    """`asked` is what the measure's own options say. Where a list could mean two things, this stops."""
    scale = ratings.scale
    if scale.stated_kind == "sets" and not any(isinstance(label, tuple | frozenset) for label in scale.labels):
        return _relabelled(ratings.with_sorted_scale(), lambda label: frozenset([label]))
    if scale.labels.dtype != object:
        return ratings
    # Sets that were stated stay sets under a nominal weight, which then counts the sets that match in full.
    as_sets = asked == "sets" or scale.stated_kind == "sets"
    if not as_sets and (asked == "whole" or scale.stated_kind == "nominal"):
        return ratings
    lists = [label for label in scale.labels if isinstance(label, tuple if as_sets else Listed)]
    has_sets = any(isinstance(label, frozenset) for label in scale.labels)
    if not (lists or has_sets) or all(isinstance(label, frozenset) for label in scale.labels):
        return ratings
    if reason := _why_no_sets(lists, [label for label in scale.labels if isinstance(label, Fields)]):
        # Taken whole, lists of votes would hardly ever match.
        votes = Remedy("If a list has one label for each rater, name its column in both", explode=..., rating=...)
        once = Remedy("If a label that is repeated counts once, read them as sets with", separator="|")
        remedies = (votes, once, _AS_WHOLE) if any(len(set(items)) < len(items) for items in lists) else (_AS_WHOLE,)
        raise AgreementError(f"{reason}, so these ratings are not sets of labels.", *remedies, code="not-sets")
    if not as_sets:
        _refuse_reordered(lists)
        if not has_sets and all(len(items) == 1 for items in lists):
            return _relabelled(ratings, lambda label: label[0] if isinstance(label, Listed) else label)
    return _relabelled(ratings, lambda label: frozenset(label if isinstance(label, tuple | frozenset) else [label]))


def _why_no_sets(lists: list[tuple[Any, ...]], dicts: list[Fields]) -> str | None:
    if dicts:
        return f"The rating {quote(dicts[0])} has named fields"
    for items in lists:
        if any(item is None or isinstance(item, tuple | frozenset) for item in items):
            return f"The list {quote(items)} holds something other than plain labels"
    longest = max(lists, key=len, default=())
    if len(longest) > 1 and all(loose_key(item) in (0, 1) for items in lists for item in items):
        return f"The lists hold only 0 and 1, as in {quote(longest)}"
    return next((f"The list {quote(items)} repeats an item" for items in lists if len(set(items)) < len(items)), None)


def _refuse_reordered(lists: list[tuple[Any, ...]]) -> None:
    seen: dict[frozenset[Any], tuple[Any, ...]] = {}
    for items in lists:
        if (other := seen.setdefault(frozenset(items), items)) != items:
            raise AgreementError(
                f"The lists {quote(other)} and {quote(items)} differ only in order, and it is not clear whether the "
                "order matters.",
                Remedy("If the order means nothing, read them with", scale="sets"),
                _AS_WHOLE,
                code="unclear-lists",
            )


def _relabelled(ratings: Ratings, new_label: Callable[[Any], Any]) -> Ratings:
    scale = ratings.scale
    labels = [new_label(label) for label in scale.labels]
    distinct = label_array(dict.fromkeys(labels))
    if scale.declared and len(distinct) == scale.size:
        return replace(ratings, scale=replace(scale, labels=distinct))
    numbers = numeric_values(distinct)
    distinct = label_array(sorted(distinct, key=show)) if numbers is None else distinct[np.argsort(numbers)]
    scale = replace(scale, labels=distinct, ordered=numbers is not None, ranked=False, values=None)
    return ratings.recoded(scale, scale.places(labels))


def partial_overlap(ratings: Ratings) -> tuple[frozenset[Any], frozenset[Any]] | None:
    """Two different sets that were given to one subject and share a label."""
    sets = ratings.scale.labels
    for store in ratings.stores:
        counts = count_matrix(store)
        for first, second in zip(*(counts.T @ counts).nonzero(), strict=True):
            if first < second and isinstance(sets[first], frozenset) and sets[first] & sets[second]:
                return sets[first], sets[second]
    return None
