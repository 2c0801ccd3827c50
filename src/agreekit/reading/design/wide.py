"""Readings with a row per subject and a column per rater."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from agreekit._util.text import listing, quote
from agreekit.reading.columns import Column, other_columns
from agreekit.reading.design import misfits
from agreekit.reading.design.aside import FREE_TEXT
from agreekit.reading.design.grid import repeats_among
from agreekit.reading.design.likeness import among, blocks, fits_in, unlike
from agreekit.reading.design.reading import View
from agreekit.reading.design.roles import Found, Structure
from agreekit.reading.design.rows import with_rows
from agreekit.reading.design.series import Series, count_up, run_together, series_in
from agreekit.reading.words import is_made_up, suggests

_OFFERED_BLOCKS = 4
_IN_BLOCKS = "the columns fall into blocks that agree only within themselves"


@dataclass(frozen=True)
class _Raters:
    """The columns that are likeliest to be the raters, what the rest are, and `others` to offer if there are doubts."""

    columns: Sequence[Column]
    aside: Mapping[str, str] = field(default_factory=dict)
    doubts: Sequence[str] = ()
    are_named: bool = False
    others: Sequence[Sequence[Column]] = ()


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
        return [_structure(view, _Raters(pool), 0)]
    series = series_in([column for column in pool if column.name not in view.expected_raters])
    # A, B and Cy are no more of a series than Ann, Bo and Cy.
    has_series = series and (series[0].names_raters or len(series[0].stem) > 1 or len(series[0].columns) == len(pool))
    best = _around_series(view, pool, series) if has_series else _without_series(view, pool)
    sets = [(best.columns, 0.3 if has_series else 0.1)]
    if best.doubts:
        every = [column for one in series for column in one.columns]
        if len(series) > 1 and len(blocks(every[:30])) == 1:
            sets.append((every, 0.8))
        alike = blocks([column for column in pool if not misfits.by_name(column)])[:_OFFERED_BLOCKS]
        others = [*best.others, *(one.columns for one in series[:_OFFERED_BLOCKS]), *alike]
        # A mean or a consensus raises the agreement, which must not put it first.
        for columns in (one for one in others if len(one) > 1):
            adds_doubted = not other_columns(best.columns, columns) and any(one.name in best.aside for one in columns)
            sets.append((columns, -0.3 if adds_doubted else 0.0))
        sets += [(pair, 2.0) for pair in misfits.second_codings(pool)[:_OFFERED_BLOCKS]]
        sets.append((pool, -0.7))
    known = [column for column in pool if column.name in view.expected_raters]
    found = [_structure(view, replace(best, columns=[*columns, *known]), merit) for columns, merit in sets]
    widest = best.columns if has_series else pool
    return found if view.expected.items else repeats_among(view, widest) + found


def _structure(view: View, found: _Raters, merit: float) -> Structure:
    chosen = {column.name for column in found.columns}
    raters = [column for column in view.free if column.name in chosen]
    names, doubts = [column.name for column in raters], list(found.doubts)
    are_named = found.are_named and all(suggests(name, "one rater") for name in chosen - view.expected_raters)
    if view.table.origins and not are_named:
        doubts.append("each file may be a rater, and each of its columns a question")
    if len(raters) < 2:
        doubts.append(f"only {quote(names[0])} seems to hold ratings")
    roles = {"rater": 0.0}
    if doubts and len(raters) > 1 and all(suggests(name, "one session") for name in names) and not view.expected.items:
        roles["session"] = 0.5
    if doubts and not (are_named or all(map(is_made_up, names)) or count_up(names)):
        is_mixed = len(raters) < 2 or len(blocks(raters[:30])) > 1 or any(suggests(name, "id") for name in names)
        merit -= 3.5 * is_mixed
    structure = Structure(
        "wide",
        raters,
        [Found.in_headers(raters, roles)],
        aside=found.aside,
        left_out="not among the raters",
        reasons=dict.fromkeys(names, "named like a rater" if are_named else "on the same scale as the other raters"),
        doubts=tuple(doubts),
        merit=1 + 1.5 * are_named + merit + (among(raters).value if doubts or len(raters) < len(view.free) else 0),
    )
    return with_rows(view, structure, are_named)


def _around_series(view: View, pool: list[Column], series: list[Series]) -> _Raters:
    """The likeliest series as the raters, with each other column joined to it, set aside or doubted."""
    best = series[0]
    core, aside, joining, unclear = best.columns, {}, [], {}
    in_series = {id(column) for one in series for column in one.columns}
    for column in other_columns(pool, core):
        why = misfits.by_name(column)
        fits = fits_in(column, core) and not all(unlike(column, other) for other in core[:3])
        if column.name in view.expected_raters or (
            fits and not why and suggests(column.name, "one rater") and id(column) not in in_series
        ):
            joining.append(column)
        elif why or not fits:
            aside[column.name] = why or "on another scale than the raters"
        elif misfits.is_stem(column, core):
            unclear[column.name] = "is called by the stem of the raters' names, so it may be a reference"
        elif len(best.stem) > 1 or view.sheet.typed or misfits.by_values(column, [*core, column]):
            unclear[column.name] = "may also hold ratings"
        else:
            joining.append(column)
    raters = [*core, *joining]
    doubts = [
        f"{listing((quote(name) for name in unclear if unclear[name] == why), most=3)} {why}"
        for why in dict.fromkeys(unclear.values())
    ]
    if any(column.is_numeric for column in core) and not all(one.has_numbers for one in core if one.filled_count):
        doubts.append(f"some of {listing((quote(column.name) for column in core), most=3)} hold numbers and some text")
    split = []
    doubts += (rivals := _against_leaving_out(view, best, [column for column in pool if column.name in aside]))
    if not (best.names_raters or view.expected.items):
        doubts += [f"{quote(name)} {why}" for name, why in misfits.derived(core).items()]
        if len(split := [block for block in misfits.separate_blocks(core) if len(block) > 1]) > 1:
            doubts.append(_IN_BLOCKS)
    with_unclear = [*raters, *(column for column in pool if column.name in unclear)]
    return _Raters(raters, aside | unclear, doubts, best.names_raters and not rivals, [with_unclear, *split])


def _against_leaving_out(view: View, series: Series, others: list[Column]) -> list[str]:
    """Doubts about leaving out `others`. A series has to agree, or to be called raters while nothing else agrees."""
    if not others:
        return []
    found = among(series.columns)
    agrees = found.is_clear
    # Columns such as model_a and model_b, which never coincide, say what was compared.
    are_raters = series.names_raters and found.exceeds(0, -2)
    if are_raters and view.expected.items:
        return []
    if are_raters and agrees:
        others = [column for column in others if suggests(column.name, "one rater")]
    if not are_raters and (view.expected.items or not agrees):
        return [f"{quote(column.name)} {misfits.by_name(column) or 'is on another scale'}" for column in others]
    # Columns that rise with the rows, such as a start and an end, agree for that reason alone.
    unexplained = blocks([one for one in others if not (misfits.by_name(one) or (np.diff(one.values()) > 0).all())])
    agreeing = (block for block in unexplained if len(block) > 1 and among(block).is_clear)
    return [f"{listing((quote(column.name) for column in block), most=3)} could be raters too" for block in agreeing]


def _without_series(view: View, pool: list[Column]) -> _Raters:
    """The raters where the names form no series, so that every column has to look like a rater."""
    groups = blocks(pool)
    most = max(len(column.labels) for column in groups[0])
    aside = {
        column.name: "text with many values"
        for column, *alike in (groups if len(groups[0]) > 1 else ())
        if not (alike or column.is_numeric or column.name in view.expected_raters or fits_in(column, groups[0]))
        and len(column.labels) > 2 * most + 2
    }
    pool = [column for column in pool if column.name not in aside]
    odd = {column.name: why for column in pool if (why := misfits.by_name(column) or misfits.by_values(column, pool))}
    for column in pool[:20]:
        if misfits.is_stem(column, other_columns(pool, [column])):
            odd[column.name] = "is called by the stem of the others' names"
    odd |= misfits.derived([column for column in pool if column.name not in odd])
    odd = {name: why for name, why in odd.items() if name not in view.expected_raters}
    likely = [column for column in pool if column.name not in odd]
    doubts, split = [f"{quote(name)} {why}" for name, why in odd.items()], []
    if has_scales := len(groups) > 1 and len(groups[1]) > 1:
        doubts.append("the columns are on different scales")
    if not view.expected.items:
        split = misfits.separate_blocks([column for column in likely if column.name not in view.expected_raters])
        # A column that is called a rater may simply be a poor one.
        if any(len(block) > 1 or not suggests(block[0].name, "one rater") for block in split[1:]):
            doubts.append(_IN_BLOCKS)
        if len(likely) > 3 and (lines := run_together(likely)):
            doubts.append("the headers seem to be made of a rater and a variable")
            split += lines
    first = (split or groups)[0] if doubts and (split or has_scales) else pool
    if len(plain := [column for column in first if column.name not in odd]) > 1:
        first = plain
    others = [*split, likely, [column for column in pool if is_made_up(column.name)]]
    return _Raters(first, aside | odd, doubts, all(suggests(one.name, "one rater") for one in likely), others)
