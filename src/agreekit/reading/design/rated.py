"""Which columns of a long table hold ratings, once its keys are known."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from agreekit._util.arrays import Ints
from agreekit._util.text import listing, quote
from agreekit.data.labels import loose_key
from agreekit.data.scale import Scale
from agreekit.reading.cells.lists import holds_lists
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.design.aside import CONSTANT, FREE_TEXT, SHORTEST_SERIES
from agreekit.reading.design.keys import combined, determines, extra_labels
from agreekit.reading.design.likeness import Agreement, CellKeys, blocks, within
from agreekit.reading.design.misfits import EXPECTED_SLIPS
from agreekit.reading.design.reading import View
from agreekit.reading.design.series import series_in
from agreekit.reading.layout import Layout
from agreekit.reading.rows.filters import has_condition
from agreekit.reading.texts import are_long
from agreekit.reading.words import is_made_up, suggests

_UNFINISHED = frozenset({"rejected", "draft", "discarded", "cancelled", "canceled", "skipped"})
_FINISHED = frozenset({"approved", "submitted", "completed", "complete", "done", "finished", "pending"})
# With fewer subjects rated twice, ratings may be the same throughout by chance.
_ENOUGH_REPEATED = 3
_MOST_COMPARED, _NEARLY_ALWAYS = 30, 0.8
_DESCRIBES = "describes a rating"
OF_THE_RATER = "the same for each rater"
BY_ONE = "filled in by only one rater"
_STEADY = "the same for each subject; to count it as rated, list it in `rating`"


@dataclass(frozen=True)
class Rated:
    """`others` are the columns of ratings if the `doubts` are answered the other way."""

    columns: list[Column]
    aside: dict[str, str]
    doubts: tuple[str, ...] = ()
    others: list[Column] | None = None


def rated_columns(view: View, keys: Sequence[Column], subject: Ints, rater: Column | None) -> Rated:
    taken = {column.name for column in keys}
    free = [column for column in view.free if column.name not in taken]
    if view.layout.rating is not None:
        picked = {column.name for column in view.table.select(view.layout.rating)}
        return Rated([column for column in free if column.name in picked], {})
    if view.layout.absent_as is not None and (ticks := [column for column in free if len(column.labels) == 1]):
        return Rated(ticks, {})
    aside = set_aside(view, free, subject, rater)
    steady = [column for column in free if aside.get(column.name) == _STEADY]
    varying = [column for column in free if column.name not in aside]
    # Raters may agree on everything.
    steady = [column for column in steady if not suggests(column.name, "reference", "covariate", "summary")]
    columns = _among(free, [*varying, *_agreed_on(steady, varying)])
    if not varying:
        is_called = any(suggests(column.name, "rating") for column in columns)
        is_unsure = not is_called and (len(columns) > 1 or BY_ONE in aside.values())
        if not is_unsure:
            return Rated(columns, aside)
        # Full agreement is likeliest on a short scale, so the other offer has only the columns on the shortest.
        shortest = min(blocks(columns), key=lambda block: len(block[0].labels), default=columns)
        others = shortest if len(shortest) < len(columns) else None
        return Rated(columns, aside, ("no column differs between the raters of a subject",), others)
    # What describes the subject is kept before or after the questions, and seldom among them.
    places = [place for place, column in enumerate(free) if column.name not in aside]
    leading = [one for one in _among(free[: places[0]], columns) if len(one.labels) > 1]
    if leading and not suggests(leading[0].name, "rating") and extra_labels(subject, varying[0]) >= EXPECTED_SLIPS:
        doubt = f"{quote(leading[0].name)} never differs within a subject, so it may say what was shown"
        return Rated(other_columns(columns, leading), aside, (doubt,), columns)
    if rater is None or len(varying) < 2:
        return Rated(columns, aside)
    amid = _among(free[places[0] : places[-1]], other_columns(steady, columns))
    doubts = [f"{quote(one.name)} never differs within a subject, but stands among the variables" for one in amid]
    stray = _unrelated_scores(varying, subject)
    doubts += [f"{quote(one.name)} has nothing to do with the subject, so it may describe the rater" for one in stray]
    aside |= {column.name: "has nothing to do with the subject" for column in stray}
    # Where raters work in batches, what describes them seems to say something about the subjects too.
    traits = other_columns([one for one, _ in _nearly_constant_for(rater, varying, subject)], stray)
    if 0 < len(traits) < len(varying) - len(stray):
        doubts += [
            f"{quote(one.name)} follows the rater more than the subject, so it may describe the rater" for one in traits
        ]
        aside, stray = (
            aside | {one.name: "follows the rater more than the subject" for one in traits},
            [*stray, *traits],
        )
    likeliest = _among(free, other_columns([*columns, *amid], stray))
    return Rated(likeliest, aside, tuple(doubts), columns if doubts else None)


def _among(columns: Sequence[Column], wanted: Sequence[Column]) -> list[Column]:
    """The wanted columns, in the table's order."""
    return other_columns(columns, other_columns(columns, wanted))


def set_aside(view: View, free: Sequence[Column], subject: Ints, rater: Column | None) -> dict[str, str]:
    aside = {}
    like_raters = {column.name for series in series_in(free) if series.names_raters for column in series.columns}
    can_tell = np.count_nonzero(np.bincount(subject) > 1) >= _ENOUGH_REPEATED
    for column in free:
        why = view.aside.get(column.name)
        if why == CONSTANT or (why == "ids" and suggests(column.name, "rating") and not suggests(column.name, "id")):
            why = None
        if why := why or _by_name(column, view):
            aside[column.name] = why
            continue
        spelled = _spelled(column, view)
        if has_condition(view.layout.where, column.name) and np.count_nonzero(spelled.uses) == 1:
            aside[column.name] = "the same in each row that `where` keeps"
        elif rater is not None and _is_by_one(rater, column):
            aside[column.name] = BY_ONE
        elif column.name in like_raters and len(spelled.labels) == 1 and not column.filled.all():
            # Ticks differ only in their gaps.
            continue
        elif (can_tell or suggests(column.name, "reference")) and determines(subject, spelled):
            aside[column.name] = _STEADY
        elif rater is not None and view.table.rows >= 3 * len(rater.labels) and determines(combined([rater]), spelled):
            aside[column.name] = OF_THE_RATER
    shown = [one.name for one in free if aside.get(one.name, _STEADY) == _STEADY and _is_shown(one, subject)]
    # Where nothing else differs, the texts may be the ratings, as transcriptions are.
    has_others = len({*aside, *shown}) < len(free)
    aside |= {name: FREE_TEXT for name in shown if has_others or name in aside}
    if len(free) == len(aside):
        # A score of confidence describes a rating only where there is another.
        aside = {name: why for name, why in aside.items() if not (why == _DESCRIBES and suggests(name, "rating"))}
    if rater is not None and len(free) - len(aside) > 1:
        aside |= _following_raters([one for one in free if aside.get(one.name, _STEADY) == _STEADY], subject, rater)
    return aside


def _agreed_on(steady: list[Column], varying: Sequence[Column]) -> list[Column]:
    """Those of the columns that never differ within a subject which are variables all the same."""
    called = [column for column in steady if suggests(column.name, "rating")]
    if not varying:
        return called or steady
    # A column on the same scale as a variable is a variable too. A lone constant is more often a version or a batch.
    alike = [column for column in steady if any(column.key_pool <= other.key_pool for other in varying)]
    alike = [column for column in alike if len(column.labels) > 1 or len(alike) > 2]
    if len(varying) > 1:
        return alike
    return _among(called, alike) if suggests(varying[0].name, "rating") else called + alike


def _following_raters(columns: Sequence[Column], subject: Ints, rater: Column) -> dict[str, str]:
    """The columns, such as a worker's trust or channel, that are nearly constant for a rater and not for a subject."""
    names = [
        one.name for one, by_subject in _nearly_constant_for(rater, columns, subject) if not by_subject.exceeds(0, 3)
    ]
    return dict.fromkeys(names if len(names) < len(columns) else (), "follows the rater and not the subject")


def _nearly_constant_for(rater: Column, columns: Sequence[Column], subject: Ints) -> Iterator[tuple[Column, Agreement]]:
    """And clearly more so than for a subject. Each comes with its agreement within subjects."""
    for column in columns[:_MOST_COMPARED]:
        cells = CellKeys.of(column)
        by_rater = within(rater.codes, cells)
        if by_rater.value > _NEARLY_ALWAYS and by_rater.exceeds(by_subject := within(subject, cells), 3):
            yield column, by_subject


def _unrelated_scores(columns: Sequence[Column], subject: Ints) -> list[Column]:
    """Measurements on which a subject's rows do not agree at all, beside variables on which they do.

    They may be a worker's trust or time, or a variable that is very hard to rate, and the values cannot tell which.
    """
    if not (scores := [one for one in columns if one.is_numeric and Scale(one.labels).kind == "measurement"]):
        return []
    best = max((within(subject, CellKeys.of(one)) for one in columns[:_MOST_COMPARED]), key=lambda found: found.value)
    found = ((column, within(subject, CellKeys.of(column))) for column in scores)
    return [column for column, own in found if best.exceeds(own, 3) and not own.exceeds(0, 1)]


def _is_shown(column: Column, subject: Ints) -> bool:
    """Whether each subject has a long text of its own, which an edit in one rater's copy does not make a rating."""
    if column.labels.dtype != object or len(column.labels) < SHORTEST_SERIES:
        return False
    if len(column.labels) < np.count_nonzero(np.bincount(subject)):
        return False
    is_prose = not holds_lists(column) and are_long(column.labels)
    return is_prose and within(subject, CellKeys.of(column)).value > _NEARLY_ALWAYS


def _is_by_one(rater: Column, column: Column) -> bool:
    raters = rater.codes[column.filled]
    return not np.count_nonzero(raters != raters[0])


def _spelled(column: Column, view: View) -> Column:
    """The column with one spelling for each label, since a slip in case or spacing is no disagreement."""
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
        and (view.table.origin is not None or column.is_distinct or _is_the_index(column, view))
    ):
        return "row numbers"
    if suggests(column.name, "circumstance"):
        return _DESCRIBES
    if suggests(column.name, "remark") and not column.is_numeric and not suggests(column.name, "rating"):
        return "comments"
    return None


def _is_the_index(column: Column, view: View) -> bool:
    """Programs give their row numbers no header, and in a table that was put together these start again."""
    first, *others = view.table.names
    return column.name == first and is_made_up(first) and not any(map(is_made_up, others))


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
    """The columns that mark unfinished work, except those on which `where` has a condition."""
    for column in columns:
        if (states := _unfinished_states(column)) and not has_condition(layout.where, column.name):
            yield Unfinished(column.name, states)


def _unfinished_states(column: Column) -> list[str] | None:
    """For a column that says whether work was approved or handed in, the values that say it was not."""
    if column.labels.dtype != object or len(column.labels) > len(_FINISHED) or not suggests(column.name, "status"):
        return None
    keys = {loose_key(label): label for label in column.labels}
    if not keys.keys() <= _FINISHED | _UNFINISHED or not keys.keys() & _FINISHED:
        return None
    return [label for key, label in keys.items() if key in _UNFINISHED]
