"""Which columns of a long table hold ratings, once its keys are known."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from agreekit._util.arrays import Ints
from agreekit._util.text import listing, quote
from agreekit.data.labels import loose_key
from agreekit.reading.cells.lists import holds_lists
from agreekit.reading.columns import Column
from agreekit.reading.design.aside import CONSTANT
from agreekit.reading.design.evidence import Cells, within
from agreekit.reading.design.keys import determines
from agreekit.reading.design.reading import View
from agreekit.reading.design.series import series_in
from agreekit.reading.layout import Layout
from agreekit.reading.rows.filters import Condition
from agreekit.reading.table import name_key
from agreekit.reading.words import is_made_up, suggests

_UNFINISHED = frozenset({"rejected", "draft", "discarded", "cancelled", "canceled", "skipped"})
_FINISHED = frozenset({"approved", "submitted", "completed", "complete", "done", "finished", "pending"})
# With fewer subjects rated twice, ratings may be the same throughout by chance.
_ENOUGH_REPEATED = 3
_MOST_COMPARED, _NEARLY_ALWAYS = 30, 0.8
_DESCRIBES = "describes a rating"
_BY_ONE = "filled in by only one rater"
_STEADY = "the same for each subject; to count it as rated, list it in `rating`"


@dataclass(frozen=True)
class Rated:
    columns: list[Column]
    aside: dict[str, str]
    doubts: tuple[str, ...] = ()


def rated_columns(view: View, keys: Sequence[Column], subject: Ints, rater: Column | None) -> Rated:
    taken = {column.name for column in keys}
    free = [column for column in view.free if column.name not in taken]
    if view.layout.rating is not None:
        picked = {column.name for column in view.table.select(view.layout.rating)}
        return Rated([column for column in free if column.name in picked], {})
    if view.layout.absent_as is not None and (ticks := [column for column in free if len(column.labels) == 1]):
        return Rated(ticks, {})
    aside, steady = {}, []
    conditioned = _conditioned(view.layout)
    like_raters = {column.name for series in series_in(free) if series.worded for column in series.columns}
    can_tell = np.count_nonzero(np.bincount(subject) > 1) >= _ENOUGH_REPEATED
    for column in free:
        why = view.aside.get(column.name) if view.aside.get(column.name) != CONSTANT else None
        if why == "ids" and suggests(column.name, "rating") and not suggests(column.name, "id"):
            why = None
        if why := why or _by_name(column, view):
            aside[column.name] = why
        elif name_key(column.name) in conditioned and np.count_nonzero(_spelled(column, view).uses) == 1:
            aside[column.name] = "the same in each row that `where` keeps"
        elif rater is not None and _is_by_one(rater, column):
            aside[column.name] = _BY_ONE
        elif column.name in like_raters and len(_spelled(column, view).labels) == 1 and not column.filled.all():
            # Ticks differ only in their gaps.
            continue
        elif (can_tell or suggests(column.name, "reference")) and determines(subject, _spelled(column, view)):
            steady.append(column)
        elif (
            rater is not None
            and view.table.rows >= 3 * len(rater.labels)
            and determines(rater.codes.astype(np.int64), _spelled(column, view))
        ):
            aside[column.name] = "the same for each rater"
    if len(free) == len(aside) + len(steady):
        # A score of confidence describes a rating only where there is another.
        aside = {name: why for name, why in aside.items() if not (why == _DESCRIBES and suggests(name, "rating"))}
    if rater is not None and len(free) - len(aside) - len(steady) > 1:
        aside |= _following_raters([column for column in free if column.name not in aside], subject, rater)
    varying = [column for column in free if column.name not in aside and not any(column is other for other in steady)]
    # Raters may agree on everything.
    open_to_doubt = [column for column in steady if not suggests(column.name, "reference", "covariate", "summary")]
    called = [column for column in open_to_doubt if suggests(column.name, "rating")]
    # A column on the same scale as a variable is a variable too. A lone constant is more often a version or a batch.
    alike = [column for column in open_to_doubt if any(column.key_pool <= other.key_pool for other in varying)]
    alike = [column for column in alike if len(column.labels) > 1 or len(alike) > 2]
    if len(varying) > 1:
        called = alike
    elif any(suggests(column.name, "rating") for column in varying):
        called = [column for column in alike if suggests(column.name, "rating")]
    elif varying:
        called += alike
    elif not called:
        called = open_to_doubt
    kept = {column.name for column in (*varying, *called)}
    aside |= {column.name: _STEADY for column in steady if column.name not in kept}
    is_unsure = (
        not varying
        and not any(suggests(name, "rating") for name in kept)
        and (len(kept) > 1 or _BY_ONE in aside.values())
    )
    doubts = ("no column differs between the raters of a subject",) * is_unsure
    return Rated([column for column in free if column.name in kept], aside, doubts)


def _following_raters(columns: Sequence[Column], subject: Ints, rater: Column) -> dict[str, str]:
    """A worker's trust or channel changes now and then, but the subject has no say in it."""
    found = {}
    for column in columns[:_MOST_COMPARED]:
        cells = Cells.of(column)
        by_rater = within(rater.codes, cells)
        if by_rater.exceeds(_NEARLY_ALWAYS, 0) and by_rater.exceeds(by_subject := within(subject, cells), 3):
            found[column.name] = by_subject
    names = [name for name, by_subject in found.items() if not by_subject.exceeds(0, 3)]
    return dict.fromkeys(names if len(names) < len(columns) else (), "follows the rater and not the subject")


def _is_by_one(rater: Column, column: Column) -> bool:
    raters = rater.codes[column.filled]
    return not np.count_nonzero(raters != raters[0])


def _spelled(column: Column, view: View) -> Column:
    """A slip in case or spacing is no disagreement."""
    if column.is_numeric or holds_lists(column):
        return column
    return column.relabelled(map(view.sheet.spelling.key, column.labels.tolist()))


def _by_name(column: Column, view: View) -> str | None:
    if column.name in view.table.origins:
        return "where each row came from"
    if _unfinished_states(column) is not None:
        return "the state of the work"
    if suggests(column.name, "id", "rater") and not suggests(column.name, "rating"):
        return "ids"
    if (
        view.table.named
        and (is_made_up(column.name) or suggests(column.name, "row number"))
        and (view.table.origin is not None or column.is_distinct)
    ):
        return "row numbers"
    if suggests(column.name, "circumstance"):
        return _DESCRIBES
    if suggests(column.name, "remark") and not column.is_numeric and not suggests(column.name, "rating"):
        return "comments"
    return None


def _conditioned(layout: Layout) -> set[str]:
    return {name_key(Condition.of(text).column) for text in layout.where}


@dataclass(frozen=True)
class Unfinished:
    """A column that marks some rows as rejected or never handed in."""

    column: str
    states: list[str]

    @property
    def in_words(self) -> str:
        return listing(map(quote, self.states))

    @property
    def where_left_out(self) -> list[str]:
        return [f"{self.column}!={','.join(self.states)}"]

    @property
    def where_kept(self) -> list[str]:
        return [f"{self.column}=*"]


def unfinished_in(columns: Iterable[Column], layout: Layout) -> Iterator[Unfinished]:
    """Those about which `where` does not decide."""
    conditioned = _conditioned(layout)
    for column in columns:
        if (states := _unfinished_states(column)) and name_key(column.name) not in conditioned:
            yield Unfinished(column.name, states)


def _unfinished_states(column: Column) -> list[str] | None:
    """For a column that says whether work was approved or handed in, the values that say it was not."""
    if column.labels.dtype != object or len(column.labels) > len(_FINISHED) or not suggests(column.name, "status"):
        return None
    keys = {loose_key(label): label for label in column.labels}
    if not keys.keys() <= _FINISHED | _UNFINISHED or not keys.keys() & _FINISHED:
        return None
    return [label for key, label in keys.items() if key in _UNFINISHED]
