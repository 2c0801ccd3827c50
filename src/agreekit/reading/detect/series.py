"""Columns whose names belong together, as raters' names do."""

from collections.abc import Sequence
from dataclasses import dataclass

from agreekit.reading.columns import Column
from agreekit.reading.words import family, is_made_up, suggests, tokens

_NO_RATER = ("circumstance", "summary", "remark", "id", "reference")


@dataclass(frozen=True)
class Series:
    """`worded` says that the names call the columns raters."""

    columns: list[Column]
    stem: str
    worded: bool


def series_in(columns: Sequence[Column]) -> list[Series]:
    """Numbered or lettered names, or failing those, names with a first or last word in common. The likeliest first."""
    columns = [column for column in columns if not suggests(column.name, *_NO_RATER) and not is_made_up(column.name)]
    groups: dict[str, list[Column]] = {}
    for column in columns:
        if (stem := family(column.name)) is not None:
            groups.setdefault(stem, []).append(column)
    groups = {stem: group for stem, group in groups.items() if len(group) > 1}
    for end in (-1, 0) if not groups else ():
        for column in columns:
            if len(words := tokens(column.name)) > 1 and not words[end].isdecimal():
                groups.setdefault(f"{words[end]} " if end else f" {words[end]}", []).append(column)
    found = [
        Series(group, stem.strip(), all(suggests(column.name, "one rater") for column in group))
        for stem, group in groups.items()
        if len(group) > 1
    ]
    kinds = [
        one
        for one in found
        if len(one.stem) == 1 or all(suggests(column.name, "nothing but a rater") for column in one.columns)
    ]
    if len(kinds) > 1:
        # expert1, expert2, novice1 and novice2 are four raters.
        pooled = {id(column) for one in kinds for column in one.columns}
        found = [one for one in found if one not in kinds]
        found.append(
            Series(
                [column for column in columns if id(column) in pooled], kinds[0].stem, all(one.worded for one in kinds)
            )
        )
    return sorted(found, key=lambda one: (one.worded, suggests(one.stem, "rating"), len(one.columns)), reverse=True)
