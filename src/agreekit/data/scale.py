"""The scale: its categories, their order and their scores."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from agreekit._util.arrays import Array, Floats, Ints
from agreekit._util.text import count, listing, quote, show
from agreekit.data.labels import MISSING_WORDS, Marks, label_array, loose_key, numeric_values
from agreekit.messages.errors import AgreementError
from agreekit.messages.notices import Remedy

# A scale from 0 to 10 has this many points.
MOST_GRADES = 11
KINDS = ("nominal", "ordinal", "measurement", "sets")

Values = Iterable[float] | Mapping[Any, float]


@dataclass(frozen=True)
class Scale:
    """`declared` says that the labels are the whole scale, and `ordered` that their order means something."""

    labels: Array
    declared: bool = False
    ordered: bool = False
    values: Floats | None = None
    # Counts and cross tables without labels are numbered 1..C, and take declared names by position.
    numbered: bool = False
    # Sorting millions of measurements is most of the work, and quadratic weights do not need it. While this is set, the
    # labels are simply the ratings, in no order and perhaps with repeats.
    unsorted: bool = False
    # Whether the user put the labels in order, as against an order that a file merely happens to have.
    ranked: bool = False
    # One of `KINDS`, where the user said which.
    stated_kind: str | None = None

    @property
    def size(self) -> int:
        return len(self.labels)

    @cached_property
    def numbers(self) -> Floats | None:
        return numeric_values(self.labels)

    @cached_property
    def kind(self) -> str:
        """One of `KINDS`, "spans", "boxes", or "objects" for other lists and dicts."""
        if self.stated_kind is not None:
            return self.stated_kind
        types = set(map(type, self.labels)) if self.labels.dtype == object else set()
        if Marks in types:
            is_box = next((len(marks[0]) >= 5 for marks in self.labels if isinstance(marks, Marks) and marks), False)
            return "boxes" if is_box else "spans"
        if any(issubclass(kind, tuple) for kind in types):
            return "objects"
        if frozenset in types:
            return "sets"
        if self.unsorted or (not self.declared and self.numbers is not None and not _on_a_short_grid(self.numbers)):
            return "measurement"
        return "ordinal" if self.ranked and self.size > 2 else "nominal"

    @property
    def may_be_grades(self) -> bool:
        """Whether the labels have an order that nobody vouched for, so that they may be codes or grades."""
        return self.stated_kind is None and self.kind == "nominal" and self.ordered and self.size > 2

    def require_order(self, purpose: str) -> None:
        # Two labels read the same in either direction.
        if not self.ordered and self.size > 2:
            raise AgreementError(
                f"{purpose} needs the order of the labels {listing(map(quote, self.labels))}, and the alphabet is no "
                "guide to it.",
                Remedy("List them from lowest to highest with", categories=...),
                code="order-needed",
            )

    def refuse_if_nominal(self, purpose: str) -> None:
        if self.stated_kind == "nominal" and self.size > 2:
            raise AgreementError(
                f"{purpose} needs labels that have an order, but `scale` says that these are nominal. Leave out the "
                "option that asks for it, or correct `scale`.",
                code="wrong-kind",
            )

    def scores(self, purpose: str) -> Floats:
        if self.values is None and self.numbers is not None:
            return self.numbers
        self.require_order(purpose)
        return np.arange(1.0, self.size + 1) if self.values is None else self.values

    def by_score(self, purpose: str) -> tuple["Scale", Ints]:
        """The scale with ascending scores, and the new place of each label."""
        scores = self.scores(purpose)
        if (scores[1:] >= scores[:-1]).all():
            return self, np.arange(self.size)
        order = np.argsort(scores, kind="stable")
        return replace(self, labels=self.labels[order], values=scores[order]), np.argsort(order)

    def places(self, labels: Iterable[Any]) -> Ints:
        """Where each of `labels` stands on this scale, or -1."""
        exact = {label: place for place, label in enumerate(self.labels)}
        loose = {loose_key(label): place for place, label in enumerate(self.labels)}
        return np.array([exact.get(label, loose.get(loose_key(label), -1)) for label in labels], dtype=np.intp)

    def describe(self, measurements: bool = False) -> str:
        if (measurements or self.unsorted) and self.numbers is not None:
            return f"measurements from {self.numbers.min():g} to {self.numbers.max():g}"
        if self.kind == "masks":
            return f"masks of {self.labels[0].describe()}"
        if self.kind in ("spans", "boxes", "timed codes"):
            names = sorted({show(label) for label in {mark[-1] for marks in self.labels for mark in marks}})
            return f"{self.kind} with {count(len(names), 'label')} ({listing(names, most=12)})"
        shown = [show(label) for label in self.labels[:12]]
        if self.values is not None:
            shown = [f"{label} = {value:g}" for label, value in zip(shown, self.values, strict=False)]
        order = "" if self.ordered or self.size < 3 else ", in no order"
        return f"{count(self.size, 'category', 'categories')}{order} ({listing(shown, self.size, most=12)})"


@dataclass(frozen=True)
class LabelledMatrix:
    """A number for each pair of labels, in any order."""

    rows: Array
    columns: Array
    entries: Floats

    def places(self, scale: Scale) -> tuple[Ints, Ints]:
        """Where the scale's labels stand among the rows, and among the columns."""
        rows, columns = (Scale(labels).places(scale.labels) for labels in (self.rows, self.columns))
        if (lacking := (rows < 0) | (columns < 0)).any():
            raise AgreementError(
                f"The weight matrix needs a row and a column for {listing(map(quote, scale.labels[lacking]))}."
            )
        return rows, columns


def _on_a_short_grid(numbers: Floats) -> bool:
    """Counting the grid's points, used or not, keeps the answer from changing with the sample size or the unit."""
    if len(numbers) > MOST_GRADES or any(number % 0.5 for number in numbers.tolist()):
        return False
    halves = [2 * top // bottom for top, bottom in map(float.as_integer_ratio, numbers.tolist())]
    lowest = min(halves, default=0)
    steps = [half - lowest for half in halves]
    return max(steps, default=0) <= (MOST_GRADES - 1) * math.gcd(*steps)


def declared_scale(categories: Iterable[Any]) -> Scale:
    if isinstance(categories, str | set | frozenset) or not isinstance(categories, Iterable):
        raise AgreementError(f"`categories` takes a list of the labels in order, not {quote(categories)}.")
    labels = [label.item() if isinstance(label, np.generic) else label for label in categories]
    if not all(isinstance(label, Hashable) for label in labels):
        raise AgreementError("`categories` takes a flat list of labels.")
    if len(set(labels)) < len(labels):
        repeated = next(label for label in labels if labels.count(label) > 1)
        raise AgreementError(f"`categories` lists {quote(repeated)} twice. List each label once.")
    if any(label is None or (isinstance(label, float) and not np.isfinite(label)) for label in labels):
        raise AgreementError("`categories` holds a missing or infinite value. List only the labels.")
    # NA is listed to keep it as a label. It has no place among grades.
    ranked = MISSING_WORDS.isdisjoint(loose_key(label) for label in labels if isinstance(label, str))
    return Scale(label_array(labels), declared=True, ordered=True, ranked=ranked)


def with_values(scale: Scale, values: Values) -> Scale:
    if isinstance(values, Mapping):
        places = declared_scale(values).places(scale.labels)
        if (places < 0).any():
            raise AgreementError(f"`values` has no score for {listing(map(quote, scale.labels[places < 0]))}.")
        if len(values) > scale.size:
            raise AgreementError(f"`values` scores more labels than the scale has: {scale.describe()}.")
        given = list(values.values())
        values = [given[place] for place in places]
    else:
        scale.require_order("Giving `values`")
    try:
        scores = np.array(list(values), dtype=float)
    except (TypeError, ValueError):
        raise AgreementError("`values` takes one number for each category.") from None
    if scores.shape != (scale.size,):
        raise AgreementError(
            f"`values` has {count(scores.size, 'number')} for {scale.describe()}. Give one for each "
            f"category, and declare unused categories with `categories`."
        )
    if not np.isfinite(scores).all():
        raise AgreementError("`values` must be finite numbers.")
    return replace(scale, values=scores, declared=True, ordered=True)
