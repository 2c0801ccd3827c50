"""Readings with a row per subject and a column per rater."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agreekit._util.text import listing, quote
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.design import misfits
from agreekit.reading.design.aside import FREE_TEXT
from agreekit.reading.design.evidence import among
from agreekit.reading.design.grid import repeats_among
from agreekit.reading.design.likeness import blocks, fits_in, unlike
from agreekit.reading.design.reading import View
from agreekit.reading.design.roles import Found, Structure
from agreekit.reading.design.rows import with_rows
from agreekit.reading.design.series import Series, count_up, run_together, series_in
from agreekit.reading.words import family, is_made_up, suggests

_OFFERED_BLOCKS = 3


@dataclass(frozen=True)
class _Choice:
    """Some columns as the raters, with what the others are."""

    raters: Sequence[Column]
    doubts: tuple[str, ...] = ()
    merit: float = 0.0
    aside: Mapping[str, str] = field(default_factory=dict)
    worded: bool = False


def wide_structures(view: View) -> list[Structure]:
    if view.layout.raters is not None:
        free = {column.name: column for column in view.free}
        raters = [free[column.name] for column in view.table.select(view.layout.raters) if column.name in free]
        structure = Structure("wide", raters, [Found.in_headers(raters, {"rater": 0})], by_row=True, merit=2.5)
        return [with_rows(view, structure, True)]
    pool = list(view.rest)
    if view.layout.blank_as is not None:
        # A rater who ticked nothing has an empty column.
        pool[:0] = [column for one in series_in(view.free)[:1] for column in one.columns if not column.filled_count]
    # A rater's long lists of tags look like free text.
    pool += [
        one for one in view.free if view.aside.get(one.name) == FREE_TEXT and suggests(one.name, "nothing but a rater")
    ]
    if not pool:
        return []
    if len(pool) == 2 and any(column.name in view.expected_raters for column in pool):
        return [_structure(view, _Choice(pool))]
    series = series_in([column for column in pool if column.name not in view.expected_raters])
    choices = _around_series(view, pool, series) if series else _without_series(view, pool)
    repeats = [] if view.expected.items else repeats_among(view, max((one.raters for one in choices), key=len))
    return repeats + [_structure(view, choice) for choice in choices]


def _structure(view: View, choice: _Choice) -> Structure:
    chosen = {column.name for column in choice.raters}
    raters = [column for column in view.free if column.name in chosen]
    names, doubts = [column.name for column in raters], choice.doubts
    if view.table.origins and not choice.worded:
        doubts += ("each file may be a rater, and each of its columns a question",)
    if len(raters) < 2:
        doubts += (f"only {quote(names[0])} seems to hold ratings",)
    is_mixed = (
        bool(doubts)
        and not (choice.worded or all(map(is_made_up, names)) or count_up(names))
        and (len(blocks(raters[:30])) > 1 or any(suggests(name, "id") for name in names))
    )
    agreement = among(raters).value if doubts or len(raters) < len(view.free) else 0
    is_retest = len(raters) > 1 and all(suggests(name, "one session") for name in names) and not view.expected.items
    structure = Structure(
        "wide",
        raters,
        [Found.in_headers(raters, {"rater": 0.0, **({"session": 0.5} if is_retest and doubts else {})})],
        aside={
            one.name: view.aside.get(one.name) or choice.aside.get(one.name, "not among the raters")
            for one in view.free
        },
        reasons=dict.fromkeys(
            names, "named like a rater" if choice.worded else "on the same scale as the other raters"
        ),
        doubts=doubts,
        merit=1 + 1.5 * choice.worded + choice.merit + agreement - 3.5 * (len(raters) < 2 or is_mixed),
    )
    return with_rows(view, structure, choice.worded)


def _around_series(view: View, pool: list[Column], series: list[Series]) -> list[_Choice]:
    """The likeliest series are the raters, and each other column has to be accounted for."""
    best = series[0]
    core, aside, joining, unclear = best.columns, {}, [], {}
    in_series = {id(column) for one in series for column in one.columns}
    for column in other_columns(pool, core):
        why, fits = (
            misfits.by_name(column),
            fits_in(column, core) and not all(unlike(column, other) for other in core[:3]),
        )
        if column.name in view.expected_raters or (
            fits and not why and suggests(column.name, "one rater") and id(column) not in in_series
        ):
            joining.append(column)
        elif why or not fits:
            aside[column.name] = why or "on another scale than the raters"
        elif misfits.is_stem(column, core):
            unclear[column.name] = "is called by the stem of the raters' names, so it may be a reference"
        elif len(best.stem) > 1 or (view.sheet.typed and best.worded) or misfits.by_values(column, [*core, column]):
            unclear[column.name] = "may also hold ratings"
        else:
            joining.append(column)
    raters = [*core, *joining]
    if not best.worded and len(best.stem) < 2 and len(core) < len(pool):
        # A, B and Cy are no more of a series than Ann, Bo and Cy.
        return _without_series(view, pool)
    doubts = [
        f"{listing((quote(name) for name in unclear if unclear[name] == why), most=3)} {why}"
        for why in dict.fromkeys(unclear.values())
    ]
    if any(column.is_numeric for column in core) and any(
        not column.has_numbers for column in core if column.filled_count
    ):
        doubts.append(f"some of {listing((quote(column.name) for column in core), most=3)} hold numbers and some text")
    others = [column for column in pool if column.name in aside]
    if not best.worded and not view.expected.items:
        doubts += _against_plain_series(best, others)
    elif not best.worded and others:
        doubts += [f"{quote(column.name)} {misfits.by_name(column) or 'is on another scale'}" for column in others]
    split = [] if best.worded or view.expected.items else misfits.separate_blocks(core)
    doubts += [
        f"{quote(name)} {why}"
        for name, why in ({} if best.worded or view.expected.items else misfits.derived(core)).items()
    ]
    if sum(len(block) > 1 for block in split) > 1:
        doubts.append("the columns fall into blocks that agree only within themselves")
    # Two names may share a word by accident.
    is_loose = (
        len(core) == 2
        and not best.worded
        and family(core[0].name) != family(core[1].name)
        and not suggests(best.stem, "rating")
    )
    choices = [_Choice(raters, tuple(doubts), 0.3, aside | unclear, best.worded)]
    if doubts:
        rivals = [one.columns for one in series[1:]] + [block for block in (*blocks(others), *split) if len(block) > 1]
        choices += [
            _Choice(
                [*raters, *(column for column in pool if column.name in unclear)],
                tuple(doubts),
                0.4 if is_loose else -0.3,
                aside,
                best.worded,
            )
        ] * bool(unclear)
        every = [column for column in pool if id(column) in in_series]
        if len(series) > 1 and len(blocks(every[:30])) == 1:
            choices.append(_Choice(every, tuple(doubts), 0.8))
        choices += [_Choice(block, tuple(doubts)) for block in rivals[:_OFFERED_BLOCKS]]
    return choices


def _against_plain_series(series: Series, others: list[Column]) -> list[str]:
    """A series that is not called raters must be the only candidate, and must agree, before others are left out."""
    if not others:
        return []
    unexplained = [column for column in others if not misfits.by_name(column)]
    if rival := next((block for block in blocks(unexplained) if len(block) > 1 and among(block).exceeds(0.1, 2)), None):
        return [f"{listing((quote(column.name) for column in rival), most=3)} could be raters too"]
    if not among(series.columns).exceeds(0.1, 2):
        return [f"{quote(column.name)} {misfits.by_name(column) or 'is on another scale'}" for column in others]
    return []


def _without_series(view: View, pool: list[Column]) -> list[_Choice]:
    """With nothing in the names to go by, every column has to look like a rater."""
    groups = blocks(pool)
    most = max(len(column.labels) for column in groups[0])
    aside = {
        column.name: "text with many values"
        for column in other_columns(pool, groups[0])
        if len(groups[0]) > 1
        and not column.is_numeric
        and len(column.labels) > 2 * most + 2
        and not fits_in(column, groups[0])
        and column.name not in view.expected_raters
        and not any(column is one for group in groups if len(group) > 1 for one in group)
    }
    pool = [column for column in pool if column.name not in aside]
    odd = {column.name: why for column in pool if (why := misfits.by_name(column) or misfits.by_values(column, pool))}
    odd |= {
        column.name: "is called by the stem of the others' names"
        for column in pool[:20]
        if misfits.is_stem(column, other_columns(pool, [column]))
    }
    likely = [column for column in pool if column.name not in odd]
    odd |= misfits.derived(likely)
    odd = {name: why for name, why in odd.items() if name not in view.expected_raters}
    likely = [column for column in pool if column.name not in odd]
    doubts = [f"{quote(name)} {why}" for name, why in odd.items()]
    if len(groups) > 1 and len(groups[1]) > 1:
        doubts.append("the columns are on different scales")
    known = [column for column in likely if column.name in view.expected_raters]
    split = [] if view.expected.items else misfits.separate_blocks(other_columns(likely, known))
    if split and all(len(block) == 1 and suggests(block[0].name, "one rater") for block in split[1:]):
        # A column that is called a rater may simply be a poor one.
        split = []
    if split:
        doubts.append("the columns fall into blocks that agree only within themselves")
    if lines := [] if view.expected.items or len(likely) < 4 else run_together(likely):
        doubts.append("the headers seem to be made of a rater and a variable")
        split = [*split, *lines]
    worded = all(suggests(column.name, "one rater") for column in likely)
    if not doubts:
        return [_Choice(pool, (), 0.0, aside, worded)]
    named_aside = [column for column in pool if not misfits.by_name(column)]
    numbered = [column for column in pool if is_made_up(column.name)]
    sets = [
        *(one.columns for one in series_in(pool)[:1]),
        *([numbered] if len(numbered) < len(pool) else []),
        *([] if split or (len(groups) > 1 and len(groups[1]) > 1) else [likely]),
        *split,
        *blocks(named_aside)[: _OFFERED_BLOCKS + 1],
        likely,
    ]
    choices = [
        _Choice([*block, *other_columns(known, block)], tuple(doubts), 0.1 * (place == 0), aside | odd)
        for place, block in enumerate(sets)
        if len(block) > 1
    ]
    return [*choices, _Choice(pool, tuple(doubts), -0.7, aside)]
